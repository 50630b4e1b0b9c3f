"""Fetch one of Jericho's games into the user's cache, checked against the hash Jericho knows."""

import contextlib
import hashlib
import http.client
import tempfile
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from lantern.engine.story import MAX_STORY_BYTES, Story, parse_story
from lantern.errors import LanternError
from lantern.settings import Settings

TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Download:
    """A story that can be fetched."""

    name: str
    file: str
    md5: str


def downloads() -> dict[str, Download]:
    """Jericho's games by name. Only their names and hashes are read from its records."""
    from jericho.defines import BINDINGS_DICT  # slow to import, and seldom needed

    return {
        game["name"]: Download(game["name"], game["rom"], md5)
        for md5, game in BINDINGS_DICT.items()
    }


def fetch(wanted: Download, settings: Settings) -> Story:
    """Download the story and keep it in the cache. Nothing is kept unless its hash is right."""

    def failure(reason: str) -> LanternError:
        return LanternError(
            f"{wanted.file} is not on this machine, and {reason}. "
            f"Put it in {settings.games_cache}, or set GAMES_DIR to a folder that has it."
        )

    if settings.games_url == "off":
        raise failure("downloads are off (GAMES_URL)")
    try:
        contents = _get(f"{settings.games_url.rstrip('/')}/{wanted.file}")
    except urllib.error.HTTPError as error:
        error.close()
        raise failure(f"its download failed (HTTP {error.code})") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", error)
        detail = getattr(cause, "strerror", None) or type(cause).__name__
        raise failure(f"its download failed ({detail})") from None
    if hashlib.md5(contents, usedforsecurity=False).hexdigest() != wanted.md5:
        raise failure("its download was corrupt (the MD5 is not the one that Jericho knows)")
    with contextlib.suppress(OSError):  # without a cache the game can still be played
        _keep(contents, settings.games_cache / wanted.file)
    return parse_story(wanted.name, contents)


def _get(url: str) -> bytes:
    """Read the reply, giving up on one that is endless in size or in time."""
    deadline = time.monotonic() + 3 * TIMEOUT_SECONDS
    contents = b""
    with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as reply:
        while len(contents) <= MAX_STORY_BYTES and (piece := reply.read1(65536)):
            contents += piece
            if time.monotonic() > deadline:
                raise TimeoutError
    return contents


def _keep(contents: bytes, path: Path) -> None:
    """Write the file whole or not at all: parallel trials may be fetching the same story."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(contents)
        draft.replace(path)
