"""The policy `bayes`, which treats the model as one of four sources of advice.

It keeps a belief about which valid action is right. It asks a source only while the answer is
likely to be worth its cost, and then plays the likeliest action.
"""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from math import fsum
from typing import NamedTuple

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.rules import fair
from lantern.common.game_commands import directions_in, normalise
from lantern.llm.model import ModelUnavailable, Prompt
from lantern.llm.parsing import answer_of, parse_command
from lantern.policies.briefing import PARSER_GAMES, hints, section, situation
from lantern.protocol import Move, Status

Belief = Sequence[float]

MEMORY = 0.7
"""The weight of the past in the moving averages of gains and losses."""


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


@dataclass(frozen=True)
class Stakes:
    """What the right action earns and a wrong one costs, as learned from the score."""

    reward: float = 1.0
    penalty: float = -0.5

    @property
    def abstention(self) -> float:
        """The utility of choosing no action."""
        return min(-0.05 * abs(self.reward), -0.01)

    def after(self, score_change: int) -> "Stakes":
        news = (1 - MEMORY) * score_change
        if score_change > 0:
            return replace(self, reward=max(MEMORY * self.reward + news, 0.1))
        if score_change < 0:
            return replace(self, penalty=min(MEMORY * self.penalty + news, -0.1))
        return self

    def utility(self, belief: Belief) -> float:
        best = max(belief)
        return max(best * self.reward + (1 - best) * self.penalty, self.abstention)


def uniform(size: int) -> list[float]:
    return [1 / size] * size


def updated(belief: Belief, named: int, reliability: float) -> list[float]:
    """The belief after a source names an action. Reliability is strictly between 0 and 1."""
    joint = _joint(belief, named, reliability)
    total = fsum(joint)
    return [chance / total for chance in joint]


def value_of_information(
    belief: Belief, reliability: float, coverage: float, stakes: Stakes
) -> float:
    """The value of asking: the chance of an answer, times the expected gain in utility from it."""
    if len(belief) == 1:
        return 0.0
    expected = fsum(
        fsum(_joint(belief, named, reliability))
        * stakes.utility(updated(belief, named, reliability))
        for named in range(len(belief))
    )
    rise = expected - stakes.utility(belief)
    return 0.0 if abs(rise) < 1e-9 else coverage * rise  # rounding error is no reason to ask


def _joint(belief: Belief, named: int, reliability: float) -> list[float]:
    """For each action, the chance that it is right and that the source names `named`."""
    mistake = (1 - reliability) / max(len(belief) - 1, 1)
    return [p * (reliability if action == named else mistake) for action, p in enumerate(belief)]


Situation = dict[str, float]

_KEYWORDS = {
    "exploration": "north|south|east|west|path|passage|corridor|stair|exit|leads",
    "puzzle": "lock|closed|lever|button|switch|mechanism|inscri|strange|slot|dial|riddle",
    "inventory": "taken|dropped|carrying|you can see|is here|lies|lying|contains|reveals",
    "dialogue": "says|asks|replies|tells|whispers|shouts|greets|speaks",
    "combat": "attack|fight|swings|blow|wound|blood|snarl|growl|lunges|parr",
}
SITUATIONS = tuple(_KEYWORDS)


def situation_in(status: Status) -> Situation:
    """Guess the kind of problem that the player faces.

    Each kind starts with a weight of 1, and gains 1 for each keyword and more for a cue.
    """
    text = f"{status.description}\n{status.last_observation}".lower()
    weights = {
        kind: 1.0 + len(set(re.findall(rf"\b({words})", text))) for kind, words in _KEYWORDS.items()
    }
    if re.search(r"\blocked\b", text) and re.search(r"\bkeys?\b", " ".join(status.inventory)):
        weights["puzzle"] += 9
    if set(directions_in(status.description)) & set(status.untried_directions):
        weights["exploration"] += 3
    if status.dark and status.inventory:
        weights["inventory"] += 5
    total = sum(weights.values())
    return {kind: weight / total for kind, weight in weights.items()}


class Rate:
    """How often a source answers, or is right: a Beta distribution for each kind of situation."""

    def __init__(self, priors: Sequence[tuple[float, float]]) -> None:
        """One (alpha, beta) for each of SITUATIONS."""
        self.counts = dict(zip(SITUATIONS, priors, strict=True))
        self.lead = fsum(yes - no for yes, no in priors) / len(priors)
        """How many more successes than failures there have been, over all kinds of situation."""

    @classmethod
    def around(cls, means: Sequence[float], strength: float = 10) -> "Rate":
        """A rate with these means, which are trusted as much as `strength` observations."""
        return cls([(mean * strength, (1 - mean) * strength) for mean in means])

    def mean(self, situation: Situation) -> float:
        return fsum(situation[kind] * yes / (yes + no) for kind, (yes, no) in self.counts.items())

    def record(self, situation: Situation, happened: bool) -> None:
        self.lead += 1 if happened else -1
        for kind, (yes, no) in self.counts.items():
            weight = situation[kind]
            self.counts[kind] = (yes + weight, no) if happened else (yes, no + weight)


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
        """Whether this source has a cost and is more often wrong than right.

        The value of information cannot show that, because it compares advice with a blind guess.
        Without advice the policy plays the least tried action, which does much better than a guess.
        """
        return self.cost > 0 and self.reliability.lead < 0


class Senses:
    """Asks the sources. Three of them are free peeks at the game, and the fourth is the model."""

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


class Consultation(NamedTuple):
    """One round of asking: the value of every unused source, and what the best one said."""

    values: dict[str, float]
    source: Source | None = None
    named: str | None = None

    def for_trace(self) -> JsonValue:
        values: JsonValue = {name: round(value, 4) for name, value in self.values.items()}
        asked = self.source.name if self.source else None
        return {"value_of_information": values, "asked": asked, "named": self.named}


class Bayes(Policy):
    """Learns through the game which sources to trust. It never explores at random."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._sources = Senses(context).sources()
        self._stakes = Stakes()
        self._progress = ProgressJudge()
        self._here = context.atlas.here
        self._tried: Counter[tuple[int | None, str]] = Counter()
        self._situation: Situation = {}
        self._consultations: list[Consultation] = []
        self._facts: dict[str, tuple[int, ...]] = {}

    async def decide(self, turn: Turn) -> Decision:
        status = turn.status
        self._progress.visit(status)
        effects = (await self._context.tools.valid_actions()).effects
        self._facts = {effect.action: effect.changes for effect in effects}
        actions = [e.action for e in fair(effects, self._context) if not e.died]
        if not actions:
            return play("wait", "No safe action changes anything here.", "bayes")
        tried = [self._tried[status.loc_id, normalise(action)] for action in actions]
        self._situation = situation_in(status)
        belief = await self._consult(Question(turn, actions, tried))
        best = max(range(len(actions)), key=lambda i: (round(belief[i], 9), -tried[i]))
        backers = [source.name for source in self._backers(actions[best])]
        evidence = f"named by {' and '.join(backers)}" if backers else "the least tried"
        return play(
            actions[best],
            f"Belief {belief[best]:.2f} among {len(actions)} actions: {evidence}.",
            "model" if "model" in backers and actions[best] else "bayes",
            situation={kind: round(weight, 3) for kind, weight in self._situation.items()},
            consultations=[consultation.for_trace() for consultation in self._consultations],
            belief=round(belief[best], 4),
        )

    def observe(self, step: Step, status: Status) -> None:
        if not (move := step.move):
            return
        success = self._progress.judge(move, self._facts.get(move.action, ()), status)
        if success is not None:
            for source in self._backers(move.action):
                source.reliability.record(self._situation, success)
        self._stakes = self._stakes.after(move.score_change)
        self._tried[self._here, normalise(move.action)] += 1
        self._here, self._consultations, self._facts = move.loc_id, [], {}

    def report(self) -> dict[str, JsonValue]:
        reliability: JsonValue = {
            source.name: {
                kind: {"alpha": round(yes, 3), "beta": round(no, 3)}
                for kind, (yes, no) in source.reliability.counts.items()
            }
            for source in self._sources
        }
        reward, penalty = round(self._stakes.reward, 3), round(self._stakes.penalty, 3)
        return {"reliability": reliability, "reward": reward, "penalty": penalty}

    async def _consult(self, question: Question) -> list[float]:
        """The belief once no unused source is worth its cost."""
        belief, situation = uniform(len(question.actions)), self._situation
        has_model = self._context.advisor.available
        unused = [source for source in self._sources if has_model or source.name != "model"]
        unused = [source for source in unused if not source.is_discredited]
        self._consultations = []
        while unused:
            values = {source.name: self._value(source, belief) for source in unused}
            source = max(unused, key=lambda source: values[source.name] - source.cost)
            if values[source.name] <= source.cost:
                self._consultations.append(Consultation(values))
                break
            unused.remove(source)
            index = await source.ask(question)
            source.coverage.record(situation, index is not None)
            named = None if index is None else question.actions[index]
            self._consultations.append(Consultation(values, source, named))
            if index is not None:
                belief = updated(belief, index, source.reliability.mean(situation))
        return belief

    def _value(self, source: Source, belief: list[float]) -> float:
        reliability = source.reliability.mean(self._situation)
        coverage = source.coverage.mean(self._situation)
        return value_of_information(belief, reliability, coverage, self._stakes)

    def _backers(self, action: str) -> list[Source]:
        return [each.source for each in self._consultations if each.source and each.named == action]


class ProgressJudge:
    """Remembers every position, so that going round in circles never looks like success."""

    def __init__(self) -> None:
        self._things: set[str] = set()
        self._facts: set[int] = set()
        self._positions: set[tuple[object, ...]] = set()
        self._best_score = 0

    def visit(self, status: Status) -> bool:
        """Note a position, and say whether it is new."""
        position = (status.loc_id, _things_in(status), status.score, len(self._facts))
        is_new = position not in self._positions
        self._positions.add(position)
        self._things |= _things_in(status)
        self._best_score = max(self._best_score, status.score or 0)
        return is_new

    def judge(self, move: Move, facts: tuple[int, ...], status: Status) -> bool | None:
        """True for new points, rooms or things; False for a loss, or a position seen before."""
        has_gained = (move.score or 0) > self._best_score or not _things_in(status) <= self._things
        self._facts.update(facts)
        is_new = self.visit(status)
        if move.score_change < 0 or move.died:
            return False
        if has_gained or move.new_room:
            return True
        return None if is_new else False


def _things_in(status: Status) -> frozenset[str]:
    return frozenset(item.partition(" (")[0] for item in status.inventory)
