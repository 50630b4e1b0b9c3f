"""People: talking, answering, asking, showing, giving and ordering about."""

from collections.abc import Iterator

from lantern.search.actions.candidates import KEYS, Candidate, answers_to, fill, plain
from lantern.search.actions.objects import Thing
from lantern.search.simulation.positions import is_question
from lantern.search.skills.base import Proposal, Result, Situation, Skill

_ORDER = "{0}, {1}"
_OFFER, _TOPIC, _ORDER_REFUSED, _ORDER_WALK, _ORDER_OTHER, _YES_OR_NO = (
    -0.7,
    0.3,
    2.5,
    4.0,
    4.5,
    2.5,
)
_MOST_ORDERS, _LATEST_TOPICS = 6, 20


class People(Skill):
    """Whoever does not answer "X, hello" as a thing would is a person."""

    name = "people"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        tried = self.tried
        if is_question(at.place):
            yield Proposal(map(plain, self._answers(at)))
            return
        if (answers := answers_to(at.text)) and tried.is_due(("answer", at.text[-80:]), 0, 1):
            yield Proposal(map(plain, answers))
        for thing in at.things if at.ceiling >= 1 else ():
            is_near = not thing.held and not self.known.is_backdrop(thing.phrase)
            if (is_near or thing.obj) and self.context.finder.is_creature(thing):
                ceiling = at.ceiling - tried.doubt(thing) * (not thing.obj)
                yield Proposal(tried.verbs_on(self.name, thing, ceiling + 1))
                yield Proposal(self._offers(thing, at, ceiling))
                yield Proposal(self._questions(thing, ceiling))
                yield Proposal(self._orders(thing, at, ceiling))
                if tried.is_due(("yes", at.place), _YES_OR_NO, ceiling):
                    yield Proposal(map(plain, ("yes", "no")))

    def react(self, at: Situation, result: Result) -> Iterator[Proposal]:
        """A question or a numbered menu is answered at once."""
        if not result.value and (answers := answers_to(result.text.decode("latin-1"))):
            yield Proposal(map(plain, answers), [result.candidate])

    def _answers(self, at: Situation) -> Iterator[str]:
        """For a story that has stopped to ask something."""
        once, known = self.tried.once, self.known
        if once("keys", at.place, at.text[-80:], self.tried.lineage):
            yield from KEYS if at.ceiling > 1 or answers_to(at.text) else KEYS[:6]
        said = [*known.quoted.row(at.place), *list(known.topics)[-_LATEST_TOPICS:]]
        yield from (line for line in said if at.ceiling > 1 and once("answer", at.place, line))

    def _offers(self, person: Thing, at: Situation, ceiling: float) -> Iterator[Candidate]:
        ranking = self.tried.ranking("paired", self.name)
        for thing in at.held:
            group = ("offer", self.tried.name(person), thing.obj, thing.state), ceiling - _OFFER
            again = (*group[0], person.state, at.place, self.tried.lineage), group[1] - 2
            yield from (fill(t, person, thing) for t in self.tried.untried(ranking, group, again))

    def _questions(self, person: Thing, ceiling: float) -> Iterator[Candidate]:
        tried, topics = self.tried, self.known.topics
        for _, template in tried.ranking("asked", self.name).entries:
            most = ceiling - _TOPIC - template.cost - tried.weariness(template.text, person)
            if most > 0 and tried.once(template.text, person.phrase, len(topics), int(2 * most)):
                self.sandbox.work += len(topics) / 4
                for topic in [topic for topic, cost in topics.items() if cost <= most]:
                    if not topic.isdigit() and self.known.once(
                        (template.text, person.phrase, topic)
                    ):
                        yield fill(template, person, Thing(topic))

    def _orders(self, person: Thing, at: Situation, ceiling: float) -> Iterator[Candidate]:
        """Another may manage what the player cannot."""
        ceiling -= self.tried.weariness(_ORDER, person)
        if ceiling < _ORDER_REFUSED:
            return
        refusals = sorted(self.known.refusals_among(at.place, at.things), key=lambda r: r.cost)
        others = [r.candidate for r in refusals if r.candidate.target.phrase != person.phrase]
        orders = ["follow me", *(c.command for c in others[:_MOST_ORDERS] if "," not in c.command)]
        if ceiling >= _ORDER_WALK:
            orders += (way for _, way in self.known.ways.row(at.place) if " " not in way)
        if ceiling >= _ORDER_OTHER:
            loose = [t.phrase for t in at.things if t.obj and not t.held and t is not person]
            orders += (f"{verb} {it}" for it in loose for verb in ("take", "open", "give me"))
        for order in orders:
            if self.tried.once(_ORDER, person.phrase, at.place, order):
                yield Candidate(_ORDER.format(person.phrase, order), _ORDER, person, Thing(order))
