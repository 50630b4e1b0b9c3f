"""A fault in a tool's own code is shown with its traceback."""

import sys
import traceback
from typing import Any

from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_http_headers
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext

from lantern.errors import LanternError
from lantern.server.answers import ToolResult

_LIBRARIES = ("site-packages", "/concurrent/", "/asyncio/")


class Tracebacks(Middleware):
    """It goes to standard error, and to a caller that is not on the network."""

    async def on_call_tool(
        self, context: MiddlewareContext[Any], call_next: CallNext[Any, ToolResult]
    ) -> ToolResult:
        try:
            return await call_next(context)
        except ToolError as error:
            cause = error.__cause__
            if cause is None:
                raise
            if isinstance(cause, LanternError):
                raise ToolError(str(cause)) from None
            crash = traceback.TracebackException.from_exception(cause)
            own = [f for f in crash.stack if not any(part in f.filename for part in _LIBRARIES)]
            crash.stack[:] = own or crash.stack
            headline = f"The tool {context.message.name} crashed."
            report = f"{headline}\n{''.join(crash.format(chain=False))}"
            print(report, file=sys.stderr)
            is_remote = bool(get_http_headers(include_all=True))
            raise ToolError(f"{headline} See the server's log." if is_remote else report) from None
