"""Lantern's agent: it searches the game, studies it with a model, and plays.

The grader, `run_agent.py`, the evaluator and the web app all play through this file, so an edit
here applies to all of them (docs/agent.md).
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
from lantern.views.terminal import Terminal

# A flag, an environment variable or .env overrides these three defaults. Write each as a quoted
# string, because the server reads them from this file's text without running it.
LLM_MODEL = "Qwen/Qwen2.5-72B-Instruct"
LOOKAHEAD = "search"  # "peek" tries one command ahead, and "none" tries nothing
AGENT_POLICY = "auto"  # "auto" is React with a model and the explorer without; see also POLICIES

# How many tokens of each prompt may be spent on the story's earlier text, and on tools' results.
STORY_TOKENS = 4000
RESULT_TOKENS = 2000

SYSTEM_PROMPT = """\
You are playing a text adventure. Score as many points as you can in the moves you have, and then \
see as many rooms as you can.

The game understands short commands: directions (north, southwest, up, in, ...), take X, take all, \
open X, examine X, read X, search X, look under X, push X, wear X, turn on X, put X in Y, unlock X \
with Y, give X to Y, ask X about Y, say X, wait, an order such as "guard, sit", and verbs of its \
own that its text suggests. X and Y must be things that the game has named. Vague commands such as \
"use X" seldom work. "take X and Y" is one move. A command that failed will fail again until \
something changes.

Read closely. A refusal says what is missing. Notes, signs and people give passwords, numbers and \
instructions. Most things that can be carried have one use. Get a light before going into the dark.

Tools:
{tools}

Reply in this form, with one tool call, and then stop. The [NOTE] and [GOAL] lines are optional. \
You will not see your THOUGHT again, but you will see your notes and your goal in every prompt.
THOUGHT: <one or two sentences>
[NOTE] <a clue or a plan to keep>
[GOAL] <a new goal>
TOOL: <a tool's name>
ARGS: <its arguments, as JSON>"""

PLAY_QUESTION = """\
What do you do next? Reply like this:
THOUGHT: <your reasoning>
TOOL: play_action
ARGS: {"action": "<command>"}"""

STUDY_PROMPT = """\
You are studying the game before playing it. Everything that you try happens in a copy, so it \
costs no move and dying is harmless. A search has already walked the exits, taken what it could \
and tried simple commands. It cannot read or reason: that is your part. It keeps whatever you make \
work and explores on from there. When the study ends, the best route that fits the move budget is \
played. You have few turns, so try a lot in each. FINDINGS shows different rooms on each turn, \
and old results are dropped, so keep any clue that you will need in a [NOTE] line."""

STUDY_QUESTION = """\
Which obstacle, person or text is still unexplained, and what would a clever player type? Use the \
verbs, names, numbers and passwords that the story suggests. Choose one of these two tools.
For many separate guesses (the search does the walking and fetching):
TOOL: try_each
ARGS: {"commands": ["<command>", "<command>", "<first step>; <second step>"]}
For a plan whose order matters, however long. It starts at the end of the best route:
TOOL: experiment
ARGS: {"commands": ["go to <room>", "<command>", "<command>"]}
Begin your reply with THOUGHT:"""


def briefing(turn: Turn, pad: Scratchpad) -> str:
    """What the model is shown each turn. An empty section is left out.

    `turn.findings` is set only during a study. The sections that change least come first, so that
    the model's server can cache them.
    """
    if turn.findings:
        text = section("STUDY", STUDY_PROMPT) + section("OPENING", turn.findings.opening)
    else:
        text = section("STORY SO FAR", pad.story(STORY_TOKENS))
    text += section("KNOWLEDGE", pad.knowledge(turn)) + section("GOAL", pad.goal)
    if turn.findings:
        text += section("FINDINGS", turn.findings.text)
        text += section("TRIED SO FAR", pad.tried(RESULT_TOKENS))
    else:
        text += section("ROOMS", pad.rooms(STORY_TOKENS))
        text += section("LOCATION SUMMARY", pad.location_summary())
        text += section("RECENT ACTIONS", pad.recent_actions())
        text += section("CURRENT LOCATION", pad.current_location(turn))
    return (
        text
        + section("TOOL RESULTS", pad.tool_results(RESULT_TOKENS))
        + section("HINTS", bullets(pad.hints(turn)))
        + section("WARNING", pad.warning())
        + (STUDY_QUESTION if turn.findings else PLAY_QUESTION)
    )


class React(Policy):
    """The model thinks, names a tool, and reads the result in its next briefing."""

    def __init__(self, context: Context) -> None:
        self.model = context.advisor  # calls the model, enforces the caps and records each call
        self.pad = Scratchpad(context)  # what is remembered between prompts

    async def decide(self, turn: Turn) -> Decision:
        await self.pad.refresh(turn)
        prompt = Prompt(
            system=self.pad.with_tools(SYSTEM_PROMPT),
            user=briefing(turn, self.pad),
            max_tokens=1200 if turn.findings else 300,
            stop=STOP,
        )
        async with turn.meanwhile():  # in a study, the search works while the model thinks
            reply = await self.model.ask("react", prompt)
        decision = await self.pad.parse(reply, turn)  # THOUGHT, [NOTE], [GOAL], TOOL and ARGS
        return self.pad.unless_repeated(decision, turn)

    def observe(self, step: Step, status: Status) -> None:
        self.pad.record(step, status)


# Add a policy of your own here, and choose it with --policy or AGENT_POLICY (docs/agent.md).
POLICIES = {"react": React}


async def take_turn(policy: Policy, game: Episode) -> Steps:
    """One round of thought, tool call and observation."""
    decision = await policy.decide(await game.turn())
    async for step in game.act(decision):  # this calls mcp_server.py, if the rules allow it
        policy.observe(step, game.status)
        yield step


async def play(game: Episode) -> Steps:
    """One run. At look-ahead "search", React studies the game and then the best route is played.
    At "peek" and "none" there is no route and no study, and React chooses each move.
    """
    player, route, study = assemble(game, POLICIES)

    # 1. Search: the server tries commands in copies of the game, with no model.
    if route:
        async for step in route.find_route():
            yield step

    # 2. Study: the model tries its ideas in copies of the game, and the search goes on.
    if study:
        async with study.begin() as studied:
            while study.goes_on():
                async for step in take_turn(study, studied):
                    yield step

    # 3. Play: only these moves count.
    while not game.is_over:
        async for step in take_turn(player, game):
            yield step


# The rest is what the course's grader calls.


@dataclass
class RunResult:
    """The result that the course's grader expects. If the story reveals no score, it is 0 here."""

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
            final_score=end.result or 0,
            max_score=end.max_score or 0,
            moves=end.moves,
            locations_visited=set(end.rooms),
            game_completed=end.stop_reason in ("won", "game_over"),
            error=None if history else end.error or error,
            history=history,
        )


def call_llm(prompt: str, system_prompt: str, seed: int, max_tokens: int = 300) -> str:
    """Ask the model once, with no trace. This is the helper function that the course defines.

    Lantern's agent does not use it, and calls the model in `React.decide` instead.
    """
    model = make_model(load_settings())
    if model is None:
        raise LanternError(f"No model is configured. {HOW_TO_ADD_A_MODEL}")
    request = Prompt(system=system_prompt, user=prompt, max_tokens=max_tokens)
    with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running an event loop
        reply = thread.submit(asyncio.run, model.complete(request, game_seed_from(seed)))
        return reply.result().text
