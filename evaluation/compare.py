"""Before and after: two folders, git revisions or stored runs, paired by game and seed.

With a model it asks before spending. Trials are kept by the hash of the playing code, so the same
command resumes, and a version that has been measured is not played again.
"""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from evaluation.cli.command import run_command
from evaluation.cli.sweeping import settings_for
from evaluation.evaluate import evaluate, make_parser
from evaluation.planning.models import NO_MODEL
from evaluation.planning.submissions import from_words
from evaluation.running.machine import cores
from evaluation.running.stored import RUNS, is_stored_run
from lantern.errors import LanternError

QUICK_EFFORT = 0.2


def compare(flags: Namespace) -> int:
    settings, words = settings_for(flags), [flags.old, flags.new]
    if any(stored := [is_stored_run(Path(word)) for word in words]):
        if not all(stored):
            raise LanternError(
                "Give two stored runs, or two versions of the code: not one of each."
            )
        flags.show = [*map(Path, words)]
        return evaluate(flags, settings)
    if len({version.fingerprint() for version in from_words(words, RUNS / "versions")}) == 1:
        print("The two have the same playing code, so there is nothing to measure.")
        return 0
    flags.submission = words
    if flags.quick:
        flags.model = flags.model or [NO_MODEL]
        flags.effort, flags.workers = flags.effort or [QUICK_EFFORT], flags.workers or cores()
    if flags.model == [NO_MODEL] or not (flags.model or settings.has_model):
        flags.policy = flags.policy or ["explorer"]
        flags.game, flags.trials = flags.game or ["jericho33"], flags.trials or 1
        print("No model plays, so an edit to a prompt will show no effect.", file=sys.stderr)
    return evaluate(flags, settings)


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser("compare", __doc__)
    parser.add_argument("old", help="the baseline, such as HEAD")
    parser.add_argument("new", help="such as . for the files as they are")
    quick = f"no model, effort {QUICK_EFFORT}, a trial on each core"
    parser.add_argument("--quick", action="store_true", help=quick)
    parser.add_argument("-y", "--yes", action="store_true", help="agree to the cost unasked")
    parser.set_defaults(run_dir=RUNS / "compare", without_repeats=True)
    flags = parser.parse_args(argv)
    return run_command(lambda: compare(flags))


if __name__ == "__main__":
    sys.exit(main())
