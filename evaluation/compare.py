"""Compare two versions of Lantern on the same games and seeds, with no model.

Each version is a folder or a git revision. Trials are kept by the hash of the playing code, so the
same command resumes, and a version that has been measured is not played again.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from evaluation.cli.command import SOME_FAILED, run_command
from evaluation.cli.options import add_sweep_options
from evaluation.evaluate import PIPED_WIDTH
from evaluation.output.terminal import plain, show_summary, show_trial
from evaluation.planning import plan
from evaluation.planning.suites import TUNED_GAMES, find_stories
from evaluation.planning.versions import find_version
from evaluation.records import Trial
from evaluation.running.machine import cores
from evaluation.running.sweep import RUNS, sweep
from evaluation.scoring.summary import summarise
from lantern.errors import LanternError
from lantern.settings import PROJECT_DIR, Settings, load_settings

QUICK_EFFORT = 0.2


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m evaluation.compare", description=__doc__)
    parser.add_argument("old", help="the baseline, such as HEAD")
    parser.add_argument("new", help="such as . for the files as they are")
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"effort {QUICK_EFFORT}, a trial on each core: about 15 minutes on 2 cores",
    )
    parser.add_argument(
        "--run-dir", type=Path, default=RUNS / "compare", metavar="DIR", help="keeps the trials"
    )
    add_sweep_options(parser, game="jericho33", trials=1, models=False)
    return parser


def compare(arguments: argparse.Namespace) -> int:
    console, progress = (
        Console(width=None if sys.stdout.isatty() else PIPED_WIDTH),
        Console(stderr=True),
    )
    settings = load_settings(None, games_dir=arguments.games_dir, **plan.NO_MODEL)
    old, new = (_entry(word, arguments, settings) for word in (arguments.old, arguments.new))
    if old.entrant.code == new.entrant.code:
        console.print("The two have the same playing code, so there is nothing to measure.")
        return 0
    jobs = plan.plan(
        [old, new],
        find_stories(arguments.game or ["jericho33"], settings),
        plan.trial_seeds(arguments.seed, arguments.trials),
        settings,
        max_steps=arguments.max_steps,
        time_limit=arguments.time_limit,
    )
    names = {old.entrant.code: arguments.old, new.entrant.code: arguments.new}
    trials = sweep(
        jobs,
        arguments.run_dir,
        settings,
        workers=arguments.workers or (cores() if arguments.quick else None),
        cluster=arguments.dask,
        retry_failed=arguments.retry_failed,
        console=progress,
        on_trial=lambda played: show_trial(_named(played.trial, names), progress),
    )
    for is_tuned, title in ((True, "Games used in tuning"), (False, "Games not used in tuning")):
        if chosen := [t for t in trials if (t.setup.game in TUNED_GAMES) == is_tuned]:
            console.print(
                plain(f"\n{title}. Points from repeating a command are left out.", "bold")
            )
            show_summary(summarise([_named(t, names).without_repeats() for t in chosen]), console)
    return 0 if all(trial.outcome == "finished" for trial in trials) else SOME_FAILED


def _entry(word: str, arguments: argparse.Namespace, settings: Settings) -> plan.Entry:
    """Every version is entered under one name, so that its code alone finds its trials."""
    version = find_version(word, PROJECT_DIR, RUNS / "versions")
    entry, *more = plan.entries(
        replace(version, name="lantern"),
        settings,
        arguments.policy or ["explorer"],
        arguments.lookahead or ["search"],
        arguments.effort or [QUICK_EFFORT if arguments.quick else 1.0],
        arguments.read_code or [False],
    )
    if more:
        raise LanternError(
            "Give one value each to --policy, --lookahead, --effort and --read-code."
        )
    return entry


def _named(trial: Trial, names: dict[str, str]) -> Trial:
    entrant = trial.setup.entrant
    entrant = entrant.model_copy(update={"name": names[entrant.code]})
    return trial.model_copy(update={"setup": trial.setup.model_copy(update={"entrant": entrant})})


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    return run_command(lambda: compare(arguments))


if __name__ == "__main__":
    sys.exit(main())
