"""Commands worth trying on the things at hand, each with its cost."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lantern.engine.grammar import Slot
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import NEVER, Template

NOTHING = Thing("")
KEYS = ["", "yes", "no", "y", "n", "1", "2", "3", "4", "5", "6", "7", "8", "9", "0"]
"""What a pause or a question may take."""
_NUMBER = re.compile(r"\b\d{1,7}\b")
_MENU_ITEM = re.compile(r"(?m)^\W{0,4}(\d)[).:\]]")


class Candidate(NamedTuple):
    """A command, and what it was made from."""

    command: str
    verb: str
    """The template's text; the command itself if it had none."""
    target: Thing = NOTHING
    tool: Thing = NOTHING
    clued: bool = False
    """The story's code has a branch for it."""
    exhaustive: bool = False
    """It is to be tried, however seldom its verb has paid."""


def plain(command: str) -> Candidate:
    return Candidate(command, command)


def fill(template: Template, target: Thing, tool: Thing = NOTHING) -> Candidate:
    return Candidate(template.text.format(target.phrase, tool.phrase), template.text, target, tool)


def again(command: str, verb: str, things: Sequence[Thing]) -> Candidate:
    """A command that has been made before, from its target and its tool if it has them."""
    target, tool, *_ = *things, NOTHING, NOTHING
    return Candidate(command, verb, target, tool)


def fit(template: Template, thing: Thing, is_creature: Callable[[Thing], bool]) -> float:
    """What it adds to a template's cost to aim it at this thing."""
    if template.target is Slot.CREATURE:
        return 0 if is_creature(thing) else NEVER
    if template.target is Slot.HELD and not thing.held:
        return NEVER if template.verb in ("drop", "throw") else 1.5
    return 0


def pair_cost(target: Thing, tool: Thing) -> float:
    """What it adds to a template's cost to use one thing on another."""
    if tool.phrase == target.phrase:
        return NEVER
    return 1.0 + (0 if tool.held else 3) + (1 if target.held else 0) + (0 if target.obj else 0.5)


def answers_to(text: str) -> list[str]:
    """Replies to a question or a numbered menu in the text."""
    numbers = _MENU_ITEM.findall(text)
    return [*(["yes", "no"] if "?" in text[-200:] else ()), *(numbers if len(numbers) > 1 else ())]


def numbers_in(text: str) -> list[str]:
    return list(dict.fromkeys(_NUMBER.findall(text)))
