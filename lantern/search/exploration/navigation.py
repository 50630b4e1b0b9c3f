"""Choosing where a line walks next, and getting there."""

from collections import Counter
from math import fsum, sqrt
from random import Random

from lantern.search.actions.candidates import Candidate, plain
from lantern.search.exploration.known_actions import KnownActions
from lantern.search.exploration.rollout import Rollout
from lantern.search.simulation.memory_diff import holds
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.room_graph import Way, lacks_its_thing

_TRIES, _FAILURES_FORGIVEN = 4, 6
# What draws a line to a place.
_UNVISITED, _PER_ACTION, _PER_FACT, _MOST_FACTS, _SCORED_THERE = 10, 1.5, 0.6, 5, 1.5
_MINOR_FACT, _PER_DELIVERY, _UNLIT = 0.3, 2.5, 0.05
_LEAST_APPEAL = 0.04


class Navigator:
    """One line's walk, to where there is something to do or to bring facts that are new there."""

    def __init__(
        self, known: Knowledge, rollout: Rollout, actions: KnownActions, rng: Random, lineage: int
    ) -> None:
        self._known, self._rollout, self._actions, self._rng = known, rollout, actions, rng
        self._sandbox, self._lineage = rollout.sandbox, lineage
        self._shut = self._likely_shut()
        self._goal: int | None = None
        self._chosen: Counter[int | None] = Counter()
        self._interests: dict[int, float] = {}

    def step(self, facts: int, key_facts: int) -> bool:
        """Make one move towards the goal, choosing another if it is reached or out of reach."""
        for _ in range(2 * _TRIES):
            place, graph = self._sandbox.here.place, self._rollout.graph
            path = None if self._goal is None else graph.path(place, self._goal, self._shut)
            if not path:
                self._goal = self._choose_goal(facts, key_facts)
                if self._goal is None:
                    break
                continue
            moved = self._take(path[0])
            if self._sandbox.here.place != path[0][1]:
                self._shut |= {path[0]}
            if moved:
                return True
        return False

    def _take(self, way: Way) -> bool:
        (place, to, command), barred = way, self._known.barred
        moved = self._rollout.walk(command, to)
        if not moved and lacks_its_thing(command, self._sandbox.text) and self._is_anywhere(way):
            self._shut |= self._rollout.graph.ways_by(command)
            return False
        moved = moved or self._open(way)
        if self._sandbox.here.place != to:
            barred.put((place, command), 1)
        elif barred.get((place, command), 0) > 1:
            barred.put((place, command), -1)
        return moved

    def _is_anywhere(self, way: Way) -> bool:
        """Whether its command leads to that place from many, and so names something carried."""
        return sum(to == way[1] for _, to, _ in self._rollout.graph.ways_by(way[2])) > 2

    def _open(self, way: Way) -> bool:
        """Get up, or do what was done before the way first opened. If in vain, take it back."""
        (place, _, command), rollout, sandbox = way, self._rollout, self._sandbox
        start, length = sandbox.here, len(rollout.trail)
        if sandbox.seat() and rollout.play(plain("exit")) and rollout.play(plain(command)):
            return True
        for stop in self._known.openers.get((place, command), ()):
            if not stop.fact or not holds(stop.fact, sandbox.here.snapshot.ram):
                done = rollout.play(Candidate(stop.command, "opener"), force=not stop.fact)
                if done and sandbox.here.place == place:
                    rollout.play(plain(command))
                if sandbox.here.place != place:
                    return True
        sandbox.go(start)
        del rollout.trail[length:]
        return False

    def _likely_shut(self) -> frozenset[Way]:
        """Some of the ways that have failed: the more often, the likelier."""
        known, walked = self._known, {(s.place, s.command) for s in self._rollout.trail if s.moves}
        self._sandbox.work += len(known.barred) + len(walked) / 4
        return frozenset(
            (place, to, command)
            for (place, command), failures in known.barred.items()
            if self._rng.random() * (failures + _FAILURES_FORGIVEN) < 0.8 * failures
            and (place, command) not in walked
            for to, other in known.ways.row(place)
            if other == command
        )

    def _choose_goal(self, facts: int, key_facts: int) -> int | None:
        known, here, rng = self._known, self._sandbox.here, self._rng
        distances = self._rollout.graph.reach(here.place, self._shut)
        del distances[here.place]
        self._sandbox.spend(20 + 4 * len(distances))
        has_light = any(holds(fact, here.snapshot.ram) for fact in known.lights)
        to_do, best, best_appeal = self._actions.to_do(), None, _LEAST_APPEAL
        deliveries, seeker = self._deliveries(), (self._lineage, has_light)
        for place, distance in distances.items():
            is_unlit = place in known.dark and not has_light
            met = known.visited.get((place, self._lineage))
            appeal = _PER_ACTION * to_do[place]
            if met is None:
                appeal += _UNVISITED / (1 + known.counts.get(("sought", place, *seeker), 0))
            elif unmet := facts & ~met:
                weight = (unmet & key_facts).bit_count() + _MINOR_FACT * sqrt(unmet.bit_count())
                appeal += _PER_FACT * min(weight, _MOST_FACTS) * self._interest(place)
            appeal = appeal / (1 + distance) ** 1.2 + _PER_DELIVERY * deliveries.get(place, 0)
            appeal *= (_UNLIT if is_unlit else 1) * (0.3 + rng.random()) / 3 ** self._chosen[place]
            if appeal > best_appeal:
                best, best_appeal = place, appeal
        self._chosen[best] += 1
        if best is not None and (best, self._lineage) not in known.visited:
            known.counts.put(("sought", best, *seeker), 1)
        return best

    def _deliveries(self) -> dict[int, int]:
        """For each place that has paid for a thing left there, the treasures yet to be brought."""
        known = self._known
        treasures = [
            obj
            for obj in self._sandbox.held()
            if any(a.stop.gain > 0 for a in known.actions.row(-obj).values())
        ]
        return {
            place: sum(place not in known.carried.row(obj) for obj in treasures)
            for place, row in known.scoring.items()
            if any(verb.startswith(("put", "drop", "give")) for verb, _ in row)
        }

    def _interest(self, place: int) -> float:
        """How much stands unsolved in a place."""
        if place not in self._interests:
            refusals = fsum(2**-refusal.cost for refusal in self._known.open_refusals(place))
            has_scored = place in self._known.scoring
            self._interests[place] = 0.2 + min(refusals, 2) + _SCORED_THERE * has_scored
        return self._interests[place]
