"""With READ_CODE: the commands that the story's compiled code has a branch for."""

from collections.abc import Iterator

from lantern.search.actions.candidates import NOTHING, Candidate, fill, plain
from lantern.search.actions.code_hints import Clue, Clues
from lantern.search.actions.objects import Thing
from lantern.search.effects import Tester
from lantern.search.planner import Situation
from lantern.search.simulation.positions import is_question
from lantern.search.sources.repertoire import Repertoire

_MOST_READINGS = 8
"""A variable that has had this many values is a clock or a wanderer, and is no longer watched."""
_MOST_NAMESAKES = 6


class CodeClues:
    """Tries a clue's command again whenever what its branch asks about stands differently."""

    def __init__(self, tester: Tester, repertoire: Repertoire, clues: Clues) -> None:
        self._tester, self._repertoire, self._clues = tester, repertoire, clues
        self._known, self._sandbox = tester.known, tester.sandbox

    def try_at(self, situation: Situation) -> None:
        position, called = situation.node.position, self._tester.finder.objects_called
        if position.dark or is_question(position.place):
            return
        things = self._tester.things()
        self._picture = self._sandbox.world.picture_of(position.snapshot.ram)
        subjects = [
            (obj, thing)
            for thing in things
            for obj in ([thing.obj] if thing.obj else called(thing.phrase)[:_MOST_NAMESAKES])
        ]
        present = dict(reversed(subjects))
        for obj, thing in ((position.place, NOTHING), *subjects):
            for clue in self._clues.of.get(obj, ()):
                where = position.place if position.place in clue.depends_on or not thing.obj else 0
                view = [self._reading(variable, position.place) for variable in clue.depends_on]
                named = [present[other] for other in clue.named if other in present]
                for candidate in self._commands(clue, thing, named, things):
                    self._sandbox.work += 2
                    if not self._known.count(candidate.command, where, thing.state, *view):
                        self._repertoire.try_new(situation, candidate)

    def _reading(self, variable: int, room: int) -> tuple[int, ...]:
        """How a variable stands. All rooms but this one count as the same."""
        self._sandbox.work += 3
        state, parent = self._sandbox.world.reading(variable, self._picture)
        if self._known.witness(("reading", variable), state) >= _MOST_READINGS:
            return ()
        return state, 0 if parent != room and parent in self._known.rooms else parent

    def _commands(
        self, clue: Clue, thing: Thing, named: list[Thing], things: list[Thing]
    ) -> Iterator[Candidate]:
        """`thing` is NOTHING if the clue belongs to the room."""
        template = clue.template
        partners = named if clue.named else [other for other in things if other.held]
        if template.topical:  # of the words that the code listens for, only those that were read
            heard = {self._sandbox.story.key(topic): topic for topic in self._known.topics}
            for synonyms in clue.words if thing.phrase or "{0}" not in template.text else ():
                topics = [heard[word] for word in synonyms if word in heard]
                yield from (fill(template, thing, Thing(topic)) for topic in topics[:1])
        elif "{0}" not in template.text:
            yield plain(template.text)
        elif "{1}" not in template.text:
            targets = [thing] if thing.phrase else named if clue.named else things
            yield from (fill(template, target) for target in targets)
        else:
            for one in [thing] if thing.phrase else named:
                for other in (other for other in partners if other is not one):
                    yield from (fill(template, one, other), fill(template, other, one))
