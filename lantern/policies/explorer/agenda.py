"""What is left to do in each room, and whether it is worth the walk."""

from collections.abc import Iterable
from dataclasses import dataclass, field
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
    """A source of options. One kind peeks at moves, and the other only reads the text."""

    async def update(self, status: Status) -> None:
        """Update the agenda from the present position."""

    def options(self, room: RoomId) -> Iterable[AgendaItem]:
        """What is worth playing in a room, here or elsewhere."""

    def cross_off(self, room: RoomId, command: str) -> None:
        """Stop offering a command that has turned out to be useless or unsafe."""

    def record(self, origin: RoomId, move: Move) -> None:
        """Update the agenda with a move, whoever chose it."""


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
    """The option with the highest value, after a discount for each move of the walk to it."""
    plans = (
        ExplorerPlan(option, room, walk)
        for room, walk in ways.walks(here).items()
        if len(walk) < moves_left
        for option in agenda.options(room)
    )
    return max(plans, key=lambda plan: plan.value, default=None)


URGENT, TAKING, NAMED_EXIT = 30.0, 13.0, 10.0
"""The values of removing an obstacle, picking something up, and an exit named in the text."""


@dataclass
class Notes:
    """What the story's text has told the explorer about one room."""

    exits: dict[str, float] = field(default_factory=dict)
    exits_are_listed: bool = False
    onward: str = ""
    """The direction in which the player was moving when they entered."""
    ways_back: set[str] = field(default_factory=set)
    """The opposites of the ways that have led here."""
    retreats: int = 0
    """How many times trying a way back has only described this room again."""
    things: dict[str, float] = field(default_factory=dict)
    """Nouns from the text, each with a weight for how interesting its thing may be."""
    loose: list[str] = field(default_factory=list)
    """Nouns for things that seem to be lying about."""
    absent: set[str] = field(default_factory=set)
    """Nouns that name nothing here."""
    tried: set[str] = field(default_factory=set)
    follow_ups: dict[str, AgendaItem] = field(default_factory=dict)
    barred: set[str] = field(default_factory=set)
    """Exits and other commands that something stood in the way of."""
    dark: set[str] = field(default_factory=set)
    locked: list[str] = field(default_factory=list)

    def notice(self, noun: str, interest: float) -> None:
        self.things[noun] = max(interest, self.things.get(noun, 0))

    def follow_up(self, value: float, command: str, reason: str) -> None:
        if command not in self.tried:
            self.follow_ups[command] = AgendaItem(value, command, reason)
