"""The tables, as plain text cells, that the terminal and the reports all show."""

import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from evaluation.planning.suites import TUNED_GAMES
from evaluation.records import Measurement, Trial
from evaluation.scoring.stats import FEWEST_FOR_A_VERDICT, Estimate
from evaluation.scoring.summary import Group, SweepSummary
from lantern.common.text import count
from lantern.protocol import Move

UNKNOWN = "-"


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
    found = [
        *([_leaderboard(summary)] if several else []),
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
    return (
        f"{total - failed - lost} of {total} trials finished, {failed} failed, "
        f"{lost} lost their model; {flagged} flagged."
    )


def conditions(summary: SweepSummary) -> str:
    seeds = ", ".join(map(str, summary.seeds[:5]))
    more = f" and {len(summary.seeds) - 5} more" if len(summary.seeds) > 5 else ""
    tuned = [game for game in summary.games if game in TUNED_GAMES]
    sentences = [f"At most {summary.max_steps} moves a trial. Seeds: {seeds}{more}."]
    if summary.without_repeats:
        sentences.append("Points from repeating a command are left out.")
    if tuned and any(trial.account.policy for trial in summary.trials):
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
                entry.label,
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
                interval(row.score, ".1f"),
                number(row.max_score, "d"),
                number(row.normalised.mean if row.normalised else None, ".1%"),
                number(row.means["rooms"]),
            )
            for row in summary.rows
        ],
        range(2, 9),
        "Means of finished trials, as the referee replayed them. Max is the game's maximum."
        + too_few * (fewest < FEWEST_FOR_A_VERDICT),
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
                interval(pair.difference, "+.1f" if pair.game else "+.1%"),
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
        tools, choosers = Counter[str](), Counter[str]()
        for trial in row.trials:
            tools.update(trial.account.tool_calls)
            choosers.update(filter(None, trial.account.chosen_by))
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
                with_temperature(row.model, row.entrant.temperature) + ", alone" * row.model_alone,
                *(number(row.means[name], form) for name, form in forms.items()),
            )
            for row in summary.rows
        ],
        range(6, 6 + len(forms)),
        "Means for one trial. By model: the moves that the model chose. Only a Lantern reports "
        "more than its moves and seconds.",
    )


def _effort(group: Group) -> str:
    return f", effort {group.entrant.effort:g}" if group.entrant.effort else ""


def with_temperature(model: str, temperature: float) -> str:
    """The course's temperature, 0, goes without saying."""
    return f"{model} at temperature {temperature:g}" if temperature and model != "none" else model


def words(name: str) -> str:
    return name.replace("_", " ")


def _finished(group: Group) -> str:
    return f"{len(group.finished)}/{len(group.trials)}"


def interval(found: Estimate | None, form: str) -> str:
    if found is None or found.low is None:
        return "too few" if found else UNKNOWN
    return f"{number(found.low, form)} to {number(found.high, form)}"
