"""ReAct: the model thinks, calls a tool and reads the result, in a prompt of bounded size."""

import re
from collections import defaultdict, deque

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.common.game_commands import OPPOSITE, normalise
from lantern.common.text import shorten
from lantern.llm.model import Prompt
from lantern.llm.parsing import answer_of
from lantern.llm.tool_calls import parse_tool_call
from lantern.policies import briefing
from lantern.policies import react_prompts as prompts
from lantern.policies.briefing import bullets, clip, listing, section
from lantern.policies.room_memory import Room, RoomMemory
from lantern.policies.study.notes import StudyNotes, did_something
from lantern.policies.toolbox import Toolbox
from lantern.protocol import Move, Status

RECENT = 5
"""Actions shown from other rooms, folded into a summary at once, and checked for repeats."""
LINGERING_TURNS = 20
STALE_GOAL_MOVES = 25
MAX_PROMPT_CHARACTERS = 32_000
"""What the limits on the sections add up to, the system prompt and the server's notes included."""

_GOAL = re.compile(r"\[GOAL\][*: \t]*\n?(?![A-Z]+:)([^\s<\[][^\n]*)")
_BLANK_ACTION = re.compile(r'"action": *" *"')
_Mark = tuple[str, object, int]


class React(Policy):
    def __init__(self, context: Context) -> None:
        self._advisor = context.advisor
        self._tools, self._template = context.tools, context.system_prompt
        self._toolbox: Toolbox | None = None
        self._study = StudyNotes(context.tools)
        self._is_playing = False
        """At look-ahead search: it has turned from experiments to the moves of a practice game."""
        self._changes = 0
        self._situation: object = None
        self._known_to_work: set[str] = set()
        self._was_known_to_work = False
        self._memory = RoomMemory(context.atlas)
        self._goal, self._goal_set_at = briefing.FIRST_GOAL, 0
        self._recent_calls: dict[Room, deque[_Mark]] = defaultdict(lambda: deque(maxlen=RECENT))
        self._warned_of = ""
        self._turns_here = 0
        self._since_last_move: deque[Step] = deque(maxlen=RECENT)

    async def decide(self, turn: Turn) -> Decision:
        lookahead, self._situation = turn.status.lookahead, _situation(turn.status)
        self._toolbox = toolbox = self._toolbox or Toolbox(await self._tools.listed(), lookahead)
        system = prompts.system_prompt(lookahead, self._template, toolbox)
        if lookahead == "search" and not self._is_playing:
            user = await self._study_briefing(turn)
            prompt = Prompt(system=system, user=user, max_tokens=500, stop=prompts.STOP)
        else:
            await self._summarise(self._memory.here, turn.moves_left)
            prompt = Prompt(system=system, user=self._briefing(turn), stop=prompts.STOP)
        reply = await self._advisor.ask("react", prompt)
        self._take_goal(reply)
        decision = self._decision_in(reply, turn.status, toolbox)
        return decision.model_copy(update={"goal": self._goal})

    def observe(self, step: Step, status: Status) -> None:
        memory, room = self._memory, self._memory.here
        self._study.record(step)
        if step.move or step.experiment:
            self._since_last_move.clear()
            self._warned_of = ""
        if step.move:
            memory.record(step.move)
            self._was_known_to_work = normalise(step.move.action) in self._known_to_work
        elif not step.answer:
            self._since_last_move.append(step)
        if step.experiment:
            memory.arrive(step.experiment.end)
            self._changes += step.experiment.is_news or did_something(step.experiment)
        if step.move or (step.tool in ("experiment", "findings") and not step.refusal):
            self._is_playing = step.move is not None
        if step.move and memory.attempts[-1].is_news and _may_have_changed_things(step.move):
            self._changes += 1
        if not (step.refusal or step.answer):
            self._recent_calls[room].append(self._mark(step))
        self._situation = _situation(status)
        self._turns_here = self._turns_here + 1 if memory.here is room else 0

    def _mark(self, call: Decision) -> _Mark:
        """A call is a repeat only if it is made in the same situation, with no news between."""
        return _fingerprint(call), self._situation, self._changes

    def _decision_in(self, reply: str, status: Status, toolbox: Toolbox) -> Decision:
        warned_of, self._warned_of = self._warned_of, ""
        schemas = toolbox.schemas
        call = parse_tool_call(_GOAL.sub("", reply), schemas) or parse_tool_call(reply, schemas)
        if call is None and status.awaiting_key and _BLANK_ACTION.search(reply):
            return play("", "The game is waiting for a key.", "model")
        if call is None:
            is_studying = status.lookahead == "search" and not self._is_playing
            correction = prompts.STUDY_CORRECTION if is_studying else prompts.CORRECTION
            return briefing.unusable(self._advisor, correction)
        decision = Decision(
            thought=shorten(call.thought, 600), tool=call.tool, arguments=call.arguments, by="model"
        )
        refusal = self._objection(decision, status, warned_of)
        return decision.model_copy(update={"refusal": refusal})

    def _objection(self, decision: Decision, status: Status, warned_of: str) -> str:
        if decision.tool == "rehearse":
            return prompts.NO_REHEARSING
        mark = self._mark(decision)
        if decision.tool == "experiment":
            earlier = (call for calls in self._recent_calls.values() for call in calls)
            is_repeat = any((call[0], call[2]) == (mark[0], mark[2]) for call in earlier)
            if is_repeat and not decision.arguments.get("resume") and mark[0] != warned_of:
                self._warned_of = mark[0]
                return prompts.SAME_EXPERIMENT
            return ""
        if decision.action and status.lookahead == "search":
            return ""  # a practice move costs nothing, and a warning would cost a call
        if decision.action and normalise(decision.action) == "wait":
            return ""
        # One failure is not proof: a success can read like one, as in "He can't fight back".
        failures = self._memory.recent_failures(decision.action) if decision.action else []
        is_repeat = mark in self._recent_calls[self._memory.here]
        if is_repeat and any(not attempt.is_news for attempt in failures):
            return prompts.FAILED + _instead(status)
        if is_repeat and mark[0] != warned_of:
            self._warned_of = mark[0]
            return prompts.REPEATED + _instead(status)
        return ""

    def _take_goal(self, reply: str) -> None:
        if found := _GOAL.search(answer_of(reply)):
            goal = shorten(found[1], briefing.MAX_GOAL)
            if goal != self._goal:
                self._goal, self._goal_set_at = goal, len(self._memory.attempts)

    async def _summarise(self, room: Room, moves_left: int) -> None:
        """Fold each five actions into the room's summary: by the model if calls are spare."""
        end = len(room.attempts) // RECENT * RECENT
        if end == room.summarised:
            return
        lines = [attempt.line(300) for attempt in room.attempts[room.summarised : end]]
        user = (
            section("ROOM", room.name)
            + section("SUMMARY SO FAR", room.summary)
            + section("NEW ACTIONS", bullets(lines[-4 * RECENT :]))
        )
        prompt = Prompt(system=prompts.SUMMARISER, user=user + "Summary:", max_tokens=120)
        calls_left = self._advisor.calls_left
        asks = calls_left is None or calls_left > moves_left
        summary = answer_of(await self._advisor.ask("summary", prompt)) if asks else ""
        if not summary or parse_tool_call(summary):
            if asks:
                self._advisor.count_unusable()
            summary = "; ".join([*(shorten(line, 70) for line in lines), room.summary])
        room.summary, room.summarised = shorten(summary, 600), end

    async def _study_briefing(self, turn: Turn) -> str:
        known = (
            section("STUDY", prompts.STUDY)
            + section("KNOWLEDGE", bullets(turn.status.notes))
            + section("GOAL", self._goal)
            + await self._study.sections()
        )
        if turn.digest or not any(step.experiment for step in self._since_last_move):
            known += section("CURRENT LOCATION", briefing.situation(turn))
        known += self._answers()
        calls, tokens = self._advisor.calls_left, self._advisor.tokens_left
        if calls is not None and tokens is not None:
            calls = min(calls, 1 + tokens // (len(known) // 4 + 1000))
        budget = "" if calls is None else prompts.BUDGET.format(calls=calls)
        return known + section("HINTS", budget) + prompts.STUDY_QUESTION

    def _briefing(self, turn: Turn) -> str:
        """What changes least comes first, because servers reuse a prompt's unchanged start."""
        room = self._memory.here
        elsewhere = [a for a in self._memory.attempts if a.room is not room][-RECENT:]
        since_summary = bullets(a.line(300) for a in room.attempts[room.summarised :])
        return (
            section("KNOWLEDGE", bullets(turn.status.notes))
            + section("GOAL", self._goal)
            + section("ROOMS", turn.rooms)
            + section("RECENT ACTIONS", bullets(a.line(160) for a in elsewhere))
            + section("LOCATION SUMMARY", room.summary, since_summary)
            + section("CURRENT LOCATION", briefing.situation(turn))
            + briefing.hints(turn, *self._hints(turn.status))
            + self._answers()
            + prompts.QUESTION
        )

    def _hints(self, status: Status) -> list[str]:
        memory, hints = self._memory, [briefing.untried_exits(status)]
        hints.append(listing("Untried and known to work", briefing.untried_interactions(status)))
        self._known_to_work = {normalise(command) for command in status.suggested_interactions}
        if self._turns_here > LINGERING_TURNS:
            hints.append(prompts.LINGERING.format(turns=self._turns_here))
        last = memory.attempts[-1] if memory.attempts and not self._since_last_move else None
        if last and last.is_news and _may_hold_a_clue(last.move):
            hints.append(prompts.NEWS)
        if last and last.move.failed and not self._was_known_to_work:
            hints.append(prompts.NO_EFFECT + _instead(status))
        stale = min(memory.moves_without_progress, len(memory.attempts) - self._goal_set_at)
        if stale >= STALE_GOAL_MOVES:
            hints.append(prompts.STALE_GOAL.format(moves=stale))
        return hints

    def _answers(self) -> str:
        """What the tools have said since the last move, and any warning about the last call."""
        steps = list(self._since_last_move)
        results = [step for step in steps if not step.refusal]
        lines = [
            f"{_as_text(step)} -> {clip(step.observation, 6500 if step is results[-1] else 250)}"
            for step in results
        ]
        warning = shorten(steps[-1].refusal, 300) if steps else ""
        return section("TOOL RESULTS", *lines) + section("WARNING", warning)


def _situation(status: Status) -> object:
    is_asking = status.awaiting_key or status.last_observation.rstrip().endswith("?")
    asked = status.last_observation if is_asking else ""
    return status.description, status.inventory, status.score, asked


def _may_have_changed_things(move: Move) -> bool:
    """A new reply that was no refusal, nor the mere passing of time."""
    command = normalise(move.action)
    is_idle = command in OPPOSITE or (command in ("wait", "look") and len(move.text) < 30)
    return not (move.failed or is_idle)


def _may_hold_a_clue(move: Move) -> bool:
    """A reply of some length, and not a list of things taken."""
    is_handling = normalise(move.action).startswith(("take", "get", "drop"))
    return len(move.text) > 30 and not (move.failed or move.moved or is_handling)


def _as_text(call: Decision) -> str:
    return shorten(" ".join([call.tool, *(f'"{value}"' for value in call.arguments.values())]), 140)


def _fingerprint(call: Decision) -> str:
    """A call in one spelling, so that `n` and `go north` are the same."""
    return " ".join([call.tool, *(normalise(str(value)) for value in call.arguments.values())])


def _instead(status: Status) -> str:
    """Whole commands: a weak model does not take a bare direction for one."""
    ways = [f"go {way}" for way in status.untried_directions[:2]]
    fresh = [*briefing.untried_interactions(status)[:2], *ways]
    return prompts.INSTEAD.format(commands=", ".join(fresh)) if fresh else ""
