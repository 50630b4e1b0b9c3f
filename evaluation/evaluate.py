"""Referee text-adventure agents. Evaluating a submission runs its code: see docs/evaluation.md."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

if not __package__:  # run as a script
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from rich.console import Console

from evaluation.cli import sweeping
from evaluation.cli.command import SOME_FAILED, run_command
from evaluation.cli.options import add_sweep_options
from evaluation.files import check_writable, replace_file
from evaluation.output import export
from evaluation.output.terminal import plain, show_summary
from evaluation.planning import plan, submissions
from evaluation.planning.suites import SUITES
from evaluation.records import Trial
from evaluation.running.stored import RUNS, folder_for, stored_trials, why_not_resumed
from evaluation.scoring.labels import find_entrant
from evaluation.scoring.summary import SweepSummary, summarise
from lantern.engine.library import list_stories
from lantern.errors import LanternError
from lantern.settings import Settings, notices

PIPED_WIDTH = 200


def make_parser(command: str, description: str | None) -> argparse.ArgumentParser:
    """The flags of every command, but for those that say whom to evaluate."""
    parser = argparse.ArgumentParser(f"python -m evaluation.{command}", description=description)
    add_sweep_options(parser)
    add = parser.add_argument_group("output").add_argument
    kinds = "by its ending: .md, .csv, .html, .svg, .txt for transcripts, or JSON; may be repeated"
    add("-o", "--output", type=Path, action="append", default=[], metavar="FILE", help=kinds)
    add("--csv", type=Path, metavar="FILE", help="write a row for each trial")
    add("--html", type=Path, metavar="FILE", help="write the report here too")
    add("--export", type=Path, metavar="DIR", help="write the reports, charts and transcripts here")
    add("--prompts", action="store_true", help="put the model's prompts in reports and transcripts")
    add("--baseline", metavar="ENTRANT", help="whom the others are compared with (the first)")
    add("--run-dir", type=Path, metavar="DIR", help="keep the trials here, and reuse those there")
    add("-v", "--verbose", action="store_true", help="show each agent's own output")
    parser.set_defaults(submission=None, submissions_dir=None, hf_space=None, show=None)
    parser.set_defaults(reference=False, without_repeats=False, output_format=".json")
    return parser


def evaluate(
    flags: argparse.Namespace,
    settings: Settings,
    show: Callable[[SweepSummary, Console], None] = show_summary,
) -> int:
    """Play a sweep, or read stored ones, and report."""
    files = [(path, export.format_of(path, flags.output_format)) for path in flags.output]
    files += [(path, kind) for path, kind in ((flags.csv, ".csv"), (flags.html, ".html")) if path]
    for path in [*(path for path, _ in files), *([flags.export / "a"] if flags.export else [])]:
        check_writable(path)
    if flags.show:
        trials, folder = stored_trials(flags.show, flags.game or ()), None
    else:
        trials, folder = _play(flags, settings)
    summary = summarise(trials, flags.baseline, without_repeats=flags.without_repeats)
    show(summary, Console(width=None if sys.stdout.isatty() else PIPED_WIDTH))
    for path, kind in files:
        replace_file(path, export.render(kind, summary, path.parent, flags.prompts))
    written = [path for path, _ in files]
    for place in filter(None, (folder, flags.export)):
        written.append(export.write_all(summary, place, flags.prompts))
    for path in written:
        Console(stderr=True).print(plain(f"Wrote {path}"), soft_wrap=True)
    return 0 if summary.all_finished else SOME_FAILED


def _play(flags: argparse.Namespace, settings: Settings) -> tuple[list[Trial], Path]:
    entered = [plan.reference(settings, flags.model)] if flags.reference else []
    for submission in _submissions(flags, settings):
        entered += plan.enter(submission, settings, sweeping.variants_in(flags))
    if flags.baseline:
        find_entrant([each.entrant for each in entered], flags.baseline)
    jobs = sweeping.jobs_for(entered, flags, settings)
    folder = flags.run_dir or folder_for(jobs, retry_failed=flags.retry_failed)
    for line in [*notices(), *why_not_resumed(jobs, folder)]:
        Console(stderr=True).print(plain(line), soft_wrap=True)
    return sweeping.play(jobs, folder, flags, settings), folder


def _submissions(flags: argparse.Namespace, settings: Settings) -> list[submissions.Submission]:
    if flags.submission:
        return submissions.from_words(flags.submission, RUNS / "versions")
    if flags.submissions_dir:
        return submissions.from_parent(flags.submissions_dir)
    if flags.hf_space:
        return [submissions.from_space(flags.hf_space, (RUNS / "spaces").resolve(), settings)]
    raise LanternError("Say whom to evaluate: -s DIR, --submissions-dir DIR or --hf-space ID.")


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser("evaluate", __doc__)
    parser.set_defaults(yes=True)
    who = parser.add_argument_group("whom to evaluate")
    add = who.add_mutually_exclusive_group().add_argument
    several = "folders or git revisions, such as HEAD ."
    add("-s", "--submission", action="extend", nargs="+", metavar="DIR", help=several)
    add("--submissions-dir", type=Path, metavar="DIR", help="a folder of submissions")
    add("--hf-space", metavar="ID", help="a Hugging Face Space, as user/name")
    add("--show", type=Path, nargs="+", metavar="RUN", help="report stored runs, side by side")
    who.add_argument("-r", "--reference", action="store_true", help="compare with our own agent")
    parser.add_argument("--list-games", action="store_true", help="list the stories and suites")
    flags = parser.parse_args(argv)

    def command() -> int:
        settings = sweeping.settings_for(flags)
        if not flags.list_games:
            return evaluate(flags, settings)
        suites = (f"{name}: {meaning}" for name, meaning in SUITES.items())
        Console().print(plain("\n".join([*list_stories(settings), "", "Suites", *suites])))
        return 0

    return run_command(command)


if __name__ == "__main__":
    sys.exit(main())
