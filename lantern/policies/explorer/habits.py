"""What any player of parser games tries on a thing, going by its name alone."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

LIGHTS = "lamp lantern torch flashlight candle"
KEYS = "key keys keycard card"
WEAPONS = "sword axe knife dagger club spear"
WRITINGS = "paper note letter book scroll diary journal map card"
OPENINGS = "window hatch"
PEOPLE = "man woman boy girl guard clerk attendant librarian wizard king stranger bartender"

_HABITS = (
    (11.0, "open {}", "door window gate hatch grate box chest case cabinet cupboard oven"),
    (11.0, "open {}", "drawer closet wardrobe locker trunk crate coffin safe fridge bag sack car"),
    (10.5, "search {}", "pile heap furniture rubble debris junk trash straw hay body corpse"),
    (10.5, "push {}", "button switch"),
    (10.5, "pull {}", "lever cord chain handle"),
    (8.0, "search {}", "desk shelf shelves bookshelves bookcase couch sofa"),
    (6.0, "enter {}", "window portal building house hut shack boat booth car"),
    (6.0, "look under {}", "bed couch sofa stairs pillow mat"),
    (6.0, "look behind {}", "painting curtain tapestry"),
    (6.0, "examine {}", "writing inscription carving symbols machine"),
    (5.0, "climb {}", "tree ladder rope"),
    (4.0, "read {}", f"{WRITINGS} sign plaque"),
)
_LAST_RESORTS = (
    (2.0, "examine {}"),
    (1.6, "search {}"),
    (1.6, "take {}"),
    (1.0, "open {}"),
    (0.8, "push {}"),
    (0.7, "pull {}"),
    (0.6, "enter {}"),
    (0.5, "look under {}"),
)
_BACKDROP = """
    wall walls floor ground ceiling room path road trail passage corridor tunnel street forest
    trees hills sky air rain wind light darkness area side end exit exits stairs steps doorway
"""
_COMPOUND = re.compile(r"[a-z]{3,}(door|book|paper|card)")
_SHORT = {"northeast": "ne", "northwest": "nw", "southeast": "se", "southwest": "sw"}


def spelled(command: str) -> str:
    """The command as every parser takes it: some old ones know "ne" but not "northeast"."""
    return _SHORT.get(command, command)


@lru_cache(maxsize=4096)
def habits_for(noun: str, is_person: bool = False) -> tuple[tuple[float, str], ...]:
    """Commands for a thing in the room, each with its value."""
    forms = [(value, form) for value, form, kind in _HABITS if is_kind(noun, kind)]
    if not is_backdrop(noun):
        forms += _LAST_RESORTS[:2] if is_person else _LAST_RESORTS
    return tuple((value, form.format(noun)) for value, form in forms)


def habits_for_held(noun: str) -> Iterator[tuple[float, str]]:
    """Commands for a thing carried, each with its value."""
    if is_kind(noun, WRITINGS):
        yield 6.0, f"read {noun}"
    yield from ((2.6, f"examine {noun}"), (0.9, f"open {noun}"), (0.8, f"push {noun}"))


def is_kind(noun: str, kind: str) -> bool:
    """Whether a noun is among the words of a kind. A notebook counts as a book."""
    compound = _COMPOUND.fullmatch(noun)
    return (compound[1] if compound else noun) in kind.split()


def is_backdrop(noun: str) -> bool:
    return noun in _BACKDROP.split()


def is_tool(noun: str) -> bool:
    """Whether a thing is worth more than most to carry."""
    return noun in f"{LIGHTS} {KEYS} {WEAPONS}".split()


@lru_cache(maxsize=1024)
def name_of(item: str) -> str:
    """The noun of a line of the inventory: "lamp" for "a brass lamp (providing light)"."""
    name = re.sub(r"\b(set|pair|piece|pile|bunch|coil) of ", "", item.lower())
    words = re.findall("[a-z]+", re.split(r" \(|,| of | with | which ", name)[0])
    return words[-1] if words else ""


def held(inventory: Iterable[str], kind: str) -> list[str]:
    """The names of the carried things that are of a kind, such as LIGHTS."""
    return [name for name in map(name_of, inventory) if name in kind.split()]
