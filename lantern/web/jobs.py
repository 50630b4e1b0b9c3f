"""Run one job at a time in the background, and let any number of pages follow it."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from lantern.agent.tools import Progress
from lantern.errors import LanternError
from lantern.web import wording

Job = Callable[[], Awaitable[None]]

_FRAME_SECONDS = 0.1


class JobRunner:
    """`begin` starts a job, and `changes` follows it to its end. It goes on if no one follows."""

    def __init__(self) -> None:
        self.activity = ""
        self.is_lent = False
        """Whether the agent has the game, so that the job may last a long time."""
        self.progress: Progress | None = None
        self.problem = ""
        self.notices: list[str] = []
        self.last_active = time.monotonic()
        self.version = secrets.token_hex(8)
        """Changes whenever there is something new to show."""
        self._job: asyncio.Task[None] | None = None
        self._stop, self._changed = asyncio.Event(), asyncio.Event()

    @property
    def busy(self) -> bool:
        return self._job is not None

    def begin(self, activity: str, job: Job, lend: bool = False) -> None:
        if self.busy:
            raise LanternError(wording.NOT_YOUR_TURN)
        self._stop.clear()
        self._on_new_job()
        self.is_lent, self.activity, self.problem, self.notices = lend, activity, "", []
        self._job = asyncio.create_task(self._do(job))
        self._announce()

    async def turn(self) -> None:
        """Wait for any short job to end, so that quickly typed commands keep their order."""
        while self._job and not self.is_lent:
            await asyncio.wait([self._job])

    async def changes(self) -> AsyncIterator[None]:
        """Yield now, whenever there is news, and last when the job is over."""
        while self.busy:
            changed = self._changed
            yield
            await asyncio.sleep(_FRAME_SECONDS)
            await changed.wait()
        yield

    def stop(self) -> None:
        """End the present job at once. A move that was already sent is still recorded."""
        if self.busy:
            self._stop.set()
            self.activity = "Stopping"
            self._announce()

    async def halt(self) -> None:
        """Stop the present job, and wait until it has ended."""
        while self._job:
            self.stop()
            await asyncio.wait([self._job])

    async def _do(self, job: Job) -> None:
        try:
            await job()
        except LanternError as error:
            self.problem = wording.problem(error)
        except Exception:
            logging.getLogger(__name__).exception("A game failed")
            self.problem = "That failed through a fault in Lantern. The app's log has the details."
        finally:
            self.is_lent = False
            self.activity, self.progress, self._job = "", None, None
            self._announce()

    def _on_new_job(self) -> None:
        """Forget what the last job found."""

    def _progressed(self, progress: Progress) -> None:
        self.progress = progress
        self._announce()

    def _announce(self) -> None:
        self.last_active, self.version = time.monotonic(), secrets.token_hex(8)
        self._changed.set()
        self._changed = asyncio.Event()
