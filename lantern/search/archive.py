"""Discovery: the positions that are kept, and which of them to start from next."""

from collections.abc import Sequence
from itertools import islice
from random import Random

from lantern.search.facts import holds
from lantern.search.knowledge import Knowledge, Progress
from lantern.search.nodes import Node, make_node
from lantern.search.sandbox import Position, Sandbox
from lantern.search.stops import Stop


class Archive:
    """Keeps each position where something was first true, and the best ones of each place."""

    def __init__(self, sandbox: Sandbox, knowledge: Knowledge, progress: Progress) -> None:
        self._sandbox, self._visits = sandbox, knowledge.visits
        self._nodes, self._picks = progress.nodes, progress.picks
        self._keys_at: dict[int, list[object]] = {}
        self._filed = 0

    def keep(self, key: object, position: Position, trail: Sequence[Stop], held: int) -> None:
        self._put(key, position, trail, self._merit(position, trail, held))

    def keep_if_best(self, position: Position, trail: Sequence[Stop], held: int) -> None:
        """The richest position for each place and score, and the quickest for each place."""
        nodes, merit = self._nodes, self._merit(position, trail, held)
        rich, quick = ("rich", position.spot, position.score), ("quick", position.spot)
        if rich not in nodes or merit > nodes[rich].merit + 1:
            self._put(rich, position, trail, merit)
        if quick not in nodes or -len(trail) > nodes[quick].merit:
            self._put(quick, position, trail, -len(trail))

    def choose(self, rng: Random) -> Node | None:
        """A position to start from; None for the real game's own."""
        nodes, picks, keys_at = self._nodes, self._picks, self._keys_at
        for key in islice(nodes, self._filed, None):
            keys_at.setdefault(nodes[key].shell.spot, []).append(key)
        self._filed = len(nodes)
        roll, spots = rng.random(), list(keys_at)
        if roll < 0.03 or not nodes:
            return None
        if roll < 0.25:  # as far on as can be, wherever that is
            keys = [rng.choice(keys_at[s]) for s in rng.choices(spots, k=rng.choice((8, 64)))]
        else:  # somewhere seldom visited, and there for preference something not yet followed up
            weights = [(2 + self._visits.get(s, 0)) ** -1.5 * (1 if s > 0 else 0.1) for s in spots]
            keys = keys_at[rng.choices(spots, weights)[0]]
            fresh = [key for key in keys if key not in picks]
            keys = rng.choices(fresh if fresh and roll < 0.7 else keys, k=rng.choice((1, 4, 16)))
        key = max(keys, key=lambda k: (nodes[k].shell.score, nodes[k].merit - picks.get(k, 0)))
        picks.put(key, 1)
        return nodes[key]

    def best_of_each_place(self) -> list[Node]:
        ranked = sorted(self._nodes.values(), key=lambda node: (-node.shell.score, -node.merit))
        best: dict[int, Node] = {}
        for node in ranked:
            best.setdefault(node.shell.spot, node)
        return list(best.values())

    def _merit(self, position: Position, trail: Sequence[Stop], held: int) -> float:
        """Rooms seen, things held and changes that have lasted, less a little for each move."""
        ram = position.snapshot.ram
        lasting = {stop.fact for stop in trail if stop.fact and holds(stop.fact, ram)}
        self._sandbox.work += len(trail) / 2
        return len({stop.to for stop in trail}) + len(lasting) / 2 + 2 * held - len(trail) / 12

    def _put(self, key: object, position: Position, trail: Sequence[Stop], merit: float) -> None:
        if not position.over:
            base = self._sandbox.start.snapshot.ram
            self._nodes.put(key, make_node(position, base, tuple(trail), merit))
            self._sandbox.work += 150
