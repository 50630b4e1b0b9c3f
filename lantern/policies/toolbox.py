"""The tools that the ReAct model is offered: the server's own list, and a few of the agent's."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from lantern.agent.rules import NOT_FOR_AGENTS, NOT_FOR_POLICIES
from lantern.agent.tools import ToolSpec
from lantern.protocol import Status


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

_NEVER = NOT_FOR_AGENTS | NOT_FOR_POLICIES | {"status", "rehearse"}
STUDY_TOOLS = {"findings", "experiment", "try_each"}
_PEEKS = {"peek_action", "valid_actions"}
_NOT_FOR_A_STUDY = {*_PEEKS, "get_map", "inventory", "memory", "add_knowledge", "play_action"}
"""The study's own tools and notes do more for a call. A reply may still name these."""
_LEFT_UNSAID = {"valid_actions": "resume"}


class Toolbox:
    """What is listed in the system prompt, and what a reply may name."""

    def __init__(self, served: Iterable[ToolSpec], status: Status, is_alone: bool) -> None:
        if status.practice:
            own, hidden = [FINISH_STUDY], _NOT_FOR_A_STUDY
        else:
            own = [] if is_alone else [GO_TO, EXPLORE, QUEUE]
            hidden = STUDY_TOOLS | _PEEKS if status.lookahead == "none" else STUDY_TOOLS
        tools = {tool.name: tool for tool in [*own, *served]}
        self.schemas = {name: tool.schema for name, tool in tools.items()}
        self.withheld = {"rehearse", *(STUDY_TOOLS if is_alone else ())}
        """Tools that the server would run, and that are not the model's to call."""
        offered = (tool for tool in tools.values() if tool.name not in _NEVER | hidden)
        self.listing = "\n".join(map(_line, sorted(offered, key=lambda tool: tool in own)))


def _line(tool: ToolSpec) -> str:
    """A tool's name, an example of its arguments, and the first paragraph of its description."""
    properties = tool.schema.get("properties", {})
    shown = {k: v for k, v in properties.items() if k != _LEFT_UNSAID.get(tool.name)}
    arguments = json.dumps({name: _example(name, schema) for name, schema in shown.items()})
    optional = ", ".join(name for name in shown if name not in tool.schema.get("required", ()))
    summary = " ".join(tool.description.partition("\n\n")[0].split())
    return f"- {tool.name} {arguments}: {summary}" + f" Optional: {optional}." * bool(optional)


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
