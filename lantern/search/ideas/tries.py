"""One try of one idea, from a given position."""

from random import Random

from lantern.search.actions.candidates import Candidate
from lantern.search.context import SearchContext
from lantern.search.exploration.rollout import Rollout
from lantern.search.ideas.rewording import Rewording, rejection
from lantern.search.ideas.starts import Start
from lantern.search.simulation.positions import Position, is_question
from lantern.search.skills.base import Result
from lantern.search.skills.ideas import (
    IdeaIndex,
    as_candidate,
    best_record,
    is_unforeseen,
    note_result,
    record_of,
)
from lantern.search.state.idea_records import Idea, IdeaRecord, more_telling
from lantern.search.state.knowledge import Kind, Knowledge
from lantern.search.state.plans import THE_END

_MOST_REPEATS, _CLAIM_OF_NEWS = 5, 6
_APPETITE = {Kind.STOW: 0.7, Kind.TRADE: 0.7, Kind.POSTURE: 0.4, Kind.UNDO: 0.15, Kind.HARM: 0.1}
"""The chance that a line keeps a change of each kind. A wrong idea may work, and spoil a puzzle."""
_IF_DROPPED, _IF_UNSEEN, _IF_STOCK, _IF_OTHER = 0.05, 0.6, 0.6, 0.95
_IN_VAIN = 1
_LINKS = frozenset(["the", "with", "into", "about", "from", "under", "for", "off", "out"])


class IdeaTries:
    """Plays an idea, records what it did, and says whether to go on from there."""

    def __init__(
        self,
        context: SearchContext,
        known: Knowledge,
        rollout: Rollout,
        index: IdeaIndex,
        rng: Random,
    ) -> None:
        self._context, self._sandbox, self._known, self._rng = context, context.sandbox, known, rng
        self._rollout, self._index, self._rewording = rollout, index, Rewording(context, known)
        self._surveyed: Position | None = None
        """The position whose things the rollout has."""
        self.failed_step, self.was_rejected = "", False
        """Of the latest try."""

    def stand_at(self, start: Start) -> None:
        if not self._sandbox.here is start.position is self._surveyed:
            self._sandbox.go(start.position)
            self._rollout.trail, self._surveyed = list(start.trail), start.position
            self._rollout.look_around()

    def try_from(self, start: Start, idea: Idea, zeal: float = 1) -> bool:
        """Play an idea. Returns whether it is worth going on from where it ends."""
        steps: list[tuple[IdeaRecord, Result]] = []
        self.failed_step = ""
        try:
            return self._play_steps(start, idea, zeal, steps)
        finally:
            for record, result in steps:
                note_result(
                    self._known, idea, record._replace(failed_step=self.failed_step), result
                )

    def _play_steps(
        self, start: Start, idea: Idea, zeal: float, steps: list[tuple[IdeaRecord, Result]]
    ) -> bool:
        """Adds to `steps` those that are worth noting."""
        rollout, sandbox = self._rollout, self._sandbox
        sandbox.spend(20)
        self.stand_at(start)
        in_sight, best, is_wanted = {thing.obj for thing in rollout.things}, None, False
        for command in self._rewording.with_keys(idea[1]):
            record, result = self._test(command)
            if record.verdict == "died" and sandbox.is_doomed():  # so it was no fault of the idea's
                return False
            is_idle = not (record.is_news or record.has_worked or record.is_rejected)
            if not (is_idle and self._index.needs[idea].has_unseen):
                steps.append((record, result))
            self.was_rejected = record.is_rejected
            if record.is_rejected and len(idea[1]) > 1:
                self.failed_step = self.failed_step or command
            best = more_telling(best or record, record)
            is_wanted |= self._rng.random() < zeal * self._appetite(record, result)
            if len(idea[1]) == 1 and not (is_wanted or record.is_news):
                return False
            self._surveyed = None
            if not rollout.play(result.candidate, force=True):
                return False
            rollout.look_around()
            if len(idea[1]) == 1 and (repeated := self._repeat(idea, result)):
                best, is_wanted = repeated, True
        is_news = best is not None and best.is_news and best.has_worked
        if is_wanted or is_news:
            if sandbox.here.place == start.position.place:
                pick_up(rollout, leaving=in_sight)
            if is_news:
                rollout.keep(("idea", idea, sandbox.here.spot), _CLAIM_OF_NEWS)
        return is_wanted

    def try_prepared(self, start: Start, idea: Idea) -> bool:
        """Play an idea just after others that share a word with it, as a spell is learnt first."""
        rollout, words = self._rollout, _words_of(idea)
        self.stand_at(start)
        at_hand = self._index.at_hand(start.position.place, rollout.things)
        if idea not in at_hand:
            return False
        related = [
            other[1][0]
            for other in at_hand
            if other != idea and len(other[1]) == 1 and words & _words_of(other, but_verbs=True)
            if not is_unforeseen(best_record(self._known, other))
        ]
        self._surveyed = None
        for command in self._rng.sample(related, min(len(related), self._rng.randint(1, 3))):
            record, result = self._test(command)
            if self._appetite(record, result) > _IF_DROPPED or record.verdict == "no change seen":
                rollout.play(result.candidate, force=True)
        if len(rollout.trail) == len(start.trail):
            return False
        return self.try_from(Start(self._sandbox.here, tuple(rollout.trail)), idea)

    def _test(self, command: str) -> tuple[IdeaRecord, Result]:
        """Type a command without moving on, in other words if the parser turns it down."""
        sandbox, known, place = self._sandbox, self._known, self._sandbox.here.place
        candidate = as_candidate(self._context, known, command, self._rollout.things)
        result = self._rollout.test(candidate, whole=True)
        if result.action is None and sandbox.rejected(result.text) and not is_question(place):
            named = candidate.target.phrase, candidate.tool.phrase
            if command not in known.wordings and known.once(("reword", command, *named)):
                typed, _ = self._rewording.as_understood(command, reword=True)
                if typed != command:
                    known.wordings.put(command, typed)
                    return self._test(command)
            advice = self._rewording.advice(candidate.command)
            return IdeaRecord(rejection(result.text, advice), place, advice.encode()), result
        stop = result.action.stop if result.action else None
        is_death = stop.to == THE_END and stop.gain <= 0 if stop else any(sandbox.ending())
        if is_death and not sandbox.opened_menu():
            is_news = known.once(("fatal", result.signature))
            return IdeaRecord("died", place, result.text, is_news), result
        return record_of(known, result, place), result

    def _repeat(self, idea: Idea, first: Result) -> IdeaRecord | None:
        """Some things give way at the third try. If this does not, the tries are taken back."""
        rollout, heard = self._rollout, {first.signature}
        start, length = self._sandbox.here, len(rollout.trail)
        if first.action and (first.action.stop.moves or first.action.kind is Kind.TAKE):
            return None
        key = "repeats", idea, start.place, start.score, first.signature
        for _ in range(_MOST_REPEATS * (self._known.tried.get(key) != _IN_VAIN)):
            result = rollout.test(first.candidate, whole=True)
            if result.signature in heard or not rollout.play(first.candidate, force=True):
                break
            if result.value >= 1 or rollout.trail[-1].gain > 0:
                note_result(
                    self._known, idea, record := record_of(self._known, result, start.place), result
                )
                rollout.look_around()
                return record
            heard.add(result.signature)
        self._known.tried.put(key, _IN_VAIN)
        self._sandbox.go(start)
        del rollout.trail[length:]
        return None

    def _appetite(self, record: IdeaRecord, result: Result) -> float:
        if not record.has_worked or result.action is None:
            return _IF_UNSEEN * (
                record.verdict == "no change seen" and self._has_unseen_effect(result)
            )
        kind, is_rare = result.action.kind, self._known.is_rare(result.signature)
        if record.gain > 0:
            return _IF_OTHER
        if is_rare and kind is Kind.DROP and "all" not in result.candidate.command.split():
            return _APPETITE[Kind.STOW]
        if kind is Kind.DROP or (result.action.stop.moves and not record.is_news):
            return _IF_DROPPED
        return _APPETITE.get(kind, _IF_OTHER) * (1 if is_rare or kind is Kind.TAKE else _IF_STOCK)

    def _has_unseen_effect(self, result: Result) -> bool:
        sandbox, start, command = self._sandbox, self._sandbox.here, result.candidate.command
        if (key := ("unseen", command, start.score, result.signature)) not in self._known.tried:
            sandbox.type(command)
            sandbox.keep()
            self._known.tried.put(key, sandbox.signature(sandbox.type(command)) != result.signature)
            sandbox.go(start)
        return bool(self._known.tried[key])


def _words_of(idea: Idea, but_verbs: bool = False) -> set[str]:
    return {word for step in idea[1] for word in step.split()[but_verbs:] if len(word) > 2} - _LINKS


def pick_up(rollout: Rollout, leaving: set[int]) -> None:
    """Take what has come to light, since a later idea may need it and not name it."""
    place, length = rollout.sandbox.here.place, len(rollout.trail)
    for thing in [t for t in rollout.things if t.obj and not (t.held or t.obj in leaving)]:
        take = Candidate(f"take {thing.phrase}", "take {0}", thing)
        action = rollout.test(take).action
        if action and action.kind in (Kind.TAKE, Kind.POINTS) and action.stop.to == place:
            rollout.play(take)
    if len(rollout.trail) > length:
        rollout.look_around()
