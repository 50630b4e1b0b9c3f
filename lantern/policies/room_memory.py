"""What the model policies remember of each room."""

from dataclasses import dataclass, field
from itertools import takewhile

from lantern.common.game_commands import normalise
from lantern.common.game_map import RoomMap
from lantern.common.text import shorten
from lantern.protocol import Move


@dataclass
class Attempt:
    """One move, where it was made, and what a model made of it."""

    room: "Room"
    move: Move
    is_news: bool
    """The game had not given this reply in this room before."""
    summary: str = ""
    success: str = ""
    key_info: str = ""

    def line(self, limit: int) -> str:
        """The command and its result. Travel is shown as from-to."""
        move = self.move
        result = f"from {self.room.name} to {move.location}" if move.moved else move.text
        result = f"you died: {move.text}" if move.died else result
        points = f" ({move.score_change:+} points)" if move.score_change else ""
        return shorten(f"{move.action}{points} -> {result}", limit)


@dataclass(eq=False)
class Room:
    """One room's history. Each policy fills in the fields that its design calls for."""

    name: str
    visits: int = 1
    attempts: list[Attempt] = field(default_factory=list)
    summary: str = ""
    summarised: int = 0
    """How many of the attempts the summary covers."""
    valid_actions: tuple[str, ...] = ()
    promising: tuple[str, ...] = ()

    def tried(self) -> dict[str, Attempt]:
        """The latest attempt at each command, the most recent last."""
        latest: dict[str, Attempt] = {}
        for attempt in self.attempts:
            command = normalise(attempt.move.action)
            latest.pop(command, None)
            latest[command] = attempt
        return latest


class RoomMemory:
    """Every move of a run, by room. All dark places count as one room."""

    def __init__(self, atlas: RoomMap) -> None:
        self.here = Room(atlas.place.name)
        self.attempts: list[Attempt] = []
        self.moves_here = 0
        self.moves_without_progress = 0
        self._rooms = {atlas.here: self.here}

    def record(self, move: Move) -> Attempt:
        origin = self.here
        is_news = all(move.text != earlier.move.text for earlier in origin.attempts)
        attempt = Attempt(origin, move, is_news)
        origin.attempts.append(attempt)
        self.attempts.append(attempt)
        self.here = self._rooms.setdefault(move.loc_id, Room(move.location, visits=0))
        arrived = self.here is not origin
        self.here.visits += arrived
        self.moves_here = 0 if arrived else self.moves_here + 1
        progressed = move.new_room or move.score_change > 0
        self.moves_without_progress = 0 if progressed else self.moves_without_progress + 1
        return attempt

    def arrive(self, position: Move) -> None:
        """Be in a room without having walked there, as after an experiment."""
        self.here = self._rooms.setdefault(position.loc_id, Room(position.location))

    def recent_failures(self, action: str) -> list[Attempt]:
        """The failed attempts at this command since the last successful move."""
        failures = takewhile(lambda attempt: attempt.move.failed, reversed(self.attempts))
        return [a for a in failures if normalise(a.move.action) == normalise(action)]
