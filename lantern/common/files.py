"""Reading and writing files. A failure raises `OSError`, and the caller words the message."""

import errno
import json
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

_BETWEEN_RECORDS = re.compile(r"[\s\ufeff\x1a]*")


class FileTooLargeError(OSError):
    """The file is over its limit, which `strerror` states."""


def read_capped(path: Path, limit: int) -> bytes:
    """Read a file, or raise `FileTooLargeError` as soon as it proves longer than `limit`."""
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        size = f"{limit >> 20} MiB" if limit % 2**20 == 0 else f"{limit:,} bytes"
        raise FileTooLargeError(errno.EFBIG, f"it is over the limit of {size}", str(path))
    return data


def write_atomically(path: Path, data: bytes) -> None:
    """Write the file whole or not at all. Its folder is created, and a symbolic link is kept."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        path.write_bytes(data)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.write_bytes(data)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def json_values(text: str) -> Iterator[tuple[int, int, object]]:
    """Yield the line, offset and value of each record in a JSON Lines file, however it is spaced.

    At the first text that is not JSON, yield None as the value and stop.
    """
    decoder, start, end, line = json.JSONDecoder(), 0, 0, 1
    while (gap := _BETWEEN_RECORDS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            value, end = None, len(text)
        yield line, start, value
