"""What is done to every tool call, a student's own tools included."""

import re
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fastmcp.exceptions import NotFoundError, ToolError
from fastmcp.server.dependencies import get_http_headers
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext

from lantern.common.arguments import coerce
from lantern.errors import LanternError
from lantern.server.answers import ToolResult, with_notices

Call = MiddlewareContext[Any]
Next = CallNext[Any, ToolResult]

_LIBRARIES = ("site-packages", "/concurrent/", "/asyncio/")
_CHAT_CLIENTS = re.compile(
    r"(?i)claude|cursor|visual studio|vscode|copilot|codex|openai|chatgpt|gemini|windsurf|cline"
    r"|\bzed\b|goose|lm ?studio|librechat|open.?webui|cherry|n8n"
)
"""Looked for in the name that a client gives. A program must go on getting whole records."""


class ClearErrors(Middleware):
    """A refusal is its message alone, and a crash is its traceback.

    That goes to standard error, and to a caller that is not on the network.
    """

    async def on_call_tool(self, context: Call, call_next: Next) -> ToolResult:
        try:
            return await call_next(context)
        except (LanternError, ToolError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, LanternError | ToolError):
                raise ToolError(str(cause)) from None
            crash = traceback.TracebackException.from_exception(cause)
            own = [f for f in crash.stack if not any(part in f.filename for part in _LIBRARIES)]
            crash.stack[:] = own or crash.stack
            headline = f"The tool {context.message.name} crashed."
            report = f"{headline}\n{''.join(crash.format(chain=False))}"
            print(report, file=sys.stderr)
            is_remote = bool(get_http_headers(include_all=True))
            raise ToolError(f"{headline} See the server's log." if is_remote else report) from None


class LenientArguments(Middleware):
    """Mends what has only one meaning, and refuses the rest in one sentence."""

    async def on_call_tool(self, context: Call, call_next: Next) -> ToolResult:
        assert context.fastmcp_context
        name, tool = context.message.name, None
        with suppress(NotFoundError):  # FastMCP 2 raises it, and later ones return None
            tool = await context.fastmcp_context.fastmcp.get_tool(name)
        if tool is None:
            raise LanternError(f"Unknown tool {name[:60]!r}: send a name that tools/list gives.")
        arguments, ignored = coerce(name, tool.parameters, context.message.arguments or {})
        message = context.message.model_copy(update={"arguments": arguments})
        result = await call_next(context.copy(message=message))
        known = tool.parameters.get("properties", {})
        if ignored and known.keys() - arguments.keys():  # one of them may have been meant
            notice = f"Ignored {', '.join(ignored)[:100]}: {name} takes {', '.join(known)}."
            return with_notices(result, [notice])
        return result


class Notices(Middleware):
    """Adds news that is not the tool's own answer, such as word of a failed autosave."""

    def __init__(self, take_notices: Callable[[], list[str]]) -> None:
        self._take_notices = take_notices

    async def on_call_tool(self, context: Call, call_next: Next) -> ToolResult:
        return with_notices(await call_next(context), self._take_notices())


class ShortResults(Middleware):
    """Some clients show their model only the structured content: its tables give way to the text.

    Unless `always`, that is done only for a client known to be one for chat.
    """

    def __init__(self, always: bool) -> None:
        self._always = always

    async def on_call_tool(self, context: Call, call_next: Next) -> ToolResult:
        result = await call_next(context)
        facts = result.structured_content or {}
        short = {k: value for k, value in facts.items() if k != "status" and not _is_table(value)}
        if short != facts and (self._always or _CHAT_CLIENTS.search(_client_name(context))):
            result.structured_content = {**short, "text": getattr(result.content[0], "text", "")}
        return result


def _is_table(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(row, dict) for row in value)


def _client_name(context: Call) -> str:
    hello = context.fastmcp_context and context.fastmcp_context.session.client_params
    return str(hello.model_dump(by_alias=True)["clientInfo"]["name"]) if hello else ""
