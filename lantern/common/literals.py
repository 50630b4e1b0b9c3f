"""JSON as models write it: with single or curly quotes, bare keys, spare commas or no end."""

import ast
import json
import re
import warnings
from contextlib import suppress

from pydantic import JsonValue

from lantern.common.text import STRAIGHT_QUOTES

MAX_LOOSE_CHARACTERS = 4000
MAX_CONTAINERS = 50

_WORDS = {"true": True, "false": False, "null": None}
_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\[\]{}]""")
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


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
    """Up to the bracket that matches the first. A missing last brace is supplied."""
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
    """The value, if it can go through MCP and into a trace: shallow, finite, valid Unicode."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")
    if text.count(b"[") + text.count(b"{") >= MAX_CONTAINERS:
        raise ValueError("too deep")
    stored: JsonValue = json.loads(text)
    return stored
