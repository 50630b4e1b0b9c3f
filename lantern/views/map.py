"""Draw a map as SVG. Ink is `currentColor`, so the picture suits a light or a dark page."""

import textwrap
from html import escape
from itertools import pairwise
from math import atan2, degrees, dist

from lantern.common.game_commands import OPPOSITE
from lantern.common.text import printable
from lantern.protocol import Exit, GameMap, Room
from lantern.views.map_layout import COMPASS, Cell, Passage, place_rooms, route_links, step_towards

Point = tuple[float, float]

_ROOM_WIDTH, _ROOM_HEIGHT = 100, 42
_PITCH_X, _PITCH_Y = 140, 82
_MARGIN = 10
_LINE_LETTERS, _LINES = 15, 3
_HERE, _UNTRIED, _STAIRS = "#f59e0b", "#10a37f", "#7c83f5"
_PASSAGE = 'fill="none" stroke="currentColor" stroke-opacity=".55" stroke-width="1.5"'
_OTHER_WAY = f'fill="none" stroke="{_STAIRS}" stroke-width="1.5" stroke-dasharray="4 3"'
_ROOM = 'fill="currentColor" fill-opacity=".06" stroke="currentColor" stroke-opacity=".4"'
_PRESENT_ROOM = f'fill="{_HERE}" fill-opacity=".28" stroke="{_HERE}" stroke-width="2.5"'


def map_svg(game_map: GameMap) -> str:
    """The map as one `<svg>` element, at the size at which its names can be read."""
    cells = place_rooms(game_map)
    routes = route_links(game_map, cells)
    names = {room.id: printable(room.name) for room in game_map.rooms}
    centres = {room: _position((2 * x, 2 * y)) for room, (x, y) in cells.items()}
    parts = [_passage(link, route, names) for link, route in routes.items()]
    # The way back along a passage needs no stub of its own.
    ways_back = {
        (way.to, OPPOSITE.get(way.command)) for link in routes for way in (*link.out, *link.back)
    }
    for room in game_map.rooms:
        stubs = [way for way in room.untried if (room.id, way) not in ways_back]
        parts.append(_room(room, centres[room.id], stubs, here=room.id == game_map.here))

    corners = [(2 * x + d, 2 * y + d) for x, y in cells.values() for d in (-1, 1)] or [(0, 0)]
    points = [*corners, *(point for route in routes.values() for point in route)]
    xs, ys = zip(*map(_position, points), strict=True)
    left, top = min(xs) - _MARGIN, min(ys) - _MARGIN
    label = f"Map of {len(cells)} room{'' if len(cells) == 1 else 's'}"
    return _svg((left, top, max(xs) + _MARGIN - left, max(ys) + _MARGIN - top), label, parts)


def legend_html() -> str:
    """What the map's marks mean, as a row of small pictures with captions that can wrap."""
    line = '<path d="M1 8H25" {}/>'
    marks = {
        "you are here": f'<rect x="3" y="2" width="20" height="12" rx="3" {_PRESENT_ROOM}/>',
        "not yet tried": _stub((3, 8), (19, 8)),
        "one way": line.format(_PASSAGE) + _arrowhead((1, 8), (25, 8)),
        "up": _stairs((17, 8), "up", _STAIRS),
        "down": _stairs((17, 8), "down", _STAIRS),
        "other way": line.format(_OTHER_WAY),
    }
    items = (
        f'<span style="display:inline-flex;align-items:center;gap:3px;margin-right:10px">'
        f"{_svg((0, 0, 26, 16), 'Symbol', [mark])}{caption}</span>"
        for caption, mark in marks.items()
    )
    return f'<div class="map-legend" style="font-size:12px">{"".join(items)}</div>'


def _svg(box: tuple[float, float, float, float], label: str, parts: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{" ".join(f"{n:g}" for n in box)}" '
        f'width="{box[2]:g}" height="{box[3]:g}" role="img" aria-label="{label}" '
        f'font-family="system-ui, sans-serif" font-size="11.5">{"".join(parts)}</svg>'
    )


def _room(room: Room, centre: Point, stubs: list[str], *, here: bool) -> str:
    name = printable(room.name)
    lines = textwrap.wrap(name, _LINE_LETTERS, max_lines=_LINES, placeholder="…")
    text = "".join(
        f'<text y="{4 + 12.5 * (row - (len(lines) - 1) / 2):g}" text-anchor="middle" '
        f'fill="currentColor"{_squeeze(line)}>{escape(line)}</text>'
        for row, line in enumerate(lines)
    )
    untried = f". Not yet tried: {printable(', '.join(room.untried))}" if room.untried else ""
    return (
        f'<g class="{"room here" if here else "room"}" transform="translate({_xy(centre)})">'
        f"<title>{escape(name + untried)}</title>"
        f'<rect x="{-_ROOM_WIDTH / 2:g}" y="{-_ROOM_HEIGHT / 2:g}" width="{_ROOM_WIDTH}" '
        f'height="{_ROOM_HEIGHT}" rx="6" {_PRESENT_ROOM if here else _ROOM}/>'
        f"{text}{''.join(map(_untried, stubs))}</g>"
    )


def _squeeze(line: str) -> str:
    """Keep a line of wide letters inside its box."""
    width = sum(8.6 if letter.isupper() or letter in "mw" else 6.1 for letter in line)
    room = _ROOM_WIDTH - 8
    return f' textLength="{room}" lengthAdjust="spacingAndGlyphs"' if width > room else ""


def _untried(direction: str) -> str:
    if direction in COMPASS:
        side = COMPASS[direction]
        return _stub(_door((0, 0), side), _door((0, 0), side, beyond=9 if all(side) else 11))
    if direction in ("up", "down"):
        y = (_ROOM_HEIGHT / 2 + 7) * (-1 if direction == "up" else 1)
        return f'<g class="untried">{_stairs((_ROOM_WIDTH / 4, y), direction, _UNTRIED)}</g>'
    return ""


def _stub(start: Point, end: Point) -> str:
    return (
        f'<g class="untried" fill="{_UNTRIED}"><path d="M{_xy(start)}L{_xy(end)}" '
        f'stroke="{_UNTRIED}" stroke-width="1.5"/>'
        f'<circle cx="{end[0]:g}" cy="{end[1]:g}" r="3"/></g>'
    )


def _passage(link: Passage, route: list[Cell], names: dict[int, str]) -> str:
    points = [
        _door(_position(route[0]), step_towards(route[0], route[1])),
        *map(_position, route[1:-1]),
        _door(_position(route[-1]), step_towards(route[-1], route[-2])),
    ]
    ends = [(link.start, link.out, points[:2]), (link.end, link.back, points[:-3:-1])]
    title = "\n".join(
        f"{names[room]}: {printable(way.command)} to {names[way.to]}"
        for room, ways, _ in ends
        for way in ways
    )
    by_compass = link.out[0].command in COMPASS
    marks = [_climb(ways, *stretch) for _, ways, stretch in ends]
    if link.one_way:
        marks.append(_arrowhead(*points[-2:]))
    return (
        f'<g class="passage"><title>{escape(title)}</title>'
        f'<path d="{_rounded(points)}" {_PASSAGE if by_compass else _OTHER_WAY}/>'
        f"{''.join(marks)}</g>"
    )


def _climb(ways: tuple[Exit, ...], door: Point, towards: Point) -> str:
    """A triangle just outside the room, if the passage goes up or down from there."""
    direction = next((way.command for way in ways if way.command in ("up", "down")), None)
    return _stairs(_along(door, towards, 9), direction, _STAIRS) if direction else ""


def _stairs(centre: Point, direction: str, colour: str) -> str:
    """A triangle on a disc, so that it does not look like the head of an arrow."""
    triangle = "M0 -4L3.8 2.6H-3.8Z" if direction == "up" else "M0 4L3.8 -2.6H-3.8Z"
    return (
        f'<g class="{direction}" transform="translate({_xy(centre)})">'
        f'<circle r="6.5" fill="{colour}"/><path d="{triangle}" fill="#fff"/></g>'
    )


def _arrowhead(tail: Point, tip: Point) -> str:
    angle = degrees(atan2(tip[1] - tail[1], tip[0] - tail[0]))
    return (
        f'<path class="one-way" d="M0 0L-10 -4.5L-7.5 0L-10 4.5Z" fill="currentColor" '
        f'transform="translate({_xy(tip)}) rotate({angle:.0f})"/>'
    )


def _rounded(points: list[Point]) -> str:
    """Path data through the points, with soft corners."""
    corners = (
        f"L{_xy(_along(corner, before, 10))}Q{_xy(corner)} {_xy(_along(corner, after, 10))}"
        for (before, corner), (_, after) in pairwise(pairwise(points))
    )
    return f"M{_xy(points[0])}{''.join(corners)}L{_xy(points[-1])}"


def _position(point: Cell) -> Point:
    return point[0] * _PITCH_X / 2, point[1] * _PITCH_Y / 2


def _door(centre: Point, side: Cell, beyond: float = 0) -> Point:
    """Where a room's outline meets a passage on that side. Its corners are rounded."""
    out = beyond - (2 if all(side) else 0)
    return (
        centre[0] + side[0] * (_ROOM_WIDTH / 2 + out),
        centre[1] + side[1] * (_ROOM_HEIGHT / 2 + out),
    )


def _along(start: Point, end: Point, length: float) -> Point:
    share = length / dist(start, end)
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _xy(point: Point) -> str:
    return f"{round(point[0], 1):g} {round(point[1], 1):g}"
