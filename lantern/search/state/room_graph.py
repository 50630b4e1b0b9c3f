"""Shortest ways over the map that discovery has drawn."""

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.common.paths import shortest_paths
from lantern.search.state.knowledge import Knowledge

FAR = 999
Way = tuple[int, int, str]
"""From, to, and the command."""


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
        self._distances: dict[int, dict[int, int]] = {}

    def path(self, start: int, goal: int, shut: frozenset[Way] = frozenset()) -> list[Way] | None:
        path = self._paths(start, shut).get(goal)
        return None if path is None else list(path)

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
