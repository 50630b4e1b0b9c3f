"""The positions that one lineage keeps: each just past something new, and a few in each place."""

import heapq
from collections.abc import Sequence
from itertools import count
from random import Random
from typing import cast

from lantern.search.simulation.positions import Position
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.state.nodes import Node, make_node
from lantern.search.state.plans import Stop
from lantern.search.state.progress import FADING, SearchProgress

_SORTS = ("richest", "latest", "quickest")
_SORT_ODDS = (6, 3, 1)
_LEAST_CLAIM = 0.04


class Archive:
    """Batches that run side by side have different `lanes`, and follow up different finds."""

    def __init__(
        self, sandbox: Sandbox, progress: SearchProgress, lineage: int = 0, lane: int | None = None
    ) -> None:
        self._sandbox, self._progress, self._lineage = sandbox, progress, lineage
        self._nodes, self._finds = progress.nodes, progress.finds.row(lineage)
        self._order = count(0, -1)  # of equal claims, the later comes first
        self._queue = [
            (-value / FADING ** progress.picks.get(key, 0), next(self._order), key)
            for key, (value, number) in self._finds.items()
            if lane in (None, number % 2)
        ]
        heapq.heapify(self._queue)
        sandbox.work += len(self._finds) / 2
        self.spots = [cast(int, k[1]) for k in self._nodes if k[::2] == ("quickest", lineage)]

    def keep_find(
        self, key: object, value: float, position: Position, trail: Sequence[Stop], text: str = ""
    ) -> None:
        """Keep a position to go on from, the sooner the greater its value."""
        if not position.over:
            value /= 4 if position.dark else 1
            node = self._node(position, trail, 0, text)
            find = self._progress.keep_find(key, value, node, self._lineage)
            heapq.heappush(self._queue, (-value, next(self._order), find))

    def keep_if_best(
        self, position: Position, trail: Sequence[Stop], merit: float, age: int
    ) -> None:
        """A place keeps its richest position, its latest, and the one most quickly reached."""
        for sort, worth in zip(_SORTS, (merit, age, -len(trail)), strict=True):
            old = self._nodes.get(key := (sort, position.spot, self._lineage))
            if old is None and sort == "quickest":
                self.spots.append(position.spot)
            if old is None or worth > old.merit + 0.5:
                self._nodes.put(key, self._node(position, trail, worth))

    def keep_if_richest_with(
        self, objects: Sequence[int], position: Position, trail: Sequence[Stop], merit: float
    ) -> None:
        """Each thing keeps the richest position in which it is held."""
        keys = [("holding", obj, self._lineage) for obj in objects]
        poorer = [k for k in keys if k not in self._nodes or merit > self._nodes[k].merit + 3]
        if poorer:
            node = self._node(position, trail, merit)
            for key in poorer:
                self._nodes.put(key, node)

    def holding(self, obj: int) -> Node | None:
        return self._nodes.get(("holding", obj, self._lineage))

    def best_claim(self) -> float:
        """0 if no find is worth following up any more."""
        return -self._queue[0][0] if self._queue and -self._queue[0][0] > _LEAST_CLAIM else 0

    def next_find(self) -> Node:
        """The position past the find with the best claim."""
        claim, number, key = self._queue[0]
        heapq.heapreplace(self._queue, (claim / FADING, number, key))
        self._progress.picks.put(key, 1)
        return self._nodes[key]

    def at(self, spot: int, rng: Random) -> Node:
        return self._nodes[rng.choices(_SORTS, _SORT_ODDS)[0], spot, self._lineage]

    def richest(self, spot: int) -> Node:
        return self._nodes["richest", spot, self._lineage]

    def _node(
        self, position: Position, trail: Sequence[Stop], merit: float, text: str = ""
    ) -> Node:
        self._sandbox.work += 60 + len(trail) / 4
        return make_node(position, self._sandbox.start.snapshot.ram, tuple(trail), merit, text)
