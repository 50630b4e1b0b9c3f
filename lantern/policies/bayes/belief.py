"""The arithmetic of beliefs: about the right action, the kind of situation, and each source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import fsum

from lantern.common.game_commands import directions_in
from lantern.protocol import Status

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


Situation = dict[str, float]

_KEYWORDS = {
    "exploration": "north|south|east|west|path|passage|corridor|stair|exit|leads",
    "puzzle": "lock|closed|lever|button|switch|mechanism|inscri|strange|slot|dial|riddle",
    "inventory": "taken|dropped|carrying|you can see|is here|lies|lying|contains|reveals",
    "dialogue": "says|asks|replies|tells|whispers|shouts|greets|speaks",
    "combat": "attack|fight|swings|blow|wound|blood|snarl|growl|lunges|parr",
}
SITUATIONS = tuple(_KEYWORDS)


def situation_in(status: Status) -> Situation:
    """Guess the kind of problem that the player faces.

    Each kind starts with a weight of 1, and gains 1 for each keyword and more for a cue.
    """
    text = f"{status.description}\n{status.last_observation}".lower()
    weights = {
        kind: 1.0 + len(set(re.findall(rf"\b({words})", text))) for kind, words in _KEYWORDS.items()
    }
    if re.search(r"\blocked\b", text) and re.search(r"\bkeys?\b", " ".join(status.inventory)):
        weights["puzzle"] += 9
    if set(directions_in(status.description)) & set(status.untried_directions):
        weights["exploration"] += 3
    if status.dark and status.inventory:
        weights["inventory"] += 5
    total = sum(weights.values())
    return {kind: weight / total for kind, weight in weights.items()}


class Rate:
    """How often a source answers, or is right: a Beta distribution for each kind of situation."""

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
