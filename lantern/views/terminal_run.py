"""Watching a run in a terminal: quietly for the grader, and in full for `lantern play`."""

import asyncio
import signal
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, aclosing, contextmanager

from lantern.agent.tools import Progress
from lantern.errors import LanternError
from lantern.llm.model import Notice
from lantern.run import Run
from lantern.settings import notices
from lantern.views.terminal import ProgressBar, Transcript


class Terminal:
    """Shows a run's events. If `interactive`, with a progress bar, and Ctrl-C stops the run."""

    def __init__(self, verbose: bool, interactive: bool = False) -> None:
        self._transcript = Transcript(verbose=verbose, quiet=not (verbose or interactive))
        self._interactive = interactive
        self._bar: ProgressBar | None = None

    async def watch(self, run: Run) -> None:
        transcript = self._transcript
        transcript.before(run.settings, has_model=run.model is not None, notices=notices())
        with ExitStack() as stack:
            if self._interactive:
                stack.enter_context(_stopping_on_interrupt(run))
            if self._interactive and not run.settings.asks_at_terminal:  # it would erase typing
                self._bar = stack.enter_context(ProgressBar(transcript.console, run.max_moves))
            async with aclosing(run.events()) as events:
                async for event in events:
                    if self._bar:
                        self._bar.show(event)
                    transcript.show(event)
        transcript.after(run.trace)

    def show_progress(self, progress: Progress) -> None:
        if self._bar:
            self._bar.rehearsing(progress)

    def show_notice(self, notice: Notice) -> None:
        self._transcript.model_notice(notice)

    def show_error(self, problem: Exception) -> None:
        """Print our own errors in a line, and bugs in full. If interactive, raise instead."""
        if self._interactive:
            raise problem
        is_ours = isinstance(problem, LanternError)
        trace = "".join(traceback.format_exception(problem))
        self._transcript.notice(str(problem) if is_ours else trace)


@contextmanager
def _stopping_on_interrupt(run: Run) -> Iterator[None]:
    """The first Ctrl-C ends the run with its summary; a second does not wait for that."""
    loop = asyncio.get_running_loop()

    def interrupted() -> None:
        run.stop()
        loop.remove_signal_handler(signal.SIGINT)

    loop.add_signal_handler(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        loop.remove_signal_handler(signal.SIGINT)
