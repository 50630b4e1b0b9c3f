"""Route each tool call to its game: the shared one or, over HTTP, a named player's own.

The calls to one game run one at a time in a thread, so that the server stays responsive.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property
from typing import Any, Generic, TypeVar

from fastmcp import Context
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_http_request
from fastmcp.server.middleware import Middleware

from lantern.engine.jobs import Report
from lantern.errors import LanternError
from lantern.server.answers import reporting
from lantern.server.lobby import Lobby
from lantern.server.middleware import ClearErrors, LenientArguments, Notices
from lantern.server.playthrough import Playthrough
from lantern.server.records import Hint
from lantern.server.session import Session
from lantern.settings import Settings, load_settings

T = TypeVar("T")
SearchJob = Callable[[Playthrough, Report], T]


MAX_PLAYER_CHARACTERS = 64


class _SearchCall(Generic[T]):
    """A long job that leaves the game as it is, and so can be stopped at any time."""

    future: "Future[T]"

    def __init__(self, session: Session, key: object, job: SearchJob[T]) -> None:
        self.key, self.listeners = key, list[Report]()
        self._session, self._job, self._is_stopped = session, job, False
        self._position: object = None

    def run(self, session: Session) -> T:
        self._check()
        result = session.search(lambda game: self._job(game, self._report))
        self._position = session.position
        return result

    def stop(self) -> None:
        """The search ends at its next report, and keeps what it has learned."""
        self._is_stopped = True

    def answers(self, key: object) -> bool:
        if self.future.done():
            is_fresh = not self.future.exception() and self._position == self._session.position
            return key == self.key and is_fresh
        return key == self.key and not self._is_stopped

    def _report(self, fraction: float, message: str) -> None:
        self._check()
        for listener in list(self.listeners):
            listener(fraction, message)

    def _check(self) -> None:
        if self._is_stopped:
            raise LanternError("The call was cancelled.")


class CallQueue:
    """Call its methods from the event loop. The game is autosaved after each job."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.last_active = time.monotonic()
        self._thread = ThreadPoolExecutor(1, "game")
        self._searches: list[_SearchCall[Any]] = []
        """The searches whose results have not yet been given to a caller."""
        self._last: Future[Any] | None = None

    @property
    def busy(self) -> bool:
        return self._last is not None and not self._last.done()

    @property
    def running(self) -> bool:
        return self.busy or self.session.is_running

    async def run(self, job: Callable[[Session], T]) -> T:
        return await asyncio.wrap_future(self._submit(job))

    async def search(self, key: object, job: SearchJob[T], report: Report) -> T:
        """Run a job that goes on if its caller gives up. A call with an equal key collects it.

        While no caller is waiting for the job, any other call stops it.
        """
        search = next((s for s in self._searches if s.answers(key)), None)
        if search is None:
            search = _SearchCall(self.session, key, job)
            search.future = self._submit(search.run)
            self._searches = [*(s for s in self._searches if s.listeners), search]
        search.listeners.append(report)
        outcome = asyncio.wrap_future(search.future)
        outcome.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            result: T = await asyncio.shield(outcome)
        except asyncio.CancelledError:
            if len(search.listeners) == 1 and self._last is not search.future:
                search.stop()
            raise
        finally:
            search.listeners.remove(report)
        self._searches = [other for other in self._searches if other is not search]
        return result

    def stop_searches(self) -> None:
        for search in self._searches:
            search.stop()

    async def pause(self) -> None:
        await self.run(Session.pause)

    def close(self) -> None:
        self.session.close()
        self._thread.shutdown(wait=False)

    def _submit(self, job: Callable[[Session], T]) -> "Future[T]":
        def then_autosave() -> T:
            try:
                return job(self.session)
            finally:
                self.session.autosave()
                self.last_active = time.monotonic()

        for search in self._searches:
            if not search.listeners:
                search.stop()
        self._last = future = self._thread.submit(then_autosave)
        return future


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
    """The `?player=` in the caller's address. It is needed because new MCP has no sessions."""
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
            "letters, digits and hyphens. For the shared game, end it with /mcp."
        )
    return names
