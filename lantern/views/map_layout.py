"""Lay out a map: give every room a cell of a grid, and lead each passage around the other rooms.

What lies to the north is drawn above. Rooms are placed in the order of their discovery, so the
picture grows and is not reshuffled.

Passages lie on a lattice twice as fine as the grid: rooms are at even points, and the odd points
are the gaps between them. As on a map drawn by hand, a passage leaves a room on the side that its
direction names, and bends if it has to.
"""

import heapq
from dataclasses import dataclass
from itertools import pairwise, product
from math import dist

from lantern.protocol import Exit, GameMap

Cell = tuple[int, int]

COMPASS: dict[str, Cell] = {
    "north": (0, -1),
    "east": (1, 0),
    "south": (0, 1),
    "west": (-1, 0),
    "northeast": (1, -1),
    "southeast": (1, 1),
    "southwest": (-1, 1),
    "northwest": (-1, -1),
}
_VERTICAL = {"up": -1, "down": 1}
_TIDYING_ROUNDS = 3


# What a route pays, in steps, for each fault.
_BEND = 0.7
_CROSSING = 1.5
_SHARED_STRETCH = 6.0
_WRONG_SIDE = 20.0

_WIDEST_DETOUR = 4


@dataclass(frozen=True)
class Passage:
    """All the walked exits between two rooms, with compass directions first."""

    start: int
    end: int
    out: tuple[Exit, ...]
    back: tuple[Exit, ...]

    @property
    def heading(self) -> Cell | None:
        """Where `end` lies as seen from `start`, if a compass direction says so."""
        out = COMPASS.get(self.out[0].command, (0, 0))
        back = COMPASS.get(self.back[0].command, (0, 0)) if self.back else (0, 0)
        heading = step_towards(back, out)
        return None if heading == (0, 0) else heading

    @property
    def one_way(self) -> bool:
        """Whether the player has tried to go back along this link, and could not."""
        return not self.back and any(way.one_way for way in self.out)

    def other(self, room: int) -> int:
        """The room at the far end."""
        return self.start if room == self.end else self.end


def links_of(game_map: GameMap) -> list[Passage]:
    """One link for each pair of rooms that an exit joins."""
    known = {room.id for room in game_map.rooms}
    ways: dict[tuple[int, int], list[Exit]] = {}
    for room in game_map.rooms:
        for way in sorted(room.exits, key=lambda way: way.command not in COMPASS):
            if way.to in known and way.to != room.id:
                ways.setdefault((room.id, way.to), []).append(way)
    links: dict[frozenset[int], Passage] = {}
    for (start, end), out in ways.items():
        link = Passage(start, end, tuple(out), tuple(ways.get((end, start), ())))
        links.setdefault(frozenset((start, end)), link)
    return list(links.values())


def step_towards(origin: Cell, target: Cell) -> Cell:
    """The compass step, each part -1, 0 or 1, from one cell in the direction of another."""
    dx, dy = target[0] - origin[0], target[1] - origin[1]
    return (dx > 0) - (dx < 0), (dy > 0) - (dy < 0)


def place_rooms(game_map: GameMap) -> dict[int, Cell]:
    """A cell of its own for each room. The top row and the left column are 0."""
    grid = _Grid(links_of(game_map))
    for room in game_map.rooms:
        grid.add(room.id)
    for _ in range(_TIDYING_ROUNDS):
        for placed in grid.cells:
            grid.settle(placed)
    columns = sorted({x for x, _ in grid.cells.values()})
    rows = sorted({y for _, y in grid.cells.values()})
    return {room: (columns.index(x), rows.index(y)) for room, (x, y) in grid.cells.items()}


class _Grid:
    def __init__(self, links: list[Passage]) -> None:
        self.cells: dict[int, Cell] = {}
        self._links = links
        self._links_at: dict[int, list[Passage]] = {}
        for link in links:
            self._links_at.setdefault(link.start, []).append(link)
            self._links_at.setdefault(link.end, []).append(link)

    def add(self, room: int) -> None:
        """Put a room beside the neighbour that leads to it, making space if there is none."""
        for link in self._placed_links(room):
            if (heading := link.heading) is not None:
                sign = 1 if link.end == room else -1
                self._insert(room, link.other(room), (sign * heading[0], sign * heading[1]))
                return
        self.cells[room] = (max((x for x, _ in self.cells.values()), default=0) + 1, 0)
        self.settle(room)

    def settle(self, room: int) -> None:
        """Move a room to the free cell, near its neighbours, that suits its exits best."""
        links = self._placed_links(room)
        taken = set(self.cells.values()) - {self.cells[room]}
        if self._strain(room, self.cells[room], links, taken) < 0.5:
            return
        near = {
            (x + dx, y + dy)
            for x, y in (self.cells[link.other(room)] for link in links)
            for dx, dy in product(range(-3, 4), repeat=2)
        }
        choices = [self.cells[room], *sorted(near - taken - self._corridors(without=room))]
        self.cells[room] = min(choices, key=lambda cell: self._strain(room, cell, links, taken))

    def _insert(self, room: int, origin: int, heading: Cell) -> None:
        """Place a room one step from `origin`, pushing aside the rooms that are in the way."""
        x, y = self.cells[origin]
        wanted = (x + heading[0], y + heading[1])
        blocker = next((other for other, cell in self.cells.items() if cell == wanted), None)
        if blocker is not None:
            pushes = [push for push in ((heading[0], 0), (0, heading[1])) if any(push)]
            options = [(self._dragged_with(blocker, push), push) for push in pushes]
            moving, (dx, dy) = min(options, key=lambda option: len(option[0]))
            for other in moving:
                self.cells[other] = (self.cells[other][0] + dx, self.cells[other][1] + dy)
        self.cells[room] = wanted

    def _dragged_with(self, first: int, push: Cell) -> set[int]:
        """The rooms that must move with `first`, so that every exit keeps its direction."""
        axis = 0 if push[0] else 1
        occupant = {cell: room for room, cell in self.cells.items()}
        moving, waiting = {first}, [first]
        while waiting:
            room = waiting.pop()
            here = self.cells[room]
            ahead = (here[0] + push[0], here[1] + push[1])
            others = [occupant[ahead]] if ahead in occupant else []
            others += [
                link.other(room)
                for link in self._placed_links(room)
                if link.heading and self.cells[link.other(room)][axis] in (here[axis], ahead[axis])
            ]
            waiting += [other for other in others if other not in moving]
            moving.update(others)
        return moving

    def _placed_links(self, room: int) -> list[Passage]:
        return [link for link in self._links_at.get(room, []) if link.other(room) in self.cells]

    def _corridors(self, without: int) -> set[Cell]:
        """The cells that other rooms' straight passages run through."""
        return {
            cell
            for link in self._links
            if without not in (link.start, link.end) and {link.start, link.end} <= self.cells.keys()
            for cell in _between(self.cells[link.start], self.cells[link.end])
        }

    def _strain(self, room: int, cell: Cell, links: list[Passage], taken: set[Cell]) -> float:
        """A cost for putting a room here: its links may point wrongly, be long, or be blocked."""
        strain = 0.0
        for link in links:
            start = cell if link.start == room else self.cells[link.start]
            end = cell if link.end == room else self.cells[link.end]
            drawn = step_towards(start, end)
            if (heading := link.heading) is not None:
                strain += 8 * (abs(drawn[0] - heading[0]) + abs(drawn[1] - heading[1]))
            elif link.out[0].command in _VERTICAL:
                strain += 0.6 * abs(drawn[1] - _VERTICAL[link.out[0].command])
            across, down = abs(start[0] - end[0]), abs(start[1] - end[1])
            strain += max(across, down) - 1 + 0.2 * min(across, down)
            strain += 3 * len(taken.intersection(_between(start, end)))
        return strain


def _between(start: Cell, end: Cell) -> list[Cell]:
    """The cells that a straight line crosses between two others."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    steps = max(abs(dx), abs(dy))
    return [
        (start[0] + round(dx * i / steps), start[1] + round(dy * i / steps))
        for i in range(1, steps)
    ]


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
            + (_CROSSING if point in self._points else 0)
            + (_SHARED_STRETCH if frozenset((path[-1], point)) in self._stretches else 0)
        )


def _steps_from(point: Cell) -> list[Cell]:
    """A diagonal step from the middle of a room's side would clip its corner."""
    beside_a_room = (point[0] + point[1]) % 2 == 1
    return [step for step in COMPASS.values() if not (beside_a_room and all(step))]
