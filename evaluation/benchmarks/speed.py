"""How quick are the search, each tool, each command and the web app? Run it on an idle machine.

Everything is measured from outside, as a user meets it. The web app is timed only if Playwright
and Chromium are installed.
"""

import argparse
import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from statistics import median

from evaluation.benchmarks.harness import plain_game, watched
from lantern.engine.library import find_story
from lantern.errors import LanternError
from lantern.evaluator.command import run_command, up_to
from lantern.evaluator.supervisor import hardware
from lantern.evaluator.tables import markdown_table
from lantern.settings import PROJECT_DIR, Settings, load_settings

ROUNDS, BARE_SECONDS = 30, 2
EMPTY_SERVER = """
from fastmcp import FastMCP
server = FastMCP()
@server.tool
def nothing() -> str: return ""
server.run(show_banner=False)
"""
CALLS: dict[str, dict[str, object]] = {
    "status": {},
    "peek_action": {"action": "north"},
    "valid_actions": {},
    "get_map": {},
    "inventory": {},
    "memory": {},
    "add_knowledge": {"fact": "A note."},
    "findings": {},
    "try_each": {"commands": ["take all", "look under me", "jump"]},
    "experiment": {"commands": ["north", "take all", "south"]},
    "hint": {},
    "save_game": {},
    "undo": {},
    "restore_game": {},
    "new_game": {},
}
COMMANDS = (
    "games",
    "play --lookahead none -n 100",
    "play --lookahead peek -n 10",
    "evaluate --lookahead none -t 1",
)
Figures = dict[str, str]


def bare_rate(settings: Settings) -> float:
    """Jericho's `set_state` and `step`, over the first 100 moves of the walkthrough."""
    with plain_game(find_story(settings.game, settings)) as env:
        moves = []
        for command in env.get_walkthrough()[:100] or ["look"]:
            moves.append((env.get_state(), command))
            env.step(command)
        count, start = 0, time.process_time()
        while time.process_time() < start + BARE_SECONDS:
            for state, command in moves:
                env.set_state(state)
                env.step(command)
            count += len(moves)
        return count / (time.process_time() - start)


async def tool_speeds(settings: Settings) -> Figures:
    async with watched(settings) as server, watched(settings, "-c", EMPTY_SERVER) as empty:

        async def call(tool: str, **arguments: object) -> float:
            if not await server.call(tool, **arguments):
                raise LanternError(f"{tool} was refused, so it cannot be timed: {server.refusal}")
            return server.seconds

        await call("inventory")
        before = server.cpu_seconds()
        route = await server.call("rehearse", budget=1)
        searching, cpu = server.seconds, server.cpu_seconds() - before
        rate, bare = route["simulated_commands"] / cpu, bare_rate(settings)
        rounds = []
        for _ in range(ROUNDS):  # in turns, so that both meet the same load
            await empty.call("nothing")
            rounds.append((await call("play_action", action="look"), empty.seconds))
        move, nothing = map(median, zip(*rounds, strict=True))
        figures = {
            "Search, commands a CPU second": f"{rate:,.0f}",
            "Bare Jericho loop, commands a CPU second": f"{bare:,.0f}",
            "Search against the bare loop": f"{rate / bare:.0%}",
            f"rehearse, at effort {settings.search_effort:g}": _time(searching),
            "play_action": _time(move),
            "play_action against an empty call": f"{move / nothing:.1f} times",
        }
        return figures | {tool: _time(await call(tool, **given)) for tool, given in CALLS.items()}


def command_speeds(environment: dict[str, str], folder: str) -> Iterator[tuple[str, str]]:
    for words in COMMANDS:
        command, start = [sys.executable, "-m", "lantern", *words.split()], time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise LanternError(f"lantern {words} failed: {done.stderr[-300:]}")
        yield f"lantern {words}", _time(time.perf_counter() - start)


def web_speeds(environment: dict[str, str], folder: str) -> Iterator[tuple[str, str]]:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (chromium and find_spec("playwright") and find_spec("gradio")):
        return
    from playwright.sync_api import sync_playwright

    command, start = [sys.executable, "-u", "-m", "lantern", "web"], time.perf_counter()
    app = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)
    try:
        links = (re.search(r"Open (http\S+)", line) for line in app.stdout or ())
        if not (link := next(filter(None, links), None)):
            raise LanternError("The web app did not start.")
        yield "Web app, start", _time(time.perf_counter() - start)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            start = time.perf_counter()
            page.goto(link[1])
            page.locator(".welcome").filter(visible=True).first.wait_for()
            yield "Web app, first page", _time(time.perf_counter() - start)
            page.get_by_role("tab", name="Play", exact=True).click()
            page.get_by_role("button", name="New game", exact=True).click()
            box, moves = page.locator(".prompt input").filter(visible=True), []
            for move in range(6):
                counter = page.locator(".figure.moves .value").filter(visible=True)
                counter.get_by_text(str(move), exact=True).wait_for()
                moves.append(time.perf_counter() - start)
                box.fill("look")
                start = time.perf_counter()
                box.press("Enter")
            yield "Web app, a move", _time(median(moves[1:]))
    finally:
        app.terminate()
        app.wait()


def _time(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.1f} ms"


def measure(settings: Settings) -> Figures:
    figures = asyncio.run(tool_speeds(settings))
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, **settings.server_environment(), "SAVES_DIR": folder}
        environment |= {"PYTHONPATH": str(PROJECT_DIR), "HF_TOKEN": "", "LLM_BASE_URL": ""}
        figures.update(command_speeds(environment, folder))
        figures.update(web_speeds(environment, folder))
    return figures


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m evaluation.benchmarks.speed", description=__doc__)
    parser.add_argument("games", nargs="*", default=["zork1", "lostpig"])
    parser.add_argument("--games-dir", metavar="DIR", help="a folder of story files")
    parser.add_argument("--effort", type=up_to(float, 100), default=0.25)
    flags = parser.parse_args(argv)

    def command() -> int:
        chosen = {"games_dir": flags.games_dir, "search_effort": flags.effort}
        each = [load_settings(None, **chosen, game=g, lookahead="search") for g in flags.games]
        for settings in each:
            find_story(settings.game, settings)
        columns = [measure(settings) for settings in each]
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        print(markdown_table(["Measure", *flags.games], rows))
        print(f"\nMoves are medians, and the rest are single runs. Hardware: {hardware()}.")
        return 0

    return run_command(command)


if __name__ == "__main__":
    sys.exit(main())
