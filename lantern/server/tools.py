"""A server of one's own, with the tools that `mcp_server.py` defines."""

from typing import Annotated

from fastmcp import FastMCP
from pydantic import Field

from lantern.common import graded_files
from lantern.server.chat import Notices
from lantern.server.wording import INSTRUCTIONS as INSTRUCTIONS
from lantern.settings import Settings

Command = Annotated[str, Field(description='One command, such as "north" or "take lamp".')]


def create_server(settings: Settings | None = None, *, companion: bool = False) -> FastMCP:
    """A new server, with a game of its own. With no settings, it reads them at the first call.

    A companion, as `lantern serve` makes, saves after every move and offers to go on.
    """
    module = graded_files.load(graded_files.FOLDER / graded_files.SERVER, "lantern_mcp_server")
    module.host.configure(settings, autosave=companion)
    server: FastMCP = module.mcp
    if companion:
        server.add_middleware(Notices(module.host))
    return server
