"""One run of the agent in `agent.py`, from its header to its summary."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Any, Literal

from fastmcp import Client
from pydantic import JsonValue

from lantern import __version__
from lantern.agent.episode import Builder, Episode, Steps, Stopped
from lantern.agent.memory import RoomMemory
from lantern.agent.policy import Context
from lantern.agent.records import Event, Header, Share, Step, StopReason, Summary
from lantern.agent.tools import Progress, ServerLost, Tools
from lantern.agent.trace import TraceWriter
from lantern.common.game_map import RoomMap
from lantern.common.graded_files import agent_module
from lantern.common.text import count
from lantern.errors import LanternError, describe
from lantern.llm.advisor import Advisor
from lantern.llm.model import Model, ModelUnavailable, Notice
from lantern.policies.table import OWN_POLICY, caps, choose_policy, policies
from lantern.protocol import Move, Status
from lantern.settings import Settings


class Run:
    """Iterate over `events()` to play. Afterwards, however it ended, `summary` says how.

    To take over a game under way, give its opening and its moves as `history`; `max_moves`
    counts only this run's. `policy` builds a policy that plays with no help from the search or
    the explorer. `agent` defaults to `play` in `agent.py`. `on_progress` and `on_notice` are called
    between events, with the search's progress and with news about the model.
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
        on_notice: Callable[[Notice], None] | None = None,
        policy: Builder | None = None,
        agent: Callable[[Episode], Steps] | None = None,
    ) -> None:
        self.settings, self.model, self.max_moves = settings, model, max_moves
        self.steps: list[Step] = []
        self.summary: Summary | None = None
        self.trace = TraceWriter(trace) if trace else None
        self._tools = Tools(client, on_progress)
        self._seed, self._history, self._build = seed, tuple(history), policy
        self._agent = agent or agent_module().play
        self._stop, self._on_notice = asyncio.Event(), on_notice

    @property
    def trace_path(self) -> Path | None:
        """Where the whole trace is, if it could be written."""
        return self.trace.path if self.summary and self.trace and not self.trace.problem else None

    def stop(self) -> None:
        """End the run at once. A move already sent to the game is still recorded."""
        self._stop.set()

    async def events(self) -> AsyncGenerator[Event, None]:
        """A header, the steps and a summary. Raises `LanternError` only if it cannot start."""
        started = time.monotonic()
        header, game = self._begin(await self._tools.status(suggest=not self.settings.model_alone))
        reason: StopReason = "stopped"
        error: Exception | None = None
        try:
            yield self._record(header)
            async with aclosing(self._agent(game)) as steps:
                while step := await self._next(steps, game):
                    if step.move and step.move.practice:  # `move` is for real moves alone
                        step = step.model_copy(update={"move": None, "practice_move": step.move})
                    self.steps.append(step)
                    yield self._record(step)
            reason = _why_ended(game)
        except Stopped:
            pass
        except ModelUnavailable:
            reason = "no_model"
        except LanternError as problem:
            reason, error = "error", problem
        except Exception as bug:
            reason, error = "error", bug
            raise
        finally:
            self.summary = self._summary(header, game, reason, error, time.monotonic() - started)
            self._record(self.summary)
        yield self.summary

    def _begin(self, status: Status) -> tuple[Header, Episode]:
        settings, model = self.settings, self.model
        if self._build:
            policy, entry = getattr(self._build, "__name__", "custom"), OWN_POLICY
        else:
            policy = choose_policy(settings.agent_policy, bool(model), status.lookahead)
            entry = policies()[policy]
        model = None if entry.model == "never" else model
        if entry.model == "required" and not entry.rehearses:
            settings = settings.model_copy(update={"model_alone": True})
        may_search = status.lookahead == "search" and not settings.model_alone
        name = model.name if model else None
        header = header_of(
            status, settings, policy, self._seed, self.max_moves, name, self._history
        )
        calls, tokens = caps(settings, policy, status.lookahead, self.max_moves)
        if model:
            header = header.model_copy(update={"max_calls": calls, "max_tokens": tokens})
        room_map = RoomMap.of(header.opening)
        context = Context(
            self._tools,
            Advisor(model, self._seed, calls, tokens, self._on_notice),
            room_map,
            RoomMemory(room_map, header.opening.text),
            self._seed,
            rehearses=may_search and entry.rehearses,
            is_alone=settings.model_alone,
        )
        chosen = self._build or policy
        game = entry.episode(context, status, self.max_moves, chosen, self._stop, header.earlier)
        return header, game

    async def _next(self, steps: Steps, game: Episode) -> Step | None:
        """Wait for the agent's next step. A stop cancels thinking or searching, but not a move."""
        working = asyncio.ensure_future(anext(steps, None))
        stopping = asyncio.create_task(self._stop.wait())
        try:
            await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
            if not (working.done() or game.is_acting):
                raise Stopped
            return await working
        finally:
            stopping.cancel()
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)

    def _summary(
        self,
        header: Header,
        game: Episode,
        reason: StopReason,
        error: Exception | None,
        seconds: float,
    ) -> Summary:
        status, advisor = game.status, game.context.advisor
        report = {key: value for player in game.players for key, value in player.report().items()}
        moves = [*self._history, *(step.move for step in self.steps if step.move)]
        restarts = sum(step.is_restart for step in self.steps)
        scores, repeated = [header.opening.score], 0
        for move, next_move in zip(moves, [*moves[1:], None], strict=False):
            repeated += move.repeated_points
            scores.append(None if move.score is None else move.score - repeated)
            if move.game_over and (next_move or not status.game_over):  # the game was restarted
                repeated = 0
        failures = _failed_rehearsals(report)
        return Summary(
            stop_reason=reason,
            error=describe(error) if error else "",
            error_kind=_kind_of(error) if error else "",
            score=status.score,
            highest_score=max((score for score in scores if score is not None), default=None),
            restarts=restarts,
            max_score=status.max_score,
            moves=len([move for move in moves if move.moves]) if restarts else status.moves,
            rooms=tuple(game.context.atlas.names().values()),
            policy=header.policy,
            lookahead=status.lookahead,
            simulated_commands=status.simulated_commands,
            rehearsal_timed_out=any(r.timed_out for s in self.steps for r in s.rehearsals),
            failed_rehearsals=failures,
            repeated_points=repeated,
            warnings=_warnings(status, failures, repeated, restarts),
            read_code=status.read_code,
            model=header.model,
            model_alone=header.model_alone,
            model_state=advisor.verdict,
            model_problem=advisor.explanation,
            model_moves=sum(step.by == "model" for step in self.steps if step.move),
            chosen_by=shares_of(self.steps),
            usage=advisor.usage,
            seconds=round(seconds, 2),
            report=report,
        )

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
        model_alone=settings.model_alone,
        max_moves=max_moves,
        max_score=status.max_score,
        read_code=status.read_code,
        opening=opening.model_copy(update={"typed": status.opening_keys}),
        earlier=tuple(history[1:]),
        inventory=status.inventory,
        old_turns=0,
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


def _why_ended(game: Episode) -> StopReason:
    status = game.status
    if status.game_over:
        return "won" if status.won else "game_over"
    return "out_of_moves" if game.moves_left <= 0 else "stalled"


def _kind_of(error: Exception) -> Literal["server_lost", "refused", "bug"]:
    if isinstance(error, ServerLost):
        return "server_lost"
    return "refused" if isinstance(error, LanternError) else "bug"


def shares_of(steps: Sequence[Step]) -> dict[str, Share]:
    shares: dict[str, Share] = {}
    for step in steps:
        if move := step.move:
            who = step.chooser
            share, gain = shares.get(who, Share()), move.score_change - move.repeated_points
            shares[who] = Share(moves=share.moves + 1, points=share.points + gain)
    return shares


def _warnings(status: Status, failures: int, repeated: int, restarts: int) -> tuple[str, ...]:
    warnings = [status.score_note] if status.score_note else []
    if failures:
        times = count(failures, "time")
        warnings.append(f"The search failed {times}, so this is not a full search's score.")
    if repeated:
        warnings.append(
            f"The story says {status.score}, but it paid {count(repeated, 'point')} for things "
            "that it had already paid for. Those are left out."
        )
    if restarts:
        warnings.append(f"The game ended and was restarted {count(restarts, 'time')}.")
    return tuple(warnings)


def _failed_rehearsals(report: dict[str, JsonValue]) -> int:
    rehearsal = report.get("rehearsal")
    failures = rehearsal.get("failures") if isinstance(rehearsal, dict) else None
    return len(failures) if isinstance(failures, list) else 0
