"""Discovery: the commands that clues point to, tried again whenever what they depend on is new."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from lantern.engine.grammar import Slot
from lantern.search.actions.candidates import NOTHING, Candidate, fill, plain
from lantern.search.actions.code_hints import Clue
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext
from lantern.search.exploration.watched_variables import WatchedVariables
from lantern.search.state.knowledge import WORKED, Knowledge


class CodeProposals:
    """Fills the clues of a room and its things into commands."""

    def __init__(
        self, context: SearchContext, knowledge: Knowledge, watch: WatchedVariables
    ) -> None:
        self._sandbox, self._clues, self._known = context.sandbox, context.clues, knowledge
        self._watch = watch
        self._place = self._topics_read = 0
        self._heard: dict[str, str] = {}
        """The topics so far, by their form in the dictionary."""

    def here(self, things: list[Thing]) -> tuple[list[Candidate], object]:
        """The commands now due, and any variable with a value that it never had in this place."""
        self._sandbox.settle()
        self._watch.look()
        self._place = place = self._sandbox.here.place
        known, tested = self._known, self._clues.tested
        subjects = [(obj, thing) for thing in things for obj in self._objects_of(thing)]
        present = dict(reversed(subjects))
        carried = hash(tuple(thing.obj for thing in things if thing.held))
        news, found = None, list[Candidate]()
        for obj, thing in ((place, NOTHING), *subjects):
            if variables := tested.get(obj):
                where = place if not thing.held or place in variables else 0
                company = hash(tuple(present)) if thing.held else carried
                if known.once(hash((obj, where, company, self._view(variables)))):
                    news = (where and self._watch.note(variables, place)) or news
                    for clue in self._clues.of.get(obj, ()):
                        found += self._commands(clue, obj, thing, things, present)
        if known.once(hash(("exits", place, self._view(known.watched.row(place))))):
            found += self._barred_exits()
        return [Candidate(*candidate[:4], clued=True) for candidate in found], news

    def places_with_news(self, places: Iterable[int]) -> list[int]:
        self._sandbox.settle()
        self._watch.look()
        return [place for place in places if self._watch.has_news_for(place)]

    def _view(self, variables: Iterable[int]) -> tuple[object, ...]:
        return self._watch.view(variables, self._place)

    def _objects_of(self, thing: Thing) -> list[int]:
        """Scenery is known by a word, which a few objects may share."""
        word = self._sandbox.story.key(thing.phrase)
        return [thing.obj] if thing.obj else self._clues.called.get(word, [])[:6]

    def _commands(
        self, clue: Clue, obj: int, thing: Thing, things: list[Thing], present: dict[int, Thing]
    ) -> Iterator[Candidate]:
        """`thing` is NOTHING if the clue is the room's own."""
        template, once = clue.template, self._known.once
        where = self._place if self._place in clue.depends_on or not thing.obj else 0
        view = hash((template.text, obj, where, thing, self._view(clue.depends_on)))
        has_target, has_tool = "{0}" in template.text, "{1}" in template.text
        named = [present[other] for other in clue.named if other in present]
        if template.topical:
            yield from self._topics(clue, thing)
        elif not has_target:
            yield from [plain(template.text)] * once(view)
        elif not has_tool and thing.phrase:
            yield from [fill(template, thing)] * once(view)
        elif not has_tool:
            yield from (fill(template, t) for t in named if once(hash((view, t))))
            for other in things if not clue.named else ():
                if other.held or template.target is not Slot.HELD:
                    yield from [fill(template, other)] * once((template.text, obj, other.phrase))
        elif thing.phrase:
            yield from self._pairs(clue, thing, things, named, view)
        else:
            pairs = ((a, b) for a in named for b in named if a is not b)
            yield from (fill(template, a, b) for a, b in pairs if once(hash((view, a, b))))

    def _pairs(
        self, clue: Clue, thing: Thing, things: list[Thing], named: list[Thing], view: int
    ) -> Iterator[Candidate]:
        """With what the code names, each time; with anything else that is carried, once."""
        template, once = clue.template, self._known.once
        unfit = self._known.unfit_tools(template.text)
        replies = self._known.tool_replies.row(template.text)
        for other in things:
            if other is thing:
                continue
            for target, tool in ((thing, other), (other, thing)):
                if other in named:
                    due = (tool.held or not target.held) and once(hash((view, target, tool)))
                else:
                    usual = tool.held and not clue.named and (tool is other or not other.held)
                    proven = template.own and replies.get(tool.phrase, WORKED) == WORKED
                    fits = (usual or proven) and tool.phrase not in unfit
                    state = tool.state if tool.obj in self._clues.of else 0
                    due = fits and once(hash((template.text, target[:2], tool[:3], state)))
                if due:
                    yield fill(template, target, tool)

    def _topics(self, clue: Clue, thing: Thing) -> Iterator[Candidate]:
        """The words that the code listens for, but only those that the story has already used."""
        known = self._known
        if not clue.words or ("{0}" in clue.template.text and not thing.phrase):
            return
        for topic in islice(known.topics, self._topics_read, None):
            self._heard[self._sandbox.story.key(topic)] = topic
        self._sandbox.work += len(known.topics) - self._topics_read + len(clue.words) / 2
        self._topics_read = len(known.topics)
        for synonyms in clue.words:
            topic = next((self._heard[word] for word in synonyms if word in self._heard), "")
            if topic and known.once((clue.template.text, thing.phrase, synonyms)):
                yield fill(clue.template, thing, Thing(topic))

    def _barred_exits(self) -> Iterator[Candidate]:
        """The directions that were refused in other words than "you can't go that way"."""
        refusals = self._known.refusals.row(self._place)
        for usual, _ in Counter(refusals.values()).most_common(1):
            yield from (plain(way) for way, reply in refusals.items() if reply != usual)
