"""A sweep's charts, as SVG."""

from collections.abc import Sequence

from evaluation.scoring.summary import SweepSummary
from lantern.protocol import Move
from lantern.views.charts import Curve, Point, comparison_chart, score_curves

MOST_CHARTED = 7
"""More entrants than this cannot be told apart in a chart, so the best are drawn."""


def comparison(summary: SweepSummary) -> str:
    """Each entrant in each game. Empty if no maximum is known."""
    series: dict[str, dict[str, Point]] = {label: {} for label in _labels(summary)}
    for row in summary.rows:
        if row.label in series and (share := row.normalised):
            series[row.label][row.game] = Point(share.mean, share.low, share.high)
    if not any(series.values()):
        return ""
    return comparison_chart(series, title="Mean share of the maximum score, with its 95% interval")


def curves(summary: SweepSummary) -> dict[str, str]:
    """For each game with a score, the score after each move of each finished trial."""
    labels = _labels(summary)
    found: dict[str, list[Curve]] = {}
    for row in summary.rows:
        for run in row.measured if row.label in labels else ():
            if run.score is not None:
                found.setdefault(row.game, []).append(Curve(row.label, _scores(run.transcript)))
    colours = [Curve(label, ()) for label in labels]  # so that each keeps one in every chart
    return {
        game: score_curves(colours + own, title=game, moves=summary.max_steps)
        for game, own in found.items()
    }


def _labels(summary: SweepSummary) -> list[str]:
    best = {standing.label for standing in summary.standings[:MOST_CHARTED]}
    return list(dict.fromkeys(row.label for row in summary.rows if row.label in best))


def _scores(transcript: Sequence[Move]) -> list[int]:
    """A move that could not be replayed leaves the score as it was."""
    scores: list[int] = []
    for move in transcript:
        scores += scores[-1:] * (move.moves - len(scores))
        scores.append(move.score or 0)
    return scores
