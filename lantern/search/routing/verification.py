"""Playing a route exactly as the real game would, in a fresh fork, before it is offered."""

from contextlib import suppress
from functools import partial

from lantern.common.game_commands import DIRECTION_WORDS, is_fair, normalise
from lantern.common.replies import is_refusal
from lantern.engine.forks import Fork, ForkDiedError, Note, allow_cpu
from lantern.engine.game import Game
from lantern.engine.turn import HaltedError
from lantern.search.results import Waypoint
from lantern.search.state.plans import Plan


def verified(game: Game, trail: Plan, through_deaths: bool = False) -> tuple[Waypoint, ...]:
    """As much of a trail as can be played, even if a later move breaks the emulator.

    A death that the story forgives ends it too, unless `through_deaths`.
    """
    try:
        return Fork(partial(_play, game, trail, through_deaths)).result()
    except ForkDiedError as death:
        played = int(death.command or 0)
        return verified(game, trail[:played], through_deaths) if played else ()


def _play(game: Game, trail: Plan, through_deaths: bool, note: Note) -> tuple[Waypoint, ...]:
    route: list[Waypoint] = []
    score = game.turn.score or 0
    with suppress(HaltedError):
        for stop in trail:
            if not is_fair(stop.command, game.emulator.awaiting_key, game.turn.in_menu):
                break
            allow_cpu()
            note.write(str(len(route)))
            turn = game.play(stop.command)
            gained, score = (turn.score or 0) > score, turn.score or 0
            if ((turn.died and not through_deaths) or turn.game_over) and not (turn.won or gained):
                break
            is_walk = normalise(stop.command) in DIRECTION_WORDS
            in_vain = not (gained or turn.relocated) and (is_walk or is_refusal(turn.text))
            route.append(Waypoint(stop.command, score, turn.room, turn.room_name, in_vain))
            if turn.game_over:
                break
    return tuple(route)
