"""A moment of the game, and the difference that a command makes to it."""

from typing import NamedTuple

from lantern.engine.emulator import Snapshot

ROOM_BITS = 0xFFFF


class Position(NamedTuple):
    """A moment of the game that can be returned to."""

    snapshot: Snapshot
    place: int
    """The room; at a question or a pause, with its prompt in the upper bits."""
    score: int
    dark: bool
    prompt: int
    over: bool = False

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
