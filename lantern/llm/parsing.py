"""Reading replies as models really write them. Nothing here raises, and nothing guesses a move.

Small models run on past their answer, inventing the game's reply and further turns, so the
first of anything is the one that counts.
"""

import ast
import json
import re
import warnings
from collections.abc import Sequence

from pydantic import JsonValue

MAX_OBJECTS_TRIED = 20

_REASONING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL | re.IGNORECASE)
_FENCE = re.compile(r"```(?:[a-z_]*[ \t]*$|json)?", re.MULTILINE)
_BULLET = re.compile(r"^\s*(?:[-*\u2022>]+|\d{1,2}[.)])\s*")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_QUOTED = r"""(?:"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)')"""
_PAIR = re.compile(rf"""\b(\w{{1,30}})["']?\s{{0,9}}[:=]\s{{0,9}}{_QUOTED}""")


def answer_of(reply: str) -> str:
    """The reply without a reasoning model's preamble or Markdown's code fences."""
    return _FENCE.sub("", _REASONING.sub("", reply.replace("\r\n", "\n"))).strip()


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
        found = _as_json(rest) or _as_python(rest) or pairs_in(rest.partition("}")[0])
        if found:
            return {key.lower(): value for key, value in found.items()}
    return None


def pairs_in(text: str) -> dict[str, JsonValue]:
    """Each `key: "value"` or `key="value"` whose value is whole."""
    pairs: dict[str, JsonValue] = {}
    for key, double, single in _PAIR.findall(text.translate(_STRAIGHT_QUOTES)):
        pairs.setdefault(key.lower(), re.sub(r"\\(['\"])", r"\1", double or single))
    return pairs


def parse_command(text: str) -> str:
    """One game command from a field's first line, less its bullet, quotes and explanation."""
    line = _BULLET.sub("", first_line(text).translate(_STRAIGHT_QUOTES)).strip("*_[] ")
    if quoted := re.match(r"""(["'`])(.+?)\1(?!\w)""", line):
        return quoted[2].strip()
    command = re.split(r" \(| [-\u2013\u2014#] |\*\*|: ", line)[0].strip("[]`*_ ")
    return command.rstrip(".!").strip()


def parse_commands(text: str, limit: int = 10) -> list[str]:
    """Distinct commands from a list: one a line, or on one line with commas, or in JSON."""
    lines = [line for line in answer_of(text).splitlines() if not line.rstrip("* ").endswith(":")]
    lines = [line for line in lines if line.strip()]
    if lines and lines[0].lstrip().startswith("[") and '"' in text:
        lines = re.findall(r'"([^"\n]+)"', " ".join(lines).partition("]")[0])
    elif len(lines) == 1:
        lines = lines[0].strip("[] ").split(",")
    commands = dict.fromkeys(parse_command(line) for line in lines)
    return [command for command in commands if re.fullmatch(r"\w[^<>]{0,79}", command)][:limit]


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def _as_label(text: str) -> str:
    return re.sub(r"\\?[_ ]", "_", text).upper()


def _as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _as_json(text: str) -> dict[str, JsonValue]:
    try:
        return _storable(json.JSONDecoder(strict=False).raw_decode(text)[0])
    except (ValueError, RecursionError):
        return {}


def _as_python(text: str) -> dict[str, JsonValue]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _storable(ast.literal_eval(text[: text.find("}") + 1][:2000]))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return {}


def _storable(value: object) -> dict[str, JsonValue]:
    """The object, if it can go through MCP and into a trace: shallow, finite, valid Unicode."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")
    shallow = text.count(b"[") + text.count(b"{") < 50
    return dict(json.loads(text)) if isinstance(value, dict) and shallow else {}
