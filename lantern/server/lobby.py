"""Many people's games, over HTTP or in the web app: capped in number, and paused when idle."""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import Generic, Protocol, TypeVar

from lantern.common.text import count
from lantern.server.records import Refusal

MAX_PAUSED_GAMES = 200
"""Beyond this many, the game that was left longest is closed. Its autosave remains."""
AWAY_SECONDS = 10.0
"""A page that is silent for this long is taken to be closed or disconnected."""


class Pausable(Protocol):
    """A game that can give up its processes, and gets new ones when it is next played."""

    last_active: float

    @property
    def busy(self) -> bool: ...
    @property
    def running(self) -> bool: ...
    async def pause(self) -> None: ...
    def close(self) -> None: ...


G = TypeVar("G", bound=Pausable)


class Lobby(Generic[G]):
    """Holds the games, and limits how many of them run at once. Paused games do not count.

    A game whose page is away goes on until the idle limit, or until another game needs its place.
    """

    def __init__(self, max_games: int, idle_seconds: float) -> None:
        self._max_games, self._idle_seconds = max_games, idle_seconds
        self._games: dict[Hashable, G] = {}
        self._seen: dict[Hashable, float] = {}
        self._idle_check: asyncio.Task[None] | None = None

    def find(self, key: Hashable) -> G | None:
        return self._games.get(key)

    def attend(self, key: Hashable) -> None:
        """Note that the game's web page is still open. A game with no page never counts as away."""
        if key in self._games:
            self._seen[key] = time.monotonic()

    async def enter(self, key: Hashable, new_game: Callable[[], G]) -> G:
        """Admit the key's game, which is made if there is none."""
        if key not in self._games:
            paused = [other for other in self._games if not self._games[other].running]
            paused.sort(key=lambda other: self._seen.get(other, self._games[other].last_active))
            for oldest in paused[:-MAX_PAUSED_GAMES]:
                self._remove(oldest)
            self._games[key] = new_game()
        await self.admit(game := self._games[key])
        return game

    async def admit(self, game: G) -> None:
        """Make room for the game to run, or refuse.

        Start its job before the next `await`, or another game may take the place.
        """
        if self._lacks_room(game):
            longest_away = max(self._running(), key=self._away_for)
            if self._away_for(longest_away) > AWAY_SECONDS:
                await self._games[longest_away].pause()
        if self._lacks_room(game):
            raise Refusal(
                "full",
                f"This server is full: it runs {count(self._max_games, 'game')} at a time. Please "
                "try again in a minute or two. Its owner can raise SERVE_MAX_GAMES.",
            )
        if self._idle_check is None or self._idle_check.done():
            self._idle_check = asyncio.create_task(self._pause_idle_games())

    def close(self) -> None:
        for key in list(self._games):
            self._remove(key)

    def _remove(self, key: Hashable) -> None:
        self._seen.pop(key, None)
        if game := self._games.pop(key, None):
            game.close()

    def _running(self) -> list[Hashable]:
        return [key for key, game in self._games.items() if game.running]

    def _lacks_room(self, game: G) -> bool:
        return not game.running and len(self._running()) >= self._max_games

    def _away_for(self, key: Hashable) -> float:
        return time.monotonic() - self._seen[key] if key in self._seen else 0

    def _is_idle(self, key: Hashable) -> bool:
        game, away = self._games[key], self._away_for(key)
        if game.busy:
            return away > max(AWAY_SECONDS, self._idle_seconds)
        return away > AWAY_SECONDS or time.monotonic() - game.last_active > self._idle_seconds

    async def _pause_idle_games(self) -> None:
        while self._running():
            await asyncio.sleep(min(1, self._idle_seconds / 4))
            idle = [self._games[key] for key in self._running() if self._is_idle(key)]
            await asyncio.gather(*(game.pause() for game in idle))
