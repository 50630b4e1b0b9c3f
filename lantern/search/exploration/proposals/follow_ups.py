"""Discovery: which commands to try in the position at hand, besides those from the code."""

from collections.abc import Iterator
from random import Random

from lantern.common.game_commands import directions_in, normalise
from lantern.search.actions.candidates import (
    KEYS,
    NOTHING,
    Candidate,
    again,
    answers_to,
    fill,
    plain,
)
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext
from lantern.search.exploration.backoff import Backoff
from lantern.search.exploration.proposals.exhaustive import ExhaustiveProposals
from lantern.search.exploration.proposals.from_grammar import GrammarProposals
from lantern.search.exploration.share import Share
from lantern.search.state.knowledge import COMMON, Deed, Kind, Knowledge, Lead
from lantern.search.state.plans import ANYWHERE, Stop, is_related

_LEADS_PER_STEP = 2
_PREPOSITIONS = {"with", "to", "in", "on", "at", "about"}
_HANDLING = ("take", "drop")


class FollowUps:
    """Follows up changes, sweeps, and retries leads."""

    def __init__(
        self, context: SearchContext, knowledge: Knowledge, rng: Random, share: Share | None = None
    ) -> None:
        self._catalog, self._known, self._rng = context.catalog, knowledge, rng
        self._story, self._once = context.sandbox.story, knowledge.once
        self._share = share or Share(knowledge)
        self._sweep = GrammarProposals(context, knowledge, rng, self._share)
        self._exhaustive = ExhaustiveProposals(context, knowledge, Backoff(context, knowledge, rng))

    def at_prompt(self, place: int, visits: int) -> list[Candidate]:
        """Keys and answers, for a game that is asking something."""
        said = [*self._known.quoted.row(place), *list(self._known.topics)[-20:]]
        return [plain(line) for line in (*KEYS, *said)[: 5 if visits else None]]

    def commands(
        self, spot: int, visits: int, things: list[Thing], last: Stop | None, text: str
    ) -> list[Candidate]:
        """What to try now, given the latest stop and its reply. `spot` is negative in the dark."""
        place = abs(spot)
        found = [plain(answer) for answer in answers_to(text)]
        if self._once(("exits", spot, (visits + 1).bit_length() // 2 if visits else -1)):
            found += map(plain, self._catalog.directions)
        if last and self.awaits_follow_up(last) and self._once(_after(last)):
            found += self._follow_up(place, things, last, text)
        found += self._sweep.commands(spot, visits, things)
        if spot > 0:
            targets = self._share.things(spot, things)
            found += self._exhaustive.commands(place, visits, targets, things)
        return found + self._retries(place, things)

    def after_news(self, spot: int, things: list[Thing], changes: set[int]) -> Iterator[Candidate]:
        """The likeliest refusals, if something is held or has been done that never was here."""
        held = [(thing.obj, thing.state) for thing in things if thing.held]
        news = sum(self._once(hash((spot, each))) for each in (*held, *changes))
        if news and self._known.visits.get(spot):
            yield from self._second_chances(abs(spot), things, 9)

    def in_passing(self, spot: int, things: list[Thing], last: Stop | None) -> Iterator[Candidate]:
        """The few commands that are worth a try even on the way through a well-known place."""
        if last and last.fact and not last.moves and not last.command.startswith(_HANDLING):
            yield from self._put_to_use(things, last)
        yield from self._sweep.in_passing(spot, things)

    def _put_to_use(self, things: list[Thing], last: Stop) -> Iterator[Candidate]:
        """What a command has just named may now be usable: a spell learned, a gun loaded."""
        catalog, words = self._catalog, last.command.split()[1:]
        named = [thing for thing in things if not set(thing.phrase.split()).isdisjoint(words)]
        uses = [(t, tool) for t in catalog.paired if t.is_special for tool in named]
        for word in words:
            verbs = catalog.own_verbs.get(self._story.key(word), ())
            uses += ((t, NOTHING) for t in verbs if "{0}" in t.text and "{1}" not in t.text)
        for template, tool in uses:
            for thing in things:
                if self._once(
                    (last.command, template.text, tool.phrase, thing.phrase, thing.state)
                ):
                    yield fill(template, thing, tool)

    def has_newcomer(self, spot: int, things: list[Thing]) -> bool:
        """Whether an object is here that nothing has been tried on."""
        swept = self._known.swept
        return any(
            t.obj and (t.obj, spot < 0) not in swept for t in self._share.things(spot, things)
        )

    def awaits_follow_up(self, stop: Stop) -> bool:
        return bool(stop.fact) and not stop.moves and _after(stop) not in self._known.swept

    def known_deeds(self, place: int, things: list[Thing]) -> list[tuple[Deed, Candidate]]:
        """The commands that have worked here, or on these things, if all they name is at hand."""
        by_phrase = {thing.phrase: thing for thing in things}
        homes = (place, *(-thing.obj for thing in things if thing.obj))
        deeds = {d.stop.command: d for home in homes for d in self._known.deeds.row(home).values()}
        return [
            (deed, again(command, deed.verb, [by_phrase[phrase] for phrase in deed.needs]))
            for command, deed in deeds.items()
            if all(phrase in by_phrase for phrase in deed.needs)
        ]

    def live_leads(self, place: int, things: list[Thing]) -> list[Lead]:
        """The leads whose things are here, and whose replies are still rare."""
        known, phrases = self._known, {"", "me", *(thing.phrase for thing in things)}
        rows = [known.leads.row(place), *(known.leads.row(-t.obj) for t in things if t.obj)]
        return [
            lead
            for row in rows
            for lead in row.values()
            if len(known.heard[lead.signature]) < COMMON
            and lead.candidate.target.phrase in phrases
            and lead.candidate.tool.phrase in phrases
        ]

    def _follow_up(
        self, place: int, things: list[Thing], last: Stop, text: str
    ) -> Iterator[Candidate]:
        """Something has just changed for the first time here: see what it has made possible."""
        yield plain(last.command)
        if last.command.startswith("drop"):
            return
        yield from (
            plain(d) for d in self._catalog.directions if normalise(d) in directions_in(text)
        )
        named = set(last.command.split()[1:]) - _PREPOSITIONS
        leads = sorted(self.live_leads(place, things), key=lambda lead: -lead.weight)
        yield from [x.candidate for x in leads if named & {*x.candidate.command.split()}][:8]
        yield from self._second_chances(place, things, 6)
        changes = (pair for pair in self.known_deeds(place, things) if pair[0].kind is Kind.CHANGE)
        yield from (c for d, c in changes if is_related(d.stop, last) or self._rng.random() < 0.25)
        if _after(last)[1] != ANYWHERE:
            worked = {command for _, command in self._known.ways.row(place)}
            yield from (plain(way) for way in self._catalog.directions if way not in worked)
        words = last.command.split()
        for thing in things:
            if not set(thing.phrase.split()).isdisjoint(words):
                yield from (fill(t, thing) for t in self._catalog.single if t.cost < 2)
        yield from self._put_to_use(things, last)

    def _second_chances(self, place: int, things: list[Thing], count: int) -> Iterator[Candidate]:
        """The likeliest leads, and the story's magic words."""
        leads = self.live_leads(place, things)
        self._rng.shuffle(leads)
        leads.sort(key=lambda lead: -_worth(lead))
        yield from (lead.candidate for lead in leads[:count])
        magic = [t.text for t in self._catalog.bare if t.is_special]
        uses = {t.verb for thing in things if thing.held for t in self._catalog.uses_of(thing.obj)}
        yield from (
            plain(template.text) for template in self._catalog.bare if template.text in uses
        )
        yield from map(plain, self._rng.sample(magic, min(count // 2, len(magic))))

    def _retries(self, place: int, things: list[Thing]) -> list[Candidate]:
        leads, retries = self.live_leads(place, things), self._known.retries
        if not leads:
            return []
        weights = [
            _worth(lead) / (2 + retries.get((place, lead.candidate.command), 0)) for lead in leads
        ]
        count = min(_LEADS_PER_STEP + int(sum(weights)), len(leads), 8)
        chosen = [lead.candidate for lead in self._rng.choices(leads, weights, k=count)]
        for candidate in chosen:
            retries.put((place, candidate.command), 1)
        return chosen


def _worth(lead: Lead) -> float:
    """What is carried has been refused in many places, and what stays put only in one."""
    return lead.weight / (4 if lead.candidate.target.held else 1)


def _after(stop: Stop) -> tuple[object, ...]:
    """Handling a thing is followed up once; any other change, once in each place."""
    handling = stop.portable or stop.command.startswith(_HANDLING)
    return "after", ANYWHERE if handling else stop.place, stop.fact
