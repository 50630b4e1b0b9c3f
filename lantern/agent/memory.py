"""What the agent remembers of each room: what was tried there, what lies there, the ways out."""

import textwrap
from dataclasses import dataclass, field
from itertools import takewhile

from lantern.common.game_commands import OPPOSITE, normalise
from lantern.common.game_map import RoomMap, shortest_paths
from lantern.protocol import Move, Status

RoomId = int | None
"""None is the dark."""


@dataclass(eq=False)
class PastMove:
    """One move, where it was made, and what a model made of it."""

    room: "RoomHistory"
    move: Move
    is_news: bool
    """The game had not given this reply in this room before."""
    carried: tuple[str, ...]
    """The inventory before the move."""
    led_to: str = ""
    """The name of the room in which the move ended."""
    summary: str = ""
    success: str = ""
    key_info: str = ""

    def heading(self) -> str:
        """The move's number, its room, its command and any points."""
        return f"{self.move.moves}. ({self.room.name}) {self._command()} ->"

    def numbered_line(self, limit: int) -> str:
        return f"{self.move.moves}. ({self.room.name}) {self.line(limit)}"

    def line(self, limit: int) -> str:
        """The command and its result on one line. Travel is shown as the room that it led to."""
        move = self.move
        result = f"to {self.led_to}" if move.moved else move.text
        result = f"you died: {move.text}" if move.died else result
        return textwrap.shorten(f"{self._command()} -> {result}", limit, placeholder="...")

    def _command(self) -> str:
        change = self.move.score_change
        return f"{self.move.action} ({change:+} points)" if change else self.move.action


@dataclass(eq=False)
class RoomHistory:
    """One room's history. Each policy fills in the fields that its design calls for."""

    id: RoomId
    name: str
    visits: int = 1
    description: str = ""
    attempts: list[PastMove] = field(default_factory=list)
    summary: str = ""
    summarised: int = 0
    """How many of the attempts the summary covers."""
    valid_actions: tuple[str, ...] = ()
    promising: tuple[str, ...] = ()

    def tried(self) -> dict[str, PastMove]:
        """The latest attempt at each command, the most recent last."""
        latest: dict[str, PastMove] = {}
        for attempt in self.attempts:
            command = normalise(attempt.move.action)
            latest.pop(command, None)
            latest[command] = attempt
        return latest


def way_back(command: str) -> str:
    """The command that usually undoes a move from one room to another."""
    return OPPOSITE.get(command) or ("down" if command.startswith("climb") else "out")


class Ways:
    """The exits to plan with. Unlike the map, it assumes ways back and forgets blocked ones."""

    def __init__(self) -> None:
        self._exits: dict[RoomId, dict[str, int]] = {}
        self._into_dark: tuple[RoomId, str] = (None, "")

    def out_of(self, room: RoomId) -> dict[str, int]:
        return self._exits.setdefault(room, {})

    def add(self, room: RoomId, command: str, to: RoomId) -> None:
        if room is not None and to is not None and room != to:
            self.out_of(room)[command] = to

    def forget(self, room: RoomId, command: str) -> None:
        self.out_of(room).pop(command, None)

    def record(self, origin: RoomId, move: Move) -> None:
        """Record a move. The way back from a new room is assumed to work until it is tried."""
        command = normalise(move.action)
        self.forget(origin, command)
        if move.moved and move.loc_id is None:
            self._into_dark = origin, command
        if origin is None and not move.moved:  # a light shows where the last exit led
            origin, command = self._into_dark
        if not move.died and (move.moved or command in OPPOSITE):
            self.add(origin, command, move.loc_id)
            if move.new_room:
                self.add(move.loc_id, way_back(command), origin)

    def walks(self, here: RoomId) -> dict[RoomId, tuple[str, ...]]:
        """The shortest way to every room in reach, nearest first."""
        return shortest_paths(here, lambda room: self.out_of(room).items())


class RoomMemory:
    """Every move of a game, by room. All dark places count as one room."""

    def __init__(self, room_map: RoomMap, opening: str = "") -> None:
        self.opening, self._map = opening, room_map
        self.here = RoomHistory(room_map.here, room_map.place.name)
        self.rooms = {room_map.here: self.here}
        self.ways = Ways()
        self.attempts: list[PastMove] = []
        self.carried: tuple[str, ...] = ()
        self.refused: set[str] = set()
        """The commands that have been refused since the last move."""
        self.moves_here = self.moves_without_progress = 0

    def record(self, move: Move) -> None:
        origin, self.refused = self.here, set()
        is_news = all(move.text != earlier.move.text for earlier in origin.attempts)
        attempt = PastMove(origin, move, is_news, self.carried)
        origin.attempts.append(attempt)
        self.attempts.append(attempt)
        self.ways.record(origin.id, move)
        self.arrive(move)
        attempt.led_to = self.here.name
        self.moves_here = self.moves_here + 1 if self.here is origin else 0
        progressed = move.new_room or move.score_change > move.repeated_points
        self.moves_without_progress = 0 if progressed else self.moves_without_progress + 1

    def arrive(self, position: Move | Status) -> None:
        if position.loc_id != self.here.id:
            unseen = RoomHistory(position.loc_id, position.location, visits=0)
            self.here = self.rooms.setdefault(position.loc_id, unseen)
            self.here.visits += 1
        if position.loc_id is not None:  # rooms that share a name are numbered, as on the map
            self.here.name = self._map.names().get(position.loc_id, position.location)

    def look(self, status: Status) -> None:
        self.here.description = status.description or self.here.description
        self.carried = status.inventory

    def recent_failures(self, action: str) -> list[PastMove]:
        """The failed attempts at this command since the last successful move."""
        failures = takewhile(lambda attempt: attempt.move.failed, reversed(self.attempts))
        return [a for a in failures if normalise(a.move.action) == normalise(action)]
