"""The agent's own tools, made of ordinary moves: `go_to`, `explore` and `queue`."""

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.common.arguments import coerce
from lantern.common.game_commands import OPPOSITE, normalise
from lantern.common.names import find_named
from lantern.common.text import count
from lantern.errors import LanternError
from lantern.policies.explorer.habits import spelled
from lantern.policies.toolbox import EXPLORE, GO_TO, QUEUE
from lantern.protocol import Move, Status

MAX_QUEUED, MAX_EXPLORING = 8, 20
TOOLS = {tool.name: tool for tool in (GO_TO, EXPLORE, QUEUE)}


class Delegation:
    """Holds the moves that one reply of the model has asked for."""

    def __init__(self, context: Context, explorer: Policy) -> None:
        self._map, self._tools = context.atlas, context.tools
        self._explorer, self._ways = explorer, context.memory.ways
        self._commands: list[str] = []
        self._goal: int | None = None
        self._expected: int | None = None
        """The room that a walk is making for, and the one that its next step should reach."""
        self._asked = Decision(thought="", by="model")
        self.exploring = 0

    def begin(self, asked: Decision) -> Decision:
        """Take on a call of one of the tools. The result is its answer, or its refusal."""
        try:
            arguments, _ = coerce(asked.tool, TOOLS[asked.tool].schema, asked.arguments)
        except LanternError as error:
            return asked.model_copy(update={"refusal": str(error)})
        self._asked, (value,) = asked, arguments.values()
        if asked.tool == EXPLORE.name:
            self.exploring = min(max(value, 1), MAX_EXPLORING)
            answer = f"The explorer has {count(self.exploring, 'move')}."
        elif asked.tool == QUEUE.name and 0 < len(value) <= MAX_QUEUED:
            self._commands = list(value)
            answer = f"{count(len(value), 'command')} queued."
        elif asked.tool == QUEUE.name:
            return asked.model_copy(update={"refusal": f"Queue 1 to {MAX_QUEUED} commands."})
        elif refusal := self._plan_walk(str(value)):
            return asked.model_copy(update={"refusal": refusal})
        else:
            answer = f"The walk takes {count(len(self._walk()), 'move')}."
        return asked.model_copy(update={"answer": answer})

    async def next_move(self, turn: Turn) -> Decision | None:
        if self._commands:
            return self._as_asked(self._commands[0])
        if self._goal is not None:
            return await self._next_step(turn.status)
        return await self._explorer.decide(turn) if self.exploring else None

    def observe(self, step: Step) -> None:
        if step.answer:
            return
        self.exploring, move = max(0, self.exploring - 1), step.move
        self._commands = [] if move is None or _is_surprise(move) else self._commands[1:]
        if move is None or not self._is_on_course(move) or move.loc_id == self._goal:
            self._goal = None

    def _as_asked(self, command: str) -> Decision:
        tool = self._asked.tool
        move = play(
            command, self._asked.thought, tool if tool == GO_TO.name else "model", tool=tool
        )
        return move.model_copy(update={"goal": self._asked.goal})

    def _plan_walk(self, name: str) -> str:
        """Make for the room of this name, or say why not."""
        here = self._map.here
        try:
            goal = find_named(name, self._map.names(), "room")
        except LanternError as error:
            return str(error)
        if goal == here:
            return "You are in that room."
        if goal not in self._ways.walks(here):
            return "No way there is known from here. Go by directions."
        self._goal = goal
        return ""

    def _walk(self) -> tuple[str, ...]:
        return self._ways.walks(self._map.here).get(self._goal, ())

    async def _next_step(self, status: Status) -> Decision:
        """The first step of the shortest walk that a peek, if allowed, does not show to be shut."""
        here, seen = self._map.here, ""
        while walk := self._walk():
            command, self._expected = spelled(walk[0]), self._ways.out_of(here)[walk[0]]
            if status.lookahead == "none":
                return self._as_asked(command)
            move = await self._tools.try_peek(command)
            if move and self._is_on_course(move):
                return self._as_asked(command)
            seen = f' "{command}" would give: {move.text[:160]}' if move else seen
            self._ways.forget(here, walk[0])
        refusal = f"The walk stopped here: no known way leads on.{seen}"
        return self._asked.model_copy(update={"refusal": refusal})

    def _is_on_course(self, move: Move) -> bool:
        return move.loc_id == self._expected and not (move.is_costly or move.awaiting_key)


def _is_surprise(move: Move) -> bool:
    if move.is_costly or move.awaiting_key:
        return True
    is_step = normalise(move.action) in OPPOSITE
    return move.failed or (is_step and not move.moved) or (move.moved and move.loc_id is None)
