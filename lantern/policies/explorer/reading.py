"""The explorer's agenda when it has only the text to go on."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from lantern.agent.policy import Context
from lantern.commands import DIRECTIONS, is_meta, normalise
from lantern.policies.explorer import cues, habits
from lantern.policies.explorer.agenda import Option, RoomId, Ways, way_back
from lantern.protocol import Move, Status

URGENT, TAKING, NAMED_EXIT, HABIT = 30.0, 13.0, 10.0, 4.0
LEFT_BEHIND, GIFT = 6.0, 3.5
REAL = 2.5
_DISTURBS = ("open", "move", "push", "pull", "search", "look under", "look behind", "dig")
_CLEARS_THE_WAY = ("open", "unlock", "move", "push", "pull", "stand", "kill", "wear")
_ONE_AT_A_TIME = re.compile(r"(?i)multiple objects|which objects|one thing at a time|word \W?all")


@dataclass
class Notes:
    """What the text has told of one room."""

    exits: dict[str, float] = field(default_factory=dict)
    nouns: list[str] = field(default_factory=list)
    loose: list[str] = field(default_factory=list)
    """Nouns for things that seem to be lying about."""
    real: list[str] = field(default_factory=list)
    """Nouns that a reply has shown to be things, and no mere words."""
    absent: set[str] = field(default_factory=set)
    exits_are_listed: bool = False
    onward: str = ""
    """The way that the player was going on coming in."""
    tried: set[str] = field(default_factory=set)
    follow_ups: dict[str, Option] = field(default_factory=dict)
    barred: set[str] = field(default_factory=set)
    """Exits and other commands that something stood in the way of."""
    dark: set[str] = field(default_factory=set)
    locked: list[str] = field(default_factory=list)


class Reading:
    """Guesses what is worth a move from the words of a room, and from the replies."""

    def __init__(self, context: Context, ways: Ways) -> None:
        self._ways = ways
        self._rooms: dict[RoomId, Notes] = {}
        self._inventory: tuple[str, ...] = ()
        self._played: set[str] = set()
        self._verbs: Counter[str] = Counter()
        self._guesses = self._lucky_guesses = 0
        self._way_back = ""
        self._takes_all = True
        self._was_asked = self._has_disturbed = False

    async def update(self, status: Status) -> None:
        notes = self._notes(status.loc_id)
        if set(habits.held(status.inventory, habits.LIGHTS)) - set(self._carried()):
            for room in self._rooms.values():
                room.tried -= room.dark
        self._inventory = status.inventory
        text, known = status.description, status.visible_objects
        notes.loose = cues.head_nouns(cues.loose_things(text), known)
        for noun in notes.loose:
            if self._has_disturbed and noun not in notes.nouns + self._carried():
                self._follow_up(notes, TAKING, f"take {noun}", "it was not there before")
        notes.nouns = cues.head_nouns(text, known)
        notes.exits_are_listed |= cues.lists_every_exit(text)
        if status.loc_id is not None:
            notes.exits = {**cues.exits_in(text.partition("\n")[2]), **notes.exits}
        for command in cues.named_commands(status.last_observation):
            if not is_meta(command) and command not in self._played:
                self._follow_up(notes, NAMED_EXIT, command, "the game names it")

    def options(self, room: RoomId) -> Iterator[Option]:
        notes = self._notes(room)
        if room is None:
            guesses = [*self._in_the_dark(), *self._exits(room, notes)]
        else:
            guesses = [*self._exits(room, notes), *self._things(notes), *self._belongings()]
        yield from notes.follow_ups.values()
        yield from (option for option in guesses if option.command not in notes.tried)

    def cross_off(self, room: RoomId, command: str) -> None:
        self._notes(room).tried.add(command)
        self._notes(room).follow_ups.pop(command, None)

    def record(self, origin: RoomId, move: Move) -> None:
        command, notes = normalise(move.action), self._notes(origin)
        was_swallowed, self._was_asked = self._was_asked, cues.asks_for_more(move.text)
        if was_swallowed and move.failed:
            return
        was_known = command in notes.tried or (move.moved and not move.new_room)
        self.cross_off(origin, command)
        self._played.add(command)
        self._has_disturbed = command.startswith(_DISTURBS) and not (move.moved or move.failed)
        self._verbs[command.partition(" ")[0]] += not move.score_change
        if command in DIRECTIONS[:4] and command not in notes.exits and not was_known:
            self._guesses += 1
            self._lucky_guesses += move.new_room
        if move.moved:
            self._rooms.pop(None, None)
            self._way_back = way_back(command)
            self._notes(move.loc_id).onward = command
            if move.loc_id is None:
                notes.dark.add(command)
            return
        self._read_reply(notes, command, move)

    def _read_reply(self, notes: Notes, command: str, move: Move) -> None:
        for noun in cues.things_found(move.text):
            notes.real.append(noun)
            if noun not in self._carried():
                self._follow_up(notes, TAKING, f"take {noun}", "it has just come to light")
        if command == "take all":
            self._takes_all = not _ONE_AT_A_TIME.search(move.text)
            listed = [habits.name_of(name) for name in cues.things_listed(move.text)]
            notes.real += listed
            notes.tried.update(f"take {noun}" for noun in listed)
        elif command in DIRECTIONS:
            self._read_refusal(notes, command, move.text)
        elif cues.is_absent(move.text):
            notes.absent.add(command.rpartition(" ")[2])
        elif (
            command.startswith(("open ", "unlock ")) and "locked" in move.text.split(".")[0].split()
        ):
            notes.locked.append(command.split()[1])
        elif thing := cues.shut_thing(move.text):
            self._follow_up(notes, TAKING, f"open {thing}", "it is closed")
            if thing not in command and "first" in move.text:
                notes.barred.add(command)
        elif move.score_change or (command.startswith(_CLEARS_THE_WAY) and not move.failed):
            self._try_again(notes, command, move.text)

    def _notes(self, room: RoomId) -> Notes:
        return self._rooms.setdefault(room, Notes())

    def _carried(self) -> list[str]:
        return [name for name in map(habits.name_of, self._inventory) if name]

    def _follow_up(self, notes: Notes, value: float, command: str, reason: str) -> None:
        if command not in notes.tried:
            notes.follow_ups[command] = Option(value, command, reason)

    def _read_refusal(self, notes: Notes, way: str, reply: str) -> None:
        if thing := cues.shut_thing(reply):
            notes.barred.add(way)
            self._follow_up(notes, URGENT, f"open {thing}", "it is in the way")
        elif cues.must_get_up(reply):
            notes.barred.add(way)
            self._follow_up(notes, URGENT, "stand", "I must get up first")
        elif len(reply) > 80 and notes.exits.get(way, 0) > 0.5:
            notes.barred.add(way)
            notes.exits[way] -= 0.25
        notes.exits_are_listed |= cues.lists_every_exit(reply)
        notes.exits.update(dict.fromkeys(cues.exits_in(reply).keys() - notes.exits.keys(), 0.9))

    def _try_again(self, notes: Notes, command: str, reply: str) -> None:
        """Something worked, so what was in the way may have gone."""
        if command.startswith("unlock "):
            notes.tried.discard(opening := f"open {command.split()[1]}")
            self._follow_up(notes, URGENT, opening, "it is unlocked now")
            notes.locked.clear()
        else:
            revealed = dict.fromkeys(cues.exits_in(reply), 0.9)
            notes.exits |= revealed
            notes.tried -= notes.barred | revealed.keys()
            notes.barred.clear()
            if (thing := command.rpartition(" ")[2]) in habits.OPENINGS.split():
                self._follow_up(notes, NAMED_EXIT + 1, f"enter {thing}", "it is open now")

    def _in_the_dark(self) -> Iterator[Option]:
        for light in habits.held(self._inventory, habits.LIGHTS):
            yield Option(URGENT + 2, f"turn on {light}", "it is dark")
            yield Option(URGENT + 1, f"light {light}", "it is dark")
        if self._way_back:
            yield Option(URGENT, self._way_back, "it is dark, and that is the way back")

    def _exits(self, room: RoomId, notes: Notes) -> Iterator[Option]:
        known = self._ways.out_of(room)
        luck = (self._lucky_guesses + 1.5) / (self._guesses + 5)  # games differ in what they name
        if not known:
            luck = max(luck, 0.5)
        elif notes.exits_are_listed:
            luck /= 10
        for way in dict.fromkeys([*reversed(notes.exits), *DIRECTIONS]):
            if way in notes.exits and way not in known:
                yield Option(NAMED_EXIT * notes.exits[way], way, "the text suggests that exit")
            elif way not in known:
                rarity = 2.0 if way == notes.onward else 1.0 if way in DIRECTIONS[:4] else 0.5
                yield Option(NAMED_EXIT * luck * rarity, way, "it is an untried direction")

    def _things(self, notes: Notes) -> Iterator[Option]:
        carried = self._carried()
        if self._takes_all:
            yield Option(TAKING if notes.loose else 2.5, "take all", "there may be things to take")
        for noun in dict.fromkeys([*notes.nouns, *notes.real]):
            if noun in carried or noun in notes.absent:
                continue
            if noun in notes.loose and noun not in notes.real:
                value = LEFT_BEHIND / (1 + self._verbs["take"] / 20) if self._takes_all else TAKING
                yield Option(value, f"take {noun}", "it seems to be lying about")
            for value, command in habits.habits_for(noun):
                if value < HABIT:  # a guess, and each one in vain makes the next less hopeful
                    value *= REAL if noun in notes.loose + notes.real else 1
                    value /= 1 + self._verbs[command.partition(" ")[0]] / 10
                repetition = 0.4 if command in self._played else 1  # perhaps the same thing
                yield Option(value * repetition, command, "players often do")
            if noun in habits.FOES.split():
                for weapon in habits.held(carried, habits.WEAPONS):
                    yield Option(TAKING, f"kill {noun} with {weapon}", "it looks hostile")
            if noun in habits.PEOPLE.split():
                yield from (
                    Option(GIFT, f"give {it} to {noun}", "it may be wanted") for it in carried
                )
        if habits.held(carried, habits.SPADES):
            yield Option(GIFT, "dig", "I have something to dig with")
        for thing in notes.locked:
            for key in habits.held(carried, habits.KEYS):
                yield Option(URGENT, f"unlock {thing} with {key}", "it is locked")

    def _belongings(self) -> Iterator[Option]:
        for noun in self._carried():
            for value, command in habits.habits_for_held(noun):
                if command not in self._played:
                    yield Option(value, command, "I have not tried that with it")
