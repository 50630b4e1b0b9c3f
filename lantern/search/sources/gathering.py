"""Short cuts to promising positions, which the planner would reach only slowly by itself.

They use what is known of the map, where the planner has to try every turning on the way.
"""

from random import Random

from lantern.search.actions.objects import ObjectFinder
from lantern.search.knowledge import Knowledge
from lantern.search.simulation.positions import Node
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.travel import FAR, Traveller

_MOST_FAILURES = 3
_SHARES = {
    "thing": (1, 1, 0.7, 0.4),
    "reward": (0.9,),
    "deed": (1, 0.7, 0.4),
    "loss": (0, 0.3, 0.7),
}
"""Each line chooses one of these as the share of each kind of discovery to include."""
_SAMPLES, _COMMANDS_FOR_AN_ERRAND = 30, 600


class Gatherer:
    """Builds lines that do nearly everything known, or that take things somewhere new."""

    def __init__(
        self,
        sandbox: Sandbox,
        known: Knowledge,
        finder: ObjectFinder,
        traveller: Traveller,
        rng: Random,
    ) -> None:
        self._sandbox, self._known, self._finder = sandbox, known, finder
        self._traveller, self._rng = traveller, rng

    def gather(self, node: Node, longest: int) -> Node:
        """Go on from a node, always to the nearest deed, leaving one-way passages till last."""
        sandbox, known, traveller, rng = self._sandbox, self._known, self._traveller, self._rng
        shares = {kind: rng.choice(options) for kind, options in _SHARES.items()}
        done = {step[:2] for step in node.line()}
        pending = {
            discovery: line[-1]
            for discovery, line in known.discoveries.items()
            if rng.random() < shares.get(discovery[0], 0) and line[-1][:2] not in done
        }
        failures = dict.fromkeys(pending, 0)
        target = {it: self._only_target(pending[it].command) for it in pending if it[0] != "loss"}
        order = {it: len(known.discoveries[it]) / 4 + rng.random() for it in pending}
        while pending and node.depth < longest and sandbox.is_within(float("inf")):
            sandbox.go(node.position)
            sandbox.work += 2 * len(pending)
            held, here, costs = set(sandbox.held()), node.position.place, []
            for it, step in pending.items():
                if not failures[it] and not held.isdisjoint(target.get(it, ())):
                    costs.append((order[it], it, step._replace(place=0)))  # it can be done anywhere
                    continue
                is_one_way = traveller.distance(step.to, here) >= FAR
                walk = traveller.distance(here, step.place) + (FAR / 2 if is_one_way else 0)
                costs.append((order[it] + walk + 12 * failures[it], it, step))
            _, discovery, step = min(costs)
            after = traveller.take(node, step)
            failures[discovery] += 1
            if after and traveller.has_made(after, discovery) and not after.position.over:
                node, failures[discovery] = after, _MOST_FAILURES
            if failures[discovery] == _MOST_FAILURES:
                del pending[discovery]
        return node

    def deliver(self, node: Node) -> Node | None:
        """Walk to a room that few of the things in hand have been to. Early rooms are preferred."""
        known, rng = self._known, self._rng
        self._sandbox.go(node.position)
        held, rooms = self._sandbox.held(), self._rooms()

        def novelty(room: int) -> float:
            unmet = sum(not known.has_been_in(obj, room) for obj in held)
            return (unmet + rng.random()) / (len(known.discoveries.get(("room", room), ())) + 10)

        return self._traveller.walk(node, max(rooms, key=novelty)) if rooms else None

    def run_an_errand(self, node: Node) -> Node | None:
        """Fetch one thing, and take it to a room that is new to it and where much is refused."""
        known, rng, traveller = self._known, self._rng, self._traveller
        pairs = [(rng.choice([*known.carried]), room) for room in self._rooms() if known.carried]
        unmet = [pair for pair in pairs if not known.has_been_in(*pair)]
        if not unmet:
            return None

        def promise(pair: tuple[int, int]) -> float:
            things = known.sightings.get(pair[1], {}).values()
            refusals = sum(len(known.refused.get(obj, ())) for obj in things)
            return (1 + refusals) * rng.random() / (1 + known.counts.get(hash(("errand", pair)), 0))

        pair = max(unmet, key=promise)
        known.count("errand", pair)
        limit = self._sandbox.work + _COMMANDS_FOR_AN_ERRAND * self._sandbox.price
        fetched = traveller.fetch(node, [pair[0]], limit)
        return fetched and traveller.arrive(fetched, pair[1], limit)

    def _rooms(self) -> list[int]:
        lit = [room for room, look in self._known.rooms.items() if look]
        return self._rng.sample(lit, min(_SAMPLES, len(lit)))

    def _only_target(self, command: str) -> list[int]:
        nouns = self._finder.nouns_of(command)
        return self._finder.objects_called(nouns[0]) if len(nouns) == 1 else []
