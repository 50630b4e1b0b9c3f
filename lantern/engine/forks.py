"""Running work in a copy of this process, where it cannot disturb the real game."""

import gc
import mmap
import os
import pickle
import signal
import traceback
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

HANG_SECONDS = 2.0
"""CPU time after which a command counts as hung. The slowest real turns take 50 ms."""

_NOTE_BYTES = 256
_own_note: "Note | None" = None


class ForkDiedError(Exception):
    """The emulator crashed or hung in a fork. `command` is the last that it announced."""

    def __init__(self, command: str) -> None:
        super().__init__(command)
        self.command = command


class ForkBugError(Exception):
    """The work raised an exception: a fault of Lantern's, not of the story's."""


def allow_cpu(seconds: float = HANG_SECONDS) -> None:
    """Have the kernel end this process after so much more CPU time; 0 lifts the limit.

    A Python signal handler could not do it: it never runs while Frotz is looping.
    """
    if _own_note and _own_note.is_cancelled:
        os._exit(0)
    signal.setitimer(signal.ITIMER_PROF, seconds)


class Note:
    """Memory shared with the parent, where a fork writes each command before typing it."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, _NOTE_BYTES + 1)

    @property
    def is_cancelled(self) -> bool:
        return bool(self._memory[_NOTE_BYTES])

    def cancel(self) -> None:
        self._memory[_NOTE_BYTES] = 1

    def write(self, command: str) -> None:
        line = command.encode()[: _NOTE_BYTES - 1] + b"\n"
        self._memory[: len(line)] = line

    def read(self) -> str:
        return self._memory[:_NOTE_BYTES].partition(b"\n")[0].strip(b"\0").decode(errors="ignore")


class Fork(Generic[T]):
    """Starts `work` at once in a child process. Only for a process with a single thread."""

    def __init__(self, work: Callable[[Note], T]) -> None:
        self._note = Note()
        self._reader, writer = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                self._run(work, writer)
            finally:
                os._exit(0)
        os.close(writer)

    def _run(self, work: Callable[[Note], T], writer: int) -> None:
        global _own_note
        _own_note = self._note
        # The worker's pipes must close when it dies, and a write to a dead parent must fail.
        os.closerange(3, writer)
        os.closerange(writer + 1, 256)
        gc.disable()  # a collection would touch, and so copy, every page of the parent
        allow_cpu()
        outcome: T | ForkBugError
        try:
            outcome = work(self._note)
        except Exception:
            outcome = ForkBugError(traceback.format_exc())
        allow_cpu(0)
        with open(writer, "wb") as pipe:
            pickle.dump(outcome, pipe, pickle.HIGHEST_PROTOCOL)

    def result(self) -> T:
        """Wait for the work, and return what it returned."""
        with open(self._reader, "rb") as pipe:
            data = pipe.read()
        if os.waitpid(self._pid, 0)[1] or not data:
            raise ForkDiedError(self._note.read())
        outcome: T | ForkBugError = pickle.loads(data)
        if isinstance(outcome, ForkBugError):
            raise outcome
        return outcome

    def cancel(self) -> None:
        """The fork ends at its next `allow_cpu`. A confined process may not signal another."""
        self._note.cancel()
        os.close(self._reader)
        os.waitpid(self._pid, 0)


def in_fork(work: Callable[[], T], otherwise: T) -> T:
    """The result of `work`, or `otherwise` if the emulator crashes or hangs on it."""
    try:
        return Fork(lambda _: work()).result()
    except ForkDiedError:
        return otherwise
