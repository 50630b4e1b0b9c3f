"""Read a `.env` file as people really save it, or say which line is wrong."""

import io
import os
import re
from collections.abc import Collection
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from lantern.common.files import read_capped
from lantern.common.text import STRAIGHT_QUOTES, decode
from lantern.errors import LanternError

MAX_BYTES = 1024**2

# Word processors and web pages put these in place of quotes and spaces.
_PLAIN = STRAIGHT_QUOTES | str.maketrans("\u00a0", " ", "\ufeff\u200b")


def read_env_file(path: Path, names: Collection[str]) -> dict[str, str]:
    """The file's variables, named in capitals.

    The file may belong to another program too, so a malformed line is an error only if it
    mentions one of `names`. No message quotes a line, which might hold a token.
    """
    if not os.path.isfile(path):
        return {}
    mention = re.compile(rf"^[^#=\n]*?(?<![\w.-])({'|'.join(names)})(?![\w.-])", re.I | re.M)
    sound = []
    for binding in parse_stream(io.StringIO(_text_of(path))):
        line = binding.original.string
        named = mention.search(line if binding.error else binding.key or "")
        if named and (binding.value is None or named[1] != binding.key):
            raise LanternError(
                f"{path}: cannot read the line for {named[1].upper()}. "
                f"Write it as {named[1].upper()}=value, and close any quotes."
            )
        if named and "\ufffd" in (binding.value or ""):
            raise LanternError(f"{path}: {named[1].upper()} is not UTF-8. Save the file as UTF-8.")
        if not binding.error:
            sound.append(line)
    values = dotenv_values(stream=io.StringIO("".join(sound)))
    return {name.upper(): value for name, value in values.items() if value is not None}


def shield_fastmcp() -> None:
    """Keep FastMCP from reading `.env` as it is imported: one that is not UTF-8 would crash it."""
    os.environ.setdefault("FASTMCP_ENV_FILE", os.devnull)


def _text_of(path: Path) -> str:
    try:
        text = decode(read_capped(path, MAX_BYTES))
    except OSError as error:
        raise LanternError(f"Cannot read {path}: {error.strerror}. Fix or remove it.") from None
    if "\0" in text:
        raise LanternError(f"{path} is not plain text. Save it as plain text in UTF-8.")
    return re.sub(r"\r\n?", "\n", text).translate(_PLAIN)
