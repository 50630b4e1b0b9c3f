"""Taking ideas to where they apply, with what they name in hand."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from lantern.search.context import SearchContext
from lantern.search.exploration.archive import Archive
from lantern.search.exploration.rollout import Rollout
from lantern.search.ideas.starts import Start, Starts
from lantern.search.ideas.tries import IdeaTries
from lantern.search.simulation.positions import room_of
from lantern.search.skills.ideas import (
    IdeaIndex,
    Needs,
    best_record,
    is_obstacle,
    is_reading,
    is_unforeseen,
)
from lantern.search.state.idea_records import Idea, IdeaRecord
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.progress import SearchProgress

_MOST_ROOMS, _MOST_TRIES_IN_A_LINE, _LONGEST_LINE = 3, 4, 250
_SPARE_MOVES = (0, 12, 24)
_MOST_STRANDED, _MOST_IN_PASSING = 4, 3
_CLAIM_OF_A_LINE = 4
_ERRANDS_IN_VAIN = 40
"""About how many of the ideas that have never done anything are taken along by one line."""


class IdeaRounds:
    """Works in a fork, for the `ideas` skill, until the sandbox is out of work."""

    def __init__(
        self, context: SearchContext, known: Knowledge, progress: SearchProgress, rng: Random
    ) -> None:
        self._sandbox, self._known, self._rng = context.sandbox, known, rng
        archive = Archive(context.sandbox, progress, progress.lineage)
        self._rollout = Rollout(context, known, progress, archive)
        self._starts, self._index = Starts(context, known, progress), IdeaIndex(context, known)
        self._tries = IdeaTries(context, known, self._rollout, self._index, rng)

    def try_new(self) -> None:
        """Try each idea that is new, or whose things have only now been found."""
        known, starts = self._known, self._starts
        due = {
            idea: needs
            for idea, needs in reversed(self._index.needs.items())
            if _errand(idea, needs) not in known.tried
        }
        roaming = [idea for idea, needs in due.items() if not needs.rooms]
        for idea, needs in due.items():
            known.once(_errand(idea, needs))
            answered = set[int]()
            for start in self._starts_for(idea, answered):
                has_worked = self._works(start, idea)
                if has_worked and not self._tries.failed_step:
                    break
                if not self._tries.was_rejected and not self._has_promise(idea):
                    answered.add(room_of(start.position.place))
        if roaming := [i for i in roaming if best_record(known, i).verdict != "word not known"]:
            laden = starts.furthest()
            for objects in dict.fromkeys(t for idea in roaming for t in due[idea].things):
                laden = starts.fetch(laden, objects)
            lit = sorted(known.lit, key=lambda room: -len(known.refusals.row(room)))
            for room in (*(room for room in known.dark if room not in known.lit), *lit):
                if there := starts.walk(laden, room) or next(starts.kept_in(room), None):
                    self._tries.stand_at(there)
                    at_hand = self._index.at_hand(room, self._rollout.things)
                    for idea in (idea for idea in roaming if idea in at_hand):
                        self._tries.try_from(there, idea)

    def combine(self) -> None:
        """Build line after line in which many ideas hold at once."""
        self.try_new()
        starts, rng = self._starts, self._rng
        bases = [starts.real, *starts.bases(None)]
        while True:
            self._sandbox.spend(500)
            self._follow_line(bases[int(len(bases) * rng.random() ** 2)], rng.choice((1, 1, 0.7)))

    def _starts_for(self, idea: Idea, answered: set[int]) -> Iterator[Start]:
        """A few in each room, until that room is among the `answered`."""
        needs, starts = self._index.needs[idea], self._starts
        if not needs.rooms:
            yield starts.bring(starts.furthest(), needs.things, None) or starts.real
            yield starts.real
        for room in needs.rooms[:_MOST_ROOMS]:
            for base in (starts.furthest(), *starts.kept_in(room), starts.real):
                if room not in answered and (start := starts.bring(base, needs.things, room)):
                    yield start

    def _works(self, start: Start, idea: Idea, zeal: float = 1) -> bool:
        """By itself, or else prepared for by other ideas."""
        if self._tries.try_from(start, idea, zeal):
            return True
        is_worth_it = self._index.needs[idea].rooms and self._has_promise(idea)
        return bool(is_worth_it) and self._tries.try_prepared(start, idea)

    # A line

    def _follow_line(self, here: Start, zeal: float) -> None:
        """Go to a near idea that is not done, and go on from it if it works.

        After a failure it walks on from there, unless that has added too many moves.
        """
        waiting, failed, tries = self._errands(here, zeal), dict[Idea, int](), Counter[Idea]()
        delays, slack = self._delays(), self._rng.choice(_SPARE_MOVES)
        scout = earlier = here
        kept = retried_at = stranded = 0
        while len(here.trail) < _LONGEST_LINE:
            if not waiting and kept > retried_at:
                waiting, failed, retried_at = failed, {}, kept
            if not waiting:
                break
            distances = self._rollout.graph.distances(scout.position.place)
            self._sandbox.spend(20 + len(waiting))
            idea = min(waiting, key=lambda idea: distances.get(waiting[idea], 50) + delays[idea])
            room, things = waiting.pop(idea), self._index.needs[idea].things
            tries[idea] += 1
            there = self._starts.bring(scout, things, room) or self._starts.bring(
                here, things, room
            )
            if there is None and (stranded := stranded + 1) >= _MOST_STRANDED:
                scout, here, stranded = earlier, earlier, 0  # the line has walked into a trap
            elif there and room != here.position.place:
                earlier, stranded = here, 0
            if there and self._works(there, idea, zeal):
                scout = here = Start(self._sandbox.here, tuple(self._rollout.trail))
                kept += 1
                waiting |= {i: failed.pop(i) for i in list(failed) if failed[i] == room}
                waiting = dict.fromkeys(self._in_passing(), here.position.place) | waiting
                continue
            scout = there if there and len(there.trail) <= len(here.trail) + slack else here
            self._known.counts.put(("errands in vain", idea), 1)
            if tries[idea] < _MOST_TRIES_IN_A_LINE and self._has_promise(idea):
                failed[idea] = room
        done = len({stop.identity for stop in here.trail} & self._known.taught.keys())
        if kept and self._known.once(key := ("line of ideas", done, here.position.score)):
            self._rollout.archive.keep_find(key, _CLAIM_OF_A_LINE, here.position, here.trail)

    def _delays(self) -> dict[Idea, float]:
        """In moves. Some lines keep to the nearest idea, and some use nothing up until the end."""
        rng, known = self._rng, self._known
        spread, thrift = rng.choice((0, 3, 8)), rng.choice((0, 20))
        return {
            idea: spread * rng.random() + thrift * best_record(known, idea).uses_up
            for idea in self._index.needs
        }

    def _has_promise(self, idea: Idea) -> bool:
        """Whether it is worth coming back to, once other ideas have changed things."""
        record = best_record(self._known, idea)
        is_idle = record.has_worked and not self._is_telling(record)
        is_read = is_reading(idea) and not (record.is_rejected or record.has_worked)
        is_lost = self._is_roaming(idea) and not is_obstacle(self._known, idea, record)
        return not (is_lost or is_idle or is_read or is_unforeseen(record))

    def _is_telling(self, record: IdeaRecord) -> bool:
        return record.has_worked and (record.is_news or record.identity in self._known.taught)

    def _is_roaming(self, idea: Idea) -> bool:
        """Whether it may work anywhere, and has yet to."""
        record = best_record(self._known, idea)
        return not (self._index.needs[idea].rooms or self._is_telling(record))

    def _in_passing(self) -> list[Idea]:
        """Some of the roaming ideas whose things are at hand."""
        at_hand = self._index.at_hand(self._sandbox.here.place, self._rollout.things)
        self._sandbox.work += len(self._index.needs) / 4
        ideas = [idea for idea in at_hand if self._is_roaming(idea) and not self._is_hopeless(idea)]
        return self._rng.sample(ideas, min(len(ideas), _MOST_IN_PASSING))

    def _is_hopeless(self, idea: Idea) -> bool:
        record = best_record(self._known, idea)
        is_unseen = self._index.needs[idea].has_unseen and record.is_rejected
        return is_unseen or record.verdict == "word not known"

    def _errands(self, start: Start, zeal: float) -> dict[Idea, int]:
        """Some of the ideas that a position lacks, each with a room, in a random order."""
        known, rng, errands = self._known, self._rng, []
        done, rooms = {stop.identity for stop in start.trail}, list(known.lit)
        chance_in_vain = _ERRANDS_IN_VAIN / len(self._index.needs)
        for idea, needs in self._index.needs.items():
            record = best_record(known, idea)
            if not rooms or record.identity in done or self._is_hopeless(idea):
                continue
            is_telling, is_refused = self._is_telling(record), is_obstacle(known, idea, record)
            if self._is_roaming(idea) and not (needs.things or is_refused):  # tried in passing
                continue
            chance = chance_in_vain + is_refused / 2
            if not (is_refused or self._has_promise(idea)):
                chance /= 2 + known.counts.get(("errands in vain", idea), 0)
            if rng.random() < (zeal if is_telling else chance):
                has_rivals = len(needs.rooms) > 1 and not is_telling
                is_found = (is_telling or is_refused) and rng.random() < (0.8 - 0.4 * has_rivals)
                room = record.place if is_found else rng.choice(needs.rooms or rooms)
                errands.append((idea, room_of(room)))
        rng.shuffle(errands)
        return dict(errands)


def _errand(idea: Idea, needs: Needs) -> object:
    return "errand", idea, needs._replace(rooms=tuple(sorted(needs.rooms)))
