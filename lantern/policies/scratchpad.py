"""What the ReAct policy of `agent.py` remembers between prompts."""

import re
from collections import defaultdict, deque
from contextlib import suppress

from lantern.agent.memory import RoomHistory
from lantern.agent.policy import Context, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.tools import ToolRefused
from lantern.common.game_commands import OPPOSITE, normalise
from lantern.common.text import clip, shorten
from lantern.llm.model import CHARACTERS_PER_TOKEN, Prompt
from lantern.llm.parsing import ToolCall, answer_of, parse_list, parse_tool_call
from lantern.policies import briefing
from lantern.policies import react_prompts as prompts
from lantern.policies.briefing import bullets, listing, section
from lantern.policies.study_notes import StudyNotes, did_something
from lantern.policies.toolbox import STUDY_TOOLS, Toolbox
from lantern.protocol import Move, Status
from lantern.study_protocol import MAX_IDEAS

RECENT = 5
"""Actions shown from other rooms, folded into a summary at once, and checked for repeats."""
LINGERING_TURNS = 20
STALE_GOAL_MOVES = 25
MAX_PROMPT_CHARACTERS = 32_000
"""What the limits on the sections add up to, the system prompt and the server's notes included."""
STOP = ("\n[Score", "\nOBSERVATION", "\n[CURRENT LOCATION]", "\nThe game says")
"""Where a model that runs on starts to invent the game's answer."""

_FIXED_TOKENS = 1300
"""About what the system prompt, the question and the reply take."""
_GOAL = re.compile(r"\[GOAL\][*: \t]*\n?(?![A-Z]+:)([^\s<\[][^\n]*)")
_NOTE = re.compile(r"(?m)(?:\[NOTE\]|^\W*NOTE:)[*: \t]*([^\s<][^\n]*)")
_MOST_NOTES, _NOTE_SIZE = 3, 200
_OTHER_TOOL = re.compile(r"(?i)\btool\W{1,6}(?!try)[a-z]")
_BLANK_ACTION = re.compile(r'"action": *" *"')
_Mark = tuple[str, object, int]


class Scratchpad:
    """The sections of a briefing, each of bounded size, and the reading of the reply."""

    _toolbox: Toolbox

    def __init__(self, context: Context) -> None:
        self.goal = briefing.FIRST_GOAL
        self.study: StudyNotes | None = None
        """In the practice copy, unless the model has turned from ideas to plain moves."""
        self._context, self._advisor, self._memory = context, context.advisor, context.memory
        self._notes = StudyNotes(context.tools)
        self._has_tools = self._has_just_moved = self._was_known_to_work = False
        self._changes = self._goal_set_at = self._turns_here = 0
        self._room, self._situation = context.memory.here, object()
        self._known_to_work: set[str] = set()
        self._recent_calls: dict[RoomHistory, deque[_Mark]] = defaultdict(
            lambda: deque(maxlen=RECENT)
        )
        self._warned_of = ""
        self._since_last_move: deque[Step] = deque(maxlen=RECENT)

    async def refresh(self, turn: Turn) -> None:
        """Fetch the findings in a study. In play, bring this room's summary up to date."""
        status, context = turn.status, self._context
        if not self._has_tools:
            self._toolbox = Toolbox(await context.tools.listed(), status, context.is_alone)
            self._has_tools = True
        self._situation = _situation(status)
        self.study = self._notes if status.practice and not self._has_just_moved else None
        if self.study:
            await self.study.fetch()
        else:
            await self._summarise(self._memory.here, turn.moves_left)

    def with_tools(self, system_prompt: str) -> str:
        """The prompt with the tools on offer in place of `{tools}`, or else at its end."""
        if "{tools}" not in system_prompt:
            system_prompt += "\n\nTools:\n{tools}"
        return system_prompt.replace("{tools}", self._toolbox.listing)

    def tried(self) -> str:
        """What the study's tries have taught. The tools' results tell of the latest."""
        is_shown = any(step.experiment or step.ideas for step in self._since_last_move)
        return self._notes.tried(but_the_latest=is_shown)

    def recent_actions(self) -> str:
        """The last few outside this room."""
        elsewhere = [a for a in self._memory.attempts if a.room is not self._memory.here]
        return "" if self.study else bullets(a.line(160) for a in elsewhere[-RECENT:])

    def location_summary(self) -> str:
        """In play, this room's summary and the actions since. In a study, some rooms in full."""
        room = self._memory.here
        since = bullets(attempt.line(300) for attempt in room.attempts[room.summarised :])
        return self.study.rooms if self.study else f"{room.summary}\n{since}".strip()

    def current_location(self, turn: Turn) -> str:
        """Left out of a study's prompt, which is about no one position."""
        return turn.digest if self.study else briefing.situation(turn)

    def hints(self, turn: Turn) -> list[str]:
        if self.study:
            return [prompts.BUDGET.format(calls=self._replies_left())]
        return [hint for hint in (*self._play_hints(turn.status), *turn.hints) if hint]

    def tool_results(self) -> str:
        """What the tools have said since the last move."""
        steps = [step for step in self._since_last_move if not step.refusal]
        return "\n".join(
            f"{_as_text(step)} -> {clip(step.observation, 6500 if step is steps[-1] else 250)}"
            for step in steps
        )

    def warning(self) -> str:
        """Why the last call was not run."""
        return shorten(self._since_last_move[-1].refusal, 300) if self._since_last_move else ""

    async def parse(self, reply: str, turn: Turn) -> Decision:
        """The tool call in a reply, or a correction if it has none. A goal or a note is kept."""
        self._take_goal(reply)
        for note in _NOTE.findall(answer_of(reply))[:_MOST_NOTES]:
            with suppress(ToolRefused):
                await self._context.tools.call("add_knowledge", {"fact": shorten(note, _NOTE_SIZE)})
        schemas, rest = self._toolbox.schemas, _NOTE.sub("", _GOAL.sub("", reply))
        is_cut = self._advisor.last_reply.cut_off
        call = parse_tool_call(rest, schemas, is_cut) or parse_tool_call(reply, schemas, is_cut)
        if not call and self.study and len(ideas := parse_list(rest, is_cut)) > 1:
            call = ToolCall("", "try_each", {"commands": [*ideas[:MAX_IDEAS]]})
        if call:
            is_withheld = call.tool in self._toolbox.withheld
            decision = Decision(
                thought=shorten(call.thought, 600),
                tool=call.tool,
                arguments=call.arguments,
                by="model",
                refusal=prompts.WITHHELD.format(tool=call.tool) if is_withheld else "",
            )
        elif turn.status.awaiting_key and _BLANK_ACTION.search(reply):
            decision = play("", "The game is waiting for a key.", "model")
        else:
            correction = prompts.STUDY_CORRECTION if self.study else prompts.CORRECTION
            decision = briefing.unusable(self._advisor, correction)
        return decision.model_copy(update={"goal": self.goal})

    def unless_repeated(self, decision: Decision, turn: Turn) -> Decision:
        """A call that repeats a recent one gets a warning, and runs if the model insists."""
        warned_of, self._warned_of = self._warned_of, ""
        refusal = decision.refusal or self._repetition(decision, turn.status, warned_of)
        return decision.model_copy(update={"refusal": refusal})

    def record(self, step: Step, status: Status) -> None:
        """Take in a step, whoever chose it."""
        move, memory = step.move, self._memory
        self._notes.record(step)
        if move or step.experiment or step.ideas:
            self._since_last_move.clear()
            self._warned_of = ""
        if move:
            self._was_known_to_work = normalise(move.action) in self._known_to_work
            self._changes += memory.attempts[-1].is_news and _may_have_changed_things(move)
        elif not step.answer:
            self._since_last_move.append(step)
        if step.ideas:
            self._changes += step.ideas.is_news
        if step.experiment:
            self._changes += step.experiment.is_news or did_something(step.experiment)
        if move or (step.tool in STUDY_TOOLS and not step.refusal):
            self._has_just_moved = move is not None
        if not (step.refusal or step.answer):
            self._recent_calls[self._room].append(self._mark(step))
        self._turns_here = self._turns_here + 1 if memory.here is self._room else 0
        self._room, self._situation = memory.here, _situation(status)

    def _mark(self, call: Decision) -> _Mark:
        """A call is a repeat only if it is made in the same situation, with no news between."""
        return _fingerprint(call), self._situation, self._changes

    def _repetition(self, decision: Decision, status: Status, warned_of: str) -> str:
        mark = self._mark(decision)
        if decision.tool in ("experiment", "try_each"):
            earlier = (call for calls in self._recent_calls.values() for call in calls)
            is_repeat = any((call[0], call[2]) == (mark[0], mark[2]) for call in earlier)
            if is_repeat and not decision.arguments.get("resume") and mark[0] != warned_of:
                self._warned_of = mark[0]
                return prompts.SAME_EXPERIMENT
            return ""
        if decision.action and status.practice:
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
            if goal != self.goal:
                self.goal, self._goal_set_at = goal, len(self._memory.attempts)

    async def _summarise(self, room: RoomHistory, moves_left: int) -> None:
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
        asks = self._advisor.calls_left > moves_left
        summary = answer_of(await self._advisor.ask("summary", prompt)) if asks else ""
        if not summary or "TOOL:" in summary:
            if asks:
                self._advisor.count_unusable()
            summary = "; ".join([*(shorten(line, 70) for line in lines), room.summary])
        room.summary, room.summarised = shorten(summary, 600), end

    def _replies_left(self) -> int:
        notes = self._notes
        shown = [notes.opening, notes.findings, notes.obstacles, notes.texts, notes.rooms]
        shown += [self.tried(), self.tool_results()]
        tokens_a_call = sum(map(len, shown)) // CHARACTERS_PER_TOKEN + _FIXED_TOKENS
        return min(self._advisor.calls_left, 1 + self._advisor.tokens_left // tokens_a_call)

    def _play_hints(self, status: Status) -> list[str]:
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


def _as_text(call: Step) -> str:
    if call.experiment or call.ideas:  # the answer has the commands
        return call.tool
    return shorten(" ".join([call.tool, *(f'"{value}"' for value in call.arguments.values())]), 140)


def _fingerprint(call: Decision) -> str:
    """A call in one spelling, so that `n` and `go north` are the same."""
    return " ".join([call.tool, *(normalise(str(value)) for value in call.arguments.values())])


def _instead(status: Status) -> str:
    """Whole commands: a weak model does not take a bare direction for one."""
    ways = [f"go {way}" for way in status.untried_directions[:2]]
    fresh = [*briefing.untried_interactions(status)[:2], *ways]
    return prompts.INSTEAD.format(commands=", ".join(fresh)) if fresh else ""
