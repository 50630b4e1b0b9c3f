"""Text: the commands, passwords, numbers, names and spells that the story has mentioned."""

from collections.abc import Iterator

from lantern.search.actions.candidates import NOTHING, Candidate, fill, plain
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import Template
from lantern.search.simulation.positions import is_question
from lantern.search.skills.base import Proposal, Situation, Skill

_QUOTED_HERE, _SAID_ELSEWHERE, _AT_AN_OBSTACLE, _SPELL = 1.2, 2.3, -1.0, 1.8
_WITH_A_NUMBER, _WITH_NO_NUMBER, _ANY_DIGIT = -1.0, 1.0, 2.0
_DIGITS = tuple("0123456789")
_SETTING = ("set", "turn", "type", "dial", "enter")


class Text(Skill):
    """Says, types, dials and looks up what has been read, and casts what has been named."""

    name = "text"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        if is_question(at.place) or at.ceiling < _QUOTED_HERE:
            return
        yield Proposal(self._sayings(at))
        for thing in (
            at.things if self.tried.once("topics", at.place, len(self.known.topics)) else at.due
        ):
            yield Proposal(self._settings(thing, at.ceiling - self.tried.doubt(thing)))
        yield from self._spells(at)
        yield Proposal(self._magic_words(at))

    def _sayings(self, at: Situation) -> Iterator[Candidate]:
        known, tried = self.known, self.tried
        spoken = [template for _, template in tried.ranking("spoken", self.name).entries]
        for phrase in list(known.quoted.row(at.place)):
            if tried.once("quoted", at.place, phrase):
                yield from (plain(phrase), *(fill(t, NOTHING, Thing(phrase)) for t in spoken[:1]))
        is_barred = any(refusal.cost < 1.6 for refusal in known.open_refusals(at.place))
        most = at.ceiling - _SAID_ELSEWHERE - _AT_AN_OBSTACLE * is_barred
        if most > 2 and tried.once("say", at.place, len(known.topics), int(2 * most)):
            self.sandbox.work += len(known.topics) / 2
            for topic, cost in list(known.topics.items()):
                is_thing = cost == 1 and not topic.isdigit()
                for template in spoken:
                    fits = topic.isdigit() or cost < 1 or template.verb not in _SETTING
                    is_cheap = template.cost + cost + 3 * is_thing <= most
                    if fits and is_cheap and known.once((template.text, at.place, topic)):
                        yield fill(template, NOTHING, Thing(topic))

    def _settings(self, thing: Thing, ceiling: float) -> Iterator[Candidate]:
        """One try shows whether a thing can be set or consulted. If so, it gets every topic."""
        known, tried, name = self.known, self.tried, self.tried.name(thing)
        ranking = tried.ranking("asked", self.name)
        if ceiling < ranking.cheapest + _WITH_A_NUMBER:
            return
        number = next((topic for topic in reversed(known.topics) if topic.isdigit()), "")
        cost = ceiling - (_WITH_A_NUMBER if number and not thing.held else _WITH_NO_NUMBER)
        for template in tried.untried(ranking, (("probe text", name), cost)):
            yield fill(template, thing, Thing(number or "1"))
        row = known.receptive.row(thing.phrase)
        answered = {text for text, said in row if not said or known.is_rare(said)}
        for _, template in ranking.entries if answered else ():
            if template.text in answered:
                most = ceiling - 1 - tried.weariness(template.text, thing)
                for topic in self._topics_for(template, most):
                    if known.once((template.text, name, topic)):
                        yield fill(template, thing, Thing(topic))

    def _topics_for(self, template: Template, most: float) -> list[str]:
        self.sandbox.work += len(self.known.topics) / 4
        topics = [(topic, cost) for topic, cost in self.known.topics.items() if cost <= most]
        if template.verb not in _SETTING:
            return [topic for topic, _ in topics if not topic.isdigit()]
        settings = [topic for topic, cost in topics if topic.isdigit() or cost != 1]
        return [*settings, *(_DIGITS if most >= _ANY_DIGIT else ())]

    def _magic_words(self, at: Situation) -> Iterator[Candidate]:
        """A word of the story's own that takes no object may work on whoever is there."""
        words = [t for t in self.catalog.bare if t.is_special and self._is_hinted(t)]
        for thing in at.things if words else ():
            is_someone = thing.obj and not thing.held and self.context.finder.is_creature(thing)
            if is_someone and self.tried.is_due(("words", thing.obj), 0, at.ceiling + 2):
                yield from (plain(template.text) for template in words)

    def _is_hinted(self, template: Template) -> bool:
        return self.sandbox.story.key(template.verb) in self.known.hinted

    def _spells(self, at: Situation) -> Iterator[Proposal]:
        """A verb that is also the name of something may have to be learned before each use."""
        learning = next((t for t in self.catalog.single if t.verb in ("learn", "memorize")), None)
        if learning is None or at.ceiling < _SPELL:
            return
        for key, word in list(self.known.hinted.items()):
            if key not in self.sandbox.game.grammar.nouns or not self._can_learn(
                learning, word, at
            ):
                continue
            casts = []
            for template in self.catalog.own_verbs[key]:
                if "{0}" not in template.text:
                    casts += [plain(template.text)] * self.tried.once("cast", key, at.place)
                elif "{1}" not in template.text:
                    targets = (t for t in at.things if _SPELL + self._doubt(t) <= at.ceiling)
                    due = (t for t in targets if self.tried.once("cast", key, self.tried.name(t)))
                    casts += (fill(template, thing) for thing in due)
            if casts:
                yield Proposal(casts, [fill(learning, Thing(word))])

    def _can_learn(self, learning: Template, word: str, at: Situation) -> bool:
        key = "learnable", word, tuple(thing.obj for thing in at.held)
        if key not in self.known.tried:
            reply = self.sandbox.type(learning.text.format(word))
            self.known.tried.put(key, not self.sandbox.rejected(reply))
        return bool(self.known.tried[key])

    def _doubt(self, thing: Thing) -> float:
        return self.tried.doubt(thing) + 1.5 * thing.held
