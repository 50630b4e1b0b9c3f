"""Discovery: in a place where nothing else has paid, every likely verb on everything.

The sweep of the grammar backs off from a verb that has shown nothing elsewhere, which is quick but
misses the one rock that can be pushed. This leaves nothing out, and so starts later.
"""

from collections.abc import Iterator

from lantern.search.actions.candidates import Candidate, fill, fit
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import NEVER
from lantern.search.context import SearchContext
from lantern.search.state.knowledge import Knowledge

_SINGLES = {8: 2, 16: 3, 48: 4, 128: 6}
_PAIRS = {24: 3, 96: 4, 256: 6}
"""From so many visits to a place, the templates that cost less than this."""
FIRST_PAIRS = min(_PAIRS)
_FOR_CREATURES = ("attack", "kill", "hit")


class ExhaustiveProposals:
    """Offers each command once, or again when its things are in another state."""

    def __init__(self, context: SearchContext, knowledge: Knowledge) -> None:
        self._catalog, self._known, self._once = context.catalog, knowledge, knowledge.once
        self._is_creature = context.finder.is_creature

    def commands(self, place: int, visits: int, things: list[Thing]) -> list[Candidate]:
        found: list[Candidate] = []
        tools = [thing for thing in things if thing.held]
        for thing in things:
            name, seen = thing.obj or (place, thing.phrase), visits if thing.obj else visits // 2
            found += self._singles(name, thing, _ceiling(_SINGLES, seen), place)
            for tool in tools if (ceiling := _ceiling(_PAIRS, seen // (1 + thing.held))) else ():
                found += self._pairs(name, thing, tool, ceiling)
        return [candidate._replace(exhaustive=True) for candidate in found]

    def _singles(self, name: object, thing: Thing, ceiling: int, place: int) -> Iterator[Candidate]:
        is_new_state = self._once(hash(("every verb", name, thing.state, thing.held, ceiling)))
        for template in self._catalog.single if ceiling and is_new_state else ():
            state = (thing.state, thing.held) if template.cost < ceiling - 2 else ()
            if template.cost < ceiling and self._once(hash((template.text, name, state))):
                candidate = fill(template, thing)
                is_due = state or (place, candidate.command) not in self._known.in_vain
                if is_due and fit(template, thing, self._is_creature) < NEVER:
                    yield candidate

    def _pairs(self, name: object, thing: Thing, tool: Thing, ceiling: int) -> Iterator[Candidate]:
        if tool is thing or not self._once(hash(("every pair", name, tool.obj, ceiling))):
            return
        for template in self._catalog.paired:
            if template.cost < ceiling and self._once(hash((template.text, name, tool.obj))):
                fits = fit(template, thing, self._is_creature) < NEVER
                if fits and (template.verb not in _FOR_CREATURES or self._is_creature(thing)):
                    yield fill(template, thing, tool)


def _ceiling(steps: dict[int, int], visits: int) -> int:
    return max((cost for least, cost in steps.items() if visits >= least), default=0)
