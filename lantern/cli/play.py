"""`lantern play`: show one run in the terminal, of our agent or of another submission."""

import argparse
import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from lantern.agent.tools import connect
from lantern.agent.trace import new_trace_path
from lantern.common.graded_files import AGENT, ENTRY_POINTS, agent_module, load
from lantern.common.text import plain
from lantern.engine.library import BUNDLED_NAME, list_stories
from lantern.errors import LanternError
from lantern.policies.table import POLICIES, choose_policy
from lantern.settings import NO_MODEL, PROJECT_DIR, Settings, game_seed_from, load_settings
from lantern.views.terminal import Terminal

COURSE_SEED = 42
EXIT_STATUS = {"error": 1, "stalled": 1, "stopped": 130}
_AGENT_FLAGS = {
    "trace": None,
    "policy": "AGENT_POLICY",
    "model_alone": "MODEL_ALONE",
    "model": "LLM_MODEL",
    "base_url": "LLM_BASE_URL",
    "manual_dir": "LLM_MANUAL_DIR",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-g", "--game", help="a story's name or path (default: the bundled story)")
    add("-n", "--max-steps", type=int, default=100, metavar="MOVES", help="default: 100")
    add("-v", "--verbose", action="store_true", help="show every thought, tool and observation")
    add("--policy", help=f"auto (default), {', '.join(POLICIES)}, or one of your own")
    add("--lookahead", help="none, peek or search (default)")
    add("--effort", help="multiplies the search's budget (default: 3)")
    add("--read-code", action="store_true", default=None, help="let the search read story code")
    add("--model-alone", action="store_true", default=None, help="no help from explorer or search")
    add(
        "--seed",
        type=int,
        help="seeds the agent and the game (default: 42, and the story's usual seed)",
    )
    add("--model", help="the model's id, or manual to answer its prompts yourself")
    add(
        "--manual-dir",
        metavar="DIR",
        help="with --model manual, exchange prompts and replies as files here",
    )
    add("--base-url", metavar="URL", help="an OpenAI-compatible server")
    add("--games-dir", metavar="DIR", help="a folder of story files")
    add("--trace", type=Path, metavar="FILE", help="default: a new file in TRACE_DIR")
    add("-a", "--agent", type=Path, metavar="DIR", help="run the course submission in this folder")
    add("--list-games", action="store_true", help="list the stories on this machine")
    add("--list-agents", action="store_true", help="list the submissions in and under this folder")


def main(arguments: argparse.Namespace) -> int:
    settings = load_settings(
        game=arguments.game,
        games_dir=arguments.games_dir,
        game_seed=None if arguments.seed is None else game_seed_from(arguments.seed),
        agent_policy=arguments.policy,
        lookahead=arguments.lookahead,
        search_effort=arguments.effort,
        read_code=arguments.read_code,
        model_alone=arguments.model_alone,
        llm_model=arguments.model,
        llm_base_url=arguments.base_url,
        llm_manual_dir=arguments.manual_dir,
    )
    if arguments.list_games or arguments.list_agents:
        names = list_stories(settings) if arguments.list_games else find_agents(Path())
        print(plain("\n".join(names)))
        return 0
    if arguments.manual_dir and not settings.is_manual:
        raise LanternError("--manual-dir needs --model manual.")
    if arguments.model and arguments.model.lower() != NO_MODEL and not settings.has_model:
        raise LanternError(f"--model {arguments.model} needs HF_TOKEN, or --base-url for a server.")
    moves, seed = arguments.max_steps, COURSE_SEED if arguments.seed is None else arguments.seed
    if moves < 1:
        raise LanternError(f"--max-steps should be 1 or more. It is {moves}.")
    if arguments.agent and arguments.agent.resolve() != PROJECT_DIR:
        _pass_flags_on(arguments)
        asyncio.run(play_other_agent(arguments.agent, settings, moves, seed, arguments.verbose))
        return 0
    if not arguments.agent and is_submission(Path()) and Path.cwd().resolve() != PROJECT_DIR:
        print("This is the installed agent. For this folder's, add -a .", file=sys.stderr)
    trace = arguments.trace or new_trace_path(settings.trace_dir, settings.game)
    if trace.suffix != ".jsonl":  # a slip of the tab key must not overwrite a story
        raise LanternError(f"--trace should end in .jsonl. It is {str(trace)!r}.")
    return asyncio.run(_play(settings, moves, seed, trace, arguments.verbose))


def _pass_flags_on(arguments: argparse.Namespace) -> None:
    """Give the flags to another copy of Lantern as variables. Refuse those that cannot hold."""
    is_lantern = (arguments.agent / "lantern").is_dir()
    for flag, variable in _AGENT_FLAGS.items():
        if value := getattr(arguments, flag):
            if not (variable and is_lantern):
                name = flag.replace("_", "-")
                raise LanternError(
                    f"--{name} does not reach the agent in that folder. Leave it out."
                )
            os.environ[variable] = str(value)
    if arguments.effort:  # the server is told in any case; the agent writes it in its trace
        os.environ["SEARCH_EFFORT"] = arguments.effort


async def _play(settings: Settings, moves: int, seed: int, trace: Path, verbose: bool) -> int:
    """Run `agent.py` against `mcp_server.py`, as the course's grader does."""
    choose_policy(settings.agent_policy, settings.has_model, settings.lookahead)  # refuse early
    agent = agent_module().StudentAgent()
    agent.settings, agent.trace, agent.terminal = settings, trace, Terminal(verbose, True)
    async with connect(settings) as client:
        result = await agent.run(
            client=client, game=settings.game, max_steps=moves, seed=seed, verbose=verbose
        )
    if summary := getattr(agent, "summary", None):
        return EXIT_STATUS.get(summary.ending, 0)
    if result.error:
        raise LanternError(result.error)
    print(f"The agent reports {result.final_score} points in {result.moves} moves.")
    return 0


def find_agents(folder: Path) -> list[str]:
    """List the folder and those of its subfolders that hold a submission."""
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
