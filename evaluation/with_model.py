"""Play a few games with a model and without one, and print a Markdown table for a report.

The model is the course's unless --model or LLM_MODEL names another. The most that it can cost is
shown first, and nothing is sent until you agree.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.prompt import Confirm

from evaluation.cli.command import SOME_FAILED, run_command
from evaluation.cli.options import add_sweep_options, up_to
from evaluation.files import check_writable, replace_file
from evaluation.output.run_table import as_markdown
from evaluation.output.terminal import plain, show_trial
from evaluation.planning import plan
from evaluation.planning.submissions import from_folder
from evaluation.planning.suites import find_stories
from evaluation.running.sweep import folder_for, sweep
from lantern.common.text import count, printable
from lantern.errors import LanternError
from lantern.settings import DEFAULT_MAX_CALLS, PROJECT_DIR, Settings, load_settings

GAMES = "lostpig,zork1,detective"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m evaluation.with_model", description=__doc__)
    for flag, meaning in (
        ("--max-calls", f"model calls in one run (default: LLM_MAX_CALLS, {DEFAULT_MAX_CALLS})"),
        ("--max-tokens", "tokens in one run, sent and received (default: LLM_MAX_TOKENS)"),
    ):
        parser.add_argument(flag, type=up_to(int, 10**9), metavar="N", help=meaning)
    parser.add_argument("-y", "--yes", action="store_true", help="agree to the cost unasked")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write the table here too"
    )
    add_sweep_options(parser, game=GAMES, trials=1)
    return parser


def with_model(arguments: argparse.Namespace) -> int:
    console = Console(stderr=True)
    settings = load_settings(
        games_dir=arguments.games_dir,
        llm_model=arguments.model[0] if arguments.model else None,
        llm_base_url=arguments.base_url,
        llm_max_calls=arguments.max_calls,
        llm_max_tokens=arguments.max_tokens,
    )
    if not settings.has_model:
        raise LanternError("There is no model. Set HF_TOKEN or give --base-url (docs/models.md).")
    if arguments.output:
        check_writable(arguments.output)
    jobs = plan.plan(
        _line_up(arguments, settings),
        find_stories(arguments.game or [GAMES], settings),
        plan.trial_seeds(arguments.seed, arguments.trials),
        settings,
        max_steps=arguments.max_steps,
        time_limit=arguments.time_limit,
    )
    console.print(plain(_cost(jobs, settings)), soft_wrap=True)
    if not (arguments.yes or _agrees(console)):
        raise LanternError("Nothing was sent. To agree to that cost, add --yes.")
    trials = sweep(
        jobs,
        folder_for(jobs, retry_failed=arguments.retry_failed),
        settings,
        workers=arguments.workers,
        cluster=arguments.dask,
        retry_failed=arguments.retry_failed,
        console=console,
        on_trial=lambda played: show_trial(played.trial, console),
    )
    text = "\n".join(map(printable, as_markdown(trials).split("\n")))
    print(text, end="")
    if arguments.output:
        replace_file(arguments.output, text)
    return 0 if all(trial.outcome == "finished" for trial in trials) else SOME_FAILED


def _line_up(arguments: argparse.Namespace, settings: Settings) -> list[plan.Entry]:
    lantern = from_folder(PROJECT_DIR, "lantern")
    alike = (
        arguments.lookahead or [settings.lookahead],
        arguments.effort or [settings.search_effort],
        arguments.read_code or [settings.read_code],
    )
    entered = plan.entries(lantern, load_settings(None, **plan.NO_MODEL), ["explorer"], *alike)
    if len(entered) > 1:
        raise LanternError("Give one value each to --lookahead, --effort and --read-code.")
    for chosen in plan.for_each_model(settings, arguments.model or ()):
        entered += plan.entries(lantern, chosen, arguments.policy or ["react"], *alike)
    return entered


def _cost(jobs: Sequence[plan.Job], settings: Settings) -> str:
    models = [job.setup.entrant.model for job in jobs if job.setup.entrant.model]
    calls, tokens = settings.llm_max_calls, settings.llm_max_tokens
    assert calls is not None and tokens is not None  # no flag or variable can lift a cap
    return (
        f"{count(len(models), 'run')} with {', '.join(dict.fromkeys(models))}: at most "
        f"{len(models) * calls:,} calls and {len(models) * tokens:,} tokens in all. Each run is "
        f"capped at {calls:,} calls (--max-calls) and {tokens:,} tokens (--max-tokens), and goes "
        "on without the model if it reaches either."
    )


def _agrees(console: Console) -> bool:
    try:
        return sys.stdin.isatty() and Confirm.ask("Go on?", console=console, default=False)
    except EOFError:
        return False


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    return run_command(lambda: with_model(arguments))


if __name__ == "__main__":
    sys.exit(main())
