"""Submissions, well and badly behaved, and ways to run the evaluator on them."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time

import psutil

from lantern.evaluator.records import Account, Cost, Entrant, Measurement, Setup, Trial
from lantern.evaluator.storage import TRIALS
from lantern.protocol import Move
from lantern.settings import PROJECT_DIR

CHEAP = PROJECT_DIR / "tests" / "evaluator" / "cheap"
FIVE_POINTS = ["north", "west", "open chest", "take lantern"]  # in the bundled story; 3 rooms

AGENT = """
import asyncio, os, subprocess, sys, time
from types import SimpleNamespace

class StudentAgent:
    async def run(self, client, game, max_steps, seed, verbose=False):
        history = []
        async def play(*actions):
            for action in actions:
                reply = await client.call_tool("play_action", dict(action=action))
                call = f"play_action({{dict(action=action)}})"
                history.append((f"Why not {{action}}?", call, reply.content[0].text))
        claim = dict(final_score=5, max_score=100, moves=4, locations_visited=set("abc"),
                     game_completed=False, history=history)
        await play(*{opening!r})
{body}
        return SimpleNamespace(**claim)
"""

# As students write them: FastMCP over a plain FrotzEnv, deaf to GAME_SEED, with a stray print.
COURSE_SERVER = """
import glob, os
from fastmcp import FastMCP
from jericho import FrotzEnv

print("Loading the game...")
mcp = FastMCP("course")
env = FrotzEnv(glob.glob(f"z-machine-games-master/*/{os.environ['GAME']}.z*")[0])
env.reset()

@mcp.tool
def play_action(action: str) -> str:
    text = env.step(action)[0]
    return f"{text}\\n\\n[Score: {env.get_score()} | Moves: {env.get_moves()}]"

mcp.run()
"""


def make_submission(folder, body="pass", opening=FIVE_POINTS, server=None):
    """An agent that plays `opening`, runs `body`, and claims what FIVE_POINTS earns."""
    folder.mkdir(parents=True)
    body = textwrap.indent(textwrap.dedent(body), " " * 8)
    (folder / "agent.py").write_text(AGENT.format(opening=opening, body=body))
    shutil.copy(CHEAP / "mcp_server.py", folder)
    if server:
        (folder / "mcp_server.py").write_text(server)
    return folder


def start_evaluator(cwd, *words, **variables):
    return psutil.Popen(
        [sys.executable, str(PROJECT_DIR / "evaluation" / "evaluate.py"), *map(str, words)],
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run_evaluator(cwd, *words, **variables):
    """The exit status, what was printed, and the JSON."""
    process = start_evaluator(cwd, *words, "-o", "out.json", **variables)
    printed, _ = process.communicate()
    assert "Traceback" not in printed, printed
    out = cwd / "out.json"
    return process.returncode, printed, json.loads(out.read_text()) if out.exists() else None


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def store(folder, trials):
    """A stored run of these trials, as a word for `--show`."""
    TRIALS.write(folder / "trials.jsonl", trials)
    return str(folder)


def made_up_trial(name="a", game="g", seed=1, score=0, *, rooms=1, maximum=100, asked=None, **more):
    """A record for the tests of statistics and output, which play nothing."""
    transcript = [
        Move(action=action, text=name, score=points, moves=n, loc_id=n, location=name, moved=n > 0)
        for n, (action, points) in enumerate([("", 0), ("north", score)])
    ]
    entrant = Entrant(name=name, code="c0de", **{"read_code": False} | (asked or {}))
    fields = {
        "setup": Setup(
            entrant=entrant, game=game, story_md5="", max_steps=100, seed=seed, time_limit=9
        ),
        "outcome": "finished",
        "error": None,
        "measured": Measurement(
            game_seed=seed,
            score=score,
            max_score=maximum,
            moves=1,
            rooms=rooms,
            game_over=False,
            transcript=transcript,
        ),
        "claim": None,
        "flags": (),
        "account": Account(),
        "cost": Cost(wall_seconds=2, cpu_seconds=3, peak_memory_mb=50, hardware="a computer"),
    }
    return Trial(**fields | more)
