"""What a game's text says about exits, obstacles, questions, commands and things."""

import re
from collections.abc import Sequence

from lantern.common.game_commands import DIRECTION_WORDS, directions_in
from lantern.common.replies import is_overloaded

IMPLIED = 0.5
"""The strength of a direction that a text hints at but does not name."""

_HINTS = {
    "up": r"\b(stair\w*|steps|ladder)\b",
    "down": r"\b(stair\w*|steps|hole|pit|shaft|hatch)\b",
    "out": r'\b(outside|inside)\b|"out\b|\b(go|way) out\b',
    "in": r"\b(enter|entrance)\b",
}
_TRAVEL = re.compile(
    r"(?i)\b(stair\w*|steps|ladder|lead\w*|go(es)?|climb\w*|exits?|path|passage\w*|way|slop\w+)\b"
)
_CLAUSE_END = re.compile(r"[.!?;]\s| (?:while|but|and (?=an? |the |to the ))")
_NO_WAY = re.compile(
    r"(?i)\b(dead end|can(no|')t go|no (way|exit)|block(s|ed)?|prevents?|impassable)\b"
)
_DANGER = re.compile(
    r"(?i)\b(cliff|chasm|abyss|precipice|bottomless|lava|ocean|sea|danger\w*|you would|would be)\b"
)
_ALL_EXITS = re.compile(r"(?i)\b(only (way|exits?|go)|you can (go|only)|exits?( is| are|:| lead))")
_SHUT = re.compile(
    r"(?i)\b(\w+) (?:is|are|seems to be) (?:in the way|closed|shut|locked)"
    r"|open the (?:\w+ ){0,5}(\w+) first|\b(?:closed|locked) ((?:\w+ )?(?:door|gate|hatch))"
)
_SEATED = re.compile(r"(?i)\b(have to|until you|must|first) (get (up|out|off)|stand)|up first")
_WHICH = re.compile(
    r"(?i)\b(?:which\b.{0,40}?\bdo you mean,?|do you want to [\w ]+:) (?:the )?(.+?)(?:,| or )"
)
_YES_OR_NO = re.compile(
    r"(?i)\by(es)? ?(/|or) ?no?\b|(^|[.!] )(are you sure|(do|would) you (really )?(want|wish|like))"
)
_ABOUT_THE_PROGRAM = re.compile(
    r"(?i)\b(instructions|restore|restart|quit|hints?|help|colou?r|score|info)\b"
)
_TAUGHT = re.compile(
    r"(?i)[\"']([a-z]+(?: [a-z]+)?) [\[<(]?(?:something|object|thing|item)\W?[\"']"
)
_NO_RETURN = re.compile(r"(?i)\b(slams?|shuts?|closes|locks|seals)\b[^.]{0,20} behind you")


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


def exits_in(text: str) -> dict[str, float]:
    """How strongly, from 0 to 1, a text suggests each direction."""
    exits = {way: IMPLIED for way, words in _HINTS.items() if re.search(words, text, re.I)}
    for clause in _CLAUSE_END.split(text):
        doubtful = _NO_WAY.search(clause) or _DANGER.search(clause)
        for way in directions_in(clause):
            strength = 1.0
            if way in ("up", "down"):
                strength = 0.8 if _TRAVEL.search(clause) else 0.2
            if re.search(rf"(?i)\b{way}(ern)? (wall|side|end|corner|of)\b", clause):
                strength = 0.7
            if doubtful:
                strength = 0.1
            exits[way] = max(strength, exits.get(way, 0))
    return exits


def place_towards(way: str, text: str) -> list[str]:
    """The words for what a text puts in a direction, as in "To the east is the old mill"."""
    found = re.search(rf"(?i)\bto the {way} (?:is|lies) (?:an?|the) ([^.,;]+)", text)
    if not found or _TRAVEL.search(found[1]):
        return []
    return re.findall("[a-z]{4,}", found[1].lower())[:3]


def lists_every_exit(text: str) -> bool:
    return bool(_ALL_EXITS.search(text) and directions_in(text))


def shut_thing(reply: str) -> str:
    """The door, or the like, that a reply says is in the way."""
    found = _SHUT.search(reply)
    name = "".join(found.groups("")).lower() if found else ""
    return "door" if name in ("it", "they", "which") else name


def shuts_behind(reply: str) -> bool:
    """Whether a reply says that the way just taken has closed."""
    return bool(_NO_RETURN.search(reply))


def must_get_up(reply: str) -> bool:
    return bool(_SEATED.search(reply))


def taught_verbs(text: str) -> list[str]:
    """The verbs of commands that a text shows with a blank, as in "ring [something]"."""
    return [verb.lower() for verb in _TAUGHT.findall(text)]


def answer_to(text: str) -> str:
    """If the text ends in a routine question, return the answer to it."""
    question = text.strip().rpartition("\n")[2]
    if found := _WHICH.search(question):
        return found[1]
    if _YES_OR_NO.search(question):
        return "no" if _ABOUT_THE_PROGRAM.search(question) else "yes"
    return ""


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
