"""Two model calls a move: one ranks actions and chooses, the other digests the result."""

import re

from lantern.agent.memory import PastMove
from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.common.game_commands import directions_in
from lantern.common.text import clip, shorten
from lantern.llm.model import Prompt
from lantern.llm.parsing import parse_command, parse_fields, parse_list
from lantern.policies import briefing
from lantern.policies.briefing import bullets, listing, section
from lantern.protocol import Status

MAX_PROMISING = 10
MAX_TRIED_SHOWN = 15
STAGNANT_MOVES = 10
STORY_TOKENS = 2000

CHOOSE = f"""\
{briefing.PARSER_GAMES}

Reply with exactly these four lines, in this order:
THOUGHT: <what matters now, in a sentence>
PROMISING_ACTIONS: <up to {MAX_PROMISING} commands for this room, best first, with commas between>
REASONING: <why the first is best, in a sentence>
CHOSEN_ACTION: <one command>"""

DIGEST = """\
You keep a text adventure player's notes. Read one command and its result, then reply with \
exactly these three lines:
OUTCOME_SUMMARY: <what happened, in a short sentence>
SUCCESS: <yes, partly or no>
KEY_INFO: <one fact worth keeping, or none>"""

CORRECTION = "Your reply chose nothing. End it with the line CHOSEN_ACTION: <one command>"

_SUCCESS = {"yes": "fully", "true": "fully", "full": "fully", "part": "partly"}
_SUCCESS |= {"no": "not at all", "false": "not at all", "fail": "not at all"}
_LEAVES = re.compile(
    r"\b(?:leaves? (?:the room|to|through|by)|flees?|escapes?|departs?|disappears?|vanish(?:es)?"
    r"|(?:run|walk|wander|dart|dash|bolt|head|slip|roll|scurr|hurr|fl)(?:s|y|ies|es)?"
    r" (?:away|off|out))\b",
    re.IGNORECASE,
)


class TwoPhase(Policy):
    def __init__(self, context: Context) -> None:
        self._tools, self._advisor = context.tools, context.advisor
        self._memory = context.memory
        self._undigested: PastMove | None = None
        self._correction = ""

    async def decide(self, turn: Turn) -> Decision:
        if self._undigested:
            await self._digest(self._undigested)
            self._undigested = None
        room = self._memory.here
        if not self._correction:
            room.valid_actions = (await self._tools.valid_actions()).actions
        prompt = Prompt(system=CHOOSE, user=self._briefing(turn), stop=("\n[STATE]",))
        labels = ("THOUGHT", "PROMISING_ACTIONS", "REASONING", "CHOSEN_ACTION")
        fields = parse_fields(await self._advisor.ask("choose", prompt), labels)
        ranked = dict.fromkeys(parse_list(fields.get("PROMISING_ACTIONS", "")))
        room.promising = tuple(ranked)[:MAX_PROMISING] or room.promising
        thought = shorten(f"{fields.get('THOUGHT', '')} {fields.get('REASONING', '')}", 600)
        if action := parse_command(fields.get("CHOSEN_ACTION", "")):
            return play(action, thought, "model", promising=list(room.promising))
        return briefing.unusable(self._advisor, CORRECTION, thought)

    def observe(self, step: Step, status: Status) -> None:
        self._correction = shorten(step.refusal, 300)
        if step.move:
            attempt = self._memory.attempts[-1]
            attempt.success = "not at all" if step.move.failed else ""
            if step.by == "model":
                self._undigested = attempt

    async def _digest(self, attempt: PastMove) -> None:
        """Ask the model to sum up a move. If its reply is unusable, the game's own text is kept."""
        move = attempt.move
        user = (
            section("COMMAND", f"{move.action} (in {attempt.room.name})")
            + section("RESULT", clip(move.text, 1200), f"Points gained: {move.score_change}")
            + "Reply with OUTCOME_SUMMARY, SUCCESS and KEY_INFO."
        )
        prompt = Prompt(system=DIGEST, user=user, max_tokens=120, stop=("\n[COMMAND]",))
        reply = await self._advisor.ask("digest", prompt)
        fields = parse_fields(reply, ("OUTCOME_SUMMARY", "SUCCESS", "KEY_INFO"))
        attempt.summary = shorten(fields.get("OUTCOME_SUMMARY", ""), 140)
        if not attempt.summary:
            self._advisor.count_unusable()
        if verdict := re.match(rf"\W*({'|'.join(_SUCCESS)})", fields.get("SUCCESS", "").lower()):
            attempt.success = _SUCCESS[verdict[1]]
        fact = shorten(fields.get("KEY_INFO", ""), 120)
        attempt.key_info = "" if fact.lower().strip(".") in ("none", "n/a") else fact

    def _briefing(self, turn: Turn) -> str:
        memory, room = self._memory, self._memory.here
        tried = list(room.tried().values())[-MAX_TRIED_SHOWN:]
        facts = dict.fromkeys(a.key_info for a in memory.attempts if a.room is not room)
        rerank = "Rank them again, given what you now know and carry." if room.promising else ""
        stagnant = memory.moves_without_progress
        warning = f"No points and no new room for {stagnant} moves. Try something different."
        return (
            section("STORY SO FAR", briefing.story_so_far(memory, STORY_TOKENS))
            + section("FACTS FROM OTHER ROOMS", bullets([fact for fact in facts if fact][-10:]))
            + section("TRIED HERE", bullets(map(_digested, tried)))
            + section(
                "THIS ROOM",
                f"Visits: {room.visits}",
                listing("Valid actions", room.valid_actions, 1000),
                listing("Your promising actions last time", room.promising),
                rerank,
            )
            + section("STATE", briefing.situation(turn))
            + briefing.hints(
                turn,
                briefing.untried_exits(turn.status),
                warning if stagnant >= STAGNANT_MOVES else "",
                departure_hint(turn.status.last_observation) if memory.moves_here else "",
            )
            + section("WARNING", self._correction)
            + "Reply with THOUGHT, PROMISING_ACTIONS, REASONING and CHOSEN_ACTION."
        )


def departure_hint(text: str) -> str:
    """A hint to follow a creature or an object that the text says has just left."""
    for sentence in re.split(r"(?<=[.!?])\s+", text):
        if _LEAVES.search(sentence) and not sentence.lower().startswith("you "):
            way = "".join(f" {direction}" for direction in directions_in(sentence)[-1:])
            return f'Something just left: "{shorten(sentence, 160)}" Consider following it{way}.'
    return ""


def _digested(attempt: PastMove) -> str:
    result = f"{attempt.move.action} -> {attempt.summary}" if attempt.summary else attempt.line(140)
    worked = f" Worked: {attempt.success}." if attempt.success else ""
    return result + worked + (f" Fact: {attempt.key_info}" if attempt.key_info else "")
