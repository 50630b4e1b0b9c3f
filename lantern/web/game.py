"""One visitor's game, played by them, by the agent, or by each in turn."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from lantern.agent.records import Header, Step, Summary
from lantern.agent.tools import ServerLost, ToolRefused, Tools
from lantern.agent.trace import Trace
from lantern.common.text import count
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.llm.model import Model
from lantern.protocol import Move, Route, Status, ValidActions
from lantern.run import Run, header_of
from lantern.server.records import Hint
from lantern.server.saves import Save, is_autosave
from lantern.settings import PolicyName, Settings
from lantern.web import wording
from lantern.web.jobs import Job as Job
from lantern.web.jobs import Jobs
from lantern.web.saved_games import SavedGames
from lantern.web.session import Session
from lantern.web.shared_game import joined, summary_of
from lantern.web.timed_model import TimedModel

Advice = Move | ValidActions | Hint | Route

LAST_HINT = 3
_ROUTE_BUDGET = 0.25

_PLAYING = "The agent is playing"
_STUDYING = "The model is studying a copy of the game, which spends no move"


class Game(Jobs):
    """Its steps are the whole of it: a new server process is brought up to them when needed."""

    def __init__(self, story: Story, settings: Settings, seed: int, max_moves: int) -> None:
        super().__init__()
        self.story, self.settings, self.max_moves, self._seed = story, settings, max_moves, seed
        self.pause = 0.0  # seconds between the agent's steps, for a person to read them
        self.advice: Advice | None = None
        self.waited = 0  # seconds, for a model that has not answered yet
        self.saves: SavedGames | None = None  # if given, the game keeps an autosave there
        self._session = Session(story, settings)
        self._header: Header | None = None
        self._steps: list[Step] = []
        self._summary: Summary | None = None
        self._status: Status | None = None  # the latest that a person's job saw
        self._runs: list[Summary] = []
        self._began = time.monotonic()
        self._simulated_before = 0  # by this game's earlier server processes
        self._run: Run | None = None

    @property
    def trace(self) -> Trace | None:
        """All that has happened, once the story has opened."""
        return Trace(self._header, tuple(self._steps), self._summary) if self._header else None

    @property
    def whole_trace(self) -> Trace | None:
        """The trace for keeping: a game that waits for a person is given an end record."""
        trace = self.trace
        if trace is None or trace.summary or self._run or self._status is None:
            return trace
        seconds = time.monotonic() - self._began
        return replace(trace, summary=summary_of(trace, self._status, self._runs, seconds))

    @property
    def running(self) -> bool:
        """Whether it has a server process, or is about to."""
        return self.busy or self._session.is_open

    def begin(self, activity: str, job: Job, lend: bool = False) -> None:
        super().begin(activity, partial(self._attempt, job), lend)
        self.advice = None

    def stop(self) -> None:
        super().stop()
        if self._run:
            self._run.stop()

    async def rest(self) -> None:
        """Stop, and end the server process. The next job carries on from the same position."""
        while self._job:
            self.stop()
            await asyncio.wait([self._job])
        if self._session.is_open:
            self._job = asyncio.create_task(self._do(self._session.close))
            await asyncio.wait([self._job])

    async def watch(self, model: Model | None) -> None:
        """Let the agent play the whole game, and keep no process afterwards."""
        try:
            self._summary = await self._agent_plays(self.settings, model, history=[])
        finally:
            self.activity, self.progress = "", None
            self._announce()
            await self._session.close()

    async def open(self) -> None:
        """Show the story's opening, for a person to play."""
        await self._tools()

    async def restore(self, save: Save, name: str) -> None:
        """Bring a game that has not begun to a save's position, by playing its commands."""
        tools = await self._tools()
        try:
            for note in save.notes:
                await tools.call("add_knowledge", {"fact": note})
            self._steps = [await self._step(tools, command, "save") for command in save.commands]
        except ToolRefused:
            await self._session.close()
            raise LanternError("That save cannot be played. Press Restore for others.") from None
        if self.saves and is_autosave(name):
            self.saves.autosave = name
        self._settle()

    async def play(self, command: str) -> None:
        self._moves_left()
        tools = await self._tools()
        await self._check(tools, command)
        self._steps.append(await self._step(tools, command, by="player"))
        self._settle()

    async def peek(self, command: str) -> None:
        self._moves_left()
        if not command.strip():
            raise LanternError("Type a command, then press Peek to see what it would do.")
        tools = await self._tools("peek", "search")
        await self._check(tools, command)
        self.advice = await tools.peek_action(command)

    async def list_actions(self) -> None:
        self._moves_left()
        self.advice = await (await self._tools("peek", "search")).valid_actions()

    async def hint(self, level: int | None = None) -> None:
        """A hint of a level. With none, the whole of a route, which the page does not ask for."""
        tools = await self._tools("search")
        if level is None:
            moves = min(100, self._moves_left())
            self.advice = await tools.rehearse(moves, budget=_ROUTE_BUDGET, seed=self._seed)
            return
        self.advice = (await tools.call("hint", {"level": level})).read(Hint)
        await self._look(tools)

    async def follow_hint(self, command: str) -> None:
        """Play a hint's command, and give the next, until the points are reached."""
        await self.play(command)
        move = self._steps[-1].move
        if move and move.score_change <= 0 and self._summary is None:
            await self.hint(LAST_HINT)

    async def undo(self, moves: int = 1) -> None:
        played = [number for number, step in enumerate(self._steps) if step.move]
        if not 0 < moves <= len(played):
            raise LanternError(f"This game has {count(len(played), 'move')} to take back.")
        tools = await self._tools("search")
        await tools.call("undo", {"moves": moves})
        del self._steps[played[-moves] :]
        status = await self._look(tools)
        if self._steps:  # the notes are kept, and the moves taken back count as simulated
            kept = status.model_dump(include={"notes", "simulated_commands"})
            self._steps[-1] = self._steps[-1].model_copy(update=kept)
        self._settle()

    async def hand_over(self, policy: PolicyName, model: Model | None) -> None:
        """Let the agent play on from here, until it is stopped or the game or its moves end."""
        self._moves_left()
        await self._tools()
        assert self.trace
        settings = self.settings.model_copy(update={"agent_policy": policy})
        history = [self.trace.header.opening, *self.trace.moves]
        run = await self._agent_plays(settings, model, history)
        self._runs.append(run)
        self._settle()
        if self._summary is None and run.ending != "stopped":
            assert self.whole_trace
            assert self.whole_trace.summary
            why = run.model_dump(include={"stop_reason", "error", "report"})
            self._summary = self.whole_trace.summary.model_copy(update=why)

    async def _attempt(self, job: Job) -> None:
        try:
            await job()
        except ServerLost:
            await self._session.close()
            raise LanternError(f"{wording.SERVER_LOST} Try again.") from None

    async def _agent_plays(
        self, settings: Settings, model: Model | None, history: list[Move]
    ) -> Summary:
        self._run = run = Run(
            await self._session.open(self._steps),
            settings,
            model=model and TimedModel(model, self._waiting),
            max_moves=self._moves_left(),
            seed=self._seed,
            history=history,
            on_progress=self._progressed,
        )
        if self._stop.is_set():
            run.stop()
        self._summary = None
        try:
            async for event in run.events():
                if not isinstance(event, Summary):
                    await self._show(event)
        finally:
            self._run = None
        assert run.summary
        if run.summary.error:
            await self._session.close()
        return run.summary

    async def _show(self, event: Header | Step) -> None:
        if isinstance(event, Header):
            self._header = joined(self._header, event) if self._header else self._named(event)
        else:
            simulated = self._simulated_before + event.simulated_commands
            self._steps.append(event.model_copy(update={"simulated_commands": simulated}))
        if not self._stop.is_set():
            is_study = isinstance(event, Step) and event.phase == "study"
            self.activity = _STUDYING if is_study else _PLAYING
        self.progress = None
        self._announce()
        if isinstance(event, Step):
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._stop.wait(), self.pause)

    async def _tools(self, *levels: str) -> Tools:
        """The server, for a job that needs one of these look-ahead levels, or else any."""
        if levels and self.settings.lookahead not in levels:
            raise LanternError(wording.turned_off(self.settings.lookahead))
        if not self._session.is_open and (trace := self.whole_trace) and trace.summary:
            self._simulated_before = trace.summary.simulated_commands
        tools = Tools(await self._session.open(self._steps), self._progressed)
        if self._header is None:
            status = await self._look(tools)
            header = header_of(status, self.settings, "player", self._seed, self.max_moves)
            self._header = self._named(header)
        return tools

    async def _look(self, tools: Tools) -> Status:
        status = await tools.status(suggest=False)
        simulated = self._simulated_before + status.simulated_commands
        self._status = status.model_copy(update={"simulated_commands": simulated})
        return self._status

    async def _check(self, tools: Tools, command: str) -> None:
        if objection := wording.objection(command, await self._look(tools)):
            raise LanternError(objection)

    async def _step(self, tools: Tools, command: str, by: str) -> Step:
        move = await tools.play_action(command)
        status = await self._look(tools)
        return Step(
            thought="",
            arguments={"action": command},
            by=by,
            observation=move.text,
            move=move,
            inventory=status.inventory,
            notes=status.notes,
            simulated_commands=status.simulated_commands,
        )

    def _settle(self) -> None:
        """After the moves have changed: end the game if it is over, and write it down."""
        self._summary = None
        trace = self.whole_trace
        assert trace
        if trace.summary and trace.summary.stop_reason != "stopped":
            self._summary = trace.summary
        self._announce()
        if self.saves:
            self.saves.keep(trace)

    def _moves_left(self) -> int:
        if self._summary and (way_on := wording.how_to_go_on(self._summary)):
            raise LanternError(way_on)
        return self.max_moves - sum(step.move is not None for step in self._steps)

    def _named(self, header: Header) -> Header:
        """The server knows the story only by the name of a temporary file."""
        return header.model_copy(update={"game": self.story.name})

    def _waiting(self, seconds: int) -> None:
        self.waited = seconds
        self._announce()
