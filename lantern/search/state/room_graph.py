"""Shortest ways over the map that discovery has drawn."""

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.common.paths import shortest_paths
from lantern.common.replies import is_absent
from lantern.search.state.knowledge import Knowledge

FAR = 999
Way = tuple[int, int, str]
"""From, to, and the command."""


def lacks_its_thing(command: str, reply: bytes) -> bool:
    """Whether a way has failed for want of something that its command names."""
    return " " in command and is_absent(reply[:120].decode("latin-1").lstrip())


class RoomGraph:
    """Ways are as they once worked. One that fails now is passed in as `shut`."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._ways = knowledge.ways
        self.redraw()

    def redraw(self) -> None:
        self._out: dict[int, list[Way]] = {}
        for place, row in self._ways.items():
            plainest_first = sorted(
                row, key=lambda way: (way[1] not in DIRECTION_WORDS, way[1] in ("in", "out"))
            )
            self._out[place] = [(place, to, command) for to, command in plainest_first]
        self._found: dict[tuple[int, frozenset[Way]], dict[int, tuple[Way, ...]]] = {}
        self._by_command: dict[str, frozenset[Way]] = {}
        self._distances: dict[int, dict[int, int]] = {}

    def path(self, start: int, goal: int, shut: frozenset[Way] = frozenset()) -> list[Way] | None:
        path = self._paths(start, shut).get(goal)
        return None if path is None else list(path)

    def ways_by(self, command: str) -> frozenset[Way]:
        """From every place, as rubbing a lamp may lead somewhere from any room."""
        if command not in self._by_command:
            ways = (way for row in self._out.values() for way in row if way[2] == command)
            self._by_command[command] = frozenset(ways)
        return self._by_command[command]

    def distances(self, start: int) -> dict[int, int]:
        if start not in self._distances:
            self._distances[start] = self.reach(start, frozenset())
        return self._distances[start]

    def reach(self, start: int, shut: frozenset[Way]) -> dict[int, int]:
        return {place: len(path) for place, path in self._paths(start, shut).items()}

    def distance(self, start: int, goal: int) -> int:
        return self.distances(start).get(goal, FAR)

    def _paths(self, start: int, shut: frozenset[Way]) -> dict[int, tuple[Way, ...]]:
        if (start, shut) not in self._found:
            self._found[start, shut] = shortest_paths(
                start, lambda at: [(w, w[1]) for w in self._out.get(at, ()) if w not in shut]
            )
        return self._found[start, shut]
