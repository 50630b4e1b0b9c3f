"""The process that holds the real game. It runs the jobs that arrive on its standard input."""

import compileall
import errno
import importlib
import os
import pickle
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lantern.engine import jobs
from lantern.engine.confinement import confine
from lantern.engine.forks import allow_cpu
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.engine.turn import HaltedError
from lantern.errors import LanternError

_OPENING_SECONDS = 5.0
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Interrupted(BaseException):
    """Raised by `report` when the server no longer wants the job done."""


def main() -> None:
    """Serve until the pipe closes."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")

    def send(kind: str, value: object) -> None:
        answers.write(jobs.encode([kind, value]))
        answers.flush()

    def report(fraction: float, message: str) -> None:
        send("progress", [fraction, message])
        if not pickle.load(requests):
            raise _Interrupted

    try:
        story, seed, old_turns, modules = pickle.load(requests)
        try:
            _isolate()
            _prepare_imports(modules)
            allow_cpu(_OPENING_SECONDS)
            game = Game(story, seed, lambda file: confine([file]), old_turns)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            pickle.load(requests)
            return send("no room", error.strerror)
        while True:
            allow_cpu(0)
            job: Callable[[Game, Report], Any] = pickle.load(requests)
            try:
                send("result", job(game, report))
            except _Interrupted:
                send("interrupted", None)
            except LanternError as error:
                send("refused", str(error))
            except HaltedError:
                os._exit(1)
            except (EOFError, BrokenPipeError):
                raise
            except Exception:
                send("bug", traceback.format_exc())
    except (EOFError, BrokenPipeError):
        os.killpg(0, signal.SIGKILL)  # this process, and any fork still at work
    except Exception:
        send("bug", traceback.format_exc())


def _prepare_imports(modules: list[str]) -> None:
    """Import and compile now. Once confined, the worker cannot read or write those files."""
    for module in modules:
        importlib.import_module(module)
    search = Path(__file__).parents[1] / "search"
    if os.access(search, os.W_OK) and not sys.dont_write_bytecode:
        compileall.compile_dir(search, quiet=2)


def _isolate() -> None:
    """Frotz prints to descriptor 1, and `save` and `restore` use the working directory."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    folder = tempfile.mkdtemp()
    os.chdir(folder)
    os.rmdir(folder)
    sys.path[:] = [entry for entry in sys.path if os.path.isabs(entry)]
