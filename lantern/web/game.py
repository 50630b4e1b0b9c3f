"""One visitor's game, played by them, by the agent, or by each in turn."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from lantern.agent.records import Decision, Header, Step, Summary
from lantern.agent.rules import vet
from lantern.agent.stopping import Stopped, until
from lantern.agent.tools import Progress, ServerLost, Tools
from lantern.agent.trace import Trace
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.llm.model import Model
from lantern.protocol import Move, Route, ValidActions
from lantern.run import Run, header_of
from lantern.settings import PolicyName, Settings
from lantern.web.session import Session

Job = Callable[[], Awaitable[None]]
Advice = Move | ValidActions | Route

_FRAME_SECONDS = 0.1
_HINT_BUDGET = 0.25  # a hint needs only the next points, and a person is waiting


class Game:
    """It does one job at a time. `begin` starts a job, and `changes` follows it to its end."""

    def __init__(self, story: Story, settings: Settings, seed: int, max_moves: int) -> None:
        self.settings, self._seed, self._max_moves = settings, seed, max_moves
        self.pause = 0.0  # seconds between the agent's steps, for a person to read them
        self.activity = ""
        self.is_lent = False  # to the agent or to rehearsal, for as long as they like
        self.progress: Progress | None = None
        self.advice: Advice | None = None
        self.problem = ""
        self.last_active = time.monotonic()
        self._session = Session(story, settings)
        self._header: Header | None = None
        self._steps: list[Step] = []
        self._summary: Summary | None = None
        self._simulated_before = 0  # by this game's earlier server processes
        self._job: asyncio.Task[None] | None = None
        self._run: Run | None = None
        self._stop, self._changed = asyncio.Event(), asyncio.Event()

    @property
    def trace(self) -> Trace | None:
        """All that has happened, once the story has opened."""
        return Trace(self._header, tuple(self._steps), self._summary) if self._header else None

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def running(self) -> bool:
        """Whether it has a server process, or is about to."""
        return self.busy or self._session.is_open

    def begin(self, activity: str, job: Job, lend: bool = False) -> None:
        if self.busy:
            raise LanternError("It is not your turn. Press Take back first.")
        self._stop.clear()
        self.is_lent = lend
        self.activity, self.advice, self.problem = activity, None, ""
        self._job = asyncio.create_task(self._do(job))

    async def turn(self) -> None:
        """Wait out the short jobs, so that a quick typist's commands are played in order."""
        while self._job and not self.is_lent:
            await asyncio.wait([self._job])

    async def changes(self) -> AsyncIterator[None]:
        """Yield now, whenever there is news, and last when the job is over."""
        while self.busy:
            self._changed.clear()
            yield
            await asyncio.sleep(_FRAME_SECONDS)
            if self.busy:
                await self._changed.wait()
        yield

    def stop(self) -> None:
        """End the present job at once. A move that was already sent is still recorded."""
        if self.busy:
            self._stop.set()
            self.activity = "Stopping"
            if self._run:
                self._run.stop()
            self._announce()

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
            await self._agent_plays(self.settings, model, history=[])
        finally:
            self.activity, self.progress = "", None
            self._announce()
            await self._session.close()

    async def open(self) -> None:
        """Show the story's opening, for a person to play."""
        await self._tools()

    async def play(self, command: str) -> None:
        tools = await self._tools()
        self._moves_left()
        decision = Decision(thought="", arguments={"action": command}, by="player")
        if refusal := vet(decision, await tools.status()).refusal:
            raise LanternError(refusal)
        move = await tools.play_action(command)
        status = await tools.status()
        step = Step(
            **dict(decision),
            observation=move.text,
            move=move,
            inventory=status.inventory,
            notes=status.notes,
            simulated_commands=status.simulated_commands,
        )
        self._record(step)

    async def peek(self, command: str) -> None:
        if not command.strip():
            raise LanternError("Type a command, then press Peek to see what it would do.")
        self.advice = await (await self._tools()).peek_action(command)

    async def list_actions(self) -> None:
        self.advice = await (await self._tools()).valid_actions()

    async def hint(self) -> None:
        tools = await self._tools()
        moves = min(100, self._moves_left())
        search = tools.rehearse(moves, budget=_HINT_BUDGET, seed=self._seed)
        with suppress(Stopped):
            self.advice = await until(self._stop, search)

    async def hand_over(self, policy: PolicyName, model: Model | None) -> None:
        """Let the agent play on from here, until it is stopped or the game or its moves end."""
        await self._tools()
        assert self.trace
        settings = self.settings.model_copy(update={"agent_policy": policy})
        await self._agent_plays(settings, model, [self.trace.header.opening, *self.trace.moves])

    async def _do(self, job: Job) -> None:
        try:
            await job()
        except LanternError as error:
            self.problem = str(error)
            if isinstance(error, ServerLost):
                await self._session.close()
        except Exception:
            logging.getLogger(__name__).exception("A game failed")
            self.problem = "That failed through a fault in Lantern. The app's log has the details."
        finally:
            self.is_lent = False
            self.activity, self.progress, self._run, self._job = "", None, None, None
            self._announce()

    async def _agent_plays(
        self, settings: Settings, model: Model | None, history: list[Move]
    ) -> None:
        run = Run(
            await self._session.open(self._steps),
            settings,
            model=model,
            max_moves=self._moves_left(),
            seed=self._seed,
            history=history,
            on_progress=self._progressed,
        )
        self._run = run
        if self._stop.is_set():
            run.stop()
        else:
            self.activity = "The agent is playing"
        async for event in run.events():
            if isinstance(event, Header):
                self._header = _joined(self._header, event) if self._header else event
                self._announce()
            elif isinstance(event, Step):
                self._record(event)
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self._stop.wait(), self.pause)
            elif event.ending != "stopped" or not history:
                self._summary = event
        if run.summary and run.summary.error:
            await self._session.close()

    async def _tools(self) -> Tools:
        if not self._session.is_open and self._steps:
            self._simulated_before = self._steps[-1].simulated_commands
        tools = Tools(await self._session.open(self._steps), self._progressed)
        if self._header is None:
            status = await tools.status()
            self._header = header_of(status, self.settings, "player", self._seed, self._max_moves)
        return tools

    def _moves_left(self) -> int:
        moves = [step.move for step in self._steps if step.move]
        if moves and moves[-1].game_over:
            raise LanternError("This game is over. Press New game to play again.")
        if len(moves) >= self._max_moves:
            raise LanternError(f"This game has used its {self._max_moves} moves. Press New game.")
        return self._max_moves - len(moves)

    def _record(self, step: Step) -> None:
        simulated = self._simulated_before + step.simulated_commands
        self._steps.append(step.model_copy(update={"simulated_commands": simulated}))
        self.progress, self._summary = None, None
        self._announce()

    def _progressed(self, progress: Progress) -> None:
        self.progress = progress
        self._announce()

    def _announce(self) -> None:
        self.last_active = time.monotonic()
        self._changed.set()


def _joined(game: Header, run: Header) -> Header:
    """The header of a shared game names everyone who has had a turn."""
    players = dict.fromkeys([*game.policy.split("+"), run.policy])
    return game.model_copy(update={"policy": "+".join(players), "model": run.model or game.model})
