"""Every file that can be made of a sweep."""

import re
from collections.abc import Iterator
from pathlib import Path

from evaluation.files import replace_file
from evaluation.output import charts
from evaluation.output.data_files import as_csv, as_json
from evaluation.output.markdown import as_markdown
from evaluation.output.report import as_html
from evaluation.output.transcript import as_text
from evaluation.scoring.summary import SweepSummary
from lantern.common.text import numbered
from lantern.errors import LanternError

_FORMATS = {kind: kind for kind in (".json", ".md", ".csv", ".html", ".svg", ".txt")}
_FORMATS |= {".markdown": ".md", ".htm": ".html"}


def format_of(path: Path, otherwise: str) -> str:
    return _FORMATS.get(path.suffix.lower(), otherwise)


def render(kind: str, summary: SweepSummary, folder: Path, with_prompts: bool) -> str:
    """The text of a file of this kind that is to lie in `folder`."""
    match kind:
        case ".md":
            return as_markdown(summary, folder)
        case ".csv":
            return as_csv(summary)
        case ".html":
            return as_html(summary, folder, with_prompts)
        case ".txt":
            return "\n\n".join(text for _, text in _transcripts(summary, with_prompts))
        case ".svg":
            if chart := charts.comparison(summary):
                return chart
            raise LanternError("There is no chart: no finished trial has a score and a maximum.")
    return as_json(summary)


def write_all(summary: SweepSummary, folder: Path, with_prompts: bool) -> Path:
    """Write the reports, the charts and the transcripts. Returns the report for a browser."""
    drawn = {
        f"{game.replace('/', '-')}-by-move": chart for game, chart in charts.curves(summary).items()
    }
    for name, chart in {"scores": charts.comparison(summary), **drawn}.items():
        if chart:
            replace_file(folder / "charts" / f"{name}.svg", chart)
    names, texts = zip(*_transcripts(summary, with_prompts), strict=True)
    for name, text in zip(numbered(map(_slug, names)), texts, strict=True):
        replace_file(folder / "transcripts" / f"{name}.txt", text)
    for kind in (".md", ".html"):
        replace_file(folder / f"report{kind}", render(kind, summary, folder, with_prompts))
    return folder / "report.html"


def _transcripts(summary: SweepSummary, with_prompts: bool) -> Iterator[tuple[str, str]]:
    for row in summary.rows:
        for number, trial in enumerate(row.trials, 1):
            yield f"{row.game}-{row.label[:120]}-{number}", as_text(row.label, trial, with_prompts)


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower(), flags=re.ASCII).strip("-")
