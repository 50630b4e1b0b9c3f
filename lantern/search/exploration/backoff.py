"""Discovery: trying less often what has shown nothing, so that the work goes to what might."""

from random import Random

from lantern.search.actions.candidates import Candidate
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext
from lantern.search.state.knowledge import Knowledge

_COMMAND_TRIES, _CLUED_TRIES, _VERB_TRIES = 3, 12, 6
_VERB_CREDIT = 25
"""The fruitless tries that one find with no clue to it makes up for."""
_DEAR = 150
"""Where commands cost less than this, it pays to try more and think less."""
_TRIES_OF_INERT, _REPLIES_OF_INERT, _INERT_CHANCE = 5, 2, 0.15
_ALWAYS = ("take {0}", "examine {0}", "open {0}")


class Backoff:
    """Counts fruitless tries: of a command in a place, and of a verb where no clue points to it."""

    def __init__(self, context: SearchContext, knowledge: Knowledge, rng: Random) -> None:
        self._thrift = min(1, context.sandbox.price() / _DEAR) ** 2
        self._is_creature = context.finder.is_creature
        self._in_vain, self._visits, self._rng = knowledge.in_vain, knowledge.visits, rng
        self._sandbox, self._answers, self._typed = (
            context.sandbox,
            knowledge.answers,
            knowledge.typed,
        )

    def allows(self, place: int, candidate: Candidate) -> bool:
        if candidate.exhaustive:
            return True
        roll = self._rng.random() * self._thrift
        if tries := self._in_vain.get((place, candidate.command), 0):
            return roll * tries < (_CLUED_TRIES if candidate.clued else _COMMAND_TRIES)
        target = candidate.target
        if candidate.clued or not target.phrase or candidate.verb in _ALWAYS:
            return True
        if self.is_inert(place, target) and self._rng.random() > _INERT_CHANCE:
            return False
        if target.obj and not target.held and self._is_creature(target):
            return True  # fights and talk are often coded apart from the creature
        tries = max(0, self._in_vain.get(candidate.verb, 0))
        return roll * tries**2 < (_VERB_TRIES + self._visits.get(place, 0) / 4) ** 2

    def note(self, place: int, candidate: Candidate, fruitful: bool) -> None:
        if not candidate.clued and candidate.target.phrase:
            self._in_vain.put(candidate.verb, -_VERB_CREDIT if fruitful else 1)
        if not fruitful:
            self._in_vain.put((place, candidate.command), 1)
        if candidate.target.phrase and not self._sandbox.here.dark:
            self._typed.put(_situation(place, candidate), None)
            name = _name(place, candidate.target)
            if not candidate.tool.phrase and len(self._answers.row(name)) <= _REPLIES_OF_INERT:
                self._answers.put(name, self._sandbox.signature(self._sandbox.text), None)
                self._in_vain.put(name, 1)

    def is_untried(self, place: int, candidate: Candidate) -> bool:
        """Whether a command has yet to be typed with its things as they are now."""
        return _situation(place, candidate) not in self._typed

    def is_inert(self, place: int, thing: Thing) -> bool:
        """Whether a thing answers all verbs alike, as one that is far off or only painted on."""
        name = _name(place, thing)
        return (
            self._in_vain.get(name, 0) >= _TRIES_OF_INERT
            and len(self._answers.row(name)) <= _REPLIES_OF_INERT
        )


def _name(place: int, thing: Thing) -> int:
    return hash((0 if thing.held else place, thing))


def _situation(place: int, candidate: Candidate) -> int:
    return hash((candidate.verb, _name(place, candidate.target), candidate.tool))
