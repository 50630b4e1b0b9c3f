"""Measure Lantern's scores, merge them into the results file, and rewrite the results page.

Trials already in the file are not played again, so the same command resumes. With no --game,
nothing is played. With no --policy and no --lookahead, random plays at peek and the explorer at
every level. No model plays unless --model or --base-url is given, and the search reads the story's
code only with --read-code.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.console import Console

from evaluation.benchmarks.score_records import RESULTS, SCORES, merge_scores, read_scores, slot_of
from evaluation.benchmarks.score_tables import blocks, chart, rewrite
from evaluation.cli import sweeping
from evaluation.cli.command import SOME_FAILED, run_command
from evaluation.cli.options import add_sweep_options
from evaluation.files import replace_file, sole_use_of
from evaluation.planning import plan
from evaluation.planning.models import NO_MODEL
from evaluation.planning.submissions import from_folder
from evaluation.running.stored import folder_for
from lantern.errors import LanternError
from lantern.settings import PROJECT_DIR, Settings


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m evaluation.benchmarks.scores", description=__doc__)
    add_sweep_options(parser)
    parser.set_defaults(trials=1, verbose=False, yes=True)
    parser.add_argument(
        "--redo-stale", action="store_true", help="replace trials measured with other playing code"
    )
    parser.add_argument(
        "--drop-stale", action="store_true", help="first delete all such trials from the file"
    )
    for flag, default, meaning in (
        ("--submission", PROJECT_DIR, "the copy of Lantern to measure"),
        ("--results", RESULTS / "scores.jsonl", "the results file; the chart goes beside it"),
        ("--page", PROJECT_DIR / "docs" / "results.md", "the page whose tables are rewritten"),
    ):
        parser.add_argument(flag, type=Path, default=default, metavar="PATH", help=meaning)
    return parser


def benchmark(arguments: argparse.Namespace) -> int:
    console = Console(stderr=True)
    with sole_use_of(arguments.results.parent):
        publish(arguments.results, arguments.page)  # finds a damaged page before any trial is run
        try:
            if arguments.drop_stale:
                _drop_stale(arguments.results, arguments.submission, console)
            return _measure(arguments, console) if arguments.game else 0
        finally:
            publish(arguments.results, arguments.page)


def publish(results: Path, page: Path) -> None:
    scores = read_scores(results)
    try:
        text = page.read_text(encoding="utf-8-sig") if page.exists() else "# Results\n"
    except (OSError, UnicodeError):
        raise LanternError(f"Cannot read {page}. It should be Markdown, saved as UTF-8.") from None
    replace_file(page, rewrite(text, blocks(scores)))
    if results.exists():
        replace_file(results.with_suffix(".svg"), chart(scores))


def _drop_stale(results: Path, submission: Path, console: Console) -> None:
    code, scores = from_folder(submission).fingerprint(), read_scores(results)
    SCORES.write(results, kept := [score for score in scores if score.code == code])
    console.print(f"Deleted {len(scores) - len(kept)} trials of playing code other than {code}.")


def _measure(arguments: argparse.Namespace, console: Console) -> int:
    settings = sweeping.settings_for(arguments)
    jobs = sweeping.jobs_for(_line_up(arguments, settings), arguments, settings)
    code = jobs[0].setup.entrant.code
    kept = {
        score.slot: score
        for score in read_scores(arguments.results)
        if (score.code == code or not arguments.redo_stale)
        and (score.outcome == "finished" or not arguments.retry_failed)
    }
    slots = {slot_of(job.setup) for job in jobs}
    todo = [job for job in jobs if slot_of(job.setup) not in kept]
    console.print(f"{len(todo)} of {len(jobs)} trials to play.")
    if stale := sum(score.code != code for slot, score in kept.items() if slot in slots):
        console.print(f"{stale} were measured with other playing code. --redo-stale replaces them.")

    if todo:
        keep = partial(merge_scores, arguments.results)
        keep(sweeping.play(todo, folder_for(todo), arguments, settings, lambda t: keep([t])))
    outcomes = {score.outcome for score in read_scores(arguments.results) if score.slot in slots}
    return 0 if outcomes == {"finished"} else SOME_FAILED


def _line_up(arguments: argparse.Namespace, settings: Settings) -> list[plan.Participant]:
    if "auto" in arguments.policy:
        raise LanternError("A published score names its policy. Choose one in place of auto.")
    lantern = from_folder(arguments.submission, "lantern")
    asked = plan.Variants(
        policy=arguments.policy or ["explorer"],
        lookahead=arguments.lookahead or ["none", "peek", "search"],
        effort=arguments.effort or [Settings().search_effort],
        read_code=arguments.read_code or [False],
        model=arguments.model or ([] if arguments.base_url else [NO_MODEL]),
        model_alone=arguments.model_alone or [False],
    )
    entered = plan.enter(lantern, settings, asked)
    if not arguments.policy and not arguments.lookahead:
        entered += plan.enter(
            lantern, settings, replace(asked, policy=["random"], lookahead=["peek"])
        )
    return entered


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    return run_command(lambda: benchmark(arguments))


if __name__ == "__main__":
    sys.exit(main())
