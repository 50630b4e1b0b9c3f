"""Take a tool's arguments as clients and models really send them, going by the tool's schema."""

import difflib
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator  # type: ignore[import-untyped]
from pydantic import TypeAdapter, ValidationError

from lantern.common.literals import literal_at
from lantern.common.text import unquoted, without_bullet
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
_NOTHING = ("", "null", "none", "undefined", "n/a", "-", "no arguments", "no args")

COMMENTS = ("thought", "thinking", "reason", "reasoning", "explanation", "why", "goal", "type")
"""Keys that models add, which never stand for an argument of another name."""


def coerce(
    tool: str, schema: Schema, given: Mapping[str, Any], strict: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """Return the arguments as the schema wants them, and the names of those that were ignored.

    An argument that could mean two things is refused, in a sentence that says what to send.
    If `strict`, an unknown argument is refused too, and text such as "none" is taken literally.
    """
    known, required = schema.get("properties", {}), schema.get("required", ())
    by_spelling = {_spelling(name): name for name in known}
    arguments, ignored = {}, []
    given = _unwrapped(given, by_spelling)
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
    strays = [key for key in ignored if key.lower() not in COMMENTS and not key.endswith("Id")]
    if len(missing) == len(strays) == 1:
        arguments[missing[0]] = _coerced(given[strays[0]], known[missing[0]], schema)
        ignored.remove(strays[0])
    for key in ignored:
        for meant in difflib.get_close_matches(key[:60], known.keys() - given.keys(), 1, 0.75):
            if meant not in arguments:
                raise LanternError(f"{tool} has no argument {key[:60]!r}: send it as {meant!r}.")
    wrong = [name for name in required if name not in arguments]
    wrong += [e.path[0] for e in Draft202012Validator(schema).iter_errors(arguments) if e.path]
    wrong += [n for n, v in arguments.items() if isinstance(v, float) and not math.isfinite(v)]
    if wrong:
        wanted = known.get(wrong[0], {})
        about = wanted.get("description", "").rstrip(".")
        about = f" ({about[0].lower()}{about[1:]})" if about else ""
        raise LanternError(f"Send {tool} its {wrong[0]!r} as {_in_words(wanted, schema)}{about}.")
    return arguments, ignored


def is_nothing(value: object) -> bool:
    """Whether a value only says that there is none, as "N/A" does."""
    return value is None or (isinstance(value, str) and value.strip("()[]. ").lower() in _NOTHING)


def split_items(text: str) -> list[str]:
    """Read a list: a JSON or Python list, `[a, b]`, `a; b`, or one item on each line.

    Bullets, numbers and quotes around an item are dropped.
    """
    text = text.strip()
    if isinstance(literal := _parsed(text), list):
        return [str(item) for item in literal if item is not None]
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1].replace(",", ";")
    items = (unquoted(without_bullet(item)) for item in re.split(r"[;\n]", unquoted(text)))
    return [item for item in items if item]


def _spelling(name: str) -> str:
    """One spelling for `moves_left`, `movesLeft` and `Moves-Left`."""
    return re.sub(r"[\W_]", "", name).lower()


def _unwrapped(given: Mapping[str, Any], known: Mapping[str, str]) -> Mapping[str, Any]:
    """The arguments inside `{"input": {...}}`, or inside JSON given as the only text."""
    if len(given) == 1:
        ((key, value),) = given.items()
        inner = _parsed(value)
        if isinstance(inner, dict):
            is_wrapper = _spelling(key) not in known and any(_spelling(k) in known for k in inner)
            if is_wrapper or (isinstance(value, str) and key in inner):
                return inner
    return given


def _is_left_out(value: object, form: Schema, strict: bool) -> bool:
    """Whether a value only fills the place of an optional argument, as "N/A" or a stray 0 does."""
    if value is None or not str(value).strip():
        return True
    if value in (0, "0"):
        return bool(form.get("minimum", 0) > 0)
    is_literal = (strict and form.get("type") == "string") or str(value).lower() in form.get(
        "enum", ()
    )
    return is_nothing(value) and not is_literal


def _parsed(value: object) -> object:
    """The list or object that a text holds, as JSON or as Python; else the value as it is."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{", "("))):
        return value
    literal = literal_at(value.strip(), is_whole=True)
    return literal if isinstance(literal, list | dict) else value


def _form(schema: Schema, root: Schema) -> Schema:
    """An optional argument's schema without its null. Empty if it has a choice of types."""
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
        value, inner = _parsed(value), form.get("properties", {})
        if not isinstance(value, dict):
            return value
        return {key: _coerced(item, inner.get(key, {}), root) for key, item in value.items()}
    if kind == "array":
        items = _parsed(value)
        if isinstance(items, str):
            if items.lstrip().startswith("[") and not items.rstrip().endswith("]"):
                return value  # a list that was cut short is refused
            items = split_items(items)
        items = items if isinstance(items, list) else [items]
        return [_coerced(item, form.get("items", {}), root) for item in items if item is not None]
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if kind == "string":
        value = str(value) if type(value) in (int, float) else value
    else:
        bare = (
            re.sub(r"(?<=\d) [a-z]+$", "", value.strip().rstrip("."))
            if type(value) is str
            else value
        )
        with suppress(ValidationError):
            value = _SCALARS[kind].validate_python(bare)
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
