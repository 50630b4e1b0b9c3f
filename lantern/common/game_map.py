"""The map of a playthrough, drawn from its moves alone, so a trace can redraw it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from lantern.common.game_commands import (
    DIRECTIONS,
    OPPOSITE,
    directions_in,
    is_chained,
    is_meta,
    normalise,
)
from lantern.common.paths import shortest_paths
from lantern.common.text import numbered
from lantern.protocol import CommandOutcome, Exit, GameMap, Move, Room

_COMPASS = DIRECTIONS[:8]
_ANSWERS = ("y", "yes", "no")


@dataclass
class Place:
    """What is known of one room."""

    name: str
    named_directions: list[str] = field(default_factory=list)
    edges: dict[str, int] = field(default_factory=dict)
    outcomes: dict[str, CommandOutcome] = field(default_factory=dict)

    def untried(self) -> list[str]:
        """Every direction not yet tried, those that the room's text names first."""
        ordered = dict.fromkeys([*self.named_directions, *DIRECTIONS])
        return [direction for direction in ordered if direction not in self.outcomes]


class RoomMap:
    """Rooms, exits as walked, and what each command did in each room."""

    def __init__(self, loc_id: int | None, location: str, text: str = "") -> None:
        self.places: dict[int, Place] = {}
        self.here = loc_id
        self._dark = Place("Darkness")
        self._way_into_dark: tuple[Place, str] | None = None
        self.arrive(loc_id, location, text)

    @classmethod
    def of(cls, opening: Move, moves: Iterable[Move] = ()) -> "RoomMap":
        """The map after these moves."""
        room_map = cls(opening.loc_id, opening.location, opening.text)
        for move in moves:
            room_map.record(move)
        return room_map

    @property
    def place(self) -> Place:
        """The present room. Darkness is a place that is forgotten on leaving it."""
        return self._dark if self.here is None else self.places[self.here]

    def record(self, move: Move) -> None:
        """Take in one played move."""
        command, origin = normalise(move.action), self.place
        count = origin.outcomes[command].count if command in origin.outcomes else 0
        origin.outcomes[command] = CommandOutcome(
            count=count + 1, moved=move.moved, score_change=move.score_change, failed=move.failed
        )
        is_way = not (is_chained(move.action) or is_meta(command) or command in _ANSWERS)
        walked = move.moved and is_way and not move.died
        if walked and move.loc_id is not None:
            origin.edges[command] = move.loc_id
        if move.moved:
            self._dark = Place("Darkness")
            self._way_into_dark = (origin, command) if walked and move.loc_id is None else None
        elif self._way_into_dark and move.loc_id is not None:  # a light shows where it led
            (entrance, way), self._way_into_dark = self._way_into_dark, None
            entrance.edges[way] = move.loc_id
        describes_room = move.loc_id != self.here or command == "look"
        self.arrive(move.loc_id, move.location, move.text if describes_room else "")

    def path_to(self, wanted: Callable[[int], bool]) -> list[str] | None:
        """The shortest walked way to another room whose id is wanted, if there is one."""
        if self.here is None:
            return None
        paths = shortest_paths(self.here, lambda room: self.places[room].edges.items())
        return next((list(path) for room, path in paths.items() if path and wanted(room)), None)

    def names(self) -> dict[int, str]:
        """Each room's name. Rooms that share one are numbered: `Maze`, `Maze (2)`."""
        return dict(zip(self.places, numbered(p.name for p in self.places.values()), strict=True))

    def arrive(self, loc_id: int | None, location: str, text: str = "") -> None:
        """Be in a room, and note the directions that its text names. No exit is drawn."""
        self.here = loc_id
        if loc_id is not None:
            place = self.places.setdefault(loc_id, Place(location))
            place.name = location
            named = directions_in(text.rpartition(f"{location}\n")[2])
            place.named_directions = list(dict.fromkeys([*place.named_directions, *named]))

    def as_map(self) -> GameMap:
        """The map as `get_map` reports it."""
        rooms = (
            Room(
                id=room,
                name=place.name,
                exits=tuple(
                    Exit(command=command, to=to, one_way=self._one_way(room, command, to))
                    for command, to in place.edges.items()
                ),
                untried=tuple(d for d in place.named_directions if d not in place.outcomes),
            )
            for room, place in self.places.items()
        )
        return GameMap(rooms=tuple(rooms), here=self.here)

    def _one_way(self, origin: int, command: str, to: int) -> bool:
        there = self.places[to]
        back = _COMPASS if command in _COMPASS else [OPPOSITE.get(command)]  # a path may bend
        return all(way in there.outcomes for way in back) and origin not in there.edges.values()
