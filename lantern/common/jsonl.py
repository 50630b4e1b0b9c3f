"""Finding the records of a JSON Lines file, however an editor has spaced or indented them."""

import json
import re
from collections.abc import Iterator

_BETWEEN_RECORDS = re.compile(r"[\s\ufeff\x1a]*")


def json_values(text: str) -> Iterator[tuple[int, int, object]]:
    """Each value after its line and its offset. Where there is no JSON, None, and that is all."""
    decoder, start, end, line = json.JSONDecoder(), 0, 0, 1
    while (gap := _BETWEEN_RECORDS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            value, end = None, len(text)
        yield line, start, value
