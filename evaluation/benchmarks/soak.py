"""Does the server stay up and keep the game when it is sent bad input or is killed?

    python -m evaluation.benchmarks.soak --games-dir DIR [--commands 50000] [--only CHECK]

Exits with 1 if a target is missed. Each check's docstring says what it does.
"""

import argparse
import asyncio
import contextlib
import random
import string
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from typing import Any

import psutil

from evaluation.benchmarks.harness import Watched, is_alive, watched
from lantern.common.game_commands import DIRECTIONS
from lantern.common.verbs import META_VERBS
from lantern.engine.library import find_story, list_stories
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.engine.zmachine import ZMachine
from lantern.errors import LanternError
from lantern.evaluator.command import up_to
from lantern.settings import Settings, load_settings

ANSWER_SECONDS = 10
EPISODE_COMMANDS = 600
COMMANDS_BETWEEN_TOOLS, TOOL_EFFORT, TOOL_SECONDS = 70, 0.02, 60

Findings = AsyncIterator[tuple[bool, str]]
"""Whether a target was met, and the measurement."""


# Each of these crashes, hangs or misleads plain Jericho in at least one game.
KNOWN_TROUBLE = (
    *("look\0", "\0", "\\U", "\\n", "\\X", "\\help", "\x12", "n\ne", "a" * 197 + "é"),
    *("undo", "save", "restore", "restart", "quit", "y", "script", "pause", "rescue", "help"),
    *("look. look. look. look. script", "script\n../transcript", "showverb eight", "c.w s"),
    *("take her", "help her", "drop it", "n " * 60, "", " ", "again", "oops x"),
)
VERBS = ("take", "drop", "open", "close", "examine", "push", "read", "enter", "eat", "attack")
ODD_CHARACTERS = string.printable + "\0\x07\x1b\x7féß\u201c\u202e日\U0001f4a1"


def commands_for(story: Story, dice: random.Random) -> Iterator[str]:
    """Moves and sentences keep the game going, so that the rest meet it in many states."""
    words = [word for word, _ in ZMachine(story.data).dictionary.values()]

    def sentence() -> str:
        return f"{dice.choice(VERBS)} {dice.choice(['all', 'it', *dice.sample(words, 4)])}"

    def damaged() -> str:
        text = sentence()
        at = dice.randrange(len(text))
        return text[:at] + dice.choice(ODD_CHARACTERS) + text[at:]

    kinds: dict[Callable[[], str], int] = {
        lambda: dice.choice(DIRECTIONS): 25,
        sentence: 20,
        lambda: " ".join(dice.choices(words, k=dice.choice([1, 1, 2, 2, 3, 4, 12, 30]))): 25,
        lambda: dice.choice([". ", ", ", " then ", " and "]).join([sentence(), sentence()]): 5,
        damaged: 8,
        lambda: "".join(dice.choices(ODD_CHARACTERS, k=dice.choice([1, 5, 60, 200, 5000]))): 5,
        lambda: "".join(dice.choices(string.punctuation + " 019", k=dice.randint(1, 20))): 3,
        lambda: dice.choice(sorted(META_VERBS)): 3,
        lambda: dice.choice(KNOWN_TROUBLE): 6,
    }
    while True:
        yield dice.choices(list(kinds), list(kinds.values()))[0]()


Moves = list[tuple[str, dict[str, Any]]]
"""Each command that was played, with its answer."""

TOOLS = ("save_game", "undo", "hint", "list_games", "findings", "experiment")
"""A `save_game` is followed by a move and a `restore_game`."""


class OtherTools:
    """Calls each tool in turn, and keeps count of how they answered."""

    def __init__(self, server: Watched, dice: random.Random) -> None:
        self._server, self._dice, self._turns = server, dice, cycle(TOOLS)
        self.calls: Counter[str] = Counter()
        self.answers: Counter[str] = Counter()
        self.bugs: set[str] = set()
        self.slowest = (0.0, "none")

    async def call_next(self, moves: Moves, commands: Iterator[str]) -> Moves:
        """The moves that should stand afterwards. Only `undo` may change them."""
        dice, odd = self._dice, next(commands)
        match tool := next(self._turns):
            case "save_game":
                await self._call("restore_game", name=f"never saved {odd}")
                name = odd if self.answers[tool] and dice.random() < 0.3 else "soak"
                if await self._call(tool, name=name):
                    await self._call("play_action", action=next(commands))
                    await self._call("restore_game", name=name)
            case "undo":
                await self._call(tool, moves=len(moves) + 1)
                back = dice.randint(1, max(1, min(5, len(moves))))
                return moves[:-back] if await self._call(tool, moves=back) else moves
            case "hint":
                await self._call(tool, level=dice.randint(1, 3))
            case "findings":
                await self._call(tool)
                await self._call(tool, room=odd)
            case "experiment":
                await self._call(tool, commands=["look", "north"])
                await self._call(tool, commands=list(islice(commands, 5)), start="last")
                await self._call(tool, commands=["look"], room=odd, carrying=[next(commands)])
            case _:
                await self._call(tool)
        return moves

    async def _call(self, tool: str, **arguments: object) -> bool:
        server = self._server
        answered = bool(await server.call(tool, **arguments))
        self.calls[tool] += 1
        self.answers[tool] += answered
        self.slowest = max(self.slowest, (server.seconds, tool))
        if server.has_failed:
            self.bugs.add(f"{tool} {ascii(arguments)[:80]}")
        return answered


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
        f"server killed while {'searching' if under_way else 'idle'}: "
        f"{orphans} of its {len(family)} processes left",
    )


async def transcript(server: Watched, commands: list[str]) -> list[dict[str, Any]]:
    return [await server.call("play_action", action=command) for command in commands]


CHECKS = {"input": bad_input, "kills": kills}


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
