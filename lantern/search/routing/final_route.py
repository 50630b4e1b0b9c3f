"""Routing, the last part: choosing among trails by how each goes in the real game's place."""

from collections.abc import Iterable
from functools import partial
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from lantern.search.context import SearchContext
from lantern.search.results import Request, Waypoint
from lantern.search.routing.spare_moves import SpareMoves
from lantern.search.routing.verification import verified
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import Plan, Stop

_SPARE_WORK = 200_000
_PAUSES = ((), (Stop(0, "look", 0),), (Stop(0, "wait", 0),))
"""What may stand in for a refused move that only lets time pass."""


class Verified(NamedTuple):
    """A trail, and how it went."""

    merit: tuple[int, ...]
    trail: Plan
    route: tuple[Waypoint, ...]
    afterwards: tuple[Waypoint, ...] = ()
    """Harmless moves, for as many as the route leaves over."""

    @property
    def score(self) -> int:
        return self.merit[1]


class RouteChooser:
    """Lives in the worker, and plays each trail in a fresh fork."""

    def __init__(
        self, context: SearchContext, known: Knowledge, request: Request, through_deaths: bool
    ) -> None:
        self._context, self._known, self._request = context, known, request
        self._game, self._through_deaths = context.sandbox.game, through_deaths

    def best(self, trails: Iterable[Plan], reserves: Iterable[tuple[int, Plan]]) -> Verified:
        """A reserve, given with the score that it promises, is played only if that is more."""
        options = dict.fromkeys(trail[: self._request.moves] for trail in trails)
        best = max(map(self._verify, options), key=attrgetter("merit"))
        for promised, trail in reserves:
            if promised > best.score and trail not in options:
                best = max(best, self._verify(trail), key=attrgetter("merit"))
        return self._without_refused(best)

    def with_spare_moves(self, best: Verified) -> Verified:
        """The route grows if the spare moves happen on anything."""
        context, moves = self._context, self._request.moves
        left = moves - len(best.trail)
        finder = partial(SpareMoves(context, self._known).after, best.trail, left)
        work = _SPARE_WORK + 20 * moves * context.sandbox.price()
        spare = context.run(finder, work) if left > 0 else ()
        longer = self._verify(best.trail + spare) if spare else best
        return longer if longer.merit >= best.merit else best

    def _without_refused(self, best: Verified) -> Verified:
        """A refused move stays only if the route fails without it, so that it does do something."""
        asked = self._request.first is not None
        refused = [n for n, point in enumerate(best.route) if point.in_vain and n >= asked]
        if len(refused) > 1:
            shorter = self._verify(tuple(s for n, s in enumerate(best.trail) if n not in refused))
            if shorter.merit >= best.merit:
                return shorter
        for n in reversed(refused):
            others = (self._verify(best.trail[:n] + p + best.trail[n + 1 :]) for p in _PAUSES)
            best = next((other for other in others if other.merit >= best.merit), best)
        return best

    def _verify(self, trail: Plan) -> Verified:
        """As much of a trail as brings most points, then most new rooms, in the fewest moves."""
        route = verified(self._game, trail, self._through_deaths)
        self._context.simulated += len(route)
        seen: set[int | None] = {None, *self._request.visited}
        merits = [(self._game.turn.score or 0, len(seen), 0)]
        for moves, point in enumerate(route, 1):
            seen.add(point.room)
            merits.append((point.score, len(seen), -moves))
        shortest = 1 if route and self._request.first is not None else 0
        length = max(range(shortest, len(route) + 1), key=merits.__getitem__)
        harmless = takewhile(lambda point: point.score == merits[length][0], route[length:])
        return Verified((shortest, *merits[length]), trail[:length], route[:length], (*harmless,))
