"""Ideas: the commands of a model or another caller, tried wherever they apply."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from lantern.common.game_commands import DIRECTION_WORDS, normalise
from lantern.common.replies import (
    is_dull,
    is_from_a_library,
    is_refusal,
    is_stock_refusal,
    says_done,
)
from lantern.common.verbs import READING
from lantern.engine.replies import readable
from lantern.search.actions.candidates import Candidate, naming
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.skills.base import Proposal, Result, Situation, Skill
from lantern.search.state.idea_records import Idea, IdeaRecord
from lantern.search.state.knowledge import COMMON, Kind, Knowledge
from lantern.search.state.plans import Stop
from lantern.study_protocol import Verdict

_SPEECH = re.compile(r"(say|answer|reply|shout|yell|whisper|chant|sing|type|write|dial|cast)\b")
_NOT_AT_HAND = re.compile(r'"[^"]*"| (about|for) .*')
_BETWEEN_THINGS = re.compile(
    r",| (?:and|with|using|in|into|inside|on|onto|to|at|from|under|over|behind|through|across) "
)
_TAKING = re.compile(r"(take|get|grab) (?!(off|on|in|out|up|down)\b)")
_ASIDES = re.compile(r"^(\([^()\n]*\)\s+)+")
_CURT = 45
# The cost of trying an idea again, and what changes it.
_RETRY, _IF_TELLING, _IF_PLACED, _IF_UNSEEN = 1.5, -2.0, -1.5, 1.5


class Needs(NamedTuple):
    """What an idea names, as far as the search has seen it."""

    words: tuple[str, ...]
    """For each thing of its first command, the dictionary's key for it."""
    things: tuple[tuple[int, ...], ...]
    """What to fetch. Each is any one of some objects."""
    rooms: tuple[int, ...]
    """Where its fixed things are. With none, it may work anywhere."""
    has_unseen: bool


class IdeaIndex:
    """Matches the words of ideas to the things that are known at the start of a batch."""

    def __init__(self, context: SearchContext, known: Knowledge) -> None:
        self._finder, self._known, self._story = context.finder, known, context.sandbox.story
        self._verbs = {verb for line in context.sandbox.game.grammar.lines for verb in line.verbs}
        self._objects: dict[str, list[int]] = {}
        self._scenery: dict[str, list[int]] = {}
        for obj in known.sightings:
            for word in sorted(self._words_for(obj)):
                self._objects.setdefault(word, []).append(obj)
        for place, row in known.scenery.items():
            for word in row:
                self._scenery.setdefault(self._story.key(word), []).append(place)
        self.needs = {
            (room, steps): self.needs_of((room, steps))
            for room, row in known.ideas.items()
            for steps in row
        }
        context.sandbox.work += 8 * (len(self.needs) + len(known.sightings))

    def at_hand(self, place: int, things: Iterable[Thing]) -> list[Idea]:
        """The ideas for this room, and those whose known things are all here."""
        here = {word for thing in things for word in self._words_for(thing.obj, thing.phrase)}
        return [
            idea
            for idea, needs in self.needs.items()
            if (idea[0] == room_of(place) and not is_question(place))
            or (here.issuperset(needs.words) and (needs.words or idea[0] in (0, room_of(place))))
        ]

    def needs_of(self, idea: Idea) -> Needs:
        known, (room, steps) = self._known, idea
        words, things, taken, has_unseen = [], [], [], False
        rooms, namesakes = [room] if room else [], list[int]()
        for number, command in enumerate(steps):
            if normalise(command) in DIRECTION_WORDS:
                break
            for order, part in enumerate(self._parts(command)):
                objects = self._fitting(part)
                portable = tuple(obj for obj in objects if obj in known.carried)
                places = [p for obj in objects for p in self._rooms_with(obj)]
                if not portable:
                    places += self._scenery.get(part[-1], [])
                has_unseen |= not (places or number)
                words += part[-1:] if places and not number else []
                if not order and _TAKING.match(normalise(command)):
                    taken.append(portable)
                elif portable:
                    things += [portable] if portable not in taken else []
                    namesakes += [
                        p for o in objects if o not in portable for p in self._rooms_with(o)
                    ]
                    continue
                if places:
                    rooms = [r for r in rooms if r in places or r == room] or rooms or places
        rooms += namesakes if rooms and not room else []  # fixed things, called as a portable is
        rooms = sorted(
            dict.fromkeys(rooms), key=lambda r: (r != room, self._refusal_cost(r, words))
        )
        return Needs((*words,), (*dict.fromkeys(things),), (*rooms,), has_unseen)

    def _refusal_cost(self, room: int, words: list[str]) -> float:
        """The lower, the more plainly a thing so called is an obstacle in a room."""
        costs = (
            refusal.cost
            for refusal in self._known.open_refusals(room)
            if (target := refusal.candidate.target).phrase
            if not self._words_for(target.obj, target.phrase).isdisjoint(words)
        )
        return min(costs, default=float("inf"))

    def _parts(self, command: str) -> list[list[str]]:
        """For each thing that must be at hand, its words. What is said or asked about need not."""
        command = _NOT_AT_HAND.sub("", command.lower())
        verb, _, named = command.partition(" ")
        if "," in command and self._story.key(verb.rstrip(",")) not in self._verbs:
            named = command.partition(",")[0]  # an order
        parts = _BETWEEN_THINGS.split(f" {named}")[bool(_SPEECH.match(command)) :]
        nouns = (self._finder.nouns(part.encode()) for part in parts)
        return [[*map(self._story.key, words)] for words in nouns if words]

    def _fitting(self, words: list[str]) -> list[int]:
        """The objects that the last word names, and as many of the others as any does."""
        fits = {
            obj: sum(obj in self._objects.get(word, ()) for word in words)
            for obj in self._objects.get(words[-1], ())
        }
        return [obj for obj, fit in fits.items() if fit == max(fits.values())]

    def _rooms_with(self, obj: int) -> list[int]:
        place, phrase, *_ = self._known.sightings[obj]
        is_named_alone = len(self._objects.get(self._story.key(phrase.split()[-1]), ())) == 1
        return [place, *(self._known.rooms_with.row(phrase) if is_named_alone else ())]

    def _words_for(self, obj: int, phrase: str = "") -> frozenset[str]:
        return self._finder.words_for(obj) | {*map(self._story.key, phrase.split())}


class Ideas(Skill):
    """An idea is kept, and tried again in any position that brings it a fact it has not met."""

    name = "ideas"

    _proposed: dict[str, Idea]
    """At this visit, by their first commands."""

    @cached_property
    def _index(self) -> IdeaIndex:
        return IdeaIndex(self.context, self.known)

    def propose(self, at: Situation) -> Iterator[Proposal]:
        self._proposed = {}
        if not self.known.ideas:
            return
        self.sandbox.work += len(self._index.needs) / 4 + 2 * len(at.things)
        for idea in self._index.at_hand(at.place, at.things):
            is_gibberish = best_record(self.known, idea).verdict == "word not known"
            if is_gibberish and len(idea[1]) == 1 and not is_question(at.place):
                continue
            is_first = self.known.once(("idea", at.place, at.dark, idea))
            if (
                self.tried.is_due(("idea", at.place, idea), self._cost(idea), at.ceiling)
                or is_first
            ):
                steps = [as_candidate(self.context, self.known, c, at.things) for c in idea[1]]
                self._proposed[steps[0].command] = idea
                yield Proposal(steps) if len(steps) == 1 else Proposal(steps=steps, may_move=True)

    def react(self, at: Situation, result: Result) -> Iterable[Proposal]:
        if idea := self._proposed.get(result.candidate.command):
            note_result(self.known, idea, record_of(self.known, result, at.place), result)
        return ()

    def _cost(self, idea: Idea) -> float:
        needs, record = self._index.needs[idea], best_record(self.known, idea)
        is_telling = is_obstacle(self.known, idea, record)
        is_unseen = needs.has_unseen and record.is_rejected
        cost = _RETRY + _IF_TELLING * is_telling + _IF_PLACED * bool(needs.rooms)
        return cost + _IF_UNSEEN * (is_unseen or is_unforeseen(record))


def as_candidate(
    context: SearchContext, known: Knowledge, command: str, things: list[Thing]
) -> Candidate:
    """A command in the story's words, with the things that it names."""
    typed = known.wordings.get(command, command)
    return naming(typed, context.finder.named_in(typed, things))


def idle_verdict(known: Knowledge, signature: int, reply: bytes) -> Verdict:
    """For a command that was not seen to change anything. It may have, unless it was refused."""
    text = _ASIDES.sub("", readable(reply))
    is_stock = is_refusal(text) or is_dull(text) or is_from_a_library(text)
    is_own = known.is_rare(signature) and not is_stock_refusal(text)
    return "no change seen" if is_own or (len(text) > _CURT and not is_stock) else "nothing"


def is_by_the_way(known: Knowledge, stop: Stop, signature: int, reply: bytes) -> bool:
    """Whether a change came with words that mean that nothing happened, and so was another's."""
    is_own = stop.gain or stop.moves or says_done(readable(reply))
    return not is_own and known.counts.get(signature, 0) >= COMMON


def record_of(known: Knowledge, result: Result, place: int) -> IdeaRecord:
    """What a command that was understood, and survived, has done."""
    action, is_rare = result.action, known.is_rare(result.signature)
    if action is None or is_by_the_way(known, action.stop, result.signature, result.text):
        verdict = idle_verdict(known, result.signature, result.text)
        is_news = is_rare and result.is_telling and verdict != "nothing"
        return IdeaRecord(verdict, place, result.text, is_news, signature=result.signature)
    stop, is_news = action.stop, result.value > 0
    if stop.gain > 0:
        verdict = "points"
    elif is_news and stop.moves and not is_question(stop.to):
        verdict = "new room"
    else:
        verdict = "new thing" if is_news and action.kind is Kind.TAKE else "changed something"
    is_news &= is_rare or action.kind not in (Kind.DROP, Kind.STOW, Kind.UNDO, Kind.HARM)
    uses_up = action.kind in (Kind.DROP, Kind.STOW, Kind.HARM, Kind.TRADE)
    return IdeaRecord(
        verdict, place, result.text, is_news, stop.gain, stop.identity, uses_up=uses_up
    )


def best_record(known: Knowledge, idea: Idea) -> IdeaRecord:
    """The most that an idea has done. A reply that seemed the author's may have proved stock."""
    record = known.idea_records.get(idea, IdeaRecord("not at hand", 0, b""))
    if record.verdict == "no change seen" and not known.is_rare(record.signature):
        verdict = idle_verdict(known, record.signature, record.text)
        return record._replace(verdict=verdict, is_news=False)
    return record


def is_obstacle(known: Knowledge, idea: Idea, record: IdeaRecord) -> bool:
    """Whether an idea was refused in words written for it, and so may work another time."""
    is_refused = record.verdict in ("no change seen", "died") and known.is_rare(record.signature)
    return is_refused and not is_reading(idea)


def is_reading(idea: Idea) -> bool:
    return all(normalise(command).partition(" ")[0] in READING for command in idea[1])


def is_unforeseen(record: IdeaRecord) -> bool:
    """Whether an idea has drawn only the library's reply, as most wrong ones do."""
    reply = _ASIDES.sub("", readable(record.text[:300]))
    return record.verdict == "nothing" and is_from_a_library(reply)


def note_result(known: Knowledge, idea: Idea, record: IdeaRecord, result: Result) -> None:
    """Keep what an idea did. If that is worth doing, exploration will do it in other lines."""
    known.idea_records.put(idea, record)
    action = result.action
    if action and action.kind not in (Kind.HARM, Kind.UNDO) and record.has_worked:
        is_walk = action.stop.moves and not (record.is_news or record.gain)
        if not is_walk and (action.kind is not Kind.DROP or record.is_news):
            known.taught.put(action.stop.identity, None)
        if record.is_news:
            known.useful.put(action.stop.identity, None)
