"""The tools that the ReAct model is offered: the server's, and a few that the agent provides."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from lantern.agent.policy import Turn
from lantern.agent.records import Decision
from lantern.agent.rules import NOT_FOR_AGENTS, NOT_FOR_POLICIES, STUDY_TOOLS
from lantern.agent.tools import ToolSpec

MAX_QUEUED, MAX_EXPLORING = 8, 20


def _own(name: str, description: str, **properties: Mapping[str, object]) -> ToolSpec:
    return ToolSpec(name, description, {"properties": properties, "required": [*properties]})


EXPLORE = _own(
    "explore",
    f"Let the explorer spend up to {MAX_EXPLORING} of your moves on exits and loose things.",
    moves={"type": "integer"},
)
QUEUE = _own(
    "queue",
    f"Play up to {MAX_QUEUED} commands, a move each. It stops at the first surprise.",
    commands={"type": "array", "items": {"type": "string"}},
)
FINISH_STUDY = _own("finish_study", "End the study. The best route found is then played.")

_NEVER = NOT_FOR_AGENTS | NOT_FOR_POLICIES | {"status", "rehearse"}
_PEEKS = {"peek_action", "valid_actions"}
_FOR_PLAY = {*_PEEKS, "play_action", "go_to", "get_map", "inventory", "memory", "add_knowledge"}
_HIDDEN_ARGUMENTS = {("valid_actions", "resume"), ("experiment", "resume"), ("go_to", "max_moves")}


class Toolbox:
    """The list of tools for the system prompt, and the schemas by which a reply is read."""

    def __init__(self, served: Iterable[ToolSpec], turn: Turn) -> None:
        tools = {tool.name: tool for tool in [*served, *turn.tools]}
        self.schemas = {name: tool.schema for name, tool in tools.items()}
        self.withheld = {"rehearse", *(() if turn.findings else STUDY_TOOLS)}
        """Tools that the server would run, but that the model may not call now."""
        hidden = _NEVER | self.withheld
        if turn.findings:
            hidden |= _FOR_PLAY
        elif turn.status.lookahead == "none":
            hidden |= _PEEKS
        self.listing = "\n".join(_line(tool) for tool in tools.values() if tool.name not in hidden)


def commands_of(call: Decision) -> list[str]:
    """The commands that a call gave to a tool such as `try_each`."""
    listed = call.arguments.get("commands") or []
    return [str(item) for item in (listed if isinstance(listed, list) else [listed])]


def _line(tool: ToolSpec) -> str:
    """A tool's name, an example of its arguments, and the first paragraph of its description."""
    properties = tool.schema.get("properties", {})
    shown = {k: v for k, v in properties.items() if (tool.name, k) not in _HIDDEN_ARGUMENTS}
    arguments = json.dumps({name: _example(name, schema) for name, schema in shown.items()})
    optional = ", ".join(name for name in shown if name not in tool.schema.get("required", ()))
    summary = " ".join(tool.description.partition("\n\n")[0].split())
    line = f"- {tool.name} {arguments}: {summary}"
    return f"{line} Optional: {optional}." if optional else line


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
