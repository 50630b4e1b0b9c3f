"""The first tool call in a ReAct reply, however loosely the model wrote it."""

import re
from typing import NamedTuple

from pydantic import JsonValue

from lantern.common.game_commands import DIRECTIONS, META_VERBS, normalise
from lantern.llm.parsing import first_line, pairs_in, parse_command, parse_fields, parse_object

ARGUMENT_OF = {
    "play_action": "action",
    "peek_action": "action",
    "add_knowledge": "fact",
    "valid_actions": None,
    "get_map": None,
    "inventory": None,
    "memory": None,
    "status": None,
    "rehearse": None,
    "new_game": None,
}
_ALIASES = {
    "play": "play_action",
    "action": "play_action",
    "peek": "peek_action",
    "map": "get_map",
    "get_valid_actions": "valid_actions",
    "get_inventory": "inventory",
}
_GAME_VERBS = """
    go walk enter exit leave climb jump swim follow look examine read search listen smell touch
    take get pick drop put insert give show throw wear remove open close lock unlock push pull
    move turn light eat drink attack kill hit break cut dig tie ask tell talk say use wait
"""
_LABELS = ("THOUGHT", "TOOL", "ARGS", "ARGUMENTS", "ACTION_INPUT", "ACTION")


class ToolCall(NamedTuple):
    thought: str
    tool: str
    arguments: dict[str, JsonValue]


def parse_tool_call(reply: str) -> ToolCall | None:
    """The call that the model meant, or None if it named no tool or command that we know."""
    fields = parse_fields(reply, _LABELS)
    if "TOOL" not in fields and "ARGUMENTS" in fields:  # a chat template's own call format
        fields["TOOL"] = str((parse_object(reply) or {}).get("name", ""))
    thought = fields.get("THOUGHT", "")
    head = first_line(fields.get("TOOL") or fields.get("ACTION", "")).replace("\\_", "_")
    given = fields.get("ARGS") or fields.get("ARGUMENTS") or fields.get("ACTION_INPUT", "")
    name, rest = _split_name(head)
    tool = _ALIASES.get(name, name)
    if tool in ARGUMENT_OF:
        key = ARGUMENT_OF[tool]
        if key is None:
            return ToolCall(thought, tool, {})
        below = fields.get("TOOL", "").partition("\n")[2].strip()
        given = given or rest or (below if below.startswith("{") else "")
        given = given or (fields.get("ACTION", "") if "TOOL" in fields else "")
        value = _value(given, key)
        return ToolCall(thought, tool, {key: value}) if value else None
    command = _game_command(head, _value(given, "action"))
    is_verb = normalise(command).partition(" ")[0] in {
        *_GAME_VERBS.split(),
        *DIRECTIONS,
        *META_VERBS,
    }
    if command and (is_verb or "TOOL" not in fields):
        return ToolCall(thought, "play_action", {"action": command})
    return None


def _split_name(head: str) -> tuple[str, str]:
    """`play_action("north")` as its name and the rest."""
    head = re.sub(r"(?i)\b(play|peek|get|add|valid) (action|map|knowledge)", r"\1_\2", head)
    name, rest = re.findall(r"^\W*(\w*)[*`\"'>\]]*(.*)", head, re.DOTALL)[0]
    if name.lower() in _ALIASES and re.match(r" \w", rest):  # "play piano" is a command
        return "", ""
    return name.lower(), rest.strip(" :").removeprefix("(").removesuffix(")")


def _value(given: str, key: str) -> str:
    """The one argument of a tool, from JSON, `key="value"` or bare words."""
    line = first_line(given)
    if line.lstrip("`*( ").startswith("{"):
        named = parse_object(given.partition("\n\n")[0]) or {}
        if not named and (unquoted := re.match(r"\W*\w+\W?: *([\w ,.-]+)}", line)):
            return unquoted[1].strip()
    else:
        named = pairs_in(line) if re.match(r"\W*\w+\W? ?[:=]", line) else {}
        if not named:
            bare = re.sub(rf"(?i)^\W*(?:{key}|command)\W? ?[:=] *", "", line)
            bare = bare.strip("\"'") if key == "fact" else parse_command(bare)
            return "" if bare.lower() in ("none", "null", "n/a") else bare
    names = (key, "command", "verb", "object", "target", "item", "direction")
    parts = [named[name] for name in names if name in named] or [*named.values()][:1]
    value = ""
    for part in parts:
        value = _joined(value, part.strip()) if isinstance(part, str) else value
    return value


def _joined(start: str, more: str) -> str:
    """`open` and `door` make `open door`, and so do `open door` and `door`."""
    return start if f" {more} " in f" {start} " else f"{start} {more}".strip()


def _game_command(head: str, argument: str) -> str:
    """A verb given as the tool, joined to its argument: `examine` and `door`."""
    verb = parse_command(head).replace("_", " ")
    if not verb or argument.lower().startswith(verb.lower().partition(" ")[0]):
        return argument or verb
    return _joined(verb, argument)
