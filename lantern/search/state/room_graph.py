"""Shortest ways over the map that discovery has drawn."""

from collections import deque

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.search.state.knowledge import Knowledge

FAR = 999
Way = tuple[int, int, str]
"""From, to, and the command."""


class Chart:
    """Ways are as they once worked. One that fails now is passed in as `shut`."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._ways = knowledge.ways
        self.redraw()

    def redraw(self) -> None:
        self._out: dict[int, list[Way]] = {}
        for place, row in self._ways.items():
            plainest_first = sorted(row, key=lambda way: way[1] not in DIRECTION_WORDS)
            self._out[place] = [(place, to, command) for to, command in plainest_first]
        self._trees: dict[tuple[int, frozenset[Way]], dict[int, Way | None]] = {}
        self._distances: dict[int, dict[int, int]] = {}

    def path(self, start: int, goal: int, shut: frozenset[Way] = frozenset()) -> list[Way] | None:
        tree = self._tree(start, shut)
        if goal not in tree:
            return None
        path = []
        while way := tree[goal]:
            path.append(way)
            goal = way[0]
        return path[::-1]

    def distances(self, start: int) -> dict[int, int]:
        if start not in self._distances:
            self._distances[start] = self.reach(start, frozenset())
        return self._distances[start]

    def reach(self, start: int, shut: frozenset[Way]) -> dict[int, int]:
        found: dict[int, int] = {}
        for place, way in self._tree(start, shut).items():
            found[place] = found[way[0]] + 1 if way else 0
        return found

    def distance(self, start: int, goal: int) -> int:
        return self.distances(start).get(goal, FAR)

    def _tree(self, start: int, shut: frozenset[Way]) -> dict[int, Way | None]:
        """For each place within reach, the last way of a shortest path to it."""
        if (start, shut) not in self._trees:
            tree: dict[int, Way | None] = {start: None}
            queue = deque([start])
            while queue:
                for way in self._out.get(queue.popleft(), ()):
                    if way[1] not in tree and way not in shut:
                        tree[way[1]] = way
                        queue.append(way[1])
            self._trees[start, shut] = tree
        return self._trees[start, shut]
