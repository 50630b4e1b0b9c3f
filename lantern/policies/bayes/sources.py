"""The four sources. Each may name one of the valid actions, by its index."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lantern.agent.policy import Context, Turn
from lantern.common.game_commands import directions_in, normalise
from lantern.llm.model import ModelUnavailable, Prompt
from lantern.llm.parsing import answer_of, parse_command
from lantern.policies.bayes.belief import SITUATIONS, Rate
from lantern.policies.briefing import PARSER_GAMES, hints, section, situation

MODEL_COST = 0.02
OBJECTS_EXAMINED = 3

SYSTEM = f"""\
{PARSER_GAMES}

You are given a numbered list of commands that work here. Answer with the number of the best one, \
and nothing else."""

_VERB_CUES = {
    "open": "closed|shut|lid",
    "unlock": "locked|keyhole",
    "take": "here|lies|lying|contains|see",
    "read": "written|writing|inscri",
    "turn": "off|switch",
    "move": "under|beneath|behind",
}
_SMALL_WORDS = frozenset(["in", "on", "to", "at", "with", "from", "off", "under"])


class Question(NamedTuple):
    """Which of these actions is right?"""

    turn: Turn
    actions: Sequence[str]
    times_tried: Sequence[int]


@dataclass(frozen=True)
class Source:
    """One way to find out, with its price and its record so far."""

    name: str
    ask: Callable[[Question], Awaitable[int | None]]
    coverage: Rate
    reliability: Rate
    cost: float = 0.0

    @property
    def is_discredited(self) -> bool:
        """Whether it charges for advice that is more often wrong than right.

        The value of information cannot tell: it compares advice with a blind guess, and what is
        really played without advice, the least tried action, does much better than that.
        """
        return self.cost > 0 and self.reliability.lead < 0


class Senses:
    """The asking itself: three free peeks, and the model."""

    def __init__(self, context: Context) -> None:
        self._tools, self._advisor = context.tools, context.advisor
        self._examined: Counter[str] = Counter()

    def sources(self) -> list[Source]:
        def free(
            name: str, ask: Callable[[Question], Awaitable[int | None]], *means: float
        ) -> Source:
            return Source(name, ask, Rate.around(means), Rate([(1, 1)] * len(SITUATIONS)))

        everywhere = [(7.0, 3.0)] * len(SITUATIONS)
        return [  # coverage in exploration, puzzle, inventory, dialogue and combat
            free("look", self._look, 0.9, 0.5, 0.3, 0.3, 0.3),
            free("examine", self._examine, 0.5, 0.9, 0.5, 0.4, 0.3),
            free("inventory", self._inventory, 0.2, 0.5, 0.9, 0.2, 0.5),
            Source("model", self._model, Rate(everywhere), Rate(everywhere), MODEL_COST),
        ]

    async def _look(self, question: Question) -> int | None:
        return best_match(await self._peek("look"), question)

    async def _inventory(self, question: Question) -> int | None:
        return best_match(await self._peek("inventory"), question)

    async def _examine(self, question: Question) -> int | None:
        visible = question.turn.status.visible_objects
        things = sorted(visible, key=self._examined.__getitem__)[:OBJECTS_EXAMINED]
        self._examined.update(things)
        return best_match(" ".join([await self._peek(f"examine {t}") for t in things]), question)

    async def _model(self, question: Question) -> int | None:
        turn, actions, times_tried = question
        lines = [
            f"{number}. {action}{f' (tried {tried}x here)' if tried else ''}"
            for number, (action, tried) in enumerate(zip(actions, times_tried, strict=True), 1)
        ]
        user = section("CURRENT LOCATION", situation(turn)) + hints(turn)
        user += f"{section('COMMANDS', *lines)}The number of the best command:"
        try:
            reply = await self._advisor.ask(
                "sensor", Prompt(system=SYSTEM, user=user, max_tokens=20)
            )
        except ModelUnavailable:
            return None
        index = index_in(reply, actions)
        if index is None:
            self._advisor.count_unusable()
        return index

    async def _peek(self, command: str) -> str:
        move = await self._tools.try_peek(command)
        return move.text if move else ""


def best_match(text: str, question: Question) -> int | None:
    """The untried action that has most in common with a text, if any has anything."""
    words = {*re.findall("[a-z]+", text.lower()), *directions_in(text)} - _SMALL_WORDS

    def likeness(index: int) -> float:
        verb, *rest = normalise(question.actions[index]).split() or [""]
        names = [word for word in rest if word not in _SMALL_WORDS] or [verb]
        if question.times_tried[index] or not words.intersection(names):
            return 0
        is_cued = verb in _VERB_CUES and re.search(rf"(?i)\b({_VERB_CUES[verb]})", text)
        return len(words.intersection(names)) / len(names) + bool(is_cued)

    best = max(range(len(question.actions)), key=likeness)
    return best if likeness(best) else None


def index_in(reply: str, actions: Sequence[str]) -> int | None:
    """The action that a reply names, by its number or else in full."""
    answer = answer_of(reply)
    if number := re.search(r"(?<![\d-])\d{1,4}(?!\d)", answer):
        return int(number[0]) - 1 if 1 <= int(number[0]) <= len(actions) else None
    spelt, named = [normalise(action) for action in actions], normalise(parse_command(answer))
    return spelt.index(named) if named and named in spelt else None
