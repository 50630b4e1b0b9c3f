"""Gather trials into rows, standings and paired comparisons. Only finished trials are averaged."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evaluation.planning.suites import TUNED_GAMES
from evaluation.records import Entrant, Measurement, Trial
from evaluation.scoring.labels import find_entrant, labels_of
from evaluation.scoring.stats import FEWEST_FOR_A_VERDICT, Estimate, estimate, mean, normalised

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
        """As the server reported it: asking for a level does not make it so."""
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
    """Shared by equals. None if some game has no finished trial, and so no mean."""
    score: float | None
    normalised: float | None
    rooms: float | None


@dataclass(frozen=True)
class Comparison:
    """An entrant's score less the baseline's, over the seeds that both finished."""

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
    without_repeats: bool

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
    def all_finished(self) -> bool:
        return all(trial.outcome == "finished" for trial in self.trials)


def summarise(
    trials: Sequence[Trial], baseline: str | None = None, *, without_repeats: bool = False
) -> SweepSummary:
    """The comparisons are with the entrant that `baseline` names, or else with the first."""
    trials = [trial.without_repeats() if without_repeats else trial for trial in trials]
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
    return SweepSummary(
        trials, rows, _standings(entrants, games), comparisons, base, without_repeats
    )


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
    """Each game, and then all together, with the games that Lantern was tuned on apart."""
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
