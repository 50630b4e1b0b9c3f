"""Discovery: going through the grammar, for whatever no clue points to.

Commands come in groups, such as "one verb on this thing" or "this tool on that thing". Each
group is swept from its cheapest command upwards, further the more often its room is visited.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from math import log2
from random import Random

from lantern.engine.grammar import Slot
from lantern.search.actions.candidates import NOTHING, Candidate, fill, fit, pair_cost, plain
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import NEVER, Template
from lantern.search.context import SearchContext
from lantern.search.exploration.backoff import Backoff
from lantern.search.exploration.share import Share
from lantern.search.simulation.sandbox import CHEAP
from lantern.search.state.knowledge import COMMON, Knowledge

_FIRST_LEVEL, _CLIMB, _LEVEL_IN_THE_DARK = 1.5, 2.0, 2.45
_ME, _GROUND = Thing("me"), Thing("ground")


class GrammarProposals:
    """Offers each command of a group once, and marks it as tried."""

    def __init__(
        self, context: SearchContext, knowledge: Knowledge, rng: Random, share: Share | None = None
    ) -> None:
        self._catalog, self._known, self._rng = context.catalog, knowledge, rng
        self._once, self._share = knowledge.once, share or Share(knowledge)
        self._is_untried = Backoff(context, knowledge, rng).is_untried
        self._per_doubling = 0.9 if context.sandbox.price() < CHEAP else 0.6
        self._is_creature = context.finder.is_creature
        self._paired = {template.text: template for template in context.catalog.paired}
        self._offers = [t.text for t in context.catalog.paired if t.verb in ("give", "show")][:2]

    def commands(self, spot: int, visits: int, things: list[Thing]) -> list[Candidate]:
        depth = min(visits, _FIRST_LEVEL + self._per_doubling * log2(1 + visits))
        level = min(int(2 * depth) / 2 + 0.45, NEVER if spot > 0 else _LEVEL_IN_THE_DARK)
        targets = self._share.things(spot, things)
        if self._known.swept.get(situation := hash((spot, *things, *targets)), 0) >= level:
            return []
        if not (due := list(self._sweep(spot, things, targets, level))):
            self._known.swept.put(situation, level)
        return due

    def in_passing(self, spot: int, things: list[Thing]) -> Iterator[Candidate]:
        """What is carried, on whatever here it is likely to work on."""
        if spot > 0 and self._once(hash(("passing", spot, *things))):
            tools = [thing for thing in things if thing.held]
            for thing in (thing for thing in things if not thing.held):
                for template, tool in self._promising_pairs(thing, tools, 3):
                    yield fill(template, thing, tool)
            for tool in tools:
                for template in self._catalog.uses_of(tool.obj):
                    if template.verb == "dig" and self._once(("dig", spot)):
                        yield from (fill(template, _GROUND, tool), plain("dig"))

    def _sweep(
        self, spot: int, things: list[Thing], targets: list[Thing], level: float
    ) -> Iterator[Candidate]:
        known, place = self._known, abs(spot)
        if self._share.has_place(spot):
            yield from self._for_place(place, level)
        # A command may have failed only for where the player sat, or what they held.
        epoch = int(log2(1 + known.visits.get(spot, 0))) // 2
        for thing in things:
            name = thing.obj or (place, thing.phrase)
            due = [*self._singles((name, thing.state, thing.held), thing, max(0.45, level - 3))]
            due += (
                Candidate(text.format(thing.phrase), text, thing)
                for text in known.winning
                if self._once((text, name))
            )
            if thing in targets:
                due += self._singles((name, spot < 0), thing, level)
                due += self._pairs(name, thing, things, level)
                due += self._topics(name, thing, level)
            due = [candidate for candidate in due if spot < 0 or self._is_untried(place, candidate)]
            if thing in targets and epoch:
                due += self._singles((name, "again", epoch), thing, 0.45)
            if thing.held and self._share.has_place(spot):
                due += self._singles((name, place), thing, level - 5)
            yield from due
        yield from self._hinted(place, targets) if level > 2 else ()

    def _for_place(self, place: int, level: float) -> Iterator[Candidate]:
        """The commands that name no thing."""
        catalog, known = self._catalog, self._known
        yield from (plain(t.text) for t in self._due(("bare", place), catalog.bare, level - 1))
        if level > 3 and self._once(("bare",)):
            yield from (plain(template.text) for template in catalog.bare)
        for phrase in known.quoted.row(place) if level > 1 else ():
            if self._once(("quoted", place, phrase)):
                yield plain(phrase)
                yield from (fill(t, NOTHING, Thing(phrase)) for t in catalog.spoken[:2])
        yield from self._singles(("me", place), _ME, level - 6)
        for topic, cost in known.topics.items() if level > 5 else ():
            for template in self._due(("say", place, topic), catalog.spoken, level - 3 - cost):
                yield fill(template, NOTHING, Thing(topic))

    def _due(self, key: object, templates: Sequence[Template], level: float) -> Sequence[Template]:
        """The templates up to a level that a group has not had yet."""
        done = self._known.swept.get(key, -1.0)
        if done >= level:
            return ()
        level = min(level, max(done, 0.45) + _CLIMB)
        self._known.swept.put(key, level)
        return templates[bisect_right(templates, (done,)) : bisect_right(templates, (level,))]

    def _singles(self, key: object, thing: Thing, level: float) -> Iterator[Candidate]:
        for template in self._due(key, self._catalog.single, level):
            if fit(template, thing, self._is_creature) < NEVER:
                yield fill(template, thing)

    def _pairs(
        self, name: object, thing: Thing, things: list[Thing], level: float
    ) -> Iterator[Candidate]:
        """Try each template with one tool. Try every tool soon if the thing's answer is its own."""
        catalog = self._catalog
        tools = [tool for tool in things if tool.held and tool is not thing]
        chosen: list[tuple[Template, Thing]] = []
        if tools:
            reach = level - pair_cost(thing, tools[0])
            due = [*self._due(("any tool", name), catalog.paired, reach)]
            due += self._due(
                ("any tool", name, thing.state), catalog.paired, reach - 1.5 - thing.held
            )
            chosen += ((template, self._rng.choice(tools)) for template in due)
        chosen += self._promising_pairs(thing, tools, level)
        for template in catalog.paired if level > 2 and thing.obj else ():
            if template.is_special:  # its tool may be a spell, or anything else
                tried = self._known.tool_replies.row(template.text)
                unfit = self._known.unfit_tools(template.text)
                for tool in (t for t in things if t is not thing and t.phrase not in unfit):
                    group = name if tool.phrase in tried else thing.held
                    chosen += [(template, tool)] * self._once((group, template.text, tool.phrase))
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
        offers = self._offers if thing.obj and tools and self._is_creature(thing) else ()
        for text in (*self._keen(thing), *offers):
            if text in self._paired and self._paired[text].cost + 3 * thing.held < level + 1:
                for tool in tools:
                    if self._once((thing.phrase, thing.state, text, tool.obj, tool.state)):
                        yield self._paired[text], tool
        for tool in tools if level > 1 + 3 * thing.held else ():
            for template in self._catalog.uses_of(tool.obj):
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
        for template in self._catalog.asked:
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
                    is_setting = template.verb in ("set", "turn", "type", "dial")
                    for topic, cost in known.topics.items():
                        if is_setting and not (topic.isdigit() or cost < 1):
                            continue
                        if cost <= reach and self._once((name, template.text, topic)):
                            yield fill(template, thing, Thing(topic))

    def _hinted(self, place: int, things: list[Thing]) -> Iterator[Candidate]:
        for verb in self._known.hinted:
            for template in self._catalog.own_verbs[verb]:
                if "{0}" not in template.text:
                    yield from [plain(template.text)] * self._once((verb, template.text, place))
                elif "{1}" not in template.text:
                    fresh = (
                        t for t in things if self._once((template.text, t.obj or (place, t.phrase)))
                    )
                    yield from (fill(template, thing) for thing in fresh)
