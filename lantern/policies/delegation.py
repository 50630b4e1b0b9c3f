"""The agent's own tools, made of ordinary moves: `go_to`, `explore` and `queue`."""

from difflib import get_close_matches

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.common.game_commands import OPPOSITE, normalise
from lantern.common.paths import shortest_paths
from lantern.common.text import count
from lantern.policies.toolbox import EXPLORE, GO_TO, QUEUE
from lantern.protocol import Move

MAX_QUEUED, MAX_EXPLORING = 8, 20
TOOLS = (GO_TO.name, EXPLORE.name, QUEUE.name)


class Delegation:
    """Holds the moves that one reply of the model has asked for."""

    def __init__(self, context: Context, explorer: Policy) -> None:
        self._atlas, self._explorer = context.atlas, explorer
        self._commands: list[tuple[str, int | None]] = []
        """Each with the room that it should lead to, if it is a step of a walk."""
        self._asked = Decision(thought="", by="model")
        self.exploring = 0

    def begin(self, asked: Decision) -> Decision:
        """Take on a call of one of the tools. The result is its answer, or its refusal."""
        self._asked, value = asked, next(iter(asked.arguments.values()), None)
        if asked.tool == EXPLORE.name:
            self.exploring = min(max(value, 1), MAX_EXPLORING) if isinstance(value, int) else 5
            answer = f"The explorer has {count(self.exploring, 'move')}."
        elif asked.tool == QUEUE.name and isinstance(value, list) and 0 < len(value) <= MAX_QUEUED:
            self._commands = [(str(command), None) for command in value]
            answer = f"{count(len(value), 'command')} queued."
        elif asked.tool == QUEUE.name:
            return asked.model_copy(update={"refusal": f"Queue 1 to {MAX_QUEUED} commands."})
        elif refusal := self._plan_walk(str(value)):
            return asked.model_copy(update={"refusal": refusal})
        else:
            answer = f"The walk takes {count(len(self._commands), 'move')}."
        return asked.model_copy(update={"answer": answer})

    async def next_move(self, turn: Turn) -> Decision | None:
        if self._commands:
            move = play(self._commands[0][0], self._asked.thought, "model", tool=self._asked.tool)
            return move.model_copy(update={"goal": self._asked.goal})
        return await self._explorer.decide(turn) if self.exploring else None

    def observe(self, step: Step) -> None:
        if step.answer:
            return
        self.exploring = max(0, self.exploring - 1)
        if self._commands:
            _, expected = self._commands.pop(0)
            if step.move is None or _is_surprise(step.move, expected):
                self._commands = []

    def _plan_walk(self, name: str) -> str:
        """Queue the shortest walk to a room of this name, or say why there is none."""
        names, here = {room: n.lower() for room, n in self._atlas.names().items()}, self._atlas.here
        nearest = get_close_matches(name.lower().strip(), names.values(), 1, 0.7)
        goal = next((room for room, title in names.items() if title in nearest), None)
        if goal is None:
            return f'You have seen no room called "{name[:60]}". Give one of those under ROOMS.'
        if goal == here:
            return "You are in that room."
        for guessing in (False, True) if here is not None else ():
            paths = shortest_paths(here or 0, lambda at: self._exits(at, guessing))  # noqa: B023
            if goal in paths:
                self._commands = list(paths[goal])
                return ""
        return "No way there is known from here. Go by directions."

    def _exits(self, room: int, guessing: bool) -> list[tuple[tuple[str, int], int]]:
        """The exits walked and, if `guessing`, the untried ways back along them."""
        places = self._atlas.places
        exits = dict(places[room].edges)
        for origin, place in places.items() if guessing else ():
            back = (OPPOSITE.get(command) for command, to in place.edges.items() if to == room)
            exits |= {way: origin for way in back if way and way not in places[room].outcomes}
        return [((command, to), to) for command, to in exits.items()]


def _is_surprise(move: Move, expected_room: int | None) -> bool:
    if move.died or move.score_change < 0 or move.awaiting_key:
        return True
    if expected_room is not None:
        return move.loc_id != expected_room
    is_step = normalise(move.action) in OPPOSITE
    return move.failed or (is_step and not move.moved) or (move.moved and move.loc_id is None)
