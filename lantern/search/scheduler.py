"""Running batches on several cores, so that the result never depends on how many there are.

Batches are numbered and seeded. Each one starts from what was known when an earlier batch was
merged, and which batch that is depends only on its number. So a seed gives the same moves on any
machine, a long search begins as a short one does, and many short calls add up to one long one.
"""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from lantern.engine.forks import Fork, ForkDiedError, Note
from lantern.search.batch import STYLES, Batch, Workshop, new_planner
from lantern.search.facts import LANES
from lantern.search.jobs import Request
from lantern.search.knowledge import Knowledge
from lantern.search.planner import Planner, Progress
from lantern.search.simulation.positions import Line
from lantern.search.simulation.sandbox import price_of
from lantern.search.simulation.story_stats import Changes

T = TypeVar("T")

WORK_PER_EFFORT = 25_000_000
_FIRST_BATCH, _GROWTH, _LARGEST_BATCH, _FEWEST_COMMANDS = 200_000, 1.25, 1_200_000, 1000
_BATCHES_PER_LANE = 6
"""Early batches have the most to teach each other, so the number that overlap grows gradually."""
_STALL, _LEAST_STALL = 0.15, 5_000_000
"""A fresh start is made when this share of the work so far has found nothing."""
_LEAST_ROUTING, _MOST_ROUTING = 0.03, 0.3
_PATIENCE, _LEAST_PATIENCE = 0.45, 0.6 * WORK_PER_EFFORT
"""The search has run dry when it has found nothing for this share of the work allowed."""


@dataclass(frozen=True)
class Outcome(Generic[T]):
    """What comes back from a fork. The result is None if the emulator crashed or hung."""

    result: T | None
    changes: Changes
    commands: int
    has_crashed: bool = False


class Job(Generic[T]):
    """Starts a batch at once, in a fork."""

    def __init__(
        self,
        workshop: Workshop,
        known: Knowledge,
        request: Request,
        number: int,
        task: Callable[[Batch], T],
    ) -> None:
        def run(note: Note) -> Outcome[T]:
            before = known.copy_tables()
            batch = Batch(workshop, known, request, number, note)
            result = task(batch)
            batch.journal.file()
            return Outcome(result, known.changes_since(before), batch.sandbox.commands)

        self.fork = Fork(run)

    def outcome(self) -> Outcome[T]:
        try:
            return self.fork.result()
        except ForkDiedError as death:
            return Outcome(None, {"banned": {death.command: True}}, 0, has_crashed=True)


class _Started(NamedTuple):
    job: Job[Progress | None]
    spent: float
    """The work of its track, up to its own end."""
    planner: Planner | None


class Track:
    """A series of batches that build on one `Knowledge`.

    `pattern` says in turn whether each batch uses the grammar. Each kind has its own fresh start.
    """

    def __init__(self, workshop: Workshop, first_number: int, pattern: tuple[bool, ...]) -> None:
        self._workshop, self._number, self._pattern = workshop, first_number, pattern
        self.known = Knowledge()
        self._unmerged: deque[tuple[_Started, Outcome[Progress | None]]] = deque()
        self._spent = 0.0
        self.renew()

    def renew(self) -> None:
        """There is a new position or a new idea, so the search begins again."""
        self.merge_all()
        self._planners: dict[bool, Planner] = {}
        self._found_at = self._allowed = self._restarted_at = self._routed_at = self._spent
        self._started = self._starts = 0
        self._routed: Line = ()

    def run(self, work: float, request: Request, on_outcome: Callable[[Any, float], bool]) -> None:
        """Spend `work` more, unless the search runs dry or `on_outcome` returns false.

        `on_outcome` is given each batch's outcome, in order, and the share of the work done.
        """
        start, goes_on = self._spent, True
        self._allowed += work
        running: deque[_Started] = deque()

        def finish_oldest() -> bool:
            started = running.popleft()
            self._unmerged.append((started, outcome := started.job.outcome()))
            return on_outcome(outcome, min(1, (started.spent - start) / work))

        try:
            while goes_on:
                overlap = min(LANES, 1 + self._started // _BATCHES_PER_LANE)
                while len(self._unmerged) + len(running) >= overlap:
                    goes_on &= bool(self._unmerged) or finish_oldest()
                    self._merge_oldest()
                if len(running) > _cores():
                    goes_on &= finish_oldest()
                goes_on &= self._spent < self._allowed and not self._is_over()
                if goes_on:
                    running.append(self._start(request, overlap))
            while running:
                finish_oldest()
        except BaseException:
            self.drop_unspent()
            for started in running:
                started.job.fork.cancel()
            raise

    def drop_unspent(self) -> None:
        """After a call has been cut short, the next one must not make up for it."""
        self._allowed = min(self._allowed, self._spent)

    def merge_all(self) -> None:
        while self._unmerged:
            self._merge_oldest()

    def _start(self, request: Request, overlap: int) -> _Started:
        size = min(_LARGEST_BATCH, _FIRST_BATCH * _GROWTH ** min(self._started, 50))
        size = max(size, _FEWEST_COMMANDS * price_of(self.known))
        self._number, self._started, self._spent = (
            self._number + 1,
            self._started + 1,
            self._spent + size,
        )
        planner = None
        task: Callable[[Batch], Progress | None] = partial(Batch.route, work=size)
        if self._spent - self._routed_at >= size / self._routing_share(request):
            self._routed_at, self._routed = self._spent, self.known.best_route()
        else:
            uses_grammar = self._pattern[self._started % len(self._pattern)]
            planner = self._planner(request, uses_grammar)
            planner.batches += 1
            task = partial(
                Batch.search, work=size, uses_grammar=uses_grammar, planner=planner, overlap=overlap
            )
        return _Started(
            Job(self._workshop, self.known, request, self._number, task), self._spent, planner
        )

    def _planner(self, request: Request, uses_grammar: bool) -> Planner:
        """The present fresh start, or a new one if nothing has been found for a while."""
        stalled = self._spent - max(self._found_at, self._restarted_at)
        if stalled > max(_LEAST_STALL, _STALL * self._started * _LARGEST_BATCH):
            self._planners, self._restarted_at = {}, self._spent
            self._starts += 1
        if uses_grammar not in self._planners:
            seed, sandbox = f"{request.seed}/{self._number}", self._workshop.sandbox
            style = STYLES[self._starts % len(STYLES)]
            style = style if uses_grammar else style._replace(minor_facts=1)
            self._planners[uses_grammar] = new_planner(sandbox, request, seed, style)
        return self._planners[uses_grammar]

    def _routing_share(self, request: Request) -> float:
        """Routing gets more of the work if the route is new, nearly full, or leaves points out."""
        route = self.known.best_route()
        won = sum(step.gain for step in route)
        missing = sum(line[-1].gain for line in self.known.rewards_missing_from(route).values())
        need = 4 * missing / max(1, won) + (len(route) / request.moves) ** 4
        return _LEAST_ROUTING + _MOST_ROUTING * min(1, need + (0.7 if route != self._routed else 0))

    def _merge_oldest(self) -> None:
        started, outcome = self._unmerged.popleft()
        before = self._discoveries_and_score()
        self.known.absorb(outcome.changes)
        if started.planner and outcome.result and started.planner in self._planners.values():
            started.planner.absorb(outcome.result)
        if self._discoveries_and_score() != before:
            self._found_at = max(self._found_at, started.spent)

    def _discoveries_and_score(self) -> tuple[int, int]:
        found = sum(kind in ("room", "thing", "reward") for kind, _ in self.known.discoveries)
        return found, self.known.best_score()

    def _is_over(self) -> bool:
        most = self._workshop.game.reader.max_score
        is_dry = self._spent - self._found_at > max(_LEAST_PATIENCE, _PATIENCE * self._allowed)
        return is_dry or (bool(most) and self.known.best_score() >= (most or 0))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
