"""Telling a new reward from one that a story, by a bug, pays again for the same action."""

from collections.abc import Sequence
from typing import NamedTuple

from lantern.common.repeats import are_alike


class Payment(NamedTuple):
    """Points, and what they were for."""

    gain: int
    score: int
    command: str
    room: int
    """0 if the command names something carried, and so is the same action anywhere."""
    text: str
    handled: frozenset[int] = frozenset()
    """The objects that were got or let go of."""
    named: frozenset[int] = frozenset()
    """The objects that the command's nouns may mean."""


def is_repeat(payment: Payment, earlier: Sequence[Payment]) -> bool:
    """Winning back points that were lost is no repeat."""
    if any(payment.score <= old.score for old in earlier):
        return False
    same = [old for old in earlier if old.gain == payment.gain and _is_same_action(payment, old)]
    is_habit = len(same) >= 2 and payment.command != "wait"  # whatever the story says to it
    return is_habit or any(are_alike(payment.text, old.text) for old in same)


def _is_same_action(one: Payment, other: Payment) -> bool:
    if (one.command, one.room) == (other.command, other.room):
        return True
    if one.handled or other.handled:
        return one.handled == other.handled
    is_same_noun = one.command.split()[1:][-1:] == other.command.split()[1:][-1:]
    return one.room == other.room and (is_same_noun or bool(one.named & other.named))
