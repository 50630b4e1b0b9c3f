"""Find a story by its name, title or path, and download it if it is not on this machine.

A download is checked against the hash that Jericho knows. Jericho's records have no titles, so
they are listed here.
"""

import base64
import contextlib
import difflib
import hashlib
import os
import re
import time
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lantern.common.files import write_atomically
from lantern.engine.story import LENGTH_UNIT, MAX_STORY_BYTES, Story, parse_story, read_story
from lantern.errors import LanternError
from lantern.settings import PROJECT_DIR, Settings

TITLES = {
    "905": "9:05",
    "acorncourt": "The Acorn Court",
    "advent": "Adventure: Colossal Cave",
    "adventureland": "Adventureland",
    "afflicted": "Afflicted",
    "anchor": "Anchorhead",
    "awaken": "The Awakening",
    "balances": "Balances",
    "ballyhoo": "Ballyhoo",
    "curses": "Curses",
    "cutthroat": "Cutthroats",
    "deephome": "Deephome",
    "detective": "Detective",
    "dragon": "Dragon Adventure",
    "enchanter": "Enchanter",
    "enter": "The Enterprise Incidents",
    "gold": "Goldilocks is a FOX!",
    "hhgg": "The Hitchhiker's Guide to the Galaxy",
    "hollywood": "Hollywood Hijinx",
    "huntdark": "Hunter, in Darkness",
    "infidel": "Infidel",
    "inhumane": "Inhumane",
    "jewel": "The Jewel of Knowledge",
    "karn": "Return to Karn",
    "library": "All Quiet on the Library Front",
    "loose": "Mother Loose",
    "lostpig": "Lost Pig",
    "ludicorp": "The Ludicorp Mystery",
    "lurking": "The Lurking Horror",
    "moonlit": "The Moonlit Tower",
    "murdac": "Monsters of Murdac",
    "night": "Night at the Computer Center",
    "omniquest": "OMNIquest",
    "partyfoul": "Party Foul",
    "pentari": "Pentari",
    "planetfall": "Planetfall",
    "plundered": "Plundered Hearts",
    "reverb": "Reverberations",
    "seastalker": "Seastalker",
    "sherbet": "The Meteor, the Stone and a Long Glass of Sherbet",
    "sherlock": "Sherlock: The Riddle of the Crown Jewels",
    "skerry": "The Light at Grumble Skerry",
    "snacktime": "Snack Time!",
    "sorcerer": "Sorcerer",
    "spellbrkr": "Spellbreaker",
    "spirit": "SpiritWrak",
    "temple": "The Temple",
    "theatre": "Theatre",
    "trinity": "Trinity",
    "tryst205": "Tryst of Fate",
    "weapon": "The Weapon",
    "wishbringer": "Wishbringer",
    "yomomma": "Raising the Flag on Mount Yo Momma",
    "zenon": "Escape from the Starship Zenon",
    "zork1": "Zork I: The Great Underground Empire",
    "zork2": "Zork II: The Wizard of Frobozz",
    "zork3": "Zork III: The Dungeon Master",
    "ztuu": "Zork: The Undiscovered Underground",
}


BUNDLED_NAME = "skerry"
BUNDLED_FILE = PROJECT_DIR / "lantern" / "stories" / f"{BUNDLED_NAME}.b64"
COURSE_FOLDER = Path("z-machine-games-master", "jericho-game-suite")
SUFFIXES = (".z3", ".z4", ".z5", ".z8", ".zblorb", ".zlb", ".blorb", ".blb", ".dat")
MAX_NAME_CHARACTERS = 255
_NUMERALS = {
    word: str(number)
    for words in ("i ii iii iv v vi vii viii ix", "one two three four five six seven eight nine")
    for number, word in enumerate(words.split(), 1)
}


TIMEOUT_SECONDS = 20


def title_of(name: str) -> str:
    """The story's title, or its name if the title is not known."""
    return TITLES.get(name, name)


def find_story(game: str, settings: Settings) -> Story:
    """Open the story at a path, or else the story with that name. Empty means the bundled one."""
    path = Path(os.path.expanduser(game))
    if os.path.isfile(path):
        return read_story(path)
    if "/" not in game:
        return find_story_by_name(game, settings)
    if os.path.exists(path):
        return read_story(path)  # says why a folder or a device will not do
    neighbours = [file.name for file in _stories_in(path.parent)]
    hint = _suggestion(path.name, neighbours) or "Check the path."
    raise LanternError(f"There is no file {game[-MAX_NAME_CHARACTERS:]!r}. {hint}")


def find_story_by_name(name: str, settings: Settings) -> Story:
    """Open a story by name only. Use this for callers who must not be able to read any path."""
    if "/" in name or "\\" in name or len(name) > MAX_NAME_CHARACTERS:
        raise LanternError(f"Give a story's name, such as {BUNDLED_NAME}, and not a path.")
    if not name.strip():
        return bundled_story()
    files = list(_all_files(settings))
    key = _meant(name, {_key(file.name) for file in files})
    same_name = [file for file in files if _key(file.name) == key]
    if same_name:
        exact = [file for file in same_name if name.strip() in (file.name, file.stem)]
        beside = [file for file in exact if file.parent == same_name[0].parent]
        file = (beside or same_name)[0]
        return bundled_story() if file == BUNDLED_FILE else read_story(file)
    if settings.games_dir and not os.path.isdir(settings.games_dir):
        raise LanternError(
            f"Cannot look for {name!r}: GAMES_DIR, {str(settings.games_dir)!r}, is not a folder. "
            "Correct it or leave it unset."
        )
    if wanted := downloads().get(key):
        return fetch(wanted, settings)
    hint = _suggestion(name, [*list_stories(settings), *downloads()])
    hint = hint or _suggestion(name, TITLES.values())
    raise LanternError(
        f"There is no story called {name!r}. {hint or 'list_games or `lantern games` lists them.'}"
    )


def list_stories(settings: Settings) -> list[str]:
    """The names of the stories on this machine: the bundled one, then the rest in order."""
    return sorted(story_files(settings), key=lambda name: (name != BUNDLED_NAME, name))


def catalogue(settings: Settings) -> dict[str, Literal["here", "fetch"]]:
    """The stories on this machine, then those that can be fetched."""
    here = list_stories(settings)
    missing = [] if settings.games_url == "off" else sorted(downloads().keys() - set(here))
    return {name: "here" if name in here else "fetch" for name in [*here, *missing]}


def story_files(settings: Settings) -> dict[str, Path]:
    """The file that each name on this machine stands for."""
    found: dict[str, Path] = {}
    for file in _all_files(settings):
        found.setdefault(file.stem.lower(), file)
    return found


def bundled_story() -> Story:
    """The story that comes with Lantern. It is kept as base64, since a Space takes no binaries."""
    return parse_story(BUNDLED_NAME, base64.b64decode(BUNDLED_FILE.read_bytes()))


def _all_files(settings: Settings) -> Iterator[Path]:
    """Every story file, in the order in which a name is looked up."""
    if settings.games_dir:
        yield from _stories_in(settings.games_dir)
    for start in (Path.cwd(), PROJECT_DIR):
        for folder in (start, *start.parents):
            yield from _stories_in(folder / COURSE_FOLDER)
    yield BUNDLED_FILE
    yield from _stories_in(settings.games_cache)


def _stories_in(folder: Path) -> list[Path]:
    try:
        return [file for file in sorted(folder.iterdir()) if _looks_like_a_story(file)]
    except (OSError, ValueError):
        return []


def _looks_like_a_story(file: Path) -> bool:
    if file.name.startswith(".") or not os.path.isfile(file):
        return False
    if file.suffix or not os.access(file, os.R_OK):
        return file.suffix.lower() in SUFFIXES
    with file.open("rb") as contents:
        start = contents.read(4)
    return start == b"FORM" or (start != b"" and start[0] in LENGTH_UNIT)


def _key(name: str) -> str:
    """One spelling for `Lost Pig`, `LOSTPIG.Z8` and `lostpig`, with or without accents."""
    stem, suffix = os.path.splitext(name.strip().casefold())
    if suffix not in (*SUFFIXES, BUNDLED_FILE.suffix):
        stem += suffix
    return "".join(c for c in unicodedata.normalize("NFKD", stem) if c.isalnum()) or stem


def _meant(name: str, available: set[str]) -> str:
    """Find the story that a name or a title means. A file's name takes priority over a title."""
    if _key(name) in available:
        return _key(name)
    wanted = _title_key(name)
    for known, title in TITLES.items():
        head, _, subtitle = title.partition(": ")
        is_series = any(other.startswith(f"{head} I") for other in TITLES.values())
        if wanted in map(_title_key, filter(None, [title, subtitle, "" if is_series else head])):
            return known
    return next((k for k in (wanted, f"the{wanted}") if k in available), _key(name))


def _title_key(title: str) -> str:
    """One spelling for `The Quest II`, `quest two` and `quest2`."""
    words = re.findall(r"\w+", title.casefold())
    words = words[1:] if words[:1] == ["the"] else words
    return _key(" ".join(_NUMERALS.get(word, word) for word in words))


def _suggestion(name: str, known: Iterable[str]) -> str:
    by_key = {_key(other): other for other in known}
    first_of_series = [key for key in by_key if key == f"{_key(name)}1"]
    nearest = first_of_series or difflib.get_close_matches(_title_key(name), by_key, n=1)
    return f"Did you mean {by_key[nearest[0]]!r}?" if nearest else ""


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
    """Download a file, and give up if it is too large or takes too long.

    urllib is not used, because it finds no certificates under python.org's Python for macOS.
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
