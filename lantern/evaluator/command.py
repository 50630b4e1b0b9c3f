"""The evaluator's commands. Evaluating a submission runs its code: see docs/evaluation.md."""

import argparse
import io
import math
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from rich.console import Console
from rich.prompt import Confirm

from lantern.common.text import count, printable
from lantern.engine.library import list_stories
from lantern.errors import LanternError
from lantern.evaluator import export, plan, submissions
from lantern.evaluator.games import SUITES, find_stories
from lantern.evaluator.records import Trial
from lantern.evaluator.storage import (
    RUNS,
    check_writable,
    folder_for,
    is_stored_run,
    older_records,
    stored_trials,
    write_output,
)
from lantern.evaluator.summary import SweepSummary, find_entrant, summarise
from lantern.evaluator.sweep import default_workers, sweep
from lantern.evaluator.tables import as_markdown, plain, show_summary, show_trial
from lantern.evaluator.trial import TrialOutput
from lantern.protocol import Lookahead
from lantern.settings import NO_MODEL, Settings, as_choice, load_settings, notices

SOME_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
DEFAULT_GAME, DEFAULT_TRIALS = "lostpig", 5
MAX_TRIALS = MAX_MOVES = 10_000
PIPED_WIDTH = 200
QUICK_EFFORT = 0.2


def evaluate(argv: Sequence[str] | None = None) -> int:
    """Play seeded trials of a submission, or of Lantern itself, and referee each one."""
    parser = _make_parser("evaluate", evaluate.__doc__)
    who = parser.add_argument_group("whom to evaluate (default: this Lantern)")
    add = who.add_mutually_exclusive_group().add_argument
    several = "folders or git revisions, such as HEAD ."
    add("-s", "--submission", action="extend", nargs="+", metavar="DIR", help=several)
    add("--submissions-dir", type=Path, metavar="DIR", help="a folder of submissions")
    add("--hf-space", metavar="ID", help="a Hugging Face Space, as user/name")
    add("--show", type=Path, nargs="+", metavar="RUN", help="report stored runs, side by side")
    who.add_argument("-r", "--reference", action="store_true", help="compare with our own agent")
    parser.add_argument("--list-games", action="store_true", help="list the stories and suites")
    parser.set_defaults(yes=True)
    flags = parser.parse_args(argv)

    def command() -> int:
        settings = _settings(flags)
        if flags.list_games:
            suites = (f"{name}: {meaning}" for name, meaning in SUITES.items())
            Console().print(plain("\n".join([*list_stories(settings), "", "Suites", *suites])))
        elif flags.show and (records := older_records(flags.show[0])):
            if flags.show[1:] or any(
                (flags.output, flags.export, flags.csv, flags.html, flags.moves)
            ):
                raise LanternError(
                    f"{flags.show[0]} is from an old benchmark, so it can only be printed as CSV. "
                    "Give it to --show by itself, and add > FILE to keep what is printed."
                )
            print(export.csv_of(records), end="")
        else:
            return _report(flags, settings)
        return 0

    return run_command(command)


def compare(argv: Sequence[str] | None = None) -> int:
    """Compare two folders, git revisions or stored runs, paired by game and seed.

    A version that has been measured is not played again. With a model, it asks before spending.
    """
    parser = _make_parser("compare", compare.__doc__)
    parser.add_argument("old", help="the baseline, such as HEAD")
    parser.add_argument("new", help="such as . for the files as they are")
    parser.add_argument("--quick", action="store_true", help=f"no model, effort {QUICK_EFFORT}")
    parser.add_argument("-y", "--yes", action="store_true", help="agree to the cost unasked")
    parser.set_defaults(run_dir=RUNS / "compare", prefers_alone=True)
    flags = parser.parse_args(argv)

    def command() -> int:
        settings, words = _settings(flags), [flags.old, flags.new]
        if any(stored := [is_stored_run(Path(word)) for word in words]):
            if not all(stored):
                raise LanternError("Give two stored runs or two versions, not one of each.")
            flags.show = [*map(Path, words)]
            return _report(flags, settings)
        if len({each.fingerprint() for each in submissions.from_words(words)}) == 1:
            print("The two have the same playing code, so there is nothing to measure.")
            return 0
        flags.submission = words
        if flags.quick:
            flags.model = flags.model or [NO_MODEL]
            flags.effort = flags.effort or [QUICK_EFFORT]
        if flags.model == [NO_MODEL] or not (flags.model or settings.has_model):
            flags.policy = flags.policy or ["explorer"]
            flags.game, flags.trials = flags.game or ["jericho33"], flags.trials or 1
            print("No model plays, so an edit to a prompt will show no effect.", file=sys.stderr)
        return _report(flags, settings)

    return run_command(command)


def with_model(argv: Sequence[str] | None = None) -> int:
    """Play a few games with a model and without one, and print Markdown for a report.

    The most that it can cost is shown first, and nothing is sent until you agree.
    """
    parser = _make_parser("with_model", with_model.__doc__)
    parser.add_argument("-y", "--yes", action="store_true", help="agree to the cost unasked")
    parser.set_defaults(trials=1, output_format=".md", adds_no_model=True)
    flags = parser.parse_args(argv)

    def command() -> int:
        settings = _settings(flags)
        flags.model = flags.model or [settings.llm_model]
        flags.policy = flags.policy or ["react"]
        flags.game = flags.game or ["lostpig", "zork1", "detective"]
        return _report(flags, settings, lambda summary, _: print(as_markdown(summary), end=""))

    return run_command(command)


def run_command(command: Callable[[], int]) -> int:
    """Run a command and return its exit status. An error or an interruption takes one line."""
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


def _settings(flags: Namespace) -> Settings:
    return load_settings(
        games_dir=flags.games_dir,
        llm_base_url=flags.base_url,
        llm_max_calls=flags.max_calls,
        llm_max_tokens=flags.max_tokens,
    )


def _tell(line: str) -> None:
    Console(stderr=True).print(plain(line), soft_wrap=True)


def _report(
    flags: Namespace,
    settings: Settings,
    show: Callable[[SweepSummary, Console], None] = show_summary,
) -> int:
    """Play a sweep or read stored ones, then show the results and write the files."""
    files = [(path, export.format_of(path, flags.output_format)) for path in flags.output]
    named = ((flags.csv, ".csv"), (flags.html, ".html"), (flags.moves, "moves"))
    files += [(path, kind) for path, kind in named if path]
    for path, _ in files:
        check_writable(path)
    if flags.export:
        check_writable(flags.export / "report.html")
    if flags.show:
        trials, folder = stored_trials(flags.show, flags.game or ()), None
    else:
        trials, folder = _play(flags, settings)
    summary = summarise(trials, flags.baseline)
    show(summary, Console(width=None if sys.stdout.isatty() else PIPED_WIDTH))
    for path, kind in files:
        write_output(path, export.render(kind, summary, path.parent, flags.prompts))
        _tell(f"Wrote {path}")
    for place in filter(None, (folder, flags.export)):
        for line in export.write_all(summary, place, flags.prompts):
            _tell(line)
    if flags.prompts and (untraced := sum(trial.trace is None for trial in trials)):
        _tell(f"Prompts come from traces, and no trace was found for {count(untraced, 'trial')}.")
    return 0 if summary.all_finished else SOME_FAILED


def _play(flags: Namespace, settings: Settings) -> tuple[list[Trial], Path]:
    if flags.protocol == "tales":
        _follow_tales(flags)
    asked = plan.Variants(*(getattr(flags, field.name) for field in fields(plan.Variants)))
    entered = [plan.reference(settings, flags.model)] if flags.reference else []
    for submission in _submissions(flags, settings):
        if flags.protocol == "tales" and not submission.is_lantern:
            raise LanternError(
                f"--protocol tales needs a copy of Lantern, and {submission.name} is not one."
            )
        entered += plan.enter(submission, settings, asked)
    if flags.baseline:
        find_entrant([each.entrant for each in entered], flags.baseline)
    jobs = plan.plan(
        entered,
        find_stories(flags.game or [settings.game or DEFAULT_GAME], settings),
        plan.trial_seeds(flags.seed, flags.trials or DEFAULT_TRIALS),
        settings,
        max_steps=flags.max_steps,
        time_limit=flags.time_limit,
        protocol=flags.protocol,
        verbose=flags.verbose,
    )
    setups = [job.setup for job in jobs]
    folder = flags.run_dir or folder_for(setups, retry_failed=flags.retry_failed)
    for line in [*notices(), f"Trials: {len(jobs)}, kept in {folder}"]:
        _tell(line)
    console = Console(stderr=True)

    def on_trial(output: TrialOutput) -> None:
        if flags.verbose:
            _tell(output.printed)
        show_trial(output.trial.without_repeats(), console)

    trials = sweep(
        jobs,
        folder,
        settings,
        workers=flags.workers,
        cluster=flags.dask,
        retry_failed=flags.retry_failed,
        console=console,
        before=lambda todo: _agree_to_cost(todo, flags, settings),
        on_trial=on_trial,
    )
    return trials, folder


def _follow_tales(flags: Namespace) -> None:
    fixed = ("policy", "lookahead", "effort", "read_code", "model_alone", "reference")
    if given := [name for name in fixed if getattr(flags, name)]:
        flag = given[0].replace("_", "-")
        raise LanternError(f"--protocol tales fixes how the model plays. Leave out --{flag}.")
    if NO_MODEL in map(str.lower, flags.model):
        raise LanternError("--protocol tales measures a model. Give --model a model's name.")
    flags.policy, flags.lookahead, flags.model_alone = ["plain"], ["none"], [True]
    flags.game = flags.game or ["tales"]


def _submissions(flags: Namespace, settings: Settings) -> list[submissions.Submission]:
    if flags.submission:
        return submissions.from_words(flags.submission)
    if flags.submissions_dir:
        return submissions.from_parent(flags.submissions_dir)
    if flags.hf_space:
        return [submissions.from_space(flags.hf_space, (RUNS / "spaces").resolve(), settings)]
    return [submissions.this_lantern("lantern")]


def _agree_to_cost(jobs: Sequence[plan.Job], flags: Namespace, settings: Settings) -> None:
    paid = [job for job in jobs if job.setup.entrant.model]
    if not paid:
        return
    caps = [plan.model_caps(job.participant, flags.max_steps, settings) for job in paid]
    calls, tokens = map(sum, zip(*caps, strict=True))
    names = ", ".join(dict.fromkeys(str(job.setup.entrant.model) for job in paid))
    at_once = min(flags.workers or default_workers(), len(jobs))
    minutes = sum(plan.likely_seconds(job, settings) for job in jobs) / at_once / 60
    _tell(
        f"{count(len(paid), 'run')} with {names}: at most {calls:,} calls and {tokens:,} tokens "
        "in all. --max-calls and --max-tokens cap each run. If every call is used and takes "
        f"{plan.LIKELY_CALL_SECONDS} s, this takes about {count(math.ceil(minutes), 'minute')}."
    )
    try:
        console = Console(stderr=True)
        agreed = flags.yes or (sys.stdin.isatty() and Confirm.ask("Go on?", console=console))
    except EOFError:
        agreed = False
    if not agreed:
        raise LanternError("Nothing was sent. To agree to that cost, add --yes.")


def _make_parser(command: str, description: str | None) -> ArgumentParser:
    """The flags that all the commands share."""
    name = f"python -m evaluation.{command}" if command == "with_model" else f"lantern {command}"
    parser = ArgumentParser(name, description=description)
    _add_sweep_options(parser)
    add = parser.add_argument_group("output").add_argument
    kinds = "write a .md, .csv, .html, .svg, .txt (transcripts) or JSON file; may be repeated"
    add("-o", "--output", type=Path, action="append", default=[], metavar="FILE", help=kinds)
    add("--csv", type=Path, metavar="FILE", help="write a CSV file with a row for each trial")
    add("--moves", type=Path, metavar="FILE", help="write a CSV file with a row for each move")
    add("--html", type=Path, metavar="FILE", help="write the report here too")
    add("--export", type=Path, metavar="DIR", help="write the reports, charts and transcripts here")
    add("--prompts", action="store_true", help="put the model's prompts in reports and transcripts")
    add(
        "--baseline",
        metavar="ENTRANT",
        help="the entrant to compare the others with (default: the first)",
    )
    add(
        "--run-dir",
        type=Path,
        metavar="DIR",
        help="keep the trials in this folder, and reuse any that it has",
    )
    add("-v", "--verbose", action="store_true", help="show each agent's own output")
    parser.set_defaults(submission=None, submissions_dir=None, hf_space=None, show=None)
    parser.set_defaults(reference=False, prefers_alone=False, adds_no_model=False)
    parser.set_defaults(output_format=".json")
    return parser


def _add_sweep_options(parser: ArgumentParser) -> None:
    what = parser.add_argument_group("what to play (lists take spaces or commas)")
    add = what.add_argument

    def add_list(*names: str, item: Callable[[str], object], metavar: str, help: str) -> None:
        def items(text: str) -> list[object]:
            return [item(word.strip()) for word in text.split(",") if word.strip()]

        nargs = "*" if item is _switch else "+"
        add(*names, type=items, action=_Gather, nargs=nargs, default=[], metavar=metavar, help=help)

    suites = f"names, paths or suites: {', '.join(SUITES)}"
    add("-g", "--game", "--games", action="extend", nargs="+", help=suites)
    rules = "tales measures a model as the TALES benchmark does (docs/benchmark.md)"
    add("--protocol", choices=("course", "tales"), default="course", help=rules)
    add("--games-dir", metavar="DIR", help="a folder of story files")
    add_list("--policy", item=as_choice, metavar="NAME", help="auto, or one of docs/agent.md")
    add_list(
        "--lookahead",
        item=_one_of(get_args(Lookahead)),
        metavar="LEVEL",
        help="none, peek or search",
    )
    add_list("--effort", item=up_to(float, 100), metavar="X", help="multiplies the search budget")
    for flag, meaning in (
        ("--read-code", "let the search read the story's code"),
        ("--model-alone", "no help from the explorer or the search"),
    ):
        add_list(flag, item=_switch, metavar="on|off", help=f"{meaning}; off,on enters both")
    models = "each is an entrant: a name, NAME@URL for a server of its own, or none"
    add_list("--model", "--models", item=str, metavar="ID", help=models)
    add("--base-url", metavar="URL", help="an OpenAI-compatible server")
    add("--max-calls", type=up_to(int, 10**9), metavar="N", help="model calls in one run")
    add("--max-tokens", type=up_to(int, 10**9), metavar="N", help="tokens in one run, in and out")
    add("-t", "--trials", type=up_to(int, MAX_TRIALS), metavar="N", help="seeds for each game")
    add("--seed", type=int, default=42, help="draws the trials' seeds (default 42)")
    moves = "the budget of moves (default 100)"
    add("-n", "--max-steps", type=up_to(int, MAX_MOVES), default=100, metavar="N", help=moves)

    how = parser.add_argument_group("how to run")
    where = how.add_mutually_exclusive_group()
    where.add_argument(
        *("-j", "--workers"),
        type=up_to(int, 256),
        metavar="N",
        help="trials at once (default: one for each core, up to 8)",
    )
    where.add_argument("--dask", metavar="ADDRESS", help="run on this Dask scheduler")
    how.add_argument(
        "--time-limit",
        type=up_to(float, 10**6),
        metavar="SECONDS",
        help="for each trial (default: to fit its moves, effort and model calls)",
    )
    how.add_argument(
        "--retry-failed", action="store_true", help="on resuming, run unfinished trials again"
    )


class _Gather(argparse.Action):
    """Gather `--flag a,b c --flag d` into one list. A bare switch means on."""

    def __call__(
        self, parser: object, namespace: object, values: Any, option_string: object = None
    ) -> None:
        given = [item for items in values for item in items] if values else [True]
        setattr(namespace, self.dest, getattr(namespace, self.dest) + given)


def _one_of(names: Sequence[str]) -> Callable[[str], str]:
    def choice(word: str) -> str:
        if (name := as_choice(word)) not in names:
            raise argparse.ArgumentTypeError(f"{word!r} is not one of {', '.join(names)}")
        return name

    return choice


def _switch(word: str) -> bool:
    return _one_of(("off", "on"))(word) == "on"


def up_to(kind: Callable[[str], float], most: int) -> Callable[[str], float]:
    def amount(word: str) -> float:
        try:
            value = kind(word)
        except ValueError:
            value = math.nan
        if not 0 < value <= most:
            what = "a whole number" if kind is int else "a number"
            raise argparse.ArgumentTypeError(f"{word!r} should be {what} above 0, up to {most}")
        return value

    return amount
