"""What is worth trying on the things in a room and in hand."""

from collections import Counter
from collections.abc import Iterator

from lantern.common import replies
from lantern.policies.explorer import cues, habits, nouns
from lantern.policies.explorer.agenda import TAKING, URGENT, AgendaItem, Notes
from lantern.protocol import Move, Status

MENTIONED, SEEN, LOOSE = 1.0, 1.5, 2.0
"""The interest of a noun that is merely mentioned, known to be a thing, or lying about."""
HABIT, GIFT, SHIFTING = 4.0, 5.0, 10.5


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
        """Take in a room's description and the inventory."""
        carried = [name for name in map(habits.name_of, status.inventory) if name]
        if self._has_given:
            self._earned |= set(carried) - set(self._carried)
        self._carried, self._has_given = carried, False
        text, known = status.description, status.visible_objects
        notes.loose = nouns.head_nouns(nouns.loose_things(text), known)
        for noun in nouns.head_nouns(text, known):
            notes.notice(noun, LOOSE if noun in notes.loose else MENTIONED)

    def record(self, notes: Notes, command: str, move: Move) -> None:
        """Take in a command that is not a direction."""
        verb, noun, reply = command.partition(" ")[0], command.rpartition(" ")[2], move.text
        self._played.add(command)
        self._has_given = verb == "give"
        self._in_vain[verb] += move.score_change <= 0
        if move.moved:
            return
        self._taught += [new for new in cues.taught_verbs(reply) if new not in self._taught]
        for found in nouns.things_found(reply):
            notes.notice(found, LOOSE)
            if found not in self._carried:
                notes.follow_up(TAKING, f"take {found}", "it has just come to light")
        if command == "take all":
            self._takes_all = not replies.wants_one_at_a_time(reply)
            for name, outcome in nouns.things_listed(reply):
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
        if nouns.is_alive(reply):
            self._people.add(noun)
        if verb in ("take", "examine"):
            notes.notice(noun, SEEN)
        if verb == "take" and replies.is_overloaded(reply):
            self._make_room(notes, noun)
        if verb == "take" and nouns.is_too_heavy(reply):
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
