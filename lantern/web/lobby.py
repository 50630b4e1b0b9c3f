"""Every visitor's games: kept apart, capped in number, and put to rest when idle."""

import asyncio
import time
from typing import NamedTuple

from lantern.errors import LanternError
from lantern.web.game import Game, Job

MAX_RESTING_GAMES = 100


class Seat(NamedTuple):
    """Whose game it is, and on which tab of their page."""

    visitor: str
    tab: str


class Lobby:
    """Only running games count towards the cap. A resting one is a list of its moves."""

    def __init__(self, max_games: int, idle_seconds: float) -> None:
        self._max_games, self._idle_seconds = max_games, idle_seconds
        self._games: dict[Seat, Game] = {}
        self._warden: asyncio.Task[None] | None = None

    def find(self, seat: Seat) -> Game | None:
        return self._games.get(seat)

    async def start(self, seat: Seat, game: Game, activity: str, job: Job) -> None:
        """Begin a new game in place of the seat's old one, which a full house leaves alone."""
        while (old := self.find(seat)) and old.running:
            await old.rest()
        self.begin(game, activity, job)
        self._games[seat] = game
        resting = [seat for seat, game in self._games.items() if not game.running]
        resting.sort(key=lambda seat: self._games[seat].last_active)
        for forgotten in resting[:-MAX_RESTING_GAMES]:
            del self._games[forgotten]

    def begin(self, game: Game, activity: str, job: Job, lend: bool = False) -> None:
        """Give a game its next job, if it is running or there is room for it to run."""
        if not game.running and len(self._running()) >= self._max_games:
            raise LanternError(
                f"Sorry, every table is taken: this app runs {self._max_games} at a time. "
                "Please try again in a minute or two. Replay and Results are always open."
            )
        game.begin(activity, job, lend)
        if self._warden is None or self._warden.done():
            self._warden = asyncio.create_task(self._expire_idle_games())

    async def leave(self, visitor: str) -> None:
        """A page has closed, or lost its connection and may yet come back."""
        theirs = [game for seat, game in self._games.items() if seat.visitor == visitor]
        await asyncio.gather(*(game.rest() for game in theirs))

    def _running(self) -> list[Game]:
        return [game for game in self._games.values() if game.running]

    async def _expire_idle_games(self) -> None:
        while self._running():
            await asyncio.sleep(min(5, self._idle_seconds / 4))
            too_old = time.monotonic() - self._idle_seconds
            idle = [
                game for game in self._running() if not game.busy and game.last_active < too_old
            ]
            await asyncio.gather(*(game.rest() for game in idle))
