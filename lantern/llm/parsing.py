"""Reading a model's reply: labelled fields, JSON, a bare command, or a list of commands.

Nothing here raises an error or guesses a move. A reply in any other form gets a correction. Small
models run on past their answer and invent further turns, so only the first call counts.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from lantern.common.arguments import Schema, literal_at
from lantern.common.game_commands import is_chained
from lantern.common.text import STRAIGHT_QUOTES, without_bullet

MAX_BARE_WORDS = 10
"""A longer line with no label is taken for prose, and not for a command."""

_THOUGHT = r"(?:think|thought|reason|analysis|reflect|scratch)\w{0,9}"
_THINKING = re.compile(
    rf"(?i)\s*(?:\[THINK\]|[<\u25c1][|\w:]{{0,20}}>?{_THOUGHT}(?![\w:])[|>\u25b7]{{0,2}}(?:<\|\w+\|>)?)"
)
_MARKER = re.compile(
    rf"(?i)<\|\w{{1,30}}\|?>|<\w{{1,30}}\|>|[<\[\u25c1]/(?:\w{{1,9}}:)?{_THOUGHT}[>\]\u25b7]"
)
_TAGGED_PREAMBLE = re.compile(r"(?s)\A\s*<(\w{1,30})>.*?</\1>(?=\s*\S)")
_FENCE = re.compile(r"(?m)```(?:[a-z_]*[ \t]*$|json)?")
_STRING = r"""(?:"((?:[^"\\\n]|\\.)*)"|(?<!\w)'((?:[^'\\\n]|\\.)*)')"""
_NOT_A_COMMAND = re.compile(
    r"[{}\[\]<>|`\\=]|^\w+_\w|^\W*$|^(?:none|null|n/a)\b"  # markup, or a placeholder
    r"|^(?:i|we|let|it|there|here|you)(?:'| (?:will|am|is|are|can|need|think|want|should|me|us) )"
)
_PROSE = re.compile(r"(?i)^(?:an?|the|this|that|these|i|we|you|sure|sorry)\b.|[:?!]|\w x\b")
_HEADING = re.compile(r":[*_ ]*$|^\W*[A-Z]{4,}\W{0,3}[:\]]")
_COMMENT_KEYS = re.compile(r"thought|think|reason|why|expla|descr|goal")


class ToolCall(NamedTuple):
    thought: str
    tool: str
    arguments: dict[str, JsonValue]


def is_thinking(reply: str) -> bool:
    """Whether the reply opens with a marker for thinking, such as `<think>`."""
    return bool(_THINKING.match(reply))


def answer_of(reply: str) -> str:
    """Return the reply without the model's thinking and without Markdown's code fences.

    Each family of models has its own markers around its thinking, and some chat templates supply
    the opening one. So the answer is the last piece of text after any special token or any block
    in tags.
    """
    opening = _THINKING.match(reply)
    pieces = _MARKER.split(reply[opening.end() :])[1:] if opening else _MARKER.split(reply)
    answer = next((piece for piece in reversed(pieces) if piece.strip()), "")
    answer = _TAGGED_PREAMBLE.sub("", answer).replace("\r\n", "\n")
    return _FENCE.sub("", re.sub(r"</\w{1,30}>\Z", "", answer.rstrip())).strip()


def parse_fields(reply: str, labels: Sequence[str]) -> dict[str, str]:
    """Return the text after each `LABEL:`, or under each such key of a JSON object.

    A label may be in any letter case and any Markdown at the start of a line. In the middle of a
    line it must be in capitals.
    """
    names = "|".join(label.replace("_", r"\\?[_ ]") for label in labels)
    text = re.sub(rf"(?im)^([ *]*)\[({names})\]:?", r"\1\2:", answer_of(reply))
    marks = list(
        re.finditer(
            rf"(?m)(?:(?<!{{\n)^[ \t>#*_`\d.)-]{{0,12}}((?i:{names}))[*_`]{{0,3}}[ \t]?(?::|$)"
            rf"|[*`]{{0,2}}\b({names})[*`]{{0,2}}:)(?:[*_]{{1,3}}|`(?=\s))?",
            text,
        )
    )
    fields: dict[str, str] = {}
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        label = _as_label(mark[1] or mark[2])
        if label in list(fields)[:-1]:
            break  # the model has begun another turn
        fields.setdefault(label, text[mark.end() : following and following.start()].strip())
    if fields:
        return fields
    given = {_as_label(key): value for key, value in (parse_object(text) or {}).items()}
    return {label: _as_text(given[label]) for label in labels if given.get(label) is not None}


def parse_object(reply: str) -> dict[str, JsonValue] | None:
    """Return the first JSON object in the reply, with its keys in lower case."""
    text = answer_of(reply)
    for brace in list(re.finditer("{", text))[:20]:
        if isinstance(found := literal_at(text[brace.start() :]), dict) and found:
            return {key.lower(): value for key, value in found.items()}
    return None


def parse_command(text: str) -> str:
    """Return the game command on the first line, without its bullet, quotes or explanation."""
    line = without_bullet(text.strip().partition("\n")[0].translate(STRAIGHT_QUOTES))
    line = line.strip("*_[] ")
    if quoted := re.match(r"""(["'`])(.+?)\1(?![\w:])""", line):
        return _if_command(quoted[2])
    return _if_command(
        re.split(r" \((?!\d+\))| [-\u2013\u2014#] |\*\*|: ", line)[0].strip("`*_ .!")
    )


def parse_list(text: str, is_cut_off: bool = False) -> list[str]:
    """Return the whole commands in a list: JSON, one on each line, or one line with commas."""
    text = answer_of(text).translate(STRAIGHT_QUOTES)
    if re.search(r"""\[\s*[\[{]?\s*["']""", text):
        return [item for item in _listed_strings(text) if not item or _if_command(item)]
    lines = text.split("\n")[: -1 if is_cut_off else None]
    lines = [line for line in lines if line.strip() and not _HEADING.search(line)]
    if len(lines) == 1 and is_chained(lines[0].replace(";", " ").partition(".")[0]):
        lines = lines[0].strip("[] ").split(",")
    quoted = [re.findall(r"`([^`]+)`", line) or [line] for line in lines]
    commands = (parse_command(item) for items in quoted for item in items)
    return [command for command in commands if _is_bare_command(command)]


def parse_tool_call(
    reply: str, tools: Mapping[str, Schema], is_cut_off: bool = False
) -> ToolCall | None:
    """Return the first call in a ReAct reply, or None if there is none that can be used.

    `tools` has the input schema of each tool. A command that names no tool is for `play_action`.
    """
    fields = parse_fields(reply, ("THOUGHT", "TOOL", "ARGS", "ARGUMENTS", "ACTION", "ACTION_INPUT"))
    text, thought = answer_of(reply), fields.get("THOUGHT", "")
    if not fields.keys() & {"TOOL", "ACTION"} and (name := (parse_object(text) or {}).get("name")):
        fields["TOOL"] = str(name)
    given = fields.get("ARGS") or fields.get("ARGUMENTS") or fields.get("ACTION_INPUT", "")
    head = (fields.get("TOOL") or fields.get("ACTION", "")).replace("\\_", "_")
    if not fields and "\n" not in text and ("_" in text or _is_bare_command(text)):
        head = text
    name, rest = _split_name(head)
    tool = next((tool for tool in tools if tool.lower() == name), None)
    if tool and ("TOOL" in fields or "_" in name or given):
        given = given or (fields.get("ACTION", "") if "TOOL" in fields else "") or rest
    elif "TOOL" in fields and (given.strip("{} ") or "_" in name or not _is_bare_command(head)):
        return None
    else:
        tool, given = "play_action", head or given
    arguments = _arguments(given, tools[tool], is_cut_off) if tool in tools else None
    if arguments and tool in ("play_action", "peek_action"):
        action = arguments.get("action")
        command = _if_command(str(action)) if type(action) in (str, int) else ""
        arguments = {"action": command} if command else None
    return None if arguments is None else ToolCall(thought, tool, arguments)


def _split_name(head: str) -> tuple[str, str]:
    """Split `play_action("north")` into the name and what is in the brackets or follows it."""
    found = re.match(r"(?s)\W*(\w*)[*`\"'\]]*(.*)", head)
    assert found
    rest = found[2].strip(" :")
    return found[1].lower(), rest[1:].rpartition(")")[0] if found[2].startswith("(") else rest


def _arguments(given: str, schema: Schema, is_cut_off: bool) -> dict[str, JsonValue] | None:
    """Name a call's arguments, or return None if a required one is missing.

    Text that is not a JSON object is the tool's first argument. The server converts the types.
    """
    properties, required = schema.get("properties") or {}, schema.get("required") or []
    first = next(iter([*required, *properties]), None)
    if first is None and not schema.get("additionalProperties"):
        return {}
    given = given.strip().lstrip("`* ")
    takes_list = first in required and properties.get(first, {}).get("type") == "array"
    whole = literal_at(given) if given.startswith("{") else None
    named = {key.lower(): value for key, value in whole.items()} if isinstance(whole, dict) else {}
    pairs = re.findall(rf"""\b(\w{{1,30}})["']? ?[:=] ?{_STRING}""", given.partition("\n\n")[0])
    if whole is None:  # keywords, or JSON that is cut off
        named = {key.lower(): double or single for key, double, single in reversed(pairs)}
    spelling = {name.lower(): name for name in properties}
    arguments = {spelling.get(key, key): value for key, value in named.items() if value is not None}
    if first and first not in arguments:
        strays = [
            key for key in arguments if key not in properties and not _COMMENT_KEYS.match(key)
        ]
        if whole is not None and len(strays) == 1 and first in required:
            arguments[first] = arguments.pop(strays[0])
        elif takes_list:
            arguments = {key: value for key, value in arguments.items() if key in properties}
            arguments[first] = [*parse_list(given, is_cut_off)]
        elif not (given.startswith(("{", "(")) or arguments or is_cut_off):
            line = given.partition("\n")[0].strip("`\"' ")
            value = parse_command(given) if first == "action" else line
            arguments = {} if value.lower() in ("", "none", "null", "n/a") else {first: value}
    elif first and takes_list and isinstance(listed := arguments[first], list):
        arguments[first] = [item for item in listed if not str(item).startswith("<")]
    if any(arguments.get(name) in (None, "", []) for name in required):
        return None
    return {
        key: v for key, v in arguments.items() if key in properties or not _COMMENT_KEYS.match(key)
    }


def _listed_strings(text: str) -> Iterator[str]:
    """The complete strings inside JSON lists, leaving out keys, comments and names of things."""
    key, depth = "", 0
    for token in re.finditer(rf"{_STRING}(\s*:)?|[\[\]]", text):
        string = re.sub(r"\\(.)", r"\1", token[1] or token[2] or "")
        if token[0] in "[]":
            depth += 1 if token[0] == "[" else -1
        elif token[3]:
            key = string.lower()
        elif depth > 0 and not (_COMMENT_KEYS.match(key) or key in ("room", "carrying", "note")):
            yield string.strip()


def _if_command(text: str) -> str:
    """Return the text, or "" if it is plainly not a command. A story may know any verb."""
    outside_quotes = re.sub(r'(?<= )"[^"]*"', "x", text.strip().lower())
    return "" if _NOT_A_COMMAND.search(outside_quotes) else text.strip()


def _is_bare_command(line: str) -> bool:
    """Whether a line with no label reads as a command, or as steps with ";" between them."""
    steps = [without_bullet(step).strip() for step in line.split(";")]
    return all(
        _if_command(step) and len(step.split()) <= MAX_BARE_WORDS and not _PROSE.search(step)
        for step in steps
    )


def _as_label(text: str) -> str:
    return re.sub(r"\\?[_ ]", "_", text).upper()


def _as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value)
