"""Walking for an idea, where a move more or less matters little."""

from collections import Counter
from functools import cached_property

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.search.context import SearchContext
from lantern.search.routing.executor import Executor
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.room_graph import Way

_MOST_FAILURES, _FAILURES_FORGIVEN, _PLACES_OF_A_SHORT_CUT = 4, 20, 3


class CautiousExecutor(Executor):
    """Takes a short cut, which may work only once, as a last resort, and gives up on bad ways."""

    def __init__(self, context: SearchContext, knowledge: Knowledge) -> None:
        super().__init__(context, knowledge)
        self._known, self._failures = knowledge, Counter[Way]()
        self._hopeless = frozenset[Way]()

    @cached_property
    def _short_cuts(self) -> frozenset[Way]:
        """The ways whose one command leads to one place from many, as a spell does."""
        rows = self._known.ways.items()
        ways = [(at, *way) for at, row in rows for way in row if way[1] not in DIRECTION_WORDS]
        counts = Counter(way[1:] for way in ways)
        return frozenset(way for way in ways if counts[way[1:]] >= _PLACES_OF_A_SHORT_CUT)

    def _path(self, start: int, goal: int, shut: frozenset[Way]) -> list[Way] | None:
        shut |= self._hopeless
        path = self.graph.path(start, goal, shut | self._short_cuts)
        return self.graph.path(start, goal, shut) if path is None else path

    def _take(self, way: Way) -> bool:
        is_taken = super()._take(way)
        if is_taken:
            self._failures[way] -= _FAILURES_FORGIVEN
        elif way[2] == "wait" or b"**" in self.sandbox.text:  # it is slow, or it kills
            self._failures[way] += 1
            if self._failures[way] == _MOST_FAILURES:
                self._hopeless |= {way}
        return is_taken
