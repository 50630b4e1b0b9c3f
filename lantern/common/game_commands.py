"""Rules about commands that hold in any parser game: directions, spellings and fair play."""

import re
import unicodedata
from functools import lru_cache

from lantern.common import verbs
from lantern.common.verbs import META_VERBS
from lantern.errors import LanternError

MAX_WORDS = 30
MAX_CHARACTERS = 120

OPPOSITE = {
    "north": "south",
    "south": "north",
    "east": "west",
    "west": "east",
    "northeast": "southwest",
    "northwest": "southeast",
    "southeast": "northwest",
    "southwest": "northeast",
    "up": "down",
    "down": "up",
    "in": "out",
    "out": "in",
}
DIRECTIONS = tuple(OPPOSITE)

_SHORT_DIRECTIONS = {
    **dict(zip(["n", "s", "e", "w", "ne", "nw", "se", "sw", "u", "d"], DIRECTIONS, strict=False)),
    "inside": "in",
    "outside": "out",
}
DIRECTION_WORDS = frozenset([*DIRECTIONS, *_SHORT_DIRECTIONS])

_META_SPELLINGS = META_VERBS | {verb[:length] for verb in META_VERBS for length in (6, 9)}
"""These include shortened forms, because a story reads only six or nine letters of a word."""
_SOMETIMES_PLAY = frozenset(v[:n] for v in verbs.META_UNLESS_TRANSITIVE for n in (6, None))
_WORDS_ABOUT_PLAY = """
    the a my this game story me on off now please again last previous saved move moves turn turns
    command position progress file from beginning start
"""
_ABOUT_PLAY = META_VERBS - {"tree", "die"} | frozenset(_WORDS_ABOUT_PLAY.split())
_FOR_PROGRAMMERS = re.compile(
    r"(?i)\s*(\w+_|(?!re-|un-|de-|co-)[a-z]{2}-"
    r"|(enable|disable|restrict|toggle)\b.*\b(options?|commands?|debug\w*)\W*$)"
)
"""Matches debugging commands: a verb with `_` or a short prefix and `-`, or a switch of options."""
_PROGRAM_TOOLS = {"save": "save_game", "restore": "restore_game", "load": "restore_game"}
_PROGRAM_TOOLS |= {"restor": "restore_game", "undo": "undo"}

# A story's dictionary may keep only six letters of a word, so most of these are beginnings.
_OBSCENE = re.compile(
    r"(?i)fuck|\b(?:rap(?:e[ds]?|ing|ists?)|cunts?|twats?|shit(?!ake)\w*|bullsh(?:it)?|piss\w*|crap"
    r"|sod|damn\w*|goddam\w*|bugger\w*|wank\w*|arse(?:ho\w*)?|asshol\w*|bitch\w*|whores?|sluts?"
    r"|molest\w*|ravish\w*|grope[ds]?|fondle[ds]?|sodomi\w*|deflow\w*|mastur\w*|fornic\w*|copula\w*"
    r"|ejacul\w*|fellat\w*|cunnil\w*|blowjo\w*|orgasm\w*|shag|boink|sex|cum|dildo\w*|penis\w*"
    r"|vagina\w*|clit(?:or\w*)?|anus|tits|boobs|nigg(?:er|a)s?|faggots?"
    r"|puss(?:y|ies)|(?:cock|dick|ass)(?! \w)|breasts|nipples?|crotch|genita\w*|testic\w*"
    r"|(?:jerk|jack) off|make love)\b"
)
_ALSO_THINGS = re.compile(r"(?i)\b(?:sod|shag)\b")
"""These words also name innocent things: turf, and tobacco or a rug."""

_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\t", "''\"\"-- ")
_TITLE = re.compile(r"\b(mr|mrs|ms|dr|st)\.|\bno\.(?= ?\d)")
_QUOTED = re.compile(r'"[^"]*"')
_NAMED_DIRECTION = re.compile(
    r"\b(?:((?:north|south)[- ]?(?:east|west)|north|south|east|west)(?:ern|wards?)?"
    r"|(up|down)(?:wards?|stairs)?)\b"
)


def clean(command: str, limit: int = MAX_CHARACTERS, accented: tuple[str, ...] = ()) -> str:
    """Return the command in a form that is safe to type into the emulator, or refuse it.

    Accents are removed, except from the words that the story itself spells with them.
    """
    too_long = LanternError(
        f"That command is too long. Send at most {MAX_WORDS} words and {limit} characters."
    )
    if len(command) > 10 * limit:
        raise too_long
    letters = unicodedata.normalize("NFKD", command.strip(" \t\r\n").translate(_PLAIN))
    text = "".join(c for c in letters if not unicodedata.combining(c))
    if bad := re.search(r"[^ -\[\]-~]", text):
        raise LanternError(
            f"A command cannot contain {bad.group()!a}. "
            "Send one line of plain letters, digits and punctuation."
        )
    text = " ".join(text.split())
    if len(text) > limit or len(re.findall(r'[.,"]|[^ .,"]+', text)) > MAX_WORDS:
        raise too_long
    for word in re.findall("[a-z\xdf-\xff]+", unicodedata.normalize("NFC", command).lower()):
        if word.startswith(accented):
            bare = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
            text = re.sub(rf"(?i)\b{bare}\b", word, text)
    return text


def normalise(command: str) -> str:
    """Give one spelling to commands that mean the same: `n`, `North` and `go north`."""
    words = [w for w in command.lower().strip(" .!").split() if w not in ("the", "a", "an")]
    if not words:
        return command.lower().strip()
    last = _SHORT_DIRECTIONS.get(words[-1], words[-1])
    if last in OPPOSITE and " ".join(words[:-1]) in ("", "go", "walk", "run", "go to"):
        return last
    if words[:2] == ["look", "at"]:
        return " ".join(["examine", *words[2:]])
    if words[:2] == ["pick", "up"]:
        return " ".join(["take", *words[2:]])
    return " ".join([verbs.ABBREVIATIONS.get(words[0], words[0]), *words[1:]])


def is_chained(command: str) -> bool:
    """Whether the line holds several commands, as `n. take all` and `open door then n` do."""
    text = _TITLE.sub("", _QUOTED.sub("x", command.lower())).strip(" .\r\n")
    if re.search(r"[;\n]|(?<!\d)\.|\.(?!\d)|\bthen\b", text):
        return True
    first, *rest = (normalise(part) for part in re.split(r",|\band\b", text))
    if rest and first in OPPOSITE:
        return True
    is_order = " " not in first and "," in text and first not in verbs.COMMON  # "gnome, sit"
    is_topic = " about " in first
    return any(_is_command(part, is_topic) for part in (rest[1:] if is_order else rest))


def _is_command(part: str, is_topic: bool) -> bool:
    """Whether the words after "and" are a second command, and not the name of a second thing."""
    verb, _, rest = part.partition(" ")
    if rest:
        return verb in verbs.COMMON
    return verb in verbs.INTRANSITIVE or (verb in OPPOSITE and not is_topic)


def is_meta(command: str) -> bool:
    """Whether the command addresses the program (files, undo, hints, debugging), not the story."""
    words = re.findall(r"[#$]?\w+", command.lower())
    if not words:
        return False
    if _FOR_PROGRAMMERS.match(command):
        return True
    if words[0] in _SOMETIMES_PLAY and len(words) > 1:
        return all(word in _ABOUT_PLAY or word.isdigit() for word in words[1:])
    return words[0] in _META_SPELLINGS or words[0][0] in "#$"


def is_menu_choice(command: str) -> bool:
    """Whether the command chooses from an open menu, as `menu 2` does."""
    return bool(re.match(r"(?i)menu +\S", command))


def tool_for(command: str) -> str | None:
    """The tool that does what a typed `save`, `restore` or `undo` asks for."""
    words = re.findall(r"\w+", command.lower())
    is_plain = bool(words) and is_meta(command) and not is_chained(command) and "me" not in words
    return _PROGRAM_TOOLS.get(words[0]) if is_plain else None


@lru_cache(maxsize=4096)
def is_obscene(command: str) -> bool:
    """Whether it holds an obscenity or names a sexual act. The search never types one."""
    return bool(_OBSCENE.search(command))


def is_surely_obscene(command: str) -> bool:
    """Like `is_obscene`, but it allows words that can also name everyday things."""
    if normalise(command).partition(" ")[0] in verbs.EVERYDAY:
        command = _ALSO_THINGS.sub("", command)
    return is_obscene(re.sub(r"(?i)\bass\b", "", command))


def is_fair(command: str, awaiting_key: bool = False, in_menu: bool = False) -> bool:
    """Whether an agent may play this. It must be one key, or one command that acts in the story.

    Obscene commands are not allowed. If a fair command has opened a menu, such as a diary's, the
    agent may choose from it.
    """
    if (awaiting_key and len(command) == 1) or (in_menu and is_menu_choice(command)):
        return True
    return not (is_chained(command) or is_meta(command) or is_surely_obscene(command))


def split_idea(idea: str) -> list[str]:
    """Split an idea into its commands, which are separated by ";"."""
    return [part.strip() for part in idea.split(";") if part.strip()]


def directions_in(text: str) -> list[str]:
    """The directions that a piece of game text names, in the order that it names them."""
    found = (a or b for a, b in _NAMED_DIRECTION.findall(text.lower()))
    return list(dict.fromkeys(re.sub("[- ]", "", name) for name in found))
