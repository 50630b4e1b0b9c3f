"""A game as the agent plays it: the position, the moves left, and acting on a decision."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace

from lantern.agent.memory import RoomMemory
from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.rules import STUDY_TOOLS, objection_to
from lantern.agent.tools import ServerLost, ToolAnswer, ToolRefused
from lantern.protocol import Move, Status

STALL_LIMIT = 25
"""End the run after this many steps in a row that are neither moves nor study."""

Steps = AsyncGenerator[Step, None]
Builder = Callable[[Context], Policy]


class Stopped(Exception):
    """The run is to end here, with moves left."""


class Episode:
    """The real game, or the practice copy. It keeps the context's map and memory up to date."""

    def __init__(
        self,
        context: Context,
        status: Status,
        max_moves: int,
        policy: str | Builder,
        stop: asyncio.Event,
        history: Sequence[Move] = (),
    ) -> None:
        self.context, self.status, self.max_moves = context, status, max_moves
        self.policy = policy
        """Who is to play: a policy's name, or the caller's own builder."""
        self.players: list[Policy] = []
        self.suggests = status.lookahead != "none" and not (status.practice or context.is_alone)
        """Whether a turn's status has the server's suggestions, which cost simulation."""
        self.is_acting = False
        self._last_move, self._idle = status.moves + max_moves, 0
        self._stop, self._history = stop, history

    @property
    def moves_left(self) -> int:
        return self._last_move - self.status.moves

    @property
    def is_over(self) -> bool:
        return self.moves_left <= 0 or self.status.game_over or self._idle >= STALL_LIMIT

    def join(self, player: Policy) -> None:
        """Tell the player of the moves that were made before the agent took the game over."""
        self.players.append(player)
        for move in self._history:
            self._remember(move)
            played = play(move.action, "", "player")
            player.observe(Step(**dict(played), observation=move.text, move=move), self.status)
        self.context.memory.look(self.status)

    def for_practice(self, status: Status) -> "Episode":
        """The practice copy that the server has opened, with a map and a memory of its own."""
        room_map = deepcopy(self.context.atlas)
        room_map.arrive(status.loc_id, status.location, status.description)
        context = replace(
            self.context, atlas=room_map, memory=RoomMemory(room_map, status.last_observation)
        )
        context.memory.look(status)
        return Episode(context, status, self.moves_left, self.policy, self._stop)

    async def turn(self) -> Turn:
        """The position to decide on."""
        self._raise_if_stopped()
        if self.suggests:
            self.status = await self.context.tools.status()
        return Turn(self.status, moves_left=max(1, self.moves_left))

    async def act(self, decision: Decision) -> Steps:
        """Call the decision's tool, unless the rules refuse it.

        That is one step, and one more for each move made by a tool other than `play_action`.
        """
        self._raise_if_stopped()
        with self.uninterrupted():
            results = await self._call(decision)
        for step, self.status in results:
            if step.move:
                self._remember(step.move)
            elif step.refusal:
                self.context.memory.refused.add(str(step.arguments.get("action")))
            elif step.is_restart:
                here = self.status
                self.context.atlas.arrive(here.loc_id, here.location, here.description)
                self.context.memory.arrive(here)
            self.context.memory.look(self.status)
            self._idle = 0 if step.move or step.phase == "study" else self._idle + 1
            yield step

    async def objection_to(self, decision: Decision) -> str:
        return await objection_to(decision, self.status, self.context)

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """A request to stop waits for this block, so that agent and server stay in step."""
        self.is_acting = True
        try:
            yield
        finally:
            self.is_acting = False

    async def _call(self, decision: Decision) -> list[tuple[Step, Status]]:
        tools, before = self.context.tools, self.status
        refusal = await self.objection_to(decision)
        answer = ToolAnswer(refusal or decision.answer, None)
        if not answer.text:
            try:
                answer = await self._call_tool(decision)
            except ToolRefused as error:
                refusal, answer = str(error), ToolAnswer(str(error), None)
        kind = decision.refusal_kind or ("not_run" if refusal else "")
        decision = decision.model_copy(update={"refusal": refusal, "refusal_kind": kind})
        if decision.action is not None:
            move = answer.read(Move)
            try:
                return [self._step(decision, answer, move, await tools.status(suggest=False))]
            except ServerLost:  # the move counts all the same, and the next call ends the run
                return [self._step(decision, answer, move, _as_of(move, before))]
        after = await tools.status(suggest=False)
        if after.moves <= before.moves:
            return [self._step(decision, answer, None, after)]
        results = [self._step(decision, answer, None, before)]
        for move in await tools.latest_moves(after.moves - before.moves):
            if move.moves <= self._last_move:  # a move past the limit earns nothing
                by_tool = play(move.action, decision.thought, decision.by, tool=decision.tool)
                then = after if move.moves == after.moves else _as_of(move, after)
                results.append(self._step(by_tool, ToolAnswer(move.text, None), move, then))
        return results

    async def _call_tool(self, decision: Decision) -> ToolAnswer:
        tools, name, arguments = self.context.tools, decision.tool, decision.arguments
        if name == "go_to":  # a student's tool of this name may have no such argument
            schema = next((t.schema for t in await tools.listed() if t.name == name), {})
            if "max_moves" in schema.get("properties", ()):
                arguments = {**arguments, "max_moves": self.moves_left}
        if decision.phase == "play" or name in STUDY_TOOLS:
            return await tools.call(name, arguments)
        await tools.call("begin_practice")  # any other tool might play moves, so it gets a copy
        try:
            return await tools.call(name, arguments)
        finally:
            await tools.call("end_practice")

    def _step(
        self, decision: Decision, answer: ToolAnswer, move: Move | None, status: Status
    ) -> tuple[Step, Status]:
        advisor, is_study = self.context.advisor, decision.tool in STUDY_TOOLS
        notices = advisor.take_notices()
        step = Step(
            **{**dict(decision), "phase": "study" if status.practice else decision.phase},
            observation=answer.text,
            move=move,
            is_news=is_study and bool(answer.field("is_news")),
            best_score=answer.field("best_score") if is_study else None,
            inventory=status.inventory,
            notes=status.notes,
            simulated_commands=status.simulated_commands,
            model_calls=advisor.take_calls(),
            rehearsals=self.context.tools.take_rehearsals(),
            notices=notices,
            notice=" ".join(notice.text for notice in notices if notice.kind != "waiting"),
        )
        return step, status

    def _remember(self, move: Move) -> None:
        self.context.atlas.record(move)
        self.context.memory.record(move)

    def _raise_if_stopped(self) -> None:
        if self._stop.is_set():
            raise Stopped


def _as_of(move: Move, status: Status) -> Status:
    """The status just after a move, as far as the move's own answer tells it."""
    shared = move.model_dump(include=set(Status.model_fields))
    unseen = {} if move.loc_id == status.loc_id else {"description": "", "visible_objects": ()}
    return status.model_copy(update={**shared, **unseen, "last_observation": move.text})
