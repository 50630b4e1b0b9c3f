"""How often a source answers, and how often it is right, in each kind of situation."""

from collections.abc import Sequence
from math import fsum

from lantern.policies.bayes.situation import SITUATIONS, Situation


class Rate:
    """A Beta distribution for each situation. Evidence is shared out by the situation belief."""

    def __init__(self, priors: Sequence[tuple[float, float]]) -> None:
        """One (alpha, beta) for each of SITUATIONS."""
        self.counts = dict(zip(SITUATIONS, priors, strict=True))
        self.lead = fsum(yes - no for yes, no in priors) / len(priors)
        """By how much yes is ahead of no, with all situations taken as one."""

    @classmethod
    def around(cls, means: Sequence[float], strength: float = 10) -> "Rate":
        """With these means, held as firmly as if from `strength` observations."""
        return cls([(mean * strength, (1 - mean) * strength) for mean in means])

    def mean(self, situation: Situation) -> float:
        return fsum(situation[kind] * yes / (yes + no) for kind, (yes, no) in self.counts.items())

    def record(self, situation: Situation, happened: bool) -> None:
        self.lead += 1 if happened else -1
        for kind, (yes, no) in self.counts.items():
            weight = situation[kind]
            self.counts[kind] = (yes + weight, no) if happened else (yes, no + weight)
