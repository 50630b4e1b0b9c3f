"""The explorer's agenda when it has only the text to go on."""

from collections import Counter
from collections.abc import Iterator

from lantern.agent.memory import RoomId, Ways, way_back
from lantern.agent.policy import Context
from lantern.common.game_commands import DIRECTIONS, OPPOSITE, normalise
from lantern.common.replies import asks_for_more
from lantern.policies.explorer import cues, habits, nouns
from lantern.policies.explorer.agenda import NAMED_EXIT, TAKING, URGENT, AgendaItem, Notes
from lantern.policies.explorer.exits import ExitGuesses
from lantern.policies.explorer.things import ThingGuesses
from lantern.protocol import Move, Status

MOST_BLOWS = 4
_CLEARS_THE_WAY = ("open", "unlock", "move", "push", "pull", "stand", "kill")


class Reading:
    """Guesses what is worth a move from the words of a room, and from the replies."""

    def __init__(self, context: Context, ways: Ways) -> None:
        """Every agenda is given the context. This one asks the server nothing, so needs none."""
        self._exits, self._things = ExitGuesses(ways), ThingGuesses()
        self._rooms: dict[RoomId, Notes] = {}
        self._lights: list[str] = []
        self._blows: Counter[str] = Counter()
        self._way_back = ""
        self._was_asked = False

    async def update(self, status: Status) -> None:
        notes = self._notes(status.loc_id)
        lights = habits.held(status.inventory, habits.LIGHTS)
        if set(lights) - set(self._lights):
            for room in self._rooms.values():
                room.tried -= room.dark
        self._lights = lights
        self._things.look(notes, status)
        if status.loc_id is not None:
            self._exits.look(status.loc_id, notes, status.description)
        self._fight_back(notes, status)

    def options(self, room: RoomId) -> Iterator[AgendaItem]:
        notes = self._notes(room)
        others = self._in_the_dark() if room is None else self._things.options(notes)
        yield from notes.follow_ups.values()
        yield from self._exits.options(room, notes)
        yield from (option for option in others if option.command not in notes.tried)

    def cross_off(self, room: RoomId, command: str) -> None:
        self._notes(room).tried.add(command)
        self._notes(room).follow_ups.pop(command, None)

    def record(self, origin: RoomId, move: Move) -> None:
        command, notes = normalise(move.action), self._notes(origin)
        was_swallowed, self._was_asked = self._was_asked, asks_for_more(move.text)
        if was_swallowed and move.failed:
            return
        if command in DIRECTIONS and command not in notes.tried:
            self._exits.record(notes, command, move)
        self.cross_off(origin, command)
        if command not in DIRECTIONS:
            self._things.record(notes, command, move)
        if command.startswith("kill "):
            self._blows[command.split()[1]] += 1
        if move.moved:
            self._arrive(notes, command, move)
        elif command in DIRECTIONS:
            self._exits.refused(notes, command, move)
        elif command != "take all":
            self._read_reply(notes, command, move)

    def _notes(self, room: RoomId) -> Notes:
        if room not in self._rooms:
            self._rooms[room] = Notes()
        return self._rooms[room]

    def _fight_back(self, notes: Notes, status: Status) -> None:
        foe = nouns.attacker_in(status.last_observation)
        weapons = habits.held(status.inventory, habits.WEAPONS)
        if foe and weapons and self._blows[foe] < MOST_BLOWS:
            command = f"kill {foe} with {weapons[0]}"
            notes.follow_ups[command] = AgendaItem(URGENT, command, "it is attacking me")

    def _arrive(self, left: Notes, command: str, move: Move) -> None:
        self._rooms.pop(None, None)
        self._way_back = way_back(command)
        notes = self._notes(move.loc_id)
        notes.onward = command
        if command in OPPOSITE:
            notes.ways_back.add(self._way_back)
        if move.loc_id is None:
            left.dark.add(command)

    def _read_reply(self, notes: Notes, command: str, move: Move) -> None:
        if command.startswith(("open ", "unlock ")) and "locked" in move.text.split(".")[0].split():
            notes.locked.append(command.split()[1])
        elif thing := cues.shut_thing(move.text):
            notes.follow_up(TAKING, f"open {thing}", "it is closed")
            if thing not in command and "first" in move.text:
                notes.barred.add(command)
        elif move.score_change or (command.startswith(_CLEARS_THE_WAY) and not move.failed):
            self._try_again(notes, command, move.text)

    def _try_again(self, notes: Notes, command: str, reply: str) -> None:
        """Something worked, so what was in the way may have gone."""
        if command.startswith("unlock "):
            notes.tried.discard(opening := f"open {command.split()[1]}")
            notes.follow_up(URGENT, opening, "it is unlocked now")
            notes.locked.clear()
        else:
            revealed = dict.fromkeys(cues.exits_in(reply), 0.9)
            notes.exits |= revealed
            notes.tried -= notes.barred | revealed.keys()
            notes.barred.clear()
            if (thing := command.rpartition(" ")[2]) in habits.OPENINGS.split():
                notes.follow_up(NAMED_EXIT + 1, f"enter {thing}", "it is open now")

    def _in_the_dark(self) -> Iterator[AgendaItem]:
        for light in self._lights:
            yield AgendaItem(URGENT + 2, f"turn on {light}", "it is dark")
            yield AgendaItem(URGENT + 1, f"light {light}", "it is dark")
        if self._way_back:
            yield AgendaItem(URGENT, self._way_back, "it is dark, and that is the way back")
