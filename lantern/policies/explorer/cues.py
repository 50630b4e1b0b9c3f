"""What a game's text says about exits, obstacles, questions and commands."""

import re

from lantern.common.game_commands import directions_in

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
