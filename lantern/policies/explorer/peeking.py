"""The explorer's options when it may look one command ahead."""

from collections import Counter

from lantern.agent.policy import Context
from lantern.commands import DIRECTIONS, normalise
from lantern.policies.explorer.agenda import Agenda, Option
from lantern.protocol import Effect, Move, Status

POINTS, NEW_ROOM, DARK_ROOM, TAKING = 100.0, 10.0, 3.0, 11.0
OTHER_CHANGE, LETTING_GO, UNDOING = 4.0, 1.0, 0.2
_VERBS = {
    12.0: ("open", "unlock", "move", "search", "look", "turn on", "switch on", "light"),
    7.0: ("push", "pull", "press", "read", "examine", "wear", "stand", "exit", "kill", "attack"),
    UNDOING: ("close", "lock", "drop", "throw", "turn off", "switch off", "extinguish", "remove"),
}


class Peeking:
    """Values each valid action by what it would do, and by whether that has been seen before."""

    def __init__(self, context: Context, agenda: Agenda) -> None:
        self._tools, self._atlas, self._agenda = context.tools, context.atlas, agenda
        self._effects: dict[int | None, dict[str, Effect]] = {}
        self._fresh: set[int | None] = set()
        self._facts: set[int] = set()
        self._played: Counter[str] = Counter()

    async def options(self, status: Status) -> list[Option]:
        room = status.loc_id
        if room not in self._fresh:
            effects = (await self._tools.valid_actions()).effects
            self._effects[room] = {normalise(effect.action): effect for effect in effects}
            self._fresh.add(room)
            for command, effect in self._effects[room].items():
                if effect.moved and effect.loc_id is not None and not effect.died:
                    self._agenda.add_way(room, command, effect.loc_id)
        options = [self._value(c, effect, status) for c, effect in self._effects[room].items()]
        return [option for option in options if option]

    def observe(self, origin: int | None, move: Move) -> None:
        command = normalise(move.action)
        self._played[command] += 1
        effect = self._effects.get(origin, {}).pop(command, None)
        self._facts.update(effect.changes if effect else ())
        if not move.moved:
            self._fresh.discard(origin)
        self._fresh.discard(None)

    def _value(self, command: str, effect: Effect, status: Status) -> Option | None:
        if effect.died or effect.score_change < 0:
            return None
        if effect.score_change:
            return Option(POINTS + effect.score_change, command, "it scores")
        if effect.game_over:
            return None
        if effect.loc_id is not None and effect.loc_id not in self._atlas.places:
            return Option(NEW_ROOM, command, "it leads to a new room")
        if status.dark and effect.loc_id is not None:
            return Option(NEW_ROOM / 2, command, "it ends the darkness")
        if effect.moved:
            if effect.loc_id is None and command not in status.outcomes_here:
                return Option(DARK_ROOM, command, "it leads somewhere dark")
            return None
        if self._facts.issuperset(effect.changes):
            return None
        by_verb = (value for value, verbs in _VERBS.items() if command.startswith(verbs))
        value, reason = next(by_verb, OTHER_CHANGE), "it changes something new"
        if effect.gained:
            value, reason = TAKING, "it picks something up"
        elif effect.lost:
            value = min(value, LETTING_GO)
        repeats = 0 if command in DIRECTIONS else self._played[command]
        return Option(value / (1 + repeats) ** 2, command, reason)
