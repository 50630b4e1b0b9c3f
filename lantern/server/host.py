"""Route each tool call to its game: the shared one or, over HTTP, a named player's own."""

import re
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property
from typing import TypeVar

from fastmcp import Context
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_http_request
from fastmcp.server.middleware import Middleware

from lantern.errors import LanternError
from lantern.server.answers import reporting
from lantern.server.calls import CallQueue, SearchJob
from lantern.server.lobby import Lobby
from lantern.server.middleware import ClearErrors, LenientArguments, Notices
from lantern.server.playthrough import Playthrough
from lantern.server.records import Hint
from lantern.server.session import Session
from lantern.settings import Settings, load_settings

T = TypeVar("T")

MAX_PLAYER_CHARACTERS = 64


class Host:
    """Opens the caller's game at the first call, and lets one call at a time reach it."""

    def __init__(self) -> None:
        self._settings: Settings | None = None
        self._autosave = False
        self.is_for_player = False
        """Whether the caller is a person's assistant, who must be shown no spoilers."""
        self._shared: CallQueue | None = None
        self._is_borrowed = False
        self.middleware: list[Middleware] = [
            ClearErrors(),
            LenientArguments(),
            Notices(self._take_notices),
        ]

    def configure(self, settings: Settings | None, autosave: bool = False) -> None:
        """Use these settings in place of the environment's. Call this before any tool."""
        self._settings, self._autosave = settings, autosave

    def borrow(self, calls: CallQueue) -> None:
        """Use an existing session. The caller closes it and displays its notices."""
        self._shared, self._is_borrowed = calls, True

    async def use(self, job: Callable[[Playthrough], T]) -> T:
        """Run a job on the caller's game, or on its practice copy while that is open."""
        return await self.manage(lambda session: job(session.current))

    async def manage(self, job: Callable[[Session], T]) -> T:
        """Run a job on the caller's session, which holds the saves and may replace the game."""
        with _refusals():
            return await (await self._calls()).run(job)

    async def search(self, context: Context, key: object, job: SearchJob[T]) -> T:
        """Run a long job that plays no move. A repeated call with an equal key gets its result."""
        async with reporting(context) as report:
            with _refusals():
                return await (await self._calls()).search(key, job, report)

    async def hint(self, level: int) -> Hint:
        asked_at = time.monotonic()
        return await self.manage(lambda session: session.hint(level, asked_at))

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        """For FastMCP: the games' processes end with the server."""
        try:
            yield
        finally:
            if self._shared and not self._is_borrowed:
                self._shared.close()
                self._shared = None
            if "_lobby" in vars(self):
                self._lobby.close()

    @property
    def settings(self) -> Settings:
        self._settings = self._settings or load_settings()
        return self._settings

    @cached_property
    def _lobby(self) -> Lobby[CallQueue]:
        settings = self.settings
        return Lobby(settings.serve_max_games, settings.serve_idle_seconds)

    async def _calls(self) -> CallQueue:
        if (player := _player_name()) is None:
            self._shared = self._shared or self._open("")
            return self._shared
        return await self._lobby.enter(player, lambda: self._open(f"@{player}"))

    def _open(self, folder: str) -> CallQueue:
        return CallQueue(Session(self.settings, self.settings.saves_dir / folder, self._autosave))

    def _take_notices(self) -> list[str]:
        calls = self._lobby.find(player) if (player := _player_name()) else self._shared
        if calls is None or self._is_borrowed:
            return []
        return calls.session.take_notices() + calls.session.take_offer()


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except LanternError as error:
        raise ToolError(str(error)) from None


def _player_name() -> str | None:
    """The `?player=` in the caller's address. The newest MCP has no sessions to tell them by."""
    try:
        query = get_http_request().query_params.multi_items()
    except RuntimeError:  # not over HTTP
        return None
    if not query:
        return None
    names = "/".join({name.strip().lower() for key, name in query if key.lower() == "player"})
    if not re.fullmatch(rf"[\w.@ -]{{1,{MAX_PLAYER_CHARACTERS}}}", names, re.ASCII):
        raise LanternError(
            f"End the address with ?player= and a name of up to {MAX_PLAYER_CHARACTERS} plain "
            "letters, digits and hyphens; or with /mcp, for the game that is shared."
        )
    return names
