"""Lantern's agent: it surveys the game, studies it with a model, and plays.

The grader, `run_agent.py`, the evaluator and the web app all play through this file, so an edit
here holds everywhere (docs/agent.md).
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lantern.common.envfile import shield_fastmcp

shield_fastmcp()

# ruff: noqa: E402
from fastmcp import Client

from lantern import (
    Context,
    Decision,
    LanternError,
    Policy,
    Run,
    Settings,
    Step,
    Summary,
    Turn,
    load_settings,
    make_model,
)
from lantern.agent.episode import Episode, Steps
from lantern.agent.trace import new_trace_path
from lantern.errors import describe
from lantern.llm.model import Prompt
from lantern.policies.briefing import bullets, section
from lantern.policies.scratchpad import STOP, Scratchpad
from lantern.policies.table import HOW_TO_ADD_A_MODEL, assemble
from lantern.protocol import Status
from lantern.settings import game_seed_from
from lantern.views.terminal_run import Terminal

# A setting or a flag wins over these two. Keep them plain strings: the server reads them too.
LLM_MODEL = "Qwen/Qwen2.5-72B-Instruct"
LOOKAHEAD = "search"  # "peek" tries one command ahead, and "none" tries nothing

SYSTEM_PROMPT = """\
You are playing a text adventure. Score as many points as you can in the moves you have, and then \
see as many rooms as you can.

The game understands short commands: directions (north, southwest, up, in, ...), take X, open X, \
examine X, read X, search X, look under X, push X, wear X, turn on X, put X in Y, unlock X with Y, \
give X to Y, ask X about Y, say X, wait, an order such as "guard, sit", and verbs of its own that \
its text suggests. X and Y must be things that the game has named. Vague commands such as "use X" \
seldom work. A command that failed will fail again until something changes.

Read closely. A refusal says what is missing. Notes, signs and people give passwords, numbers and \
instructions. Most things that can be carried have one use. Get a light before going into the dark.

Tools:
{tools}

To change your standing goal, add a line: [GOAL] <the new goal>

Reply with exactly these three lines, then stop:
THOUGHT: <one or two sentences>
TOOL: <a tool's name>
ARGS: <its arguments, as JSON>"""

PLAY_QUESTION = """\
What do you do next? Reply like this:
THOUGHT: <your reasoning>
TOOL: play_action
ARGS: {"action": "<command>"}"""

STUDY_PROMPT = """\
You are studying the game before playing it: nothing costs a move, and dying is harmless. A search \
has walked every exit, taken what it could and tried simple commands on everything. It cannot read \
or reason: that is your part. Leave the walking and fetching to it. What works is kept and \
explored further, and when the study ends the shortest route to the most points is played. You \
will not remember this prompt: to keep a clue or a plan, add a line: [NOTE] <the fact>"""

BROAD_QUESTION = """\
What might a clever player type in the rooms of the LOCATION SUMMARY? Guesses are free, so give 20 \
to 40 different commands, the likeliest first. For each obstacle, person and odd thing, think what \
it is for or what it wants, and which of the things that can be fetched would serve. Use the \
verbs, names, numbers and passwords that the texts suggest. Give no walking or plain taking, and \
nothing already tried. Reply like this:
THOUGHT: <your reasoning>
TOOL: try_each
ARGS: {"commands": ["<command>", "<command>", "<first step>; <second step>"]}"""

DEEP_QUESTION = """\
Pick an obstacle or a text that is still unexplained, and work out what would solve it. Test a \
plan whose order matters with experiment, or send many guesses with try_each. If the plot unfolds \
in time (a meeting, someone to follow or wait for), give "resume": true in place of room and \
carrying, to play on from where the last experiment ended. Reply like this:
THOUGHT: <your reasoning>
TOOL: experiment
ARGS: {"commands": ["<command>", "<command>"], "room": "<room>", "carrying": ["<thing>"]}"""


def briefing(turn: Turn, pad: Scratchpad) -> str:
    """What the model is shown each turn, in study and in play. An empty section is left out."""
    study = pad.study  # the study's notes; None in play
    text = section("STUDY", STUDY_PROMPT) + section("OPENING", study.opening) if study else ""
    text += section("KNOWLEDGE", bullets(turn.status.notes)) + section("GOAL", pad.goal)
    if study:
        text += section("FINDINGS", study.findings) + section("OBSTACLES", study.obstacles)
        text += section("TEXTS", study.texts) + section("TRIED SO FAR", pad.tried())
    return (
        text
        + section("ROOMS", turn.rooms)  # these two only in play
        + section("RECENT ACTIONS", pad.recent_actions())
        + section("LOCATION SUMMARY", pad.location_summary())
        + section("CURRENT LOCATION", pad.current_location(turn))
        + section("HINTS", bullets(pad.hints(turn)))
        + section("TOOL RESULTS", pad.tool_results())
        + section("WARNING", pad.warning())
        + (PLAY_QUESTION if not study else BROAD_QUESTION if study.is_broad else DEEP_QUESTION)
    )


class React(Policy):
    """The model thinks, names a tool, and reads the result in its next briefing."""

    def __init__(self, context: Context) -> None:
        self.model = context.advisor  # LLM_MODEL: seeded, capped and traced
        self.pad = Scratchpad(context)  # what is remembered between prompts

    async def decide(self, turn: Turn) -> Decision:
        await self.pad.refresh(turn)
        prompt = Prompt(
            system=self.pad.with_tools(SYSTEM_PROMPT),
            user=briefing(turn, self.pad),
            max_tokens=700 if self.pad.study else 300,
            stop=STOP,
        )
        async with turn.meanwhile():  # in a study, the search works while the model thinks
            reply = await self.model.ask("react", prompt)  # ask
        decision = await self.pad.parse(reply, turn)  # parse THOUGHT, TOOL, ARGS, [GOAL], [NOTE]
        return self.pad.unless_repeated(decision, turn)

    def observe(self, step: Step, status: Status) -> None:
        self.pad.record(step, status)


async def take_turn(policy: Policy, game: Episode) -> Steps:
    """Thought, tool, observation."""
    decision = await policy.decide(await game.turn())
    async for step in game.act(decision):  # act: call mcp_server.py, if fair play allows
        policy.observe(step, game.status)
        yield step


async def play(game: Episode) -> Steps:
    """One run. At look-ahead "search" React only studies, and the planner plays. Below that there
    is no planner and no study: React plays, or with no model the explorer.
    """
    player, planner, study = assemble(game, React)  # or the policy that AGENT_POLICY names

    # 1. Survey: with no model, search copies of the game for the best route.
    if planner:
        async for step in planner.survey():
            yield step

    # 2. Study: React tries many guesses in each room, then reasons about what is left.
    if study and study.is_needed():
        async with study.practice() as copy:
            while await study.goes_on():
                async for step in take_turn(study, copy):
                    yield step
        await study.improve_route()

    # 3. Play: only these moves count.
    while not game.is_over:
        async for step in take_turn(player, game):
            yield step


# The rest is what the course's grader calls.


@dataclass
class RunResult:
    """The course's record of a run. A score that the story does not reveal has to be 0 here."""

    final_score: int
    max_score: int
    moves: int
    locations_visited: set[str]
    game_completed: bool
    error: str | None = None
    history: list[tuple[str, str, str]] = field(default_factory=list)


class StudentAgent:
    """Runs `play` through a connected client. Afterwards `summary` and `trace_path` tell more."""

    # The grader sets none of these. `run_agent.py` sets them from its flags.
    settings: Settings | None = None
    trace: Path | None = None
    terminal: Terminal | None = None

    summary: Summary | None = None
    trace_path: Path | None = None

    async def run(
        self, client: Client[Any], game: str, max_steps: int, seed: int, verbose: bool = False
    ) -> RunResult:
        """Play up to `max_steps` moves. `error` is set only if there is no result to report."""
        terminal = self.terminal or Terminal(verbose)
        run = error = None
        try:
            settings = self.settings or load_settings()
            run = Run(
                client,
                settings,
                agent=play,
                model=make_model(settings),
                max_moves=max_steps,
                seed=seed,
                trace=self.trace or new_trace_path(settings.trace_dir, game),
                on_progress=terminal.show_progress,
                on_notice=terminal.show_notice,
            )
            await terminal.watch(run)
        except Exception as problem:  # whatever went wrong, points already won are a result
            error = describe(problem)
            terminal.show_error(problem)
        self.summary = end = run.summary if run else None
        self.trace_path = run.trace_path if run else None
        if run is None or end is None:
            return RunResult(0, 0, 0, set(), game_completed=False, error=error)
        history = [(s.thought, s.move.action, s.move.text) for s in run.steps if s.move]
        return RunResult(
            final_score=(end.score or 0) - end.repeated_points,
            max_score=end.max_score or 0,
            moves=end.moves,
            locations_visited=set(end.rooms),
            game_completed=end.stop_reason in ("won", "game_over"),
            error=None if history else end.error or error,
            history=history,
        )


def call_llm(prompt: str, system_prompt: str, seed: int, max_tokens: int = 300) -> str:
    """Only the course's helper: one untraced reply. The agent asks in `React.decide` instead."""
    model = make_model(load_settings())
    if model is None:
        raise LanternError(f"No model is configured. {HOW_TO_ADD_A_MODEL}")
    request = Prompt(system=system_prompt, user=prompt, max_tokens=max_tokens)
    with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running an event loop
        reply = thread.submit(asyncio.run, model.complete(request, game_seed_from(seed)))
        return reply.result().text
