"""Ask whichever source is worth its cost, while any is, and then play the likeliest action."""

from collections import Counter
from typing import NamedTuple

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.rules import fair
from lantern.common.game_commands import normalise
from lantern.policies.bayes.belief import (
    Situation,
    Stakes,
    situation_in,
    uniform,
    updated,
    value_of_information,
)
from lantern.policies.bayes.sources import Question, Senses, Source
from lantern.protocol import Move, Status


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
