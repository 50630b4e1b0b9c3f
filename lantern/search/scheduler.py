"""One rehearsal's batches: what each does, and the order in which their news is merged.

A batch is a fixed amount of work, in a fresh fork, with a seed of its own. Batch n starts when
batch n - WIDTH has been merged, so what each one knows never depends on timing or on cores.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

from lantern.engine.forks import Fork
from lantern.engine.jobs import Report
from lantern.search.context import SearchContext
from lantern.search.exploration.loop import Discovery
from lantern.search.exploration.share import Share
from lantern.search.routing.annealing import Planner
from lantern.search.routing.executor import Executor, Run
from lantern.search.routing.minimise import distil, shrink
from lantern.search.simulation.delta_tables import News
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import Node, make_node
from lantern.search.state.plans import Plan, Reward, without_travel
from lantern.search.state.progress import Progress

WORK_PER_EFFORT = 27_000_000
_ROUTING_RATE = 0.6
"""A unit of routing's work takes this share of the time of one of discovery's."""
WIDTH = 3
"""Batches under way at once, at effort 1. More effort runs more, for machines with more cores."""
_BATCH_WORK, _BATCH_COMMANDS = 100_000, 150
_SAFETY_SECONDS = 400


@dataclass(frozen=True)
class _Job:
    purpose: str
    run: Callable[[Random], None]
    size: float = 1.0
    is_routing: bool = False


class Scheduler:
    """Spends budgets on discovery and routing, from one position of the real game."""

    def __init__(
        self,
        context: SearchContext,
        knowledge: Knowledge,
        progress: Progress,
        moves: int,
        seed: str,
    ) -> None:
        self._context, self._known, self._progress = context, knowledge, progress
        self._moves, self.seed = moves, seed
        self._spent: Counter[str] = Counter()
        self._distilled: dict[Reward, tuple[int, int]] = {}
        self._recipes_toured = self._best_score = self._tours_in_vain = 0
        self._shrunk_score = context.sandbox.game.turn.score or 0
        self._number = 0
        self.timed_out = False
        self.finished = self.crashed = 0
        """How many batches of the latest run ended in each way."""

    @property
    def spent(self) -> int:
        """The work of the latest run."""
        return self._spent.total()

    def run(
        self,
        effort: float,
        ideas: Sequence[Sequence[str]],
        report: Report,
        focus: Node | None = None,
    ) -> None:
        """Spend an effort. With a `focus`, discovery starts there."""
        self._spent.clear()
        if not focus:  # there is more time now for the recipes that an earlier run left unfinished
            recipes, rough = self._progress.recipes, self._progress.rough
            finished = (r for r in self._distilled if r in recipes and r not in rough)
            self._distilled = {reward: self._distilled[reward] for reward in finished}
        self.timed_out, self.finished, self.crashed = False, 0, 0
        budget = effort * WORK_PER_EFFORT
        deadline = time.monotonic() + _SAFETY_SECONDS * max(effort, 0.25)
        trying = [_Job("ideas", lambda rng: self._discovery(rng).try_ideas(ideas), 8)] * bool(ideas)
        self._run_all(trying)
        if focus:
            job = _Job("discovery", lambda rng: self._discovery(rng).explore(focus), 5)
            self._finish(*self._start(job, max(budget, 4 * _BATCH_WORK)))
        width = WIDTH * min(4, max(1, int(effort**0.5)))
        running: deque[tuple[_Job, Fork[Any]]] = deque()
        merged = 0
        try:
            while (done := self._spent.total() / budget if budget else 1) < 1:
                if time.monotonic() > deadline:
                    self.timed_out = True
                    break
                if done > 0.1 and self._has_full_score():
                    break
                # Early on each batch teaches the next so much that few should run side by side.
                while len(running) < min(width, 1 + merged):
                    running.append(
                        self._start(self._next_job(done, min(width, 1 + merged)), budget)
                    )
                self._finish(*running.popleft())
                merged += 1
                report(done, self._summary())
            while running:
                self._finish(*running.popleft())
        finally:
            for _, fork in running:
                fork.cancel()
        self._run_all(trying if budget else [])  # again, in the rooms found since
        self._wind_up()

    def _wind_up(self) -> None:
        """Give the rewards found last their chance of a place in the tour."""
        if job := self._recipe_job():
            self._run_all([job, *filter(None, [self._recipe_job()])])
        if len(self._progress.recipes) > self._recipes_toured:
            self._run_all([self._tour_job(), self._tour_job()])

    def _run_all(self, jobs: list[_Job]) -> None:
        for started in [self._start(job, WORK_PER_EFFORT) for job in jobs]:
            self._finish(*started)

    def _start(self, job: _Job, budget: float) -> tuple[_Job, Fork[Any]]:
        self._number += 1
        rng = Random(f"{self.seed}/{self._number}")

        def batch() -> tuple[News, News]:
            with suppress(OutOfWorkError):
                job.run(rng)
            return self._known.take_news(), self._progress.take_news()

        size = max(_BATCH_WORK, _BATCH_COMMANDS * self._context.sandbox.price())
        return job, self._context.start(batch, job.size * min(size, budget / 8), self._number * 97)

    def _finish(self, job: _Job, fork: Fork[Any]) -> None:
        finished = self._context.finish(fork)
        rate = _ROUTING_RATE if job.is_routing else 1
        self._spent[job.purpose] += int(rate * finished[1]) if finished else _BATCH_WORK * 4
        self.crashed += not finished
        if finished:
            self.finished += 1
            self._known.absorb(finished[0][0])
            self._progress.absorb(finished[0][1])

    # What to do next

    def _next_job(self, done: float, width: int) -> _Job:
        spent, total = self._spent, self._spent.total() + 1
        recipes_share = 0.6 if self._known.ideas else 0.25  # experiments leave long trails
        if (spent["recipes"] < recipes_share * total or done > 0.8) and (job := self._recipe_job()):
            return job
        best = self._progress.best_tour()
        left_out = best is not None and not best.rewards.issuperset(self._progress.recipes)
        crowded = left_out and best is not None and len(best.trail) > 0.7 * self._moves
        share = spent["tours"] / total
        if len(self._progress.recipes) > self._recipes_toured and (share < 0.1 or done > 0.8):
            return self._tour_job()
        if best and best.score > self._best_score:
            self._best_score, self._tours_in_vain = best.score, 0
        share *= 1 + self._tours_in_vain / (8 if crowded else 2)
        if (crowded and share < (0.4 if done > 0.7 else 0.1)) or (
            left_out and share < 0.05 + 0.05 * done
        ):
            self._tours_in_vain += 1
            return self._tour_job()
        return _Job("discovery", partial(self._explore, self._number % width, width))

    def _recipe_job(self) -> _Job | None:
        trails = self._progress.trails
        rough = self._progress.rough

        def is_waiting(reward: Reward) -> bool:
            length, cut_short = self._distilled.get(reward, (10_000, 0))
            return len(trails[reward]) < 0.6 * length or cut_short < rough.get(reward, 0) <= 3

        if waiting := [reward for reward in trails if reward[0] and is_waiting(reward)]:
            waiting.sort(key=lambda reward: (reward in self._distilled, len(trails[reward])))
            chosen = waiting[: 3 if len(trails[waiting[0]]) < 20 else 1]
            self._distilled.update({r: (len(trails[r]), rough.get(r, 0)) for r in chosen})
            return _Job("recipes", partial(self._make_recipes, chosen), 8, is_routing=True)
        nodes = self._progress.nodes.values()
        top = max(nodes, key=lambda node: (node.shell.score, -len(node.trail)), default=None)
        best = self._progress.best_tour()
        if not (top and best) or len(self._progress.recipes) > self._recipes_toured:
            return None
        has_room = len(best.trail) < 0.8 * self._moves
        if has_room and top.shell.score > max(self._shrunk_score, best.score):
            self._shrunk_score = top.shell.score
            return _Job("recipes", partial(self._shorten, top.trail), 12, is_routing=True)
        return None

    def _tour_job(self) -> _Job:
        self._recipes_toured = len(self._progress.recipes)
        return _Job("tours", self._improve_tour, 3, is_routing=True)

    # The jobs, which run in forks

    def _discovery(self, rng: Random) -> Discovery:
        return Discovery(self._context, self._known, self._progress, rng)

    def _explore(self, index: int, width: int, rng: Random) -> None:
        share = Share(self._known, index, width)
        Discovery(self._context, self._known, self._progress, rng, share).explore()

    def _planner(self, rng: Random) -> tuple[Executor, Planner]:
        executor = Executor(self._context, self._known)
        return executor, Planner(executor, self._progress, self._moves, rng)

    def _make_recipes(self, rewards: list[Reward], rng: Random) -> None:
        executor, planner = self._planner(rng)
        progress = self._progress
        for reward in rewards:
            run = distil(executor, self._known, progress.trails[reward], reward)
            if run and len(run.plan) <= len(progress.recipes.get(reward, run.plan)):
                progress.recipes.put(reward, run.plan)
                planner.record(run)
                if (
                    self._context.sandbox.is_spent
                ):  # cut short: queue what is left of the trail again
                    progress.trails.put(reward, run.trail)
                    progress.rough.put(reward, 1)
                    return
                for stop in run.plan:
                    self._known.useful.put(stop.identity, None)
                self._keep_end(("recipe", reward), run)

    def _shorten(self, trail: Plan, rng: Random) -> None:
        """Cut down discovery's best trail as it stands, for rewards that resist being combined."""
        executor, planner = self._planner(rng)
        run = max(executor.play(without_travel(trail)), executor.play(trail), key=executor.score)
        score = executor.score(run)
        planner.record(shrink(executor, run, lambda other: executor.score(other) >= score))

    def _improve_tour(self, rng: Random) -> None:
        afresh = rng.random() >= 0.85
        tours = [] if afresh else self._progress.tours_by_merit()
        plan = tours[int(min(len(tours), 12) * rng.random() ** 3)].plan if tours else ()
        executor, planner = self._planner(rng)
        if tours:
            self._keep_end(("tour", tours[0].score), executor.play(tours[0].plan))
        planner.improve(plan)

    def _keep_end(self, key: object, run: Run) -> None:
        """Let discovery go on from where a route ends."""
        if run.steps and not (end := run.steps[-1].position).over:
            base = self._context.sandbox.start.snapshot.ram
            self._progress.nodes.put(key, make_node(end, base, run.trail, 0))

    def _has_full_score(self) -> bool:
        best, most = self._progress.best_tour(), self._context.sandbox.game.reader.max_score
        return best is not None and most is not None and best.score >= most

    def _summary(self) -> str:
        best = self._progress.best_tour()
        score = best.score if best else self._context.sandbox.game.turn.score or 0
        return f"{len(self._known.lit)} rooms found, best route scores {score}"
