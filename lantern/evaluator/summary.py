"""Gather trials into means, standings and paired comparisons. Only finished trials count."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from lantern.errors import LanternError
from lantern.evaluator.games import TUNED_GAMES
from lantern.evaluator.records import Entrant, Measurement, Trial
from lantern.protocol import Record

FEWEST_FOR_AN_INTERVAL, FEWEST_FOR_A_VERDICT = 3, 5


class Estimate(Record):
    """A sample's mean. The spread and the interval are None if there are too few values."""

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


_FORMS: dict[str, Callable[[Any], str]] = {
    "policy": str,
    "lookahead": str,
    "effort": "effort {:g}".format,
    "read_code": lambda read: "code read" if read else "code not read",
    "model": lambda name: name or "no model",
    "model_alone": lambda alone: "model alone" if alone else "with help",
    "temperature": "temperature {:g}".format,
}
_HASHES = {"model_settings": "model settings", "code": "code"}


def labels_of(entrants: Sequence[Entrant]) -> dict[Entrant, str]:
    """Each entrant's name, with the settings that tell it from others of that name."""
    labels = {}
    for entrant in entrants:
        words = ", ".join(_marks(entrant, entrants))
        labels[entrant] = f"{entrant.name}: {words}" if words else entrant.name
    return labels


def find_entrant(entrants: Sequence[Entrant], wanted: str) -> Entrant:
    """The entrant with this label, or else the only one with all these comma-separated settings."""
    labels = labels_of(entrants)
    parts = {part.strip() for part in wanted.lower().split(",")}

    def fits(entrant: Entrant) -> bool:
        known = [entrant.name, entrant.policy, entrant.lookahead, entrant.model or "none"]
        return parts <= {word.lower() for word in [*known, *_marks(entrant, entrants)] if word}

    found = [entrant for entrant, label in labels.items() if label.lower() == wanted.lower()]
    found = found or list(filter(fits, labels))
    if len(found) != 1:
        names = "; ".join(map(repr, labels.values()))
        how_many = "several entrants" if found else "no entrant"
        raise LanternError(f"--baseline {wanted!r} fits {how_many}. Give one of: {names}.")
    return found[0]


def _marks(entrant: Entrant, entrants: Sequence[Entrant]) -> list[str]:
    namesakes = [other for other in entrants if other.name == entrant.name]
    searching = [other for other in namesakes if other.lookahead in (None, "search")]
    with_model = [other for other in namesakes if other.model]
    among = {"read_code": searching, "temperature": with_model, "model_alone": with_model}
    marks = [
        form(value)
        for name, form in _FORMS.items()
        if ((value := getattr(entrant, name)) is not None or name == "model")
        and entrant in (rivals := among.get(name, namesakes))
        and len({getattr(other, name) for other in rivals}) > 1
    ]
    twins = [o for o in namesakes if all(getattr(o, n) == getattr(entrant, n) for n in _FORMS)]
    return marks + [
        f"{called} {getattr(entrant, name):.6}"
        for name, called in _HASHES.items()
        if len({getattr(twin, name) for twin in twins}) > 1
    ]


_COUNTS = ("simulated_commands", "model_moves", "model_calls", "tokens", "tokens_in", "tokens_out")


@dataclass(frozen=True)
class Group:
    """Trials of one entrant."""

    label: str
    entrant: Entrant
    trials: tuple[Trial, ...]

    @property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.outcome == "finished"]

    @property
    def model_lost(self) -> int:
        return sum(trial.outcome == "model_lost" for trial in self.trials)

    @property
    def failed(self) -> int:
        return len(self.trials) - len(self.finished) - self.model_lost

    @property
    def flagged(self) -> int:
        return sum(bool(trial.flags) for trial in self.trials)

    @property
    def lookahead(self) -> str:
        """The look-ahead that the server reported, which may differ from the one that was asked
        for.
        """
        return _either(trial.account.lookahead for trial in self.trials) or "unknown"

    @property
    def read_code(self) -> str:
        said = {True: "yes", False: "no", None: None}
        return _either(said[trial.read_code] for trial in self.trials) or "unknown"

    @property
    def policy(self) -> str:
        return _either(trial.account.policy for trial in self.trials) or "unknown"

    @property
    def model_alone(self) -> bool:
        return any(trial.account.model_alone for trial in self.trials)

    @property
    def choosers(self) -> Counter[str]:
        """How many moves were chosen by the model, the explorer and so on."""
        return Counter(by for trial in self.trials for by in trial.account.chosen_by if by)

    @property
    def was_helped(self) -> bool:
        """Whether it had a model, and something else chose some of its moves."""
        return any(t.account.model for t in self.trials) and bool(self.choosers.keys() - {"model"})

    @property
    def model(self) -> str:
        traced = any(trial.account.policy for trial in self.trials)
        return _either(t.account.model for t in self.trials) or ("none" if traced else "unknown")


@dataclass(frozen=True)
class Row(Group):
    """One entrant on one game."""

    @property
    def game(self) -> str:
        return self.trials[0].setup.game

    @property
    def measured(self) -> list[Measurement]:
        return [trial.measured for trial in self.finished if trial.measured]

    @property
    def score(self) -> Estimate | None:
        return estimate((run.score for run in self.measured), 0, self.max_score or math.inf)

    @property
    def normalised(self) -> Estimate | None:
        return estimate((normalised(run.score, run.max_score) for run in self.measured), 0, 1)

    @property
    def max_score(self) -> int | None:
        return next((trial.measured.max_score for trial in self.trials if trial.measured), None)

    @property
    def means(self) -> dict[str, float | None]:
        return {
            "moves": mean(run.moves for run in self.measured),
            "rooms": mean(run.rooms for run in self.measured),
            "wall_seconds": mean(trial.cost.wall_seconds for trial in self.finished),
            "cpu_seconds": mean(trial.cost.cpu_seconds for trial in self.finished),
        } | {name: mean(getattr(t.account, name) for t in self.finished) for name in _COUNTS}


@dataclass(frozen=True)
class Standing(Group):
    """One entrant over all games, each game counting equally."""

    rank: int | None
    """Entrants that tie share a rank. It is None if some game has no finished trial."""
    score: float | None
    normalised: float | None
    rooms: float | None


@dataclass(frozen=True)
class Comparison:
    """An entrant's score minus the baseline's, over the seeds that both finished."""

    label: str
    baseline: str
    game: str | None
    """None for all games: then each game's mean difference in normalised score is one value."""
    difference: Estimate
    wins: int
    ties: int
    losses: int
    scope: str
    """The game, or which games."""

    @property
    def verdict(self) -> str:
        low, high = self.difference.low, self.difference.high
        if low is None or high is None or self.difference.n < FEWEST_FOR_A_VERDICT:
            return f"too few {'seeds' if self.game else 'games'} to tell"
        return "better" if low > 0 else "worse" if high < 0 else "no clear difference"


@dataclass(frozen=True)
class SweepSummary:
    """All that the outputs show."""

    trials: Sequence[Trial]
    rows: list[Row]
    standings: list[Standing]
    comparisons: list[Comparison]
    baseline: list[Row]

    @property
    def games(self) -> list[str]:
        return list(dict.fromkeys(row.game for row in self.rows))

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(trial.setup.seed for trial in self.trials))

    @property
    def max_steps(self) -> int:
        return self.trials[0].setup.max_steps

    @property
    def is_tales(self) -> bool:
        return self.trials[0].setup.protocol == "tales"

    @property
    def all_finished(self) -> bool:
        return all(trial.outcome == "finished" for trial in self.trials)


def summarise(trials: Sequence[Trial], baseline: str | None = None) -> SweepSummary:
    """The comparisons are with the entrant that `baseline` names, or else with the first."""
    trials = [trial.without_repeats() for trial in trials]
    labels = labels_of(list(dict.fromkeys(trial.setup.entrant for trial in trials)))
    cells: dict[tuple[Entrant, str], list[Trial]] = defaultdict(list)
    for trial in trials:
        cells[trial.setup.entrant, trial.setup.game].append(trial)
    rows = [Row(labels[entrant], entrant, tuple(cell)) for (entrant, _), cell in cells.items()]
    by_entrant: dict[Entrant, list[Row]] = defaultdict(list)
    for row in rows:
        by_entrant[row.entrant].append(row)
    entrants = list(by_entrant.values())
    base = by_entrant[find_entrant(list(labels), baseline)] if baseline else entrants[0]
    comparisons = [pair for own in entrants if own is not base for pair in _compare(own, base)]
    games = len({row.game for row in rows})
    return SweepSummary(trials, rows, _standings(entrants, games), comparisons, base)


def _standings(entrants: Sequence[Sequence[Row]], games: int) -> list[Standing]:
    """Rank by score, then rooms. Over several games the score is normalised."""

    def means(rows: Sequence[Row]) -> tuple[float | None, float | None, float | None]:
        if sum(bool(row.finished) for row in rows) < games:
            return None, None, None
        return (
            mean(score.mean for row in rows if (score := row.score)),
            mean(share.mean for row in rows if (share := row.normalised)),
            mean(row.means["rooms"] for row in rows),
        )

    found = [means(rows) for rows in entrants]
    merits = [
        None if rooms is None else (round((share if games > 1 else score) or 0, 9), round(rooms, 9))
        for score, share, rooms in found
    ]
    standings = [
        Standing(
            rows[0].label,
            rows[0].entrant,
            tuple(trial for row in rows for trial in row.trials),
            1 + sum(other > merit for other in merits if other) if merit else None,
            *figures,
        )
        for rows, figures, merit in zip(entrants, found, merits, strict=True)
    ]
    return sorted(standings, key=lambda standing: standing.rank or len(standings) + 1)


def _compare(rows: Sequence[Row], baseline: Sequence[Row]) -> list[Comparison]:
    """Compare on each game and then on all of them, keeping tuned and untuned games apart."""
    comparisons = []

    def compare(game: str | None, scope: str, differences: Sequence[float], most: float) -> None:
        signs = Counter((d > 1e-9) - (d < -1e-9) for d in differences)
        if found := estimate(differences, -most, most):
            names, counts = (rows[0].label, baseline[0].label), (signs[1], signs[0], signs[-1])
            comparisons.append(Comparison(*names, game, found, *counts, scope))

    shares: dict[str, list[float]] = defaultdict(list)
    theirs = {row.game: _scores(row) for row in baseline}
    for row in rows:
        ours, base, top = _scores(row), theirs.get(row.game, {}), row.max_score
        pairs = [(ours[seed], base[seed]) for seed in ours if seed in base]
        compare(row.game, row.game, [a - b for a, b in pairs], top or math.inf)
        if pairs and top:
            share = sum(min(a, top) - min(b, top) for a, b in pairs) / top / len(pairs)
            shares["tuned" if row.game in TUNED_GAMES else "untuned"].append(share)
    for kind, values in shares.items() if len(rows) > 1 else ():
        compare(None, f"{kind if len(shares) > 1 else 'all'} games", values, 1)
    return comparisons


def _scores(row: Row) -> dict[int, int]:
    runs = ((trial.setup.seed, trial.measured) for trial in row.finished)
    return {seed: run.score for seed, run in runs if run and run.score is not None}


def _either(values: Iterable[str | None]) -> str:
    return " or ".join(sorted({value for value in values if value}))
