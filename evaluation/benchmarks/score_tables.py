"""The results page's tables and chart, from the committed scores alone.

No mean mixes tuned games with untuned ones, and no figure for which the story's code was read
stands beside a published one.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from evaluation.benchmarks.score_columns import (
    MOVES,
    Column,
    by_effort,
    columns_of,
    main_columns,
    points,
)
from evaluation.benchmarks.score_records import Score, read_published
from evaluation.output.markdown import escaped, table
from evaluation.output.tables import UNKNOWN, interval, number, words
from evaluation.planning.suites import PAPER_GAMES, TUNED_GAMES
from evaluation.scoring.stats import estimate, mean, normalised
from lantern.common.text import count
from lantern.errors import LanternError
from lantern.views.charts import Point, comparison_chart

PUBLISHED = {
    "nail": ("NAIL", "none"),
    "drrn": ("DRRN", "valid actions"),
    "tales_best_llm": ("TALES, best model", "none"),
    "best_published": ("Best published", "mixed"),
    "walkthrough_100_moves": (f"Walkthrough, {MOVES} moves", "knows the solution"),
}
NOTHING_YET = "Not measured yet."


def blocks(scores: Sequence[Score]) -> dict[str, str]:
    """The Markdown for each pair of markers, in the order of reading."""
    played = sorted({score.game for score in scores})
    untuned = [game for game in played if game not in TUNED_GAMES]
    others = [game for game in played if game in TUNED_GAMES and game not in PAPER_GAMES]
    groups = {"untuned": untuned, "tuned": [game for game in played if game in TUNED_GAMES]}
    new, paper, rest = (main_columns(scores, games) for games in (untuned, PAPER_GAMES, others))
    without_code = [column for column in paper if not column.first.used_code]
    with_code = [column for column in paper if column.first.used_code]
    searches = [column for column in paper if column.first.lookahead == "search"]
    return {
        "untuned": _section(new, untuned) if new else NOTHING_YET,
        "summary": _summary(without_code, PAPER_GAMES, published=True),
        "paper": _per_game(without_code, PAPER_GAMES, published=True),
        "code": _section(searches, PAPER_GAMES) if with_code else NOTHING_YET,
        "others": _section(rest, others) if rest else NOTHING_YET,
        "effort": _efforts(scores, groups),
        "method": _method(scores, groups) if scores else NOTHING_YET,
    }


def rewrite(page: str, new: Mapping[str, str]) -> str:
    """Replace what stands between each block's markers. A page with no markers gets them all."""
    is_new = "<!-- scores:" not in page
    for name, block in new.items():
        start, end = f"<!-- scores:{name} -->", f"<!-- /scores:{name} -->"
        if start not in page and end not in page:
            if not is_new:
                continue
            page = f"{page.rstrip()}\n\n{start}{end}\n".lstrip()
        before, _, rest = page.partition(start)
        old, found, after = rest.partition(end)
        if not found or "<!-- scores:" in old:
            raise LanternError(f"The results page needs {start} and then {end}. Restore them.")
        page = f"{before}{start}\n{block}\n{end}{after}"
    return page


def chart(scores: Sequence[Score]) -> str:
    """The paper's games, the best of Lantern's first. It holds published figures, so no code."""
    columns = [c for c in reversed(main_columns(scores, PAPER_GAMES)) if not c.first.used_code]
    shares = {column.name: {game: column.share(game) for game in PAPER_GAMES} for column in columns}
    for key in ("best_published", "walkthrough_100_moves"):
        shares[PUBLISHED[key][0]] = _published_shares(key, PAPER_GAMES)
    leading = next(iter(shares.values()))
    games = sorted(PAPER_GAMES, key=lambda game: -(leading[game] or 0))
    series = {
        name: {game: Point(share) for game in games if (share := found[game]) is not None}
        for name, found in shares.items()
    }
    title = f"Share of the maximum, tuned games (policy, look-ahead; {MOVES} moves; code not read)"
    return comparison_chart({name: found for name, found in series.items() if found}, title=title)


def _section(columns: Sequence[Column], games: Sequence[str]) -> str:
    return f"{_summary(columns, games)}\n\n{_per_game(columns, games)}"


def _summary(columns: Sequence[Column], games: Sequence[str], published: bool = False) -> str:
    rows = [
        [
            f"Lantern, {(first := column.first).policy}",
            first.lookahead,
            column.model,
            _mean_share(map(column.share, games)),
            interval(estimate(map(column.share, games), 0, 1), ".1%"),
            "yes" if first.used_code else "no",
            f"{first.effort:g}" if first.lookahead == "search" else UNKNOWN,
            str(first.max_steps),
            column.seeds,
            f"{len(column.finished(games))}/{len(column.trials)}",
        ]
        for column in columns
    ]
    heads = ["Agent", "Look-ahead", "Model", f"Mean of {count(len(games), 'game')}"]
    heads += ["95% interval", "Code read", "Effort", "Moves", "Seeds a game", "Finished"]
    for key, (name, regime) in PUBLISHED.items() if published else ():
        row = [name, regime, "", _mean_share(_published_shares(key, games).values())]
        rows.append(row + [""] * (len(heads) - len(row)))
    tuned = "were" if games[0] in TUNED_GAMES else "were not"
    note = (
        f"These games {tuned} used in tuning. The mean is of each game's share of its maximum, and "
        "the interval is over games."
    )
    if any("games)" in row[3] for row in rows):
        note += (
            " A mean of fewer games leaves out those with no finished trial or no known maximum,"
            " and compares only with a mean of the same games."
        )
    if any(column.first.lookahead == "search" for column in columns):
        note += " Look-ahead search tries moves in a copy of the game, and so sees the dice."
    return f"{table(heads, rows, left=3)}\n\n{note}"


def _per_game(columns: Sequence[Column], games: Sequence[str], published: bool = False) -> str:
    figures_of, keys = (read_published(), list(PUBLISHED)) if published else ({}, [])
    rows = []
    for game in games:
        theirs = figures_of.get(game, {})
        known = (trial.max_score for column in columns for trial in column.games.get(game, ()))
        figures = {key: points(float(theirs[key]) if theirs.get(key) else None) for key in keys}
        if holder := theirs.get("best_published_by"):
            figures["best_published"] += f" ({holder.replace(' best LLM', '')})"
        maximum = theirs.get("max") or points(next(filter(None, known), None))
        rows.append([game, maximum, *(column.cell(game) for column in columns), *figures.values()])
    means = [_mean_share(map(column.share, games)) for column in columns]
    means += [_mean_share(_published_shares(key, games).values()) for key in keys]
    heads = ["Game", "Max", *(column.name for column in columns), *(PUBLISHED[k][0] for k in keys)]
    note = (
        "Mean points. Lantern's columns name the policy and the look-ahead. Unless they say"
        f" otherwise: {MOVES} moves, effort 1, no model, code not read."
    )
    last = [["Mean normalised", "", *means], ["Seeds a game", "", *(c.seeds for c in columns)]]
    last[1] += [""] * len(keys)
    return f"{table(heads, [*rows, *last])}\n\n{note}{_footnotes(rows)}"


def _footnotes(rows: Sequence[Sequence[str]]) -> str:
    notes = (
        "† Some trials did not finish, and are left out.",
        "‡ Points from repeating a rewarded command are left out.",
    )
    return "".join(f" {n}" for n in notes if any(n[0] in cell for row in rows for cell in row))


def _efforts(scores: Sequence[Score], groups: Mapping[str, Sequence[str]]) -> str:
    found = (
        _effort(alike, group)
        for group, games in groups.items()
        for alike in by_effort(columns_of(scores, games))
    )
    return "\n\n".join(filter(None, found)) or NOTHING_YET


def _effort(efforts: Sequence[Column], group: str) -> str:
    """Only games and seeds that every effort finished, so that the columns can be compared."""
    played = [{(t.game, t.seed) for t in column.finished(column.games)} for column in efforts]
    if len(efforts) < 2 or not (shared := set.intersection(*played)):
        return ""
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
    first = paired[0].first
    note = (
        f"{group.capitalize()} games; {first.policy} at look-ahead {first.lookahead}; "
        f"model: {paired[0].model}; code {'read' if first.used_code else 'not read'}; "
        f"{first.max_steps} moves; seeds a game: {paired[0].seeds}, the same at each effort."
    )
    return f"{table(heads, rows)}\n\n{escaped(note)}{_footnotes(rows)}"


def _method(scores: Sequence[Score], groups: Mapping[str, Sequence[str]]) -> str:
    rows, unfinished = [], []
    for group, games in groups.items():
        for column in columns_of(scores, games):
            done = column.finished(column.games)
            rows.append(
                [
                    column.name,
                    f"{len(column.games)} {group}",
                    ", ".join(sorted({trial.code for trial in column.trials})),
                    f"{len(done)}/{len(column.trials)}",
                    number(mean(trial.rooms for trial in done)),
                    number(mean(t.model_moves if t.model else 0 for t in done), ".0f"),
                    number(mean(trial.simulated_commands for trial in done), ",.0f"),
                    number(mean(trial.wall_seconds for trial in done)),
                    number(max((trial.wall_seconds for trial in done), default=None)),
                    number(mean(trial.cpu_seconds for trial in done)),
                    number(max((trial.peak_memory_mb for trial in done), default=None), ",.0f"),
                ]
            )
            unfinished += [
                f"{t.game} ({column.name}, seed {t.seed}): {words(t.outcome)}. "
                f"Its score so far, {points(t.score)}, is in no mean."
                for t in column.trials
                if t.outcome != "finished"
            ]
    heads = ["Policy, look-ahead", "Games", "Playing code", "Finished", "Rooms", "Moves by model"]
    heads += ["Simulated commands", "Seconds", "Most seconds", "CPU seconds", "Most memory, MB"]
    seeds = Counter(score.seed for score in scores)
    facts = [
        "Figures are means for one run, start-up included, unless they say most.",
        f"Seeds, the most used first: {', '.join(str(seed) for seed, _ in seeds.most_common())}.",
        f"Hardware: {'; '.join(sorted({score.hardware for score in scores}))}.",
        *unfinished,
    ]
    for kind in sorted({kind for score in scores for kind in score.flags}):
        flagged = sorted({score.game for score in scores if kind in score.flags})
        facts.append(f"The referee's flag {kind}: {', '.join(flagged)}.")
    return table(heads, rows, left=3) + "\n\n" + "\n".join(f"- {escaped(f)}" for f in facts)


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
