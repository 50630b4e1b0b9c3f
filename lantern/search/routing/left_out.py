"""Why a reward that exploration has reached is not on the route."""

from collections.abc import Callable, Iterator

from lantern.search.state.plans import Plan
from lantern.search.state.progress import SearchProgress

_NEARLY_FULL = 0.8


def left_out(progress: SearchProgress, route: Plan, name: Callable[[int], str]) -> Iterator[str]:
    """A line for each, the largest first. `name` gives a place's."""
    best = progress.best_tour()
    taken = {*(best.rewards if best else ()), *(stop.reward for stop in route)}
    length = len(best.trail) if best else 0
    played = {(stop.place, stop.command) for stop in route}
    for reward in sorted(progress.trails, reverse=True):
        trail = progress.trails[reward]
        if not reward[0] or reward in taken or (trail[-1].place, trail[-1].command) in played:
            continue
        if length > _NEARLY_FULL * progress.moves:
            why = "it does not fit the moves beside better ones"
        elif reward not in progress.recipes:
            why = "the way to it did not work a second time"
        elif len(trail) > progress.moves or len(progress.recipes[reward]) > progress.moves - length:
            why = "it takes too many moves"
        else:
            why = "no order was found in which it goes with the route's other rewards"
        yield f"{name(trail[-1].place)}: {last_command(trail)} (+{reward[0]}): {why}"


def last_command(trail: Plan) -> str:
    """Points that come after a pause belong to the command before it."""
    return next((stop.command for stop in reversed(trail) if stop.command), "a key")
