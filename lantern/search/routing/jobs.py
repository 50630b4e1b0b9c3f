"""The routing that is due: a recipe for each new reward, and a tour of as many as fit."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from random import Random

from lantern.search.context import SearchContext
from lantern.search.routing.annealing import Planner
from lantern.search.routing.executor import Execution, Executor
from lantern.search.routing.minimise import distil, prune
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import make_node
from lantern.search.state.plans import Plan, Reward, verbatim
from lantern.search.state.progress import SearchProgress, Tour

Task = Callable[[Random], None]
"""Runs in a fork."""

_MUCH_SHORTER, _SHORT_TRAIL, _MOST_RESUMPTIONS = 0.6, 25, 3
_CROWDED = 0.7
"""A tour that takes this share of the moves may have to give up one reward for another."""
_PATIENCE_IF_CROWDED, _PATIENCE_OTHERWISE = 0.25, 0.05
"""Work on the tour without gain, as a share of the stage."""
_END_OF_RECIPE, _END_OF_TOUR = 3, 5
"""The claims of these positions to be explored from."""


class RoutingJobs:
    """Lives in the worker, and remembers what has been asked for."""

    def __init__(self, context: SearchContext, known: Knowledge, progress: SearchProgress) -> None:
        self._context, self._known, self._progress = context, known, progress
        self._distilled: dict[Reward, tuple[int, int]] = {}
        self._recipes_toured: dict[Reward, Plan] = {}
        self._pruned: Counter[object] = Counter()

    def best_score(self) -> int:
        best = self._progress.best_tour()
        return best.score if best else self._context.sandbox.game.turn.score or 0

    def next_recipes(self) -> Task | None:
        """For the rewards that have none, or to which a much shorter trail has been found."""
        trails, rough = self._progress.trails, self._progress.rough

        def is_waiting(reward: Reward) -> bool:
            length, resumed = self._distilled.get(reward, (10_000, 0))
            is_cut_short = resumed < rough.get(reward, 0) <= _MOST_RESUMPTIONS
            return len(trails[reward]) < _MUCH_SHORTER * length or is_cut_short

        waiting = [reward for reward in trails if reward[0] and is_waiting(reward)]
        if not waiting:
            return None
        waiting.sort(
            key=lambda reward: (reward in self._distilled, len(trails[reward]) / reward[0])
        )
        chosen = waiting[: 3 if len(trails[waiting[0]]) < _SHORT_TRAIL else 1]
        self._distilled.update({r: (len(trails[r]), rough.get(r, 0)) for r in chosen})
        return partial(self._make_recipes, chosen)

    def next_pruning(self) -> Task | None:
        """For the line with the most points, however long, and then for the best that fits."""
        progress, best = self._progress, self._progress.best_tour()
        richest = progress.richest.get(0)
        is_richer = richest is not None and richest.score > self.best_score()
        for tour in filter(None, (richest if is_richer else None, best)):
            key = tour.score, len(tour.trail) <= progress.moves
            if self._pruned[key] <= min(_MOST_RESUMPTIONS, progress.cut_short.get(key, 0)):
                self._pruned[key] += 1
                return partial(self._prune, tour, key)
        return None

    def next_tour(self, in_vain: float) -> Task | None:
        """`in_vain` is the work since the tour last improved, as a share of the stage."""
        progress, best = self._progress, self._progress.best_tour()
        if self._recipes_toured != progress.recipes:
            self._recipes_toured = dict(progress.recipes)
            return self._improve_tour
        is_crowded = best is not None and len(best.trail) > _CROWDED * progress.moves
        if best is None or best.rewards.issuperset(progress.recipes):
            return None
        patience = _PATIENCE_IF_CROWDED if is_crowded else _PATIENCE_OTHERWISE
        return self._improve_tour if in_vain < patience else None

    def _planner(self, rng: Random) -> tuple[Executor, Planner]:
        executor = Executor(self._context, self._known)
        return executor, Planner(executor, self._progress, self._progress.moves, rng)

    def _make_recipes(self, rewards: list[Reward], rng: Random) -> None:
        executor, planner = self._planner(rng)
        progress = self._progress
        for reward in rewards:
            progress.rough.put(reward, 1)  # taken back below, if the work suffices
            run = distil(executor, self._known, progress.trails[reward], reward)
            if run and len(run.plan) <= len(progress.recipes.get(reward, run.plan)):
                progress.recipes.put(reward, run.plan)
                planner.record(run)
                if self._context.sandbox.is_spent:
                    progress.trails.put(reward, run.trail)
                    return
                for stop in run.plan:
                    self._known.useful.put(stop.identity, None)
                self._keep_end(("recipe", reward), _END_OF_RECIPE, run)
            progress.rough.put(reward, -1)

    def _prune(self, tour: Tour, key: object, rng: Random) -> None:
        """Cut down a line as it stands, for rewards that resist being combined."""
        executor, planner = self._planner(rng)
        progress = self._progress
        progress.cut_short.put(key, 1)  # taken back below, if the work suffices
        for plan in (tour.plan, tour.trail, verbatim(tour.trail)):
            if executor.score(run := executor.play(plan)) >= tour.score:
                break
        exact = (r for r in tour.rewards if r in progress.recipes and not progress.rough.get(r))
        needed = {stop.identity for reward in exact for stop in progress.recipes[reward]}
        run = prune(executor, run, needed, progress.essential)
        progress.richest.put(0, Tour(executor.score(run), 0, run.plan, run.trail, run.rewards))
        planner.record(run)
        progress.cut_short.put(key, executor.sandbox.is_spent - 1)
        self._keep_end(("pruned", tour.score, len(run.steps)), _END_OF_TOUR, run)

    def _improve_tour(self, rng: Random) -> None:
        tours = self._progress.tours_by_merit()
        executor, planner = self._planner(rng)
        if tours:
            self._keep_end(("tour", tours[0].score), _END_OF_TOUR, executor.play(tours[0].plan))
        is_afresh = not tours or rng.random() >= 0.85
        planner.improve(
            () if is_afresh else tours[int(min(len(tours), 12) * rng.random() ** 3)].plan
        )

    def _keep_end(self, key: object, claim: float, run: Execution) -> None:
        """Let exploration go on from where a short way to some points ends."""
        if run.steps and not (end := run.steps[-1].position).over:
            node = make_node(end, self._context.sandbox.start.snapshot.ram, run.trail, 0)
            self._progress.keep_find(key, claim, node, self._progress.lineage)
