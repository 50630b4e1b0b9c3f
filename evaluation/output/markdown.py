"""Tables in Markdown. Whatever is in a cell stays text."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from evaluation.output.tables import Link, conditions, headline, tables
from evaluation.scoring.summary import SweepSummary
from lantern.common.text import printable


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are aligned left, and the rest right."""
    return _table(heads, ([escaped(cell) for cell in row] for row in rows), range(left, len(heads)))


def as_markdown(summary: SweepSummary, folder: Path = Path()) -> str:
    """Every table of a report, with links that hold for a file in `folder`."""

    def cell(text: str) -> str:
        return f"[trace]({text.address(folder)})" if isinstance(text, Link) else escaped(text)

    parts = [escaped(f"{headline(summary)} {conditions(summary)}")]
    for each in tables(summary):
        rows = ([cell(text) for text in row] for row in each.rows)
        parts += [f"## {each.title}", _table(each.columns, rows, each.numeric), escaped(each.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def escaped(text: str) -> str:
    return re.sub(r"([\\|<>*`\[\]])", r"\\\1", " ".join(printable(text).split()))


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]], numeric: range) -> str:
    rule = ["--:" if index in numeric else "---" for index in range(len(heads))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [[*map(escaped, heads)], rule, *rows])
