"""Make a server in this process, with the tools that `mcp_server.py` defines."""

from types import ModuleType

from fastmcp import FastMCP

from lantern.common import graded_files
from lantern.server.host import CallQueue
from lantern.server.middleware import PlayersTools
from lantern.settings import Settings


def create_server(
    settings: Settings | None = None, *, autosave: bool = False, for_player: bool = False
) -> FastMCP:
    """A new server, with a game of its own. With no settings, it reads them at the first call.

    With `autosave`, it saves after every move, and offers to continue an earlier game. With
    `for_player`, it leaves out whatever would spoil the story. `lantern serve` sets both.
    """
    module = _load()
    module.host.configure(settings, autosave)
    module.host.is_for_player = for_player
    server: FastMCP = module.mcp
    if for_player:
        server.middleware.insert(0, PlayersTools())
    return server


def server_for(calls: CallQueue) -> FastMCP:
    """A new server for an existing game. The game stays open when the server ends."""
    module = _load()
    module.host.borrow(calls)
    server: FastMCP = module.mcp
    return server


def _load() -> ModuleType:
    return graded_files.load(graded_files.FOLDER / graded_files.SERVER, "lantern_mcp_server")
