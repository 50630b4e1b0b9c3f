"""The results page's tables and chart, from the committed scores alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from evaluation.benchmarks.score_records import Score, read_published
from evaluation.output.tables import UNKNOWN, number
from evaluation.planning.suites import PAPER_GAMES
from evaluation.scoring.stats import mean, normalised
from lantern.errors import LanternError
from lantern.protocol import Lookahead
from lantern.views.charts import Point, comparison_chart

MOVES = 100
PUBLISHED = {
    "nail": ("NAIL", "none"),
    "drrn": ("DRRN", "valid actions"),
    "tales_best_llm": ("TALES, best model", "none"),
    "best_published": ("Best published", "mixed"),
    "walkthrough_100_moves": (f"Walkthrough, {MOVES} moves", "knows the solution"),
}
NOTHING_YET = "Not measured yet."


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
    def is_headline(self) -> bool:
        return self.first.effort == 1 and self.first.max_steps == MOVES

    @property
    def name(self) -> str:
        first = self.first
        extras = [
            first.effort != 1 and f"effort {first.effort:g}",
            first.model,
            first.max_steps != MOVES and f"{first.max_steps} moves",
        ]
        return ", ".join([first.policy, first.lookahead, *(extra for extra in extras if extra)])

    def finished(self, games: Iterable[str]) -> list[Score]:
        return [t for game in games for t in self.games.get(game, ()) if t.outcome == "finished"]

    def share(self, game: str) -> float | None:
        return mean(normalised(trial.score, trial.max_score) for trial in self.finished([game]))

    def cell(self, game: str) -> str:
        """The mean score, with the number of seeds if it is not this column's usual one."""
        usual = Counter(map(len, self.games.values())).most_common(1)[0][0]
        trials = self.finished([game])
        failed = " †" if len(trials) < len(self.games.get(game, ())) else ""
        seeds = f" (n={len(trials)})" if trials and len(trials) != usual else ""
        return _points(mean(trial.score for trial in trials)) + seeds + failed


def blocks(scores: Sequence[Score]) -> dict[str, str]:
    """The Markdown for each pair of markers."""
    columns = _columns(scores)
    headline = [column for column in columns if column.is_headline]
    others = sorted({game for column in headline for game in column.games} - {*PAPER_GAMES})
    return {
        "summary": _summary(headline, others),
        "paper": _per_game(headline, PAPER_GAMES),
        "others": _per_game(headline, others) if others else NOTHING_YET,
        "effort": _effort(columns),
        "method": _method(columns),
    }


def rewrite(page: str, new: Mapping[str, str]) -> str:
    """Replace what stands between each block's markers. A block with none is added at the end."""
    for name, block in new.items():
        start, end = f"<!-- scores:{name} -->", f"<!-- /scores:{name} -->"
        if start not in page and end not in page:
            page = f"{page.rstrip()}\n\n{start}{end}\n".lstrip()
        before, _, rest = page.partition(start)
        old, found, after = rest.partition(end)
        if not found or "<!-- scores:" in old:
            raise LanternError(f"The results page needs {start} and then {end}. Restore them.")
        page = f"{before}{start}\n{block}\n{end}{after}"
    return page


def chart(scores: Sequence[Score]) -> str:
    """The paper's games, the best of Lantern's first."""
    columns = [column for column in reversed(_columns(scores)) if column.is_headline]
    shares = {column.name: {game: column.share(game) for game in PAPER_GAMES} for column in columns}
    for key in ("best_published", "walkthrough_100_moves"):
        shares[PUBLISHED[key][0]] = _published_shares(key, PAPER_GAMES)
    leading = next(iter(shares.values()))
    games = sorted(PAPER_GAMES, key=lambda game: -(leading[game] or 0))
    series = {
        name: {game: Point(share) for game in games if (share := found[game]) is not None}
        for name, found in shares.items()
    }
    title = f"Share of each game's maximum score (Lantern: policy, look-ahead; {MOVES} moves)"
    return comparison_chart({name: found for name, found in series.items() if found}, title=title)


def _columns(scores: Iterable[Score]) -> list[Column]:
    """Random first, then by look-ahead."""
    grouped: dict[tuple[object, ...], dict[str, list[Score]]] = defaultdict(dict)
    for s in scores:
        level = get_args(Lookahead).index(s.lookahead)
        key = (s.policy != "random", s.model or "", s.policy, level, s.max_steps, s.effort)
        grouped[key].setdefault(s.game, []).append(s)
    return [Column(grouped[key]) for key in sorted(grouped)]


def _summary(columns: Sequence[Column], others: Sequence[str]) -> str:
    rows = [
        [
            f"Lantern, {column.first.policy}",
            column.first.lookahead,
            column.first.model or "none",
            *(_mean_share(map(column.share, games)) for games in (PAPER_GAMES, others)),
        ]
        for column in columns
    ]
    for key, (name, regime) in PUBLISHED.items():
        share = _mean_share(_published_shares(key, PAPER_GAMES).values())
        rows.append([name, regime, "", share, UNKNOWN])
    heads = ["Agent", "Look-ahead", "Model", f"The paper's {len(PAPER_GAMES)} games", "Other games"]
    note = f"Mean normalised score, each game counting equally. Lantern had {MOVES} moves."
    return f"{_table(heads, rows, left=3)}\n\n{note}"


def _per_game(columns: Sequence[Column], games: Sequence[str]) -> str:
    published = read_published()
    keys = [key for key in PUBLISHED if any(published.get(game, {}).get(key) for game in games)]
    rows = []
    for game in games:
        theirs = published.get(game, {})
        known = (trial.max_score for column in columns for trial in column.games.get(game, ()))
        figures = {key: _points(float(theirs[key]) if theirs.get(key) else None) for key in keys}
        if holder := theirs.get("best_published_by"):
            figures["best_published"] += f" ({holder.replace(' best LLM', '')})"
        maximum = theirs.get("max") or _points(next(filter(None, known), None))
        rows.append([game, maximum, *(column.cell(game) for column in columns), *figures.values()])
    means = [_mean_share(map(column.share, games)) for column in columns]
    means += [_mean_share(_published_shares(key, games).values()) for key in keys]
    heads = ["Game", "Max", *(column.name for column in columns), *(PUBLISHED[k][0] for k in keys)]
    note = (
        f"Mean points. Lantern's columns name the policy and the look-ahead, and had {MOVES} moves"
        " and no model unless one is named."
    )
    if any("†" in cell for row in rows for cell in row):
        note += " † Some trials did not finish, and are left out."
    return f"{_table(heads, [*rows, ['Mean normalised', '', *means]])}\n\n{note}"


def _effort(columns: Sequence[Column]) -> str:
    """Only games and seeds that every effort finished, so that the columns can be compared."""
    wanted = ("explorer", "search", None, MOVES)
    efforts = [
        column
        for column in columns
        if ((first := column.first).policy, first.lookahead, first.model, first.max_steps) == wanted
    ]
    played = [{(t.game, t.seed) for t in column.finished(column.games)} for column in efforts]
    if len(efforts) < 2 or not (shared := set.intersection(*played)):
        return NOTHING_YET
    games = sorted({game for game, _ in shared})
    paired = [
        Column({g: [t for t in column.games[g] if (g, t.seed) in shared] for g in games})
        for column in efforts
    ]
    rows = [[game, *(column.cell(game) for column in paired)] for game in games]
    rows.append(["Mean normalised", *(_mean_share(map(c.share, games)) for c in paired)])
    for name, field in (("Simulated commands", "simulated_commands"), ("Seconds", "wall_seconds")):
        means = (mean(getattr(trial, field) for trial in column.trials) for column in paired)
        rows.append([f"{name} a run", *(number(value, ",.0f") for value in means)])
    heads = ["Game", *(f"Effort {column.first.effort:g}" for column in paired)]
    note = f"Explorer, look-ahead search, no model, {MOVES} moves, the same seeds at each effort."
    return f"{_table(heads, rows)}\n\n{note}"


def _method(columns: Sequence[Column]) -> str:
    if not columns:
        return NOTHING_YET
    rows = []
    for column in columns:
        done = column.finished(column.games)
        fewest, most = (pick(map(len, column.games.values())) for pick in (min, max))
        rows.append(
            [
                column.name,
                str(len(column.games)),
                str(most) if fewest == most else f"{fewest} to {most}",
                f"{len(done)}/{len(column.trials)}",
                number(mean(trial.rooms for trial in done)),
                number(mean(trial.simulated_commands for trial in done), ",.0f"),
                number(mean(trial.wall_seconds for trial in done)),
                number(max((trial.wall_seconds for trial in done), default=None)),
                number(mean(trial.cpu_seconds for trial in done)),
                number(max((trial.peak_memory_mb for trial in done), default=None), ",.0f"),
            ]
        )
    heads = ["Policy, look-ahead", "Games", "Seeds a game", "Finished", "Rooms"]
    heads += ["Simulated commands", "Seconds", "Most seconds", "CPU seconds", "Most memory, MB"]
    trials = [(column.name, trial) for column in columns for trial in column.trials]
    seeds = Counter(trial.seed for _, trial in trials)
    facts = [
        "Figures are means for one run, start-up included, unless they say most.",
        f"Seeds, the most used first: {', '.join(str(seed) for seed, _ in seeds.most_common())}.",
        f"Hardware: {'; '.join(sorted({trial.hardware for _, trial in trials}))}.",
        f"Source hash: {', '.join(sorted({trial.code for _, trial in trials}))}.",
    ]
    facts += [
        f"{t.game} ({name}, seed {t.seed}): {', '.join([t.outcome, *t.flags]).replace('_', ' ')}."
        for name, t in trials
        if t.outcome != "finished" or t.flags
    ]
    return _table(heads, rows) + "\n\n" + "\n".join(f"- {_escaped(fact)}" for fact in facts)


def _published_shares(key: str, games: Sequence[str]) -> dict[str, float | None]:
    rows = {game: row for game, row in read_published().items() if row[key]}
    return {
        game: normalised(float(rows[game][key]), int(rows[game]["max"])) if game in rows else None
        for game in games
    }


def _mean_share(shares: Iterable[float | None]) -> str:
    """A mean over only some of the games says so."""
    every = list(shares)
    known = len(every) - every.count(None)
    partial = f" ({known} of {len(every)} games)" if 0 < known < len(every) else ""
    return number(mean(every), ".1%") + partial


def _points(value: float | None) -> str:
    return UNKNOWN if value is None else f"{round(value, 1):g}"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    rule = ["---" if index < left else "--:" for index in range(len(heads))]
    return "\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in [heads, rule, *rows])


def _escaped(text: str) -> str:
    return re.sub(r"([\\|<>*`\[\]])", r"\\\1", " ".join(text.split()))
