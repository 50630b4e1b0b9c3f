"""Which directions are worth a move, going by the text and by how guesses have fared."""

from collections import Counter
from collections.abc import Iterator

from lantern.agent.memory import RoomId, Ways
from lantern.common.game_commands import DIRECTIONS, OPPOSITE
from lantern.policies.explorer import cues
from lantern.policies.explorer.agenda import NAMED_EXIT, URGENT, AgendaItem, Notes
from lantern.protocol import Move

_COMPASS = frozenset(DIRECTIONS[:8])
_MOST_RETREATS = 3
_SECOND_TRY = 2.0
_TRUST = 4
"""The first estimate of a guess's chance weighs as much as this many real tries."""


class ExitGuesses:
    """Games differ in what they leave unsaid, so each kind of guess keeps its own record."""

    def __init__(self, ways: Ways) -> None:
        self._ways = ways
        self._tries: Counter[str] = Counter()
        self._finds: Counter[str] = Counter()
        self._last_room = ""

    def look(self, room: RoomId, notes: Notes, description: str) -> None:
        """Take in a room's description."""
        text = description.partition("\n")[2]
        if not notes.tried and not notes.exits:
            self._doubt_the_way_back(room, notes, text)
        notes.exits = {**cues.exits_in(text), **notes.exits}
        notes.exits_are_listed |= cues.lists_every_exit(text)
        self._last_room = description.lower()

    def record(self, notes: Notes, way: str, move: Move) -> None:
        """Take in the first try of a direction from a room."""
        if way in notes.ways_back:
            return
        kind = "back" if way == OPPOSITE.get(notes.onward) else self._guess(notes, way)[0]
        self._tries[kind] += 1
        self._finds[kind] += move.new_room

    def refused(self, notes: Notes, way: str, move: Move) -> None:
        """Take in why a direction led nowhere."""
        reply = move.text
        looks_the_same = reply.startswith(f"{move.location}\n")
        if way in notes.ways_back and looks_the_same and notes.retreats < _MOST_RETREATS:
            notes.retreats += 1  # one room can stand for a long road
            notes.follow_ups[way] = AgendaItem(NAMED_EXIT, way, "the way back may be a long one")
        elif thing := cues.shut_thing(reply):
            notes.barred.add(way)
            notes.follow_up(URGENT, f"open {thing}", "it is in the way")
        elif cues.must_get_up(reply):
            notes.barred.add(way)
            notes.follow_up(URGENT, "stand", "I must get up first")
        elif len(reply) > 80 and notes.exits.get(way, 0) > 0.5:
            notes.barred.add(way)
            notes.exits[way] -= 0.25
            notes.follow_ups[way] = AgendaItem(_SECOND_TRY, way, "what stopped me may have passed")
        notes.exits_are_listed |= cues.lists_every_exit(reply)
        for named, strength in cues.exits_in(reply).items():
            notes.exits.setdefault(named, strength)

    def options(self, room: RoomId, notes: Notes) -> Iterator[AgendaItem]:
        known = self._ways.out_of(room)
        for way in dict.fromkeys([*reversed(notes.exits), *DIRECTIONS]):
            if way in known or way in notes.tried:
                continue
            kind, hope = self._guess(notes, way)
            if kind == "named":
                chance, reason = hope, "the text suggests that exit"
            else:
                chance = (self._finds[kind] + _TRUST * hope) / (self._tries[kind] + _TRUST)
                reason = "it is an untried direction"
                if known and notes.exits_are_listed:
                    chance /= 10
            if way in notes.ways_back:
                chance /= 3
            yield AgendaItem(NAMED_EXIT * chance, way, reason)

    def _doubt_the_way_back(self, room: RoomId, notes: Notes, text: str) -> None:
        """Treat the way back as unexplored if the text says that it leads somewhere else."""
        back = OPPOSITE.get(notes.onward)
        if back is None or self._tries["back"] > self._finds["back"] + 1:
            return
        place = cues.place_towards(back, text)
        if place and not any(word[:5] in self._last_room for word in place):
            self._ways.forget(room, back)
            notes.ways_back.discard(back)

    def _guess(self, notes: Notes, way: str) -> tuple[str, float]:
        """The kind of guess that a direction is, and how often that kind finds a room."""
        if way in notes.exits:
            strength = notes.exits[way]
            return ("implied", 0.4) if strength == cues.IMPLIED else ("named", strength)
        is_silent = _COMPASS.isdisjoint(notes.exits.keys() - notes.ways_back)
        if way in DIRECTIONS[:4]:
            return ("unsaid", 0.35) if is_silent else ("omitted", 0.1)
        if way in ("up", "down"):
            return ("vertical", 0.15 if is_silent else 0.06)
        return ("unusual", 0.08 if is_silent else 0.03)
