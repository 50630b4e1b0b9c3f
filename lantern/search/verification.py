"""Playing commands exactly as the real game would, in a fresh fork, before they are offered."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from lantern.common.game_commands import is_fair
from lantern.engine.forks import Fork, ForkDiedError, Note, allow_cpu
from lantern.engine.game import Game
from lantern.engine.menu_choice import choice_in
from lantern.engine.turn import GameTurn, HaltedError
from lantern.errors import LanternError

T = TypeVar("T")


def play_in_copy(
    game: Game, commands: Sequence[str], then: Callable[[], T]
) -> tuple[list[GameTurn], T | None]:
    """The turn after each command that can be played, and what `then` returns after the last.

    If a command breaks the emulator, the turns before it are still returned.
    """

    def play(note: Note) -> tuple[list[GameTurn], T | None]:
        turns: list[GameTurn] = []
        with suppress(HaltedError):
            for command in commands:
                if not _can_play(game.turn, command):
                    break
                allow_cpu()
                note.write(str(len(turns)))
                turns.append(game.play(command))
            return turns, then()
        return turns, None

    try:
        return Fork(play).result()
    except ForkDiedError as death:
        played = int(death.command or 0)
        return play_in_copy(game, commands[:played], then) if commands else ([], None)


def verified(game: Game, commands: Sequence[str]) -> list[GameTurn]:
    """The turns of a route, up to any move that ends it for nothing or is paid a second time."""
    turns, score = play_in_copy(game, commands, lambda: None)[0], game.turn.score or 0
    for moves, turn in enumerate(turns):
        is_worth_it = turn.won or (turn.score or 0) > score
        if turn.repeated_points or ((turn.died or turn.game_over) and not is_worth_it):
            return turns[:moves]
        score = turn.score or 0
    return turns


def _can_play(turn: GameTurn, command: str) -> bool:
    try:
        if turn.in_menu:
            choice_in(command, turn.menu_entries)
    except LanternError:
        return False
    return not turn.game_over and is_fair(command, turn.awaiting_key, turn.in_menu)
