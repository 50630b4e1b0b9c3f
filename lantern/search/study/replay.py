"""A copy of the real game after some commands, read just as the real one would be."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from lantern.common.game_commands import is_fair
from lantern.engine.forks import Fork, ForkDiedError, Note, allow_cpu
from lantern.engine.game import Game
from lantern.engine.menu_choice import choice_in
from lantern.engine.turn import GameTurn, HaltedError, Scene
from lantern.errors import LanternError

T = TypeVar("T")


def after(game: Game, commands: Sequence[str], work: Callable[[], T]) -> T | None:
    """The result of some work, done in a fork once the commands are played. None if it breaks."""

    def in_copy(_: Note) -> T | None:
        with suppress(HaltedError):
            for command in commands:
                allow_cpu()
                game.play(command)
            allow_cpu(0)
            return work()
        return None

    try:
        return Fork(in_copy).result()
    except ForkDiedError:
        return None


def can_play(turn: GameTurn, command: str) -> bool:
    try:
        if turn.in_menu:
            choice_in(command, turn.menu_entries)
    except LanternError:
        return False
    return is_fair(command, turn.awaiting_key, turn.in_menu)


class Played(NamedTuple):
    """The position before some commands and after each, and the scene after the last survived."""

    first_scene: Scene
    turns: list[GameTurn]
    scene: Scene


def play_in_copy(game: Game, way_there: Sequence[str], commands: Sequence[str]) -> Played | None:
    """The commands, as far as they can be played."""

    def play(count: int) -> Played:
        turns, first = [game.turn], game.scene()
        for command in commands[:count]:
            if game.turn.game_over or not can_play(game.turn, command):
                break
            allow_cpu()
            turns.append(game.play(command))
        return Played(first, turns, Scene("", "") if game.turn.game_over else game.scene())

    for count in range(len(commands), -1, -1):
        if played := after(game, way_there, partial(play, count)):
            if len(played.turns) > 1 and played.turns[-1].game_over:
                earlier = after(game, way_there, partial(play, len(played.turns) - 2))
                return played._replace(scene=(earlier or played).scene)
            return played
    return None
