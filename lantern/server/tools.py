"""A server of one's own, with the tools that `mcp_server.py` defines."""

from types import ModuleType

from fastmcp import FastMCP

from lantern.common import graded_files
from lantern.server.calls import CallQueue
from lantern.settings import Settings


def create_server(settings: Settings | None = None, *, companion: bool = False) -> FastMCP:
    """A new server, with a game of its own. With no settings, it reads them at the first call.

    A companion, as `lantern serve` makes, saves after every move and offers to go on.
    """
    module = _load()
    module.host.configure(settings, autosave=companion)
    server: FastMCP = module.mcp
    return server


def server_for(calls: CallQueue) -> FastMCP:
    """A new server for a game that is already under way, and outlives it."""
    module = _load()
    module.host.borrow(calls)
    server: FastMCP = module.mcp
    return server


def _load() -> ModuleType:
    return graded_files.load(graded_files.FOLDER / graded_files.SERVER, "lantern_mcp_server")
