"""Moments of the game, and the lines of play that lead to them."""

from typing import NamedTuple

from lantern.engine.emulator import Snapshot
from lantern.engine.rewards import Ledger

ROOM_BITS = 0xFFFF
"""A place is a room's number, with the prompt in the higher bits if the story asks something."""


def room_of(place: int) -> int:
    return place & ROOM_BITS


def is_question(place: int) -> bool:
    """Whether the story waits for a key or an answer there, and not for a command."""
    return place > ROOM_BITS


class Position(NamedTuple):
    """A moment of the game that can be returned to."""

    snapshot: Snapshot
    place: int
    score: int
    dark: bool
    prompt: int
    ledger: Ledger
    over: bool = False
    """No line goes on from here: the player died, the game ended, or a reward was paid twice."""
    rewards: tuple[int, ...] = ()
    """Numbers for what the last command was paid for. They are empty if it won no points."""

    @property
    def spot(self) -> int:
        """The place, negated in the dark, because being there unable to see is no visit."""
        return -self.place if self.dark else self.place


class Change(NamedTuple):
    """What a command did, beyond what would have happened anyway."""

    place: int
    gain: int
    facts: list[int]
    died: bool
    over: bool


class Step(NamedTuple):
    """One command of a line of play, and what it did when it was last played."""

    place: int
    command: str
    to: int
    gain: int = 0
    reply: int = 0
    """The signature of the story's reply."""
    rewards: tuple[int, ...] = ()

    @property
    def is_walk(self) -> bool:
        """Whether it only leads to another room, so that any other way there would do."""
        is_between_rooms = self.place != self.to and max(self.place, self.to) <= ROOM_BITS
        return is_between_rooms and self.gain <= 0 and self.command != "wait"


Line = tuple[Step, ...]


class Node:
    """A position, and how it was reached from the real game's position."""

    __slots__ = ("command", "depth", "parent", "position", "reply")

    def __init__(
        self, position: Position, parent: "Node | None" = None, command: str = "", reply: int = 0
    ) -> None:
        self.position, self.parent, self.command, self.reply = position, parent, command, reply
        self.depth: int = parent.depth + 1 if parent else 0

    def step(self) -> Step:
        """The last step on the way here."""
        before, now = (self.parent or self).position, self.position
        gain = now.score - before.score
        return Step(before.place, self.command, now.place, gain, self.reply, now.rewards)

    def path(self, since: "Node | None" = None) -> list["Node"]:
        """The nodes after each move on the way here, from the start or from an earlier node."""
        nodes, node = [], self
        while node.parent and node is not since:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]

    def line(self) -> Line:
        return tuple(node.step() for node in self.path())
