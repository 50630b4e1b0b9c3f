"""Saved games on disk. A save is the story's hash, the seed, the commands and the notes."""

import json
import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, Field

from lantern.common.files import read_capped, write_atomically
from lantern.errors import LanternError
from lantern.protocol import Record
from lantern.server.playthrough import Playthrough
from lantern.server.records import SaveSummary

AUTOSAVE = "autosave"
AUTOSAVES_KEPT = 5
MAX_SAVES = 100
MAX_NAME_CHARACTERS = 60
MAX_SAVE_BYTES = 2**20
_VERSION = 1


class Save(Record):
    """The dice are seeded, so playing the commands again brings back the game and its map."""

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
            commands=tuple(move.action for move in game.played),
        )

    def summary(self, name: str) -> SaveSummary:
        return SaveSummary(name=name, moves=len(self.commands), **dict(self))


class Saves:
    """One player's saves, as `FOLDER/STORY/NAME.json`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def listing(self) -> list[SaveSummary]:
        """Every save that can be read, newest first."""
        found = []
        for path in self._files():
            with suppress(LanternError):
                found.append(_read(path).summary(path.stem))
        return sorted(found, key=lambda save: save.saved_at, reverse=True)

    def read(self, name: str, game: str) -> Save:
        """The save of that name: this story's, or else the only one."""
        named = [path for path in self._files() if slug(path.stem) == slug(name)]
        paths = [path for path in named if path.parent.name == slug(game)] or named
        if not paths:
            known = ", ".join(f"{save.name!r} ({save.game})" for save in self.listing()[:5])
            cure = f"send one such as {known}" if known else "save_game makes one"
            raise LanternError(f"There is no save called {name[:MAX_NAME_CHARACTERS]!r}: {cure}.")
        if len({path.parent for path in paths}) > 1:
            stories = " and ".join(path.parent.name for path in paths)
            raise LanternError(
                f"{stories} each have a save of that name: open one with new_game, then restore it."
            )
        return _read(next((path for path in paths if path.stem == name), paths[0]))

    def write(self, name: str, save: Save) -> SaveSummary:
        path = self._path(save.game, name)
        data = f"{save.model_dump_json(indent=1)}\n".encode()
        if len(data) > MAX_SAVE_BYTES:
            raise LanternError(f"This game is too long to save: the limit is {MAX_SAVE_BYTES:,} B.")
        try:
            is_new = not (is_autosave(name) or path.exists())
            if is_new and sum(not is_autosave(p.stem) for p in path.parent.glob("*")) >= MAX_SAVES:
                raise LanternError(
                    f"This story has {MAX_SAVES} saves already: send the name of one to replace."
                )
            write_atomically(path, data)
        except OSError as error:
            raise LanternError(
                f"The game could not be saved in {self._folder} ({error.strerror}): "
                "set SAVES_DIR to a folder that can be written to."
            ) from None
        return save.summary(path.stem)

    def new_autosave(self, game: str) -> str:
        """A name that no game has. The story's older autosaves give way, but never its longest."""
        numbers = [path.stem.rpartition("-")[2] for path in self._files() if is_autosave(path.stem)]
        older = [save for save in self.listing() if save.game == game and is_autosave(save.name)]
        for save in older[AUTOSAVES_KEPT - 1 :]:
            if save is not max(older, key=lambda other: other.moves):
                with suppress(OSError):
                    self._path(game, save.name).unlink()
        return f"{AUTOSAVE}-{1 + max((int(n) for n in numbers if n.isdecimal()), default=0)}"

    def _files(self) -> list[Path]:
        try:
            return sorted(path for path in self._folder.glob("*/*.json") if path.is_file())
        except OSError:
            return []

    def _path(self, game: str, name: str) -> Path:
        return self._folder / (slug(game) or "story") / f"{slug(name)}.json"


def slug(name: str) -> str:
    """One file name for `Before the troll`, `before-the-troll` and `before-the-troll.json`."""
    plain = unicodedata.normalize("NFKC", name).casefold().strip().removesuffix(".json")
    return "-".join(re.findall(r"\w+", plain))


def is_autosave(name: str) -> bool:
    return bool(re.fullmatch(rf"{AUTOSAVE}(-\d+)?", slug(name)))


def check_name(name: str) -> None:
    """Refuse a name that a player may not save under."""
    if not 0 < len(slug(name)) <= MAX_NAME_CHARACTERS or is_autosave(name):
        raise LanternError(
            f"Send a name of 1 to {MAX_NAME_CHARACTERS} letters or digits, other than "
            f"{AUTOSAVE!r}, such as 'before the bridge'."
        )


def _read(path: Path) -> Save:
    try:
        fields = json.loads(read_capped(path, MAX_SAVE_BYTES))
        if fields["version"] <= _VERSION:
            return Save.model_validate(fields)
        cause = "was written by a newer Lantern: upgrade, or"
    except OSError as error:
        cause = f"cannot be read ({error.strerror}):"
    except (ValueError, TypeError, KeyError, RecursionError):
        cause = "is damaged, or is not a Lantern save:"
    raise LanternError(f"The file {path.name!r} {cause} send the name of another save.")
