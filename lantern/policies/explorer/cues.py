"""What a game's text says about exits, things, obstacles and questions."""

import re
from collections.abc import Sequence

from lantern.commands import directions_in

_IMPLIED = {
    "up": r"\b(stair\w*|steps|above)\b",
    "down": r"\b(stair\w*|steps|below|hole|pit|trap ?door|grate)\b",
    "out": r'\b(outside|inside)\b|"out\b|\b(go|way) out\b',
    "in": r"\b(enter|entrance)\b",
}
_NO_WAY = re.compile(r"(?i)\b(dead end|can(no|')t go|no (way|exit)|blocked|impassable)\b")
_DANGER = re.compile(
    r"(?i)\b(cliff|chasm|abyss|precipice|bottomless|lava|ocean|sea|danger\w*|you would|would be)\b"
)
_ALL_EXITS = re.compile(r"(?i)\b(only (way|exits?|go)|you can (go|only)|exits( are|:| lead))")
_LISTED = re.compile(
    r"(?i)\byou (can )?(also )?see\b|\b(is|are|lies?|lying|sits?|sitting|rests?) here\b"
    r"|(?<!from )\bhere\.|\b(on|in) (the|one) [\w ]{1,25} (is|are|lies)\b|\bcontains\b"
)
_FOUND = re.compile(
    r"(?i)(?:reveal\w*|find|discover|contains?|(?:on|in) the [\w ]{1,25} (?:is|are)):?\s+"
    r"(?:an?|some|two|three|four) ((?:[\w-]+ ){0,3}?[\w-]+)(?=[.,!\n]| (?:and|in|on|of|which)\b|$)"
)
_ABSENT = re.compile(
    r"(?i)(n't|not) see (any|that)|see no such|need to (refer|worry)|know the word"
)
_SHUT = re.compile(
    r"(?i)\b(\w+) (?:is|are|seems to be) (?:in the way|closed|shut|locked)"
    r"|open the (?:\w+ ){0,5}(\w+) first|\b(?:closed|locked) ((?:\w+ )?(?:door|gate|hatch))"
)
_SEATED = re.compile(r"(?i)\b(have to|until you|must|first) (get (up|out|off)|stand)|up first")
_WHICH = re.compile(
    r"(?i)\b(?:which\b.{0,40}?\bdo you mean,?|do you want to [\w ]+:) (?:the )?(.+?)(?:,| or )"
)
_UNFINISHED = re.compile(r"(?i)^(what|whom?) do you want to\b")
_YES_OR_NO = re.compile(
    r"(?i)\by(es)? ?(/|or) ?no?\b|(^|[.!] )(are you sure|(do|would) you (really )?(want|wish|like))"
)
_ABOUT_THE_PROGRAM = re.compile(
    r"(?i)\b(instructions|restore|restart|quit|hints?|help|colou?r|score|info)\b"
)
_NAMED_COMMAND = re.compile(
    r"""(?i:\b(?:type|say|saying|try|word)\b)[^"'.\n]{1,12}["']([A-Za-z ]{2,24})\W?["']"""
)


def exits_in(text: str) -> dict[str, float]:
    """How strongly, from 0 to 1, a text suggests each direction."""
    exits = {way: 0.5 for way, words in _IMPLIED.items() if re.search(words, text, re.I)}
    for sentence in re.split(r"[.!?]\s", text):
        doubtful = _NO_WAY.search(sentence) or _DANGER.search(sentence)
        for way in directions_in(sentence):
            strength = 0.1 if doubtful else 0.8 if way in ("up", "down") else 1.0
            exits[way] = max(strength, exits.get(way, 0))
    return exits


def head_nouns(text: str, known: Sequence[str]) -> list[str]:
    """The known words that end a name: "door", but not "oak", in "an oak door"."""
    pairs = re.findall(r"([a-z-]+)(?=(?: ([a-z-]+))?)", text.lower())
    return list(
        dict.fromkeys(word for word, after in pairs if word in known and after not in known)
    )


def loose_things(description: str) -> str:
    """The parts of a room's description that tell of things lying about."""
    lines = [line for line in description.split("\n")[1:] if line.strip()]
    afterthoughts = [line for line in lines[1:] if len(line) < 200 and not directions_in(line)]
    sentences = re.split(r"(?<=[.!?])\s", "\n".join(lines))
    return "\n".join([*filter(_LISTED.search, sentences), *afterthoughts])


def lists_every_exit(text: str) -> bool:
    return bool(_ALL_EXITS.search(text) and directions_in(text))


def things_found(reply: str) -> list[str]:
    """The nouns for what a reply says has come to light."""
    return [name.split()[-1].lower() for name in _FOUND.findall(reply)]


def things_listed(reply: str) -> list[str]:
    """The names that begin the lines of a reply to "take all"."""
    return re.findall(r"(?m)^([^:.\n]{2,40}): ", reply)


def is_absent(reply: str) -> bool:
    """Whether a reply says that the thing named is not there, or is of no account."""
    return bool(_ABSENT.search(reply.partition("\n")[0][:100]))


def asks_for_more(reply: str) -> bool:
    """Whether the parser will take the next line as the rest of this command."""
    return bool(_UNFINISHED.search(reply))


def shut_thing(reply: str) -> str:
    """The door, or the like, that a reply says is in the way."""
    found = _SHUT.search(reply)
    name = "".join(found.groups("")).lower() if found else ""
    return "door" if name == "it" else name


def must_get_up(reply: str) -> bool:
    return bool(_SEATED.search(reply))


def named_commands(text: str) -> list[str]:
    """What the text tells the player to type or say."""
    named = (command.lower() for command in _NAMED_COMMAND.findall(text))
    return [command for command in named if not _ABOUT_THE_PROGRAM.search(command)]


def answer_to(text: str) -> str:
    """The reply to a question that ends the text, if it has a routine one."""
    question = text.strip().rpartition("\n")[2]
    if found := _WHICH.search(question):
        return found[1]
    if _YES_OR_NO.search(question):
        return "no" if _ABOUT_THE_PROGRAM.search(question) else "yes"
    return ""
