"""The jobs that the server sends to the worker, and the encoding of their results.

Each job is a plain function, so that it can be pickled. Results come back as JSON and never as
pickles, so that a story which takes over the worker cannot run code in the server.
"""

import dataclasses
import json
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lantern.engine.forks import allow_cpu, in_fork
from lantern.engine.turn import GameTurn, HaltedError, Scene

if TYPE_CHECKING:
    from lantern.engine.game import Game

Report = Callable[[float, str], None]
"""Takes the fraction of a job that is done, and a few words on it."""


MAX_BYTES = 32 * 1024**2
_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset, "dict": dict}
_RECORD_MODULES = (
    "lantern.engine.jobs",
    "lantern.engine.turn",
    "lantern.protocol",
    "lantern.search.",
    "lantern.study_protocol",
)


@dataclass(frozen=True)
class GameFacts:
    """What stays the same for a whole game, once any opening question has been answered."""

    seed: int
    max_score: int | None
    longest_command: int
    opening: GameTurn


def facts(game: "Game", _: Report) -> GameFacts:
    reader = game.reader
    return GameFacts(game.emulator.seed, reader.max_score, reader.longest_command, game.turn)


def play(commands: Sequence[str], game: "Game", _: Report) -> GameTurn:
    for command in commands:
        allow_cpu()
        game.play(command)
    return game.turn


def rewind(moves_kept: int, game: "Game", _: Report) -> GameTurn | None:
    """Go back to an earlier move. Returns None if replaying led to a different position."""
    return game.turn if game.rewind(moves_kept) else None


def peek(command: str, game: "Game", _: Report) -> GameTurn | None:
    """What a command would do; None if it would break the emulator."""

    def attempt() -> GameTurn | None:
        try:
            return game.play(command)
        except HaltedError:
            return None

    return in_fork(attempt, None)


def jericho_score(game: "Game", _: Report) -> tuple[int, int] | None:
    """The score and the maximum as Jericho reads them, if it knows the story."""
    emulator = game.emulator
    return (emulator.known_score(), emulator.known_max_score()) if emulator.known else None


def scene(game: "Game", _: Report) -> Scene:
    return game.scene()


def peek_line(commands: Sequence[str], game: "Game", _: Report) -> list[GameTurn]:
    """What these commands would do, up to the game's end. Empty if they break the emulator."""

    def attempt() -> list[GameTurn]:
        try:
            return [game.play(command) for command in commands if not game.turn.game_over]
        except HaltedError:
            return []

    return in_fork(attempt, [])


def final_scene(game: "Game", _: Report) -> Scene:
    """Read the inventory from the story's objects, because an ended story takes no commands."""
    story, player = game.emulator.story, game.reader.player()
    if not player:
        return Scene("", "")
    names = [name for obj in story.descendants(player) if (name := story.name(obj).strip())]
    listed = "".join(f"\n  {name}" for name in names if not name.startswith("("))
    return Scene("", f"You are carrying:{listed}" if listed else "You are empty-handed.")


def encode(value: object) -> bytes:
    """Encode a result as one line of JSON.

    It may hold plain values, containers, dataclasses, named tuples and pydantic models.
    """
    return json.dumps(_plain(value)).encode() + b"\n"


def decode(line: bytes, modules: Collection[str] = ()) -> Any:
    """Undo `encode`. Records may come from Lantern's modules of results, and from `modules`."""

    def build(tagged: dict[str, Any]) -> object:
        ((tag, contents),) = tagged.items()
        if tag in _CONTAINERS:
            return _CONTAINERS[tag](contents)
        module, _, name = tag.partition(":")
        if not (module.startswith(_RECORD_MODULES) or module in modules):
            raise ValueError(f"The worker may not send a {tag}.")
        kind = vars(sys.modules[module])[name]
        if not isinstance(kind, type) or kind.__module__ != module:
            raise ValueError(f"{tag} is not a record.")
        return kind(**dict(zip(_fields(kind), contents, strict=True)))

    return json.loads(line, object_hook=build)


def _plain(value: Any) -> Any:
    kind = type(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if kind is list:
        return [_plain(item) for item in value]
    if kind in _CONTAINERS.values():
        return {
            kind.__name__: [_plain(item) for item in (value.items() if kind is dict else value)]
        }
    return {
        f"{kind.__module__}:{kind.__name__}": [_plain(getattr(value, f)) for f in _fields(kind)]
    }


def _fields(kind: type) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    if names := getattr(kind, "_fields", None) or getattr(kind, "model_fields", None):
        return list(names)
    raise TypeError(f"A job cannot return a {kind.__name__}, which is not plain data.")
