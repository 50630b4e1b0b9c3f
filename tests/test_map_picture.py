import random
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from lantern.common.game_commands import DIRECTIONS, OPPOSITE
from lantern.protocol import Exit, GameMap, Room
from lantern.views.map import map_svg
from lantern.views.map_layout import COMPASS, links_of, place_rooms, route_links, step_towards


def map_of(walks, rooms=0):
    """A map from (room, command, room) triples."""
    ids = dict.fromkeys([*range(rooms), *(room for a, _, b in walks for room in (a, b))])
    exits = {i: tuple(Exit(command=c, to=b) for a, c, b in walks if a == i) for i in ids}
    return GameMap(rooms=tuple(Room(id=i, name=f"Room {i}", exits=exits[i]) for i in ids), here=0)


def branching_walks(seed, rooms=60):
    """Each new room hangs off a free side of an earlier one, so branches collide on paper."""
    dice, walks = random.Random(seed), []
    while len(walks) < 2 * (rooms - 1):
        new = len(walks) // 2 + 1
        old, way = dice.randrange(new), dice.choice(list(COMPASS)[:4])
        if not any(walk[:2] == (old, way) for walk in walks):
            walks += [(old, way, new), (new, OPPOSITE[way], old)]
    return walks


def maze(seed, rooms=25):
    dice = random.Random(seed)
    ways = [(a, way) for a in range(rooms) for way in dice.sample([*DIRECTIONS, "pray"], 2)]
    return map_of([(a, way, dice.randrange(rooms)) for a, way in ways], rooms)


def marks(game_map, name):
    tree = ElementTree.fromstring(map_svg(game_map))
    return [element for element in tree.iter() if name in element.get("class", "").split()]


@pytest.mark.parametrize("direction", COMPASS)
def test_a_room_lies_where_the_compass_says(direction):
    cells = place_rooms(map_of([(0, direction, 1)]))
    assert (cells[1][0] - cells[0][0], cells[1][1] - cells[0][1]) == COMPASS[direction]


def test_up_is_drawn_above_and_down_below():
    cells = place_rooms(map_of([(0, "up", 1), (0, "down", 2)]))
    assert cells == {1: (0, 0), 0: (0, 1), 2: (0, 2)}


def test_a_room_that_is_in_the_way_is_pushed_aside():
    walks = [(0, "north", 1), (1, "east", 2), (0, "east", 3), (3, "north", 4)]
    cells = place_rooms(map_of(walks))
    assert len(set(cells.values())) == 5
    assert all(step_towards(cells[a], cells[b]) == COMPASS[way] for a, way, b in walks)


@pytest.mark.parametrize("seed", range(5))
def test_sixty_rooms_keep_their_bearings(seed):
    walks = branching_walks(seed)
    cells = place_rooms(map_of(walks))
    true = sum(step_towards(cells[a], cells[b]) == COMPASS[way] for a, way, b in walks)
    assert len(set(cells.values())) == 60
    assert true >= 0.9 * len(walks)


@pytest.mark.parametrize("seed", range(10))
def test_even_in_a_maze_nothing_overlaps_and_passages_leave_by_the_named_side(seed):
    game_map = maze(seed)
    cells = place_rooms(game_map)
    centres = {room: (2 * x, 2 * y) for room, (x, y) in cells.items()}
    routes = route_links(game_map, cells)
    assert len(set(cells.values())) == len(game_map.rooms)
    assert set(routes) == set(links_of(game_map))
    for link, route in routes.items():
        assert (route[0], route[-1]) == (centres[link.start], centres[link.end])
        assert not set(route[1:-1]) & set(centres.values())
        assert all(max(abs(a[0] - b[0]), abs(a[1] - b[1])) == 1 for a, b in pairwise(route))
        if link.out[0].command in COMPASS:
            assert step_towards(route[0], route[1]) == COMPASS[link.out[0].command]
    assert len(marks(game_map, "passage")) == len(routes)


def test_stairs_one_way_exits_untried_exits_and_the_present_room_are_marked():
    rooms = (
        Room(id=1, name="Hall", exits=(Exit(command="up", to=2),), untried=("west", "down")),
        Room(
            id=2, name="Loft", exits=(Exit(command="east", to=3, one_way=True),), untried=("down",)
        ),
        Room(id=3, name="Roof"),
    )
    game_map = GameMap(rooms=rooms, here=2)
    counts = {name: len(marks(game_map, name)) for name in ("room", "up", "one-way", "untried")}
    assert counts == {"room": 3, "up": 1, "one-way": 1, "untried": 2}
    assert [room[2].text for room in marks(game_map, "here")] == ["Loft"]


def test_names_and_commands_stay_text():
    markup = '<script>alert("&")</script>'
    exits = (Exit(command=markup, to=2), Exit(command="north", to=99))
    rooms = (Room(id=1, name=markup + "\x1b", exits=exits), Room(id=2, name="W" * 500))
    tree = ElementTree.fromstring(map_svg(GameMap(rooms=rooms, here=None)))
    assert markup in "".join(tree.itertext())
    assert not any("script" in element.tag for element in tree.iter())


def test_a_game_that_starts_in_the_dark_has_an_empty_map():
    assert marks(GameMap(rooms=(), here=None), "room") == []
