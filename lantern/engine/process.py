"""The real game, kept in a worker process that is rebuilt from its seed and moves if it dies."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lantern.common.game_commands import clean
from lantern.engine import jobs
from lantern.engine.forks import ForkBugError
from lantern.engine.jobs import Report
from lantern.engine.menu_choice import choice_in
from lantern.engine.story import Story
from lantern.engine.turn import Scene, Turn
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
_MOST_KILLS = 20
_OPENING_MOVES = 8


class _WorkerDiedError(Exception):
    def __init__(self, killed: bool) -> None:
        self.killed = killed
        """From outside, and so through no fault of the job's."""


class Engine:
    """One game. Not safe for two threads at once, except for `close`."""

    def __init__(self, story: Story, seed: int | None = None) -> None:
        """With no seed, or 0, the dice are Jericho's own for the story (which may be seed 0)."""
        self.story = story
        self._seed = game_seed_from(seed) if seed else None
        self._moves: list[str] = []
        self._worker: subprocess.Popen[bytes] | None = None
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

    def play(self, command: str) -> Turn:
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

    def peek(self, command: str) -> Turn:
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
        line = clean(command, self._longest_command)
        if self.turn.in_menu:
            choice_in(line, self.turn.menu_entries)  # which refuses a choice that is not on offer
        return line

    def run(self, job: Job[T], failure: str = "", report: Report | None = None) -> T:
        """Run a picklable job beside the game. If it kills the worker, raise `failure`."""
        for _ in range(_MOST_KILLS):
            if self._closed:
                raise LanternError("This game has been closed. Start a new one.")
            try:
                if self._worker is None:
                    self._start()
                result: T = self._exchange(job, report)
            except _WorkerDiedError as death:
                if not death.killed:
                    break
            else:
                return result
        raise LanternError(failure or "The emulator failed. The game is unchanged: try again.")

    def interrupt(self) -> None:
        """End the job under way in another thread, which then raises. The game is kept."""
        if worker := self._worker:
            _signal_group(worker, signal.SIGTERM)

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _start(self) -> None:
        package_folder = Path(__file__).resolve().parents[2]
        inherited = {k: v for k, v in os.environ.items() if not is_secret(k)}
        self._worker = subprocess.Popen(
            [sys.executable, "-c", _START, str(package_folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**inherited, **_ENVIRONMENT},
            start_new_session=True,
        )
        self._exchange(partial(jobs.play, self._moves), None, (self.story, self._seed))

    def _exchange(self, job: Job[Any], report: Report | None, *first: object) -> Any:
        worker = self._worker
        if worker is None or worker.stdin is None or worker.stdout is None:
            raise _WorkerDiedError(killed=True)
        try:
            worker.stdin.write(b"".join(pickle.dumps(message) for message in (*first, job)))
            worker.stdin.flush()
            while (answer := pickle.load(worker.stdout))[0] == "progress":
                if report:
                    report(*answer[1])
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise _WorkerDiedError(killed=self._stop() == -signal.SIGKILL) from None
        except BaseException:
            self._stop()  # its answer, when it came, would be taken for the next job's
            raise
        if answer[0] == "bug":
            raise answer[1]
        return answer[1]

    def _stop(self) -> int | None:
        worker, self._worker = self._worker, None
        if worker is None:
            return None
        _signal_group(worker, signal.SIGKILL)
        for pipe in (worker.stdin, worker.stdout):
            with contextlib.suppress(OSError):
                if pipe:
                    pipe.close()
        return worker.wait()


def _signal_group(worker: "subprocess.Popen[bytes]", number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(worker.pid, number)


def _breaks(line: str) -> str:
    return (
        f"{line!r} crashes or hangs this story, so it was not played. "
        "The game is unchanged: try other words."
    )
