"""Run the calls to one game one at a time in a thread, so that the server stays responsive."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from lantern.engine.jobs import Report
from lantern.errors import LanternError
from lantern.server.playthrough import Playthrough
from lantern.server.session import Session

T = TypeVar("T")
SearchJob = Callable[[Playthrough, Report], T]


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
