"""Play a few games with a model and without one, and print Markdown for a report.

The most that it can cost is shown first, and nothing is sent until you agree.
"""

import sys
from argparse import Namespace
from collections.abc import Sequence

from evaluation.cli.command import run_command
from evaluation.cli.sweeping import settings_for
from evaluation.evaluate import evaluate, make_parser
from evaluation.output.markdown import as_markdown
from evaluation.planning.models import NO_MODEL
from lantern.settings import PROJECT_DIR

GAMES = "lostpig,zork1,detective"


def with_model(flags: Namespace) -> int:
    settings = settings_for(flags)
    flags.model = [NO_MODEL, *(flags.model or [settings.llm_model])]
    flags.policy, flags.game = flags.policy or ["react"], flags.game or [GAMES]
    return evaluate(flags, settings, lambda summary, _: print(as_markdown(summary), end=""))


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser("with_model", __doc__)
    parser.add_argument("-y", "--yes", action="store_true", help="agree to the cost unasked")
    parser.set_defaults(submission=[str(PROJECT_DIR)], trials=1)
    parser.set_defaults(without_repeats=True, output_format=".md")
    flags = parser.parse_args(argv)
    return run_command(lambda: with_model(flags))


if __name__ == "__main__":
    sys.exit(main())
