"""The arithmetic: a belief over which action is right, and what more evidence is worth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import fsum

Belief = Sequence[float]

MEMORY = 0.7
"""The weight of the past in the moving averages of gains and losses."""


@dataclass(frozen=True)
class Stakes:
    """What the right action earns and a wrong one costs, as learned from the score."""

    reward: float = 1.0
    penalty: float = -0.5

    @property
    def abstention(self) -> float:
        """The worth of not committing to anything."""
        return min(-0.05 * abs(self.reward), -0.01)

    def after(self, score_change: int) -> "Stakes":
        news = (1 - MEMORY) * score_change
        if score_change > 0:
            return replace(self, reward=max(MEMORY * self.reward + news, 0.1))
        if score_change < 0:
            return replace(self, penalty=min(MEMORY * self.penalty + news, -0.1))
        return self

    def utility(self, belief: Belief) -> float:
        best = max(belief)
        return max(best * self.reward + (1 - best) * self.penalty, self.abstention)


def uniform(size: int) -> list[float]:
    return [1 / size] * size


def updated(belief: Belief, named: int, reliability: float) -> list[float]:
    """The belief after a source names an action. Reliability is strictly between 0 and 1."""
    joint = _joint(belief, named, reliability)
    total = fsum(joint)
    return [chance / total for chance in joint]


def value_of_information(
    belief: Belief, reliability: float, coverage: float, stakes: Stakes
) -> float:
    """The chance of an answer, times the rise in utility to be expected from one."""
    if len(belief) == 1:
        return 0.0
    expected = fsum(
        fsum(_joint(belief, named, reliability))
        * stakes.utility(updated(belief, named, reliability))
        for named in range(len(belief))
    )
    rise = expected - stakes.utility(belief)
    return 0.0 if abs(rise) < 1e-9 else coverage * rise  # rounding error is no reason to ask


def _joint(belief: Belief, named: int, reliability: float) -> list[float]:
    """For each action, the chance that it is right and that the source names `named`."""
    mistake = (1 - reliability) / max(len(belief) - 1, 1)
    return [p * (reliability if action == named else mistake) for action, p in enumerate(belief)]
