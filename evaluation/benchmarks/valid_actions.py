"""Lantern's valid actions beside Jericho's, on the same positions: speed, and effects found.

Needs the spaCy model `en_core_web_sm`, which only Jericho's side uses. Times are CPU seconds.
"""

import argparse
import importlib.util
import resource
import sys
import time
from collections.abc import Sequence
from functools import partial
from statistics import geometric_mean, median
from typing import Any

from evaluation.benchmarks.plain_game import add_games_dir, plain_game
from evaluation.cli.command import run_command
from evaluation.output.markdown import table
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.engine.library import find_story
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.search.valid_actions import valid_actions as find_actions
from lantern.settings import load_settings

POSITIONS = {"zork1": 10, "detective": 10, "enchanter": 10, "advent": 10, "lostpig": 4}
"""How many positions of each game: every 6th of its walkthrough."""


def timed(game: Game, _: Report) -> tuple[list[str], float]:
    """A job for the worker: the actions, and the CPU time of the worker and its forks."""

    def cpu() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = cpu()
    actions = [found.command for found in find_actions(game).found]
    return actions, cpu() - start


def effect_of(env: Any, action: str) -> object:
    """A command's effect as Jericho sees it, whichever order the changes came in."""
    state = env.get_state()
    _, reward, done, _ = env.step(action)
    effect = (*(frozenset(part) for part in env._get_world_diff()), reward, done)
    env.set_state(state)
    return effect


def compare(story: Story, positions: int, verbose: bool) -> list[tuple[float, float, int, int]]:
    """For each position: Jericho's time, ours, Jericho's effects, and how many we found."""
    rows = []
    with plain_game(story) as env, Engine(story) as engine:
        for number, command in enumerate(env.get_walkthrough()[: 6 * positions]):
            if number % 6 == 0:
                start = time.process_time()
                theirs = env.get_valid_actions(use_parallel=False)
                their_time = time.process_time() - start
                ours, our_time = engine.run(timed)
                wanted = {effect_of(env, action): action for action in theirs}
                found = set(map(partial(effect_of, env), ours))
                rows.append((their_time, our_time, len(wanted), len(found & wanted.keys())))
                if verbose:
                    print(f"  {number}: missed {[a for e, a in wanted.items() if e not in found]}")
            env.step(command)
            engine.play(command)
    return rows


def summary(name: str, rows: list[tuple[float, float, int, int]]) -> list[str]:
    theirs, ours, wanted, found = zip(*rows, strict=True)
    faster = geometric_mean(a / b for a, b in zip(theirs, ours, strict=True))
    times = f"{median(theirs):.2f}", f"{median(ours):.3f}", f"{max(ours):.2f}", f"{faster:.1f}"
    share = f"{sum(found)} of {sum(wanted)} ({sum(found) / sum(wanted):.0%})"
    return [name, str(len(rows)), *times, share]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_games_dir(parser)
    parser.add_argument("games", nargs="*", default=list(POSITIONS))
    parser.add_argument("-v", "--verbose", action="store_true", help="list the effects missed")
    arguments = parser.parse_args(argv)
    if not importlib.util.find_spec("en_core_web_sm"):
        raise LanternError("Jericho needs a spaCy model: python -m spacy download en_core_web_sm")
    from jericho.util import tokenize

    tokenize("Loading the model is no part of the comparison.")
    settings = load_settings(games_dir=arguments.games_dir)
    found = {
        name: compare(find_story(name, settings), POSITIONS.get(name, 10), arguments.verbose)
        for name in arguments.games
    }
    found["All"] = [row for rows in found.values() for row in rows]
    heads = ["Game", "Positions", "Jericho, median", "Lantern, median", "Lantern, worst"]
    heads += ["Times faster", "Jericho's effects found"]
    print(table(heads, (summary(name, rows) for name, rows in found.items())))
    return 0


if __name__ == "__main__":
    from evaluation.benchmarks import valid_actions as importable  # so the worker can find `timed`

    sys.exit(run_command(importable.main))
