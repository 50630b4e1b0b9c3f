"""Two policies to measure the others against.

`plain` measures a model as the TALES benchmark does. The model sees the whole transcript and
answers with one command. It gets no tools, summaries, warnings or help. The prompt is our own, so
its wording differs from that of TALES.

`random` picks among the valid actions with equal chances. Every other policy should beat it.
"""

import random

from lantern.agent.episode import Episode, Steps
from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.rules import fair
from lantern.errors import LanternError
from lantern.llm.model import Prompt
from lantern.llm.parsing import answer_of
from lantern.policies.briefing import unusable
from lantern.protocol import Status

SYSTEM = """\
You are playing a text adventure, and your aim is the highest possible score. Each message is what \
the game has just printed. Answer with the next command and nothing else: one short line, such as \
"take lamp" or "north"."""

NOT_ONE_LINE = "That reply was not played. Answer with exactly one command, on one line."
RESTARTED = "The game has ended, and now starts again from the beginning."


class Plain(Policy):
    def __init__(self, context: Context) -> None:
        self._advisor = context.advisor
        self._history: list[tuple[str, str]] = []
        self._unread: list[str] = []

    async def decide(self, turn: Turn) -> Decision:
        status = turn.status
        if status.game_over:
            seed = status.game_seed
            return Decision(
                thought=RESTARTED, tool="new_game", arguments={"seed": seed}, by="plain"
            )
        # Some servers refuse a message that is empty.
        user = "\n\n".join(self._unread or [status.last_observation]).strip() or "(no text)"
        prompt = Prompt(system=SYSTEM, user=user, history=tuple(self._history), max_tokens=100)
        answer = answer_of(await self._advisor.ask("plain", prompt))
        self._history.append((user, answer or "(no text)"))
        self._unread = []
        if "\n" in answer or self._advisor.last_reply.refusal:
            return unusable(self._advisor, NOT_ONE_LINE)
        return play(answer, "", "model")

    def observe(self, step: Step, status: Status) -> None:
        if step.is_restart:
            self._unread += [RESTARTED, status.last_observation]
        else:
            self._unread.append(step.move.text if step.move else step.observation)


class BlindEpisode(Episode):
    """The benchmark's rules: every reply costs a step, none is refused, and the game restarts."""

    _replies = 0

    @property
    def moves_left(self) -> int:
        return self.max_moves - self._replies

    @property
    def is_over(self) -> bool:
        status = self.status
        is_full = (status.score or 0) >= (status.max_score or 0)
        return self.moves_left <= 0 or (status.won and is_full)

    async def act(self, decision: Decision) -> Steps:
        self._replies += decision.tool != "new_game"
        async for step in super().act(decision):
            if step.tool == "new_game" and step.refusal:
                raise LanternError(f"The game could not be restarted. {step.refusal}")
            yield step

    async def objection_to(self, decision: Decision) -> str:
        return decision.refusal


class Random(Policy):
    """Plays a random valid action, even a fatal one."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._dice = random.Random(context.seed)

    async def decide(self, turn: Turn) -> Decision:
        effects = (await self._context.tools.valid_actions()).effects
        # Sorted, so that the pick owes nothing to the server's ranking.
        actions = sorted(e.action for e in fair(effects, self._context))
        if not actions:
            return play("wait", "No action changes anything here.", "random")
        thought = f"A random pick among {len(actions)} valid actions."
        return play(self._dice.choice(actions), thought, "random")
