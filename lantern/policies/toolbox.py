"""The tools that the ReAct model is offered: the server's own list, and a few of the agent's."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from lantern.agent.rules import NOT_FOR_AGENTS
from lantern.agent.tools import ToolSpec
from lantern.common.text import shorten
from lantern.protocol import Lookahead


def _own(name: str, description: str, **properties: Mapping[str, object]) -> ToolSpec:
    return ToolSpec(name, description, {"properties": properties, "required": [*properties]})


GO_TO = _own("go_to", "Walk to a room that you have seen, a move a step.", room={"type": "string"})
EXPLORE = _own(
    "explore",
    "Let a scout spend some moves on exits and loose things, and hear what it found.",
    moves={"type": "integer"},
)
QUEUE = _own(
    "queue",
    "Play up to 8 commands, a move each. It stops at the first surprise.",
    commands={"type": "array", "items": {"type": "string"}},
)
FINISH_STUDY = _own("finish_study", "End the study. The best route found is then played.")

_NEVER = NOT_FOR_AGENTS | {"status", "rehearse", "begin_practice", "end_practice"}
_STUDY_TOOLS = {"findings", "experiment"}
_NOT_OFFERED: dict[Lookahead, set[str]] = {
    "none": {*_STUDY_TOOLS, "peek_action", "valid_actions"},
    "peek": _STUDY_TOOLS,
    "search": {"peek_action", "valid_actions", "get_map", "inventory", "memory"},
}
"""At `search`, those that would read the real game while the model is in a copy."""
_LEFT_UNSAID = {"valid_actions": "resume"}


class Toolbox:
    """What is listed in the system prompt, and what a reply may name."""

    def __init__(self, served: Iterable[ToolSpec], lookahead: Lookahead) -> None:
        own = [FINISH_STUDY] if lookahead == "search" else [GO_TO, EXPLORE, QUEUE]
        tools = {tool.name: tool for tool in [*own, *served]}
        self.schemas = {name: tool.schema for name, tool in tools.items()}
        hidden = _NEVER | _NOT_OFFERED[lookahead]
        offered = (tool for tool in tools.values() if tool.name not in hidden)
        self.listing = "\n".join(map(_line, sorted(offered, key=lambda tool: tool in own)))


def _line(tool: ToolSpec) -> str:
    """A tool's name, an example of its arguments, and the first paragraph of its description."""
    properties = tool.schema.get("properties", {})
    shown = {k: v for k, v in properties.items() if k != _LEFT_UNSAID.get(tool.name)}
    arguments = json.dumps({name: _example(name, schema) for name, schema in shown.items()})
    optional = [name for name in shown if name not in tool.schema.get("required", ())]
    summary = shorten(tool.description.partition("\n\n")[0].partition(" Off ")[0], 400)
    return f"- {tool.name} {arguments}: {summary}" + f" Optional: {', '.join(optional)}." * bool(
        optional
    )


def _example(name: str, schema: Mapping[str, Any]) -> object:
    schema = next((s for s in schema.get("anyOf", ()) if s.get("type") != "null"), schema)
    if "enum" in schema:
        return f"<{' or '.join(map(str, schema['enum']))}>"
    kind = schema.get("type", "object" if "$ref" in schema else "string")
    if kind == "array":
        return [_example(name.removesuffix("s"), schema.get("items", {}))]
    if kind == "object":
        return {key: _example(key, value) for key, value in schema.get("properties", {}).items()}
    if kind in ("integer", "number", "boolean"):
        return schema.get("default", False if kind == "boolean" else 5)
    return "<command>" if name == "action" else f"<{name}>"
