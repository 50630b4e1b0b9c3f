"""`lantern play --agent DIR`: watch another course submission, on its own server."""

import os
import sys
from pathlib import Path
from typing import Any

from lantern.agent.tools import connect
from lantern.common.graded_files import AGENT, ENTRY_POINTS, load
from lantern.common.text import plain
from lantern.engine.library import BUNDLED_NAME
from lantern.errors import LanternError
from lantern.settings import Settings


def find_agents(folder: Path) -> list[str]:
    """The folder and its children, those that hold a submission."""
    found = [str(path) for path in [folder, *sorted(folder.iterdir())] if is_submission(path)]
    if not found:
        raise LanternError(f"No folder here has {' and '.join(ENTRY_POINTS)}. Look in a clone.")
    return found


async def play_other_agent(
    folder: Path, settings: Settings, moves: int, seed: int, verbose: bool
) -> None:
    """Run the folder's code as the grader does, and print what it claims."""
    if not is_submission(folder):
        raise LanternError(f"{folder} needs {' and '.join(ENTRY_POINTS)}. See --list-agents.")
    folder, game = folder.resolve(), settings.game or BUNDLED_NAME
    settings = settings.model_copy(update={"game": game})
    async with connect(settings, folder / "mcp_server.py") as client:
        try:
            result = await _load(folder).run(
                client=client, game=game, max_steps=moves, seed=seed, verbose=verbose
            )
            error, claim = result.error, f"{result.final_score} of {result.max_score} points"
            claim += f", {len(result.locations_visited)} rooms, {result.moves} moves"
        except Exception as problem:
            error = repr(problem)
    if error:
        raise LanternError(f"The agent in {folder} failed: {error}")
    print(plain(f"The agent reports {claim}. `python -m evaluation.evaluate` checks such claims."))


def is_submission(folder: Path) -> bool:
    return all(os.path.isfile(folder / name) for name in ENTRY_POINTS)


def _load(folder: Path) -> Any:
    if (folder / "lantern").is_dir():  # another copy of Lantern must play with its own code
        for name in [name for name in sys.modules if name.partition(".")[0] == "lantern"]:
            del sys.modules[name]
    sys.path.insert(0, str(folder))
    return load(folder / AGENT, "student_agent").StudentAgent()
