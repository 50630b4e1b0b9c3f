"""How the evaluator and the benchmarks end: a status, and at most one line."""

import io
import os
import signal
import sys
from collections.abc import Callable

from lantern.common.text import printable
from lantern.errors import LanternError

SOME_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def run_command(command: Callable[[], int]) -> int:
    """The exit status of a command, with an error or an interruption told in one line."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not Unicode
    try:
        return command()
    except LanternError as error:
        print(f"evaluation: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to resume.", file=sys.stderr)
        return INTERRUPTED
