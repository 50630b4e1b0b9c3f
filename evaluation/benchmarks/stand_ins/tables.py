"""The stand-ins' results, and the share of the gap to the walkthrough that each closes."""

from collections.abc import Iterable, Mapping, Sequence

from evaluation.output import markdown
from lantern.protocol import Lookahead, Record

ALONE = "alone"


class StandInRun(Record):
    """One run, with its conditions."""

    game: str
    stand_in: str
    lookahead: Lookahead
    effort: float
    read_code: bool
    max_calls: int | None
    moves: int
    seed: int
    score: int
    max_score: int
    walkthrough: int
    """The walkthrough's score after as many moves."""
    calls: int
    tokens: int
    simulated_commands: int
    surveys: float = 1
    """Its search, as a multiple of the survey. For "alone", the multiple of the effort it had."""
    cpu_seconds: float
    stop_reason: str


def gap_closed(
    results: Sequence[StandInRun], stand_in: str, games: Iterable[str], less_losses: bool
) -> float | None:
    """Summed in normalised points, over the games in which the walkthrough is ahead.

    `less_losses` takes off the points by which the stand-in is behind "alone" in the other games.
    """
    by_run = {(result.game, result.stand_in): result for result in results}
    closed = gap = 0.0
    for game in games:
        alone, helped = by_run.get((game, ALONE)), by_run.get((game, stand_in))
        if alone and helped and alone.walkthrough > alone.score:
            closed += (helped.score - alone.score) / alone.max_score
            gap += (alone.walkthrough - alone.score) / alone.max_score
        elif alone and helped and less_losses:
            closed -= max(0, alone.score - helped.score) / alone.max_score
    return closed / gap if gap else None


def _share_of_walkthrough(results: Sequence[StandInRun]) -> float:
    had = sum(min(result.score, result.walkthrough) / result.max_score for result in results)
    return had / (sum(result.walkthrough / result.max_score for result in results) or 1)


def table(results: Sequence[StandInRun], groups: Mapping[str, Sequence[str]]) -> str:
    """Markdown: a row for each game, and for each group of games the gap closed."""
    by_run = {(result.game, result.stand_in): result for result in results}
    names = list(dict.fromkeys(result.stand_in for result in results))
    rows = []
    for game, any_run in {result.game: result for result in results}.items():
        scores = (str(run.score) if (run := by_run.get((game, name))) else "" for name in names)
        rows.append([game, str(any_run.max_score), str(any_run.walkthrough), *scores])
    for label, games in groups.items():
        for measure, less_losses in (("Gap closed", False), ("Less losses elsewhere", True)):
            shares = [
                None if name == ALONE else gap_closed(results, name, games, less_losses)
                for name in names
            ]
            if any(share is not None for share in shares):
                cells = ("" if share is None else f"{share:.0%}" for share in shares)
                rows.append([f"{measure}, {label}", "", "", *cells])
    columns = [[result for result in results if result.stand_in == name] for name in names]
    for label, cell in {
        "Mean share of the maximum": lambda c: (
            f"{sum(r.score / r.max_score for r in c) / len(c):.1%}"
        ),
        "Share of the walkthrough's points": lambda c: f"{_share_of_walkthrough(c):.0%}",
        "Mean commands simulated": lambda c: f"{sum(r.simulated_commands for r in c) // len(c):,}",
        "Most calls": lambda c: str(max(r.calls for r in c)),
        "Most tokens, estimated": lambda c: f"{max(r.tokens for r in c):,}",
        "Mean CPU seconds": lambda c: f"{sum(r.cpu_seconds for r in c) / len(c):.0f}",
    }.items():
        rows.append([label, "", "", *map(cell, columns)])
    return markdown.table(["Game", "Maximum", "Walkthrough", *names], rows)
