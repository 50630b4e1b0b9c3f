"""Every visitor's games: kept apart, capped in number, and put to rest when idle."""

import asyncio
import time
from typing import NamedTuple

from lantern.common.text import count
from lantern.errors import LanternError
from lantern.web.game import Game, Job

MAX_RESTING_GAMES = 100
AWAY_SECONDS = 10.0
"""A page not heard from for so long has been closed, or has lost its connection."""


class Seat(NamedTuple):
    """Whose game it is, and on which tab of their page."""

    visitor: str
    tab: str


class Lobby:
    """Only running games count towards the cap. A resting one is a list of its moves.

    The agent plays on while its page is away, until the idle limit or until its place is wanted.
    """

    def __init__(self, max_games: int, idle_seconds: float) -> None:
        self._max_games, self._idle_seconds = max_games, idle_seconds
        self._games: dict[Seat, Game] = {}
        self._seen: dict[Seat, float] = {}
        """When each page was last heard from. A client that never calls `attend` is never away."""
        self._warden: asyncio.Task[None] | None = None

    def find(self, seat: Seat) -> Game | None:
        return self._games.get(seat)

    def attend(self, seat: Seat) -> None:
        """Note that the seat's page is still open."""
        if seat in self._games:
            self._seen[seat] = time.monotonic()

    async def start(self, seat: Seat, game: Game, activity: str, job: Job) -> None:
        """Begin a new game in place of the seat's old one, which a full house leaves alone."""
        await self.make_room(self.find(seat) or game)
        while (old := self.find(seat)) and old.running:
            await old.rest()
        self.begin(game, activity, job)
        self._games[seat] = game
        resting = [seat for seat, game in self._games.items() if not game.running]
        resting.sort(key=lambda seat: self._seen.get(seat, self._games[seat].last_active))
        for forgotten in resting[:-MAX_RESTING_GAMES]:
            del self._games[forgotten]
            self._seen.pop(forgotten, None)

    async def make_room(self, game: Game) -> None:
        """If the game needs a place and there is none, take that of the page longest away."""
        if self._lacks_room(game):
            seat = max(self._running(), key=self._away_for)
            if self._away_for(seat) > AWAY_SECONDS:
                await _put_to_rest(self._games[seat])

    def begin(self, game: Game, activity: str, job: Job, lend: bool = False) -> None:
        """Give a game its next job, if it is running or there is room for it to run."""
        if self._lacks_room(game):
            kept = "Your game is kept" if game.trace else "Replay and Results are always open"
            raise LanternError(
                f"Sorry, the app is full: it runs {count(self._max_games, 'game')} at a time. "
                f"Please try again in a minute or two. {kept}."
            )
        game.begin(activity, job, lend)
        if self._warden is None or self._warden.done():
            self._warden = asyncio.create_task(self._expire_idle_games())

    async def leave(self, visitor: str) -> None:
        """Put a visitor's games to rest now."""
        theirs = [game for seat, game in self._games.items() if seat.visitor == visitor]
        await asyncio.gather(*(game.rest() for game in theirs))

    def _running(self) -> list[Seat]:
        return [seat for seat, game in self._games.items() if game.running]

    def _lacks_room(self, game: Game) -> bool:
        return not game.running and len(self._running()) >= self._max_games

    def _away_for(self, seat: Seat) -> float:
        return time.monotonic() - self._seen[seat] if seat in self._seen else 0

    def _is_idle(self, seat: Seat) -> bool:
        game, away = self._games[seat], self._away_for(seat)
        if game.busy:
            return away > max(AWAY_SECONDS, self._idle_seconds)
        return away > AWAY_SECONDS or time.monotonic() - game.last_active > self._idle_seconds

    async def _expire_idle_games(self) -> None:
        while self._running():
            await asyncio.sleep(min(1, self._idle_seconds / 4))
            idle = [self._games[seat] for seat in self._running() if self._is_idle(seat)]
            await asyncio.gather(*map(_put_to_rest, idle))


async def _put_to_rest(game: Game) -> None:
    was_playing = game.busy
    await game.rest()
    if was_playing:
        game.problem = "The agent was stopped to free its place, as this page had been away."
