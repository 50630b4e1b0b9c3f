"""One HTML file that needs no network and runs no script."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from evaluation.output import tables
from evaluation.records import Trial
from evaluation.scoring.summary import Summary
from lantern.common.game_map import RoomMap
from lantern.protocol import Move
from lantern.views.charts import Curve, Point, comparison_chart, score_curves
from lantern.views.map import legend_html, map_svg

MOST_CHARTED = 7
"""More entrants than this cannot be told apart in a chart, so the best are drawn."""


def as_html(summary: Summary) -> str:
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    best = {standing.label for standing in summary.standings[:MOST_CHARTED]}
    labels = list(dict.fromkeys(row.label for row in summary.rows if row.label in best))
    return pages.get_template("report.html.jinja").render(
        summary=summary,
        text=tables,
        charted=len(labels),
        comparison=_comparison(summary, labels),
        curves=[_curves(summary, game, labels) for game in summary.games],
        map_of=_map,
        map_legend=legend_html(),
        turns_of=_turns,
    )


def _comparison(summary: Summary, labels: Sequence[str]) -> str:
    series: dict[str, dict[str, Point]] = {label: {} for label in labels}
    for row in summary.rows:
        if row.label in series and (share := row.normalised):
            series[row.label][row.game] = Point(share.mean, share.low, share.high)
    if not any(series.values()):
        return ""
    return comparison_chart(series, title="Mean share of the maximum score, with its 95% interval")


def _curves(summary: Summary, game: str, labels: Sequence[str]) -> str:
    # An empty curve for each label gives an entrant the same colour in every chart.
    curves = [Curve(label, ()) for label in labels]
    for row in summary.rows:
        if row.game == game and row.label in labels:
            known = (run for run in row.measured if run.score is not None)
            curves += [Curve(row.label, _scores(run.transcript)) for run in known]
    if len(curves) == len(labels):
        return ""
    return score_curves(curves, title=game, moves=summary.max_steps)


def _scores(transcript: Sequence[Move]) -> list[int]:
    """The score after each move. One that could not be replayed leaves it as it was."""
    scores: list[int] = []
    for move in transcript:
        scores += scores[-1:] * (move.moves - len(scores))
        scores.append(move.score or 0)
    return scores


def _map(transcript: Sequence[Move]) -> str:
    return map_svg(RoomMap.of(transcript[0], transcript[1:]).as_map())


def _turns(trial: Trial) -> list[tuple[Move, str]]:
    """Each move, with the thought that the agent gave for it."""
    thoughts = dict(enumerate(trial.account.thoughts, 1))
    moves = trial.measured.transcript if trial.measured else ()
    return [(move, thoughts.get(move.moves, "")) for move in moves]
