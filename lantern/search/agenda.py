"""Discovery: which commands to try in the position at hand.

Commands come in groups, such as "one verb on this thing" or "this tool on that thing". Each
group is swept from its cheapest command upwards, further the more often its room is visited.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from math import log2
from random import Random

from lantern.commands import DIRECTION_WORDS, DIRECTIONS, directions_in, normalise
from lantern.engine.grammar import Slot
from lantern.search.candidates import (
    KEYS,
    NOTHING,
    Candidate,
    answers_to,
    fill,
    fit,
    pair_cost,
    plain,
)
from lantern.search.kit import Kit
from lantern.search.knowledge import COMMON, Deed, Kind, Knowledge, Lead
from lantern.search.phrasebook import NEVER, Template
from lantern.search.stops import ANYWHERE, Stop
from lantern.search.things import Thing

_FIRST_LEVEL, _LEVEL_PER_DOUBLING, _CLIMB = 1.5, 0.9, 2.0
_LEADS_PER_STEP = 4
_EVERY_PAIR = 3.0
_HANDLING = ("take", "drop")
_ME = Thing("me")


class Agenda:
    """Chooses commands from what has been tried so far, and marks them as tried."""

    def __init__(self, kit: Kit, knowledge: Knowledge, rng: Random) -> None:
        self._book, self._known, self._rng = kit.book, knowledge, rng
        self._story = kit.sandbox.story
        self._is_creature = kit.surveyor.is_creature
        self._paired = {template.text: template for template in kit.book.paired}

    def at_prompt(self, place: int, visits: int) -> list[Candidate]:
        """Keys and answers, for a game that is asking something."""
        said = [*self._known.quoted.row(place), *list(self._known.topics)[-20:]]
        return [plain(line) for line in (*KEYS, *said)[: 5 if visits else None]]

    def commands(
        self, spot: int, visits: int, things: list[Thing], last: Stop | None, text: str
    ) -> list[Candidate]:
        """What to try now, given the latest stop and its reply. `spot` is negative in the dark."""
        place = abs(spot)
        level = (
            int(2 * min(visits, _FIRST_LEVEL + _LEVEL_PER_DOUBLING * log2(1 + visits))) / 2 + 0.45
        )
        found = [plain(answer) for answer in answers_to(text)]
        if self._once(("exits", spot, (visits + 1).bit_length() // 2 if visits else -1)):
            found += map(plain, self._book.directions)
        if spot < 0:
            level = min(level, 2.45)  # little works in the dark
        if last and self.awaits_follow_up(last) and self._once(_after(last)):
            found += self._follow_up(place, things, last, text)
        elif last and not last.moves and last.command in DIRECTION_WORDS:  # a step across a desert
            found += (*self._second_chances(place, things, 8), *map(plain, DIRECTIONS[:4]))
        if visits and sum(self._once((spot, t.obj, t.state)) for t in things if t.held):
            found += self._second_chances(place, things, 6)
        if self._known.swept.get(situation := hash((spot, *things)), 0) < level:
            swept = list(self._sweep(spot, things, level))
            found += swept
            if not swept:
                self._known.swept.put(situation, level)
        found += self._retries(place, things)
        found += self._guesses(things, visits)
        return list({candidate.command: candidate for candidate in found}.values())

    def in_passing(self, spot: int, things: list[Thing], last: Stop | None) -> Iterator[Candidate]:
        """The few commands that are worth a try even on the way through a well-known place."""
        if last and last.fact and not last.moves and not last.command.startswith(_HANDLING):
            yield from self._put_to_use(things, last)
        if spot > 0 and self._once(hash(("passing", spot, *things))):
            tools = [thing for thing in things if thing.held]
            for thing in (thing for thing in things if not thing.held):
                for template, tool in self._promising_pairs(thing, tools, 3):
                    yield fill(template, thing, tool)

    def _put_to_use(self, things: list[Thing], last: Stop) -> Iterator[Candidate]:
        """What a command has just named may now be usable: a spell learned, a gun loaded."""
        book, words = self._book, last.command.split()[1:]
        named = [thing for thing in things if not set(thing.phrase.split()).isdisjoint(words)]
        uses = [(t, tool) for t in book.paired if t.own and t.cost < 3 for tool in named]
        for word in words:
            verbs = book.own_verbs.get(self._story.key(word), ())
            uses += ((t, NOTHING) for t in verbs if "{0}" in t.text and "{1}" not in t.text)
        for template, tool in uses:
            for thing in things:
                if self._once((last.fact, template.text, tool.phrase, thing.phrase, thing.state)):
                    yield fill(template, thing, tool)

    def awaits_follow_up(self, stop: Stop) -> bool:
        return bool(stop.fact) and not stop.moves and _after(stop) not in self._known.swept

    def known_deeds(self, place: int, things: list[Thing]) -> list[tuple[Deed, Candidate]]:
        """The commands that have worked here, or on these things, if all they name is at hand."""
        by_phrase = {thing.phrase: thing for thing in things}
        homes = (place, *(-thing.obj for thing in things if thing.obj))
        deeds = {d.stop.command: d for home in homes for d in self._known.deeds.row(home).values()}
        return [
            (deed, Candidate(command, deed.verb, *(by_phrase[phrase] for phrase in deed.needs)))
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

    def _once(self, key: object) -> bool:
        if key in self._known.swept:
            return False
        self._known.swept.put(key, 0)
        return True

    def _due(self, key: object, templates: Sequence[Template], level: float) -> Sequence[Template]:
        """The templates up to a level that a group has not had yet."""
        done = self._known.swept.get(key, -1.0)
        if done >= level:
            return ()
        level = min(level, max(done, 0.45) + _CLIMB)
        self._known.swept.put(key, level)
        return templates[bisect_right(templates, (done,)) : bisect_right(templates, (level,))]

    def _sweep(self, spot: int, things: list[Thing], level: float) -> Iterator[Candidate]:
        book, known, place = self._book, self._known, abs(spot)
        yield from (plain(t.text) for t in self._due(("bare", place), book.bare, level - 1))
        if level > 3 and self._once(("bare",)):
            yield from (plain(template.text) for template in book.bare)
        for phrase in known.quoted.row(place) if level > 1 else ():
            if self._once(("quoted", place, phrase)):
                yield plain(phrase)
                yield from (fill(t, NOTHING, Thing(phrase)) for t in book.spoken[:2])
        # A command may have failed only for where the player sat, or what they held.
        epoch = int(log2(1 + known.visits.get(spot, 0)))
        yield from self._singles(("me", place), _ME, level - 6)
        for thing in things:
            name = thing.obj or (place, thing.phrase)
            yield from self._singles((name, spot < 0), thing, level)
            yield from self._singles((name, "again", epoch), thing, max(0.45, level - 4))
            yield from self._singles((name, thing.state, thing.held), thing, level - 3)
            for text in known.winning:
                if self._once((text, name)):
                    yield Candidate(text.format(thing.phrase), text, thing)
            if thing.held:
                yield from self._singles((name, place), thing, level - 5)
            yield from self._pairs(name, thing, things, level)
            yield from self._topics(name, thing, level)
        yield from self._hinted(place, things) if level > 2 else ()
        for topic, cost in known.topics.items() if level > 5 else ():
            for template in self._due(("say", place, topic), book.spoken, level - 3 - cost):
                yield fill(template, NOTHING, Thing(topic))

    def _singles(self, key: object, thing: Thing, level: float) -> Iterator[Candidate]:
        for template in self._due(key, self._book.single, level):
            if fit(template, thing, self._is_creature) < NEVER:
                yield fill(template, thing)

    def _pairs(
        self, name: object, thing: Thing, things: list[Thing], level: float
    ) -> Iterator[Candidate]:
        """Try each template with one tool. Try every tool soon if the thing's answer is its own."""
        book = self._book
        tools = [tool for tool in things if tool.held and tool is not thing]
        chosen: list[tuple[Template, Thing]] = []
        if tools:
            reach = level - pair_cost(thing, tools[0])
            due = [*self._due(("any tool", name), book.paired, reach)]
            due += self._due(("any tool", name, thing.state), book.paired, reach - 1.5 - thing.held)
            chosen += ((template, self._rng.choice(tools)) for template in due)
        chosen += self._promising_pairs(thing, tools, level)
        for template in book.paired if level > 4 else ():
            if template.own and template.cost < 3:  # its tool may be a spell, or anything else
                fresh = (t for t in things if self._once((name, template.text, t.phrase, t.state)))
                chosen += ((template, tool) for tool in fresh if tool is not thing)
        for tool in things if level > _EVERY_PAIR + 3 else ():
            if (reach := level - _EVERY_PAIR - pair_cost(thing, tool)) >= 2:
                due = [*self._due((name, tool.phrase, tool.held), book.paired, reach)]
                chosen += ((template, tool) for template in due)
        for template, tool in chosen:
            if fit(template, thing, self._is_creature) < NEVER:
                yield fill(template, thing, tool)

    def _promising_pairs(
        self, thing: Thing, tools: list[Thing], level: float
    ) -> Iterator[tuple[Template, Thing]]:
        if not self._once(
            hash((thing, int(level), len(self._known.keen.row(thing.phrase)), *tools))
        ):
            return
        for text in self._keen(thing):
            if text in self._paired and self._paired[text].cost + 3 * thing.held < level + 1:
                for tool in tools:
                    if self._once((thing.phrase, thing.state, text, tool.obj, tool.state)):
                        yield self._paired[text], tool
        for tool in tools if level > 1 + 3 * thing.held else ():
            for template in self._book.uses_of(tool.obj):
                if self._once((thing.phrase, thing.state, template.text, tool.obj, tool.state)):
                    yield template, tool

    def _keen(self, thing: Thing) -> list[str]:
        """The two-object templates that have worked on a thing, or drawn a reply of its own."""
        heard, row = self._known.heard, self._known.keen.row(thing.phrase)
        return list(
            dict.fromkeys(
                text for text, reply in row if not reply or len(heard.row(reply)) < COMMON
            )
        )

    def _topics(self, name: object, thing: Thing, level: float) -> Iterator[Candidate]:
        if level < 3:
            return
        known = self._known
        keen = self._keen(thing)
        alive = thing.obj and not thing.held and self._is_creature(thing)
        for template in self._book.asked:
            if not (alive or template.text in keen):
                # One try shows whether the thing has an answer of its own to this verb.
                affordable = template.target is not Slot.CREATURE and level > template.cost + 1
                if affordable and self._once((name, template.text)):
                    yield fill(template, thing, Thing("1"))
                continue
            if template.target is Slot.CREATURE or template.text in keen:
                reach = level - template.cost
                state = (name, template.text, len(known.topics), int(reach))
                if self._once(state):
                    for topic, cost in known.topics.items():
                        if cost <= reach and self._once((name, template.text, topic)):
                            yield fill(template, thing, Thing(topic))

    def _hinted(self, place: int, things: list[Thing]) -> Iterator[Candidate]:
        for verb in self._known.hinted:
            for template in self._book.own_verbs[verb]:
                if "{0}" not in template.text:
                    yield from [plain(template.text)] * self._once((verb, template.text, place))
                elif "{1}" not in template.text:
                    fresh = (
                        t for t in things if self._once((template.text, t.obj or (place, t.phrase)))
                    )
                    yield from (fill(template, thing) for thing in fresh)

    def _follow_up(
        self, place: int, things: list[Thing], last: Stop, text: str
    ) -> Iterator[Candidate]:
        """Something has just changed for the first time here: see what it has made possible."""
        yield plain(last.command)
        if last.command.startswith("drop"):
            return
        yield from (plain(d) for d in self._book.directions if normalise(d) in directions_in(text))
        yield from self._second_chances(place, things, 16)
        yield from (c for deed, c in self.known_deeds(place, things) if deed.kind is Kind.CHANGE)
        worked = {command for _, command in self._known.ways.row(place)}
        yield from (plain(way) for way in self._book.directions if way not in worked)
        words = last.command.split()
        for thing in things:
            if not set(thing.phrase.split()).isdisjoint(words):
                yield from (fill(t, thing) for t in self._book.single if t.cost < 2)
        yield from self._put_to_use(things, last)

    def _second_chances(self, place: int, things: list[Thing], count: int) -> Iterator[Candidate]:
        """The likeliest leads, and the story's magic words."""
        leads = sorted(self.live_leads(place, things), key=lambda lead: -lead.weight)
        yield from (lead.candidate for lead in leads[:count])
        magic = [t.text for t in self._book.bare if t.own and t.cost < 3]
        uses = {t.verb for thing in things if thing.held for t in self._book.uses_of(thing.obj)}
        yield from (plain(template.text) for template in self._book.bare if template.text in uses)
        yield from map(plain, self._rng.sample(magic, min(count, len(magic))))

    def _retries(self, place: int, things: list[Thing]) -> list[Candidate]:
        leads, retries = self.live_leads(place, things), self._known.retries
        if not leads:
            return []
        weights = [
            lead.weight / (2 + retries.get((place, lead.candidate.command), 0)) for lead in leads
        ]
        count = min(_LEADS_PER_STEP + int(sum(weights)), len(leads), 12)
        chosen = [lead.candidate for lead in self._rng.choices(leads, weights, k=count)]
        for candidate in chosen:
            retries.put((place, candidate.command), 1)
        return chosen

    def _guesses(self, things: list[Thing], visits: int) -> Iterator[Candidate]:
        """Commands at random, for what depends on something that no group tells apart."""
        rng, book = self._rng, self._book
        held = [thing for thing in things if thing.held] or things
        for _ in range(min(2 + visits // 12, 16)):
            roll = rng.random()
            if roll < 0.2:
                yield plain(rng.choice(book.directions))
                continue
            templates = book.bare if roll < 0.3 or not things else book.single
            templates = book.paired if roll > 0.7 and things else templates
            if templates:
                template = templates[int(len(templates) * rng.random() ** 2.5)]
                target = NOTHING if templates is book.bare else rng.choice(things)
                tool = rng.choice(held) if templates is book.paired else NOTHING
                yield fill(template, target, tool)


def _after(stop: Stop) -> tuple[object, ...]:
    """Handling a thing is followed up once; any other change, once in each place."""
    handling = stop.portable or stop.command.startswith(_HANDLING)
    return "after", ANYWHERE if handling else stop.place, stop.fact
