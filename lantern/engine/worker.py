"""The process that holds the real game. It runs the jobs that arrive on its standard input."""

import os
import pickle
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from typing import Any

from lantern.engine.forks import ForkBugError, allow_cpu
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.engine.turn import HaltedError

_OPENING_SECONDS = 5.0


def main() -> None:
    """Serve until the pipe closes."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _isolate()

    def send(kind: str, value: object) -> None:
        pickle.dump((kind, value), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()

    def report(fraction: float, message: str) -> None:
        send("progress", (fraction, message))

    try:
        allow_cpu(_OPENING_SECONDS)
        game = Game(*pickle.load(requests))
        while True:
            allow_cpu(0)
            job: Callable[[Game, Report], Any] = pickle.load(requests)
            try:
                send("result", job(game, report))
            except HaltedError:
                os._exit(1)
            except BrokenPipeError:
                raise
            except Exception:
                send("bug", ForkBugError(traceback.format_exc()))
    except (EOFError, BrokenPipeError):
        os.killpg(0, signal.SIGKILL)  # this process, and any fork still at work
    except Exception:
        send("bug", ForkBugError(traceback.format_exc()))


def _isolate() -> None:
    """Frotz prints to descriptor 1, and `save` and `restore` use the working directory."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    folder = tempfile.mkdtemp()
    os.chdir(folder)
    os.rmdir(folder)
    sys.path[:] = [entry for entry in sys.path if os.path.isabs(entry)]
