"""The calls to one player's game take turns in a thread, so that the server stays responsive."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Generic, TypeVar

from lantern.engine.jobs import Report
from lantern.errors import LanternError
from lantern.server.session import Session

T = TypeVar("T")


class _Search(Generic[T]):
    """A long job that leaves the game as it is, and so can be stopped at any time."""

    future: "Future[T]"

    def __init__(self, session: Session, key: object, job: Callable[[Report], T]) -> None:
        self.key, self.listeners = key, list[Report]()
        self._session, self._job = session, job
        self._mark: object = None
        self._lock = threading.Lock()
        self._running = self._stopped = False

    def run(self) -> T:
        game = self._session.game
        self._mark = self._session.mark
        try:
            with self._lock:
                self._check()
                self._running = True
            return self._job(self._report)
        finally:
            with self._lock:
                was_interrupted, self._running = self._running and self._stopped, False
            if was_interrupted:  # a signal that came just too late must not fail the next call
                with suppress(LanternError):
                    game.engine.scene()

    def stop(self) -> None:
        with self._lock:
            if self._running and not self._stopped:
                self._session.interrupt()
            self._stopped = True

    def answers(self, key: object) -> bool:
        if key != self.key:
            return False
        if self.future.done():
            return not self.future.exception() and self._mark == self._session.mark
        return not self._stopped

    def _report(self, fraction: float, message: str) -> None:
        self._check()
        for listener in list(self.listeners):
            listener(fraction, message)

    def _check(self) -> None:
        if self._stopped:
            raise LanternError("The call was cancelled.")


class Turns:
    """Its methods are called from the event loop."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._thread = ThreadPoolExecutor(1, "game")
        self._searches: list[_Search[Any]] = []
        """Those whose result no caller has been given."""
        self._last: object = None

    async def run(self, job: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._submit(job))

    async def search(self, key: object, job: Callable[[Report], T], report: Report) -> T:
        """Run a job that outlives its caller, for a later one with an equal key to collect.

        With no caller waiting it gives way to any other call. With no key it stops at once.
        """
        search = next((s for s in self._searches if key is not None and s.answers(key)), None)
        if search is None:
            search = _Search(self.session, key, job)
            search.future = self._submit(search.run)
            self._searches = [*(s for s in self._searches if s.listeners), search]
        search.listeners.append(report)
        outcome = asyncio.wrap_future(search.future)
        outcome.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            result: T = await asyncio.shield(outcome)
        except asyncio.CancelledError:
            if key is None or (len(search.listeners) == 1 and self._last is not search.future):
                search.stop()
            raise
        finally:
            search.listeners.remove(report)
        self._searches = [other for other in self._searches if other is not search]
        return result

    def close(self) -> None:
        self.session.close()
        self._thread.shutdown(wait=False)

    def _submit(self, job: Callable[[], T]) -> "Future[T]":
        def then_autosave() -> T:
            try:
                return job()
            finally:
                self.session.autosave()

        for search in self._searches:
            if not search.listeners:
                search.stop()
        future = self._thread.submit(then_autosave)
        self._last = future
        return future
