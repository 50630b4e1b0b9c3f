"""Running batches on several cores, so that the result never depends on how many there are.

Batches are numbered and seeded. Each one starts from what was known when an earlier batch was
merged, and which batch that is depends only on its number. So a seed gives the same moves on any
machine, a long search begins as a short one does, and many short calls add up to one long one.
"""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.engine.forks import Fork, ForkDiedError, Note
from lantern.search.batch import Batch, Workshop
from lantern.search.jobs import Request
from lantern.search.knowledge import Knowledge
from lantern.search.simulation.sandbox import price_of
from lantern.search.simulation.story_stats import Changes

T = TypeVar("T")

WORK_PER_EFFORT = 25_000_000
_FIRST_BATCH, _GROWTH, _LARGEST_BATCH, _FEWEST_COMMANDS = 200_000, 1.25, 1_600_000, 1000
_MOST_CORES, _BATCHES_PER_CORE = 8, 4
"""Early batches have the most to teach each other, so the number that overlap grows gradually."""
_PATIENCE, _LEAST_PATIENCE = 0.45, 0.6 * WORK_PER_EFFORT
"""The search has run dry when this share of its work has found nothing."""
_INDISPENSABLE = DIRECTION_WORDS | {"", "look", "wait"}
"""If one of these breaks the emulator, the position is to blame, and so it is not banned."""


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
        terms: Request,
        number: int,
        task: Callable[[Batch], T],
    ) -> None:
        def run(note: Note) -> Outcome[T]:
            before = known.copy_tables()
            batch = Batch(workshop, known, terms, number, note)
            result = task(batch)
            batch.journal.file()
            return Outcome(result, known.changes_since(before), batch.sandbox.commands)

        self.fork = Fork(run)

    def outcome(self) -> Outcome[T]:
        try:
            return self.fork.result()
        except ForkDiedError as death:
            banned = {} if death.command in _INDISPENSABLE else {death.command: True}
            return Outcome(None, {"banned": banned}, 0, has_crashed=True)


class Track:
    """A series of batches that build on one `Knowledge`."""

    def __init__(self, workshop: Workshop, known: Knowledge, first_number: int) -> None:
        self._workshop, self.known, self._first_number = workshop, known, first_number
        self._started = 0
        self._unmerged: deque[tuple[float, Changes]] = deque()
        self._spent = self._allowed = self._found_at = 0.0

    def run(
        self,
        work: float,
        terms: Request,
        task: Callable[[Batch, float], None],
        on_outcome: Callable[[Outcome[None], float], bool],
    ) -> None:
        """Spend `work` more, unless the search runs dry or `on_outcome` returns false.

        `on_outcome` is given each batch's outcome, in order, and the share of the work done.
        """
        start, goes_on = self._spent, True
        self._allowed += work
        running: deque[tuple[float, Job[None]]] = deque()

        def finish_oldest() -> bool:
            spent, job = running.popleft()
            outcome = job.outcome()
            self._unmerged.append((spent, outcome.changes))
            return on_outcome(outcome, min(1, (spent - start) / work))

        try:
            while goes_on:
                overlap = min(_MOST_CORES, 1 + self._started // _BATCHES_PER_CORE)
                while len(self._unmerged) + len(running) >= overlap:
                    goes_on &= bool(self._unmerged) or finish_oldest()
                    self._merge_oldest()
                if len(running) > _cores():
                    goes_on &= finish_oldest()
                size = self._size()
                if not goes_on or self._spent + size / 2 > self._allowed + _FIRST_BATCH / 2:
                    break
                if self._is_over():
                    break
                self._spent, self._started = self._spent + size, self._started + 1
                number = self._first_number + self._started
                job = Job(self._workshop, self.known, terms, number, lambda it: task(it, size))  # noqa: B023
                running.append((self._spent, job))
            while running:
                finish_oldest()
        finally:
            for _, job in running:
                job.fork.cancel()

    def merge_all(self) -> None:
        while self._unmerged:
            self._merge_oldest()

    def renew(self) -> None:
        """There is a new position or a new idea, so the search is no longer dry."""
        self.merge_all()
        self._found_at = self._allowed = self._spent
        self._first_number, self._started = self._first_number + self._started, 0

    def _merge_oldest(self) -> None:
        spent, changes = self._unmerged.popleft()
        before = self._progress()
        self.known.absorb(changes)
        if self._progress() != before:
            self._found_at = max(self._found_at, spent)

    def _progress(self) -> tuple[int, int]:
        found = sum(kind != "deed" for kind, _ in self.known.discoveries)
        return found, self.known.best_score()

    def _size(self) -> float:
        size = min(_LARGEST_BATCH, _FIRST_BATCH * _GROWTH ** min(self._started, 50))
        return max(size, _FEWEST_COMMANDS * price_of(self.known))

    def _is_over(self) -> bool:
        most = self._workshop.game.reader.max_score
        is_dry = self._spent - self._found_at > max(_LEAST_PATIENCE, _PATIENCE * self._allowed)
        return is_dry or (bool(most) and self.known.best_score() >= (most or 0))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
