"""What is left to do in each room, and whether it is worth the walk."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from lantern.common.game_commands import OPPOSITE, normalise
from lantern.common.paths import shortest_paths
from lantern.protocol import Move, Status

DISCOUNT = 0.82
"""What is left of an option's value after each move spent walking to it."""

RoomId = int | None
"""None is the dark."""


class Option(NamedTuple):
    """A command worth playing. A new room is worth about 10."""

    value: float
    command: str
    reason: str


class Agenda(Protocol):
    """A source of options: one for each way of knowing the game."""

    async def update(self, status: Status) -> None:
        """Take in the present position."""

    def options(self, room: RoomId) -> Iterable[Option]:
        """What is worth playing in a room, here or elsewhere."""

    def cross_off(self, room: RoomId, command: str) -> None:
        """Stop offering a command that has turned out to be useless or unsafe."""

    def record(self, origin: RoomId, move: Move) -> None:
        """Take in a move, whoever chose it."""


class Plan(NamedTuple):
    """An option, its room, and the walk there."""

    option: Option
    room: RoomId
    walk: tuple[str, ...]

    @property
    def value(self) -> float:
        return self.option.value * DISCOUNT ** len(self.walk)

    @property
    def command(self) -> str:
        """What to play now."""
        return self.walk[0] if self.walk else self.option.command


def way_back(command: str) -> str:
    """The command that usually undoes a move from one room to another."""
    return OPPOSITE.get(command) or ("down" if command.startswith("climb") else "out")


class Ways:
    """Exits to plan with. Unlike the atlas, it holds ways only foreseen, and forgets shut ones."""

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
        """Take in a move. The way back from a new room is assumed until it is tried."""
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


def best_plan(agenda: Agenda, ways: Ways, here: RoomId, moves_left: int) -> Plan | None:
    """The option worth most after the walk to it. Each step there adds to it, so nobody paces."""
    plans = (
        Plan(option, room, walk)
        for room, walk in ways.walks(here).items()
        if len(walk) < moves_left
        for option in agenda.options(room)
    )
    return max(plans, key=lambda plan: plan.value, default=None)
