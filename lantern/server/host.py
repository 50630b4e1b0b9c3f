"""The games of a server process: the shared one, and over HTTP one for each named player."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from fastmcp import Context
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_http_request

from lantern.engine.jobs import Report
from lantern.errors import LanternError
from lantern.server.answers import reporting
from lantern.server.playthrough import Playthrough
from lantern.server.records import Hint
from lantern.server.session import Paused, Session
from lantern.server.turns import Turns
from lantern.settings import Settings, load_settings

T = TypeVar("T")

SHARED = ""
MAX_PLAYER_CHARACTERS = 64
_MOST_PAUSED = 256


class Host:
    """Opens the caller's game at the first call, and lets one call at a time reach it."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings
        self._autosave = False
        self._open: dict[str, Turns] = {}
        self._paused: dict[str, Paused] = {}
        self._calls: Counter[str] = Counter()
        self._idle_timers: dict[str, asyncio.TimerHandle] = {}

    def configure(self, settings: Settings | None, autosave: bool = False) -> None:
        """Before the first call: use these settings in place of the environment's."""
        self._settings, self._autosave = settings, autosave

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        """For FastMCP: the games' processes end with the server."""
        try:
            yield
        finally:
            self.close()

    async def use(self, job: Callable[[Playthrough], T]) -> T:
        """Run a job on the caller's game, or on its practice copy while that is open."""
        return await self.manage(lambda session: job(session.current))

    async def search(
        self, context: Context, key: object, job: Callable[[Playthrough, Report], T]
    ) -> T:
        """Run a long job that plays no move. If the caller gives up, an equal key collects it."""
        async with self._turns() as turns, reporting(context) as report:
            search = turns.session.search
            return await turns.search(key, lambda tell: search(lambda g: job(g, tell)), report)

    async def manage(self, job: Callable[[Session], T]) -> T:
        """Run a job on the caller's session, which holds the saves and may replace the game."""
        async with self._turns() as turns:
            return await turns.run(lambda: job(turns.session))

    async def start(self, name: str | None, seed: int | None) -> Playthrough:
        """Replace the game. If the new one cannot be opened, the old one goes on."""
        return await self.manage(lambda session: session.start(name, seed))

    async def hint(self, level: int) -> Hint:
        asked_at = time.monotonic()
        return await self.manage(lambda session: session.hint(level, asked_at))

    def take_notices(self) -> list[str]:
        """What the caller should be told besides a tool's own answer."""
        turns = self._open.get(player_name())
        return turns.session.take_notices() if turns else []

    def close(self) -> None:
        for timer in self._idle_timers.values():
            timer.cancel()
        for turns in self._open.values():
            turns.close()
        self._open, self._paused, self._idle_timers = {}, {}, {}

    @property
    def settings(self) -> Settings:
        self._settings = self._settings or load_settings()
        return self._settings

    @asynccontextmanager
    async def _turns(self) -> AsyncIterator[Turns]:
        player = player_name()
        if timer := self._idle_timers.pop(player, None):
            timer.cancel()
        self._calls[player] += 1
        try:
            yield self._open.get(player) or self._admit(player)
        except LanternError as error:
            raise ToolError(str(error)) from None
        finally:
            self._calls -= Counter([player])
            if player != SHARED and player in self._open and player not in self._calls:
                self._idle_timers[player] = asyncio.get_running_loop().call_later(
                    self.settings.serve_idle_seconds, self._pause, player
                )

    def _admit(self, player: str) -> Turns:
        settings, folder = self.settings, self.settings.saves_dir
        if player != SHARED:
            if not re.fullmatch(rf"[\w.@ -]{{1,{MAX_PLAYER_CHARACTERS}}}", player, re.ASCII):
                raise LanternError(
                    f"End the address with ?player= and a name of up to {MAX_PLAYER_CHARACTERS} "
                    "plain letters, digits and hyphens."
                )
            if len(self._open.keys() - {SHARED}) >= settings.serve_max_games:
                raise LanternError(
                    f"All {settings.serve_max_games} of this server's games (SERVE_MAX_GAMES) are "
                    "in use: call again later, and any game of yours will be as you left it."
                )
            folder /= f"@{player}"
        session = Session(settings, folder, self._autosave, self._paused.pop(player, None))
        self._open[player] = Turns(session)
        return self._open[player]

    def _pause(self, player: str) -> None:
        """Free an idle player's place. Their next call goes on from the same position."""
        del self._idle_timers[player]
        turns = self._open.pop(player)
        if paused := turns.session.pause():
            self._paused[player] = paused
        turns.close()
        if len(self._paused) > _MOST_PAUSED:  # that player is offered their autosave instead
            del self._paused[next(iter(self._paused))]


def player_name() -> str:
    """The `?player=` of the caller's address. The newest protocol has no sessions to go by."""
    try:
        return get_http_request().query_params.get("player", SHARED).strip().lower()
    except RuntimeError:  # not over HTTP
        return SHARED
