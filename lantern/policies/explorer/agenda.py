"""What is left to do in each room, and whether it is worth the walk."""

from collections import deque
from typing import NamedTuple

from lantern.commands import OPPOSITE, normalise
from lantern.protocol import Move

DISCOUNT = 0.75
"""What is left of an option's value after each move spent walking to it."""


class Option(NamedTuple):
    """A command worth playing. A new room is worth about 10."""

    value: float
    command: str
    reason: str


class Agenda:
    """Unlike the atlas, it holds ways that were only foreseen, and forgets those that close."""

    def __init__(self) -> None:
        self._options: dict[int | None, list[Option]] = {}
        self._ways: dict[int | None, dict[str, int]] = {}

    def set_options(self, room: int | None, options: list[Option]) -> None:
        self._options[room] = options

    def add_way(self, room: int | None, command: str, to: int) -> None:
        if room is not None and room != to:
            self._ways.setdefault(room, {})[command] = to

    def leads_to(self, room: int | None, command: str) -> int | None:
        return self._ways.get(room, {}).get(command)

    def drop(self, room: int | None, command: str) -> None:
        """Forget a command, both as an option and as a way out."""
        self._options[room] = [o for o in self._options.get(room, ()) if o.command != command]
        self._ways.get(room, {}).pop(command, None)

    def record(self, origin: int | None, move: Move) -> None:
        """Take in a move. The way back from a new room is assumed until it is tried."""
        command = normalise(move.action)
        self.drop(origin, command)
        if move.moved and not move.died and move.loc_id is not None:
            self.add_way(origin, command, move.loc_id)
            if move.new_room and command in OPPOSITE and origin is not None:
                self.add_way(move.loc_id, OPPOSITE[command], origin)

    def best(
        self, here: int | None, moves_left: int
    ) -> tuple[Option, int | None, list[str]] | None:
        """The option worth most after the walk to it, with its room and that walk."""
        reachable = [
            (option._replace(value=option.value * DISCOUNT ** len(path)), room, path)
            for room, path in self.paths(here).items()
            if len(path) < moves_left
            for option in self._options.get(room, ())
        ]
        return max(reachable, key=lambda found: found[0].value, default=None)

    def paths(self, here: int | None) -> dict[int | None, list[str]]:
        """The shortest way to every room in reach, nearest first."""
        paths: dict[int | None, list[str]] = {here: []}
        queue = deque([here])
        while queue:
            room = queue.popleft()
            for command, to in self._ways.get(room, {}).items():
                if to not in paths:
                    paths[to] = [*paths[room], command]
                    queue.append(to)
        return paths
