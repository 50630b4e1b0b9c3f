"""One visitor's game, played by them, by the agent, or by each in turn."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from fastmcp import Client

from lantern.agent.records import Header, Step, Summary
from lantern.agent.trace import Trace
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.llm.model import Model
from lantern.protocol import Move, Status, ValidActions
from lantern.run import Run, header_of
from lantern.server.calls import CallQueue
from lantern.server.playthrough import Playthrough
from lantern.server.records import Conditions, Hint, SaveSummary
from lantern.server.saves import SaveFile
from lantern.server.session import Session
from lantern.server.tools import server_for
from lantern.settings import PolicyName, Settings
from lantern.web import wording
from lantern.web.jobs import JobRunner
from lantern.web.markup import step_of
from lantern.web.shared_game import summary_of
from lantern.web.timed_model import TimedModel

T = TypeVar("T")

LAST_HINT = 3

_PLAYER = "player"
_PLAYING = "The agent is playing"
_STUDYING = "The model is studying a copy of the game, which spends no move"


class WebGame(JobRunner):
    """A server session, and the trace of it that a page shows. With `saves`, it is autosaved."""

    def __init__(
        self, story: Story, settings: Settings, seed: int, max_moves: int, saves: Path | None
    ) -> None:
        super().__init__()
        self.story, self.settings, self.max_moves, self._seed = story, settings, max_moves, seed
        self.is_by_hand = saves is not None
        self.pace = 0.0  # seconds between the agent's steps, for a person to read them
        self.advice: Move | ValidActions | Hint | None = None
        self.waited = 0  # seconds, for a model that has not answered yet
        self.status: Status | None = None  # as the latest job left it
        session = Session(settings, saves or settings.saves_dir, self.is_by_hand, _PLAYER)
        session.uploads = [story]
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
        """The trace for keeping: a game that waits for a person is given an end record."""
        trace = self.trace
        if trace is None or trace.summary or self._run or self.status is None:
            return trace
        seconds = time.monotonic() - self._began
        return replace(trace, summary=summary_of(trace, self.status, self._runs, seconds))

    @property
    def running(self) -> bool:
        return self.busy or self._calls.running

    def stop(self) -> None:
        super().stop()
        if self._run:
            self._run.stop()
            self._calls.stop_searches()

    async def pause(self) -> None:
        """Stop, and end the game's processes. The next job carries on from the same position."""
        was_playing = self._run is not None
        while self._job:
            self.stop()
            await asyncio.wait([self._job])
        await self._calls.pause()
        if was_playing:
            self.problem = "The agent was stopped to free its place, as this page had been away."
        self._announce()

    def close(self) -> None:
        self._calls.close()

    # Jobs

    async def watch(self, model: Model | None) -> None:
        """Let the agent play the whole game, and keep no process afterwards."""
        try:
            await self._calls.run(lambda session: session.open(self.story))
            self._summary = await self._agent_plays(self.settings, model, history=[])
        finally:
            await self._calls.pause()

    async def open(self, save: SaveFile | None = None) -> None:
        """Show the story's opening for a person to play, or else a save's position."""

        def record(game: Playthrough) -> None:
            self._steps += [_latest_step(game)] if game.moves > len(self._steps) else []

        await self._calls.run(lambda session: session.open(self.story))
        status = await self._calls.run(lambda session: session.game.status(suggest=False))
        if save:
            await self._calls.run(lambda s: s.restore(save.name, save.save.game, record))
        self._header = header_of(status, self.settings, _PLAYER, self._seed, self.max_moves)
        await self._in_session(lambda _: None)

    async def play(self, typed: str) -> None:
        command = self._command(typed)

        def play(session: Session) -> None:
            session.game.play(command)
            self._steps.append(_latest_step(session.game))

        await self._in_session(play)
        if wording.asks_for_help(command) and not (self.status and self.status.in_menu):
            self.notices.append(wording.HELP)

    async def peek(self, typed: str) -> None:
        self._require("peek", "search")
        if not typed.strip():
            raise LanternError("Type a command, then press Peek to see what it would do.")
        command = self._command(typed)
        self.advice = await self._in_session(lambda session: session.game.peek(command))

    async def list_actions(self) -> None:
        self._require("peek", "search")
        self._moves_left()
        self.advice = await self._in_session(lambda session: session.game.simulator.valid_actions())

    async def hint(self, level: int) -> None:
        self._require("search")
        level = min(level, LAST_HINT)
        self.advice = await self._in_session(lambda session: session.hint(level, time.monotonic()))

    async def follow_hint(self, command: str) -> None:
        """Play a hint's command, and give the next, until the points are reached."""
        await self.play(command)
        move = self._steps[-1].move
        if move and move.score_change <= 0 and self._summary is None:
            await self.hint(LAST_HINT)

    async def undo(self, moves: int = 1) -> None:
        self._require("search")

        def undo(session: Session) -> None:
            session.undo(moves)
            played = [number for number, step in enumerate(self._steps) if step.move]
            del self._steps[played[-moves] :]
            kept = {"notes": session.game.notebook.notes}
            self._steps[-1:] = [step.model_copy(update=kept) for step in self._steps[-1:]]

        await self._in_session(undo)

    async def save(self, name: str) -> SaveSummary:
        return await self._calls.run(lambda session: session.save(name))

    async def hand_over(self, policy: PolicyName, model: Model | None) -> None:
        """Let the agent play on from here, until it is stopped or the game or its moves end."""
        assert self.trace
        settings = self.settings.model_copy(update={"agent_policy": policy})
        history = [self.trace.header.opening, *self.trace.moves]
        run = await self._agent_plays(settings, model, history)
        self._runs.append(run)
        await self._in_session(lambda _: None)
        if self._summary is None and run.ending != "stopped":
            assert self.whole_trace
            assert self.whole_trace.summary
            why = run.model_dump(include={"stop_reason", "error", "report"})
            self._summary = self.whole_trace.summary.model_copy(update=why)

    async def _in_session(self, job: Callable[[Session], T]) -> T:
        """Run a person's job, and then end the game if it is over."""
        result = await self._calls.run(job)
        await self._catch_up()
        self._summary = None
        trace = self.whole_trace
        if trace and trace.summary and trace.summary.stop_reason != "stopped":
            self._summary = trace.summary
        return result

    async def _catch_up(self) -> Status:
        self.status = await self._calls.run(lambda session: session.game.status(suggest=False))
        self.notices += self._calls.session.take_notices()
        self._state_conditions()
        return self.status

    def _state_conditions(self) -> None:
        if self._header and self.is_by_hand:
            conditions = self._calls.session.game.conditions
            stated = conditions.model_dump(exclude={"players"})
            policy = "+".join(conditions.players)
            self._header = self._header.model_copy(update={**stated, "policy": policy})

    async def _agent_plays(
        self, settings: Settings, model: Model | None, history: list[Move]
    ) -> Summary:
        """The agent knows the game only through MCP, here as anywhere."""
        moves_left = self._moves_left()
        game = await self._calls.run(lambda session: session.game)
        async with Client(await asyncio.to_thread(server_for, self._calls)) as client:
            self._summary = None
            self._run = run = Run(
                client,
                settings,
                model=model and TimedModel(model, self._waiting),
                max_moves=moves_left,
                seed=self._seed,
                history=history,
                on_progress=self._progressed,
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
            if event.move:
                game.chosen_by[event.move.moves - 1] = event.by
        if not self._stop.is_set():
            is_study = isinstance(event, Step) and event.phase == "study"
            self.activity = _STUDYING if is_study else _PLAYING
        self.progress = None
        self._announce()
        if isinstance(event, Step):
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._stop.wait(), self.pace)

    def _command(self, typed: str) -> str:
        self._moves_left()
        if self.status is None:
            raise LanternError(wording.NO_GAME)
        return wording.command_for(typed, self.status)

    def _require(self, *levels: str) -> None:
        if self.settings.lookahead not in levels:
            raise LanternError(wording.turned_off(self.settings.lookahead))

    def _moves_left(self) -> int:
        if way_on := wording.how_to_go_on(self._summary, self.settings.lookahead):
            raise LanternError(way_on)
        return self.max_moves - sum(step.move is not None for step in self._steps)

    def _on_new_job(self) -> None:
        self.advice = None

    def _waiting(self, seconds: int) -> None:
        self.waited = seconds
        self._announce()


def _latest_step(game: Playthrough) -> Step:
    state = {
        "inventory": game.inventory().items,
        "notes": game.notebook.notes,
        "simulated_commands": game.simulator.simulated,
    }
    return step_of(game.latest, game.chosen_by[-1]).model_copy(update=state)
