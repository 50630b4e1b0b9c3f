"""Plans, and the map that the search draws."""

from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import ANYWHERE, Stop, visit, without_travel
from lantern.search.state.room_graph import FAR, RoomGraph


def test_a_plan_keeps_what_was_done_and_forgets_the_walking():
    take, light = Stop(2, "take lamp", 2, fact=7), Stop(3, "light lamp", 3, 8, portable=True)
    trail = (Stop(1, "north", 2), take, Stop(2, "down", 3, gain=5), light)
    assert without_travel(trail) == (take, visit(3, 5), light._replace(place=ANYWHERE, to=ANYWHERE))


def test_a_shut_way_is_gone_round():
    known = Knowledge()
    for place, to, command in [(1, 2, "north"), (1, 3, "east"), (3, 2, "northwest")]:
        known.ways.put(place, (to, command), None)
    graph = RoomGraph(known)
    assert graph.path(1, 2) == [(1, 2, "north")]
    assert graph.path(1, 2, frozenset([(1, 2, "north")])) == [(1, 3, "east"), (3, 2, "northwest")]
    assert (graph.path(2, 1), graph.distance(2, 1)) == (None, FAR)
