"""A story file that has been checked and is safe to hand to the emulator.

The emulator exits the whole process when it dislikes a file, so every fault that can be seen
from outside is found here first.
"""

import hashlib
import struct
from dataclasses import dataclass, field
from pathlib import Path

from lantern.common.files import FileTooLargeError, read_capped
from lantern.errors import LanternError

MAX_STORY_BYTES = 1024**2  # twice what the Z-machine can address, to allow for padding
MAX_FILE_BYTES = 64 * 1024**2  # a Blorb also holds pictures and sounds
HEADER_BYTES = 64
LENGTH_UNIT = {3: 2, 4: 4, 5: 4, 8: 8}
"""The Z-machine versions that can be played, and the unit in which each states its length."""

_WANTED = "Give a .z3, .z4, .z5, .z8 or .zblorb file."
_TOO_BIG = f"is too big for a story: the limit is {MAX_FILE_BYTES >> 20} MiB."
_FETCH_AGAIN = "Fetch a fresh copy."


@dataclass(frozen=True)
class Story:
    """Z-code, and the name that it goes by."""

    name: str
    data: bytes = field(repr=False)

    @property
    def md5(self) -> str:
        """The hash by which Jericho knows a story."""
        return hashlib.md5(self.data, usedforsecurity=False).hexdigest()

    @property
    def notice(self) -> str:
        """A warning if the file's checksum is wrong. Such a story can still be played."""
        units, checksum = struct.unpack_from(">2H", self.data, 0x1A)
        length = units * LENGTH_UNIT.get(self.data[0], 0)
        if not length or sum(self.data[HEADER_BYTES:length]) % 0x10000 == checksum:
            return ""
        return "This story file's checksum is wrong. If the game misbehaves, fetch a fresh copy."


class _Fault(Exception):
    """The rest of a sentence that begins with the file's name."""


def read_story(path: Path) -> Story:
    """Read and check a story file or a Blorb, whatever its name."""
    label = repr(str(path))
    try:
        if path.is_dir():
            raise LanternError(f"{label} is a folder. Name a story in it, or set GAMES_DIR to it.")
        if path.exists() and not path.is_file():
            raise LanternError(f"{label} is not an ordinary file. {_WANTED}")
        contents = read_capped(path, MAX_FILE_BYTES)
    except FileTooLargeError:
        raise LanternError(f"{label} {_TOO_BIG}") from None
    except OSError as error:
        raise LanternError(f"Cannot read {label}: {error.strerror}. Check the path.") from None
    return parse_story(path.stem.lower(), contents, label)


def parse_story(name: str, contents: bytes, label: str | None = None) -> Story:
    """Check a file's contents. Z-code is kept byte for byte, so that its hash is unchanged."""
    try:
        if len(contents) > MAX_FILE_BYTES:
            raise _Fault(_TOO_BIG)
        is_blorb = contents[:4] == b"FORM" and contents[8:12] == b"IFRS"
        code = _code_in_blorb(contents) if is_blorb else contents
        _check_kind(code)
        _check_header(code)
    except _Fault as fault:
        raise LanternError(f"{label or repr(name)} {fault}") from None
    return Story(name, code)


def _code_in_blorb(blorb: bytes) -> bytes:
    """Find the game among a Blorb's chunks. Each is a type, a length and an even-sized body."""
    at = 12
    for _ in range(100_000):
        if at + 8 > len(blorb):
            break
        kind, length = struct.unpack_from(">4sI", blorb, at)
        at += 8
        if kind in (b"ZCOD", b"GLUL") and at + length <= len(blorb):
            return blorb[at : at + length]
        at += length + length % 2
    if len(blorb) < 8 + int.from_bytes(blorb[4:8], "big"):
        raise _Fault(f"is a Blorb that has been cut short. {_FETCH_AGAIN}")
    raise _Fault(f"is a Blorb with no story in it. {_WANTED}")


def _check_kind(code: bytes) -> None:
    if not code:
        raise _Fault(f"is empty. {_FETCH_AGAIN}")
    if code.startswith(b"Glul"):
        raise _Fault(f"is a Glulx story, which Jericho cannot run. {_WANTED}")
    if code[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise _Fault("is a web page, not a story. Download the raw file that the page links to.")
    if code.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise _Fault("is an archive. Unpack it, and give the story file inside.")
    if code.startswith(b"version https://git-lfs"):
        raise _Fault("is a Git LFS pointer, not a story. Run `git lfs pull`.")
    if code[0] in (1, 2, 6, 7):
        raise _Fault(f"looks like Z-machine version {code[0]}, which is not supported. {_WANTED}")
    if code[0] not in LENGTH_UNIT:
        raise _Fault(f"is not a Z-machine story. {_WANTED}")
    if len(code) > MAX_STORY_BYTES:
        raise _Fault(f"is too big for a story: Z-code is at most {MAX_STORY_BYTES >> 20} MiB.")


def _check_header(code: bytes) -> None:
    """The layout is in section 11 of the Z-Machine Standards Document."""
    if len(code) < HEADER_BYTES:
        raise _Fault(f"has been cut short: it has only {len(code)} bytes. {_FETCH_AGAIN}")
    (units,) = struct.unpack_from(">H", code, 0x1A)
    length = units * LENGTH_UNIT[code[0]] or len(code)  # the earliest stories state neither
    if len(code) < length:
        raise _Fault(f"has been cut short: it has {len(code)} of {length} bytes. {_FETCH_AGAIN}")
    start, dictionary, objects, variables, static = struct.unpack_from(">5H", code, 0x06)
    if not all(HEADER_BYTES <= at < length for at in (start, dictionary, objects, variables)):
        raise _Fault(f"is damaged: its header points outside the story. {_FETCH_AGAIN}")
    if not max(objects, variables) < static <= length:
        raise _Fault(f"is damaged: its tables lie outside its writable memory. {_FETCH_AGAIN}")
