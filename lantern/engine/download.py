"""Fetch one of Jericho's games into the user's cache, checked against the hash Jericho knows."""

import contextlib
import hashlib
import time
from dataclasses import dataclass

from lantern.common.files import write_atomically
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
    except OSError as error:
        raise failure(f"its download failed ({error})") from None
    if hashlib.md5(contents, usedforsecurity=False).hexdigest() != wanted.md5:
        raise failure("its download was corrupt (the MD5 is not the one that Jericho knows)")
    with contextlib.suppress(OSError):  # without a cache the game can still be played
        write_atomically(settings.games_cache / wanted.file, contents)
    return parse_story(wanted.name, contents)


def _get(url: str) -> bytes:
    """Read the reply, giving up on one that is endless in size or in time.

    Unlike urllib, this client finds certificates under python.org's Python for macOS.
    """
    try:
        import httpx2 as httpx
    except ImportError:  # huggingface_hub 1 brings it under its old name
        import httpx  # type: ignore[no-redef]

    deadline = time.monotonic() + 3 * TIMEOUT_SECONDS
    contents = bytearray()
    plain = {"Accept-Encoding": "identity"}
    try:
        with httpx.stream(
            "GET", url, headers=plain, timeout=TIMEOUT_SECONDS, follow_redirects=True
        ) as reply:
            if not reply.is_success:
                raise OSError(f"HTTP {reply.status_code}")
            for piece in reply.iter_raw():
                contents += piece
                if len(contents) > MAX_STORY_BYTES:
                    break
                if time.monotonic() > deadline:
                    raise OSError("it took too long")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:
        raise OSError(str(error)[:100] or type(error).__name__) from None
    return bytes(contents)
