"""What does the search make of a model's ideas? Scripts stand in for the model.

The scripts know the walkthrough, so these figures are never Lantern's scores. The solver sends the
walkthrough in order. The bag sends its commands shuffled, without the walking. The half bag sends
half of those among four times as many wrong ones. The fool sends junk. Each is compared with the
search alone, which is given about as many simulated commands.
"""

import argparse
import asyncio
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from fastmcp import Client

from evaluation.benchmarks.harness import plain_game
from lantern import create_server
from lantern.common.game_commands import DIRECTION_WORDS, is_fair, normalise
from lantern.common.verbs import COMMON, INTRANSITIVE
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.evaluator.command import run_command, up_to
from lantern.evaluator.games import find_stories
from lantern.evaluator.summary import mean
from lantern.evaluator.tables import markdown_table, number
from lantern.settings import Settings, load_settings
from lantern.study_protocol import MAX_IDEAS

STAND_INS = ("solver", "bag", "half-bag", "fool")
MOVES = 100
BUDGET = 0.25
"""The share of the effort that is searched before the ideas are sent, and again after them."""
JUNK = ("kill me", "jump", "xyzzy plugh", "eat everything", "drop all", "as a language model", "?")


class Result(NamedTuple):
    """The points that a route gains, and the commands that were simulated to find it."""

    points: int
    work: int


class Walkthrough(NamedTuple):
    """The first moves of a story's walkthrough, and the points that they gain."""

    commands: list[str]
    points: int


def read_walkthrough(story: Story) -> Walkthrough:
    with plain_game(story) as env, Engine(story) as engine:
        played = []
        for command in env.get_walkthrough()[len(engine.opening.typed) :][:MOVES]:
            if not engine.turn.game_over:
                played.append(command.lower())
                engine.play(command)
        if not played:
            raise LanternError(f"Jericho has no walkthrough of {story.name}. Name another story.")
        return Walkthrough(played, (engine.turn.score or 0) - (engine.opening.score or 0))


def ideas_of(stand_in: str, commands: Sequence[str], dice: Random) -> list[str]:
    if stand_in == "fool":
        return list(JUNK)
    right = [c for c in commands if c and is_fair(c) and normalise(c) not in DIRECTION_WORDS]
    ideas = list(dict.fromkeys(right))
    if stand_in == "half-bag":
        nouns = sorted({idea.split()[-1] for idea in ideas if " " in idea})
        wrong = {f"{verb} {noun}" for verb in COMMON - INTRANSITIVE for noun in nouns} - {*ideas}
        ideas = dice.sample(ideas, len(ideas) // 2)
        ideas += dice.sample(sorted(wrong), min(len(wrong), 4 * len(ideas)))
    dice.shuffle(ideas)
    return ideas


async def _call(client: Client[Any], tool: str, **arguments: object) -> dict[str, Any]:
    return (await client.call_tool(tool, arguments)).structured_content or {}


async def _search(client: Client[Any], budget: float, seed: int) -> Result:
    route = await _call(client, "rehearse", moves_left=MOVES, budget=budget, seed=seed)
    status = await _call(client, "status", suggest=False)
    return Result(route["score"] - route["start_score"], status["simulated_commands"])


async def with_stand_in(name: str, commands: list[str], settings: Settings, seed: int) -> Result:
    async with Client(create_server(settings)) as client:
        await _search(client, BUDGET, seed)
        if name == "solver":
            plan = [command for command in commands if is_fair(command)]
            await _call(client, "experiment", commands=plan, start="now")
        else:
            ideas = ideas_of(name, commands, Random(seed))
            for at in range(0, len(ideas), MAX_IDEAS):
                await _call(client, "try_each", commands=ideas[at : at + MAX_IDEAS])
        return await _search(client, BUDGET, seed)


async def alone(work: int, settings: Settings, seed: int) -> Result:
    """Search until at least nine tenths of the work is done, or the search will do no more."""
    async with Client(create_server(settings)) as client:
        result = first = await _search(client, BUDGET, seed)
        done = 0
        while done < result.work < 0.9 * work:
            done = result.work
            result = await _search(client, min(1, BUDGET * (work - done) / first.work), seed)
        return result


def measure(
    names: Sequence[str], settings: Settings, seed: int, story: Story
) -> tuple[int, dict[str, tuple[Result, Result]]]:
    """The walkthrough's points, and each stand-in's result beside that of the search alone."""
    walkthrough, results = read_walkthrough(story), {}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"{story.name}.z5")).write_bytes(story.data)
        own = settings.model_copy(update={"game": str(path), "saves_dir": Path(folder)})
        for name in names:
            helped = asyncio.run(with_stand_in(name, walkthrough.commands, own, seed))
            results[name] = helped, asyncio.run(alone(helped.work, own, seed))
            print(f"{story.name}, {name} and alone: {results[name]}", file=sys.stderr)
    return walkthrough.points, results


def table(games: dict[str, tuple[int, dict[str, tuple[Result, Result]]]]) -> str:
    """A share counts no more than the walkthrough's points, and leaves out games with none."""
    names = list(next(iter(games.values()))[1])
    rows = [
        [game, str(most), *(f"{ours.points} ({own.points})" for ours, own in results.values())]
        for game, (most, results) in games.items()
    ]
    last: dict[str, list[str]] = {"Share of the walkthrough's points": []}
    last |= {"Share of the gap closed": [], "Simulated commands, mean": []}
    for name in names:
        pairs = [(most, results[name]) for most, results in games.values()]
        helped, unhelped = (
            mean(min(1, pair[side].points / most) for most, pair in pairs if most > 0) or 0
            for side in (0, 1)
        )
        work = [number(mean(pair[side].work for _, pair in pairs), ",.0f") for side in (0, 1)]
        closed = number((helped - unhelped) / (1 - unhelped) if unhelped < 1 else None, ".0%")
        cells = f"{helped:.0%} ({unhelped:.0%})", closed, "{} ({})".format(*work)
        for row, cell in zip(last.values(), cells, strict=True):
            row.append(cell)
    rows += [[label, "", *cells] for label, cells in last.items()]
    return markdown_table(["Game", "Walkthrough", *(f"{name} (alone)" for name in names)], rows)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m evaluation.benchmarks.stand_ins", None, __doc__)
    parser.add_argument("games", nargs="+", help="stories of Jericho's suite")
    parser.add_argument("--games-dir", metavar="DIR", help="a folder of story files")
    parser.add_argument("--stand-in", choices=STAND_INS, nargs="+", default=STAND_INS)
    parser.add_argument("--effort", type=up_to(float, 100), default=0.2)
    parser.add_argument("--seed", type=int, default=0, help="for the search and the shuffles")
    parser.add_argument("-j", "--jobs", type=up_to(int, 64), default=1, help="games at once")
    flags = parser.parse_args(argv)

    def command() -> int:
        chosen = {"games_dir": flags.games_dir, "search_effort": flags.effort}
        settings = load_settings(None, **chosen, lookahead="search", game_seed="", read_code=False)
        stories = find_stories(flags.games, settings)
        with ProcessPoolExecutor(flags.jobs) as pool:
            results = pool.map(partial(measure, flags.stand_in, settings, flags.seed), stories)
            print(table({story.name: each for story, each in zip(stories, results, strict=True)}))
        print(f"\nPoints gained in {MOVES} moves. Effort {flags.effort:g}, seed {flags.seed}.")
        return 0

    return run_command(command)


if __name__ == "__main__":
    sys.exit(main())
