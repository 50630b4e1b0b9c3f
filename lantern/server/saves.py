"""Saved games on disk. A save is the story's hash, the seed, the commands and the notes."""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from itertools import chain, count
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from filelock import FileLock
from pydantic import AwareDatetime, Field

from lantern.common.files import read_capped, write_atomically
from lantern.errors import LanternError
from lantern.protocol import GameMap, Record
from lantern.server import wording
from lantern.server.playthrough import Playthrough
from lantern.server.records import Conditions, Refusal, SaveSummary

AUTOSAVE = "autosave"
MAX_SAVES = 100
"""Each story may have this many named saves, and as many autosaves."""
MAX_NAME_CHARACTERS = 60
MAX_SAVE_BYTES = 2**20
_VERSION = 1
_LOCK_SECONDS = 10


class Save(Record):
    """A saved game. Random events are seeded, so replaying the commands restores it exactly."""

    format: Literal["lantern-save"] = "lantern-save"
    version: int = Field(default=_VERSION, ge=1)
    saved_at: AwareDatetime
    game: str
    story_md5: str
    game_seed: int
    score: int | None
    location: str
    game_over: bool = False
    notes: tuple[str, ...]
    commands: tuple[str, ...]
    conditions: Conditions | None = None
    """None in a save by Lantern 0.2.0, which has none of the fields below either."""
    chosen_by: tuple[str, ...] = ()
    simulated_commands: int = 0
    map: GameMap | None = None
    """Everything that the player has mapped, including on moves that were taken back."""
    goal: str = ""
    old_turns: int | None = None
    """How many turns, counting the opening, were typed by the rules of Lantern 0.3.0. Files of
    that release and earlier ones have None here, which means every turn."""

    @classmethod
    def of(cls, game: Playthrough) -> "Save":
        return cls(
            saved_at=datetime.now(timezone.utc),
            game=game.engine.story.name,
            story_md5=game.engine.story.md5,
            game_seed=game.engine.seed,
            score=game.latest.score,
            location=game.latest.location,
            game_over=game.latest.game_over,
            notes=game.notebook.notes,
            commands=game.commands,
            conditions=game.conditions,
            chosen_by=tuple(game.chosen_by),
            simulated_commands=game.simulator.simulated,
            map=game.atlas.as_map(),
            goal=game.goal,
            old_turns=game.engine.old_turns,
        )

    def leads_to(self, later: "Save") -> bool:
        """Whether `later` is this same game with more moves played."""
        is_same_game = (self.story_md5, self.game_seed) == (later.story_md5, later.game_seed)
        return (
            is_same_game and self.commands == later.commands[: len(self.commands)] != later.commands
        )


class SaveFile(NamedTuple):
    path: Path
    save: Save

    @property
    def name(self) -> str:
        return unquote(self.path.stem)

    @property
    def summary(self) -> SaveSummary:
        return SaveSummary(name=self.name, moves=len(self.save.commands), **dict(self.save))


class Saves:
    """One player's saves, as `FOLDER/STORY/NAME.json`. Several processes may share them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def listing(self, game: str | None = None) -> list[SaveFile]:
        """Every save that can be read, or those of one story, newest first."""
        found = []
        for path in self._files():
            with suppress(LanternError):
                found.append(_read(path))
        wanted = (file for file in found if game in (None, file.save.game))
        return sorted(wanted, key=lambda file: file.save.saved_at, reverse=True)

    def unreadable(self) -> list[str]:
        """A sentence for each file that looks like a save and cannot be used."""
        problems = []
        for path in self._files():
            try:
                _read(path)
            except LanternError as error:
                problems.append(str(error))
        return problems

    def find(self, name: str) -> list[SaveFile]:
        """Each story's save of that name, newest first."""
        files = self.listing()
        if named := [file for file in files if _key(file.name) == _key(name)]:
            return named
        for path in self._files():
            if _key(unquote(path.stem)) == _key(name):
                _read(path)  # which says what is wrong with it
        # Lantern 0.2.0 left the punctuation out of a file's name.
        old_key = "-".join(re.findall(r"\w+", unicodedata.normalize("NFKC", _key(name)).casefold()))
        return [file for file in files if not file.save.conditions and file.name == old_key]

    def free_name(self, name: str) -> str:
        """The name, with a number after it if a save has it already."""
        taken = {_key(file.name) for file in self.listing()}
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        return next(free for free in names if _key(free) not in taken)

    def write(self, name: str, save: Save, replace: bool) -> SaveSummary:
        """Write a named save. It may replace only a save from the same story file."""
        if not 0 < len(_key(name)) <= MAX_NAME_CHARACTERS or is_autosave(name):
            raise LanternError(
                f"Give the save a name of 1 to {MAX_NAME_CHARACTERS} characters, other than "
                f"{AUTOSAVE!r}, such as 'before the bridge'."
            )
        with self._locked():
            named = [file for file in self.listing(save.game) if not is_autosave(file.name)]
            old = next((file for file in named if _key(file.name) == _key(name)), None)
            if old and old.save.story_md5 != save.story_md5:
                raise LanternError(
                    f"A save of another story file called {save.game!r} has that name. "
                    "Give this one another name."
                )
            if old and not replace:
                raise Refusal("name_taken", f"There is already a save {wording.save(old.summary)}.")
            if old is None and len(named) >= MAX_SAVES:
                raise LanternError(
                    f"This story has {MAX_SAVES} saves already: give the name of one to replace."
                )
            path = old.path if old else self._path(save.game, name)
            if old is None and path.exists():
                raise LanternError(f"Another file is called {path.name!r}: give another name.")
            written = _write(path, save)
        return written.summary.model_copy(update={"replaced": old and old.summary})

    def autosave(self, save: Save, own: SaveFile | None) -> tuple[SaveFile, list[str]]:
        """Write a game to its own autosave. Returns the file, and any news for the player.

        `own` is the file as this game last wrote it. If that has been deleted or changed by
        something else, or the game has no file yet, it gets a new one.
        """
        with self._locked():
            with suppress(LanternError):
                if own and _read(own.path) == own:
                    return _write(own.path, save), []
            numbers = (re.fullmatch(rf"{AUTOSAVE}-(\d+)", path.stem) for path in self._files())
            name = f"{AUTOSAVE}-{1 + max((int(n[1]) for n in numbers if n), default=0)}"
            older = [file for file in self.listing(save.game) if is_autosave(file.name)]
            written = _write(self._path(save.game, name), save)
            if len(older) < MAX_SAVES:
                return written, []

            def worth(file: SaveFile) -> tuple[bool, int]:
                is_continued = any(file.save.leads_to(other.save) for other in (written, *older))
                return not is_continued, len(file.save.commands)

            spare = min(reversed(older), key=worth)
            spare.path.unlink()
            deleted = wording.save(spare.summary)
            return written, [f"A story keeps {MAX_SAVES} autosaves, so {deleted} was deleted."]

    def put_back(self, name: str, save: Save) -> None:
        """Write a browser's copy of a save that has gone from the disk, if there is room."""
        with self._locked():
            path = self._path(save.game, name)
            alike = [f for f in self.listing(save.game) if is_autosave(f.name) == is_autosave(name)]
            if len(alike) < MAX_SAVES and not path.exists():
                _write(path, save)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / ".lock", timeout=_LOCK_SECONDS):
                for draft in self._folder.glob("*/.*.part"):  # left by a writer that was killed
                    draft.unlink()
                yield
        except OSError as error:
            raise LanternError(
                f"The game goes on, but could not be saved ({error.strerror or 'locked'}): "
                "SAVES_DIR must be a folder that can be written to, with space in it."
            ) from None

    def _files(self) -> list[Path]:
        try:
            return sorted(p for p in self._folder.glob("*/[!.]*.[jJ][sS][oO][nN]") if p.is_file())
        except OSError:
            return []

    def _path(self, game: str, name: str) -> Path:
        return self._folder / _file_name(game[:MAX_NAME_CHARACTERS]) / f"{_file_name(name)}.json"


def is_autosave(name: str) -> bool:
    return bool(re.fullmatch(rf"{AUTOSAVE}(-\d+)?", _key(name)))


def _key(name: str) -> str:
    """One name for `Before the troll`, `before-the-troll` and `before-the-troll.json`."""
    plain = unicodedata.normalize("NFC", name).lower().strip().removesuffix(".json")
    return "-".join(plain.split())


def _file_name(name: str) -> str:
    """Escape the characters that a file system refuses, so that different names stay different."""
    unsafe = r'^[.@]|[\x00-\x1f/\\:*?"<>|%]'
    return re.sub(unsafe, lambda found: f"%{ord(found[0]):02X}", _key(name)) or "story"


def _write(path: Path, save: Save) -> SaveFile:
    data = f"{save.model_dump_json(indent=1)}\n".encode()
    if len(data) > MAX_SAVE_BYTES:
        raise LanternError(f"This game is too long to save: the limit is {MAX_SAVE_BYTES:,} B.")
    write_atomically(path, data)
    return SaveFile(path, save)


def _read(path: Path) -> SaveFile:
    try:
        fields = json.loads(read_capped(path, MAX_SAVE_BYTES))
        if fields["version"] <= _VERSION:
            return SaveFile(path, Save.model_validate(fields))
        cause = "was written by a newer Lantern: upgrade to open it"
    except OSError as error:
        cause = f"cannot be read ({error.strerror}): choose another save"
    except (ValueError, TypeError, KeyError, RecursionError):
        cause = "is damaged, or is not a Lantern save: delete it, or choose another"
    raise LanternError(f"The file {f'{path.parent.name}/{path.name}'!r} {cause}.")
