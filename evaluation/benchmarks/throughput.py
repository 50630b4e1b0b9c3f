"""The search's commands a second, beside a bare restore-and-step loop, on one core and on two.

Linux only. Run it on an idle machine. Exits with 1 if the number of cores changes the route.
"""

import argparse
import os
import sys
import time
from collections.abc import Sequence

from evaluation.benchmarks.plain_game import add_games_dir, plain_game
from evaluation.cli.command import run_command
from lantern.engine.library import find_story
from lantern.engine.story import Story
from lantern.protocol import Route
from lantern.server.playthrough import Playthrough
from lantern.settings import Settings, load_settings

_BARE_SECONDS = 3


def bare_rate(story: Story) -> float:
    """`set_state` and `step`, over the walkthrough's first 100 positions and their commands."""
    with plain_game(story) as env:
        moves = []
        for command in env.get_walkthrough()[:100]:
            moves.append((env.get_state(), command))
            env.step(command)
        count, start = 0, time.perf_counter()
        while time.perf_counter() < start + _BARE_SECONDS:
            for state, command in moves:
                env.set_state(state)
                env.step(command)
            count += len(moves)
        return count / (time.perf_counter() - start)


def search(story: Story, settings: Settings, cores: list[int]) -> tuple[Route, float]:
    """One rehearsal and its wall time. The worker and its forks inherit the choice of cores."""
    os.sched_setaffinity(0, cores)
    game = Playthrough(story, settings)
    try:
        start = time.perf_counter()
        route = game.simulator.rehearse(100, (), None, 1.0, 0)
        return route, time.perf_counter() - start
    finally:
        game.close()


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_games_dir(parser)
    parser.add_argument("games", nargs="*", default=["zork1", "detective"])
    parser.add_argument("--effort", type=float, default=0.25)
    arguments = parser.parse_args(argv)
    settings = load_settings(
        games_dir=arguments.games_dir, search_effort=arguments.effort, lookahead="search"
    )
    cores, all_same = sorted(os.sched_getaffinity(0)), True
    print("| Game | Bare loop | Search, 1 core | Share | Search, 2 cores | Speed-up | Same route |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for name in arguments.games:
        story = find_story(name, settings)
        bare = bare_rate(story)
        (route, one), (again, two) = (search(story, settings, cores[:n]) for n in (1, 2))
        commands, same = route.simulated_commands, route == again
        all_same &= same
        print(
            f"| {name} | {bare:,.0f} | {commands / one:,.0f} | {commands / one / bare:.0%} "
            f"| {commands / two:,.0f} | {one / two:.2f} | {'yes' if same else 'NO'} |",
            flush=True,
        )
    return 0 if all_same else 1


if __name__ == "__main__":
    sys.exit(run_command(main))
