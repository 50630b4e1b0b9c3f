"""Taking ideas to where they apply, with what they name in hand."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from lantern.search.actions.candidates import Candidate
from lantern.search.context import SearchContext
from lantern.search.exploration.archive import Archive
from lantern.search.exploration.rollout import Rollout
from lantern.search.ideas.rewording import Rewording, rejection
from lantern.search.ideas.starts import Start, Starts
from lantern.search.simulation.positions import Position, is_question, room_of
from lantern.search.skills.base import Result
from lantern.search.skills.ideas import (
    IdeaIndex,
    as_candidate,
    best_record,
    is_obstacle,
    note_result,
    record_of,
)
from lantern.search.state.idea_records import Idea, IdeaRecord, more_telling
from lantern.search.state.knowledge import Kind, Knowledge
from lantern.search.state.plans import THE_END
from lantern.search.state.progress import SearchProgress

_MOST_ROOMS, _MOST_REPEATS, _MOST_TRIES_IN_A_LINE, _LONGEST_LINE = 3, 5, 4, 250
_CLAIM_OF_NEWS, _CLAIM_OF_A_LINE = 6, 4
_APPETITE = {Kind.STOW: 0.7, Kind.TRADE: 0.7, Kind.POSTURE: 0.4, Kind.UNDO: 0.15, Kind.HARM: 0.1}
"""The chance that a line keeps a change of each kind. A wrong idea may work, and spoil a puzzle."""
_IF_DROPPED, _IF_UNSEEN, _IF_STOCK, _IF_OTHER = 0.05, 0.6, 0.6, 0.95
_LINKS = frozenset(["the", "with", "into", "about", "from", "under", "for", "off", "out"])
_ERRANDS_IN_VAIN = 40
"""About how many of the ideas that have never done anything are taken along by one line."""


class IdeaRounds:
    """Works in a fork, for the `ideas` skill, until the sandbox is out of work."""

    def __init__(
        self, context: SearchContext, known: Knowledge, progress: SearchProgress, rng: Random
    ) -> None:
        self._context, self._sandbox, self._known, self._rng = context, context.sandbox, known, rng
        archive = Archive(context.sandbox, progress, progress.lineage)
        self._rollout = Rollout(context, known, progress, archive)
        self._starts, self._rewording = Starts(context, known, progress), Rewording(context, known)
        self._index = IdeaIndex(context, known)
        self._surveyed: Position | None = None
        """The position whose things the rollout has."""
        self._failed_step = ""
        """Of the latest try."""

    def try_new(self) -> None:
        """Try each idea that is new, or whose things have only now been found."""
        known, starts = self._known, self._starts
        due = {
            idea: needs
            for idea, needs in reversed(self._index.needs.items())
            if ("errand", idea, needs) not in known.tried
        }
        roaming = [idea for idea, needs in due.items() if not needs.rooms]
        for idea, needs in due.items():
            known.once(("errand", idea, needs))
            for start in self._starts_for(idea):
                has_worked = self._try_from(start, idea) or self._try_prepared(start, idea)
                if has_worked and not self._failed_step:
                    break
        if roaming := [i for i in roaming if best_record(known, i).verdict != "word not known"]:
            laden = starts.furthest()
            for objects in dict.fromkeys(t for idea in roaming for t in due[idea].things):
                laden = starts.fetch(laden, objects)
            lit = sorted(known.lit, key=lambda room: -len(known.refusals.row(room)))
            for room in (*(room for room in known.dark if room not in known.lit), *lit):
                if there := starts.walk(laden, room) or next(starts.kept_in(room), None):
                    self._stand_at(there)
                    at_hand = self._index.at_hand(room, self._rollout.things)
                    for idea in (idea for idea in roaming if idea in at_hand):
                        self._try_from(there, idea)

    def combine(self) -> None:
        """Build line after line in which many ideas hold at once."""
        self.try_new()
        starts, rng = self._starts, self._rng
        bases = [starts.real, *starts.bases(None)]
        while True:
            self._sandbox.spend(500)
            self._follow_line(bases[int(len(bases) * rng.random() ** 2)], rng.choice((1, 1, 0.7)))

    def _starts_for(self, idea: Idea) -> Iterator[Start]:
        needs, starts = self._index.needs[idea], self._starts
        if not needs.rooms:
            yield starts.bring(starts.furthest(), needs.things, None) or starts.real
            yield starts.real
        for room in needs.rooms[:_MOST_ROOMS]:
            bases = [starts.furthest(), *starts.kept_in(room), starts.real]
            yield from filter(None, (starts.bring(base, needs.things, room) for base in bases))

    # A line

    def _follow_line(self, here: Start, zeal: float) -> None:
        """Go to the nearest idea that is not done, and go on from it if it works."""
        waiting, failed, tries = self._errands(here, zeal), dict[Idea, int](), Counter[Idea]()
        kept = retried_at = 0
        while len(here.trail) < _LONGEST_LINE:
            if not waiting and kept > retried_at:
                waiting, failed, retried_at = failed, {}, kept
            if not waiting:
                break
            distances = self._rollout.graph.distances(here.position.place)
            self._sandbox.spend(20 + len(waiting))
            idea = min(waiting, key=lambda idea: distances.get(waiting[idea], 50))
            room = waiting.pop(idea)
            tries[idea] += 1
            there = self._starts.bring(here, self._index.needs[idea].things, room)
            if there and (self._try_from(there, idea, zeal) or self._try_prepared(there, idea)):
                here, kept = Start(self._sandbox.here, tuple(self._rollout.trail)), kept + 1
                waiting |= {i: failed.pop(i) for i in list(failed) if failed[i] == room}
            elif tries[idea] < _MOST_TRIES_IN_A_LINE:
                failed[idea] = room
        done = len({stop.identity for stop in here.trail} & self._known.taught.keys())
        if kept and self._known.once(key := ("line of ideas", done, here.position.score)):
            self._rollout.archive.keep_find(key, _CLAIM_OF_A_LINE, here.position, here.trail)

    def _errands(self, start: Start, zeal: float) -> dict[Idea, int]:
        """Some of the ideas that a position lacks, each with a room, in a random order."""
        known, rng, errands = self._known, self._rng, []
        done, rooms = {stop.identity for stop in start.trail}, list(known.lit)
        chance_in_vain = _ERRANDS_IN_VAIN / len(self._index.needs)
        for idea, needs in self._index.needs.items():
            record = best_record(known, idea)
            is_hopeless = record.verdict == "word not known" or (
                needs.has_unseen and record.is_rejected
            )
            if not rooms or record.identity in done or is_hopeless:
                continue
            is_telling = record.is_news or record.identity in known.taught
            is_refused = is_obstacle(known, record)
            if rng.random() < (zeal if is_telling else chance_in_vain + is_refused / 2):
                is_found = (is_telling or is_refused) and rng.random() < 0.8
                room = record.place if is_found else rng.choice(needs.rooms or rooms)
                errands.append((idea, room_of(room)))
        rng.shuffle(errands)
        return dict(errands)

    # One try

    def _stand_at(self, start: Start) -> None:
        if not self._sandbox.here is start.position is self._surveyed:
            self._sandbox.go(start.position)
            self._rollout.trail, self._surveyed = list(start.trail), start.position
            self._rollout.look_around()

    def _try_from(self, start: Start, idea: Idea, zeal: float = 1) -> bool:
        """Play an idea. Returns whether it is worth going on from where it ends."""
        steps: list[tuple[IdeaRecord, Result]] = []
        self._failed_step = ""
        try:
            return self._play_steps(start, idea, zeal, steps)
        finally:
            for record, result in steps:
                note_result(
                    self._known, idea, record._replace(failed_step=self._failed_step), result
                )

    def _play_steps(
        self, start: Start, idea: Idea, zeal: float, steps: list[tuple[IdeaRecord, Result]]
    ) -> bool:
        """Adds to `steps` those that are worth noting."""
        rollout, sandbox = self._rollout, self._sandbox
        sandbox.spend(20)
        self._stand_at(start)
        in_sight, best, is_wanted = {thing.obj for thing in rollout.things}, None, False
        for command in self._rewording.with_keys(idea[1]):
            record, result = self._test(command)
            is_idle = not (record.is_news or record.has_worked or record.is_rejected)
            if not (is_idle and self._index.needs[idea].has_unseen):
                steps.append((record, result))
            if record.is_rejected and len(idea[1]) > 1:
                self._failed_step = self._failed_step or command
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

    def _try_prepared(self, start: Start, idea: Idea) -> bool:
        """Play an idea just after others that share a word with it, as a spell is learnt first."""
        rollout, words = self._rollout, _words_of(idea)
        self._stand_at(start)
        at_hand = self._index.at_hand(start.position.place, rollout.things)
        if idea not in at_hand or not self._index.needs[idea].rooms:
            return False
        related = [
            other[1][0]
            for other in at_hand
            if other != idea and len(other[1]) == 1 and words & _words_of(other, but_verbs=True)
        ]
        self._surveyed = None
        for command in self._rng.sample(related, min(len(related), self._rng.randint(1, 3))):
            record, result = self._test(command)
            if self._appetite(record, result) > _IF_DROPPED or record.verdict == "no change seen":
                rollout.play(result.candidate, force=True)
        if len(rollout.trail) == len(start.trail):
            return False
        return self._try_from(Start(self._sandbox.here, tuple(rollout.trail)), idea)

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
        for _ in range(_MOST_REPEATS):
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
        self._sandbox.go(start)
        del rollout.trail[length:]
        return None

    def _appetite(self, record: IdeaRecord, result: Result) -> float:
        if not record.has_worked or result.action is None:
            return _IF_UNSEEN * (
                record.verdict == "no change seen" and self._has_unseen_effect(result)
            )
        kind, is_rare = result.action.kind, self._known.is_rare(result.signature)
        if record.gain > 0 or (is_rare and kind is Kind.DROP):
            return _IF_OTHER
        if kind is Kind.DROP or (result.action.stop.moves and not record.is_news):
            return _IF_DROPPED
        return _APPETITE.get(kind, _IF_OTHER) * (1 if is_rare or kind is Kind.TAKE else _IF_STOCK)

    def _has_unseen_effect(self, result: Result) -> bool:
        sandbox, start = self._sandbox, self._sandbox.here
        sandbox.type(result.candidate.command)
        sandbox.keep()
        is_different = sandbox.signature(sandbox.type(result.candidate.command)) != result.signature
        sandbox.go(start)
        return is_different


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
