"""What is left to do in each room, and whether it is worth the walk."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from lantern.agent.memory import RoomId, Ways
from lantern.protocol import Move, Status

DISCOUNT = 0.82
"""What is left of an option's value after each move spent walking to it."""


class AgendaItem(NamedTuple):
    """A command worth playing. A new room is worth about 10."""

    value: float
    command: str
    reason: str


class Agenda(Protocol):
    """A source of options: one for each way of knowing the game."""

    async def update(self, status: Status) -> None:
        """Take in the present position."""

    def options(self, room: RoomId) -> Iterable[AgendaItem]:
        """What is worth playing in a room, here or elsewhere."""

    def cross_off(self, room: RoomId, command: str) -> None:
        """Stop offering a command that has turned out to be useless or unsafe."""

    def record(self, origin: RoomId, move: Move) -> None:
        """Take in a move, whoever chose it."""


class ExplorerPlan(NamedTuple):
    """An option, its room, and the walk there."""

    option: AgendaItem
    room: RoomId
    walk: tuple[str, ...]

    @property
    def value(self) -> float:
        return self.option.value * DISCOUNT ** len(self.walk)

    @property
    def command(self) -> str:
        """What to play now."""
        return self.walk[0] if self.walk else self.option.command


def best_plan(agenda: Agenda, ways: Ways, here: RoomId, moves_left: int) -> ExplorerPlan | None:
    """The option worth most after the walk to it. Each step there adds to it, so nobody paces."""
    plans = (
        ExplorerPlan(option, room, walk)
        for room, walk in ways.walks(here).items()
        if len(walk) < moves_left
        for option in agenda.options(room)
    )
    return max(plans, key=lambda plan: plan.value, default=None)
