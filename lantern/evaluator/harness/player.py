"""Run one agent as the course's grader does, and write down what it claims.

Usage: player.py SUBMISSION MAX_STEPS SEED VERBOSE LIFELINE_FD, in the trial's scratch folder.
Writes `player.json`, holding either `claim` or `crash`, and from a Lantern, its agent's
`summary` and its server's `status`.
"""

import asyncio
import contextlib
import importlib.util
import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

from fastmcp import Client
from fastmcp.client.transports import StdioTransport

STATUS_SECONDS = 20


def load_agent(submission: Path) -> Any:
    sys.path[0] = str(submission)
    spec = importlib.util.spec_from_file_location("student_agent", submission / "agent.py")
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.StudentAgent()


def read_claim(result: Any) -> dict[str, object]:
    """Take RunResult's fields from any object that has them."""

    def field(name: str, *default: object) -> Any:
        if isinstance(result, Mapping) and name in result:
            return result[name]
        return getattr(result, name, *default)

    try:
        rooms, history = field("locations_visited"), field("history", None) or ()
        return {
            "score": int(field("final_score")),
            "max_score": int(field("max_score") or 0),
            "moves": int(field("moves")),
            "rooms": len(rooms) if isinstance(rooms, Sized) else int(rooms),
            "game_over": bool(field("game_completed")),
            "error": str(field("error", None) or "") or None,
            "history": [
                [str(entry[0]), str(entry[1])]
                for entry in history
                if isinstance(entry, (tuple, list)) and len(entry) > 1
            ],
        }
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"StudentAgent.run must return RunResult's fields: {error}") from None


async def ask_status(client: Any) -> object:
    """Ask a Lantern server for its status, which counts simulated commands. Others have none."""
    for tool in await client.list_tools():
        if tool.name == "status":
            takes = tool.model_dump(by_alias=True)["inputSchema"].get("properties", {})
            arguments = {"suggest": False} if "suggest" in takes else {}  # suggestions simulate
            return (await client.call_tool("status", arguments)).structured_content
    return None


def describe(error: BaseException, submission: Path) -> str:
    """One line: the error, and the last place in the submission that it passed through."""
    while inner := getattr(error, "exceptions", None):
        error = inner[0]
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(submission)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


async def play(submission: Path, max_steps: int, seed: int, verbose: bool) -> None:
    scratch = Path.cwd()
    tap = ["-I", "-S", str(Path(__file__).with_name("tap.py")), str(max_steps)]
    transport = StdioTransport(
        sys.executable,
        [*tap, sys.executable, str(submission / "mcp_server.py")],
        env=dict(os.environ),
        cwd=str(scratch),
        keep_alive=False,
    )
    report: dict[str, object] = {}

    def note(**facts: object) -> None:
        report.update(facts)
        (scratch / "player.part").write_text(json.dumps(report))
        (scratch / "player.part").replace(scratch / "player.json")

    try:
        game, agent = os.environ["GAME"], load_agent(submission)
        async with Client(transport) as client:
            result = await agent.run(
                client=client, game=game, max_steps=max_steps, seed=seed, verbose=verbose
            )
            note(claim=read_claim(result))
            with contextlib.suppress(Exception):
                note(summary=agent.summary.model_dump(mode="json"))
            with contextlib.suppress(Exception):
                note(status=await asyncio.wait_for(ask_status(client), STATUS_SECONDS))
    except BaseException as error:
        traceback.print_exc()
        if not report:
            note(crash=describe(error, submission))
    sys.stdout.flush()
    os._exit(0)  # without waiting for any task or thread that the agent left running


def die_with_referee(lifeline: int) -> None:
    """End this process when the referee ends, which it notices because the pipe closes."""
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    steps, agent_seed, loud, pipe = map(int, sys.argv[2:])
    threading.Thread(target=die_with_referee, args=(pipe,), daemon=True).start()
    asyncio.run(play(Path(sys.argv[1]), steps, agent_seed, bool(loud)))
