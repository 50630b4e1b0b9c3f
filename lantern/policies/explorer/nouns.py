"""What a game's text says about things: which there are, and what they are like."""

import re
from collections.abc import Sequence

from lantern.common.game_commands import DIRECTION_WORDS, directions_in
from lantern.common.replies import is_overloaded

_ARTICLES = "an?|the|some|your|his|her|its|several|two|three|four|many"
_FUNCTION_WORDS = """
    a an the some and or but of in on at to from with by for into onto over under above below
    behind beside near through across along around against between inside outside up down out off
    past back is are was were be been has have had that which who it you here there as than if so
    can will would not seems appears looks lies lie sits stands hangs rests leads runs says reads
"""
_STOPS = frozenset(_FUNCTION_WORDS.split()) | DIRECTION_WORDS
_PHRASE = re.compile(rf"(?i)\b(?:{_ARTICLES})((?:,? [a-z'-]+){{1,5}})")
_LISTED = re.compile(
    r"(?i)\byou (can )?(also )?see\b|\b(is|are|lies?|lying|sits?|sitting|rests?) here\b"
    r"|(?<!from )\bhere\.|\b(on|in) (the|one) [\w ]{1,25} (is|are|lies)\b|\bcontains\b"
)
_FOUND = re.compile(
    r"(?i)\b(?:reveal\w*|find|discover|uncover|contains?|you can see"
    r"|(?:on|in|under) the [\w ]{1,25} (?:is|are))\b[.:\s]*([^.!]+)"
)
_ALIVE = re.compile(r"(?i)would care for that|^(he|she)\b")
_HOSTILE = re.compile(
    r"(?i)\bthe (?:[\w-]+ ){0,2}?([\w-]+) "
    r"(?:attacks|swings|thrusts|lunges|stabs|slashes|strikes at)\b"
)
_HEAVY = re.compile(r"(?i)\b(heavy|bulky|unwieldy)\b")


def head_nouns(text: str, known: Sequence[str]) -> list[str]:
    """The known words that end a name: "door", but not "oak", in "an oak door"."""
    pairs = re.findall(r"([a-z-]+)(?=(?: ([a-z-]+))?)", text.lower())
    heads = (word for word, after in pairs if word in known and after not in known)
    return [word for word in dict.fromkeys(heads) if word not in _STOPS]


def loose_things(description: str) -> str:
    """The parts of a room's description that tell of things lying about."""
    lines = [line for line in description.split("\n")[1:] if line.strip()]
    afterthoughts = [line for line in lines[1:] if len(line) < 200 and not directions_in(line)]
    sentences = re.split(r"(?<=[.!?])\s", "\n".join(lines))
    return "\n".join([*filter(_LISTED.search, sentences), *afterthoughts])


def things_found(reply: str) -> list[str]:
    """The nouns for what a reply says has come to light."""
    lists = (found for found in _FOUND.findall(reply) if re.match(rf"(?i)({_ARTICLES}) ", found))
    parts = (part for found in lists for part in re.split(r",? and |, (?=an? |some )", found))
    return [noun for noun in map(_first_noun, parts) if noun]


def things_listed(reply: str) -> list[tuple[str, str]]:
    """Each name that begins a line of a reply to "take all", and what is said of it."""
    return re.findall(r"(?m)^([^:.\n]{2,40}): (.*)", reply)


def is_alive(reply: str) -> bool:
    """Whether a reply about a thing shows it to be a person or a creature."""
    return bool(_ALIVE.search(reply))


def attacker_in(text: str) -> str:
    """The noun for whoever a text says is attacking."""
    found = _HOSTILE.search(text)
    return found[1].lower() if found else ""


def is_too_heavy(reply: str) -> bool:
    """Whether something was not taken because of its own weight."""
    return bool(_HEAVY.search(reply)) and not is_overloaded(reply)


def _first_noun(text: str) -> str:
    """The last word of the phrase after the first article: "door" in "an oak door is shut"."""
    found, noun = _PHRASE.search(text), ""
    for word in found[1].lower().replace(",", " ").split() if found else ():
        if word in _STOPS or (noun and len(word) > 5 and word.endswith(("ing", "ed", "ly"))):
            break
        noun = word
    return noun
