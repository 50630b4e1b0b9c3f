"""From a command's flags to its trials: the one way in which a sweep is planned and played."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path

from rich.console import Console
from rich.prompt import Confirm

from evaluation.output.terminal import plain, show_trial
from evaluation.planning import plan
from evaluation.planning.suites import find_stories
from evaluation.records import Trial
from evaluation.running.sweep import sweep
from evaluation.running.trial import TrialOutput
from lantern.common.text import count
from lantern.errors import LanternError
from lantern.settings import Settings, load_settings

DEFAULT_GAME, DEFAULT_TRIALS = "lostpig", 5


def settings_for(flags: Namespace) -> Settings:
    return load_settings(
        games_dir=flags.games_dir,
        llm_base_url=flags.base_url,
        llm_max_calls=flags.max_calls,
        llm_max_tokens=flags.max_tokens,
    )


def variants_in(flags: Namespace) -> plan.Variants:
    return plan.Variants(*(getattr(flags, field.name) for field in fields(plan.Variants)))


def jobs_for(
    entered: Sequence[plan.Participant], flags: Namespace, settings: Settings
) -> list[plan.Job]:
    return plan.plan(
        entered,
        find_stories(flags.game or [settings.game or DEFAULT_GAME], settings),
        plan.trial_seeds(flags.seed, flags.trials or DEFAULT_TRIALS),
        settings,
        max_steps=flags.max_steps,
        time_limit=flags.time_limit,
        verbose=flags.verbose,
    )


def play(
    jobs: Sequence[plan.Job],
    folder: Path,
    flags: Namespace,
    settings: Settings,
    keep: Callable[[Trial], object] = lambda trial: None,
) -> list[Trial]:
    """Play what the folder lacks, telling first what that may cost, and then of each trial."""
    console = Console(stderr=True)

    def tell(output: TrialOutput) -> None:
        keep(output.trial)
        if flags.verbose:
            console.print(plain(output.printed), soft_wrap=True)
        show_trial(output.trial, console)

    console.print(plain(f"Trials: {len(jobs)}, kept in {folder}"), soft_wrap=True)
    return sweep(
        jobs,
        folder,
        settings,
        workers=flags.workers,
        cluster=flags.dask,
        retry_failed=flags.retry_failed,
        console=console,
        before=lambda todo: _state_cost(todo, settings, console, must_ask=not flags.yes),
        on_trial=tell,
    )


def _state_cost(
    jobs: Sequence[plan.Job], settings: Settings, console: Console, must_ask: bool
) -> None:
    setups = [job.setup for job in jobs if job.setup.entrant.model]
    if not setups:
        return
    caps = [plan.model_caps(setup.entrant, setup.max_steps, settings) for setup in setups]
    calls, tokens = map(sum, zip(*caps, strict=True))
    names = ", ".join(dict.fromkeys(str(setup.entrant.model) for setup in setups))
    cost = (
        f"{count(len(setups), 'run')} with {names}: at most {calls:,} calls and {tokens:,} tokens "
        "in all. --max-calls and --max-tokens cap each run."
    )
    console.print(plain(cost), soft_wrap=True)
    try:
        agreed = not must_ask or (sys.stdin.isatty() and Confirm.ask("Go on?", console=console))
    except EOFError:
        agreed = False
    if not agreed:
        raise LanternError("Nothing was sent. To agree to that cost, add --yes.")
