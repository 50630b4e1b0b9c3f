"""Discovery: every verb on everything, and with every tool, a few commands at each visit.

The sweep of the grammar backs off from a verb that has shown nothing elsewhere, which is quick but
misses the one rock that can be pushed. This leaves nothing out, and takes the likeliest first.
"""

import heapq
from collections.abc import Iterator, Sequence
from math import log2
from typing import NamedTuple

from lantern.search.actions.candidates import NOTHING, Candidate, fill, fit, pair_cost
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import NEVER, Template
from lantern.search.context import SearchContext
from lantern.search.exploration.backoff import Backoff
from lantern.search.state.knowledge import Knowledge

FIRST_VISIT = 3
"""A place's earlier visits are left to the sweep."""
_PER_VISIT, _PER_VISIT_WITH_CODE = 40, 16
_FIRST_CEILING, _PER_DOUBLING = 2.5, 0.9
_SCENERY, _INERT, _SEEN_BEFORE = 0.7, 3.0, 3.0
"""What is added to a cost for a mere word, for a thing that answers all verbs alike, and for
going through the verbs again when a thing has changed."""
_FOR_CREATURES = ("attack", "kill", "hit")


class _Group(NamedTuple):
    """A thing, with a tool or without, and the templates to go through."""

    key: int
    surcharge: float
    templates: Sequence[Template]
    target: Thing
    tool: Thing = NOTHING


class ExhaustiveProposals:
    """Offers each command once, or again when its thing is in another state."""

    def __init__(self, context: SearchContext, knowledge: Knowledge, backoff: Backoff) -> None:
        self._catalog, self._known, self._backoff = context.catalog, knowledge, backoff
        self._sandbox, self._is_creature = context.sandbox, context.finder.is_creature
        self._most = _PER_VISIT_WITH_CODE if context.has_read_code else _PER_VISIT

    def commands(
        self, place: int, visits: int, targets: list[Thing], things: list[Thing]
    ) -> list[Candidate]:
        """The cheapest untried commands, up to a cost that rises with the place's visits."""
        if visits < FIRST_VISIT:
            return []
        ceiling, tried = _FIRST_CEILING + _PER_DOUBLING * log2(visits), self._known.swept
        queue = [
            (cost, group)
            for target in targets
            for group in self._groups(place, target, things, ceiling)
            if (cost := self._next_cost(group)) <= ceiling
        ]
        self._sandbox.work += 2 * len(targets) * len(things)
        heapq.heapify(queue)
        found: list[Candidate] = []
        while queue and len(found) < self._most:
            _, group = heapq.heappop(queue)
            done = int(tried.get(group.key, 0))
            tried.put(group.key, done + 1)
            candidate = fill(group.templates[done], group.target, group.tool)
            if self._suits(group.templates[done], group.target) and self._backoff.is_untried(
                place, candidate
            ):
                found.append(candidate._replace(exhaustive=True))
            if (cost := self._next_cost(group)) <= ceiling:
                heapq.heappush(queue, (cost, group))
        return found

    def _groups(
        self, place: int, target: Thing, things: list[Thing], ceiling: float
    ) -> Iterator[_Group]:
        catalog, name = self._catalog, target.obj or (place, target.phrase)
        doubt = _SCENERY * (not target.obj) + _INERT * self._backoff.is_inert(place, target)
        yield _Group(hash(("every verb", name)), doubt, catalog.single, target)
        key = hash(("every verb", name, target.state, target.held))
        yield _Group(key, doubt + _SEEN_BEFORE, catalog.single, target)
        for tool in things:
            if tool.obj and (surcharge := doubt + pair_cost(target, tool)) < ceiling - 2:
                key = hash(("every pair", name, tool.obj, tool.held))
                yield _Group(key, surcharge, catalog.paired, target, tool)

    def _next_cost(self, group: _Group) -> float:
        done = int(self._known.swept.get(group.key, 0))
        rest = group.templates[done : done + 1]
        return rest[0].cost + group.surcharge if rest else NEVER

    def _suits(self, template: Template, target: Thing) -> bool:
        return fit(template, target, self._is_creature) < NEVER and (
            template.verb not in _FOR_CREATURES
            or "{1}" not in template.text
            or self._is_creature(target)
        )
