"""What the ReAct policy in `agent.py` remembers between prompts, and how it reads a reply."""

import re
from collections import defaultdict, deque
from contextlib import suppress

from lantern.agent.memory import RoomHistory
from lantern.agent.policy import Context, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.tools import ToolRefused
from lantern.common.game_commands import OPPOSITE, normalise, split_idea
from lantern.common.game_map import ANSWERS
from lantern.common.replies import is_parser_question
from lantern.common.text import clip, shorten
from lantern.llm.model import CHARACTERS_PER_TOKEN, Prompt
from lantern.llm.parsing import ToolCall, answer_of, parse_list, parse_tool_call
from lantern.policies import briefing
from lantern.policies.briefing import bullets, latest_that_fit, listing, section
from lantern.policies.toolbox import Toolbox, commands_of
from lantern.protocol import Move, Status

RECENT = 5
"""How many actions are shown as recent, folded into a summary at once, and checked for repeats."""
LINGERING_TURNS = 20
STALE_GOAL_MOVES = 25
NOTE_TOKENS, RECENT_TOKENS, TRIED_TOKENS, LONGEST_RESULT_TOKENS = 1200, 1600, 500, 4000
STOP = ("\n[Score", "\nOBSERVATION", "\n[CURRENT LOCATION]", "\nThe game says")
"""Stop sequences. A model that writes one of these has begun to invent the game's answer."""

CORRECTION = (
    "Your reply had no tool call that I could use. Write the THOUGHT, TOOL and ARGS lines as shown "
    "below, with real commands in place of the <placeholders>."
)
WITHHELD = "{tool} is not yours to call. Use the tools that are listed."
# These do not name the repeated command, because a weak model copies the last one that it reads.
REPEATED = "That repeats a recent call, so it was not run. It will be if you send it again."
FAILED = "That keeps failing here and nothing has changed, so it was not run."
NO_EFFECT = "Your last command seems to have done nothing."
INSTEAD = " Try something else. Not yet tried here: {commands}."
LINGERING = "You have spent {turns} turns in this room. Move on, or call get_map."
NEWS = "If that reply gives you an idea for later, keep it in a [NOTE] line."
STALE_GOAL = "Your goal has brought nothing for {moves} moves. Set another with [GOAL]."
WAITING_FOR_KEY = "The game is waiting for a key. Any one letter will do as the action."

SUMMARISER = """\
You keep a text adventure player's notes on one room. Merge the new actions into the summary so \
far. Say what worked, what failed, where exits lead and what is still to try. Use only the facts \
given. Reply with the summary alone, in at most 60 words."""

_TEXT = r"(?!(?i:\W*(?:none|n/a|same|unchanged|no change)\W*$))([^\s<\[*:][^\n]*)"
_GOAL = re.compile(rf"(?m)(?:\[GOAL\]|^\W*GOAL:)[*: \t]*\n?(?![A-Z]+:){_TEXT}")
_NOTE = re.compile(rf"(?m)(?:\[NOTE\]|^\W*NOTE:)[*: \t]*{_TEXT}")
_MOST_NOTES, _NOTE_CHARACTERS = 5, 500
_BLANK_ACTION = re.compile(r'"action": *" *"')
_Mark = tuple[str, object, int]


class Scratchpad:
    """Supplies a prompt's sections, each of bounded size, and turns a reply into a decision."""

    _toolbox: Toolbox

    def __init__(self, context: Context) -> None:
        self.goal = briefing.FIRST_GOAL
        self._context, self._advisor, self._memory = context, context.advisor, context.memory
        self._has_tools = self._was_known_to_work = False
        self._changes = self._goal_set_at = self._turns_here = self._moves_seen = 0
        self._room, self._situation = context.memory.here, object()
        self._known_to_work: set[str] = set()
        self._recent_calls: dict[RoomHistory, deque[_Mark]] = defaultdict(
            lambda: deque(maxlen=RECENT)
        )
        self._warned_of = self._warning = ""
        self._results: list[Step] = []
        """The tool calls of the study, or in play those since the model's last move."""

    async def refresh(self, turn: Turn) -> None:
        """Prepare for a prompt. In play, this may ask the model to update the room's summary."""
        if not self._has_tools:
            served = await self._context.tools.listed()
            self._toolbox, self._has_tools = Toolbox(served, turn), True
        self._situation = _situation(turn.status)
        if not turn.findings:
            await self._summarise(self._memory.here, turn.moves_left)

    def with_tools(self, system_prompt: str) -> str:
        """The prompt, with the list of tools in place of `{tools}` or else at its end."""
        if "{tools}" not in system_prompt:
            system_prompt += "\n\nTools:\n{tools}"
        return system_prompt.replace("{tools}", self._toolbox.listing)

    # The sections.

    def knowledge(self, turn: Turn) -> str:
        return bullets(latest_that_fit(turn.status.notes, NOTE_TOKENS))

    def story(self, tokens: int) -> str:
        """Everything that the story said before the recent actions, within a budget of tokens."""
        story = briefing.story_so_far(self._memory, tokens, len(self._recent()))
        return story or clip(self._memory.opening, briefing.LONGEST_REPLY)

    def rooms(self, story_tokens: int) -> str:
        """The rooms seen. Their things and summaries are added once the story no longer fits."""
        in_full = briefing.FORGOTTEN in self.story(story_tokens)
        return briefing.rooms(self._context.atlas, self._memory, in_full)

    def recent_actions(self) -> str:
        """The last few moves, and any more since the model's last turn, with their replies."""
        return "\n".join(self._recent())

    def location_summary(self) -> str:
        """This room's summary, and the later actions here that are not among the recent ones."""
        room, recent = self._memory.here, self._memory.attempts[-len(self._recent()) :]
        lines = [a.numbered_line(160) for a in room.attempts[room.summarised :] if a not in recent]
        if room.summarised:
            move = room.attempts[room.summarised - 1].move.moves
            lines.insert(0, f"As of move {move}: {room.summary}")
        return "\n".join(lines)

    def current_location(self, turn: Turn) -> str:
        return briefing.state(turn, self._memory.here.name)

    def hints(self, turn: Turn) -> list[str]:
        own = [] if turn.findings else self._play_hints(turn.status)
        return [hint for hint in (*own, *turn.hints) if hint]

    def tool_results(self, tokens: int) -> str:
        """The latest results that fit in a budget of tokens, whole. The last is always shown."""
        return "\n\n".join(self._whole_results(tokens))

    def tried(self, tokens: int) -> str:
        """The earlier calls that no longer fit in `tool_results`, and how each of them ended."""
        earlier = self._results[: len(self._results) - len(self._whole_results(tokens))]
        lines = []
        for step in filter(commands_of, earlier):
            ending = (line for line in step.observation.splitlines()[2:] if line[:1] != ">")
            lines.append(f"{shorten(_as_text(step), 500)} -> {shorten(' '.join(ending), 350)}")
        return bullets(latest_that_fit(lines, TRIED_TOKENS))

    def warning(self) -> str:
        """Why the last call was not run."""
        return clip(self._warning, 1500)

    # The reply.

    async def parse(self, reply: str, turn: Turn) -> Decision:
        """Return the reply's tool call, or a correction. Keep its goal and its notes."""
        answer, self._moves_seen = answer_of(reply), len(self._memory.attempts)
        if (found := _GOAL.search(answer)) and shorten(found[1], briefing.MAX_GOAL) != self.goal:
            self.goal, self._goal_set_at = shorten(found[1], briefing.MAX_GOAL), self._moves_seen
        for note in _NOTE.findall(answer)[:_MOST_NOTES]:
            with suppress(ToolRefused):
                fact = shorten(note, _NOTE_CHARACTERS)
                await self._context.tools.call("add_knowledge", {"fact": fact})
        if call := self._call_in(answer, turn):
            is_withheld = call.tool in self._toolbox.withheld
            decision = Decision(
                thought=shorten(call.thought, 600),
                tool=call.tool,
                arguments=call.arguments,
                by="model",
                refusal=WITHHELD.format(tool=call.tool) if is_withheld else "",
            )
        elif turn.status.awaiting_key and _BLANK_ACTION.search(answer):
            decision = play("", "The game is waiting for a key.", "model")
        else:
            decision = briefing.unusable(self._advisor, CORRECTION)
        return decision.model_copy(update={"goal": self.goal})

    def unless_repeated(self, decision: Decision, turn: Turn) -> Decision:
        """Refuse a call that repeats a recent one. It runs if the model sends it again at once."""
        warned_of, self._warned_of = self._warned_of, ""
        refusal = decision.refusal or self._repetition(decision, turn, warned_of)
        return decision.model_copy(update={"refusal": refusal})

    def record(self, step: Step, status: Status) -> None:
        """Remember a step, whoever chose it."""
        move, memory = step.move, self._memory
        self._warning = step.refusal
        if move:
            if "tool" not in step.details:  # a tool's result outlasts the moves that it made
                self._results.clear()
            self._warned_of = ""
            self._was_known_to_work = normalise(move.action) in self._known_to_work
            self._changes += memory.attempts[-1].is_news and _may_have_changed_things(move)
        elif not (step.refusal or step.answer):
            self._results.append(step)
        self._changes += step.is_news
        if not (step.refusal or step.answer):
            self._recent_calls[self._room].append(self._mark(step))
        self._turns_here = self._turns_here + 1 if memory.here is self._room else 0
        self._room, self._situation = memory.here, _situation(status)

    def _call_in(self, answer: str, turn: Turn) -> ToolCall | None:
        schemas, is_cut_off = self._toolbox.schemas, self._advisor.last_reply.cut_off
        rest = _NOTE.sub("", _GOAL.sub("", answer))
        call = parse_tool_call(rest, schemas, is_cut_off)
        call = call or parse_tool_call(answer, schemas, is_cut_off)  # all on one line
        is_named = call is not None and (call.tool != "play_action" or call.tool in rest)
        if turn.findings and not is_named and len(ideas := parse_list(rest, is_cut_off)) > 1:
            return ToolCall("", "try_each", {"commands": [*ideas]})
        if call and call.tool in ("experiment", "queue"):  # each item is to be one command
            listed = call.arguments.get("commands")
            if isinstance(listed, list):
                parts = [part for item in listed for part in split_idea(str(item)) or [""]]
                return call._replace(arguments={**call.arguments, "commands": [*parts]})
        return call

    def _recent(self) -> list[str]:
        attempts, longest = self._memory.attempts, briefing.LONGEST_REPLY
        latest = attempts[-max(RECENT, len(attempts) - self._moves_seen) :]
        texts = [f"{past.heading()} {clip(past.move.text, longest)}" for past in latest]
        return latest_that_fit(texts, RECENT_TOKENS) or texts[-1:]

    def _whole_results(self, tokens: int) -> list[str]:
        longest = LONGEST_RESULT_TOKENS * CHARACTERS_PER_TOKEN
        texts = [
            f"You called {shorten(_as_text(step), 140)}\n{clip(step.observation, longest)}"
            for step in self._results
        ]
        return latest_that_fit(texts, tokens) or texts[-1:]

    def _mark(self, call: Decision) -> _Mark:
        """Identify a call together with its situation.

        The same call after any news is not a repeat.
        """
        spelling = " ".join([call.tool, *(normalise(str(v)) for v in call.arguments.values())])
        return spelling, self._situation, self._changes

    def _repetition(self, decision: Decision, turn: Turn, warned_of: str) -> str:
        mark, action, arguments = self._mark(decision), decision.action, decision.arguments
        carries_on = arguments.get("resume") or arguments.get("start") == "last"
        if mark not in self._recent_calls[self._memory.here] or carries_on:
            return ""
        if action is not None and self._is_worth_repeating(action, turn.status):
            return ""
        instead = "" if turn.findings else _instead(turn.status)
        # One failure is not proof, because a success can read like one: "He can't fight back."
        if action and any(not past.is_news for past in self._memory.recent_failures(action)):
            return FAILED + instead
        if mark[0] == warned_of:
            return ""
        self._warned_of = mark[0]
        return REPEATED + instead

    def _is_worth_repeating(self, action: str, status: Status) -> bool:
        """Whether a command waits, answers a question, or last brought news or led somewhere."""
        command, said = normalise(action), status.last_observation
        last = self._memory.here.tried().get(command)
        if last is None or last.is_news or last.move.moved or command == "wait":
            return True
        was_asked = is_parser_question(said) and last is not self._memory.attempts[-1]
        return was_asked or (command in ANSWERS and "?" in said)

    async def _summarise(self, room: RoomHistory, moves_left: int) -> None:
        """Add every five actions to the room's summary. The model does it if calls are spare."""
        end = len(room.attempts) // RECENT * RECENT
        if end == room.summarised:
            return
        lines = [attempt.line(1000) for attempt in room.attempts[room.summarised : end]]
        user = (
            section("ROOM", room.name, clip(room.description, 1500), briefing.exits_taken(room))
            + section("SUMMARY SO FAR", room.summary)
            + section("NEW ACTIONS", bullets(lines[-4 * RECENT :]))
        )
        prompt = Prompt(system=SUMMARISER, user=user + "Summary:", max_tokens=120)
        asks = self._advisor.calls_left > moves_left
        summary = answer_of(await self._advisor.ask("summary", prompt)) if asks else ""
        if not summary or "TOOL:" in summary:
            if asks:
                self._advisor.count_unusable()
            summary = "; ".join([*(shorten(line, 70) for line in lines), room.summary]).strip("; ")
        room.summary, room.summarised = shorten(summary, 600), end

    def _play_hints(self, status: Status) -> list[str]:
        memory = self._memory
        if status.awaiting_key:
            return [WAITING_FOR_KEY]
        hints = [briefing.untried_exits(status)]
        hints.append(listing("Untried and known to work", briefing.untried_interactions(status)))
        self._known_to_work = {normalise(command) for command in status.suggested_interactions}
        if self._turns_here > LINGERING_TURNS:
            hints.append(LINGERING.format(turns=self._turns_here))
        has_just_moved = memory.attempts and not (self._results or self._warning)
        last = memory.attempts[-1] if has_just_moved else None
        if last and last.is_news and _may_hold_a_clue(last.move):
            hints.append(NEWS)
        if last and last.move.failed and not self._was_known_to_work:
            hints.append(NO_EFFECT)
        stale = min(memory.moves_without_progress, len(memory.attempts) - self._goal_set_at)
        if stale >= STALE_GOAL_MOVES:
            hints.append(STALE_GOAL.format(moves=stale))
        return hints


def _situation(status: Status) -> object:
    is_asking = status.awaiting_key or status.last_observation.rstrip().endswith("?")
    asked = status.last_observation if is_asking else ""
    return status.description, status.inventory, status.score, asked


def _may_have_changed_things(move: Move) -> bool:
    """Whether a reply is neither a refusal nor the mere passing of time."""
    command = normalise(move.action)
    is_idle = command in OPPOSITE or (command in ("wait", "look") and len(move.text) < 30)
    return not (move.failed or is_idle)


def _may_hold_a_clue(move: Move) -> bool:
    """Whether a reply is of some length, and is not a list of things taken."""
    is_handling = normalise(move.action).startswith(("take", "get", "drop"))
    return len(move.text) > 30 and not (move.failed or move.moved or is_handling)


def _as_text(call: Step) -> str:
    """A call on one line, with its commands last."""
    others = [f"{name}={value}" for name, value in call.arguments.items() if name != "commands"]
    name = f"{call.tool}({', '.join(others)})"
    return f"{name}: {', '.join(commands_of(call))}" if commands_of(call) else name


def _instead(status: Status) -> str:
    """Suggest whole commands, because a weak model does not take a bare direction for one."""
    exits = status.untried_exits or status.untried_directions
    ways = [f"go {way}" if way in OPPOSITE else way for way in exits[:2]]
    fresh = [*briefing.untried_interactions(status)[:2], *ways]
    return INSTEAD.format(commands=", ".join(fresh)) if fresh else ""
