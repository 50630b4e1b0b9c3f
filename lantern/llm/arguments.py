"""A tool's arguments, found in a reply and given their names. The server coerces their types."""

import json
import re

from pydantic import JsonValue

from lantern.common.arguments import COMMENTS, Schema, is_nothing
from lantern.common.literals import call_arguments, literal_at
from lantern.common.text import unquoted
from lantern.llm.parsing import first_line, pairs_in, parse_object

Arguments = dict[str, JsonValue]

_MISSING_COMMA = re.compile(r"""(?<=[\]"'\d])\s+(?=\w+ ?=)""")


def read_arguments(given: str, schema: Schema) -> Arguments | None:
    """The arguments that the schema names, or None if a required one is missing."""
    properties: Schema = schema.get("properties") or {}
    required = list(schema.get("required") or ())
    order = list(dict.fromkeys([*required, *properties]))
    takes_any = bool(schema.get("additionalProperties"))
    if not order and not takes_any:
        return {}
    written = written_arguments(given, order)
    if written is None:
        return None
    unnamed, named = written
    spelling = {name.lower(): name for name in order}
    values = {spelling[key]: value for key, value in named.items() if key in spelling}
    strays = {key: value for key, value in named.items() if key not in spelling}
    if not takes_any and not unnamed and (not values or set(required) - set(values)):
        guesses = [value for key, value in strays.items() if key not in COMMENTS]
        unnamed = guesses if len(guesses) == 1 else []
    if len(unnamed) > 1 and order and properties.get(order[0], {}).get("type") == "array":
        unnamed = unnamed if isinstance(unnamed[0], list) else [unnamed]
    if unnamed and isinstance(unnamed[0], str) and unnamed[0] in given:
        takes_lines = order and "array" in json.dumps(properties.get(order[0]))
        unnamed[0] = unnamed[0] if takes_lines else unquoted(first_line(unnamed[0]))
    loose = dict(zip((name for name in order if name not in values), unnamed, strict=False))
    arguments = (strays if takes_any else {}) | {
        name: value
        for name, value in (loose | values).items()
        if value is not None and (name in required or not is_nothing(value))
    }
    return None if any(arguments.get(name) in (None, "") for name in required) else arguments


def written_arguments(given: str, names: list[str]) -> tuple[list[JsonValue], Arguments] | None:
    """The values given by position and by name, or None for JSON that cannot be read."""
    text = given.strip().lstrip("`* ")
    block = re.split(r"\n\s*\n|\n(?=\[[A-Z]|(?i:observation|result)\b)", text)[0].strip("`* ")
    if re.match(r"\(?\s*{", text):
        text = text.lstrip("( \n")
        whole = literal_at(text)
        if isinstance(whole, dict):
            return [], {key.lower(): value for key, value in whole.items()}
        bare = re.fullmatch(r"""\W*(\w+)\W?: *([\w ,.;-]+)}.*""", first_line(text))
        named = parse_object(block) or ({bare[1].lower(): bare[2]} if bare else {})
        return ([], named) if named else None
    if is_nothing(block):
        return [], {}
    if re.match(r"""["'\[\d]|\w+ ?=""", block) and (
        call := call_arguments(block) or call_arguments(_MISSING_COMMA.sub(", ", block))
    ):
        return call
    if re.match(r"""\[\s*["'\u201c]""", text):
        items = literal_at(text)
        rest = block.partition("]")[2].lstrip(", ")
        return None if items is None else ([items], _labelled(rest, names))
    if re.match(r"\W*\w+\W? ?[:=]", block) and (named := _labelled(block, names)):
        return [], named
    return [block], {}


def _labelled(block: str, names: list[str]) -> Arguments:
    """`room: Kitchen` and `commands: ...`, each on its own line or after a comma."""
    keys = "|".join(map(re.escape, names))
    before, *parts = re.split(rf"""(?i)(?:^|[\n,])[ *"'-]{{0,9}}({keys})["'*]* ?[:=]""", block)
    if before or not names:
        return pairs_in(first_line(block))
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {key.lower(): unquoted(value) for key, value in reversed(list(pairs))}
