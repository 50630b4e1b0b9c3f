"""ReAct: the model thinks, calls a tool and reads the result, in a prompt of bounded size."""

import re
from collections import defaultdict, deque

from lantern.agent.policy import Context, Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.common.game_commands import normalise
from lantern.llm.model import Prompt
from lantern.llm.parsing import answer_of, shorten
from lantern.llm.tool_calls import parse_tool_call
from lantern.policies import briefing
from lantern.policies import react_prompts as prompts
from lantern.policies.briefing import bullets, clip, listing, section
from lantern.policies.room_memory import Room, RoomMemory
from lantern.protocol import Status

RECENT = 5
"""Actions shown from other rooms, folded into a summary at once, and checked for repeats."""
LINGERING_TURNS = 20
STALE_GOAL_MOVES = 25
MAX_PROMPT_CHARACTERS = 22_000
"""What the limits on the sections add up to, the system prompt and the server's notes included."""

_GOAL = re.compile(r"\[GOAL\][*: \t]*\n?(?![A-Z]+:)([^\s<\[][^\n]*)")


class React(Policy):
    def __init__(self, context: Context) -> None:
        self._advisor = context.advisor
        self._template = context.system_prompt
        self._memory = RoomMemory(context.atlas)
        self._goal, self._goal_set_at = briefing.FIRST_GOAL, 0
        self._recent_calls: dict[Room, deque[str]] = defaultdict(lambda: deque(maxlen=RECENT))
        self._warned_of = ""
        self._turns_here = 0
        self._since_last_move: deque[Step] = deque(maxlen=RECENT)

    async def decide(self, turn: Turn) -> Decision:
        await self._summarise(self._memory.here)
        system = prompts.system_prompt(turn.status.lookahead, self._template)
        prompt = Prompt(system=system, user=self._briefing(turn), stop=prompts.STOP)
        reply = await self._advisor.ask("react", prompt)
        self._take_goal(reply)
        return self._decision_in(reply, turn.status).model_copy(update={"goal": self._goal})

    def observe(self, step: Step, status: Status) -> None:
        room = self._memory.here
        if not step.refusal:
            self._recent_calls[room].append(_fingerprint(step))
        if step.move:
            self._memory.record(step.move)
            self._since_last_move.clear()
            self._warned_of = ""
        else:
            self._since_last_move.append(step)
        self._turns_here = self._turns_here + 1 if self._memory.here is room else 0

    def _decision_in(self, reply: str, status: Status) -> Decision:
        warned_of, self._warned_of = self._warned_of, ""
        call = parse_tool_call(_GOAL.sub("", reply)) or parse_tool_call(reply)
        if call is None:
            return briefing.unusable(self._advisor, prompts.CORRECTION)
        decision = Decision(
            thought=shorten(call.thought, 600), tool=call.tool, arguments=call.arguments, by="model"
        )
        if call.tool == "rehearse":
            return decision.model_copy(update={"refusal": prompts.NO_REHEARSING})
        # One failure is not proof: "The troll is confused and can't fight back" reads like one.
        failures = self._memory.recent_failures(decision.action) if decision.action else []
        if any(not attempt.is_news for attempt in failures):
            return decision.model_copy(update={"refusal": prompts.FAILED + _instead(status)})
        mark = _fingerprint(decision)
        if mark in self._recent_calls[self._memory.here] and mark != warned_of:
            self._warned_of = mark
            return decision.model_copy(update={"refusal": prompts.REPEATED + _instead(status)})
        return decision

    def _take_goal(self, reply: str) -> None:
        if found := _GOAL.search(answer_of(reply)):
            goal = shorten(found[1], briefing.MAX_GOAL)
            if goal != self._goal:
                self._goal, self._goal_set_at = goal, len(self._memory.attempts)

    async def _summarise(self, room: Room) -> None:
        """Fold each five actions into the room's summary, just before it is next shown."""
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
        summary = answer_of(await self._advisor.ask("summary", prompt))
        if not summary or parse_tool_call(summary):
            self._advisor.count_unusable()
            summary = "; ".join([*(shorten(line, 70) for line in lines), room.summary])
        room.summary, room.summarised = shorten(summary, 600), end

    def _briefing(self, turn: Turn) -> str:
        """What changes least comes first, because servers reuse a prompt's unchanged start."""
        room = self._memory.here
        elsewhere = [a for a in self._memory.attempts if a.room is not room][-RECENT:]
        since_summary = bullets(a.line(300) for a in room.attempts[room.summarised :])
        return (
            section("KNOWLEDGE", bullets(turn.status.notes))
            + section("GOAL", self._goal)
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
        if self._turns_here > LINGERING_TURNS:
            hints.append(prompts.LINGERING.format(turns=self._turns_here))
        last = memory.attempts[-1] if memory.attempts and not self._since_last_move else None
        if last and last.is_news and not (last.move.failed or last.move.moved):
            hints.append(prompts.NEWS)
        if last and last.move.failed:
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
            f"{_as_text(step)} -> {clip(step.observation, 2000 if step is results[-1] else 250)}"
            for step in results
        ]
        warning = shorten(steps[-1].refusal, 300) if steps else ""
        return section("TOOL RESULTS", *lines) + section("WARNING", warning)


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
