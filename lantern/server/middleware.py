"""What is done to every tool call, a student's own tools included."""

import json
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from fastmcp.exceptions import NotFoundError, ToolError
from fastmcp.server.dependencies import get_http_headers
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext

from lantern.common.arguments import Schema, coerce
from lantern.errors import LanternError
from lantern.server.answers import ToolResult, with_notices

Call = MiddlewareContext[Any]
Next = CallNext[Any, ToolResult]

_LIBRARIES = ("site-packages", "/concurrent/", "/asyncio/")
SEARCH_TOOLS = frozenset(
    {"rehearse", "findings", "try_each", "experiment", "begin_practice", "end_practice"}
)
"""These show rooms and replies that the player has not seen, so a player is not offered them."""


class ClearErrors(Middleware):
    """Shows a refusal as its message alone, and a crash with its traceback.

    The traceback goes to standard error, and to the caller unless it is on the network.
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
    """Corrects arguments whose meaning is clear, and refuses the rest in one sentence.

    A tool that is marked as destructive gets no guesses: an unknown argument is refused.
    """

    def __init__(self) -> None:
        self._tools: dict[str, tuple[Schema, bool]] = {}
        """Each tool's schema, and whether it is destructive. FastMCP is slow to look one up."""

    async def on_call_tool(self, context: Call, call_next: Next) -> ToolResult:
        name = context.message.name
        if name not in self._tools:
            self._tools[name] = await _look_up(name, context)
        schema, strict = self._tools[name]
        # JSON can carry half of an emoji, which no save or answer could hold. It becomes "?".
        sent = json.dumps(context.message.arguments or {}, ensure_ascii=False)
        arguments, ignored = coerce(name, schema, json.loads(sent.encode(errors="replace")), strict)
        message = context.message.model_copy(update={"arguments": arguments})
        result = await call_next(context.copy(message=message))
        known = schema.get("properties", {})
        if ignored and known.keys() - arguments.keys():  # one of them may have been meant
            notice = f"Ignored {', '.join(ignored)[:100]}: {name} takes {', '.join(known)}."
            return with_notices(result, [notice])
        return result


async def _look_up(name: str, context: Call) -> tuple[Schema, bool]:
    assert context.fastmcp_context
    tool = None
    with suppress(NotFoundError):  # FastMCP 2 raises it, and later ones return None
        tool = await context.fastmcp_context.fastmcp.get_tool(name)
    if tool is None:
        raise LanternError(f"Unknown tool {name[:60]!r}: send a name that tools/list gives.")
    hints = tool.annotations.model_dump(by_alias=True) if tool.annotations else {}
    return tool.parameters, bool(hints.get("destructiveHint"))


class Notices(Middleware):
    """Adds news that is not the tool's own answer, such as word of a failed autosave."""

    def __init__(self, take_notices: Callable[[], list[str]]) -> None:
        self._take_notices = take_notices

    async def on_call_tool(self, context: Call, call_next: Next) -> ToolResult:
        return with_notices(await call_next(context), self._take_notices())


class PlayersTools(Middleware):
    """Hides the tools that would spoil the story."""

    async def on_list_tools(self, context: Call, call_next: CallNext[Any, Any]) -> Sequence[Any]:
        return [tool for tool in await call_next(context) if tool.name not in SEARCH_TOOLS]

    async def on_call_tool(self, context: Call, call_next: Next) -> ToolResult:
        if (name := context.message.name) in SEARCH_TOOLS:
            raise ToolError(
                f"{name} would spoil the story, so it is not offered to a player. Call hint, or "
                "start the server with --tools all."
            )
        return await call_next(context)


class ShortResults(Middleware):
    """Puts the text in place of the long tables in the structured content.

    This is for clients that show their model the structured content and not the text.
    """

    async def on_call_tool(self, context: Call, call_next: Next) -> ToolResult:
        result = await call_next(context)
        if facts := result.structured_content:
            short = {key: value for key, value in facts.items() if not _is_table(value)}
            text = getattr(result.content[0], "text", "") if result.content else ""
            result.structured_content = {**short, "text": text} if short != facts else facts
        return result


def _is_table(value: object) -> bool:
    rows = list(value.values()) if isinstance(value, dict) else value
    return isinstance(rows, list) and any(isinstance(row, dict) for row in rows)
