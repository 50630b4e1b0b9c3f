"""The search's batches: what each does, and the order in which their news is merged.

A batch is a fixed amount of work, in a fresh fork, with a seed of its own. Two run at a time, and
batch n starts when batch n - 2 is merged, so what each knows never depends on timing or cores.

Batches come in stages, each of which explores and then routes. The effort decides only after which
stage to stop, so a longer search begins as a shorter one does, and keeps its best route.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any, NamedTuple

from lantern.engine.forks import Fork
from lantern.engine.jobs import Report
from lantern.search.context import SearchContext
from lantern.search.exploration.loop import STARTS, Assignment, Exploration
from lantern.search.ideas.rounds import IdeaRounds
from lantern.search.routing.jobs import RoutingJobs
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.skills import SKILLS
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import Node
from lantern.search.state.progress import SearchProgress
from lantern.search.state.tally import Tally

WORK_PER_EFFORT = 27_000_000
_LANES = 2
_FIRST_STAGE, _GROWTH, _LARGEST_STAGE = 250_000, 0.3, 4_000_000
"""A stage explores for a share of all the work so far, within these bounds."""
_BATCHES_PER_STAGE, _SMALLEST_BATCH, _LARGEST_BATCH, _FEWEST_COMMANDS = 6, 50_000, 350_000, 120
_RECIPES_SHARE, _TOURS_SHARE = 0.8, 0.8
"""The most that a stage spends on each, as a share of what it spends on exploring."""
_PRUNING_COMMANDS = 1500
_IDEAS_SHARE = 0.6
"""The same, for taking a caller's ideas to where they apply."""
_PLATEAU, _SHORTEST_PLATEAU = 0.25, 1_200_000
"""With no progress for this share of the work so far, a fresh lineage begins."""
_PATIENCE, _LEAST_PATIENCE = 0.4, 0.6 * WORK_PER_EFFORT
"""With no progress for this share of the budget, the search has run dry."""
_SAFETY_SECONDS, _LEAST_SAFETY_SECONDS = 180, 300

_Results = dict[str, tuple[float, float]]


class _Job(NamedTuple):
    purpose: str
    run: Callable[[Random], _Results | None]
    work: float
    lineage: int = 0


class Scheduler:
    """Spends budgets on exploration and routing, from one position of the real game."""

    def __init__(
        self, context: SearchContext, knowledge: Knowledge, progress: SearchProgress, tally: Tally
    ) -> None:
        self._context, self._known, self._progress = context, knowledge, progress
        self._routing, self._tally = RoutingJobs(context, knowledge, progress), tally
        self._lineages = Tally()
        self._spent: Counter[str] = Counter()
        self._batches = self._explorations = 0
        self.seed = ""
        self.skills_off: frozenset[str] = frozenset()
        self.timed_out = False
        self.finished = self.crashed = 0
        """How many batches of the latest run ended in each way."""

    @property
    def spent(self) -> int:
        """The work of the latest run."""
        return self._spent.total()

    def run(self, effort: float, report: Report, focus: Node | None = None) -> None:
        """Spend an effort, unless the game is won or runs dry. A `focus` is explored first."""
        self._spent.clear()
        self.timed_out, self.finished, self.crashed = False, 0, 0
        budget, report_progress = effort * WORK_PER_EFFORT, report
        deadline = time.monotonic() + max(_LEAST_SAFETY_SECONDS, _SAFETY_SECONDS * effort)

        def announce() -> None:
            report_progress(min(1, self.spent / (budget or 1)), self._summary())

        self._run_all(self._openings(focus), announce)
        advance, advanced_at, lineage_at = self._advance(), 0, 0
        while effort:
            size = min(_LARGEST_STAGE, max(_FIRST_STAGE, _GROWTH * self.spent))
            is_dry = self.spent - advanced_at > max(_LEAST_PATIENCE, _PATIENCE * budget)
            is_spent = self.spent + 0.7 * size > budget and "exploration" in self._spent
            if is_spent or is_dry or self._is_won():
                break
            if time.monotonic() > deadline:
                self.timed_out = True
                break
            stalled = self.spent - max(advanced_at, lineage_at)
            if stalled > max(_SHORTEST_PLATEAU, _PLATEAU * self.spent):
                self._progress.lineage, lineage_at = self._progress.lineage + 1, self.spent
            self._run_all(self._explorations_of(size), announce)
            self._route(size, announce)
            self._progress.prune()
            if self._advance() != advance:
                advance, advanced_at = self._advance(), self.spent
        if not effort:
            self._route(_FIRST_STAGE, announce)

    # What to do next

    def _openings(self, focus: Node | None) -> Iterator[_Job]:
        """New ideas are tried everywhere before anything else."""
        work = max(4 * _FIRST_STAGE, 600 * self._context.sandbox.price())
        ideas = sum(map(len, self._known.ideas.values()))
        if ideas and self._known.once(("ideas", ideas)):
            yield self._idea_round(IdeaRounds.try_new, 2 * work)
        if focus:
            yield self._exploration(
                "focus", partial(Exploration.explore, focus=focus), work / 3, None
            )

    def _explorations_of(self, size: float) -> Iterator[_Job]:
        least = max(_SMALLEST_BATCH, _FEWEST_COMMANDS * self._context.sandbox.price())
        count = _LANES * max(
            1, round(size / min(_LARGEST_BATCH, max(least, size / _BATCHES_PER_STAGE)) / _LANES)
        )
        for _ in range(_LANES if self._known.ideas else 0):
            yield self._idea_round(IdeaRounds.combine, max(2 * least, _IDEAS_SHARE * size / _LANES))
        for _ in range(count):
            self._explorations += 1
            lane = self._explorations % _LANES
            yield self._exploration("exploration", Exploration.explore, size / count, lane)

    def _exploration(
        self, purpose: str, task: Callable[[Exploration], None], work: float, lane: int | None
    ) -> _Job:
        skills = [skill.name for skill in SKILLS if skill.name not in self.skills_off]
        favour = self._tally.favour(skills) | self._tally.favour([*STARTS])
        assignment = Assignment(self._choose_lineage() if lane is not None else 0, lane, favour)

        def run(rng: Random) -> _Results:
            exploration = Exploration(self._context, self._known, self._progress, assignment, rng)
            with suppress(OutOfWorkError):
                task(exploration)
            return {name: (found, spent) for name, (found, spent) in exploration.tally.items()}

        return _Job(purpose, run, work, assignment.lineage)

    def _idea_round(self, task: Callable[[IdeaRounds], None], work: float) -> _Job:
        def run(rng: Random) -> None:
            task(IdeaRounds(self._context, self._known, self._progress, rng))

        return _Job("errands", run, work)

    def _choose_lineage(self) -> int:
        """The newest has as good a chance as all the others, until results say otherwise."""
        newest = self._progress.lineage
        favour = self._lineages.favour([str(number) for number in range(newest + 1)])
        weights = [
            2 ** favour[str(n)] * (newest + 1 if n == newest else 1) for n in range(newest + 1)
        ]
        return Random(f"{self.seed}/{self._batches}").choices(range(newest + 1), weights)[0]

    def _route(self, size: float, announce: Callable[[], None]) -> None:
        price = self._context.sandbox.price()
        work = max(_SMALLEST_BATCH, _FEWEST_COMMANDS * price, size / 8)
        start = self._spent.copy()

        def recipes() -> Iterator[_Job]:
            while self._spent["recipes"] - start["recipes"] < _RECIPES_SHARE * max(size, work):
                if not (task := self._routing.next_recipes()):
                    return
                yield _Job("recipes", task, 3 * work)

        def tours() -> Iterator[_Job]:
            best, improved_at = self._routing.best_score(), self._spent["tours"]
            while self._spent["tours"] - start["tours"] < _TOURS_SHARE * size:
                if self._routing.best_score() > best:
                    best, improved_at = self._routing.best_score(), self._spent["tours"]
                if not (
                    task := self._routing.next_tour((self._spent["tours"] - improved_at) / size)
                ):
                    return
                yield _Job("tours", task, work)

        def prunings() -> Iterator[_Job]:
            while task := self._routing.next_pruning():
                yield _Job("pruning", task, max(3 * work, _PRUNING_COMMANDS * price))

        self._run_all(recipes(), announce)
        self._run_all(prunings(), announce)
        self._run_all(tours(), announce)
        self._run_all(prunings(), announce)

    # Running batches

    def _run_all(self, jobs: Iterator[_Job], announce: Callable[[], None]) -> None:
        running: deque[tuple[_Job, Fork[Any]]] = deque()
        try:
            for job in jobs:
                running.append((job, self._start(job)))
                if len(running) == _LANES or not self._known.lit:  # at first, each teaches the next
                    self._merge(*running.popleft())
                    announce()
            while running:
                self._merge(*running.popleft())
                announce()
        finally:
            for _, fork in running:
                fork.cancel()

    def _start(self, job: _Job) -> Fork[Any]:
        self._batches += 1
        rng = Random(f"{self.seed}/{self._batches}")

        def batch() -> tuple[object, ...]:
            results = None
            with suppress(OutOfWorkError):
                results = job.run(rng)
            return results, self._known.take_news(), self._progress.take_news()

        return self._context.start(batch, job.work, self._batches * 97)

    def _merge(self, job: _Job, fork: Fork[Any]) -> None:
        finished = self._context.finish(fork)
        self._spent[job.purpose] += int(finished[1] if finished else job.work)
        self.crashed += not finished
        if finished:
            (results, learned, reached), work = finished
            self.finished += 1
            self._known.absorb(learned)
            self._progress.absorb(reached)
            self._tally.add(results or {job.purpose: (0, work)})
            if results:
                found = sum(int(results[name][0]) for name in STARTS if name in results)
                self._lineages.add({str(job.lineage): (found, work)})

    def _advance(self) -> tuple[int, ...]:
        """What counts as progress: rooms, rewards, things got hold of, and a better route."""
        known = self._known
        return len(self._progress.trails), len(known.carried), self._routing.best_score()

    def _is_won(self) -> bool:
        most = self._context.sandbox.game.reader.max_score
        return most is not None and self._routing.best_score() >= most

    def _summary(self) -> str:
        return f"{len(self._known.lit)} rooms found, best route scores {self._routing.best_score()}"
