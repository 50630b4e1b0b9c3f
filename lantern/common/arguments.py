"""Read a tool's arguments as clients and models really send them, going by the tool's schema.

That includes JSON with single or curly quotes, bare keys, spare commas or a missing end.
"""

import ast
import json
import math
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator  # type: ignore[import-untyped]
from pydantic import JsonValue, TypeAdapter, ValidationError

from lantern.common.text import STRAIGHT_QUOTES, unquoted, without_bullet
from lantern.errors import LanternError

Schema = Mapping[str, Any]

_SCALARS: dict[str, TypeAdapter[Any]] = {
    "integer": TypeAdapter(int),
    "number": TypeAdapter(float),
    "boolean": TypeAdapter(bool),
}
_IN_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}
_NOTHING = ("null", "none", "undefined", "n/a")
_COMMENTS = ("thought", "thinking", "reason", "reasoning", "explanation", "why", "goal", "type")
"""Models often add these keys as comments, so they are never taken for a misnamed argument."""


MAX_LOOSE_CHARACTERS = 4000
MAX_CONTAINERS = 50

_WORDS = {"true": True, "false": False, "null": None}
_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\[\]{}]""")
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def coerce(
    tool: str, schema: Schema, given: Mapping[str, Any], strict: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """Return the arguments as the schema wants them, and the names of those that were ignored.

    If one argument is missing and one is unknown, the unknown one is taken for it. An argument
    that does not fit is refused, in a sentence that says what to send. If `strict`, an unknown
    argument is refused too, and text such as "none" is taken literally.
    """
    known, required = schema.get("properties", {}), schema.get("required", ())
    by_spelling = {_spelling(name): name for name in known}
    arguments, ignored = {}, []
    for key, value in given.items():
        name = key if key in known else by_spelling.get(_spelling(key), key)
        if name not in known and schema.get("additionalProperties"):
            arguments[name] = value
        elif name not in known or (name != key and name in given):
            ignored.append(key)
        elif name in required or not _is_left_out(value, _form(known[name], schema), strict):
            arguments[name] = _coerced(value, known[name], schema)
    if strict and ignored:
        takes = " and ".join(map(repr, known)) or "none"
        raise LanternError(f"{tool} has no argument {ignored[0][:60]!r}: it takes {takes}.")
    missing = [name for name in required if name not in arguments]
    strays = [key for key in ignored if key.lower() not in _COMMENTS and not key.endswith("Id")]
    if len(missing) == len(strays) == 1:
        name = missing.pop()
        arguments[name] = _coerced(_parsed(given[strays[0]]), known[name], schema)
        ignored.remove(strays[0])
    wrong = missing + [
        e.path[0] for e in Draft202012Validator(schema).iter_errors(arguments) if e.path
    ]
    wrong += [n for n, v in arguments.items() if isinstance(v, float) and not math.isfinite(v)]
    if wrong:
        wanted = known.get(wrong[0], {})
        about = wanted.get("description", "").rstrip(".")
        about = f" ({about[0].lower()}{about[1:]})" if about else ""
        raise LanternError(f"Send {tool} its {wrong[0]!r} as {_in_words(wanted, schema)}{about}.")
    return arguments, ignored


def _spelling(name: str) -> str:
    """One spelling for `moves_left`, `movesLeft` and `Moves-Left`."""
    return re.sub(r"[\W_]", "", name).lower()


def _is_left_out(value: object, form: Schema, strict: bool) -> bool:
    """Whether the value is a placeholder, such as "N/A", for an optional argument left out."""
    text = str(value).strip().lower()
    if text == "0":
        return bool(form.get("minimum", 0) > 0)
    is_literal = text in form.get("enum", ()) or (strict and form.get("type") == "string")
    return value is None or not text or (text in _NOTHING and not is_literal)


def _parsed(value: object) -> object:
    """Parse text that holds a list or object in JSON or Python. Return anything else unchanged."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{", "("))):
        return value
    literal = literal_at(value.strip(), is_whole=True)
    return literal if isinstance(literal, list | dict) else value


def _items(value: object) -> object:
    """Read a list: JSON, Python, `[a, b]`, `a; b`, one item on each line, or one item alone."""
    value = _parsed(value)
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    text = value.strip()
    if text.startswith("["):
        if not text.endswith("]") or '"' in text:
            return value  # a list that is cut short or badly quoted is refused
        text = text[1:-1].replace(",", ";")
    items = (unquoted(without_bullet(item)) for item in re.split(r"[;\n]", unquoted(text)))
    return [item for item in items if item]


def _form(schema: Schema, root: Schema) -> Schema:
    """An argument's schema without the null option. It is empty if several types are allowed."""
    forms = [form for form in schema.get("anyOf", [schema]) if form.get("type") != "null"]
    form = forms[0] if len(forms) == 1 else {}
    form = root.get("$defs", {}).get(form.get("$ref", "").rpartition("/")[2], form)
    return form if isinstance(form.get("type"), str) else {}


def _coerced(value: Any, schema: Schema, root: Schema) -> object:
    form = _form(schema, root)
    kind = form.get("type")
    if kind is None or value is None:
        return value
    if kind == "object":
        return _parsed(value)
    if kind == "array":
        if not isinstance(items := _items(value), list):
            return value
        return [_coerced(item, form.get("items", {}), root) for item in items if item is not None]
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if kind == "string":
        value = str(value) if type(value) in (int, float) else value
    else:
        with suppress(ValidationError):
            value = _SCALARS[kind].validate_python(value)
    return next((c for c in form.get("enum", ()) if str(c).lower() == str(value).lower()), value)


def _in_words(schema: Schema, root: Schema) -> str:
    form = _form(schema, root)
    if "enum" in form:
        return f"one of {', '.join(map(json.dumps, form['enum']))}"
    words = _IN_WORDS.get(form.get("type", ""), "its schema says")
    if item := _IN_WORDS.get(form.get("items", {}).get("type", "")):
        words += f", each item {item}"
    bounds = (("minimum", "from"), ("maximum", "up to"), ("exclusiveMinimum", "above"))
    return words + "".join(f" {word} {form[key]}" for key, word in bounds if key in form)


def literal_at(text: str, is_whole: bool = False) -> JsonValue:
    """The object or array with which the text starts, or None if it cannot be read.

    If `is_whole`, nothing may follow it and nothing may be missing.
    """
    with suppress(*_UNREADABLE):
        value, end = json.JSONDecoder(strict=False).raw_decode(text)
        return None if is_whole and text[end:] else _storable(value)
    text = text[:MAX_LOOSE_CHARACTERS]
    for spelling in dict.fromkeys([text, text.translate(STRAIGHT_QUOTES)]):
        with suppress(*_UNREADABLE):
            return _storable(_value(_expression(spelling if is_whole else _closed(spelling))))
    return None


def _closed(text: str) -> str:
    """Cut the text at the bracket that closes the first one, adding a brace if none does."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            return text[: token.end()]
    return text + "}"


def _expression(text: str) -> ast.expr:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text, mode="eval").body


def _value(node: ast.expr | None) -> object:
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id, node.id)
    if isinstance(node, ast.List | ast.Tuple):
        return [_value(item) for item in node.elts]
    if isinstance(node, ast.Dict):
        return {_value(k): _value(v) for k, v in zip(node.keys, node.values, strict=True)}
    return ast.literal_eval(node or "")


def _storable(value: object) -> JsonValue:
    """Return the value, or raise ValueError if it is too deep or holds an infinite number."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")
    if text.count(b"[") + text.count(b"{") >= MAX_CONTAINERS:
        raise ValueError("too deep")
    stored: JsonValue = json.loads(text)
    return stored
