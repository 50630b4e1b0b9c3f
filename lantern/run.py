"""One run of the agent: a policy on the loop, from its header to its summary."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from pathlib import Path
from typing import Any

from fastmcp import Client
from pydantic import JsonValue

from lantern import __version__
from lantern.agent.loop import Loop, loop
from lantern.agent.policy import Context, Policy
from lantern.agent.records import Event, Header, Step, StopReason, Summary
from lantern.agent.stopping import Stoppable, Stopped
from lantern.agent.tools import Progress, Tools
from lantern.agent.trace import TraceWriter
from lantern.common.game_map import RoomMap
from lantern.common.repeats import repeated_points
from lantern.common.text import count
from lantern.errors import LanternError
from lantern.llm.advisor import Advisor
from lantern.llm.model import Model
from lantern.policies.table import POLICIES, build_policy, caps, choose_policy
from lantern.protocol import Move, Status
from lantern.settings import Settings


class Run:
    """Iterate over `events()` to play. Afterwards, however it ended, `summary` says how.

    To take over a game under way, give its opening and its moves as `history`; `max_moves`
    counts only this run's. `policy` builds one that is not in the table, and is used as it is.
    `loop` and `system_prompt` are those of `agent.py`, unless others are given.
    """

    def __init__(
        self,
        client: Client[Any],
        settings: Settings,
        *,
        model: Model | None = None,
        max_moves: int = 100,
        seed: int = 42,
        trace: Path | None = None,
        history: Sequence[Move] = (),
        on_progress: Callable[[Progress], None] | None = None,
        policy: Callable[[Context], Policy] | None = None,
        loop: Loop = loop,
        system_prompt: str = "",
    ) -> None:
        self.summary: Summary | None = None
        self.trace = TraceWriter(trace) if trace else None
        self._tools = Tools(client, on_progress)
        self._settings, self._model, self._build = settings, model, policy
        self._max_moves, self._seed, self._history = max_moves, seed, tuple(history)
        self._loop, self._system_prompt = loop, system_prompt
        self._stop = asyncio.Event()
        self._model_moves, self._timed_out = 0, False
        self._played = list(history)

    def stop(self) -> None:
        """End the run at once. A move already sent to the game is still recorded."""
        self._stop.set()

    async def events(self) -> AsyncGenerator[Event, None]:
        """A header, the steps and a summary. Raises `LanternError` only if it cannot start."""
        started = time.monotonic()
        status = await self._tools.status()
        header = self._header(status)
        context, policy = self._prepare(header, status)
        last_move = status.moves + self._max_moves
        reason: StopReason = "stopped"
        error = ""
        try:
            yield self._record(header)
            suggest = self._wants_suggestions(header)
            stoppable = Stoppable(policy, self._stop)
            steps = self._loop(stoppable, context, status, self._max_moves, suggest)
            async for step, status in steps:  # noqa: B007 - the last status is the result
                self._model_moves += step.move is not None and step.by == "model"
                self._played += [step.move] if step.move else []
                self._timed_out |= any(rehearsal.timed_out for rehearsal in step.rehearsals)
                yield self._record(step)
            reason = _why_ended(status, last_move)
        except Stopped:
            pass
        except LanternError as problem:
            reason, error = "error", str(problem)
        except Exception as bug:
            reason, error = "error", repr(bug)
            raise
        finally:
            report, repeated = policy.report(), repeated_points(self._played)
            failures = _failed_rehearsals(report)
            self.summary = Summary(
                stop_reason=reason,
                error=error,
                score=status.score,
                max_score=status.max_score,
                moves=status.moves,
                rooms=tuple(context.atlas.names().values()),
                policy=header.policy,
                lookahead=status.lookahead,
                simulated_commands=status.simulated_commands,
                rehearsal_timed_out=self._timed_out,
                failed_rehearsals=failures,
                repeated_points=repeated,
                warnings=_warnings(status, failures, repeated),
                read_code=status.read_code,
                model=header.model,
                model_state=context.advisor.state,
                model_problem=context.advisor.problem,
                model_moves=self._model_moves,
                usage=context.advisor.usage,
                seconds=round(time.monotonic() - started, 2),
                report=report,
            )
            self._record(self.summary)
        yield self.summary

    def _wants_suggestions(self, header: Header) -> bool:
        if self._build or header.lookahead != "search":
            return True
        entry = POLICIES[header.policy]
        return entry.wants_suggestions and entry.model != "required"

    def _header(self, status: Status) -> Header:
        model = self._model
        if self._build:
            policy = getattr(self._build, "__name__", "custom")
        else:
            policy = choose_policy(self._settings.agent_policy, bool(model), status.lookahead)
            model = None if POLICIES[policy].model == "never" else model
        name = model.name if model else None
        return header_of(
            status, self._settings, policy, self._seed, self._max_moves, name, self._history
        )

    def _prepare(self, header: Header, status: Status) -> tuple[Context, Policy]:
        advisor = Advisor(
            self._model if header.model else None,
            self._seed,
            *caps(self._settings, header.policy, header.lookahead, self._max_moves),
        )
        atlas = RoomMap.of(header.opening)
        context = Context(self._tools, advisor, atlas, self._seed, self._system_prompt)
        if self._build:
            policy = self._build(context)
        else:
            policy = build_policy(header.policy, context, header.lookahead)
        for move in header.earlier:
            atlas.record(move)
            played: dict[str, Any] = {"action": move.action}
            step = Step(thought="", arguments=played, by="player", observation=move.text, move=move)
            policy.observe(step, status)
        return context, policy

    def _record(self, event: Event) -> Event:
        if self.trace:
            self.trace.write(event)
        return event


def header_of(
    status: Status,
    settings: Settings,
    policy: str,
    seed: int,
    max_moves: int,
    model: str | None = None,
    history: Sequence[Move] = (),
) -> Header:
    """The header of a game that is taken up at this position."""
    opening = history[0] if history else opening_of(status)
    return Header(
        lantern=__version__,
        game=status.game,
        story_md5=status.story_md5,
        game_seed=status.game_seed,
        seed=seed,
        policy=policy,
        lookahead=status.lookahead,
        effort=settings.search_effort,
        model=model,
        max_moves=max_moves,
        max_score=status.max_score,
        read_code=status.read_code,
        opening=opening.model_copy(update={"typed": status.opening_keys}),
        earlier=tuple(history[1:]),
        inventory=status.inventory,
    )


def opening_of(status: Status) -> Move:
    """The present position as the first item of a `history`."""
    return Move(
        action="",
        text=status.last_observation,
        score=status.score,
        moves=status.moves,
        loc_id=status.loc_id,
        location=status.location,
        awaiting_key=status.awaiting_key,
        typed=status.opening_keys,
    )


def _why_ended(status: Status, last_move: int) -> StopReason:
    if status.game_over:
        return "won" if status.won else "game_over"
    return "out_of_moves" if status.moves >= last_move else "stalled"


def _warnings(status: Status, failed_rehearsals: int, repeated: int) -> tuple[str, ...]:
    failed = (
        f"{count(failed_rehearsals, 'rehearsal')} failed, so this is not a full search's score."
    )
    bug = f"{repeated} of these points came from repeating a rewarded command: a bug in the story."
    warnings = (status.score_note, failed * bool(failed_rehearsals), bug * bool(repeated))
    return tuple(filter(None, warnings))


def _failed_rehearsals(report: dict[str, JsonValue]) -> int:
    rehearsal = report.get("rehearsal")
    failures = rehearsal.get("failures") if isinstance(rehearsal, dict) else None
    return len(failures) if isinstance(failures, list) else 0
