"""Code: with READ_CODE, the commands that the story's code has a branch for."""

from collections import Counter
from collections.abc import Iterable, Iterator

from lantern.engine.grammar import Slot
from lantern.search.actions.candidates import NOTHING, Candidate, fill, plain
from lantern.search.actions.code_hints import Clue
from lantern.search.actions.objects import Thing
from lantern.search.simulation.positions import is_question
from lantern.search.skills.base import Proposal, Situation, Skill

_MOST_READINGS = 16
"""A variable that has had more values is a clock or a wanderer, and is no longer watched."""
_MOST_NAMESAKES = 6


class Code(Skill):
    """A clue's command is tried again whenever what its branch asks about stands differently."""

    name = "code"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        clues = self.context.clues
        if not clues.tested or at.dark or is_question(at.place):
            return
        self.sandbox.settle()
        self._at, self._picture = at, self.sandbox.world.picture()
        self._values: dict[int, tuple[int, ...]] = {}
        subjects = [(obj, thing) for thing in at.things for obj in self._objects_of(thing)]
        self._present = dict(reversed(subjects))
        carried = tuple(thing.obj for thing in at.held)
        for obj, thing in ((at.place, NOTHING), *subjects):
            if variables := clues.tested.get(obj):
                where = at.place if not thing.held or at.place in variables else 0
                company = tuple(self._present) if thing.held else carried
                if self._once(obj, where, hash(company), self._view(variables)):
                    for clue in clues.of.get(obj, ()):
                        yield Proposal(list(self._commands(clue, obj, thing)))
        if self._once(at.place, self._view(clues.tested.get(at.place, ()))):
            yield Proposal(self._barred_exits(at.place))

    def _once(self, *key: object) -> bool:
        return self.known.once((self.name, *key))

    def _view(self, variables: Iterable[int]) -> int:
        """A hash of how some variables stand. All rooms but this one count as the same."""
        known, values = self.known, self._values
        for variable in variables:
            if variable not in values:
                state, parent = self.sandbox.world.reading(variable, self._picture)
                is_fickle = len(known.values.row((self.name, variable))) > _MOST_READINGS
                if not is_fickle:
                    known.values.put((self.name, variable), state, None)
                is_elsewhere = parent != self._at.place and parent in known.lit
                values[variable] = () if is_fickle else (state, 0 if is_elsewhere else parent)
                self.sandbox.work += 3
        return hash(tuple(values[variable] for variable in variables))

    def _objects_of(self, thing: Thing) -> list[int]:
        """Scenery is known by a word, which a few objects may share."""
        namesakes = self.context.clues.called.get(self.sandbox.story.key(thing.phrase), [])
        return [thing.obj] if thing.obj else namesakes[:_MOST_NAMESAKES]

    def _commands(self, clue: Clue, obj: int, thing: Thing) -> Iterator[Candidate]:
        """`thing` is NOTHING if the clue is the room's own."""
        template, once, place = clue.template, self._once, self._at.place
        where = place if place in clue.depends_on or not thing.obj else 0
        view = template.text, obj, where, thing, self._view(clue.depends_on)
        has_target, has_tool = "{0}" in template.text, "{1}" in template.text
        named = [self._present[other] for other in clue.named if other in self._present]
        if template.topical:
            yield from self._topics(clue, thing)
        elif not has_target:
            yield from [plain(template.text)] * once(view)
        elif not has_tool and thing.phrase:
            yield from [fill(template, thing)] * once(view)
        elif not has_tool:
            yield from (fill(template, other) for other in named if once(view, other))
            for other in self._at.things if not clue.named else ():
                if other.held or template.target is not Slot.HELD:
                    yield from [fill(template, other)] * once(template.text, obj, other.phrase)
        elif thing.phrase:
            yield from self._pairs(clue, thing, named, view)
        else:
            pairs = ((a, b) for a in named for b in named if a is not b)
            yield from (fill(template, a, b) for a, b in pairs if once(view, a, b))

    def _pairs(
        self, clue: Clue, thing: Thing, named: list[Thing], view: object
    ) -> Iterator[Candidate]:
        """With what the code names, each time; with anything else that is carried, once."""
        template = clue.template
        for other in (other for other in self._at.things if other is not thing):
            for target, tool in ((thing, other), (other, thing)):
                if other in named:
                    due = (tool.held or not target.held) and self._once(view, target, tool)
                else:
                    usual = tool.held and not clue.named and (tool is other or not other.held)
                    due = usual and self._once(template.text, target[:2], tool[:3])
                if due:
                    yield fill(template, target, tool)

    def _topics(self, clue: Clue, thing: Thing) -> Iterator[Candidate]:
        """The words that the code listens for, but only those that the story has already used."""
        if not clue.words or ("{0}" in clue.template.text and not thing.phrase):
            return
        heard = {self.sandbox.story.key(topic): topic for topic in self.known.topics}
        self.sandbox.work += len(heard)
        for synonyms in clue.words:
            topic = next((heard[word] for word in synonyms if word in heard), "")
            if topic and self._once(clue.template.text, thing.phrase, synonyms):
                yield fill(clue.template, thing, Thing(topic))

    def _barred_exits(self, place: int) -> list[Candidate]:
        """The directions that were refused in other words than "you can't go that way"."""
        walls = self.known.walls.row(place)
        usual = Counter(walls.values()).most_common(1)
        return [plain(way) for way, reply in walls.items() if reply != usual[0][0]]
