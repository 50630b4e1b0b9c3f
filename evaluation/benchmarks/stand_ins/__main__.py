"""Scripts in the model's place. They know the walkthrough, so no figure here is Lantern's."""

import argparse
import asyncio
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from evaluation.benchmarks.plain_game import add_games_dir
from evaluation.benchmarks.stand_ins.endpoint import serving
from evaluation.benchmarks.stand_ins.players import HintingPlayer, Player, bag, fool, solver
from evaluation.benchmarks.stand_ins.tables import ALONE, StandInRun, table
from evaluation.benchmarks.stand_ins.walkthrough import Walkthrough, read_walkthrough
from evaluation.cli.command import run_command
from evaluation.planning.submissions import from_folder
from evaluation.planning.suites import find_stories
from evaluation.running.stored import RUNS
from lantern import Run, Settings, connect, load_settings, make_model
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.settings import PROJECT_DIR

MOVES = 100
GROUPS = {
    "tuning games": ("yomomma", "afflicted", "ztuu", "awaken", "dragon", "sorcerer"),
    "held-out games": ("zenon", "omniquest", "acorncourt", "reverb", "snacktime", "advent"),
}
"""The 12 of the 33 in which the walkthrough is furthest ahead, dealt out alternately."""
GAMES = (*GROUPS["tuning games"], *GROUPS["held-out games"], "lostpig")

STAND_INS: dict[str, Callable[[Walkthrough, int], Player | None]] = {
    ALONE: lambda walkthrough, seed: None,
    "solver": lambda walkthrough, seed: solver(walkthrough, MOVES, by_experiment=True),
    "solver-moves": lambda walkthrough, seed: solver(walkthrough, MOVES, by_experiment=False),
    "hinter": lambda walkthrough, seed: HintingPlayer(walkthrough, seed),
    "fallible": lambda walkthrough, seed: HintingPlayer(walkthrough, seed, fallible=True),
    "bag": lambda walkthrough, seed: bag(walkthrough, MOVES, seed),
    "fool": lambda walkthrough, seed: fool(seed),
}
WITH_IDEAS = ("hinter", "fallible", "bag")
MARGIN = 1.3
"""For the effort alone, since a longer search simulates less than in proportion."""


def measure(story: Story, name: str, settings: Settings, seed: int, surveys: float) -> StandInRun:
    """One run, with `surveys` times the effort."""
    walkthrough = read_walkthrough(story, MOVES)
    player = STAND_INS[name](walkthrough, seed)
    with ExitStack() as stack:
        url = stack.enter_context(serving(player)) if player else None
        chosen: dict[str, object]
        chosen = {"game": story.name, "llm_base_url": url, "llm_model": name, "game_seed": None}
        chosen |= dict.fromkeys(["hf_token", "llm_api_key", "llm_cache"])
        chosen |= {"search_effort": surveys * settings.search_effort}
        trace = settings.trace_dir / f"{story.name}-{name}-{settings.lookahead}.jsonl"
        run, seconds = asyncio.run(_play(settings.model_copy(update=chosen), seed, trace))
    summary = run.summary
    if summary is None or summary.error:
        raise LanternError(f"{story.name} with {name} broke off. See {trace}.")
    survey = next(
        (r.simulated_commands for s in run.steps for r in s.rehearsals if r.budget == 1), 0
    )
    return StandInRun(
        game=story.name,
        stand_in=name,
        lookahead=settings.lookahead,
        effort=settings.search_effort,
        read_code=summary.read_code,
        max_calls=settings.llm_max_calls,
        moves=MOVES,
        seed=seed,
        score=(summary.score or 0) - summary.repeated_points,
        max_score=summary.max_score or 1,
        walkthrough=walkthrough.score,
        calls=summary.usage.calls,
        tokens=summary.usage.prompt_tokens + summary.usage.completion_tokens,
        simulated_commands=summary.simulated_commands,
        surveys=round(summary.simulated_commands / survey, 1) if player and survey else surveys,
        cpu_seconds=round(seconds, 1),
        stop_reason=summary.ending,
    )


async def _play(settings: Settings, seed: int, trace: Path) -> tuple[Run, float]:
    """The run, and the CPU time of its emulator and the search."""
    async with connect(settings) as client:
        model = make_model(settings)
        run = Run(client, settings, model=model, max_moves=MOVES, seed=seed, trace=trace)
        async for _ in run.events():
            pass
        seconds = 0.0
        for server in psutil.Process().children():
            with suppress(psutil.Error):
                seconds += sum(sum(worker.cpu_times()[:4]) for worker in server.children())
    return run, seconds


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="evaluation.benchmarks.stand_ins", description=__doc__)
    add_games_dir(parser)
    add = parser.add_argument
    add("games", nargs="*", default=GAMES)
    add("--stand-in", nargs="+", choices=STAND_INS, default=list(STAND_INS), metavar="NAME")
    add("--lookahead")
    add("--effort")
    add("--calls", help="the cap on model calls (default: 100)")
    add("-j", "--jobs", type=int, default=1, help="runs at once")
    add("--seed", type=int, default=42, help="of the search and the stand-in; the dice are fixed")
    add("--results", type=Path, help="resumed (default: a file in runs/, for this playing code)")
    arguments = parser.parse_args(argv)
    settings = load_settings(
        games_dir=arguments.games_dir,
        lookahead=arguments.lookahead,
        search_effort=arguments.effort,
        llm_max_calls=arguments.calls,
        agent_policy="auto",
    )
    file = arguments.results or RUNS / f"stand-ins-{from_folder(PROJECT_DIR).fingerprint()}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    stored = map(
        StandInRun.model_validate_json, file.read_text().splitlines() if file.exists() else ()
    )
    reads = settings.read_code and settings.lookahead == "search"
    wanted = settings.lookahead, settings.search_effort, reads, settings.llm_max_calls
    done = {
        (r.game, r.stand_in): r
        for r in stored
        if (r.lookahead, r.effort, r.read_code, r.max_calls, r.seed) == (*wanted, arguments.seed)
    }
    slots = [
        (s, name) for s in find_stories(arguments.games, settings) for name in arguments.stand_in
    ]

    def surveys(story: Story, name: str) -> float:
        """Alone, the search gets as much work as it had with any stand-in that has ideas."""
        others = (done[story.name, n].surveys for n in WITH_IDEAS if (story.name, n) in done)
        return max((MARGIN * each for each in others), default=1) if name == ALONE else 1

    def is_due(story: Story, name: str) -> bool:
        return (story.name, name) not in done or done[story.name, name].surveys < surveys(
            story, name
        )

    with ProcessPoolExecutor(max(1, arguments.jobs)) as pool:
        try:
            for is_alone in (False, True):
                runs = [
                    pool.submit(
                        measure, story, name, settings, arguments.seed, surveys(story, name)
                    )
                    for story, name in slots
                    if (name == ALONE) == is_alone and is_due(story, name)
                ]
                for run in as_completed(runs):
                    result = done[run.result().game, run.result().stand_in] = run.result()
                    with file.open("a") as lines:
                        print(result.model_dump_json(), file=lines)
                    print(f"{result.game}, {result.stand_in}: {result.score}", file=sys.stderr)
        finally:
            pool.shutdown(cancel_futures=True)
    results = [done[story.name, name] for story, name in slots]
    print(table(results, GROUPS))
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
