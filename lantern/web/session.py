"""The server process behind one visitor's game. It can be ended, and started where it left off."""

import re
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastmcp import Client

from lantern.agent.connect import connect
from lantern.agent.records import Step
from lantern.agent.tools import Tools
from lantern.engine.story import Story
from lantern.settings import Settings


class Session:
    """A real MCP connection, opened when it is first needed."""

    def __init__(self, story: Story, settings: Settings) -> None:
        self._story, self._settings = story, settings
        self._stack = AsyncExitStack()
        self._client: Client[Any] | None = None

    @property
    def is_open(self) -> bool:
        return self._client is not None

    async def open(self, played: Sequence[Step]) -> Client[Any]:
        """Connect. The same seed and moves bring a new server to the old one's position."""
        if self._client is None:
            async with AsyncExitStack() as stack:
                with TemporaryDirectory(prefix="lantern-") as folder:
                    name = re.sub(r"\W+", "-", self._story.name)[:40] or "story"
                    file = Path(folder, f"{name}.z5")
                    file.write_bytes(self._story.data)
                    settings = self._settings.model_copy(update={"game": str(file)})
                    client = await stack.enter_async_context(connect(settings))
                    await Tools(client).status()  # the first call reads the file
                await _catch_up(Tools(client), played)
                self._client, self._stack = client, stack.pop_all()
        return self._client

    async def close(self) -> None:
        """End the server process."""
        try:
            await self._stack.aclose()
        finally:
            self._client = None


async def _catch_up(tools: Tools, played: Sequence[Step]) -> None:
    for step in played:
        if step.move:
            await tools.play_action(step.move.action)
    for note in played[-1].notes if played else ():
        await tools.call("add_knowledge", {"fact": note})
