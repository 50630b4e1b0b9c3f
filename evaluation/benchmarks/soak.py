"""Does the server stay up, keep the game and stay quick when it is treated badly?

    python -m evaluation.benchmarks.soak --games-dir DIR [--commands 50000] [--only CHECK]

Exits with 1 if a target is missed. Each check's docstring says what it does.
"""

import argparse
import asyncio
import contextlib
import random
import sys
from collections import Counter
from collections.abc import AsyncIterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from statistics import median
from typing import Any

import psutil

from evaluation.benchmarks.soak_commands import commands_for
from evaluation.benchmarks.soak_server import Watched, is_alive, watched
from evaluation.benchmarks.soak_tools import Moves, OtherTools
from evaluation.cli.options import up_to
from lantern.engine.library import find_story, list_stories
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.settings import Settings, load_settings

ANSWER_SECONDS = 10
FLAT_TIME, FLAT_MEMORY, CALL_COST = 1.25, 1.1, 1.5
EPISODE_COMMANDS = 600
COMMANDS_BETWEEN_TOOLS, TOOL_EFFORT, TOOL_SECONDS = 70, 0.02, 60
ROUND_THE_HOUSE = ["north", "east", "open window", "close window", "south", "west", "look"]
EMPTY_SERVER = """
from fastmcp import FastMCP
server = FastMCP()
@server.tool
def nothing() -> str: return ""
server.run(show_banner=False)
"""

Findings = AsyncIterator[tuple[bool, str]]
"""Whether a target was met, and the measurement."""


@dataclass(frozen=True)
class SoakPlan:
    settings: Settings
    commands: int
    dice: random.Random
    tools_every: int = COMMANDS_BETWEEN_TOOLS

    def zork_commands(self, count: int) -> list[str]:
        return list(islice(commands_for(find_story("zork1", self.settings), self.dice), count))


async def bad_input(plan: SoakPlan) -> Findings:
    """One server takes every story in turn. Each game is then replayed without its refusals."""
    names = list_stories(plan.settings)
    tally: Counter[str] = Counter()
    slowest, lost, bugs, files = (0.0, ""), [], set(), set()
    async with watched(plan.settings.model_copy(update={"search_effort": TOOL_EFFORT})) as server:
        tools = OtherTools(server, plan.dice)
        for number, name in enumerate(names):
            story = find_story(name, plan.settings)
            supply = commands_for(story, plan.dice)
            while (left := plan.commands * (number + 1) // len(names) - tally["sent"]) > 0:
                seed = plan.dice.randint(1, 999_999)
                moves: Moves = []
                await server.call("new_game", game=name, seed=seed)
                for command in islice(supply, min(left, EPISODE_COMMANDS)):
                    move = await server.call("play_action", action=command)
                    slowest = max(slowest, (server.seconds, f"{name}, {command[:40]!a}"))
                    tally.update(sent=1, refused=not move, broke="crashes" in server.refusal)
                    if server.has_failed:
                        bugs.add(f"{name}, {command[:40]!a}")
                    moves += [(command, move)] if move.get("moves", 0) > len(moves) else []
                    if tally["sent"] % plan.tools_every == 0:
                        moves = await tools.call_next(moves, supply)
                    if moves and moves[-1][1]["game_over"]:
                        break
                status = await server.call("status")
                files.update(server.files())
                tally["games"] += 1
                if status.get("moves") != len(moves) or not _replays(story, seed, moves):
                    lost.append(f"{name}, seed {seed}")
            print(f"{name}: {tally['sent']} commands so far", file=sys.stderr)
        yield (
            is_alive(server.process),
            f"one server answered {tally['sent']} commands in {len(names)} stories; it refused "
            f"{tally['refused']}, of which {tally['broke']} had crashed or hung the emulator",
        )
    answers = ", ".join(f"{tool} {tools.answers[tool]} of {n}" for tool, n in tools.calls.items())
    yield (
        all(tools.answers[tool] for tool in tools.calls if tool != "play_action"),
        f"between them, {tools.calls.total()} more calls; answered: {answers or 'none'}",
    )
    seconds, tool = tools.slowest
    yield seconds <= TOOL_SECONDS, f"slowest of those: {seconds:.1f} s ({tool})"
    bugs |= tools.bugs
    yield not bugs, f"internal errors: {sorted(bugs) or 'none'}"
    yield slowest[0] <= ANSWER_SECONDS, f"slowest answer: {slowest[0]:.1f} s ({slowest[1]})"
    yield not files, f"files written: {sorted(files) or 'none'}"
    yield not lost, f"games of {tally['games']} that differ from their replay: {lost or 'none'}"


def _replays(story: Story, seed: int, moves: Moves) -> bool:
    with Engine(story, seed) as engine:
        for command, move in moves:
            turn = engine.play(command)
            if (turn.text, turn.score, turn.room) != (move["text"], move["score"], move["loc_id"]):
                return False
    return True


async def kills(plan: SoakPlan) -> Findings:
    """Kill the engine again and again during a game, then kill servers, idle and busy."""
    commands = plan.zork_commands(max(100, plan.commands // 50))
    async with watched(plan.settings) as server:
        expected = await transcript(server, commands)
        await server.call("new_game", game="zork1")
        actual, killed = [], 0
        for command in commands:
            move = asyncio.create_task(server.call("play_action", action=command))
            for _ in range(plan.dice.choices([0, 1, 2], [90, 7, 3])[0]):
                # Short waits land within a move, and long ones within a rebuild.
                await asyncio.sleep(plan.dice.uniform(0, plan.dice.choice([0.005, 0.5])))
                for engine in server.process.children():
                    with contextlib.suppress(psutil.NoSuchProcess):
                        killed += is_alive(engine)
                        engine.kill()
            actual.append(await move)
    yield (
        actual == expected and killed > 0,
        f"{killed} engine kills in {sum(map(bool, expected))} moves; "
        f"answers changed: {sum(a != b for a, b in zip(actual, expected, strict=True))}",
    )
    yield await _kill_server(plan, busy=False)
    yield await _kill_server(plan, busy=True)


async def _kill_server(plan: SoakPlan, busy: bool) -> tuple[bool, str]:
    async with watched(plan.settings) as server:
        await server.call("status")
        call = asyncio.create_task(server.call("rehearse" if busy else "status"))
        _, under_way = await asyncio.wait([call], timeout=3)
        family = server.process.children(recursive=True)
        server.process.kill()
        await asyncio.gather(call, return_exceptions=True)
        for _ in range(10 * ANSWER_SECONDS):
            if orphans := sum(map(is_alive, family)):
                await asyncio.sleep(0.1)
    return (
        not orphans and bool(under_way) == busy,
        f"server killed while {'rehearsing' if under_way else 'idle'}: "
        f"{orphans} of its {len(family)} processes left",
    )


async def speed(plan: SoakPlan) -> Findings:
    """Calls to a young game, an old one and an empty server alternate, to share any load."""
    async with (
        watched(plan.settings) as young,
        watched(plan.settings) as old,
        watched(plan.settings, "-c", EMPTY_SERVER) as empty,
    ):
        await transcript(young, ROUND_THE_HOUSE * 14)
        await transcript(old, ROUND_THE_HOUSE * 14)
        early = old.megabytes()
        await transcript(old, ROUND_THE_HOUSE * 129)
        late = old.megabytes()
        rounds = []
        for command in islice(cycle(ROUND_THE_HOUSE), 140):
            for server in plan.dice.sample([young, old, empty], 3):
                if server is empty:
                    await server.call("nothing")
                elif not await server.call("play_action", action=command):
                    raise LanternError(f"A timed move was refused: {server.refusal}")
            rounds.append([1000 * server.seconds for server in (young, old, empty)])
    at_100, at_1000, nothing = map(median, zip(*rounds, strict=True))
    yield at_1000 <= FLAT_TIME * at_100, f"a move: {at_100:.2f} ms at 100, {at_1000:.2f} at 1,000"
    yield late <= FLAT_MEMORY * early, f"memory: {early:.0f} MB at 100, {late:.0f} at 1,000"
    yield (
        at_100 <= CALL_COST * nothing,
        f"play_action costs {at_100 / nothing:.2f} times an empty call of {nothing:.2f} ms",
    )


async def overlap(plan: SoakPlan) -> Findings:
    """Send moves and queries all at once, then the same moves singly in the order they took."""
    commands = plan.zork_commands(max(40, plan.commands // 100))
    queries = ["status", "get_map", "inventory", "memory", "valid_actions"]
    async with watched(plan.settings) as server:
        played = []
        for start in range(0, len(commands), 20):
            batch = commands[start : start + 20]
            answers = await asyncio.gather(
                *(server.call("play_action", action=command) for command in batch),
                *(server.call("peek_action", action=command) for command in batch[:5]),
                *(server.call(query) for query in queries),
            )
            played += [pair for pair in zip(batch, answers, strict=False) if pair[1]]
        # A typed `save` or `undo` only points to the tool, so it follows the move of its number.
        played.sort(key=lambda pair: (pair[1]["moves"], not pair[1]["typed"]))
        await server.call("new_game", game="zork1")
        singly = await transcript(server, [command for command, _ in played])
    changed = sum(move != pair[1] for move, pair in zip(singly, played, strict=True))
    yield bool(played) and not changed, f"{len(played)} overlapping moves; changed: {changed}"


async def transcript(server: Watched, commands: list[str]) -> list[dict[str, Any]]:
    return [await server.call("play_action", action=command) for command in commands]


CHECKS = {"input": bad_input, "kills": kills, "speed": speed, "overlap": overlap}


async def soak(
    settings: Settings,
    checks: list[str],
    commands: int,
    seed: int,
    tools_every: int = COMMANDS_BETWEEN_TOOLS,
) -> bool:
    passed = True
    for name in checks:
        plan = SoakPlan(settings, commands, random.Random(seed), tools_every)
        async for met, finding in CHECKS[name](plan):
            print(f"{'ok    ' if met else 'MISSED'} {name}: {finding}", flush=True)
            passed &= met
    return passed


def _share(settings: Settings, flags: argparse.Namespace, seed: int) -> bool:
    commands = flags.commands // flags.jobs
    return asyncio.run(soak(settings, flags.only or [*CHECKS], commands, seed, flags.tools_every))


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--games-dir", help="a folder of stories, with zork1 among them")
    parser.add_argument("--commands", type=int, default=50_000, help="the size (default: 50000)")
    parser.add_argument("--only", choices=CHECKS, action="append", help="run just this check")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--tools-every", type=up_to(int, 10**6), default=COMMANDS_BETWEEN_TOOLS, metavar="COMMANDS"
    )
    parser.add_argument(
        "-j", "--jobs", type=up_to(int, 64), default=1, help="servers that share the commands"
    )
    flags = parser.parse_args()
    try:
        settings = load_settings(games_dir=flags.games_dir, game="zork1", lookahead="search")
        find_story(settings.game, settings)
        with ProcessPoolExecutor(flags.jobs) as pool:
            seeds = range(flags.seed, flags.seed + flags.jobs)
            passed = all([*pool.map(partial(_share, settings, flags), seeds)])
    except LanternError as error:
        sys.exit(str(error))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
