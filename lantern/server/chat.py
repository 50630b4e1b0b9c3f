"""What is done to a tool's result for the sake of chat clients."""

import re
from typing import Any

from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext

from lantern.server.answers import ToolResult, with_notices
from lantern.server.host import Host

_CHAT_CLIENTS = re.compile(
    r"(?i)claude|cursor|visual studio|vscode|copilot|codex|openai|chatgpt|gemini|windsurf|cline"
    r"|\bzed\b|goose|lm ?studio|librechat|open.?webui|cherry|n8n"
)
"""Looked for in the name that a client gives. A program must go on getting whole records."""


class Notices(Middleware):
    """Adds the offer to go on with an earlier game, and word of a failed autosave."""

    def __init__(self, host: Host) -> None:
        self._host = host

    async def on_call_tool(
        self, context: MiddlewareContext[Any], call_next: CallNext[Any, ToolResult]
    ) -> ToolResult:
        return with_notices(await call_next(context), self._host.take_notices())


class ShortResults(Middleware):
    """Some clients show their model only the structured content: its tables give way to the text.

    Unless `always`, that is done only for a client known to be one for chat.
    """

    def __init__(self, always: bool) -> None:
        self._always = always

    async def on_call_tool(
        self, context: MiddlewareContext[Any], call_next: CallNext[Any, ToolResult]
    ) -> ToolResult:
        result = await call_next(context)
        facts = result.structured_content or {}
        short = {
            key: value for key, value in facts.items() if key != "status" and not _is_table(value)
        }
        if short != facts and (self._always or _CHAT_CLIENTS.search(_client_name(context))):
            result.structured_content = {**short, "text": getattr(result.content[0], "text", "")}
        return result


def _is_table(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(row, dict) for row in value)


def _client_name(context: MiddlewareContext[Any]) -> str:
    hello = context.fastmcp_context and context.fastmcp_context.session.client_params
    return str(hello.model_dump(by_alias=True)["clientInfo"]["name"]) if hello else ""
