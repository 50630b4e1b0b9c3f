"""Commands worth trying on the things at hand, each with its cost."""

import re
from collections.abc import Callable
from typing import NamedTuple

from lantern.engine.grammar import Slot
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import NEVER, Template

NOTHING = Thing("")
KEYS = ["", "yes", "no", "y", "n", "1", "2", "3", "4", "5", "6", "7", "8", "9", "0"]
"""What a pause or a question may take."""
FIGHTING, MOST_BLOWS = ("attack", "kill", "hit"), 8
_NUMBER = re.compile(r"\b\d{1,7}\b")
_MENU_ITEM = re.compile(r"(?m)^\W{0,4}(\d)[).:\]]")


class Candidate(NamedTuple):
    """A command, and what it was made from."""

    command: str
    verb: str
    """The template's text; the command itself if it had none."""
    target: Thing = NOTHING
    tool: Thing = NOTHING
    before: tuple[str, ...] = ()
    """Commands that prepare for it, as learning a spell prepares for casting it."""


def plain(command: str) -> Candidate:
    return Candidate(command, command)


def fill(template: Template, target: Thing, tool: Thing = NOTHING) -> Candidate:
    return Candidate(template.text.format(target.phrase, tool.phrase), template.text, target, tool)


def fit(template: Template, thing: Thing, is_creature: Callable[[Thing], bool]) -> float:
    """What it adds to a template's cost to aim it at this thing."""
    if template.target is Slot.CREATURE:
        return 0 if is_creature(thing) else NEVER
    if template.target is Slot.HELD and not thing.held:
        return NEVER if template.verb in ("drop", "throw") else 1.5
    return 0


def answers_to(text: str) -> list[str]:
    """Replies to a question or a numbered menu in the text."""
    numbers = _MENU_ITEM.findall(text)
    return [*(["yes", "no"] if "?" in text[-120:] else ()), *(numbers if len(numbers) > 1 else ())]


def numbers_in(text: str) -> list[str]:
    return list(dict.fromkeys(_NUMBER.findall(text)))
