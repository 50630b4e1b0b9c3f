"""Means with intervals."""

import math
import statistics
from collections.abc import Iterable
from functools import cache

from lantern.protocol import Record

FEWEST_FOR_AN_INTERVAL, FEWEST_FOR_A_VERDICT = 3, 5


class Estimate(Record):
    """A sample's mean. One value has no spread, and too few have no interval."""

    n: int
    mean: float
    minimum: float
    maximum: float
    std: float | None = None
    low: float | None = None
    """With `high`, Student's 95% interval for the mean."""
    high: float | None = None


def estimate(
    values: Iterable[float | None], least: float = -math.inf, most: float = math.inf
) -> Estimate | None:
    """Summarise the values that are known, if any are.

    The interval is cut at `least` and `most`, or at any value that lies beyond them.
    """
    known = [value for value in values if value is not None]
    if not known:
        return None
    n, centre = len(known), statistics.fmean(known)
    found = Estimate(n=n, mean=centre, minimum=min(known), maximum=max(known))
    if n == 1:
        return found
    std = statistics.stdev(known)
    if n < FEWEST_FOR_AN_INTERVAL:
        return found.model_copy(update={"std": std})
    margin = t_95(n - 1) * std / math.sqrt(n)
    low, high = max(centre - margin, min(least, *known)), min(centre + margin, max(most, *known))
    return found.model_copy(update={"std": std, "low": low, "high": high})


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are known, if any are."""
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def normalised(score: float | None, maximum: float | None) -> float | None:
    """Score over the game's maximum, capped at 1."""
    return min(1.0, score / maximum) if score is not None and maximum else None


@cache
def t_95(freedom: int) -> float:
    """The t that holds 95% of Student's distribution between -t and t."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _t_mass(middle, freedom) < 0.95 else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


def _t_mass(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) tan(angle)), which is a finite series for whole degrees of freedom."""
    odd = freedom % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * total) if odd else math.sin(angle) * total
