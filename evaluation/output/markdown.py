"""Tables in Markdown. Whatever is in a cell stays text."""

import re
from collections.abc import Iterable, Sequence


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are aligned left, and the rest right."""
    rule = ["---" if index < left else "--:" for index in range(len(heads))]
    return "\n".join(f"| {' | '.join(map(escaped, row))} |" for row in [heads, rule, *rows])


def escaped(text: str) -> str:
    return re.sub(r"([\\|<>*`\[\]])", r"\\\1", " ".join(text.split()))
