"""The map of a game. It is drawn from the moves alone, so a trace can draw it again."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import TypeVar

from lantern.common.game_commands import (
    DIRECTIONS,
    OPPOSITE,
    directions_in,
    is_chained,
    is_meta,
    normalise,
)
from lantern.common.text import numbered
from lantern.protocol import CommandOutcome, Exit, GameMap, Move, Room

Node = TypeVar("Node", bound=Hashable)
Way = TypeVar("Way")


_COMPASS = DIRECTIONS[:8]
ANSWERS = ("y", "yes", "no")

_CLAUSE_END = re.compile(r"[.!?;]\s|\n| (?:while|but|and (?=an? |the |to the ))")
_STAIRS = r"stair\w*|steps|ladder"
_DOOR = re.compile(r"\b(trap ?door|hatch|door|gate)s?\b")
_PASSAGE = re.compile(
    rf"\b({_STAIRS}|door\w*|gate\w*|arch\w*|opening|entrance|exits?|path\w*|passage\w*|tunnel|hole"
    r"|way|leads?|leading|go|goes|climbs?|slop\w+|continues?|descend\w*|ascend\w*)\b"
)
_NO_WAY = re.compile(r"\b(no (way|exit|door|entrance)|can(no|')t go|impassable|boarded)\b")
_WHERE_YOU_ARE = re.compile(
    r"\b(you are|you're|you stand|this is)\b[^,.]*?\b(north|south|east|west)\w* "
    r"(of|side|end|edge|corner|part)\b"
)


def shortest_paths(
    start: Node, exits: Callable[[Node], Iterable[tuple[Way, Node]]]
) -> dict[Node, tuple[Way, ...]]:
    """The exits to take to each room within reach, nearest first."""
    paths: dict[Node, tuple[Way, ...]] = {start: ()}
    queue = deque([start])
    while queue:
        room = queue.popleft()
        for way, to in exits(room):
            if to not in paths:
                paths[to] = (*paths[room], way)
                queue.append(to)
    return paths


@lru_cache(maxsize=1024)
def exits_in(text: str) -> tuple[str, ...]:
    """The directions, doors and stairs that a text mentions, as commands. Some will be walls."""
    exits: list[str] = []
    text = re.sub(r"(?<=th|st)ern\b", "", _WHERE_YOU_ARE.sub("", text.lower()))
    for clause in _CLAUSE_END.split(text):
        if _NO_WAY.search(clause):
            continue
        if not _PASSAGE.search(clause):  # "the moon is up in the sky"
            exits += [way for way in directions_in(clause) if way in _COMPASS]
            continue
        ways = []
        for part in clause.split(","):
            named = directions_in(part)
            named += ["up"] if re.search(r"\bascend|\b(in|to) the ceiling", part) else []
            named += ["down"] if re.search(r"\bdescend|\b(in|into) the floor", part) else []
            # "Steps lead down to the south" is one exit.
            ways += [way for way in named if way in _COMPASS] or named
        if not ways and (door := _DOOR.search(clause)):
            ways = [f"enter {door[0]}"]
        elif not ways and (stairs := re.search(rf"\b({_STAIRS})\b", clause)):
            ways = [f"climb {stairs[0]}"]
        exits += ways
    return tuple(dict.fromkeys(exits))


@dataclass
class Place:
    """What is known of one room."""

    name: str
    named_directions: list[str] = field(default_factory=list)
    """The ways out that the story has pointed to here."""
    edges: dict[str, int] = field(default_factory=dict)
    ways_back: dict[str, int] = field(default_factory=dict)
    """The opposite of each direction by which the player came in, and the room that they left."""
    outcomes: dict[str, CommandOutcome] = field(default_factory=dict)

    def leads(self) -> list[str]:
        """The ways out that the story has mentioned and the player has not tried.

        The likely way back is left out until another is found. A door with no stated direction is
        left out once the player has left by any way, because that way may have been the door.
        """
        back = (way for way, room in self.ways_back.items() if room not in self.edges.values())
        known = {*self.outcomes, *self.edges, *back}
        untried = (way for way in self.named_directions if way not in known)
        return [way for way in untried if way in OPPOSITE or not self.edges]

    def untried(self) -> list[str]:
        """Every direction that has not been tried here, with the leads first."""
        ordered = dict.fromkeys([*self.leads(), *self.named_directions, *DIRECTIONS])
        return [way for way in ordered if way in OPPOSITE and way not in self.outcomes]


class RoomMap:
    """The rooms, the exits as they were walked, and what each command did in each room."""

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
        """The present room. What was learned in the dark is forgotten when the player moves on."""
        return self._dark if self.here is None else self.places[self.here]

    def record(self, move: Move) -> None:
        """Update the map with a move that has been played."""
        command, origin, came_from = normalise(move.action), self.place, self.here
        count = origin.outcomes[command].count if command in origin.outcomes else 0
        origin.outcomes[command] = CommandOutcome(
            count=count + 1, moved=move.moved, score_change=move.score_change, failed=move.failed
        )
        is_way = not (is_chained(move.action) or is_meta(command) or command in ANSWERS)
        walked = move.moved and is_way and not move.died
        if walked and move.loc_id is not None:
            origin.edges[command] = move.loc_id
        if move.moved:
            self._dark = Place("Darkness")
            self._way_into_dark = (origin, command) if walked and move.loc_id is None else None
        elif self._way_into_dark and move.loc_id is not None:  # a light shows where it led
            (entrance, way), self._way_into_dark = self._way_into_dark, None
            entrance.edges[way] = move.loc_id
        tells_of_exits = command in (*DIRECTIONS, "look") or command.startswith("open ")
        is_read = move.loc_id != self.here or (tells_of_exits and not move.died)
        self.arrive(move.loc_id, move.location, move.text if is_read else "")
        if walked and command in OPPOSITE and came_from is not None:
            self.place.ways_back[OPPOSITE[command]] = came_from

    def arrive(self, loc_id: int | None, location: str, text: str = "") -> None:
        """Put the player in a room without adding an exit, and note the ways out in its text."""
        self.here = loc_id
        if loc_id is not None:
            place = self.places.setdefault(loc_id, Place(location))
            place.name = location
            named = exits_in(f"{text}\n".rpartition(f"{location}\n")[2])
            place.named_directions = list(dict.fromkeys([*place.named_directions, *named]))

    def remember(self, known: GameMap) -> None:
        """Add the rooms and exits of another map, which the player drew before going back."""
        for room in known.rooms:
            place = self.places.setdefault(room.id, Place(room.name, list(room.untried)))
            tried_since = set(place.leads()) - set(room.untried)
            place.named_directions = [w for w in place.named_directions if w not in tried_since]
        for room in known.rooms:
            for way in (way for way in room.exits if way.to in self.places):
                self.places[room.id].edges.setdefault(way.command, way.to)
                if way.command in OPPOSITE and not way.one_way:
                    self.places[way.to].ways_back.setdefault(OPPOSITE[way.command], room.id)

    def path_to(self, wanted: Callable[[int], bool]) -> list[str] | None:
        """The shortest known path to another room for which `wanted(id)` is true, or None."""
        if self.here is None:
            return None
        paths = shortest_paths(self.here, lambda room: self.places[room].edges.items())
        return next((list(path) for room, path in paths.items() if path and wanted(room)), None)

    def walk_to(self, goal: int) -> tuple[tuple[str, int], ...]:
        """The best walk to a room, as each command and the room that it should reach.

        Exits that worked last time are preferred, then ways back that have not been tried, and
        last the exits that were shut last time. The walk is empty if no way is known.
        """

        def exits(room: int, trust: int) -> Iterable[tuple[tuple[str, int], int]]:
            place = self.places[room]
            for way, to in {**place.ways_back, **place.edges}.items():
                last = place.outcomes.get(way)
                if way in place.edges:
                    doubt = 2 if last and not last.moved else 0
                else:
                    doubt = 3 if last else 1
                if doubt <= trust:
                    yield (way, to), to

        if self.here is None:
            return ()
        for trust in range(3):
            paths = shortest_paths(self.here, partial(exits, trust=trust))
            if goal in paths:
                return paths[goal]
        return ()

    def names(self) -> dict[int, str]:
        """Each room's name. Rooms that share one are numbered: `Maze`, `Maze (2)`."""
        return dict(zip(self.places, numbered(p.name for p in self.places.values()), strict=True))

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
                untried=tuple(place.leads()),
            )
            for room, place in self.places.items()
        )
        return GameMap(rooms=tuple(rooms), here=self.here)

    def _one_way(self, origin: int, command: str, to: int) -> bool:
        there = self.places[to]
        back = _COMPASS if command in _COMPASS else [OPPOSITE.get(command)]  # a path may bend
        return all(way in there.outcomes for way in back) and origin not in there.edges.values()
