"""Take a tool's arguments as clients and models really send them, going by the tool's schema."""

import difflib
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fastmcp import FastMCP
from fastmcp.exceptions import NotFoundError, ToolError
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from jsonschema import Draft202012Validator  # type: ignore[import-untyped]
from pydantic import TypeAdapter, ValidationError

from lantern.server.answers import ToolResult, with_notices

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
_NOT_GIVEN = ("", "null", "None", "undefined")


class LenientArguments(Middleware):
    """Mends what has only one meaning, and refuses the rest in one sentence."""

    def __init__(self, server: FastMCP) -> None:
        self._server = server

    async def on_call_tool(
        self, context: MiddlewareContext[Any], call_next: CallNext[Any, ToolResult]
    ) -> ToolResult:
        name, tool = context.message.name, None
        with suppress(NotFoundError):  # FastMCP 2 raises it, and later ones return None
            tool = await self._server.get_tool(name)
        if tool is None:
            raise ToolError(f"Unknown tool {name[:60]!r}: send a name that tools/list gives.")
        arguments, ignored = mend(name, tool.parameters, context.message.arguments or {})
        message = context.message.model_copy(update={"arguments": arguments})
        result = await call_next(context.copy(message=message))
        known = tool.parameters.get("properties", {})
        if ignored and known.keys() - arguments.keys():  # one of them may have been meant
            notice = f"Ignored {', '.join(ignored)[:100]}: {name} takes {', '.join(known)}."
            return with_notices(result, [notice])
        return result


def mend(tool: str, schema: Schema, given: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The arguments as the schema wants them, and the names of those that it has no place for."""
    known, required = schema.get("properties", {}), schema.get("required", ())
    by_spelling = {_spelling(name): name for name in known}
    arguments, ignored = {}, []
    given = _unwrapped(given, by_spelling)
    for key, value in given.items():
        name = key if key in known else by_spelling.get(_spelling(key), key)
        if name not in known or (name != key and name in given):
            ignored.append(key)
        elif name in required or not _is_blank(value):
            arguments[name] = _coerced(value, known[name])
    for key in ignored:
        for meant in difflib.get_close_matches(key[:60], known.keys() - given.keys(), 1, 0.75):
            if meant not in arguments:
                raise ToolError(f"{tool} has no argument {key[:60]!r}: send it as {meant!r}.")
    wrong = [name for name in required if name not in arguments]
    wrong += [e.path[0] for e in Draft202012Validator(schema).iter_errors(arguments) if e.path]
    wrong += [n for n, v in arguments.items() if isinstance(v, float) and not math.isfinite(v)]
    if wrong:
        about = known[wrong[0]].get("description", "").rstrip(".")
        about = f" ({about[0].lower()}{about[1:]})" if about else ""
        raise ToolError(f"Send {tool} its {wrong[0]!r} as {_wanted(known[wrong[0]])}{about}.")
    return arguments, ignored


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


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip() in _NOT_GIVEN)


def _parsed(value: object) -> object:
    """The list or object that a text holds as JSON, or else the value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _form(schema: Schema) -> Schema:
    """An optional argument's schema without its null. Empty if it has a choice of types."""
    forms = [form for form in schema.get("anyOf", [schema]) if form.get("type") != "null"]
    return forms[0] if len(forms) == 1 and isinstance(forms[0].get("type"), str) else {}


def _coerced(value: object, schema: Schema) -> object:
    form = _form(schema)
    kind = form.get("type")
    if kind is None or value is None:
        return value
    if kind == "object":
        return _parsed(value)
    if kind == "array":
        items = _parsed(value)
        items = items if isinstance(items, list) else [items]
        return [_coerced(item, form.get("items", {})) for item in items if item is not None]
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if kind == "string":
        return str(value) if type(value) in (int, float) else value
    with suppress(ValidationError):
        return _SCALARS[kind].validate_python(value.strip() if isinstance(value, str) else value)
    return value


def _wanted(schema: Schema) -> str:
    form = _form(schema)
    if "enum" in form:
        return f"one of {', '.join(map(json.dumps, form['enum']))}"
    words = _IN_WORDS.get(form.get("type", ""), "its schema says")
    if item := _IN_WORDS.get(form.get("items", {}).get("type", "")):
        words += f", each item {item}"
    bounds = (("minimum", "from"), ("maximum", "up to"), ("exclusiveMinimum", "above"))
    return words + "".join(f" {word} {form[key]}" for key, word in bounds if key in form)
