"""The committed scores, gathered by the conditions under which they were played."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from evaluation.benchmarks.score_records import Score
from evaluation.output.tables import UNKNOWN, with_temperature
from evaluation.scoring.stats import mean, normalised
from lantern.protocol import Lookahead
from lantern.settings import Settings

MOVES = 100


@dataclass(frozen=True)
class Column:
    """Lantern's trials under one set of conditions, by game."""

    games: Mapping[str, Sequence[Score]]

    @property
    def trials(self) -> list[Score]:
        return [trial for trials in self.games.values() for trial in trials]

    @property
    def first(self) -> Score:
        return self.trials[0]

    @property
    def model(self) -> str:
        first = self.first
        return (
            with_temperature(first.model or "none", first.temperature)
            + ", alone" * first.model_alone
        )

    @property
    def name(self) -> str:
        first = self.first
        extras = [
            first.used_code and "code read",
            first.effort != 1 and f"effort {first.effort:g}",
            first.model and self.model,
            first.max_steps != MOVES and f"{first.max_steps} moves",
        ]
        return ", ".join([first.policy, first.lookahead, *(extra for extra in extras if extra)])

    @property
    def seeds(self) -> str:
        """How many seeds finished, in each game where any did."""
        counts = [n for game in self.games if (n := len(self.finished([game])))] or [0]
        fewest, most = min(counts), max(counts)
        return str(most) if fewest == most else f"{fewest} to {most}"

    def finished(self, games: Iterable[str]) -> list[Score]:
        return [t for game in games for t in self.games.get(game, ()) if t.outcome == "finished"]

    def share(self, game: str) -> float | None:
        return mean(normalised(trial.points, trial.max_score) for trial in self.finished([game]))

    def cell(self, game: str) -> str:
        """The mean points, with the number of seeds if it is not this column's usual one."""
        usual = Counter(map(len, self.games.values())).most_common(1)[0][0]
        trials = self.finished([game])
        failed = " †" if len(trials) < len(self.games.get(game, ())) else ""
        repeats = " ‡" if any(trial.repeated_points for trial in trials) else ""
        seeds = f" (n={len(trials)})" if trials and len(trials) != usual else ""
        return points(mean(trial.points for trial in trials)) + seeds + failed + repeats


def columns_of(scores: Iterable[Score], games: Collection[str]) -> list[Column]:
    """The trials in these games: random first, then by look-ahead."""
    grouped: dict[tuple[object, ...], dict[str, list[Score]]] = defaultdict(dict)
    for score in scores:
        if score.game in games:
            key = (*_all_but_effort(score), score.effort)
            grouped[key].setdefault(score.game, []).append(score)
    return [Column(grouped[key]) for key in sorted(grouped)]


def by_effort(columns: Iterable[Column]) -> list[list[Column]]:
    """The columns that differ only in effort, together."""
    grouped: dict[tuple[object, ...], list[Column]] = defaultdict(list)
    for column in columns:
        grouped[_all_but_effort(column.first)].append(column)
    return list(grouped.values())


def main_columns(scores: Iterable[Score], games: Collection[str]) -> list[Column]:
    """Of columns that differ only in effort, the one with most games, effort 1 and the default."""
    chosen, usual = [], (1, Settings.model_fields["search_effort"].default)
    for alike in by_effort(columns_of(scores, games)):
        fullest = max(alike, key=lambda column: (len(column.games), column.first.effort == 1))
        chosen += [column for column in alike if column is fullest or column.first.effort in usual]
    return chosen


def points(value: float | None) -> str:
    return UNKNOWN if value is None else f"{round(value, 1):g}"


def _all_but_effort(score: Score) -> tuple[object, ...]:
    who: tuple[object, ...] = (
        score.policy != "random",
        score.model or "",
        score.temperature,
        score.policy,
    )
    who += (score.model_alone,)
    return (*who, get_args(Lookahead).index(score.lookahead), score.used_code, score.max_steps)
