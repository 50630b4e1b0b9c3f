"""The jobs that the worker can be asked to do. Each is a function, so that it can be pickled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lantern.engine.forks import allow_cpu, in_fork
from lantern.engine.turn import GameTurn, HaltedError, Scene

if TYPE_CHECKING:
    from lantern.engine.game import Game

Report = Callable[[float, str], None]
"""Takes the fraction of a job that is done, and a few words on it."""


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
    """The turn after so many moves, or None if going back did not give the same position."""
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
    """A story that has ended answers no `inventory`, so that is read from its objects."""
    story, player = game.emulator.story, game.reader.player()
    if not player:
        return Scene("", "")
    names = [name for obj in story.descendants(player) if (name := story.name(obj).strip())]
    listed = "".join(f"\n  {name}" for name in names if not name.startswith("("))
    return Scene("", f"You are carrying:{listed}" if listed else "You are empty-handed.")
