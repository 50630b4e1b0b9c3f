"""The agent as the course's grader loads it. The loop itself is lantern/agent/loop.py."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lantern.envfile import shield_fastmcp

shield_fastmcp()

# ruff: noqa: E402
from fastmcp import Client

from lantern.agent.records import Step, Summary
from lantern.agent.trace import new_trace_path
from lantern.errors import LanternError
from lantern.llm.client import make_model
from lantern.llm.model import Prompt
from lantern.policies.table import HOW_TO_ADD_A_MODEL
from lantern.run import Run
from lantern.settings import COURSE_MODEL, Settings, game_seed_from, load_settings, notices
from lantern.views.terminal import Transcript

LLM_MODEL = COURSE_MODEL
"""The model, unless the LLM_MODEL setting names another."""


@dataclass
class RunResult:
    """The course's record of a run. A score that the story does not reveal has to be 0 here."""

    final_score: int
    max_score: int
    moves: int
    locations_visited: set[str]
    game_completed: bool
    error: str | None = None
    history: list[tuple[str, str, str]] = field(default_factory=list)


class StudentAgent:
    """Plays through a connected client. Afterwards `summary` and `trace_path` tell the rest."""

    def __init__(self) -> None:
        self.summary: Summary | None = None
        self.trace_path: Path | None = None

    async def run(
        self, client: Client[Any], game: str, max_steps: int, seed: int, verbose: bool = False
    ) -> RunResult:
        """Play up to `max_steps` moves. `error` is set only if there is no result to report."""
        self.summary = self.trace_path = None
        transcript = Transcript(verbose=verbose, quiet=not verbose)
        history: list[tuple[str, str, str]] = []
        run, error = None, None
        try:
            settings = _settings()
            model, trace = make_model(settings), new_trace_path(settings.trace_dir, game)
            transcript.before(settings, has_model=model is not None, notices=notices())
            run = Run(client, settings, model=model, max_moves=max_steps, seed=seed, trace=trace)
            async with aclosing(run.events()) as events:
                async for event in events:
                    if isinstance(event, Step) and event.move:
                        history.append((event.thought, event.move.action, event.move.text))
                    transcript.show(event)
            transcript.after(run.trace)
        except Exception as problem:  # whatever went wrong, points already won are a result
            error = str(problem) if isinstance(problem, LanternError) else repr(problem)
            transcript.notice(error)
        if run is None or run.summary is None:
            return RunResult(0, 0, 0, set(), game_completed=False, error=error)
        self.summary = summary = run.summary
        self.trace_path = run.trace.path if run.trace and not run.trace.problem else None
        return RunResult(
            final_score=summary.score or 0,
            max_score=summary.max_score or 0,
            moves=summary.moves,
            locations_visited=set(summary.rooms),
            game_completed=summary.stop_reason in ("won", "game_over"),
            error=None if history else summary.error or error,
            history=history,
        )


def call_llm(prompt: str, system_prompt: str, seed: int, max_tokens: int = 300) -> str:
    """One reply from the configured model, at temperature 0."""
    model = make_model(_settings())
    if model is None:
        raise LanternError(f"No model is configured. {HOW_TO_ADD_A_MODEL}")
    request = Prompt(system=system_prompt, user=prompt, max_tokens=max_tokens)
    with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running an event loop
        reply = thread.submit(asyncio.run, model.complete(request, game_seed_from(seed)))
        return reply.result().text


def _settings() -> Settings:
    settings = load_settings()
    is_set = "llm_model" in settings.model_fields_set
    return settings if is_set else settings.model_copy(update={"llm_model": LLM_MODEL})
