"""Start a game server in its own process."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from lantern.agent.tools import ServerLost
from lantern.common import graded_files
from lantern.settings import Settings

START_LIMIT = 120.0
SECRETS = ("HF_TOKEN", "LLM_API_KEY")


@asynccontextmanager
async def connect(settings: Settings, script: Path | None = None) -> AsyncIterator[Client[Any]]:
    """A client of a new server, ours unless `script` is given. Leaving ends the process."""
    inherited = {name: value for name, value in os.environ.items() if name not in SECRETS}
    transport = StdioTransport(
        command=sys.executable,
        args=[str(script or graded_files.FOLDER / graded_files.SERVER)],
        env={**inherited, **settings.server_environment(), "FASTMCP_CHECK_FOR_UPDATES": "off"},
        keep_alive=False,
        log_file=sys.__stderr__,  # a notebook's sys.stderr is not a real file
    )
    async with AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(Client(transport, init_timeout=START_LIMIT))
        except Exception as error:
            raise ServerLost(
                f"The game server did not start ({error}). Its own error is printed above."
            ) from error
        yield client
