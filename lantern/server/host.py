"""The one game of a server process, and the turn-taking of calls to it."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from fastmcp.exceptions import ToolError

from lantern.engine.library import find_story, find_story_by_name
from lantern.errors import LanternError
from lantern.server.playthrough import Playthrough
from lantern.settings import Settings, load_settings

T = TypeVar("T")


class Host:
    """Opens the game at the first call, and lets one call at a time reach it."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings
        self._game: Playthrough | None = None
        self._lock = threading.Lock()

    def configure(self, settings: Settings | None) -> None:
        """Use these settings, in place of the environment's, for the games opened from now on."""
        self._settings = settings

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        """For FastMCP: the game's process ends with the server."""
        try:
            yield
        finally:
            self.close()

    async def use(self, job: Callable[[Playthrough], T], interruptible: bool = False) -> T:
        """Run a job on the game in a thread, so that the server stays responsive."""
        running, cancelled = threading.Event(), threading.Event()

        def run() -> T:
            game = self._game = self._game or Playthrough(
                find_story(self.settings.game, self.settings), self.settings
            )
            running.set()
            try:
                if cancelled.is_set():
                    raise LanternError("The call was cancelled.")
                return job(game)
            finally:
                running.clear()

        try:
            return await self._in_turn(run)
        except asyncio.CancelledError:
            if interruptible:
                cancelled.set()
                if running.is_set() and self._game:
                    self._game.engine.interrupt()
            raise

    async def start(self, name: str | None, seed: int | None) -> Playthrough:
        """Replace the game. If the new one cannot be opened, the old one goes on."""

        def run() -> Playthrough:
            settings = self.settings
            if name:
                story = find_story_by_name(name, settings)
            else:
                story = (
                    self._game.engine.story if self._game else find_story(settings.game, settings)
                )
            chosen = settings if seed is None else settings.model_copy(update={"game_seed": seed})
            game = Playthrough(story, chosen)
            self.close()
            self._game = game
            return game

        return await self._in_turn(run)

    def close(self) -> None:
        game, self._game = self._game, None
        if game:
            game.close()

    @property
    def settings(self) -> Settings:
        self._settings = self._settings or load_settings()
        return self._settings

    async def _in_turn(self, run: Callable[[], T]) -> T:
        def locked() -> T:
            with self._lock:
                return run()

        try:
            return await asyncio.to_thread(locked)
        except LanternError as error:
            raise ToolError(str(error)) from None
