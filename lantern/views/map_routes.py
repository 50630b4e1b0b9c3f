"""Lead each passage from room to room without running through a third.

Routes lie on a lattice twice as fine as the rooms' grid: rooms are at even points, and the odd
ones are the gaps between them. As on a map drawn by hand, a passage leaves a room on the side
that its direction names, and bends if the story's geography makes it.
"""

import heapq
from itertools import pairwise
from math import dist

from lantern.protocol import GameMap
from lantern.views.map_layout import COMPASS, Cell, Passage, links_of, step_towards

# What a route pays, in steps, for each fault.
_BEND = 0.7
_CROSSING = 1.5
_SHARED_STRETCH = 6.0
_WRONG_SIDE = 20.0

_WIDEST_DETOUR = 4


def route_links(game_map: GameMap, cells: dict[int, Cell]) -> dict[Passage, list[Cell]]:
    """The lattice points of each link, from the centre of one room to that of the other."""
    centres = {room: (2 * x, 2 * y) for room, (x, y) in cells.items()}
    router = _Router(set(centres.values()))

    def route(link: Passage) -> list[Cell]:
        leave = COMPASS.get(link.out[0].command)
        enter = COMPASS.get(link.back[0].command) if link.back else None
        return router.route(centres[link.start], leave, centres[link.end], enter)

    links = sorted(links_of(game_map), key=lambda link: dist(cells[link.start], cells[link.end]))
    routes = {link: route(link) for link in links if link.heading}
    # Stairs and the like may use any side, so they take those that the compass leaves free.
    for room in game_map.rooms:
        x, y = centres[room.id]
        for dx, dy in (COMPASS[way] for way in room.untried if way in COMPASS):
            router.reserve([(x, y), (x + dx, y + dy)])
    return routes | {link: route(link) for link in links if not link.heading}


class _Router:
    def __init__(self, rooms: set[Cell]) -> None:
        self._rooms = rooms
        self._points: set[Cell] = set()
        self._stretches: set[frozenset[Cell]] = set()

    def route(self, start: Cell, leave: Cell | None, end: Cell, enter: Cell | None) -> list[Cell]:
        """Find the cheapest route by A*, and reserve it."""
        columns, rows = (
            range(min(span) - _WIDEST_DETOUR, max(span) + _WIDEST_DETOUR + 1)
            for span in zip(start, end, strict=True)
        )
        queue: list[tuple[float, float, list[Cell]]] = [(0, 0, [start])]
        seen: set[tuple[Cell, ...]] = set()
        while (path := queue[0][2])[-1] != end:
            _, cost, _ = heapq.heappop(queue)
            if (arrival := tuple(path[-2:])) in seen:
                continue
            seen.add(arrival)
            for step in [leave] if leave and len(path) == 1 else _steps_from(path[-1]):
                point = (path[-1][0] + step[0], path[-1][1] + step[1])
                blocked = point in self._rooms and point != end
                if blocked or point in path[-2:] or point[0] not in columns or point[1] not in rows:
                    continue
                total = cost + self._price(path, step, point)
                if point == end and enter and enter != (-step[0], -step[1]):
                    total += _WRONG_SIDE
                to_go = max(abs(point[0] - end[0]), abs(point[1] - end[1]))
                heapq.heappush(queue, (total + to_go, total, [*path, point]))
        self.reserve(path)
        return path

    def reserve(self, path: list[Cell]) -> None:
        """Make later routes keep clear of this one."""
        self._points.update(path[1:-1])
        self._stretches.update(frozenset(stretch) for stretch in pairwise(path))

    def _price(self, path: list[Cell], step: Cell, point: Cell) -> float:
        last = step_towards(*path[-2:]) if len(path) > 1 else step
        return (
            (1.4 if all(step) else 1.0)
            + _BEND * (abs(last[0] - step[0]) + abs(last[1] - step[1]))
            + _CROSSING * (point in self._points)
            + _SHARED_STRETCH * (frozenset((path[-1], point)) in self._stretches)
        )


def _steps_from(point: Cell) -> list[Cell]:
    """A diagonal step from the middle of a room's side would clip its corner."""
    beside_a_room = (point[0] + point[1]) % 2 == 1
    return [step for step in COMPASS.values() if not (beside_a_room and all(step))]
