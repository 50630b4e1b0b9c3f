"""`lantern serve`: the tools for any MCP client, over stdio or HTTP."""

import argparse
import ipaddress
import logging
import re
import socket
import sys

import uvicorn
from fastmcp import FastMCP
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from lantern.engine.library import find_story
from lantern.errors import LanternError
from lantern.server.middleware import ShortResults
from lantern.server.tools import create_server
from lantern.settings import load_settings

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
_LOCAL = r"(?i:localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?"
_LOCAL_PAGE = rf"https?://{_LOCAL}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-g", "--game", help="a story's name or path (default: the bundled story)")
    parser.add_argument("--games-dir", metavar="DIR", help="a folder of story files")
    parser.add_argument("--game-seed", type=int, metavar="N", help="the game's dice")
    parser.add_argument("--lookahead", metavar="LEVEL", help="none, peek or search (the default)")
    parser.add_argument("--effort", metavar="X", help="multiplies the simulation budget")
    parser.add_argument(
        "--read-code", action="store_true", default=None, help="let the search read story code"
    )
    parser.add_argument(
        "--tools",
        choices=["player", "all"],
        default="player",
        help="player (the default) leaves out the search's tools, which would spoil the story",
    )
    parser.add_argument(
        "--results",
        choices=["full", "short"],
        default="full",
        help="short puts the text in place of the long tables in the structured content",
    )
    http = parser.add_argument_group("HTTP (any of these options serves HTTP in place of stdio)")
    http.add_argument("--http", action="store_true", help="serve at http://HOST:PORT/mcp")
    http.add_argument("--host", help=f"default: {DEFAULT_HOST}, this machine only")
    http.add_argument("--port", type=int, help=f"default: {DEFAULT_PORT}; 0 picks a free one")


def main(arguments: argparse.Namespace) -> int:
    settings = load_settings(
        game=arguments.game,
        games_dir=arguments.games_dir,
        game_seed=arguments.game_seed,
        lookahead=arguments.lookahead,
        search_effort=arguments.effort,
        read_code=arguments.read_code,
    )
    story = find_story(settings.game, settings)  # a wrong name fails now, not at the first call
    server = create_server(settings, autosave=True, for_player=arguments.tools == "player")
    if arguments.results == "short":
        server.add_middleware(ShortResults())
    what = f"Serving one game of {story.name!r} at look-ahead {settings.lookahead}"
    if arguments.http or arguments.host or arguments.port is not None:
        port = DEFAULT_PORT if arguments.port is None else arguments.port
        _serve_http(server, what, arguments.host or DEFAULT_HOST, port)
    else:
        print(f"{what} over stdio, for an MCP client to talk to.", file=sys.stderr)
        server.run(show_banner=False, log_level="CRITICAL")
    return 0


def _serve_http(server: FastMCP, what: str, host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Without IPPROTO_TCP asyncio leaves Nagle's algorithm on, which adds 40 ms to a call.
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, port))
            listener.listen()
        except (OSError, OverflowError, TypeError) as error:
            raise LanternError(
                f"Cannot listen on {host!r}, port {port}: {getattr(error, 'strerror', error)}. "
                "Choose another with --port or --host."
            ) from None
        address, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(address).is_loopback
        app = guarded(server.http_app(path="/mcp"), is_local)
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}/mcp"
        print(f"{what} on {url} (every client shares it).", file=sys.stderr)
        print(f"For a game of your own, connect to {url}?player=NAME", file=sys.stderr)
        if not is_local:
            print("There is no password: whoever can reach it can play.", file=sys.stderr)
        for library in ("fastmcp", "mcp"):  # they log a refusal or a hang-up with a traceback
            logging.getLogger(library).setLevel(logging.CRITICAL)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1, ws="none")
        uvicorn.Server(config).run([listener])


def guarded(app: ASGIApp, local_only: bool) -> ASGIApp:
    """Refuse requests that other sites' pages send through a browser, as MCP requires.

    If `local_only`, also refuse any request that is not addressed to localhost.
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
