"""What a game's words mean, as far as that is the same from one game to the next."""

import re
import textwrap
from collections.abc import Sequence
from itertools import takewhile

_PROMPT = re.compile(r"((?<=\n)\[[^\n]{0,40}\])?>+ ?$")
_OLD_STATUS_LINE = re.compile(
    r" ?[^\n]{0,50}? {10,}(Score: -?\d+ +Moves: \d+|Time: +[\d:]+ [ap]m) *"
)
_FINAL_QUESTION = re.compile(r"(?is)\b(restart|start over)\b.{0,120}\b(restore|quit)\b.{0,300}$")
_BANNER = re.compile(r"\*\*+ *([^*\n]*\w[^*\n]*?) *\*\*+")
_DEATH = re.compile(
    r"(?i)\b(died|dead|perished|you have lost|you lose)\b|\bkilled\b(?! (the|an?|your|all)\b)"
)
_VICTORY = re.compile(
    r"(?i)\b(you|i|we)('ve| have| are| am|'re|'m)?( \w+ly)? (won|win|victorious)\b(?!')"
    r"|^\W*(an? )?(\w+ )?(victory|winner)\b"
    r"|\b(are|is|achieved|won) (an?|the) (\w+ )?(winner|victory)"
)
_DEFEAT = re.compile(
    r"(?i)\b(no|not|never|nobody|almost|nearly|hardly|fail\w*|lost|lose|defeated)\b|n't\b"
)
_DARKNESS = re.compile(
    r"(?im)pitch[- ](black|dark)|^darkness\b|too dark to see|can(no|')t see (a thing|anything)\W*$"
    r"|it(?: is|'s) (now )?(completely|totally) dark|(in|into) (a dark place|the dark\b)"
    r"|^dark(ness)?$"
)
_MENU = re.compile(r"(?i)\b(q|esc(ape)?) ?= ?\w|\b(n|next) ?= ?next|resume (game|story)")
_PRESS_RETURN = re.compile(r"(?i)\b(press|hit|strike)\b.{0,12}\b(return|enter)\b.{0,40}\W*$")
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_LONGEST_TITLE = 60
_FIGURE = re.compile(r"(?i): ?-?\d|\d%|\d/\d|\b(score|moves?|turns?|time)\b:? ?(\d|$)")
_WHEREABOUTS = re.compile(r"(?i)^(you are|you're|i am|i'm|this is) (now )?(standing )?")
_NARRATION = re.compile(r"""^\s*"|[.!?]"\s*$|^\s*[A-Z].{60,}[.!?]\s*$""")
_EMPTY_HANDED = re.compile(r"(?i)empty[- ]handed|\bnothing\b|n(o|')t (\w+ ){1,2}anything")


def readable(raw: bytes | str) -> str:
    """The text of a reply, without the prompt, a version 3 status line or blank padding."""
    text = raw.decode("latin-1") if isinstance(raw, bytes) else raw.translate(_PLAIN_QUOTES)
    if "          " in text:
        text = _OLD_STATUS_LINE.sub("\n", text)
    text = "\n".join(line.rstrip() for line in _PROMPT.sub("", text).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def asks_to_restart(text: str) -> bool:
    """Whether the text closes with the question that follows an ending."""
    return bool(_FINAL_QUESTION.search(text[-500:]))


def announces_death(text: str) -> bool:
    return any(_DEATH.search(banner) for banner in _BANNER.findall(text))


def announces_victory(text: str) -> bool:
    """Whether a banner says that the player has won, with no denial in the same clause."""
    banners = _BANNER.findall(text)
    clauses = (clause for banner in banners for clause in re.split(r"[,.;!]| but ", banner))
    return any(_VICTORY.search(clause) and not _DEFEAT.search(clause) for clause in clauses)


def announces_defeat(text: str) -> bool:
    return any(_DEFEAT.search(banner) for banner in _BANNER.findall(text))


def mentions_darkness(text: str) -> bool:
    return bool(_DARKNESS.search(text))


def is_menu(status_line: bytes, raw: bytes) -> bool:
    return bool(_MENU.search((status_line + raw[-400:]).decode("latin-1")))


def asks_for_return(text: str) -> bool:
    return bool(_PRESS_RETURN.search(text))


def title_in(look: str) -> str | None:
    """The room's title in a reply to `look`, less any "(on the bed)"."""
    line, _, rest = look.partition("\n")
    if rest[:1].islower() and line.count(" ") > 5:
        return None  # a sentence, in a story that breaks its own lines
    line = line.strip(" <>*-=[]")
    if line.startswith("("):
        line = line.strip("()")
    line = re.sub(r" *\((in|on|as|at|under|inside|behind|sitting|lying|standing)\b.*", "", line)
    return line if 0 < len(line) <= _LONGEST_TITLE and not re.search(r"[.!?:]$", line) else None


def place_in(status_lines: Sequence[str]) -> str:
    """The room's name in a status line: the first phrase that is not a time, date or number."""
    parts = status_lines[0].split("   ") if status_lines else []
    named = (part for part in parts if re.search(r"[A-Za-z]{2}", part) and not _FIGURE.search(part))
    return next(named, "")[:_LONGEST_TITLE]


def time_in(status_lines: Sequence[str]) -> str:
    """The time of day that a status line shows, if any."""
    found = re.search(r"(?i)\b\d\d?:\d\d(:\d\d)?( ?[ap]\.?m\b)?", "\n".join(status_lines))
    return found[0] if found else ""


def name_from(look: str) -> str:
    """A name for a room that has no title: how its description begins."""
    sentence = re.split(r"[.!?;:,](?: |$)", " ".join(look[:400].split()))[0]
    name = textwrap.shorten(_WHEREABOUTS.sub("", sentence), _LONGEST_TITLE, placeholder="...")
    return name[:1].upper() + name[1:]


def items_in(inventory: str) -> list[str]:
    """The things in a reply to `inventory`, whether it is a column or a sentence."""
    first, *rest = inventory.partition("\n\n")[0].split("\n")
    rest = list(takewhile(lambda line: not _NARRATION.search(line), rest))  # a timed event
    column = [line.strip() for line in rest if line.startswith(" ")]
    if not column and first.endswith(":"):
        column = rest
    if column:
        return [re.sub(r",( and)?$|\.$", "", line) for line in column if not line.endswith(":")]
    if _EMPTY_HANDED.search(first.partition(".")[0]) and "wearing" not in first:
        return []
    first = _EMPTY_HANDED.sub(".", first)
    lists = re.findall(
        r"\b(?:carrying|holding|wearing|have|has|got|contains|see):? ([^.;]+)", first
    )
    parts = (part for text in lists for part in re.split(r",? and |, (?![^(]*\))", text))
    return [part.strip() for part in parts if part.strip()]


def is_dark(look: str, room_name: str) -> bool:
    """Whether a reply to `look` shows darkness in place of a room."""
    title = title_in(look)
    if title is not None:
        return title != room_name and title.lower() in ("dark", "darkness", "in the dark")
    return mentions_darkness(look.partition("\n")[0])
