"""The real game, kept in a worker process that is rebuilt from its seed and moves if it dies."""

import contextlib
import os
import pickle
import signal
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lantern.common.game_commands import clean
from lantern.engine import jobs
from lantern.engine.characters import UnicodeText
from lantern.engine.forks import ForkBugError
from lantern.engine.jobs import Report
from lantern.engine.menu_choice import choice_in
from lantern.engine.story import Story
from lantern.engine.turn import GameTurn, Scene
from lantern.errors import LanternError
from lantern.settings import game_seed_from, is_secret

if TYPE_CHECKING:
    from lantern.engine.game import Game

T = TypeVar("T")
Job = Callable[["Game", Report], T]

_START = """
import sys
sys.path[:] = [sys.argv[1], *filter(None, sys.path)]
from lantern.engine.worker import main
main()
"""
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # one thread, so that forking is safe
    "PYTHONHASHSEED": "0",  # one hash order, so that searches repeat
    "PYTHONSAFEPATH": "1",  # or Python 3.13 looks for the working directory, which is deleted
}
_PASSED_ON = ("PYTHON", "LD_LIBRARY_PATH", "DYLD_", "LANTERN_")
_MOST_KILLS = 20
_OPENING_MOVES = 8


class _JobFailedError(Exception):
    def __init__(self, killed: bool) -> None:
        self.killed = killed
        """The worker was killed from outside, so the job is worth trying again."""


@dataclass
class _RunningJob:
    """Passes a job's progress on. A `report` that raises interrupts the job."""

    report: Report | None = None
    error: BaseException | None = None

    def goes_on_after(self, progress: list[Any]) -> bool:
        try:
            if self.report and self.error is None:
                self.report(*progress)
        except BaseException as error:
            self.error = error
        return self.error is None


class Engine:
    """One game. Not safe for two threads at once, except for `close`."""

    def __init__(self, story: Story, seed: int | None = None, old_turns: int = 0) -> None:
        """With no seed, or 0, the game uses Jericho's own seed for the story.

        The first `old_turns` turns, of which the opening is one, are typed as Lantern 0.3.0 typed
        them. This lets a game that was stored by that release or an earlier one be replayed.
        """
        self.story, self.old_turns = story, old_turns
        self._seed = game_seed_from(seed) if seed else None
        self._moves: list[str] = []
        self._worker: subprocess.Popen[bytes] | None = None
        self._modules: list[str] = []
        """The modules outside Lantern that jobs have come from. A new worker imports them."""
        self._closed = False
        facts = self.run(
            jobs.facts,
            f"The story {story.name!r} crashes the emulator as it starts. "
            "The file may be damaged: fetch it again.",
        )
        self.seed, self.max_score, self.opening = facts.seed, facts.max_score, facts.opening
        self._longest_command = facts.longest_command
        self.turn = self.opening

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """The worker's process id, while there is one."""
        return self._worker.pid if self._worker else None

    def play(self, command: str) -> GameTurn:
        """Play one command. One that is refused leaves the game as it was."""
        line = self.checked(command)
        try:
            self.turn = self.run(partial(jobs.play, [line]), _breaks(line))
        except ForkBugError:
            self._stop()  # the worker may have made the move, which is not being counted
            raise
        self._moves.append(line)
        if len(self._moves) <= _OPENING_MOVES:  # the story may have opened with a question
            self._longest_command = self.run(jobs.facts).longest_command
        self.max_score = self.turn.max_score
        return self.turn

    def peek(self, command: str) -> GameTurn:
        """What `play` would return."""
        line = self.checked(command)
        turn = self.run(partial(jobs.peek, line), _breaks(line))
        if turn is None:
            raise LanternError(_breaks(line))
        return turn

    def scene(self) -> Scene:
        return self.run(jobs.scene)

    def checked(self, command: str) -> str:
        """The command as it would be typed, if it can be played now."""
        if self.turn.game_over:
            raise LanternError("GAME OVER: the game has ended. Call new_game to play again.")
        is_old = len(self._moves) + 1 < self.old_turns
        accented = () if command.isascii() or is_old else self._accented_words
        line = clean(command, self._longest_command, accented)
        if self.turn.in_menu:
            choice_in(line, self.turn.menu_entries)  # which refuses a choice that is not on offer
        return line

    @cached_property
    def _accented_words(self) -> tuple[str, ...]:
        return UnicodeText(self.story.data).accented_words()

    def rewind(self, moves_kept: int) -> GameTurn:
        """Go back to the position after this many moves. The search keeps what it knows."""
        del self._moves[moves_kept:]
        if self._worker and self.run(partial(jobs.rewind, moves_kept)) is None:
            self._stop()
        self.turn = self.run(partial(jobs.play, []))
        self.max_score = self.turn.max_score
        self._longest_command = self.run(jobs.facts).longest_command
        return self.turn

    def run(self, job: Job[T], failure: str = "", report: Report | None = None) -> T:
        """Run a picklable job in the worker. `failure` is the error to give if it crashes."""
        module = getattr(job, "func", job).__module__
        if not module.startswith("lantern.") and module not in self._modules:
            self._modules.append(module)
            self._stop()
        running = _RunningJob(report)
        for _ in range(_MOST_KILLS):
            if self._closed:
                raise LanternError("This game has been closed. Start a new one.")
            try:
                if self._worker is None:
                    self._start()
                result: T = self._exchange(job, running)
            except _JobFailedError as error:
                if not error.killed or running.error:
                    break
            else:
                return result
        raise running.error or LanternError(
            failure or "The emulator failed. The game is unchanged: try again."
        )

    def pause(self) -> None:
        """End the worker. The next job rebuilds it."""
        self._stop()

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _start(self) -> None:
        package_folder = Path(__file__).resolve().parents[2]
        needed = {k: v for k, v in os.environ.items() if k.startswith(_PASSED_ON)}
        inherited = {k: v for k, v in needed.items() if not is_secret(k)}
        try:
            folder = tempfile.TemporaryDirectory()  # the confined worker could not delete its own
        except OSError as error:
            raise _cannot_start(str(error.strerror)) from None
        with folder as scratch:
            places = {"TMPDIR": scratch, "PYTHONUSERBASE": site.getuserbase()}
            self._worker = subprocess.Popen(
                [sys.executable, "-c", _START, str(package_folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**inherited, **_ENVIRONMENT, **places},
                start_new_session=True,
            )
            opening = self.story, self._seed, self.old_turns, self._modules
            self._exchange(partial(jobs.play, self._moves), _RunningJob(), opening)

    def _exchange(self, job: Job[Any], running: _RunningJob, *first: object) -> Any:
        try:
            kind, value = self._ask(*first, job)
            while kind == "progress":
                kind, value = self._ask(running.goes_on_after(value))
        except BaseException:
            self._stop()  # otherwise its late answer would be mistaken for the next job's
            raise
        if kind == "no room":
            self._stop()
            raise _cannot_start(value)
        if kind == "refused":
            raise LanternError(value)
        if kind == "bug":
            raise ForkBugError(value)
        if kind != "result":
            raise _JobFailedError(killed=False)
        return value

    def _ask(self, *requests: object) -> tuple[str, Any]:
        worker = self._worker
        if worker is None or worker.stdin is None or worker.stdout is None:
            raise _JobFailedError(killed=True)
        data = b"".join(map(pickle.dumps, requests))
        try:
            worker.stdin.write(data)
            worker.stdin.flush()
            line = worker.stdout.readline(jobs.MAX_BYTES)
        except (OSError, ValueError):
            line = b""
        if not line:
            raise _JobFailedError(killed=self._stop() == -signal.SIGKILL)
        try:
            kind, value = jobs.decode(line, self._modules)
        except (ValueError, TypeError, KeyError, RecursionError) as fault:
            raise _JobFailedError(killed=False) from fault
        return kind, value

    def _stop(self) -> int | None:
        worker, self._worker = self._worker, None
        if worker is None:
            return None
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)
        for pipe in (worker.stdin, worker.stdout):
            with contextlib.suppress(OSError):
                if pipe:
                    pipe.close()
        return worker.wait()


def _cannot_start(cause: str) -> LanternError:
    return LanternError(
        f"The game cannot start, because the temporary folder cannot be written to ({cause}). "
        "Free some space there, or set TMPDIR to another folder."
    )


def _breaks(line: str) -> str:
    return (
        f"{line!r} crashes or hangs this story, so it was not played. "
        "The game is unchanged: try other words."
    )
