"""Reading replies as models really write them. Nothing here raises, and nothing guesses a move.

Small models run on past their answer, inventing the game's reply and further turns, so the
first of anything is the one that counts.
"""

import json
import re
from collections.abc import Sequence

from pydantic import JsonValue

from lantern.common.literals import literal_at
from lantern.common.text import STRAIGHT_QUOTES, without_bullet
from lantern.llm.command_check import as_command, is_remark

MAX_OBJECTS_TRIED = 20

_TAG = "(?:seed:)?(?:think|thinking|thought|reasoning|reflection|scratchpad)"
_OPENS = rf"<{_TAG}>|\[THINK\]|\u25c1think\u25b7|<\|channel\|>analysis"
_CLOSES = rf"</{_TAG}>|\[/THINK\]|\u25c1/think\u25b7|<\|channel\|>final<\|message\|>"
_REASONING = re.compile(rf"(?:{_OPENS}).*?(?:{_CLOSES}|\Z)", re.DOTALL | re.IGNORECASE)
_END_OF_REASONING = re.compile(_CLOSES, re.IGNORECASE)
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>|</s>|<end_of_turn>|</?(?:answer|tool_call)>")
_FENCE = re.compile(r"```(?:[a-z_]*[ \t]*$|json)?", re.MULTILINE)
_QUOTED = r"""(?:"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)')"""
_PAIR = re.compile(rf"""\b(\w{{1,30}})["']?\s{{0,9}}[:=]\s{{0,9}}{_QUOTED}""")


def answer_of(reply: str) -> str:
    """The reply without a reasoning model's preamble or Markdown's code fences.

    Some chat templates put the opening tag in the prompt, so that a reply has only the closing one.
    """
    text = _END_OF_REASONING.split(_REASONING.sub("", reply.replace("\r\n", "\n")))[-1]
    return _FENCE.sub("", _SPECIAL_TOKEN.sub("", text)).strip()


def has_reasoning(reply: str) -> bool:
    return bool(_REASONING.search(reply) or _END_OF_REASONING.search(reply))


def parse_fields(reply: str, labels: Sequence[str]) -> dict[str, str]:
    """The text after each `LABEL:`, up to the next label. It may come as a JSON object too.

    A label starts a line, in any letter case and any Markdown; in capitals it may be mid-line.
    """
    text = answer_of(reply)
    names = "|".join(label.replace("_", r"\\?[_ ]") for label in labels)
    text = re.sub(rf"(?im)^([ *]*)\[({names})\]:?", r"\1\2:", text)  # as in the prompt's sections
    marks = list(
        re.finditer(
            rf"(?:^[ \t>#*_`\d.)-]{{0,12}}((?i:{names}))[*_`]{{0,3}}[ \t]?(?::|$)"
            rf"|[*`]{{0,2}}\b({names})[*`]{{0,2}}:)(?:[*_]{{1,3}}|`(?=\s))?",
            text,
            re.MULTILINE,
        )
    )
    marks = [mark for mark in marks if not _is_bare_key(text, mark)]
    fields: dict[str, str] = {}
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        label = _as_label(mark[1] or mark[2])
        if label in list(fields)[:-1]:
            break  # the model has begun another turn
        fields.setdefault(
            label, text[mark.end() : following.start() if following else None].strip()
        )
    if fields:
        return fields
    given = {_as_label(key): value for key, value in (parse_object(text) or {}).items()}
    return {label: _as_text(given[label]) for label in labels if given.get(label) is not None}


def parse_object(reply: str) -> dict[str, JsonValue] | None:
    """The first JSON object, though it have single quotes, bare keys or no end. Keys are lower."""
    text = answer_of(reply)
    for start in [brace.start() for brace in re.finditer("{", text)][:MAX_OBJECTS_TRIED]:
        rest = text[start:]
        found = literal_at(rest) or pairs_in(rest.partition("}")[0])
        if found and isinstance(found, dict):
            return {key.lower(): value for key, value in found.items()}
    return None


def pairs_in(text: str) -> dict[str, JsonValue]:
    """Each `key: "value"` or `key="value"` whose value is whole."""
    pairs: dict[str, JsonValue] = {}
    for key, double, single in _PAIR.findall(text.translate(STRAIGHT_QUOTES)):
        pairs.setdefault(key.lower(), re.sub(r"\\(['\"])", r"\1", double or single))
    return pairs


def parse_command(text: str) -> str:
    """The game command on a field's first line, or nothing if what stands there is not one."""
    return as_command(bare_command(text))


def bare_command(text: str) -> str:
    """A field's first line, less its bullet, label, quotes and explanation."""
    line = without_bullet(first_line(text).translate(STRAIGHT_QUOTES)).strip("*_[] ")
    line = re.sub(r"(?i)^(?:action|command)(?: \d+)?\**:[* ]+", "", line)
    if re.match(r"""["']\w+["']: """, line):  # a line of JSON
        return ""
    if quoted := re.match(r"""(["'`])(.+?)\1(?!\w)""", line):
        return quoted[2].strip()
    command = re.split(r" \(| [-\u2013\u2014#] |\*\*|: ", line)[0].strip("[]`*_ ")
    return command.rstrip(".!").strip()


def parse_commands(text: str, limit: int = 10) -> list[str]:
    """Distinct commands from a list: one a line, or on one line with commas, or in JSON."""
    lines = [line for line in answer_of(text).splitlines() if not line.rstrip("* ").endswith(":")]
    lines = [line for line in lines if line.strip()]
    if lines and lines[0].lstrip().startswith(("[", "{")) and '"' in text:
        listed = answer_of(text).partition("[")[2].partition("]")[0]
        strings = re.findall(r'(?:"(\w+)": *)?"([^"\n]+)"', listed)
        lines = [value for key, value in strings if key in ("", "action", "command")]
    elif len(lines) == 1 and not is_remark(lines[0]):
        lines = lines[0].strip("[] ").split(",")
    commands = dict.fromkeys(parse_command(line) for line in lines)
    return [command for command in commands if re.fullmatch(r"\w[^<>]{0,79}", command)][:limit]


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


def _is_bare_key(text: str, mark: re.Match[str]) -> bool:
    """Whether the label is really the first key, unquoted, of an object that spans lines."""
    return (mark[1] or "").islower() and text[max(0, mark.start() - 2) : mark.start()] == "{\n"


def _as_label(text: str) -> str:
    return re.sub(r"\\?[_ ]", "_", text).upper()


def _as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value)
