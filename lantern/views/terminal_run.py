"""A run shown in a terminal: quietly for the grader, and in full for `lantern play`."""

import asyncio
import signal
from collections.abc import AsyncGenerator, Iterator
from contextlib import ExitStack, aclosing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from fastmcp import Client

from lantern.agent.loop import Loop
from lantern.agent.records import Event
from lantern.agent.trace import new_trace_path
from lantern.errors import describe
from lantern.llm.client import make_model
from lantern.run import Run
from lantern.settings import Settings, load_settings, notices
from lantern.views.terminal import ProgressBar, Transcript


class CommandLine(NamedTuple):
    """What the flags of `lantern play` ask for."""

    settings: Settings
    trace: Path


COMMAND_LINE: ContextVar[CommandLine | None] = ContextVar("command line", default=None)
"""How flags reach `StudentAgent`, whose arguments are fixed by the course."""


def current_settings(default_model: str) -> Settings:
    """The command line's settings if there is one, or else the environment's."""
    flags = COMMAND_LINE.get()
    settings = flags.settings if flags else load_settings()
    is_set = "llm_model" in settings.model_fields_set
    return settings if is_set else settings.model_copy(update={"llm_model": default_model})


class TerminalRun:
    """A `Run` with its model, its trace file and its transcript."""

    def __init__(self, loop: Loop, system_prompt: str, default_model: str, verbose: bool) -> None:
        self.run: Run | None = None
        self._loop, self._system_prompt, self._default_model = loop, system_prompt, default_model
        self._flags = COMMAND_LINE.get()
        self._transcript = Transcript(verbose=verbose, quiet=not (verbose or self._flags))

    async def events(
        self, client: Client[Any], game: str, moves: int, seed: int
    ) -> AsyncGenerator[Event, None]:
        flags, transcript = self._flags, self._transcript
        settings = current_settings(self._default_model)
        model = make_model(settings)
        transcript.before(settings, has_model=model is not None, notices=notices())
        with ExitStack() as stack:
            has_bar = flags and not settings.asks_at_terminal  # it would erase what is typed
            bar = stack.enter_context(ProgressBar(transcript.console, moves)) if has_bar else None
            self.run = run = Run(
                client,
                settings,
                model=model,
                max_moves=moves,
                seed=seed,
                trace=flags.trace if flags else new_trace_path(settings.trace_dir, game),
                on_progress=bar.rehearsing if bar else None,
                loop=self._loop,
                system_prompt=self._system_prompt,
            )
            if flags:
                stack.enter_context(_stopping_on_interrupt(run))
            async with aclosing(run.events()) as events:
                async for event in events:
                    yield event
                    if bar:
                        bar.show(event)
                    transcript.show(event)
        transcript.after(run.trace)

    def report(self, problem: Exception) -> None:
        """Say what went wrong. The command line has its own way with errors, so gets it back."""
        if self._flags:
            raise problem
        self._transcript.notice(describe(problem))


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
