"""Small helpers for text that people read."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator

STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")

_BULLET = re.compile(r"^\s*(?:[-*\u2022>]+(?!\d)|\d{1,3}[.)](?!\d))\s*")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """The text as one line with no control character, which a terminal or XML could not show."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def plain(text: str) -> str:
    """The text without the control codes that a terminal would obey."""
    return _CONTROL.sub("", text)


def decode(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32. An invalid byte becomes U+FFFD."""
    return data.decode(json.detect_encoding(data), "replace")


def numbered(names: Iterable[str]) -> Iterator[str]:
    """The names, with a number after each that has come before: `Maze`, `Maze (2)`."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def without_bullet(line: str) -> str:
    return _BULLET.sub("", line)


def unquoted(text: str) -> str:
    """The text without the quotes around the whole of it, or a comma after them."""
    quoted = re.fullmatch(r"""(["'`])((?:(?!\1).)*)\1,?""", text.strip(), re.DOTALL)
    return (quoted[2] if quoted else text).strip()


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def clip(text: str, limit: int) -> str:
    """Shorten text to `limit` characters by cutting out its middle. Line breaks are kept."""
    text = text.strip()
    half = (limit - 5) // 2
    return text if len(text) <= limit else f"{text[:half]} ... {text[-half:]}"
