"""Routing, part three: the tour of rewards that scores most within the moves left.

Simulated annealing over plans. The map proposes where a stop could go cheaply, and playing
the plan decides, since a door, a lamp or the dice may not agree with the map.
"""

from contextlib import suppress
from math import exp
from random import Random

from lantern.search.routing.executor import Execution, Executor
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.state.plans import ANYWHERE, Plan, Reward, Stop, is_related
from lantern.search.state.progress import SearchProgress, Tour
from lantern.search.state.room_graph import FAR

_PLANNING_WORK = 4
"""For each pair of a stop and a gap that is weighed."""


class Planner:
    """One batch of changes to one tour."""

    def __init__(
        self, executor: Executor, progress: SearchProgress, moves: int, rng: Random
    ) -> None:
        self._executor, self._progress, self._moves, self._rng = executor, progress, moves, rng
        self._start = executor.sandbox.start
        self._recipes = {reward: plan for reward, plan in progress.recipes.items() if reward[0]}
        self._best = (self._start.score, 0)

    def improve(self, plan: Plan) -> None:
        """Anneal from a plan until the batch's work is done, recording each best tour."""
        rng = self._rng
        with suppress(OutOfWorkError):
            run = self.record(self._executor.play(plan, limit=self._moves))
            while True:
                missing = [reward for reward in self._recipes if reward not in run.rewards]
                wanted = self._choose(missing) if missing and rng.random() < 0.4 else None
                changed = self._with(run, wanted) if wanted else self._rearranged(run)
                self._executor.sandbox.spend(60)
                if changed == run.plan:
                    continue
                other = self.record(self._executor.play(changed, run, self._moves))
                if wanted and wanted not in other.rewards:
                    self._progress.misfits.put(wanted, 1)
                rate = self._rate(run, bool(missing))
                gain: float = self._executor.score(other) - self._executor.score(run)
                gain -= rate * (len(other.steps) - len(run.steps))
                if gain >= 0 or rng.random() < exp(gain / rate):
                    run = other

    def record(self, run: Execution) -> Execution:
        """Cut a run at its best score within the moves left, and keep it if it is the best yet."""
        scores = [self._start.score, *(step.position.score for step in run.steps[: self._moves])]
        length = scores.index(max(scores))
        stops = sum(end <= length for end in run.ends)
        if stops < len(run.plan) and (run.ends[stops - 1] if stops else 0) < length:
            last = run.steps[length - 1].stop  # the points came on the way to the next stop
            run = Execution(
                (*run.plan[:stops], last), (*run.ends[:stops], length), run.steps[:length]
            )
        else:
            run = Execution(run.plan[:stops], run.ends[:stops], run.steps[:length])
        if (scores[length], -length) > self._best:
            self._best = scores[length], -length
            tour = Tour(scores[length], 0, run.plan, run.trail, run.rewards)
            self._progress.tours.put(tour.rewards, tour)
        return run

    def _rate(self, run: Execution, more_to_get: bool) -> float:
        """The points that one move is worth."""
        earned = max(1, self._executor.score(run) - self._start.score)
        crowded = more_to_get and len(run.steps) > 0.7 * self._moves
        return earned / self._moves * (0.4 if crowded else 0.02)

    def _choose(self, missing: list[Reward]) -> Reward:
        misfits = self._progress.misfits
        weights = [
            r[0] / len(self._recipes[r]) ** 0.5 / (4 + misfits.get(r, 0)) ** 0.7 for r in missing
        ]
        return self._rng.choices(missing, weights)[0]

    # Changes to a plan

    def _with(self, run: Execution, reward: Reward) -> Plan:
        """A plan with a reward's recipe worked in, and others left out if there is no room."""
        recipe = self._recipes[reward]
        if self._rng.random() < 0.3:  # some of its stops may be there only to shift the dice
            recipe = tuple(stop for stop in recipe if is_related(stop, recipe[-1]))
        rivals = [r for r in sorted(run.rewards) if r in self._recipes and r[0] <= reward[0]]
        if rivals and self._rng.random() < 0.3:  # another reward may be what rules this one out
            rewards = [r for r in sorted(run.rewards) if r in self._recipes]
            rival = self._rng.choice(rivals)
            kept = [r for r in rewards if not self._needs(r, rival)]
            return self._merge(self._only(run.plan, rewards, [*kept, reward]), recipe)
        if run.plan and self._rng.random() < 0.1:
            return self._trimmed(self._merge(recipe, run.plan), run, reward)
        return self._trimmed(self._merge(run.plan, recipe), run, reward)

    def _trimmed(self, plan: Plan, run: Execution, keep: Reward) -> Plan:
        slack = self._moves - len(run.steps) + self._length(run.plan) + self._rng.choice((0, 2, 6))
        rewards = [r for r in sorted(run.rewards) if r in self._recipes]
        while rewards and (length := self._length(plan)) > slack:
            options = []
            for reward in self._rng.sample(rewards, min(len(rewards), 6)):
                kept = [r for r in rewards if not self._needs(r, reward)]
                lost = sum(r[0] for r in rewards) - sum(r[0] for r in kept)
                fewer = self._only(plan, rewards, [*kept, keep])
                options.append((lost / (length - self._length(fewer) + 0.1), reward, kept, fewer))
            _, _, rewards, plan = min(
                options, key=lambda option: option[0] if option[0] > 0 else FAR
            )
        return plan

    def _needs(self, reward: Reward, other: Reward) -> bool:
        last = self._recipes[other][-1].identity
        return reward == other or any(stop.identity == last for stop in self._recipes[reward])

    def _only(self, plan: Plan, rewards: list[Reward], kept: list[Reward]) -> Plan:
        """A plan less the stops that only the rewards left out had needed."""
        unwanted = {s.identity for r in rewards if r not in kept for s in self._recipes[r]}
        unwanted -= {stop.identity for reward in kept for stop in self._recipes[reward]}
        self._executor.sandbox.spend(len(kept) * 6)
        return tuple(stop for stop in plan if stop.identity not in unwanted)

    def _rearranged(self, run: Execution) -> Plan:
        rng, plan = self._rng, run.plan
        if not plan:
            return plan
        start = rng.randrange(len(plan))
        end = start + rng.choice((1, 1, 1, 2, 2, 3, 5, 8))
        rest, roll = plan[:start] + plan[end:], rng.random()
        if roll < 0.25:
            return rest
        if roll < 0.3:  # shift the dice
            return (*plan[:start], Stop(ANYWHERE, "wait", ANYWHERE), *plan[start:])
        block = plan[start:end]
        gaps = rng.sample(range(len(rest) + 1), min(len(rest) + 1, 12))
        options = [rest[:gap] + block + rest[gap:] for gap in gaps if gap != start]
        best = min(options, key=self._length, default=plan)
        return best if self._length(best) <= self._length(plan) + 1 else plan

    def _merge(self, plan: Plan, recipe: Plan) -> Plan:
        """Put in the stops of a recipe that a plan lacks, in order, each where it adds least."""
        where = {stop.identity: index for index, stop in reversed(list(enumerate(plan)))}
        found = [where.pop(stop.identity, None) for stop in recipe]
        found[-1] = None
        new: list[tuple[Stop, int]] = []
        for i, stop in enumerate(recipe):
            if found[i] is None:
                earliest = max((j + 1 for j in found[:i] if j is not None), default=0)
                new.append((stop, earliest if self._rng.random() < 0.9 else 0))
        gaps = self._cheapest_gaps(plan, new)
        merged = list(plan)
        for (stop, _), gap in reversed(list(zip(new, gaps, strict=True))):
            merged.insert(gap, stop)
        return tuple(merged)

    def _cheapest_gaps(self, plan: Plan, stops: list[tuple[Stop, int]]) -> list[int]:
        """For each stop a gap of the plan, never an earlier one than the stop before has."""
        distance, rng = self._executor.graph.distance, self._rng
        self._executor.sandbox.spend(_PLANNING_WORK * len(plan) * len(stops))
        left = [self._start.place]
        for stop in plan:
            left.append(stop.to or left[-1])
        right = [0] * (len(plan) + 1)
        for gap in reversed(range(len(plan))):
            right[gap] = plan[gap].place or right[gap + 1]
        noise = rng.choice((0.5, 2, 6))
        # For each gap: the least cost with the latest stop in it, where that leaves us, and how.
        rows: list[tuple[float, int, list[int]]] = [(0.0, place, []) for place in left]
        for number, (stop, earliest) in enumerate(stops):
            closed: tuple[float, list[int]] = (FAR * FAR if number else 0.0, [])
            following = []
            for gap, (cost, place, gaps) in enumerate(rows):
                options = [(cost, place, gaps), (closed[0], left[gap], closed[1])]
                cost_here, origin, before = min(
                    ((c + distance(p, stop.place or p), p, g) for c, p, g in options),
                    key=lambda option: option[0],
                )
                saving = gap > 0 and plan[gap - 1].command[:4] == stop.command[:4]
                cost_here += noise * rng.random() - 0.7 * saving + FAR * FAR * (gap < earliest)
                following.append((cost_here, stop.to or origin, [*before, gap]))
                if number:
                    closed = min(closed, (cost + self._rejoin(place, left[gap], right[gap]), gaps))
            rows = following
        totals = (
            (cost + self._rejoin(place, left[gap], right[gap]), gaps)
            for gap, (cost, place, gaps) in enumerate(rows)
        )
        return min(totals)[1]

    def _rejoin(self, place: int, left: int, right: int) -> int:
        """The moves added by going on to `right` from a place, rather than from `left`."""
        distance = self._executor.graph.distance
        return distance(place, right) - distance(left, right) if right else 0

    def _length(self, plan: Plan) -> int:
        """The moves that a plan would take if every way were open."""
        distances, place, total = self._executor.graph.distances, self._start.place, len(plan)
        for stop in plan:
            if stop.place and stop.place != place:
                total += distances(place).get(stop.place, FAR)
            place = stop.to or place
        self._executor.sandbox.spend(len(plan) / 4)
        return total
