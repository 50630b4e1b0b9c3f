"""What the benchmarks share: a server process under observation, and a plain Jericho game."""

import contextlib
import os
import re
import sys
import tempfile
import time
import warnings
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from jericho import FrotzEnv

from lantern.engine.story import Story
from lantern.settings import PROJECT_DIR, Settings

GIVE_UP_SECONDS = 600


@dataclass
class Watched:
    """`folder` is the server's working directory, home and temporary directory."""

    client: Client[Any]
    process: psutil.Process
    folder: Path
    seconds: float = 0.0
    """How long the latest call took."""
    refusal: str = ""
    """The latest call's error message."""

    async def call(self, tool: str, **arguments: object) -> dict[str, Any]:
        """The structured answer, which is empty if the tool refused."""
        started = time.perf_counter()
        result = await self.client.call_tool(
            tool, arguments, timeout=GIVE_UP_SECONDS, raise_on_error=False
        )
        self.seconds = time.perf_counter() - started
        self.refusal = getattr(result.content[0], "text", "?") if result.is_error else ""
        return result.structured_content or {}

    @property
    def has_failed(self) -> bool:
        """Whether the latest call met an internal error, as opposed to a proper refusal."""
        return bool(re.match(r"Error calling tool|The tool \w+ crashed", self.refusal))

    def cpu_seconds(self) -> float:
        """Of the server and all its descendants, including those that have ended."""
        family = [self.process, *self.process.children(recursive=True)]
        return float(sum(sum(process.cpu_times()[:4]) for process in family))

    def files(self) -> list[str]:
        return [str(path.relative_to(self.folder)) for path in self.folder.rglob("*")]


@contextlib.asynccontextmanager
async def watched(settings: Settings, *python: str) -> AsyncIterator[Watched]:
    """Start our server over stdio, or else Python with these arguments."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as saves:
        environment = {**os.environ, **settings.server_environment(), "SAVES_DIR": saves}
        environment.update(HOME=folder, TMPDIR=folder, FASTMCP_CHECK_FOR_UPDATES="off")
        arguments = list(python) or [str(PROJECT_DIR / "mcp_server.py")]
        transport = StdioTransport(
            sys.executable, arguments, environment, folder, False, log_file=Path(os.devnull)
        )
        others = set(psutil.Process().children())
        async with Client(transport) as client:
            (process,) = set(psutil.Process().children()) - others
            yield Watched(client, process, Path(folder))


@contextlib.contextmanager
def plain_game(story: Story) -> Iterator[Any]:
    """The story in an untouched `FrotzEnv`."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        (path := Path(folder, "story.z5")).write_bytes(story.data)
        env = FrotzEnv(str(path))
        env.reset()
        yield env


def is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
