"""One HTML file that needs no network and runs no script."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from evaluation.output import charts, tables
from evaluation.output.transcript import rows_of
from evaluation.scoring.summary import SweepSummary
from lantern.common.game_map import RoomMap
from lantern.views.map import legend_html, map_svg


def as_html(summary: SweepSummary, folder: Path = Path(), with_prompts: bool = False) -> str:
    """The report, with links that hold for a file in `folder`."""
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("report.html.jinja").render(
        summary=summary,
        folder=folder,
        text=tables,
        charts=charts,
        map_of=lambda moves: map_svg(RoomMap.of(moves[0], moves[1:]).as_map()),
        map_legend=legend_html(),
        rows_of=lambda trial: rows_of(trial, with_prompts),
    )
