"""Turn away what another site's page sends through a user's browser, as MCP requires."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def guarded(app: ASGIApp, local_only: bool) -> ASGIApp:
    """Answer no page but those of localhost. If `local_only`, answer to no other name either.

    An `Origin` that equals `Host` proves nothing: a site can point its own name at this server.
    """

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        urls = headers.getlist("origin")
        urls += [f"//{host}" for host in headers.getlist("host") if local_only]
        advice = "Connect to localhost." if local_only else "Connect with an MCP client."
        refusal = PlainTextResponse(f"Other sites' pages are refused. {advice}", status_code=403)
        await (app if all(map(_is_local, urls)) else refusal)(scope, receive, send)

    return guard


def _is_local(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
