"""Discovery: finding what exists and what opens what, with no regard to the move limit.

An expedition starts from a kept position. In each place it tries the agenda's commands, runs
some errands and roams on. Any position in which something is true for the first time is kept,
so that a later expedition starts from it.
"""

import re
from collections.abc import Sequence
from random import Random
from statistics import median

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.engine import replies
from lantern.search.actions.candidates import Candidate, plain
from lantern.search.context import Kit
from lantern.search.exploration.backoff import Patience
from lantern.search.exploration.known_actions import Errands
from lantern.search.exploration.navigation import Roaming
from lantern.search.exploration.novelty import FAINT
from lantern.search.exploration.proposals.follow_ups import Agenda
from lantern.search.exploration.proposals.from_code import Hunches
from lantern.search.exploration.rollout import Expedition
from lantern.search.simulation.positions import ROOM_BITS
from lantern.search.state.knowledge import STOCK, Kind, Knowledge, Progress
from lantern.search.state.plans import THE_END

_LONGEST_TRAIL = 400
_STEP_WORK = 300
_WHIM = {Kind.CHANGE: 0.15, Kind.PLACE: 0.03}
"""The chance of going on from a deed that is nothing new."""
_ENCUMBERED = re.compile(
    r"(?i)carrying|holding|wearing|hands|\bdrop|cloth|\bload|\bfit\b|take off|narrow|\bwet\b"
)


class Discovery:
    """One batch of expeditions. Its methods run until the sandbox is out of work."""

    def __init__(self, kit: Kit, knowledge: Knowledge, progress: Progress, rng: Random) -> None:
        self._kit, self._sandbox = kit, kit.sandbox
        self._known, self._progress, self._rng = knowledge, progress, rng
        self._agenda = Agenda(kit, knowledge, rng)
        self._expedition = Expedition(kit, knowledge, progress)
        self._hunches = Hunches(kit, knowledge, self._expedition.watch)
        self._patience = Patience(kit, knowledge, rng)

    def explore(self) -> None:
        while True:
            self._sandbox.spend(_STEP_WORK)
            self._expedition.start_from(self._expedition.archive.choose(self._rng))
            self._wander(self._rng.choice((2, 5, 12, 30)))

    def try_ideas(self, ideas: Sequence[Sequence[str]]) -> None:
        """Play each idea from here and from the best position in each place, and follow it up."""
        expedition = self._expedition
        for start in (None, *expedition.archive.best_of_each_place()):
            for idea in ideas:
                self._sandbox.spend(_STEP_WORK)
                expedition.start_from(start)
                facts = len(self._known.facts)
                alive = all(expedition.play(plain(command), force=True) for command in idea)
                if alive and len(self._known.facts) > facts:
                    self._wander(4)

    def _wander(self, experiments: int) -> None:
        """Experiment in so many positions, passing quickly through better known places."""
        expedition, visits, rng = self._expedition, self._known.visits, self._rng
        errands = Errands(self._kit, self._known, expedition, rng)
        roaming = Roaming(self._known, self._progress, expedition, rng, self._hunches)
        usual = 1 + median([count for spot, count in visits.items() if spot > 0] or [0])
        due, stuck, moves = True, 0, len(expedition.trail) + 12 * experiments
        on_a_scent = True  # something is new, so even a known way out may now lead to more
        while experiments and stuck < 4 and len(expedition.trail) < min(moves, _LONGEST_TRAIL):
            expedition.look_around()
            here, last = self._sandbox.here, expedition.trail[-1] if expedition.trail else None
            candidates = self._follow_hunches()
            if on_a_scent:
                ways = dict(self._known.ways.row(here.place).keys()).values()
                candidates = [*map(plain, ways), *candidates]
            if due or (last and self._agenda.awaits_follow_up(last)):
                experiments -= 1
                candidates = self._experiment(errands) + candidates
            else:
                candidates[:0] = self._agenda.in_passing(here.spot, expedition.things, last)
            found = self._best_of(candidates, errands)
            if on_a_scent := found is not None and rng.random() < 0.8 and expedition.play(found):
                errands.start_afresh()
                due = self._sandbox.here.spot not in visits
                continue
            due = False
            if errands.run_one() and self._sandbox.here.place == here.place:
                continue
            moved = self._sandbox.here.place != here.place or roaming.step()
            stuck += not moved
            errands.start_afresh()
            at_goal = self._sandbox.here.place == roaming.goal or not moved
            share = 0.1 if self._sandbox.here.dark else 2 if at_goal else 1
            due = visits.get(self._sandbox.here.spot, 0) <= usual * share
            stuck += self._sandbox.here.dark and here.dark

    def _follow_hunches(self) -> list[Candidate]:
        here = self._sandbox.here
        if here.dark or here.place > ROOM_BITS:
            return []
        candidates, news = self._hunches.here(self._expedition.things)
        if news and self._known.visits.get(here.spot):
            self._expedition.keep(news, 0.5)
        return candidates

    def _experiment(self, errands: Errands) -> list[Candidate]:
        """Make the trials that take several moves, and return the single commands to try."""
        expedition, agenda, here = self._expedition, self._agenda, self._sandbox.here
        self._sandbox.spend(_STEP_WORK + 40 * len(expedition.things))
        visits = self._known.visits.get(here.spot, 0)
        self._known.visits.put(here.spot, 1)
        if here.place > ROOM_BITS:
            return agenda.at_prompt(here.place, visits)
        last = expedition.trail[-1] if expedition.trail else None
        if self._is_time("linger", visits, first=5, every=50):
            expedition.linger(12)
        elif last and agenda.awaits_follow_up(last):
            expedition.linger(3)
        if visits % 3 == 0:
            leads = sorted(
                agenda.live_leads(here.place, expedition.things), key=lambda x: -x.weight
            )
            if visits % 6:
                errands.try_unburdened(
                    [x.candidate for x in leads if _ENCUMBERED.search(x.reply)][:8]
                )
            chancy = [lead.candidate for lead in leads if lead.chancy]
            at_length = chancy and self._is_time("persist", visits, first=15, every=30)
            self._persist(chancy, rounds=3 if at_length else 1)
        if visits % 6 == 4:
            self._muddle()
        return agenda.commands(here.spot, visits, expedition.things, last, expedition.text)

    def _is_time(self, task: str, visits: int, first: int, every: int) -> bool:
        """Batches add their visits up, so a place's count may never stand at a given number."""
        return visits >= first and self._known.once(
            (task, self._sandbox.here.spot, visits // every)
        )

    def _persist(self, chancy: list[Candidate], rounds: int) -> None:
        """Give a few commands that depend on the dice several throws each."""
        armed = [candidate for candidate in chancy if " with " in candidate.verb]
        for choice in (armed, chancy):
            if choice:
                with self._expedition.excursion():
                    self._expedition.repeat(self._rng.choice(choice), rounds=rounds)

    def _muddle(self) -> None:
        """Make a few gestures in a row, since a story may keep count where it cannot be seen."""
        expedition, place, heard = self._expedition, self._sandbox.here.place, self._known.heard
        gestures = self._known.gestures.row(place).items()
        telling = [*{said: it for it, said in gestures if len(heard[said]) < STOCK}.values()]
        with expedition.excursion():
            for command in self._rng.sample(telling, min(len(telling), 10)):
                if not expedition.play(plain(command), True) or self._sandbox.here.place != place:
                    break

    def _best_of(self, candidates: list[Candidate], errands: Errands) -> Candidate | None:
        """Try them all. Returns the command to go on with, if one stands out."""
        best, best_appeal = None, 0.0
        place, patience, rng = self._sandbox.here.place, self._patience, self._rng
        for candidate in {candidate.command: candidate for candidate in candidates}.values():
            if not patience.allows(place, candidate):
                continue
            deed, promise = self._expedition.test(candidate)
            if not (deed and (deed.stop.moves or candidate.command in DIRECTION_WORDS)):
                patience.note(place, candidate, promise > FAINT)
            if deed is None:
                if candidate.verb == "take {0}" and replies.is_overloaded(self._sandbox.text):
                    errands.try_unburdened([candidate])
            elif promise > FAINT and deed.stop.to != THE_END:
                appeal = min(promise, 2 if deed.stop.moves else 8) * (1 + rng.random())
                appeal *= 2 if deed.kind is Kind.TAKE else 1
                if appeal > best_appeal:
                    best, best_appeal = candidate, appeal
            elif not (best or deed.stop.moves) and rng.random() < _WHIM.get(deed.kind, 0):
                best = candidate
        return best
