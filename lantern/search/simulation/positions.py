"""A moment of the game, and the difference that a command makes to it."""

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
    """The room; at a question or a pause, with its prompt in the upper bits."""
    score: int
    dark: bool
    prompt: int
    over: bool = False
    payments: Ledger = Ledger()
    """The rewards had so far."""

    @property
    def spot(self) -> int:
        """The place, negated in the dark: being there unable to see is no visit to it."""
        return -self.place if self.dark else self.place


class Change(NamedTuple):
    """What a command did, beyond what would have happened anyway."""

    place: int
    gain: int
    facts: list[int]
    died: bool
    over: bool
