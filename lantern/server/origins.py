"""Turn away what another site's page sends through a user's browser, as MCP requires."""

import re

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOCAL = r"(?i:localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?"
_LOCAL_PAGE = rf"https?://{_LOCAL}"


def guarded(app: ASGIApp, local_only: bool) -> ASGIApp:
    """Answer no page but those of localhost. If `local_only`, answer to no other name either.

    An `Origin` that equals `Host` proves nothing: a site can point its own name at this server.
    """
    shared = CORSMiddleware(
        app,
        allow_origin_regex=_LOCAL_PAGE,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["mcp-session-id"],
    )

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        refusal = ""
        if not all(re.fullmatch(_LOCAL_PAGE, page) for page in headers.getlist("origin")):
            refusal = "Other sites' pages are refused. Connect with an MCP client."
        elif local_only and not all(re.fullmatch(_LOCAL, h) for h in headers.getlist("host")):
            refusal = (
                "This server answers only to the name localhost. For a client in a container or "
                "on another machine, start it with --host and an address that the client can reach."
            )
        await (PlainTextResponse(refusal, 403) if refusal else shared)(scope, receive, send)

    return guard
