"""The share of a walkthrough's points that the search gains in stretches of 30 moves.

A whole game stops at its first hard puzzle, so it says little about a change. Stretches are many
separate puzzles. Tune on the games of "tuning", and judge on those of "judging". The same command
resumes, as long as the playing code is the same.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from evaluation.benchmarks.attempts import (
    ATTEMPTS,
    PlannedAttempt,
    SearchAttempt,
    Stretch,
    by_stretch,
    cut,
    measure,
)
from evaluation.benchmarks.plain_game import add_games_dir
from evaluation.cli.command import run_command
from evaluation.cli.options import up_to
from evaluation.output.markdown import table
from evaluation.planning.submissions import from_folder
from evaluation.planning.suites import TUNED_GAMES, find_stories
from evaluation.running.stored import RUNS
from evaluation.scoring.stats import estimate
from lantern.errors import LanternError
from lantern.settings import PROJECT_DIR, load_settings

_WITH_A_WALKTHROUGH = sorted({*TUNED_GAMES} - {"bunny", "fable", "lgop", "skerry"})
_HALVES = {"tuning": _WITH_A_WALKTHROUGH[::2], "judging": _WITH_A_WALKTHROUGH[1::2]}


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add_games_dir(parser)
    parser.add_argument("games", nargs="*", default=["judging"])
    parser.add_argument("--effort", type=up_to(float, 100), default=0.15)
    parser.add_argument("--seeds", type=up_to(int, 1000), default=1, help="searches a stretch")
    parser.add_argument("--most", type=up_to(int, 20), default=3, help="stretches a game")
    parser.add_argument("--read-code", action="store_true", help="let the search read the code")
    parser.add_argument("--results", type=Path, metavar="FILE", help="default: one in runs/")
    return parser


def chosen_stretches(arguments: argparse.Namespace) -> list[Stretch]:
    names = [name for word in arguments.games for name in _HALVES.get(word, [word])]
    stories = find_stories(names, load_settings(games_dir=arguments.games_dir))
    if stretches := [each for story in stories for each in cut(story, arguments.most)]:
        return stretches
    raise LanternError("Jericho has no walkthrough of these games. Try `judging`.")


def results_file(arguments: argparse.Namespace) -> Path:
    return arguments.results or RUNS / f"stretches-{from_folder(PROJECT_DIR).fingerprint()}.jsonl"


def percent(values: Iterable[float], sign: str = "") -> str:
    """A mean, with half the width of its 95% interval if there are values enough."""
    found = estimate(100 * value for value in values)
    if found is None:
        raise LanternError("The two runs have no stretch in common. Name the same games.")
    margin = "" if found.high is None else f" ± {found.high - found.mean:.1f}"
    return f"{found.mean:{sign}.1f}{margin}"


def shares(attempts: Iterable[SearchAttempt]) -> dict[tuple[str, int], float]:
    groups = by_stretch(each for each in attempts if each.possible and not each.off)
    return {key: fmean(each.share for each in group) for key, group in groups.items()}


def misses(attempts: Sequence[SearchAttempt]) -> str:
    counts = Counter(each.cause for each in attempts if each.cause)
    missed = sorted((a for a in attempts if a.cause), key=lambda a: (-counts[a.cause], a.cause))
    rows = ([a.cause, f"{a.game} {a.start}", a.miss, f"{a.points}/{a.possible}"] for a in missed)
    return table(["Cause", "Stretch", "First step not made", "Points"], rows, left=3)


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--against", type=Path, metavar="FILE", help="earlier results, to pair")
    parser.add_argument("--misses", action="store_true", help="list the misses by cause")
    arguments = parser.parse_args(argv)
    earlier = shares(ATTEMPTS.read(arguments.against)) if arguments.against else None
    series = [
        PlannedAttempt(stretch, arguments.effort, seed, read_code=arguments.read_code)
        for stretch in chosen_stretches(arguments)
        for seed in range(arguments.seeds)
    ]
    attempts = measure(series, results_file(arguments))
    if arguments.misses:
        print(misses(attempts), end="\n\n")
    now = shares(attempts)
    zeros = sum(not share for share in now.values())
    print(f"{percent(now.values())}% of the points of {len(now)} stretches, and none in {zeros}.")
    if earlier is not None:
        gains = (share - earlier[key] for key, share in now.items() if key in earlier)
        print(f"Against {arguments.against}: {percent(gains, '+')} points.")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
