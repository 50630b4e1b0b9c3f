"""Routing, part five: harmless commands that make sense, for the moves that a route leaves over."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.engine import replies
from lantern.search.actions.candidates import KEYS
from lantern.search.actions.objects import things_in
from lantern.search.context import SearchContext
from lantern.search.simulation.positions import Position, is_question, room_of
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import Plan, Stop

_LOOKS_PER_STAY = 3


class SpareMoves:
    """Looks at things and walks about, going back on any move that leads into a trap."""

    def __init__(self, context: SearchContext, known: Knowledge) -> None:
        self._sandbox, self._finder, self._known = context.sandbox, context.finder, known
        self._directions = context.catalog.directions

    def after(self, trail: Plan, moves: int) -> Plan:
        """As many moves as can be found, up to `moves`, to follow a trail."""
        sandbox, best = self._sandbox, list[Stop]()
        for stop in trail:
            sandbox.type(stop.command)
            sandbox.keep()
        if sandbox.here.over:
            return ()
        played: list[Stop] = []
        stack = [self._steps(sandbox.here, trail, played)]
        dead_ends = 0
        with suppress(OutOfWorkError):
            while len(best) < moves:
                if step := next(stack[-1], None):
                    played.append(step[0])
                    stack.append(self._steps(step[1], trail, played))
                    if len(played) > len(best):
                        best, dead_ends = played.copy(), 0
                elif not played:
                    break
                else:  # a trap may be sprung long before it closes, so go back further each time
                    dead_ends += 1
                    depth = max(0, len(played) - dead_ends)
                    del stack[depth + 1 :], played[depth:]
        return tuple(best)

    def _steps(
        self, here: Position, trail: Plan, played: list[Stop]
    ) -> Iterator[tuple[Stop, Position]]:
        """Each harmless move from a position, the most natural first."""
        sandbox = self._sandbox
        sandbox.go(here)
        for command in self._commands(here, (*trail, *played)):
            sandbox.go(here)
            sandbox.spend(0)
            reply = sandbox.type(command)
            is_understood = is_question(here.place) or not sandbox.rejected(reply)
            there = sandbox.keep()
            is_harmless = not there.over and there.score >= here.score
            is_harmless &= not (there.dark and there.place != here.place and not here.dark)
            in_vain = command in DIRECTION_WORDS and there.place == here.place
            if is_understood and is_harmless and not in_vain and not any(sandbox.ending()):
                yield Stop(here.place, command, there.place), there

    def _commands(self, here: Position, so_far: Plan) -> list[str]:
        if is_question(here.place):
            return KEYS
        known, recent = self._known, so_far[-_LOOKS_PER_STAY:]
        typed = {stop.command for stop in so_far}
        phrases = [] if here.dark else self._in_sight(here)
        looks = [c for phrase in phrases if (c := f"examine {phrase}") not in typed]
        arrivals = Counter(stop.to for stop in so_far if stop.moves)
        known_ways = sorted(known.ways.row(here.place), key=lambda way: arrivals[way[0]])
        ways = [command for _, command in known_ways if command in DIRECTION_WORDS]
        if arrivals[here.place] < 2 or not ways:
            refused = known.walls.row(here.place)
            ways[:0] = (way for way in self._directions if way not in refused and way not in ways)
        has_stayed = len(recent) == _LOOKS_PER_STAY and not any(stop.moves for stop in recent)
        first = [*ways, *looks[:2]] if has_stayed else [*looks[:2], *ways]
        return list(dict.fromkeys([*first, "wait", "look", "inventory", *self._directions]))

    def _in_sight(self, here: Position) -> list[str]:
        """What is carried, and what the room's description names, less the floor and its like."""
        sandbox, known = self._sandbox, self._known
        things, text = self._finder.survey(()), replies.readable(sandbox.look())
        room, player = room_of(here.place), sandbox.reader.player()
        nouns = things_in(
            text.partition("\n")[2], sandbox.story, sandbox.game.grammar, room, player
        )
        phrases = [t.phrase for t in things if t.held or t.phrase.split()[-1] in nouns]
        phrases += (word for word in known.scenery.row(here.place) if word in nouns)
        return [phrase for phrase in phrases if len(known.rooms_with.row(phrase)) < 3]
