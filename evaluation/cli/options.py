"""The flags that the commands which run a sweep have in common."""

import argparse
import math
from collections.abc import Callable, Sequence
from typing import TypeVar, get_args

# Programs may import these from here too.
from evaluation.cli.command import BAD_INPUT as BAD_INPUT
from evaluation.cli.command import INTERRUPTED as INTERRUPTED
from evaluation.cli.command import SOME_FAILED as SOME_FAILED
from evaluation.cli.command import run_command as run_command
from evaluation.planning.suites import SUITES
from lantern.protocol import Lookahead
from lantern.settings import PolicyName

T = TypeVar("T")
MAX_TRIALS = MAX_MOVES = 10_000


def add_sweep_options(
    parser: argparse.ArgumentParser, *, game: str, trials: int, models: bool = True
) -> None:
    what = parser.add_argument_group("what to play (lists take spaces or commas)")

    def add_list(*names: str, item: Callable[[str], object], metavar: str, help: str) -> None:
        what.add_argument(
            *names, type=_list_of(item), action=_Flatten, nargs="+", metavar=metavar, help=help
        )

    what.add_argument(
        *("-g", "--game", "--games"),
        action="extend",
        nargs="+",
        help=f"names, paths or suites: {', '.join(SUITES)} (default {game})",
    )
    what.add_argument("--games-dir", metavar="DIR", help="a folder of story files")
    for flag, names in (("--policy", get_args(PolicyName)), ("--lookahead", get_args(Lookahead))):
        add_list(flag, item=_one_of(names), metavar="NAME", help=", ".join(names))
    add_list("--effort", item=up_to(float, 100), metavar="X", help="multiplies the search budget")
    what.add_argument(
        "--read-code",
        type=_list_of(_one_of(("off", "on"))),
        action=_Switches,
        nargs="*",
        metavar="on|off",
        help="let the search read the story's code; off,on enters both",
    )
    what.add_argument(
        *("-t", "--trials"),
        type=up_to(int, MAX_TRIALS),
        default=trials,
        metavar="N",
        help=f"seeds for each game and entrant (default {trials})",
    )
    what.add_argument("--seed", type=int, default=42, help="draws the trials' seeds (default 42)")
    what.add_argument(
        *("-n", "--max-steps"),
        type=up_to(int, MAX_MOVES),
        default=100,
        metavar="N",
        help="the budget of moves (default 100)",
    )
    if models:
        add_list("--model", "--models", item=str, metavar="ID", help="each model is an entrant")
        what.add_argument("--base-url", metavar="URL", help="an OpenAI-compatible server")

    how = parser.add_argument_group("how to run")
    where = how.add_mutually_exclusive_group()
    where.add_argument(
        *("-j", "--workers"),
        type=up_to(int, 256),
        metavar="N",
        help="trials at once (default: one a core, up to 8; those that search run alone)",
    )
    where.add_argument("--dask", metavar="ADDRESS", help="run on this Dask scheduler")
    how.add_argument(
        "--time-limit",
        type=up_to(float, 10**6),
        metavar="SECONDS",
        help="for each trial (default: 10 a move, plus 300 for each unit of effort)",
    )
    how.add_argument(
        "--retry-failed", action="store_true", help="on resuming, run unfinished trials again"
    )


class _Flatten(argparse.Action):
    """Gather `--flag a,b c --flag d` into one list."""

    def __call__(
        self, parser: object, namespace: object, values: object, option_string: object = None
    ) -> None:
        assert isinstance(values, list)
        earlier = getattr(namespace, self.dest) or []
        setattr(namespace, self.dest, earlier + [item for items in values for item in items])


class _Switches(argparse.Action):
    """Gather `--flag off,on` into a list of booleans. The bare flag means on."""

    def __call__(
        self, parser: object, namespace: object, values: object, option_string: object = None
    ) -> None:
        assert isinstance(values, list)
        chosen = [word == "on" for words in values for word in words] or [True]
        setattr(namespace, self.dest, (getattr(namespace, self.dest) or []) + chosen)


def _list_of(item: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: [item(word.strip()) for word in text.split(",") if word.strip()]


def _one_of(names: Sequence[str]) -> Callable[[str], str]:
    def choice(word: str) -> str:
        if (name := word.lower().replace("_", "-")) not in names:
            raise argparse.ArgumentTypeError(f"{word!r} is not one of {', '.join(names)}")
        return name

    return choice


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
