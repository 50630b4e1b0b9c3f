"""One visitor's game in the web app. They may play it, the agent may, or each in turn.

The server's `Session` holds the game, its saves and its rules. This adds what only a page needs:
a trace to show, and a job that runs in the background while any number of pages follow it.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from fastmcp import Client

from lantern.agent.records import Header, Step, StopReason, Summary
from lantern.agent.tools import Progress
from lantern.agent.trace import Trace
from lantern.common.game_commands import is_menu_choice
from lantern.engine.menu_choice import choice_in
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.llm.advisor import Usage
from lantern.llm.model import Model, ModelReply, Notice, Prompt
from lantern.protocol import GameMap, Move, Status, ValidActions
from lantern.run import Run, header_of, shares_of
from lantern.server.host import CallQueue
from lantern.server.playthrough import Playthrough
from lantern.server.records import Conditions, Hint, SaveSummary
from lantern.server.session import Session
from lantern.server.tools import server_for
from lantern.settings import Settings
from lantern.web import wording
from lantern.web.markup import step_of

Job = Callable[[], Awaitable[None]]

_FRAME_SECONDS = 0.1


T = TypeVar("T")

LAST_HINT = 3

_PLAYER = "player"
_MOST_UPLOADS = 5


class Setup(NamedTuple):
    """The choices that are fixed when a game begins."""

    settings: Settings
    seed: int
    max_moves: int


class WebGame:
    """`begin` starts a job, and `changes` follows it to its end. It goes on if no one follows.

    With a folder for `saves`, the game is one that a person plays, and it is autosaved.
    """

    def __init__(self, settings: Settings, saves: Path | None) -> None:
        self.activity = ""
        self.is_lent = False
        """Whether the agent has the game, so that the job may last a long time."""
        self.progress: Progress | None = None
        self.problem = ""
        self.notices: list[str] = []
        self.last_active = time.monotonic()
        self.version = secrets.token_hex(8)
        """Changes whenever there is something new to show."""
        self._job: asyncio.Task[None] | None = None
        self._stop, self._changed = asyncio.Event(), asyncio.Event()
        self.setup, self.is_by_hand = Setup(settings, 0, 0), saves is not None
        self.pace = 0.0
        """Seconds between the agent's steps, so that a person can read them."""
        self.advice: Move | ValidActions | Hint | None = None
        self.menu: list[Move] = []
        """The replies of the story's help menu while it is open. It is read in a copy."""
        self.waited, self.model_problem = 0, ""
        """How many seconds the model has taken over this reply, and what its server has said."""
        self.status: Status | None = None
        self.known_map: GameMap | None = None
        self.goal = ""
        """The status, map and goal are copied from the session after each job."""
        session = Session(settings, saves or settings.saves_dir, self.is_by_hand, _PLAYER)
        self._calls = CallQueue(session)
        self._header: Header | None = None
        self._steps: list[Step] = []
        self._summary: Summary | None = None
        self._runs: list[Summary] = []
        self._run: Run | None = None
        self._began = time.monotonic()

    @property
    def trace(self) -> Trace | None:
        """All that has happened, once the story has opened."""
        return Trace(self._header, tuple(self._steps), self._summary) if self._header else None

    @property
    def whole_trace(self) -> Trace | None:
        """The trace to download. A game that is waiting for a person is given an end record."""
        trace = self.trace
        if trace is None or trace.summary or self._run or self.status is None:
            return trace
        return replace(trace, summary=self._sum_up(trace, self.status))

    @property
    def running(self) -> bool:
        return self.busy or self._calls.running

    @property
    def busy(self) -> bool:
        return self._job is not None

    def begin(self, activity: str, job: Job, lend: bool = False) -> None:
        if self.busy:
            raise LanternError(wording.NOT_YOUR_TURN)
        self._stop.clear()
        self.advice = None
        self.is_lent, self.activity, self.problem, self.notices = lend, activity, "", []
        self._job = asyncio.create_task(self._do(job))
        self._announce()

    async def turn(self) -> None:
        """Wait for any short job to end, so that quickly typed commands keep their order."""
        while self._job and not self.is_lent:
            await asyncio.wait([self._job])

    async def changes(self) -> AsyncIterator[None]:
        """Yield now, whenever there is news, and last when the job is over."""
        while self.busy:
            changed = self._changed
            yield
            await asyncio.sleep(_FRAME_SECONDS)
            await changed.wait()
        yield

    def stop(self) -> None:
        """End the present job at once. A move that was already sent is still recorded."""
        if self.busy:
            self._stop.set()
            self.activity = "Stopping"
            self._announce()
        if self._run:
            self._run.stop()
            self._calls.stop_searches()

    async def halt(self) -> None:
        """Stop the present job, and wait until it has ended."""
        while self._job:
            self.stop()
            await asyncio.wait([self._job])

    async def pause(self) -> None:
        """Stop, and end the game's processes. The next job carries on from the same position."""
        was_playing = self._run is not None
        await self.halt()
        await self._calls.pause()
        if was_playing:
            self.problem = "The agent was stopped because this page was closed or disconnected."
        self._announce()

    def close(self) -> None:
        self._calls.close()

    # Jobs

    async def watch(self, story: Story, setup: Setup, model: Model | None) -> None:
        """Let the agent play a whole game, and keep no process afterwards."""
        try:
            await self._in_new_setup(story, setup, lambda session: session.open(story))
            self._begin_trace(None, [])
            self._summary = await self._agent_plays(setup.settings, model, history=[])
        finally:
            await self._calls.pause()

    async def open(self, story: Story, setup: Setup) -> None:
        """Show a story's opening, for a person to play."""
        await self._in_new_setup(story, setup, lambda session: session.open(story))
        self._begin_trace(await self._catch_up(), [])
        await self._in_session(lambda _: None)

    async def restore(self, name: str, story: str, upload: Story | None, setup: Setup) -> None:
        openings, steps = list[Status](), list[Step]()

        def record(game: Playthrough) -> None:
            if game.moves > setup.max_moves:
                raise LanternError("it needs more Moves, under More options")
            if not openings:
                openings.append(game.status(suggest=False))
            steps.extend([_latest_step(game)] if game.moves > len(steps) else [])

        await self._in_new_setup(upload, setup, lambda s: s.restore(name, story, record))
        self.setup = setup._replace(seed=openings[0].game_seed)
        self._begin_trace(openings[0], steps)
        self.notices.append(f"Restored “{name}”, at move {len(steps)}.")
        await self._in_session(lambda _: None)

    async def play(self, typed: str) -> None:
        command = self._command(typed)
        if await self._read_menu(command):
            return

        def play(session: Session) -> None:
            session.game.play(command)
            self._steps.append(_latest_step(session.game))

        await self._in_session(play)
        if wording.asks_for_help(command):
            self.notices.append(wording.HELP)

    async def peek(self, typed: str) -> None:
        if not typed.strip():
            raise LanternError("Type a command, then press Peek to see what it would do.")
        self.menu = []
        command = self._command(typed)
        self.advice = await self._in_session(lambda session: session.game.peek(command))

    async def list_actions(self) -> None:
        self._moves_left()
        self.advice = await self._in_session(lambda session: session.game.simulator.valid_actions())

    async def hint(self, level: int) -> None:
        level = min(level, LAST_HINT)
        self.advice = await self._in_session(lambda session: session.hint(level, time.monotonic()))

    async def follow_hint(self, command: str) -> None:
        """Play a hint's command and give the next hint, until the points are reached."""
        await self.play(command)
        if self._summary is None and self._calls.session.game.latest.score_change <= 0:
            await self.hint(LAST_HINT)

    async def undo(self, moves: int = 1) -> None:
        undone = (await self._calls.run(lambda session: session.undo(moves))).undone
        played = [number for number, step in enumerate(self._steps) if step.move]
        del self._steps[played[-moves] :]
        self.notices.append(f"Took back {', '.join(f'“{command}”' for command in undone)}.")
        await self._in_session(lambda _: None)

    async def save(self, name: str, replace: bool) -> SaveSummary:
        return await self._calls.run(lambda session: session.save(name, replace))

    async def hand_over(self, policy: str, model: Model | None) -> None:
        """Let the agent play on from here, until it is stopped or the game or its moves end."""
        assert self.trace
        settings = self.setup.settings.model_copy(update={"agent_policy": policy})
        self.menu = []
        run = await self._agent_plays(
            settings, model, [self.trace.header.opening, *self.trace.moves]
        )
        self._runs.append(run)
        await self._in_session(lambda _: None)
        if self._summary is None and run.ending != "stopped":
            why = run.model_dump(include={"stop_reason", "error", "error_kind", "report"})
            self._summary = self._sum_up(self.trace, await self._catch_up()).model_copy(update=why)

    async def _in_new_setup(
        self, story: Story | None, setup: Setup, job: Callable[[Session], object]
    ) -> None:
        """Run a job that replaces the session's game. If it fails, the old game goes on."""
        session = self._calls.session
        session.settings = setup.settings
        if story and story not in session.uploads:
            session.uploads = [story, *session.uploads][:_MOST_UPLOADS]
        await self._calls.run(job)
        self.setup = setup

    def _begin_trace(self, opening: Status | None, steps: list[Step]) -> None:
        settings, seed, max_moves = self.setup
        self._header = header_of(opening, settings, _PLAYER, seed, max_moves) if opening else None
        self._steps, self._summary, self._runs, self._began = steps, None, [], time.monotonic()
        self.status, self.known_map, self.goal, self.menu = None, None, "", []

    async def _read_menu(self, command: str) -> bool:
        """Work the story's help menu in a copy, at no cost. False for any other command."""
        earlier = self.menu if is_menu_choice(command) else []
        if not (earlier or wording.asks_for_help(command)):
            return False
        if earlier:
            choice_in(command, earlier[-1].menu_entries)  # which refuses a choice not on offer
        line = [*(move.action for move in earlier), command]
        replies = await self._calls.run(lambda session: session.game.preview(line))
        self.menu = replies if replies and replies[-1].in_menu else []
        return bool(earlier or self.menu)

    async def _in_session(self, job: Callable[[Session], T]) -> T:
        """Run a person's job, and then end the trace if the game or its moves are over."""
        result = await self._calls.run(job)
        status, self._summary, self.menu = await self._catch_up(), None, []
        if self.trace and (summary := self._sum_up(self.trace, status)).stop_reason != "stopped":
            self._summary = summary
        return result

    async def _catch_up(self) -> Status:
        session = self._calls.session
        self.status = await self._calls.run(lambda _: session.game.status(suggest=False))
        self.known_map, self.goal = session.game.atlas.as_map(), session.game.goal
        self.notices += session.take_notices()
        self._state_conditions()
        return self.status

    def _state_conditions(self) -> None:
        """Have the header name everyone who has played, and the most help that they had."""
        if self._header and self.is_by_hand:
            game = self._calls.session.game
            stated = game.conditions.model_dump(exclude={"players"})
            stated |= {
                "policy": "+".join(game.conditions.players),
                "old_turns": game.engine.old_turns,
            }
            self._header = self._header.model_copy(update=stated)

    async def _agent_plays(
        self, settings: Settings, model: Model | None, history: list[Move]
    ) -> Summary:
        """Run the agent, which knows the game only through MCP, here as anywhere."""
        moves_left = self._moves_left()
        game = await self._calls.run(lambda session: session.game)
        async with Client(await asyncio.to_thread(server_for, self._calls)) as client:
            self._summary = None
            self._run = run = Run(
                client,
                settings,
                model=model and _TimedModel(model, self._tell_of_model),
                max_moves=moves_left,
                seed=self.setup.seed,
                history=history,
                on_progress=self._progressed,
                on_notice=self._noticed,
            )
            if self._stop.is_set():
                run.stop()
            try:
                async for event in run.events():
                    if not isinstance(event, Summary):
                        await self._show(event, game)
            finally:
                self._calls.stop_searches()
                await self._calls.run(Session.drop_practice)
                self._run, game.player = None, _PLAYER
        assert run.summary
        simulated = (await self._catch_up()).simulated_commands
        return run.summary.model_copy(update={"simulated_commands": simulated})

    async def _show(self, event: Header | Step, game: Playthrough) -> None:
        if isinstance(event, Header):
            stated = event.model_dump(include={"model", "lookahead", "read_code"})
            game.conditions = game.conditions.joined(Conditions(players=(event.policy,), **stated))
            game.player, self._header = event.policy, self._header or event
            self._state_conditions()
        else:
            self._steps.append(event)
            game.goal = event.goal or game.goal
            if event.move:
                game.chosen_by[event.move.moves - 1] = event.by
        if not self._stop.is_set():
            is_study = isinstance(event, Step) and event.phase == "study"
            self.activity = wording.STUDYING if is_study else wording.PLAYING
        self.progress = None
        self._announce()
        if isinstance(event, Step):
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._stop.wait(), self.pace)

    def _sum_up(self, trace: Trace, status: Status) -> Summary:
        """The end record of a game in which a person played some or all of the moves."""
        header, moves, runs = trace.header, trace.moves, self._runs
        last = [header.opening, *moves][-1]
        reason: StopReason = "out_of_moves" if len(moves) >= header.max_moves else "stopped"
        if last.game_over:
            reason = "won" if last.won else "game_over"
        asked = [run for run in runs if run.model]
        warnings = [status.score_note, *(warning for run in runs for warning in run.warnings)]
        usage = {name: sum(getattr(run.usage, name) for run in runs) for name in Usage.model_fields}
        return Summary(
            **header.model_dump(include={"policy", "lookahead", "read_code", "model"}),
            stop_reason=reason,
            score=last.score,
            max_score=status.max_score,
            moves=len(moves),
            rooms=tuple(trace.room_map().names().values()),
            simulated_commands=status.simulated_commands,
            rehearsal_timed_out=any(run.rehearsal_timed_out for run in runs),
            failed_rehearsals=sum(run.failed_rehearsals for run in runs),
            repeated_points=sum(move.repeated_points for move in moves),
            warnings=tuple(dict.fromkeys(filter(None, warnings))),
            model_state=asked[-1].model_state if asked else "none",
            model_problem=asked[-1].model_problem if asked else "",
            model_moves=sum(step.by == "model" for step in trace.steps if step.move),
            chosen_by=shares_of(trace.steps),
            usage=Usage(**usage),
            seconds=round(time.monotonic() - self._began, 2),
        )

    def _command(self, typed: str) -> str:
        self._moves_left()
        if self.status is None:
            raise LanternError(wording.NO_GAME)
        return wording.command_for(typed, self.menu[-1] if self.menu else self.status)

    def _moves_left(self) -> int:
        if way_on := wording.how_to_go_on(self._summary, self.setup.settings.lookahead):
            raise LanternError(way_on)
        return self.setup.max_moves - sum(step.move is not None for step in self._steps)

    async def _do(self, job: Job) -> None:
        try:
            await job()
        except LanternError as error:
            self.problem = wording.problem(error)
        except Exception:
            logging.getLogger(__name__).exception("A game failed")
            self.problem = "That failed through a fault in Lantern. The app's log has the details."
        finally:
            self.is_lent = False
            self.activity, self.progress, self._job = "", None, None
            self._announce()

    def _progressed(self, progress: Progress) -> None:
        self.progress = progress
        self._announce()

    def _announce(self) -> None:
        self.last_active, self.version = time.monotonic(), secrets.token_hex(8)
        self._changed.set()
        self._changed = asyncio.Event()

    def _noticed(self, notice: Notice) -> None:
        if notice.kind == "waiting":
            self.model_problem = notice.text
            self._announce()

    def _tell_of_model(self, seconds: int) -> None:
        self.waited = seconds
        self.model_problem = self.model_problem if seconds else ""
        self._announce()


@dataclass(frozen=True)
class _TimedModel:
    """Calls `on_wait` with the seconds that a reply has taken so far, and with 0 when it comes."""

    model: Model
    on_wait: Callable[[int], None]

    @property
    def name(self) -> str:
        return self.model.name

    async def complete(self, prompt: Prompt, seed: int) -> ModelReply:
        async def tick() -> None:
            for seconds in count(2, 2):
                await asyncio.sleep(2)
                self.on_wait(seconds)

        ticking = asyncio.create_task(tick())
        try:
            return await self.model.complete(prompt, seed)
        finally:
            ticking.cancel()
            self.on_wait(0)


def _latest_step(game: Playthrough) -> Step:
    state = {
        "inventory": game.inventory().items,
        "notes": game.notebook.notes,
        "simulated_commands": game.simulator.simulated,
    }
    return step_of(game.latest, game.chosen_by[-1]).model_copy(update=state)
