"""The flags that say what a sweep plays, and how."""

import argparse
import math
from collections.abc import Callable, Sequence
from typing import Any, get_args

from evaluation.planning.suites import SUITES
from lantern.protocol import Lookahead
from lantern.settings import PolicyName

MAX_TRIALS = MAX_MOVES = 10_000


def add_sweep_options(parser: argparse.ArgumentParser) -> None:
    what = parser.add_argument_group("what to play (lists take spaces or commas)")
    add = what.add_argument

    def add_list(*names: str, item: Callable[[str], object], metavar: str, help: str) -> None:
        def items(text: str) -> list[object]:
            return [item(word.strip()) for word in text.split(",") if word.strip()]

        nargs = "*" if item is _switch else "+"
        add(*names, type=items, action=_Gather, nargs=nargs, default=[], metavar=metavar, help=help)

    suites = f"names, paths or suites: {', '.join(SUITES)}"
    add("-g", "--game", "--games", action="extend", nargs="+", help=suites)
    add("--games-dir", metavar="DIR", help="a folder of story files")
    for flag, names in (("--policy", get_args(PolicyName)), ("--lookahead", get_args(Lookahead))):
        add_list(flag, item=_one_of(names), metavar="NAME", help=", ".join(names))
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
        help="trials at once (default: one a core, up to 8; those that search run alone)",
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
        if (name := word.lower().replace("_", "-")) not in names:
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
