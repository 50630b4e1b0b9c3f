"""What has been tried already, and so what is still worth its cost. All skills share it."""

import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import log2
from operator import or_

from lantern.search.actions.candidates import Candidate, fill, suits
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import Template
from lantern.search.context import SearchContext
from lantern.search.skills.base import Result, Situation
from lantern.search.state.knowledge import Knowledge

_MOST_AT_ONCE = 20
# What a template's record adds to its cost.
_HAS_SCORED, _IS_HINTED, _MOST_FOR_FAILING, _CREDIT_FOR_A_FIND, _CREDIT_FOR_WORDS = (
    -2.5,
    -1.2,
    2,
    15,
    2,
)
# What a thing adds to the cost of a command that names it.
_SCENERY, _BACKDROP, _INERT, _NOT_YET_TAKEN = 0.5, 2.5, 2.5, 1.5
_TRIES_OF_INERT, _REPLIES_OF_INERT, _ROOMS_OF_A_BACKDROP = 6, 2, 6
# What is added for going through the verbs again: with the thing changed, or carried elsewhere.
_IN_NEW_STATE, _IN_NEW_PLACE, _IN_NEW_FACTS, _ALWAYS_WORTH = 2.5, 4.5, 5.0, 0.5
# What is added to the cost of a retry that meets no new key fact, and for the retries so far.
_MINOR_FACT, _FACT_MISSING, _NOTHING_NEW = 1.0, 2.0, 3.5
_PER_DOUBLING, _PER_IDLE_DOUBLING = 0.8, 1.4


class Ranking:
    """Templates in order of their present cost. Each has a bit, by its place in the catalog."""

    def __init__(self, templates: Sequence[Template], costs: Sequence[float]) -> None:
        order = sorted(range(len(templates)), key=costs.__getitem__)
        self.entries = [(1 << index, templates[index]) for index in order]
        self._costs = [costs[index] for index in order]
        self._bits = [0, *accumulate((1 << index for index in order), or_)]
        self.cheapest = self._costs[0] if order else float("inf")
        self.lanes = [
            sum(1 << i for i, cost in enumerate(costs) if i % 2 == lane or cost < 1)
            for lane in (0, 1)
        ]

    def up_to(self, cost: float) -> int:
        return self._bits[bisect_right(self._costs, cost)]


class TriedCommands:
    """One batch's view of the record of tries."""

    def __init__(self, context: SearchContext, known: Knowledge, lineage: int) -> None:
        self._known, self.lineage = known, lineage
        self._is_creature, self._key = context.finder.is_creature, context.sandbox.story.key
        self._has_scored = {verb for row in known.scoring.values() for verb, _ in row}
        self._rankings: dict[object, Ranking] = {}
        self._catalog, self._scenery = context.catalog, context.stats.scenery

    def begin_visit(self, at: Situation, lane: int | None) -> None:
        """With a lane, only that half of the dearer commands is due."""
        self._at, self._lane = at, lane
        self._typed: set[str] = set()
        self._doubts: dict[str, float] = {}

    def ranking(self, shape: str, skill: str) -> Ranking:
        """A skill's templates of one shape: "bare", "single", "paired", "spoken" or "asked"."""
        if (shape, skill) not in self._rankings:
            templates = self._catalog.for_skill(shape, skill)
            self._rankings[shape, skill] = Ranking(templates, [*map(self._cost, templates)])
        return self._rankings[shape, skill]

    def untried(self, ranking: Ranking, *groups: tuple[object, float]) -> list[Template]:
        """The templates that any of some groups, each a key and a cost, has not had."""
        tried, due = self._known.tried, 0
        for key, cost in groups:
            due |= ranking.up_to(cost) & ~tried.get(key, 0)
        if self._lane is not None:
            due &= ranking.lanes[self._lane]
        if not due:
            return []
        chosen = [entry for entry in ranking.entries if entry[0] & due][:_MOST_AT_ONCE]
        bits = sum(bit for bit, _ in chosen)
        for key, _ in groups:
            tried.put(key, bits)
        return [template for _, template in chosen]

    def verbs_on(self, skill: str, thing: Thing, ceiling: float) -> Iterator[Candidate]:
        """A skill's one-object commands for a thing: each once, and the cheap ones more often."""
        at, ranking, cost = self._at, self.ranking("single", skill), ceiling - self.doubt(thing)
        if cost < ranking.cheapest:
            return
        name = skill, self.name(thing), thing.held, at.dark and not thing.held
        again = max(cost - _IN_NEW_STATE, min(cost, _ALWAYS_WORTH))
        groups: list[tuple[object, float]] = [(name, cost)]
        groups.append(((*name, thing.state, at.seat, self.lineage), again))
        groups += self.in_new_facts(name, cost)
        if thing.held:
            groups.append(((*name, at.place), cost - _IN_NEW_PLACE))
        for template in self.untried(ranking, *groups):
            if suits(template, thing, self._is_creature):
                yield fill(template, thing)

    def in_new_facts(self, key: object, cost: float) -> list[tuple[object, float]]:
        """A group for a place where all else has been tried: the same, with other facts holding."""
        is_deepening = self._lane is not None
        return [((key, hash(self._at.facts)), cost - _IN_NEW_FACTS)] * is_deepening

    def once(self, *key: object) -> bool:
        """Whether this is the first time of asking, and it is this lane's turn."""
        if key in self._known.tried:
            return False
        if self._lane is not None and zlib.crc32(repr(key).encode()) % 2 != self._lane:
            return False
        return self._known.once(key)

    def is_due(self, key: object, cost: float, ceiling: float) -> bool:
        """Whether to try something again: soon if a fact holds that it has not met.

        The cost rises with each try. A first one is due at once.
        """
        if cost > ceiling:
            return False
        known, facts, own = self._known, self._at.facts, (key, self.lineage)
        met = known.met.get(own)
        if met is None or self._at.key_facts & ~met:
            counter, growth = ("retries", key), _PER_DOUBLING
        else:
            counter, growth = ("idle retries", key), _PER_IDLE_DOUBLING
            is_missing = known.always[own] & ~facts
            cost += _MINOR_FACT if facts & ~met else _FACT_MISSING if is_missing else _NOTHING_NEW
        if cost + growth * log2(1 + known.counts.get(counter, 0)) > ceiling:
            return False
        known.counts.put(counter, 1)
        known.met.put(own, facts)
        known.always.put(own, facts)
        return True

    def is_fresh(self, candidate: Candidate) -> bool:
        """Whether no skill has typed this command yet at this visit."""
        if candidate.command in self._typed:
            return False
        self._typed.add(candidate.command)
        return True

    def note(self, result: Result) -> None:
        """Count a try for its verb and its thing."""
        candidate, counts = result.candidate, self._known.counts
        credit = _CREDIT_FOR_A_FIND if result.value >= 1 else _CREDIT_FOR_WORDS * result.is_telling
        counts.put(candidate.verb, 1 - credit)
        if candidate.tool.phrase:
            counts.put((candidate.verb, candidate.target.phrase), 1 - credit)
        elif candidate.target.phrase and not self._at.dark:
            answers, name = self._known.answers, self.name(candidate.target)
            if len(answers.get(name, ())) <= _REPLIES_OF_INERT:
                answers.put(name, result.signature, None)
                counts.put(("asked", name), 1)

    def name(self, thing: Thing) -> object:
        """Scenery is known only by a word and a place."""
        return thing.obj or (self._at.place, thing.phrase)

    def doubt(self, thing: Thing) -> float:
        """What it adds to a command's cost to name this thing."""
        if thing.phrase not in self._doubts:
            known, name = self._known, self.name(thing)
            is_inert = (
                len(known.answers.get(name, ())) <= _REPLIES_OF_INERT
                and known.counts.get(("asked", name), 0) >= _TRIES_OF_INERT
            )
            is_loose = (
                not thing.held and thing.obj in known.carried and ("asked", name) in known.counts
            )
            self._doubts[thing.phrase] = (
                _SCENERY * (not thing.obj)
                + _BACKDROP * self._sameness(thing)
                + _INERT * is_inert
                + _NOT_YET_TAKEN * is_loose * (self._at.ceiling > 2)
            )
        return self._doubts[thing.phrase]

    def _sameness(self, thing: Thing) -> float:
        """From 0 to 1: how far it is the same thing in room after room, as a wall or the sky is."""
        look = self._scenery.row(self._at.place).get(thing.phrase)
        rooms = self._known.counts.get((thing.phrase, look), 1)
        is_backdrop = not thing.held and self._known.is_backdrop(thing.phrase)
        return max(is_backdrop / 2, min(1, (rooms - 1) / _ROOMS_OF_A_BACKDROP))

    def weariness(self, verb: str, thing: Thing) -> float:
        """What it adds to a cost that one verb has failed on a thing with many tools or topics."""
        return _PER_DOUBLING * log2(1 + max(0, self._known.counts.get((verb, thing.phrase), 0)) / 8)

    def _cost(self, template: Template) -> float:
        """The usual cost, corrected by how the template has done in this story."""
        cost, known = template.cost, self._known
        if cost < 1:
            return cost
        if template.text in self._has_scored and "{1}" not in template.text:
            return max(0.4, cost + _HAS_SCORED)
        failures = known.counts.get(template.text, 0)
        cost += min(_MOST_FOR_FAILING, 0.5 * log2(1 + failures / 12)) if failures >= 0 else -0.5
        return cost + _IS_HINTED * (template.own and self._key(template.verb) in known.hinted)
