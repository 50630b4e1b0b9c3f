"""Lantern's agent: the system prompt, the ReAct loop, and the class that the course's grader runs.

The terminal, the web app and the wheel all play through this file (docs/customising.md).
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lantern.common.envfile import shield_fastmcp

shield_fastmcp()

# ruff: noqa: E402
from fastmcp import Client

from lantern.agent.loop import STALL_LIMIT, Steps, call_tool, observations
from lantern.agent.policy import Context, Policy, Turn
from lantern.agent.records import Step, Summary
from lantern.agent.rules import vet
from lantern.errors import LanternError, describe
from lantern.llm.client import make_model
from lantern.llm.model import Prompt
from lantern.policies.table import HOW_TO_ADD_A_MODEL
from lantern.protocol import Status
from lantern.settings import game_seed_from
from lantern.views.terminal_run import TerminalRun, current_settings

LLM_MODEL = "Qwen/Qwen2.5-72B-Instruct"
LOOKAHEAD = "search"
"""The model, unless the LLM_MODEL setting names another."""

SYSTEM_PROMPT = """\
You are playing a text adventure. Score as many points as you can in the moves you have, and then \
see as many rooms as you can.

The game understands short commands: directions (north, southwest, up, in, ...), take X, open X, \
examine X, read X, search X, look under X, push X, wear X, turn on X, put X in Y, unlock X with Y, \
give X to Y, ask X about Y, say X, wait, an order such as "guard, sit", and verbs of its own that \
its text suggests. X and Y must be things that the game has named. Vague commands such as "use X" \
seldom work. A command that failed will fail again until something changes.

Read closely. A refusal says what is missing. Notes, signs and people give passwords, numbers and \
instructions. Most things that can be carried have one use. Get a light before going into the dark.

Tools:
{tools}

To change your standing goal, add a line: [GOAL] <the new goal>

Reply with exactly these three lines, then stop:
THOUGHT: <one or two sentences>
TOOL: <a tool's name>
ARGS: <its arguments, as JSON>"""
"""What the ReAct model is told. `{tools}` becomes the server's own list of its tools."""


async def loop(
    policy: Policy, context: Context, status: Status, max_moves: int, suggest: bool = True
) -> Steps:
    """Play on from `status`, yielding each step with the position that it led to."""
    last_move, idle = status.moves + max_moves, 0
    while status.moves < last_move and not status.game_over and idle < STALL_LIMIT:
        # THOUGHT. With a model, the policy is lantern/policies/react.py: it sends SYSTEM_PROMPT
        # and a briefing, and reads a thought and a tool call from the reply.
        decision = await policy.decide(Turn(status, moves_left=last_move - status.moves))

        # TOOL. The call goes to mcp_server.py, unless it breaks the rules of fair play.
        call = await call_tool(vet(decision, status), context.tools)

        # OBSERVATION. The answer goes into the policy's memory, the trace and the transcript.
        steps = observations(call, context, status, last_move, suggest)
        async for step, status in steps:
            policy.observe(step, status)
            idle = 0 if step.move or step.phase == "study" else idle + 1
            yield step, status


@dataclass
class RunResult:
    """The course's record of a run. A score that the story does not reveal has to be 0 here."""

    final_score: int
    max_score: int
    moves: int
    locations_visited: set[str]
    game_completed: bool
    error: str | None = None
    history: list[tuple[str, str, str]] = field(default_factory=list)


class StudentAgent:
    """Plays through a connected client. Afterwards `summary` and `trace_path` tell the rest."""

    def __init__(self) -> None:
        self.summary: Summary | None = None
        self.trace_path: Path | None = None

    async def run(
        self, client: Client[Any], game: str, max_steps: int, seed: int, verbose: bool = False
    ) -> RunResult:
        """Play up to `max_steps` moves. `error` is set only if there is no result to report.

        A run that breaks off has its true score so far, and `summary.stop_reason` says so.
        """
        self.summary = self.trace_path = None
        terminal = TerminalRun(loop, SYSTEM_PROMPT, LLM_MODEL, verbose)
        history: list[tuple[str, str, str]] = []
        error = None
        try:
            async with aclosing(terminal.events(client, game, max_steps, seed)) as events:
                async for event in events:
                    if isinstance(event, Step) and event.move:
                        history.append((event.thought, event.move.action, event.move.text))
        except Exception as problem:  # whatever went wrong, points already won are a result
            error = describe(problem)
            terminal.report(problem)
        run = terminal.run
        if run is None or run.summary is None:
            return RunResult(0, 0, 0, set(), game_completed=False, error=error)
        self.summary = summary = run.summary
        self.trace_path = run.trace.path if run.trace and not run.trace.problem else None
        return RunResult(
            final_score=summary.score or 0,
            max_score=summary.max_score or 0,
            moves=summary.moves,
            locations_visited=set(summary.rooms),
            game_completed=summary.stop_reason in ("won", "game_over"),
            error=None if history else summary.error or error,
            history=history,
        )


def call_llm(prompt: str, system_prompt: str, seed: int, max_tokens: int = 300) -> str:
    """One reply from the configured model, at temperature 0 unless a setting says otherwise."""
    model = make_model(current_settings(LLM_MODEL))
    if model is None:
        raise LanternError(f"No model is configured. {HOW_TO_ADD_A_MODEL}")
    request = Prompt(system=system_prompt, user=prompt, max_tokens=max_tokens)
    with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running an event loop
        reply = thread.submit(asyncio.run, model.complete(request, game_seed_from(seed)))
        return reply.result().text
