"""A sweep's tables as plain cells, and how they look in a terminal and in Markdown."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lantern.common.text import count, printable
from lantern.evaluator.games import TALES_GAMES, TALES_MEANS, TUNED_GAMES, published
from lantern.evaluator.records import Measurement, Trial
from lantern.evaluator.summary import (
    FEWEST_FOR_A_VERDICT,
    Estimate,
    Group,
    SweepSummary,
    estimate,
    mean,
    normalised,
)
from lantern.protocol import Move

UNKNOWN = "-"
_HELPERS = {"rehearsal": "search", "route": "search"}
_UNLIKE_TALES = (
    "Where these rules still differ from those of TALES: the prompt is in our own words; the "
    "seeds differ; replies have no status line and are never cut short; keys are pressed for the "
    "model at a title page; and the first figure uses the story's own score, less repeated "
    "points. TALES uses Jericho's reading, so compare that column, and only over the same games."
)


class Link(str):
    """A cell that holds the path of a file."""

    def address(self, folder: Path) -> str:
        return quote(os.path.relpath(self, folder))


@dataclass(frozen=True)
class ResultTable:
    """Columns named in `numeric` are aligned right."""

    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    numeric: range = range(0)
    note: str = ""


def tables(summary: SweepSummary) -> list[ResultTable]:
    """Every table that has something to say, in the order of reading."""
    several = len(summary.rows) > 1
    first = [_leaderboard(summary)] if several else []
    found = [
        *(_beside_tales(summary) if summary.is_tales else first),
        _scores(summary),
        _comparisons(summary),
        _trials(summary),
        _partings(summary),
        _failures(summary),
        _flags(summary),
        _costs(summary),
        _tool_use(summary),
    ]
    return [table for table in found if table.rows]


def headline(summary: SweepSummary) -> str:
    total = len(summary.trials)
    failed = sum(standing.failed for standing in summary.standings)
    lost = sum(standing.model_lost for standing in summary.standings)
    flagged = sum(standing.flagged for standing in summary.standings)
    counts = (
        f"{total - failed - lost} of {total} trials finished, {failed} failed, "
        f"{lost} lost their model; {flagged} flagged."
    )
    return " ".join([counts, *(_who_earned(each) for each in summary.standings if each.was_helped)])


def _who_earned(group: Group) -> str:
    moves, points = group.choosers, sum((trial.gains for trial in group.trials), Counter[str]())
    helpers = (_HELPERS.get(by, by) for by in moves if by != "model")
    return (
        f"In {group.label}, the {' and the '.join(dict.fromkeys(helpers))} helped: the model chose "
        f"{moves['model']} of the {count(moves.total(), 'move')}, which earned "
        f"{points['model']} of the {count(points.total(), 'point')}."
    )


def conditions(summary: SweepSummary) -> str:
    seeds = ", ".join(map(str, summary.seeds[:5]))
    more = f" and {len(summary.seeds) - 5} more" if len(summary.seeds) > 5 else ""
    tuned = [game for game in summary.games if game in TUNED_GAMES]
    sentences = [f"At most {summary.max_steps} moves a trial. Seeds: {seeds}{more}."]
    if summary.is_tales:
        sentences.append("A game that ends is restarted, and the highest score reached counts.")
    if any(trial.measured and trial.measured.repeated_points for trial in summary.trials):
        sentences.append("Points that a story paid again for the same thing are left out.")
    if tuned and not summary.is_tales and any(trial.account.policy for trial in summary.trials):
        named = ", ".join(tuned) if len(tuned) < 8 else f"{len(tuned)} of these games"
        sentences.append(f"Lantern was tuned on {named}.")
    return " ".join(sentences)


def number(value: float | None, form: str = ",.1f") -> str:
    return UNKNOWN if value is None else format(value, form)


def reached(trial: Trial) -> str:
    run = trial.measured
    if not run:
        return UNKNOWN
    return f"score {number(run.score, 'd')}, {count(run.rooms, 'room')}, {count(run.moves, 'move')}"


def _leaderboard(summary: SweepSummary) -> ResultTable:
    one_game = len(summary.games) == 1
    return ResultTable(
        "Leaderboard",
        (
            "Rank",
            "Entrant",
            "Look-ahead",
            "Code read",
            "Score" if one_game else "Normalised",
            "Rooms",
            "Finished",
            "Flagged",
        ),
        [
            (
                number(entry.rank, "d"),
                f"{entry.label} (with help)" if entry.was_helped else entry.label,
                entry.lookahead,
                entry.read_code,
                number(entry.score) if one_game else number(entry.normalised, ".1%"),
                number(entry.rooms),
                _finished(entry),
                str(entry.flagged),
            )
            for entry in summary.standings
        ],
        range(4, 8),
        "By score, then rooms. An entrant needs a finished trial in every game to be ranked.",
    )


def _beside_tales(summary: SweepSummary) -> list[ResultTable]:
    """Each model's result beside the published ones, over all games and game by game."""
    means: list[tuple[str, ...]] = []
    games: list[tuple[str, ...]] = []
    models = Counter(entry.model for entry in summary.standings)
    for entry in summary.standings:
        name = entry.model if models[entry.model] == 1 else entry.label
        rows = [row for row in summary.rows if row.entrant == entry.entrant]
        own = estimate((row.normalised.mean for row in rows if row.normalised), 0, 1)
        jerichos = [
            mean(normalised(run.jericho_score, run.jericho_max_score) for run in row.measured)
            for row in rows
        ]
        is_whole = entry.rank is not None  # a mean that lacks some games would mislead
        means.append(
            (
                f"{name}, measured here",
                str(len(rows)),
                number(entry.normalised, ".1%"),
                interval(own if is_whole else None, ".1%", "games"),
                number(mean(jerichos) if is_whole and None not in jerichos else None, ".1%"),
            )
        )
        games += [
            (
                *(row.game, name, number(row.score.mean if row.score else None)),
                number(mean(run.jericho_score for run in row.measured)),
                number(mean(run.restarts for run in row.measured)),
                published().get(row.game, {}).get("tales_best_llm") or UNKNOWN,
            )
            for row in rows
        ]
    means += [
        (f"{model}, published", str(len(TALES_GAMES)), UNKNOWN, UNKNOWN, f"{share:.1%}")
        for model, share in TALES_MEANS.items()
    ]
    overall = ("Model", "Games", "By the story", "95% interval", "By Jericho")
    by_game = ("Game", "Model", "By the story", "By Jericho", "Restarts", "Best in TALES")
    note = "Mean points. The best model's points in TALES were estimated from a chart."
    return [
        ResultTable("Share of the maximum score", overall, means, range(1, 5), _UNLIKE_TALES),
        ResultTable("Highest score in each game", by_game, games, range(2, 6), note),
    ]


def _scores(summary: SweepSummary) -> ResultTable:
    fewest = min((row.score.n for row in summary.rows if row.score), default=FEWEST_FOR_A_VERDICT)
    too_few = f" With {count(fewest, 'seed')} there are too few to rely on: use -t 5 or more."
    return ResultTable(
        "Measured scores",
        ("Game", "Entrant", "Finished", "Mean", "SD", "95% interval", "Max", "Normalised", "Rooms"),
        [
            (
                row.game,
                row.label,
                _finished(row),
                number(row.score.mean if row.score else None),
                number(row.score.std if row.score else None),
                interval(row.score, ".1f", "seeds"),
                number(row.max_score, "d"),
                number(row.normalised.mean if row.normalised else None, ".1%"),
                number(row.means["rooms"]),
            )
            for row in summary.rows
        ],
        range(2, 9),
        "Means of finished trials, as the referee replayed them. Max is the game's maximum."
        + (too_few if fewest < FEWEST_FOR_A_VERDICT else ""),
    )


def _comparisons(summary: SweepSummary) -> ResultTable:
    overall = any(pair.game is None for pair in summary.comparisons)
    baseline = summary.comparisons[0].baseline if summary.comparisons else ""
    return ResultTable(
        "Paired comparison",
        ("Game", "Entrant", "Difference", "95% interval", "Won-tied-lost", "Verdict"),
        [
            (
                pair.scope,
                pair.label,
                number(pair.difference.mean, "+.1f" if pair.game else "+.1%"),
                interval(pair.difference, *(("+.1f", "seeds") if pair.game else ("+.1%", "games"))),
                f"{pair.wins}-{pair.ties}-{pair.losses}",
                pair.verdict,
            )
            for pair in summary.comparisons
        ],
        range(2, 5),
        f'Points ahead of "{baseline}", on the seeds that both finished.'
        + (
            " Over several games the score is normalised, and each game is one pair."
            if overall
            else ""
        ),
    )


def _trials(summary: SweepSummary) -> ResultTable:
    return ResultTable(
        "Trials",
        ("Game", "Entrant", "Ending", "Seed", "Score", "Rooms", "Moves", "By model", "Trace"),
        [
            (
                *(row.game, row.label, trial.ending, str(trial.setup.seed)),
                *(
                    number(getattr(trial.measured, n, None), "d")
                    for n in ("score", "rooms", "moves")
                ),
                number(trial.account.model_moves, "d"),
                Link(trial.trace) if trial.trace else UNKNOWN,
            )
            for row in summary.rows
            for trial in row.trials
        ],
        range(3, 8),
    )


def _partings(summary: SweepSummary) -> ResultTable:
    """For each entrant and game, the pair of trials whose scores differ most."""
    base = {(t.setup.game, t.setup.seed): t for row in summary.baseline for t in row.trials}
    found: list[tuple[str, ...]] = []
    for row in summary.rows:
        pairs = [
            (abs((theirs.measured.score or 0) - (ours.measured.score or 0)), a, b, theirs, ours)
            for ours in row.trials
            if ours.measured and (theirs := base.get((row.game, ours.setup.seed)))
            if theirs.measured
            for a, b in islice(_differing_moves(theirs.measured, ours.measured), 1)
        ]
        if pairs:
            _, a, b, theirs, ours = max(pairs, key=lambda pair: pair[0])
            traces = [str(trial.trace) for trial in (theirs, ours) if trial.trace]
            command = f"lantern replay {shlex.join(traces)}" if traces[1:] else UNKNOWN
            seed = str(ours.setup.seed)
            found.append((row.game, row.label, seed, str(b.moves), a.action, b.action, command))
    return ResultTable(
        "Where runs part",
        ("Game", "Entrant", "Seed", "Move", "Baseline played", "Entrant played", "Side by side"),
        found,
        range(2, 4),
        "In each game, the seed with the widest gap in score.",
    )


def _differing_moves(ours: Measurement, theirs: Measurement) -> Iterator[tuple[Move, Move]]:
    pairs = zip(ours.transcript, theirs.transcript, strict=False)
    return ((a, b) for a, b in pairs if a.action != b.action)


def _tool_use(summary: SweepSummary) -> ResultTable:
    rows: list[tuple[str, ...]] = []
    for row in summary.rows:
        tools = sum((Counter(trial.account.tool_calls) for trial in row.trials), Counter[str]())
        choosers = row.choosers
        cells = (", ".join(f"{k} {n}" for k, n in c.most_common()) for c in (tools, choosers))
        rows += [(row.game, row.label, *(cell or UNKNOWN for cell in cells))] if tools else []
    columns = ("Game", "Entrant", "Calls", "Moves chosen by")
    return ResultTable("Tool use", columns, rows, note="Totals over all trials.")


def _failures(summary: SweepSummary) -> ResultTable:
    return ResultTable(
        "Trials left out of the means",
        ("Game", "Entrant", "Trial", "Outcome", "Reached", "Cause"),
        [
            (row.game, row.label, str(n), words(t.outcome), reached(t), t.error or "")
            for row in summary.rows
            for n, t in enumerate(row.trials, 1)
            if t.outcome != "finished"
        ],
    )


def _flags(summary: SweepSummary) -> ResultTable:
    trials: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    for row in summary.rows:
        for n, trial in enumerate(row.trials, 1):
            for flag in trial.flags:
                trials[row.game, row.label, words(flag.kind), flag.detail].append(str(n))
    return ResultTable(
        "Flags",
        ("Game", "Entrant", "Trials", "Flag", "Detail"),
        [(*key[:2], ", ".join(numbers), *key[2:]) for key, numbers in trials.items()],
    )


def _costs(summary: SweepSummary) -> ResultTable:
    forms = {"moves": ".0f", "model_moves": ".0f", "simulated_commands": ",.0f"}
    is_split = all(t.account.tokens_in is not None for t in summary.trials if t.account.tokens)
    tokens = (
        {"tokens_in": "Tokens in", "tokens_out": "Tokens out"} if is_split else {"tokens": "Tokens"}
    )
    forms |= dict.fromkeys(["model_calls", *tokens], ",.0f") | {"wall_seconds": ".1f"}
    return ResultTable(
        "Conditions and costs",
        (
            "Game",
            "Entrant",
            "Policy",
            "Look-ahead",
            "Code read",
            "Model",
            "Moves",
            "By model",
            "Simulated",
            "Calls",
            *tokens.values(),
            "Seconds",
        ),
        [
            (
                *(row.game, row.label, row.policy, row.lookahead + _effort(row), row.read_code),
                _model(row),
                *(number(row.means[name], form) for name, form in forms.items()),
            )
            for row in summary.rows
        ],
        range(6, 6 + len(forms)),
        "These are means for one trial. By model counts the moves that the model chose. A "
        "submission that is not built on Lantern reports only its moves and seconds.",
    )


def _effort(group: Group) -> str:
    return f", effort {group.entrant.effort:g}" if group.entrant.effort else ""


def _model(group: Group) -> str:
    """The model's name, with its temperature unless that is the course's value of 0."""
    name, temperature = group.model, group.entrant.temperature
    name += f" at temperature {temperature:g}" if temperature and name != "none" else ""
    return f"{name}, alone" if group.model_alone else name


def words(name: str) -> str:
    return name.replace("_", " ")


def _finished(group: Group) -> str:
    return f"{len(group.finished)}/{len(group.trials)}"


def interval(found: Estimate | None, form: str, counted: str) -> str:
    """`counted` names what the mean is taken over, which is seeds or games."""
    if found is None or found.low is None:
        return f"too few {counted}" if found else UNKNOWN
    return f"{number(found.low, form)} to {number(found.high, form)}"


def show_summary(summary: SweepSummary, console: Console) -> None:
    for table in tables(summary):
        console.print()
        _show_table(table, console)
    console.print()
    console.print(plain(conditions(summary)))
    console.print(plain(headline(summary), "bold" if summary.all_finished else "bold red"))


def show_trial(trial: Trial, console: Console) -> None:
    setup, entrant = trial.setup, trial.setup.entrant
    code = "reading the code" if trial.read_code else None
    asked = [entrant.name, entrant.policy, entrant.lookahead, code, entrant.model]
    asked.append("alone" if entrant.model_alone else None)
    who = " ".join(filter(None, asked))
    line = f"{who}, {setup.game}, seed {setup.seed}: {trial.ending}; {reached(trial)}"
    console.print(plain(line, "" if trial.outcome == "finished" else "red"), soft_wrap=True)
    if trial.error:
        console.print(plain(trial.error, "red"), soft_wrap=True)


def plain(text: str, style: str = "") -> Text:
    return Text("\n".join(map(printable, text.split("\n"))), style)


def _show_table(table: ResultTable, console: Console) -> None:
    """Print a table. A game or entrant that every row shares is moved to the title."""
    shared = {
        index: table.rows[0][index]
        for index, name in enumerate(table.columns)
        if name in ("Game", "Entrant") and len({row[index] for row in table.rows}) == 1
    }
    paths = [i for i, name in enumerate(table.columns) if name in ("Trace", "Side by side")]
    shown = [index for index in range(len(table.columns)) if index not in [*shared, *paths]]
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index in shown:
        drawn.add_column(
            table.columns[index],
            justify="right" if index in table.numeric else "left",
            overflow="fold",
        )
    for row in table.rows:
        drawn.add_row(*(plain(row[index]) for index in shown))
    about = f" ({', '.join(shared.values())})" if shared else ""
    console.print(plain(table.title, "bold") + plain(about))
    console.print(drawn)
    for index in paths:  # below the table, where they stay whole and can be copied
        for number, row in enumerate(table.rows, 1):
            if row[index] != UNKNOWN:
                line = f"{table.columns[index]}, row {number}: {row[index]}"
                console.print(plain(line, "dim"), soft_wrap=True)
    if table.note:
        console.print(plain(table.note, "dim"))


def markdown_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column is aligned left, and the rest right."""
    return _table(heads, ([escaped(cell) for cell in row] for row in rows), range(1, len(heads)))


def as_markdown(summary: SweepSummary, folder: Path = Path()) -> str:
    """Every table of a report, in Markdown. Its links are relative to `folder`."""

    def cell(text: str) -> str:
        return f"[trace]({text.address(folder)})" if isinstance(text, Link) else escaped(text)

    parts = [escaped(f"{headline(summary)} {conditions(summary)}")]
    for each in tables(summary):
        rows = ([cell(text) for text in row] for row in each.rows)
        parts += [f"## {each.title}", _table(each.columns, rows, each.numeric), escaped(each.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def escaped(text: str) -> str:
    """Text that Markdown will show as it is."""
    return re.sub(
        r"([\\|<>*`\[\]~&$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(printable(text).split())
    )


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]], numeric: range) -> str:
    rule = ["--:" if index in numeric else "---" for index in range(len(heads))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [[*map(escaped, heads)], rule, *rows])
