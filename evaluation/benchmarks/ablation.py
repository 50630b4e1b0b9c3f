"""What each of the search's heuristics is worth: rehearse with some off, and fit the differences.

Each heuristic is off in one of every four rehearsals of a game, independently of the others. So
every rehearsal tells of them all, and the intervals are far narrower than if they took turns.
With --keep, each game and seed is rehearsed twice instead: with all of them, and with only those.
The same command resumes, as long as the playing code is the same. The search reads the story's code
only with --read-code, and only then are the heuristics that need it measured.
"""

import argparse
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

from evaluation.benchmarks.plain_game import add_games_dir
from evaluation.benchmarks.switches import HEURISTICS, switch_off
from evaluation.benchmarks.worth import Attempt, comparison, table
from evaluation.cli.command import run_command
from evaluation.cli.options import up_to
from evaluation.planning.submissions import from_folder
from evaluation.planning.suites import find_stories
from evaluation.running.machine import cores
from evaluation.running.stored import RUNS
from evaluation.storage import Format
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.search.rehearsal import rehearsal_for
from lantern.search.results import Request
from lantern.settings import PROJECT_DIR, load_settings

ATTEMPTS = Format("lantern-ablation", 1, Attempt)
_MOVES, _BLOCK = 100, 4
_NEED_THE_CODE = ("clues", "settings", "roam-to-news")


def _in_use(read_code: bool) -> list[str]:
    return [name for name in HEURISTICS if read_code or name not in _NEED_THE_CODE]


def off_in(game: str, seed: int, read_code: bool = True) -> tuple[str, ...]:
    block, turn = divmod(seed, _BLOCK)
    names = _in_use(read_code)
    return tuple(h for h in names if Random(f"{game}/{block}/{h}").randrange(_BLOCK) == turn)


def rehearse(off: Sequence[str], request: Request, game: Game, report: Report) -> tuple[int, int]:
    """In the worker. The points that the route gains, and the rooms that the search finds."""
    switch_off(off)
    rehearsal = rehearsal_for(game)
    route = rehearsal.run(request, report).route
    points = route[-1].score - (game.turn.score or 0) if route else 0
    return points, len(rehearsal.knowledge.lit)


def attempt(
    story: Story, effort: float, seed: int, off: tuple[str, ...], read_code: bool = False
) -> Attempt:
    request = Request(_MOVES, effort, seed, frozenset(), read_code=read_code)
    with Engine(story) as engine:
        points, rooms = engine.run(partial(rehearse, off, request))
    return Attempt(
        game=story.name,
        effort=effort,
        read_code=read_code,
        seed=seed,
        off=off,
        points=points,
        rooms=rooms,
    )


def measure(
    stories: Sequence[Story],
    effort: float,
    seeds: int,
    results: Path,
    read_code: bool = False,
    keep: Sequence[str] = (),
) -> list[Attempt]:
    """Make the attempts that the file lacks."""
    kept = ATTEMPTS.read(results) if results.exists() else []
    ATTEMPTS.write(results, kept)
    alike = (each for each in kept if (each.effort, each.read_code) == (effort, read_code))
    made = {(each.game, each.seed, each.off): each for each in alike}
    others = tuple(name for name in _in_use(read_code) if name not in keep)
    wanted = [
        (story, seed, off)
        for seed in range(seeds)
        for story in stories
        for off in ([(), others] if keep else [off_in(story.name, seed, read_code)])
    ]
    jobs = [
        partial(attempt, story, effort, seed, off, read_code)
        for story, seed, off in wanted
        if (story.name, seed, off) not in made
    ]
    with ThreadPoolExecutor(cores()) as pool:
        for number, new in enumerate(pool.map(lambda job: job(), jobs), 1):
            ATTEMPTS.append(results, new)
            made[new.game, new.seed, new.off] = new
            print(f"{number} of {len(jobs)}: {new.game}, {new.points} points", file=sys.stderr)
    return [made[story.name, seed, off] for story, seed, off in wanted]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_games_dir(parser)
    parser.add_argument("games", nargs="*", default=["jericho33"])
    parser.add_argument("--effort", type=up_to(float, 100), default=0.25)
    parser.add_argument("--seeds", type=up_to(int, 1000), default=12, help="rehearsals a game")
    parser.add_argument("--read-code", action="store_true", help="let the search read the code")
    parser.add_argument("--keep", nargs="+", choices=HEURISTICS, default=(), metavar="NAME")
    parser.add_argument("--results", type=Path, metavar="FILE", help="default: one in runs/")
    arguments = parser.parse_args(argv)
    stories = find_stories(arguments.games, load_settings(games_dir=arguments.games_dir))
    results = arguments.results or RUNS / f"ablation-{from_folder(PROJECT_DIR).fingerprint()}.jsonl"
    seeds = int(arguments.seeds)
    attempts = measure(
        stories,
        arguments.effort,
        seeds,
        results,
        arguments.read_code,
        arguments.keep,
    )
    code = "code read" if arguments.read_code else "code not read"
    print(f"{len(stories)} games, {arguments.seeds} seeds, effort {arguments.effort:g}, {code}.\n")
    print(comparison(attempts) if arguments.keep else table(attempts))
    return 0


if __name__ == "__main__":
    from evaluation.benchmarks import ablation  # so that the worker can find `rehearse`

    sys.exit(run_command(ablation.main))
