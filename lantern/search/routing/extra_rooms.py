"""Routing, part four: spending the moves that points do not need on rooms not yet seen."""

from collections.abc import Iterator
from contextlib import suppress

from lantern.search.routing.executor import Execution, Executor
from lantern.search.routing.minimise import distil
from lantern.search.simulation.positions import room_of
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import THE_END, Plan, verbatim, visit
from lantern.search.state.progress import SearchProgress, Tour
from lantern.search.state.room_graph import FAR

_DELAY = 1.5
"""The moves that a visit must save to go before the last points, which it holds up."""
_TRIES = 3


class RoomCollector:
    """Adds the nearest new room, again and again, never giving a point back."""

    def __init__(
        self,
        executor: Executor,
        known: Knowledge,
        progress: SearchProgress,
        moves: int,
        visited: frozenset[int],
    ) -> None:
        self._executor, self._known, self._progress = executor, known, progress
        self._moves, self._visited = moves, visited

    def extend(self, tour: Tour) -> Tour:
        executor = self._executor
        with suppress(OutOfWorkError):
            run = executor.play(tour.plan, limit=self._moves)
            if executor.score(run) < tour.score:
                run = executor.play(verbatim(tour.trail), limit=self._moves)
            tour = max(tour, self._tour(run), key=lambda t: t.merit)
            failures: dict[int, set[int]] = {}
            unlocked: set[int] = set()
            while better := self._add_room(run, failures) or self._unlock_room(run, unlocked):
                run = better
                tour = max(tour, self._tour(run), key=lambda t: t.merit)
        return tour

    def _tour(self, run: Execution) -> Tour:
        return Tour(
            self._executor.score(run), len(self._rooms(run)), run.plan, run.trail, run.rewards
        )

    def _rooms(self, run: Execution) -> set[int]:
        seen = (step.position for step in run.steps)
        return {room_of(p.place) for p in seen if not p.dark} - self._visited

    def _unseen(self, run: Execution) -> list[int]:
        seen = self._rooms(run) | self._visited
        return [room for room in self._known.lit if room not in seen]

    def _try(self, run: Execution, plan: Plan) -> Execution | None:
        other = self._executor.play(plan, run, self._moves + 1)
        if len(other.steps) > self._moves:
            return None
        return other if self._tour(other).merit[:2] > self._tour(run).merit[:2] else None

    def _add_room(self, run: Execution, failures: dict[int, set[int]]) -> Execution | None:
        for _, gap, room in sorted(self._detours(run)):
            failed = failures.setdefault(room, set())
            if gap not in failed and len(failed) < _TRIES:
                if better := self._try(run, (*run.plan[:gap], visit(room), *run.plan[gap:])):
                    return better
                failed.add(gap)
        return None

    def _detours(self, run: Execution) -> Iterator[tuple[float, int, int]]:
        """Each new room's cost in moves at each gap of the plan, if it fits."""
        graph, plan = self._executor.graph, run.plan
        spare, unseen = self._moves - len(run.steps), self._unseen(run)
        last_points = max((i for i, stop in enumerate(plan) if stop.gain > 0), default=-1)
        self._executor.sandbox.spend(len(unseen) * len(plan))
        left = self._executor.sandbox.start.place
        for gap in range(len(plan) + 1):
            right = next((stop.place for stop in plan[gap:] if stop.place), 0)
            direct = graph.distance(left, right) if right else 0
            for room in unseen if left != THE_END else ():
                cost = graph.distance(left, room) + (graph.distance(room, right) if right else 0)
                if cost < FAR and cost - direct <= spare:
                    yield cost - direct + _DELAY * (gap <= last_points) - gap / 1000, gap, room
            left = plan[gap].to or left if gap < len(plan) else left

    def _unlock_room(self, run: Execution, tried: set[int]) -> Execution | None:
        """Reach a room that walking alone does not, by what discovery did to get there."""
        trails, plan = self._progress.trails, run.plan
        end = len(plan) - (bool(plan) and plan[-1].to == THE_END)
        rooms = [r for r in self._unseen(run) if r not in tried and (0, r, 0) in trails]
        if self._moves - len(run.steps) < 3:
            return None
        for room in sorted(rooms, key=lambda r: len(trails[0, r, 0])):
            tried.add(room)
            if recipe := distil(self._executor, self._known, trails[0, room, 0], (0, room, 0)):
                done = {stop.identity for stop in plan}
                fresh = (
                    tuple(s for s in recipe.plan[:-1] if s.identity not in done) + recipe.plan[-1:]
                )
                for other in (plan[:end] + fresh + plan[end:], recipe.plan + plan):
                    if better := self._try(run, other):
                        return better
        return None
