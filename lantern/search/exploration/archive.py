"""Discovery: the positions that are kept, and which of them to start from next."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from random import Random

from lantern.search.simulation.memory_diff import holds
from lantern.search.simulation.positions import Position
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import Node, make_node
from lantern.search.state.plans import Stop
from lantern.search.state.progress import Progress

_START = "start"
_VISITS_TO_EXPLORE = 4


class Archive:
    """Keeps each position where something was first true, and the best ones of each place."""

    def __init__(self, sandbox: Sandbox, knowledge: Knowledge, progress: Progress) -> None:
        self._sandbox, self._visits = sandbox, knowledge.visits
        self._nodes, self._picks = progress.nodes, progress.picks
        self._lights, self._brought = knowledge.lights, knowledge.brought
        self._carried = knowledge.carried
        self._milestones, self._beyond = knowledge.milestones, progress.beyond
        self._keys_at: dict[int, list[object]] = {}
        self._filed = 0

    def keep(
        self, key: object, position: Position, trail: Sequence[Stop], held: int, promise: float = 0
    ) -> None:
        self._put(key, position, trail, self._merit(position, trail, held))
        if promise and not position.over:
            promise *= 0.1 if position.dark else 1
            passed = [stop.identity for stop in trail if stop.identity in self._milestones]
            for milestone in [_START, *passed][-2:]:
                self._beyond.put(milestone, key, promise)

    def keep_if_best(
        self, position: Position, trail: Sequence[Stop], held: int, objects: Sequence[int] = ()
    ) -> None:
        """The richest for each place and score and for each object held; each place's quickest."""
        nodes, merit = self._nodes, self._merit(position, trail, held)
        rich, quick = ("rich", position.spot, position.score), ("quick", position.spot)
        if rich not in nodes or merit > nodes[rich].merit + 1:
            self._put(rich, position, trail, merit)
        if quick not in nodes or -len(trail) > nodes[quick].merit:
            self._put(quick, position, trail, -len(trail))
        keys = [("with", obj) for obj in objects if position.spot > 0]
        if keys := [key for key in keys if key not in nodes or merit > nodes[key].merit + 2]:
            self._put(keys[0], position, trail, merit)
            for key in keys[1:]:
                nodes.put(key, nodes[keys[0]])

    def choose(self, rng: Random, prefers: Callable[[int], bool] = bool) -> Node | None:
        """A position to start from, if it can be in a preferred place; None for the real game's."""
        nodes, picks, keys_at = self._nodes, self._picks, self._keys_at
        for key in islice(nodes, self._filed, None):
            keys_at.setdefault(nodes[key].shell.spot, []).append(key)
        self._filed = len(nodes)
        roll, spots = rng.random(), [*filter(prefers, keys_at)] or list(keys_at)
        if roll < 0.03 or not nodes:
            return None
        least = 1 if roll < 0.5 else _VISITS_TO_EXPLORE
        unexplored = [spot for spot in spots if spot > 0 and self._visits.get(spot, 0) < least]
        if unexplored and rng.random() < 0.7:
            keys = keys_at[rng.choice(unexplored)]
        elif rng.random() < 0.2 and (holding := self._with_something_seldom_held(rng)):
            keys = holding
        elif self._beyond and rng.random() < 0.6:  # past a little followed milestone
            milestones = list(self._beyond)
            weights = [(1 + picks.get((_START, m), 0)) ** -2.5 for m in milestones]
            milestone = rng.choices(milestones, weights)[0]
            picks.put((_START, milestone), 1)
            beyond = self._beyond[milestone]
            self._sandbox.work += (len(milestones) + len(beyond)) / 2
            weights = [
                promise
                / (1 + picks.get(key, 0)) ** 2
                * (1 if prefers(nodes[key].shell.spot) else 0.2)
                for key, promise in beyond.items()
            ]
            keys = rng.choices(list(beyond), weights, k=rng.choice((1, 2, 4)))
        elif roll < 0.25:  # as far on as can be, wherever that is
            keys = [rng.choice(keys_at[s]) for s in rng.choices(spots, k=rng.choice((8, 64)))]
        else:  # somewhere seldom visited, and there for preference something not yet followed up
            weights = [(2 + self._visits.get(s, 0)) ** -1.5 * (1 if s > 0 else 0.1) for s in spots]
            keys = keys_at[rng.choices(spots, weights)[0]]
            fresh = [key for key in keys if key not in picks]
            keys = rng.choices(fresh if fresh and roll < 0.7 else keys, k=rng.choice((1, 4, 16)))
        key = max(keys, key=lambda k: (nodes[k].shell.score, nodes[k].merit - picks.get(k, 0)))
        picks.put(key, 1)
        return nodes[key]

    def _with_something_seldom_held(self, rng: Random) -> list[object]:
        """The best position in which one object is held that has been in few places."""
        places = Counter(obj for row in self._brought.values() for obj in row)
        objects = [obj for obj in self._carried if ("with", obj) in self._nodes]
        weights = [(1 + places[obj] + self._picks.get(("with", obj), 0)) ** -2 for obj in objects]
        is_worth_it = rng.random() < 4 * sum(weights)
        return [("with", rng.choices(objects, weights)[0])] if is_worth_it else []

    def node(self, position: Position, trail: Sequence[Stop], held: int) -> Node:
        """A position as it would be kept."""
        base = self._sandbox.start.snapshot.ram
        return make_node(position, base, tuple(trail), self._merit(position, trail, held))

    def best_of_each_place(self) -> list[Node]:
        ranked = sorted(self._nodes.values(), key=lambda node: (-node.shell.score, -node.merit))
        best: dict[int, Node] = {}
        for node in ranked:
            best.setdefault(node.shell.spot, node)
        return list(best.values())

    def _merit(self, position: Position, trail: Sequence[Stop], held: int) -> float:
        """Rooms seen, things held, light and lasting changes, less a little for each move."""
        ram = position.snapshot.ram
        lasting = {stop.fact for stop in trail if stop.fact and holds(stop.fact, ram)}
        self._sandbox.work += len(trail) / 2
        light = 0 if lasting.isdisjoint(self._lights) else 10
        rooms = len({stop.to for stop in trail})
        return rooms + len(lasting) / 2 + 2 * held + light - len(trail) / 12

    def _put(self, key: object, position: Position, trail: Sequence[Stop], merit: float) -> None:
        if not position.over:
            base = self._sandbox.start.snapshot.ram
            self._nodes.put(key, make_node(position, base, tuple(trail), merit))
            self._sandbox.work += 150
