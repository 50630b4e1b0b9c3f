"""Referee text-adventure agents. Evaluating a submission runs its code: see docs/evaluation.md."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

if not __package__:  # run as a script
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from rich.console import Console

from evaluation.cli.command import SOME_FAILED, run_command
from evaluation.cli.options import add_sweep_options
from evaluation.files import check_writable, replace_file
from evaluation.output.export import as_csv, as_json
from evaluation.output.report import as_html
from evaluation.output.terminal import plain, show_summary, show_trial
from evaluation.planning import plan, submissions
from evaluation.planning.suites import SUITES, find_stories
from evaluation.records import Trial
from evaluation.running.sweep import RUNS, folder_for, read_trials, sweep
from evaluation.running.trial import Played
from evaluation.scoring.labels import find_entrant
from evaluation.scoring.summary import summarise
from lantern.engine.library import list_stories
from lantern.errors import LanternError
from lantern.settings import Settings, load_settings, notices

DEFAULT_GAME = "lostpig"
PIPED_WIDTH = 160


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m evaluation.evaluate", description=__doc__)
    who = parser.add_argument_group("whom to evaluate")
    source = who.add_mutually_exclusive_group()
    source.add_argument("-s", "--submission", type=Path, metavar="DIR", help="one submission")
    source.add_argument("--submissions-dir", type=Path, metavar="DIR", help="a folder of them")
    source.add_argument("--hf-space", metavar="ID", help="a Hugging Face Space, as user/name")
    source.add_argument("--show", type=Path, metavar="RUN", help="report an earlier sweep again")
    who.add_argument("-r", "--reference", action="store_true", help="compare with our own agent")
    who.add_argument(
        "--baseline",
        metavar="ENTRANT",
        help="whom the others are compared with: a name, policy or model (default: the first)",
    )
    add_sweep_options(parser, game=DEFAULT_GAME, trials=5)
    out = parser.add_argument_group("output")
    out.add_argument("-o", "--output", type=Path, metavar="FILE", help="write JSON")
    out.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each trial")
    out.add_argument("--html", type=Path, metavar="FILE", help="write the report here too")
    out.add_argument(
        "--run-dir", type=Path, metavar="DIR", help="keep the trials here, and reuse those there"
    )
    out.add_argument("-v", "--verbose", action="store_true", help="show each agent's own output")
    out.add_argument("--list-games", action="store_true", help="list the stories and suites")
    return parser


def evaluate(arguments: argparse.Namespace) -> int:
    console = Console(width=None if sys.stdout.isatty() else PIPED_WIDTH)
    model = arguments.model[0] if arguments.model else None
    settings = load_settings(
        games_dir=arguments.games_dir, llm_model=model, llm_base_url=arguments.base_url
    )
    if arguments.list_games:
        suites = (f"{name}: {meaning}" for name, meaning in SUITES.items())
        console.print(plain("\n".join([*list_stories(settings), "", "Suites", *suites])))
        return 0
    for path in filter(None, (arguments.output, arguments.csv, arguments.html)):
        check_writable(path)
    if arguments.show:
        trials, folder = _earlier_trials(arguments.show), None
    else:
        trials, folder = _run(arguments, settings)

    summary = summarise(trials, arguments.baseline)
    show_summary(summary, console)
    for paths, render in (
        ([arguments.output], as_json),
        ([arguments.csv], as_csv),
        ([arguments.html, folder and folder / "report.html"], as_html),
    ):
        text = render(summary) if any(paths) else ""
        for path in filter(None, paths):
            replace_file(path, text)
            console.print(plain(f"Wrote {path}"), soft_wrap=True)
    return 0 if summary.all_finished else SOME_FAILED


def _run(arguments: argparse.Namespace, settings: Settings) -> tuple[list[Trial], Path]:
    progress = Console(stderr=True)
    for line in notices():
        progress.print(plain(line))
    entered = [plan.reference(settings)] if arguments.reference else []
    asked = (arguments.policy or (), arguments.lookahead or (), arguments.effort or ())
    each_model = plan.for_each_model(settings, arguments.model or ())
    for submission in _submissions(arguments, settings):
        if len(each_model) > 1 and not submission.is_lantern:
            raise LanternError(
                f"{submission.name} is not a Lantern, so it chooses its own model. "
                "Give --model one name."
            )
        for chosen in each_model:
            entered += plan.entries(submission, chosen, *asked, arguments.read_code or ())
    if arguments.baseline:
        find_entrant([entry.entrant for entry in entered], arguments.baseline)
    jobs = plan.plan(
        entered,
        find_stories(arguments.game or [settings.game or DEFAULT_GAME], settings),
        plan.trial_seeds(arguments.seed, arguments.trials),
        settings,
        max_steps=arguments.max_steps,
        time_limit=arguments.time_limit,
        verbose=arguments.verbose,
    )
    folder = arguments.run_dir or folder_for(jobs, retry_failed=arguments.retry_failed)
    progress.print(plain(f"Trials: {len(jobs)}, kept in {folder}"), soft_wrap=True)

    def tell(played: Played) -> None:
        if arguments.verbose:
            progress.print(plain(played.output), soft_wrap=True)
        show_trial(played.trial, progress)

    trials = sweep(
        jobs,
        folder,
        settings,
        workers=arguments.workers,
        cluster=arguments.dask,
        retry_failed=arguments.retry_failed,
        console=progress,
        on_trial=tell,
    )
    return trials, folder


def _submissions(arguments: argparse.Namespace, settings: Settings) -> list[submissions.Submission]:
    if arguments.submission:
        return [submissions.from_folder(arguments.submission)]
    if arguments.submissions_dir:
        return submissions.from_parent(arguments.submissions_dir)
    if arguments.hf_space:
        return [submissions.from_space(arguments.hf_space, (RUNS / "spaces").resolve(), settings)]
    raise LanternError("Say whom to evaluate: -s DIR, --submissions-dir DIR or --hf-space ID.")


def _earlier_trials(path: Path) -> list[Trial]:
    trials = read_trials(path)
    if not trials:
        raise LanternError(f"{path} holds no trial yet. Run its sweep again to resume it.")
    setups = [trial.setup for trial in trials]
    repeated = len({(setup.entrant, setup.game, setup.seed) for setup in setups}) < len(setups)
    if repeated or len({setup.max_steps for setup in setups}) > 1:
        raise LanternError(
            f"{path} holds sweeps with different limits or stories. To report one of them, run its "
            "own command again with --run-dir: nothing is played twice."
        )
    return trials


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    return run_command(lambda: evaluate(arguments))


if __name__ == "__main__":
    sys.exit(main())
