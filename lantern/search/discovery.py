"""Discovery: finding what exists and what opens what, with no regard to the move limit.

An expedition starts from a kept position. In each place it tries the agenda's commands, runs
some errands and roams on. Any position in which something is true for the first time is kept,
so that a later expedition starts from it.
"""

import re
from collections.abc import Sequence
from random import Random
from statistics import median

from lantern.engine import replies
from lantern.search.agenda import Agenda
from lantern.search.candidates import Candidate, plain
from lantern.search.errands import APPETITE, Errands
from lantern.search.expedition import Expedition
from lantern.search.kit import Kit
from lantern.search.knowledge import Kind, Knowledge, Progress
from lantern.search.roaming import Roaming
from lantern.search.sandbox import ROOM_BITS
from lantern.search.stops import THE_END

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
        roaming = Roaming(self._known, self._progress, expedition, rng)
        usual = 1 + median([count for spot, count in visits.items() if spot > 0] or [0])
        due, stuck, moves = True, 0, len(expedition.trail) + 12 * experiments
        while experiments and stuck < 4 and len(expedition.trail) < min(moves, _LONGEST_TRAIL):
            expedition.look_around()
            here, last = self._sandbox.here, expedition.trail[-1] if expedition.trail else None
            if due or (last and self._agenda.awaits_follow_up(last)):
                experiments -= 1
                found = self._experiment(errands)
                due = found is not None and rng.random() < 0.75 and expedition.play(found)
                if due:
                    errands.start_afresh()
                    continue
            for candidate in self._agenda.in_passing(here.spot, expedition.things, last):
                expedition.test(candidate)
            if errands.run_one() and self._sandbox.here.place == here.place:
                continue
            moved = self._sandbox.here.place != here.place or roaming.step()
            stuck += not moved
            errands.start_afresh()
            at_goal = self._sandbox.here.place == roaming.goal or not moved
            due = visits.get(self._sandbox.here.spot, 0) <= usual * (2 if at_goal else 1)

    def _experiment(self, errands: Errands) -> Candidate | None:
        """Try the agenda here. Returns the command to go on with, if one stands out."""
        expedition, agenda, here = self._expedition, self._agenda, self._sandbox.here
        self._sandbox.spend(_STEP_WORK + 40 * len(expedition.things))
        visits = self._known.visits.get(here.spot, 0)
        self._known.visits.put(here.spot, 1)
        if here.place > ROOM_BITS:
            return self._best_of(agenda.at_prompt(here.place, visits), errands)
        last = expedition.trail[-1] if expedition.trail else None
        if visits == 5 or visits % 50 == 24:
            expedition.linger(12)
        elif last and agenda.awaits_follow_up(last):
            expedition.linger(3)
        if visits % 6 == 3:
            leads = sorted(
                agenda.live_leads(here.place, expedition.things), key=lambda x: -x.weight
            )
            errands.try_unburdened([x.candidate for x in leads if _ENCUMBERED.search(x.reply)][:8])
        for _ in range(min(visits // 8, 1 + visits // 40, 6)):
            self._try_in_pairs()
        commands = agenda.commands(here.spot, visits, expedition.things, last, expedition.text)
        return self._best_of(commands, errands)

    def _try_in_pairs(self) -> None:
        """Do any known deed, then ask again of the things it named: load the gun, then fire it."""
        expedition, place = self._expedition, self._sandbox.here.place
        deeds = self._agenda.known_deeds(place, expedition.things)
        firsts = [c for deed, c in deeds if deed.kind is not Kind.HARM and c.target.obj]
        self._sandbox.spend(50 + 6 * len(deeds))
        if not firsts:
            return
        first = self._rng.choice(firsts)
        others = [c for deed, c in deeds if deed.kind is not Kind.PLACE]
        others += (lead.candidate for lead in self._agenda.live_leads(place, expedition.things))
        related = [c for c in others if first.target in (c.target, c.tool)]
        with expedition.excursion():
            if expedition.play(first):
                for candidate in self._rng.sample(related, min(len(related), 6)):
                    expedition.test(candidate)

    def _best_of(self, candidates: list[Candidate], errands: Errands) -> Candidate | None:
        best, best_appeal = None, 0.3
        for candidate in candidates:
            deed, new = self._expedition.test(candidate)
            if deed is None:
                if candidate.verb == "take {0}" and replies.is_overloaded(self._sandbox.text):
                    errands.try_unburdened([candidate])
            elif new and deed.stop.to != THE_END:
                appeal = APPETITE[deed.kind] + self._rng.random() / 4 - 0.3 * deed.stop.moves
                if appeal > best_appeal:
                    best, best_appeal = candidate, appeal
            elif not (best or deed.stop.moves) and self._rng.random() < _WHIM.get(deed.kind, 0):
                best = candidate
        return best
