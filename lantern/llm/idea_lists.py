"""A list of ideas, however a model wrote it: as JSON, lines, numbers or bullets, or cut off."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from lantern.common.game_commands import is_chained
from lantern.common.text import STRAIGHT_QUOTES, without_bullet
from lantern.llm.command_check import as_command
from lantern.llm.parsing import answer_of, bare_command, pairs_in, parse_fields

_MOST_WORDS = 10
_LIST = re.compile(r"""\[\s*[\[{]?\s*["']""")
_STRING = re.compile(r"""(?:"((?:[^"\\\n]|\\.)*)"|(?<!\w)'((?:[^'\\\n]|\\.)*)')(\s*:)?|[\[\]]""")
_NOT_COMMANDS = re.compile(
    r"room|location|tool|name|thought|reason|why|expla|descr|note|goal|carry"
)
_NO_COMMAND = re.compile(r"^(an?|the) |\w x( |$)")
"""A thing by itself, or a pattern copied from the prompt."""
_ASIDE = re.compile(r"(?i)\W*(thought|tool|args|room|goal|note)\b\W{0,3}[:\]]")
_QUOTED_COMMAND = re.compile(r"""`([^`]+)`|: +\**"([^"]+)"\W*$""")


class IdeaList(NamedTuple):
    thought: str
    ideas: list[str]
    room: str


def parse_ideas(reply: str, is_cut_off: bool = False, rooms: Collection[str] = ()) -> IdeaList:
    """Each idea is whole, and given once. A line may begin with the name of one of `rooms`."""
    text = answer_of(reply).translate(STRAIGHT_QUOTES)
    fields = parse_fields(text, ("THOUGHT", "TOOL", "ARGS"))
    thought = fields.get("THOUGHT", "").partition("\n")[0]
    listed = fields.get("ARGS") or text
    if _LIST.search(listed):  # with those of any further calls
        listed = text[text.index(listed) :] if listed in text else listed
        items = list(_strings(listed))
    else:
        lines = listed.split("\n")
        is_last_cut = is_cut_off and text.endswith(listed) and not reply.endswith("\n")
        lines = [line for line in lines[: len(lines) - is_last_cut] if not _ASIDE.match(line)]
        items = [item for line in lines for item in _on_line(line, rooms)]
    ideas = dict.fromkeys(filter(None, map(_as_idea, items)))
    named = re.findall(r"""["']room["']\s*:""", listed)
    return IdeaList(thought, list(ideas), str(pairs_in(listed).get("room", "")) * (len(named) == 1))


def _strings(text: str) -> Iterator[str]:
    """The whole strings in the lists of some JSON, less its keys and its comments."""
    key, depth = "", 0
    for token in _STRING.finditer(text):
        depth += (token[0] == "[") - (token[0] == "]")
        string = re.sub(r"\\(.)", r"\1", token[1] or token[2] or "")
        if token[3]:
            key = string.lower()
        elif string and depth > 0 and not _NOT_COMMANDS.match(key):
            yield string


def _on_line(line: str, rooms: Collection[str]) -> list[str]:
    line = without_bullet(line).strip()
    title, _, rest = line.partition(":")
    if title.strip("*#_ ").lower() in (*map(str.lower, rooms), "commands", "ideas"):
        line = rest.strip("*_ ")
    if line.rstrip("*_ ").endswith(":"):
        return []
    if quoted := _QUOTED_COMMAND.findall(line):
        return ["".join(groups) for groups in quoted]
    line = line.strip("[] ")
    is_list = "," in line and is_chained(bare_command(line).replace(";", " ").partition(".")[0])
    return line.split(",") if is_list or line.count('",') else [line]


def _as_idea(item: str) -> str:
    """Its steps with "; " between them, or nothing if any is not a command."""
    whole = item if item.count('"') > 1 and item.strip()[0] != '"' else bare_command(item)
    parts = re.split(r";|,? (?:and )?then ", whole)
    steps = [as_command(part.strip(" ,")) for part in parts if part.strip()]
    is_idea = all(step and len(step.split()) <= _MOST_WORDS for step in steps)
    idea = "; ".join(steps).lower()
    return idea if is_idea and not _NO_COMMAND.search(idea) else ""
