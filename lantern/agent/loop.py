"""The one loop: THOUGHT, TOOL, OBSERVATION, until the game or the moves run out."""

from collections.abc import AsyncGenerator

from lantern.agent.policy import Context, Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.agent.rules import vet
from lantern.agent.tools import ToolRefused, Tools
from lantern.errors import LanternError
from lantern.protocol import Move, Status

STALL_LIMIT = 25
"""Steps in a row that are not moves, after which a policy is taken to be broken."""


async def loop(
    policy: Policy, context: Context, status: Status, max_moves: int, suggest: bool = True
) -> AsyncGenerator[tuple[Step, Status], None]:
    """Play on from `status`, yielding each step with the position that it led to.

    Without `suggest`, a status has suggestions only while there is a model to read them.
    """
    tools, advisor = context.tools, context.advisor
    moves_left, idle = max_moves, 0
    lost: LanternError | None = None
    while moves_left > 0 and not status.game_over and idle < STALL_LIMIT:
        if lost:
            raise lost
        decision = vet(await policy.decide(Turn(status, moves_left)), status)
        decision, observation, move = await _carry_out(decision, tools)
        try:
            status = await tools.status(suggest=suggest or advisor.available)
        except LanternError as error:
            if move is None:
                raise
            status, lost = _after(move, status), error  # the move was played, so it counts
        step = Step(
            **dict(decision),
            observation=observation,
            move=move,
            inventory=status.inventory,
            notes=status.notes,
            simulated_commands=status.simulated_commands,
            model_calls=advisor.take_calls(),
            rehearsals=tools.take_rehearsals(),
            notice=advisor.take_notice(),
        )
        if move:
            context.atlas.record(move)
        moves_left, idle = (moves_left - 1, 0) if move else (moves_left, idle + 1)
        policy.observe(step, status)
        yield step, status


async def _carry_out(decision: Decision, tools: Tools) -> tuple[Decision, str, Move | None]:
    if decision.refusal:
        return decision, decision.refusal, None
    try:
        answer = await tools.call(decision.tool, decision.arguments)
    except ToolRefused as error:
        return decision.model_copy(update={"refusal": str(error)}), str(error), None
    return decision, answer.text, answer.read(Move) if decision.tool == "play_action" else None


def _after(move: Move, status: Status) -> Status:
    """The last status, brought up to date as far as the move's own answer allows."""
    shared = move.model_dump(include=set(Status.model_fields))
    return status.model_copy(update={**shared, "last_observation": move.text})
