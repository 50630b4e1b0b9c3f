"""The tables, as plain text cells, that the terminal and the report both show."""

from collections import defaultdict
from dataclasses import dataclass

from evaluation.records import Trial
from evaluation.scoring.stats import Estimate
from evaluation.scoring.summary import Group, Summary
from lantern.common.text import count

UNKNOWN = "-"


@dataclass(frozen=True)
class Table:
    """Columns named in `numeric` are aligned right."""

    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    numeric: range = range(0)
    note: str = ""


def tables(summary: Summary) -> list[Table]:
    """Every table that has something to say, in the order of reading."""
    several = len(summary.rows) > 1
    found = [
        *([_leaderboard(summary)] if several else []),
        _scores(summary),
        _comparisons(summary),
        _failures(summary),
        _flags(summary),
        _costs(summary),
    ]
    return [table for table in found if table.rows]


def headline(summary: Summary) -> str:
    total = len(summary.trials)
    failed = sum(standing.failed for standing in summary.standings)
    lost = sum(standing.model_lost for standing in summary.standings)
    flagged = sum(standing.flagged for standing in summary.standings)
    return (
        f"{total - failed - lost} of {total} trials finished, {failed} failed, "
        f"{lost} lost their model; {flagged} flagged."
    )


def conditions(summary: Summary) -> str:
    seeds = ", ".join(map(str, summary.seeds[:5]))
    more = f" and {len(summary.seeds) - 5} more" if len(summary.seeds) > 5 else ""
    return f"At most {summary.max_steps} moves a trial. Seeds: {seeds}{more}."


def number(value: float | None, form: str = ",.1f") -> str:
    return UNKNOWN if value is None else format(value, form)


def reached(trial: Trial) -> str:
    run = trial.measured
    if not run:
        return UNKNOWN
    return f"score {number(run.score, 'd')}, {count(run.rooms, 'room')}, {count(run.moves, 'move')}"


def _leaderboard(summary: Summary) -> Table:
    one_game = len(summary.games) == 1
    return Table(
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


def _scores(summary: Summary) -> Table:
    return Table(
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
        "Means of finished trials, as the referee replayed them. Max is the game's maximum.",
    )


def _comparisons(summary: Summary) -> Table:
    overall = any(pair.game is None for pair in summary.comparisons)
    baseline = summary.comparisons[0].baseline if summary.comparisons else ""
    return Table(
        "Paired comparison",
        ("Game", "Entrant", "Difference", "95% interval", "Won-tied-lost", "Verdict"),
        [
            (
                pair.game or "all games",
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
        + (" For all games the score is normalised, and each game is one pair." if overall else ""),
    )


def _failures(summary: Summary) -> Table:
    return Table(
        "Trials left out of the means",
        ("Game", "Entrant", "Trial", "Outcome", "Reached", "Cause"),
        [
            (row.game, row.label, str(n), words(t.outcome), reached(t), t.error or "")
            for row in summary.rows
            for n, t in enumerate(row.trials, 1)
            if t.outcome != "finished"
        ],
    )


def _flags(summary: Summary) -> Table:
    trials: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    for row in summary.rows:
        for n, trial in enumerate(row.trials, 1):
            for flag in trial.flags:
                trials[row.game, row.label, words(flag.kind), flag.detail].append(str(n))
    return Table(
        "Flags",
        ("Game", "Entrant", "Trials", "Flag", "Detail"),
        [(*key[:2], ", ".join(numbers), *key[2:]) for key, numbers in trials.items()],
    )


def _costs(summary: Summary) -> Table:
    forms = {"moves": ".0f", "model_moves": ".0f", "simulated_commands": ",.0f"}
    forms |= {"tokens": ",.0f", "wall_seconds": ".1f"}
    return Table(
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
            "Tokens",
            "Seconds",
        ),
        [
            (
                *(row.game, row.label, row.policy, row.lookahead, row.read_code),
                with_temperature(row.model, row.entrant.temperature),
                *(number(row.means[name], form) for name, form in forms.items()),
            )
            for row in summary.rows
        ],
        range(6, 11),
        "Means for one trial. By model: the moves that the model chose. Only a Lantern reports "
        "more than its moves and seconds.",
    )


def with_temperature(model: str, temperature: float) -> str:
    """The course's temperature, 0, goes without saying."""
    return f"{model} at temperature {temperature:g}" if temperature and model != "none" else model


def words(name: str) -> str:
    return name.replace("_", " ")


def _finished(group: Group) -> str:
    return f"{len(group.finished)}/{len(group.trials)}"


def interval(found: Estimate | None, form: str) -> str:
    if found is None or found.low is None:
        return UNKNOWN
    return f"{number(found.low, form)} to {number(found.high, form)}"
