"""The first tool call in a ReAct reply, however loosely the model wrote it."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import JsonValue

from lantern.common import verbs
from lantern.common.arguments import COMMENTS, Schema, split_items
from lantern.common.game_commands import DIRECTIONS, is_chained, normalise
from lantern.common.literals import literal_at
from lantern.llm.arguments import Arguments, read_arguments, written_arguments
from lantern.llm.command_check import as_command
from lantern.llm.parsing import answer_of, bare_command, parse_fields, parse_object

_TAKE_A_COMMAND = ("play_action", "peek_action")
_TAKE_COMMANDS = ("experiment", "queue")
_ALIASES = {
    "play": "play_action",
    "action": "play_action",
    "peek": "peek_action",
    "map": "get_map",
    "get_valid_actions": "valid_actions",
    "get_inventory": "inventory",
}
_VERBS = verbs.EVERYDAY | verbs.META_VERBS | frozenset(DIRECTIONS)
_ALSO_COMMANDS = ("inventory", "status", "score", "map")
_INVENTED_TOOL = re.compile(
    r"(?i)^(?:get|show|use)_|^(?:go|move|walk)_to$|_(?:actions?|commands?|items?|objects?|tools?"
    r"|rooms?|location|direction|exits|state|status|score|memory|notes|map|history|game|web)\b"
)
_LABELS = ("THOUGHT", "TOOL", "ARGS", "ARGUMENTS", "ACTION_INPUT", "ACTION")
_NAME_KEYS = ("tool", "tool_name", "name", "function", "action")
_ARGUMENT_KEYS = (
    "args",
    "arguments",
    "parameters",
    "params",
    "action_input",
    "tool_input",
    "input",
)
_COMMAND_KEYS = ("action", "command", "verb", "object", "target", "item", "direction")


class ToolCall(NamedTuple):
    thought: str
    tool: str
    arguments: dict[str, JsonValue]


class _Written(NamedTuple):
    """A call's two parts as text. Only under `TOOL:` is the head surely meant as a tool."""

    head: str
    given: str
    names_tool: bool


def parse_tool_call(reply: str, tools: Mapping[str, Schema]) -> ToolCall | None:
    """The call that the model meant, or None if that is in doubt.

    `tools` gives the input schema of each tool on offer.
    """
    fields = parse_fields(reply, _LABELS)
    call = _call(_written(reply, fields), tools)
    return ToolCall(fields.get("THOUGHT", ""), *call) if call else None


def _written(reply: str, fields: Mapping[str, str]) -> _Written:
    named = fields.get("TOOL") or fields.get("ACTION", "")
    given = fields.get("ARGS") or fields.get("ARGUMENTS") or fields.get("ACTION_INPUT", "")
    text = answer_of(reply)
    if re.match(r"\[?\s*{", named) and (native := _native(named)):
        return native
    is_bare = not named and (list(fields) != ["THOUGHT"] or re.search(r"\n\W*[{<]", text))
    if (is_bare or text.startswith("{")) and (native := _native(text)):
        return native
    if not fields and re.fullmatch(r"\w+\(.*\)", text):
        return _Written(text, "", True)
    head, _, below = named.replace("\\_", "_").partition("\n")
    if re.search(r"[(\[{]", head) and not re.search(r"[)\]}]\W*$", head):  # arguments run on
        head = named
    elif not given and re.match(r"""\s*(?:{|\[\s*["'])""", below):
        given = below
    if "TOOL" in fields:
        given = given or fields.get("ACTION", "")
    return _Written(head.strip(), given.strip(), "TOOL" in fields)


def _native(text: str) -> _Written | None:
    """A call in a chat template's own format: JSON that names the tool, or tags."""
    if tagged := re.search(r"<function=(\w+)>(.*?)(?:</function>|\Z)", text, re.DOTALL):
        pairs = re.findall(r"<parameter=(\w+)>\s*([^<]*)", tagged[2])
        return _Written(tagged[1], json.dumps(dict(pairs)) if pairs else tagged[2], True)
    found: JsonValue = parse_object(text)
    for wrapper in ("tool_calls", "tool_call", "function_call", "function", "action"):
        inner = found.get(wrapper) if isinstance(found, dict) else None
        inner = inner[0] if isinstance(inner, list) and inner else inner
        found = inner if isinstance(inner, dict) else found
    if not isinstance(found, dict):
        return None
    key = next((key for key in _NAME_KEYS if isinstance(found.get(key), str)), None)
    if key is None:
        return None
    given = next((found[name] for name in _ARGUMENT_KEYS if name in found), None)
    if given is None and key == "action":
        return _Written("", json.dumps(found), False)
    if given is None:
        given = {name: value for name, value in found.items() if name != key}
    return _Written(str(found[key]), given if isinstance(given, str) else json.dumps(given), True)


def _call(written: _Written, tools: Mapping[str, Schema]) -> tuple[str, Arguments] | None:
    tool, rest = _tool_in(written, tools)
    if tool and tool not in _TAKE_A_COMMAND:
        return _with_arguments(tool, written.given, rest, tools[tool])
    command = _command_in(written.given or rest) if tool else _verb_as_tool(written)
    tool = tool or "play_action"
    if tool == "play_action":
        meant, rest = _tool_in(_Written(command, "", False), tools)
        if meant and meant not in _TAKE_A_COMMAND and command.lower() not in _ALSO_COMMANDS:
            return _with_arguments(meant, "", rest, tools[meant])
    command = as_command(command)
    return (tool, {"action": command}) if command and tool in tools else None


def _tool_in(written: _Written, tools: Mapping[str, Schema]) -> tuple[str, str]:
    """`play_action("north")` as the tool's name and the rest; two blanks if it names none."""
    names = {alias: tool for alias, tool in _ALIASES.items() if tool in tools}
    names |= {tool.lower(): tool for tool in tools}
    head = re.sub(r"^\W*(?:(?:functions|tools|default_api)\.)?", "", written.head)
    for name in sorted(names, key=len, reverse=True):
        spelt = re.escape(name).replace("_", "[_ -]")
        found = re.match(rf"(?is)({spelt})(?![\w-])[*`\"'>\]]*(.*)", head)
        if not found:
            continue
        said, rest = found[1].lower(), found[2]
        has_object = re.match(r" [^\W\d]", rest)
        if has_object and names[name].lower() != name:  # "play piano" is a command
            continue
        if not written.names_tool and "_" not in said:
            is_verb = said.partition(" ")[0] in _VERBS
            if (is_verb and not written.given) or (has_object and " " not in said):
                continue  # so are "get map" and "explore cave"
        return names[name], rest
    return "", ""


def _with_arguments(
    tool: str, given: str, rest: str, schema: Schema
) -> tuple[str, Arguments] | None:
    if not schema.get("required") and re.match(r""" +(?:\([^"'=]*\)|[-\u2013\u2014#] )""", rest):
        rest = ""  # an explanation
    rest = _unbracketed(rest)
    arguments = read_arguments(rest if rest and given in ("", "{}") else given, schema)
    if arguments is not None and tool in _TAKE_COMMANDS:
        commands = _commands_in(arguments.get("commands"), costs_moves=tool == "queue")
        arguments = {**arguments, "commands": [*commands]} if commands else None
    return None if arguments is None else (tool, arguments)


def _commands_in(listed: JsonValue, costs_moves: bool) -> list[str]:
    """The commands of a list, less whatever is not one. A blank one is a key press.

    No moves are spent on a list that lacks a step.
    """
    if isinstance(listed, str) and listed.lstrip().startswith("["):
        listed = literal_at(listed.lstrip()) or ("" if '"' in listed else listed.strip("[] "))
    given = listed if isinstance(listed, list) else [listed]
    if not all(type(item) in (str, int) for item in given):
        return []
    items = [command for item in given for command in _separate(str(item)) or [""]]
    commands = [command for item in items if (command := _listed_command(item)) or not item]
    return commands if any(commands) and not (costs_moves and len(commands) < len(items)) else []


def _separate(item: str) -> list[str]:
    """A comma parts `north, take key`, but not `gnome, sit`."""
    is_list = '"' not in item and normalise(item.partition(",")[0]).partition(" ")[0] in _VERBS
    return split_items(item.replace(",", ";") if is_list and is_chained(item) else item)


def _listed_command(item: str) -> str:
    is_whole = '"' in item or re.fullmatch(r"(?i)[a-z ]+ to [^()]+ \(\d+\)", item)  # Maze (2)
    return as_command(item if is_whole else bare_command(item))


def _unbracketed(rest: str) -> str:
    rest = rest.strip(" :")
    return rest[1:].rpartition(")")[0] or rest[1:].strip(")") if rest.startswith("(") else rest


def _command_in(given: str) -> str:
    """One command from JSON, `key="value"` or bare words. It may come in parts: verb and object."""
    given = _unbracketed(given)
    unnamed, named = written_arguments(given, ["action", "command"]) or ([], {})
    if unnamed:
        return _only_text(unnamed[0]) if given[:1] in "[\"'" else bare_command(given)
    for wrapper in _ARGUMENT_KEYS:
        if isinstance(inner := named.get(wrapper), dict):
            named = inner
    if str(named.get("action")) in _TAKE_A_COMMAND:
        del named["action"]
    others = [value for key, value in named.items() if key not in (*COMMENTS, *_NAME_KEYS)]
    parts = [named[key] for key in _COMMAND_KEYS if key in named] or others[:1]
    command = ""
    for part in parts:
        command = _joined(command, _only_text(part))
    return command if given.lstrip("`* ").startswith("{") or '"' in given else bare_command(command)


def _only_text(value: JsonValue) -> str:
    """A string, or a list's first. A number is a command too: it picks from a menu."""
    value = value[0] if isinstance(value, list) and value else value
    return str(value).strip() if type(value) in (str, int) else ""


def _joined(start: str, more: str) -> str:
    """`open` and `door` make `open door`, and so do `open door` and `door`."""
    return start if f" {more} " in f" {start} " else f"{start} {more}".strip()


def _verb_as_tool(written: _Written) -> str:
    """A command in the tool's place, joined to its argument: `examine` and `door`."""
    head, argument = bare_command(written.head), _command_in(written.given)
    if not written.head:
        return argument
    verb = head.replace("_", " ")
    is_verb = normalise(verb).partition(" ")[0] in _VERBS
    if not is_verb and (written.names_tool or argument or "_" in head):
        return ""
    if _INVENTED_TOOL.search(head):
        return ""
    if argument.lower().startswith(verb.lower().partition(" ")[0]):
        return argument
    return _joined(verb, argument)
