"""How the explorer values exits and things when it has only the story's text to go on."""

from collections import Counter
from collections.abc import Iterator

from lantern.agent.memory import RoomId, Ways, way_back
from lantern.agent.policy import Context
from lantern.common import replies
from lantern.common.game_commands import DIRECTIONS, OPPOSITE, normalise
from lantern.common.replies import asks_for_more
from lantern.policies.explorer import cues, habits
from lantern.policies.explorer.agenda import NAMED_EXIT, TAKING, URGENT, AgendaItem, Notes
from lantern.protocol import Move, Status

_COMPASS = frozenset(DIRECTIONS[:8])
_MOST_RETREATS = 3
_SECOND_TRY = 2.0
_TRUST = 4
"""The first estimate of a guess's chance weighs as much as this many real tries."""


MENTIONED, SEEN, LOOSE = 1.0, 1.5, 2.0
"""The interest of a noun that is merely mentioned, known to be a thing, or lying about."""
HABIT, GIFT, SHIFTING = 4.0, 5.0, 10.5


MOST_BLOWS = 4
_CLEARS_THE_WAY = ("open", "unlock", "move", "push", "pull", "stand", "kill")


class ExitGuesses:
    """Guesses which directions are exits. Games differ, so it learns how well each guess works."""

    def __init__(self, ways: Ways) -> None:
        self._ways = ways
        self._tries: Counter[str] = Counter()
        self._finds: Counter[str] = Counter()
        self._last_room = ""

    def look(self, room: RoomId, notes: Notes, description: str) -> None:
        """Note the exits that a room's description suggests."""
        text = description.partition("\n")[2]
        if not notes.tried and not notes.exits:
            self._doubt_the_way_back(room, notes, text)
        notes.exits = {**cues.exits_in(text), **notes.exits}
        notes.exits_are_listed |= cues.lists_every_exit(text)
        self._last_room = description.lower()

    def record(self, notes: Notes, way: str, move: Move) -> None:
        """Record the result of trying a direction from a room for the first time."""
        if way in notes.ways_back:
            return
        kind = "back" if way == OPPOSITE.get(notes.onward) else self._guess(notes, way)[0]
        self._tries[kind] += 1
        self._finds[kind] += move.new_room

    def refused(self, notes: Notes, way: str, move: Move) -> None:
        """Record why a direction led nowhere."""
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


class ThingGuesses:
    """Learns which nouns name things, which are people, and which verbs get nowhere."""

    def __init__(self) -> None:
        self._carried: list[str] = []
        self._people = set(habits.PEOPLE.split())
        self._played: set[str] = set()
        self._in_vain: Counter[str] = Counter()
        self._taught: list[str] = []
        self._earned: set[str] = set()
        """Things that were received in return for a gift. They are not given away again."""
        self._has_given = False
        self._takes_all = True

    def look(self, notes: Notes, status: Status) -> None:
        """Note the things in a room's description and in the inventory."""
        carried = [name for name in map(habits.name_of, status.inventory) if name]
        if self._has_given:
            self._earned |= set(carried) - set(self._carried)
        self._carried, self._has_given = carried, False
        text, known = status.description, status.visible_objects
        notes.loose = cues.head_nouns(cues.loose_things(text), known)
        for noun in cues.head_nouns(text, known):
            notes.notice(noun, LOOSE if noun in notes.loose else MENTIONED)

    def record(self, notes: Notes, command: str, move: Move) -> None:
        """Record the result of a command that is not a direction."""
        verb, noun, reply = command.partition(" ")[0], command.rpartition(" ")[2], move.text
        self._played.add(command)
        self._has_given = verb == "give"
        self._in_vain[verb] += move.score_change <= 0
        if move.moved:
            return
        self._taught += [new for new in cues.taught_verbs(reply) if new not in self._taught]
        for found in cues.things_found(reply):
            notes.notice(found, LOOSE)
            if found not in self._carried:
                notes.follow_up(TAKING, f"take {found}", "it has just come to light")
        if command == "take all":
            self._takes_all = not replies.wants_one_at_a_time(reply)
            for name, outcome in cues.things_listed(reply):
                notes.tried.add(f"take {habits.name_of(name)}")
                self._learn(notes, "take", habits.name_of(name), outcome)
        elif replies.is_absent(reply) or command.count(" ") == 1:
            self._learn(notes, verb, noun, reply)

    def options(self, notes: Notes) -> Iterator[AgendaItem]:
        if self._takes_all:
            value = TAKING + 1 if notes.loose else 2.5
            yield AgendaItem(value, "take all", "there may be things to take")
        for noun in notes.things:
            if noun not in notes.absent and noun not in self._carried:
                yield from self._for_thing(notes, noun)
                yield from self._first_tries(noun, notes.things[noun])
        for noun in self._carried:
            for value, command in habits.habits_for_held(noun):
                if command not in self._played:
                    yield AgendaItem(value, command, "I have not tried that with it")
        for thing in notes.locked:
            for key in habits.held(self._carried, habits.KEYS):
                yield AgendaItem(URGENT, f"unlock {thing} with {key}", "it is locked")

    def _learn(self, notes: Notes, verb: str, noun: str, reply: str) -> None:
        if replies.is_absent(reply):
            notes.absent.add(noun)
            return
        if cues.is_alive(reply):
            self._people.add(noun)
        if verb in ("take", "examine"):
            notes.notice(noun, SEEN)
        if verb == "take" and replies.is_overloaded(reply):
            self._make_room(notes, noun)
        if verb == "take" and cues.is_too_heavy(reply):
            notes.follow_up(SHIFTING, f"move {noun}", "it is heavy, and may hide something")

    def _make_room(self, notes: Notes, wanted: str) -> None:
        spare = [noun for noun in self._carried if not habits.is_tool(noun)]
        if spare and habits.is_tool(wanted):
            notes.tried.discard(f"take {wanted}")
            notes.follow_up(URGENT, f"drop {spare[-1]}", f"I need a hand for the {wanted}")
            notes.follow_up(URGENT - 1, f"take {wanted}", "I have made room for it")
            notes.tried.add(f"take {spare[-1]}")

    def _hope(self, command: str) -> float:
        """Lower a verb's value each time that it fails to score, unless it only examines."""
        verb = command.partition(" ")[0]
        return 1 / (1 + self._in_vain[verb] / (40 if verb == "examine" else 10))

    def _for_thing(self, notes: Notes, noun: str) -> Iterator[AgendaItem]:
        interest = notes.things[noun]
        if not self._takes_all and noun in notes.loose and not habits.is_backdrop(noun):
            yield AgendaItem(TAKING, f"take {noun}", "it seems to be lying about")
        for value, command in habits.habits_for(noun, noun in self._people):
            if value < HABIT:
                if interest < SEEN and not command.startswith("examine"):
                    continue  # it may be a mere word
                value *= interest * self._hope(command)
            repetition = 0.4 if command in self._played else 1  # perhaps the same thing
            yield AgendaItem(value * repetition, command, "players often do")

    def _first_tries(self, noun: str, interest: float) -> Iterator[AgendaItem]:
        """Commands that are worth one try in the whole game, wherever the thing is met."""
        tries = [
            (HABIT * interest, f"{verb} {noun}", "the game taught it") for verb in self._taught
        ]
        if noun in self._people:
            gifts = (it for it in self._carried if it not in self._earned)
            tries += [(GIFT, f"give {it} to {noun}", "it may be wanted") for it in gifts]
        for value, command, reason in tries:
            if command not in self._played:
                yield AgendaItem(value * self._hope(command), command, reason)


class Reading:
    """Guesses what is worth a move from the words of a room, and from the replies."""

    def __init__(self, context: Context, ways: Ways) -> None:
        """`context` is unused, because this agenda asks the server nothing."""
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
        foe = cues.attacker_in(status.last_observation)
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
        """After a success, offer the blocked commands again, because the obstacle may have gone."""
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
