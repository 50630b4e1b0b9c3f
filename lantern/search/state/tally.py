"""What each way of searching has found and cost, and so how much of the budget it is given."""

from collections.abc import Mapping, Sequence
from math import fsum, log2

from lantern.search.results import SkillTally

_HALF_LIFE = 0.2
"""Of a result's weight, as a share of all the work so far."""
_PRIOR = 0.04
"""So large a share of the recent work counts as spent by each, at the average yield."""
_MOST_FAVOUR = 1.5
"""In doublings, either way. It is the floor that lets none starve."""


class Tally:
    """Lives in the worker. Finds are in the units of `novelty.VALUE`, and costs in work."""

    def __init__(self) -> None:
        self.found: dict[str, float] = {}
        self.work: dict[str, float] = {}
        self._recent: dict[str, tuple[float, float]] = {}
        self._total = 0.0

    def add(self, results: Mapping[str, tuple[float, float]]) -> None:
        """Take in one batch's finds and work, by name."""
        spent = fsum(work for _, work in results.values())
        self._total += spent
        fading = 0.5 ** (spent / (_HALF_LIFE * self._total)) if spent else 1
        self._recent = {name: (f * fading, w * fading) for name, (f, w) in self._recent.items()}
        for name, (found, work) in results.items():
            self.found[name] = self.found.get(name, 0) + found
            self.work[name] = self.work.get(name, 0) + work
            earlier = self._recent.get(name, (0, 0))
            self._recent[name] = earlier[0] + found, earlier[1] + work

    def of(self, names: Sequence[str]) -> tuple[SkillTally, ...]:
        used = (name for name in names if name in self.work)
        return tuple(SkillTally(n, round(self.found[n]), round(self.work[n])) for n in used)

    def favour(self, names: Sequence[str]) -> dict[str, float]:
        """By how many doublings each has lately yielded more for its cost than the average."""
        recent = [self._recent.get(name, (0, 0)) for name in names]
        found, work = (fsum(column) + 1 for column in zip(*recent, strict=True))
        ratios = ((f / found + _PRIOR) / (w / work + _PRIOR) for f, w in recent)
        bounded = (max(-_MOST_FAVOUR, min(_MOST_FAVOUR, log2(ratio))) for ratio in ratios)
        return {name: round(doublings, 2) for name, doublings in zip(names, bounded, strict=True)}
