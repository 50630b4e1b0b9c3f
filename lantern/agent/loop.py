"""The parts of the loop in `agent.py`: calling a tool, and recording what came of it."""

from collections.abc import AsyncGenerator, Callable
from typing import NamedTuple

from lantern.agent.policy import Context, Policy, play
from lantern.agent.records import Decision, Step
from lantern.agent.tools import Answer, ToolRefused, Tools
from lantern.common.graded_files import agent_module
from lantern.errors import LanternError
from lantern.protocol import Move, Status
from lantern.study_protocol import Experiment

STALL_LIMIT = 25
"""Steps in a row that neither move nor study, after which a policy is taken to be broken."""

Steps = AsyncGenerator[tuple[Step, Status], None]
Loop = Callable[[Policy, Context, Status, int, bool], Steps]


class Call(NamedTuple):
    """A decision, and the server's answer or the refusal."""

    decision: Decision
    answer: Answer


def loop(
    policy: Policy, context: Context, status: Status, max_moves: int, suggest: bool = True
) -> Steps:
    """The loop in `agent.py`, for callers inside the package."""
    steps: Steps = agent_module().loop(policy, context, status, max_moves, suggest)
    return steps


async def call_tool(decision: Decision, tools: Tools) -> Call:
    if said := decision.refusal or decision.answer:
        return Call(decision, Answer(said, None))
    try:
        return Call(decision, await tools.call(decision.tool, decision.arguments))
    except ToolRefused as error:
        return Call(decision.model_copy(update={"refusal": str(error)}), Answer(str(error), None))


async def observations(
    call: Call, context: Context, before: Status, last_move: int, suggest: bool
) -> Steps:
    """The call as a step, then a step for each move that it made if it was not `play_action`."""
    decision, answer = call
    move = None if decision.action is None else answer.read(Move)
    try:
        status = await context.tools.status(suggest)
    except LanternError:
        if move is None:
            raise
        status = _after(move, before)  # the move was played, so it counts
        yield _step(decision, answer.text, move, context, status), status
        if status.moves < last_move and not status.game_over:
            raise
        return
    if move or status.moves <= before.moves:
        step = _step(decision, answer.text, move, context, status)
        if decision.tool == "experiment" and not decision.refusal:
            step = step.model_copy(update={"experiment": answer.read(Experiment)})
        yield step, status
        return
    yield _step(decision, answer.text, None, context, before), before
    for made in await context.tools.latest_moves(status.moves - before.moves):
        if made.moves <= last_move:  # what a tool plays past the limit earns nothing
            then = status if made.moves == status.moves else _after(made, status)
            by_tool = play(made.action, f"Played by {decision.tool}.", by=decision.by)
            yield _step(by_tool, made.text, made, context, then), then


def _step(
    decision: Decision, observation: str, move: Move | None, context: Context, status: Status
) -> Step:
    if move:
        context.atlas.record(move)
    return Step(
        **dict(decision),
        observation=observation,
        move=move,
        inventory=status.inventory,
        notes=status.notes,
        simulated_commands=status.simulated_commands,
        model_calls=context.advisor.take_calls(),
        rehearsals=context.tools.take_rehearsals(),
        notice=context.advisor.take_notice(),
    )


def _after(move: Move, status: Status) -> Status:
    """The last status, brought up to date as far as the move's own answer allows."""
    shared = move.model_dump(include=set(Status.model_fields))
    return status.model_copy(update={**shared, "last_observation": move.text})
