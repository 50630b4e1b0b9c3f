"""Discovery: finding what exists and what opens what, with no regard to the move limit.

A rollout starts from a kept position. In each place it tries the proposed commands, repeats
some known actions and walks on. Any position in which something is true for the first time is kept,
so that a later rollout starts from it.
"""

import re
from collections.abc import Sequence
from random import Random
from statistics import median

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.engine import replies
from lantern.search.actions.candidates import Candidate, plain
from lantern.search.context import SearchContext
from lantern.search.exploration.backoff import Backoff
from lantern.search.exploration.known_actions import KnownActions
from lantern.search.exploration.navigation import Navigator
from lantern.search.exploration.novelty import FAINT
from lantern.search.exploration.obstacle_round import ObstacleRound
from lantern.search.exploration.proposals.exhaustive import FIRST_VISIT
from lantern.search.exploration.proposals.follow_ups import FollowUps
from lantern.search.exploration.proposals.from_code import CodeProposals
from lantern.search.exploration.rollout import Rollout
from lantern.search.exploration.share import Share
from lantern.search.simulation.positions import is_question
from lantern.search.state.knowledge import STOCK, Kind, Knowledge
from lantern.search.state.nodes import Node
from lantern.search.state.plans import THE_END
from lantern.search.state.progress import Progress

_LONGEST_TRAIL = 400
_STEP_WORK = 300
_IDEAS_PER_VISIT, _IDEA_TRIES = 4, 8
_WHIM = {Kind.CHANGE: 0.15, Kind.PLACE: 0.03}
"""The chance of going on from a deed that is nothing new."""
_ENCUMBERED = re.compile(
    r"(?i)carrying|holding|wearing|hands|\bdrop|cloth|\bload|\bfit\b|take off|narrow|\bwet\b"
)


class Discovery:
    """One batch of rollouts. Its methods run until the sandbox is out of work."""

    def __init__(
        self,
        context: SearchContext,
        knowledge: Knowledge,
        progress: Progress,
        rng: Random,
        share: Share | None = None,
    ) -> None:
        self._share = share or Share(knowledge)
        self._context, self._sandbox = context, context.sandbox
        self._known, self._progress, self._rng = knowledge, progress, rng
        self._follow_ups = FollowUps(context, knowledge, rng, self._share)
        self._rollout = Rollout(context, knowledge, progress)
        self._code_proposals = CodeProposals(context, knowledge, self._rollout.watch)
        self._tried: set[tuple[int, tuple[str, ...]]] = set()
        """The ideas that this rollout has repeated, with their places."""
        self._backoff = Backoff(context, knowledge, rng)

    def explore(self, focus: Node | None = None) -> None:
        """Start from the archive's choices, or at first from `focus`."""
        if focus:
            self._rollout.start_from(focus)
            self._follow_up()
        while True:
            self._sandbox.spend(_STEP_WORK)
            self._rollout.start_from(self._rollout.archive.choose(self._rng, self._share.has_place))
            self._wander(self._rng.choice((2, 5, 12, 30)))

    def try_ideas(self, ideas: Sequence[Sequence[str]]) -> None:
        """Play each idea from here and from the best position in each place, and follow it up."""
        rollout = self._rollout
        for start in (None, *rollout.archive.best_of_each_place()):
            for idea in ideas:
                self._sandbox.spend(_STEP_WORK)
                rollout.start_from(start)
                facts = len(self._known.facts)
                alive = all(rollout.play(plain(command), force=True) for command in idea)
                if alive and len(self._known.facts) > facts:
                    self._follow_up()

    def _follow_up(self) -> None:
        """See what an idea has opened, here or elsewhere, and explore on."""
        for _ in ObstacleRound(self._context, self._known, self._rollout).openings():
            self._wander(3)
        self._wander(5)

    def _wander(self, experiments: int) -> None:
        """Experiment in so many positions, passing quickly through better known places."""
        rollout, visits, rng = self._rollout, self._known.visits, self._rng
        self._tried.clear()
        known_actions = KnownActions(self._context, self._known, rollout, rng)
        navigator = Navigator(
            self._known, self._progress, rollout, rng, self._code_proposals, self._share
        )
        usual = 1 + median([count for spot, count in visits.items() if spot > 0] or [0])
        due, stuck, moves = True, 0, len(rollout.trail) + 12 * experiments
        on_a_scent = True  # something is new, so even a known way out may now lead to more
        while experiments and stuck < 4 and len(rollout.trail) < min(moves, _LONGEST_TRAIL):
            rollout.look_around()
            if self._known.ideas and self._repeat_an_idea():
                due = on_a_scent = True
                continue
            here, last = self._sandbox.here, rollout.trail[-1] if rollout.trail else None
            candidates = self._from_code()
            if not is_question(here.place):
                candidates += self._follow_ups.after_news(
                    here.spot, rollout.things, rollout.changes()
                )
            if on_a_scent:
                ways = dict(self._known.ways.row(here.place).keys()).values()
                candidates = [*map(plain, ways), *candidates]
            due = due or self._follow_ups.has_newcomer(here.spot, rollout.things)
            if due or (last and self._follow_ups.awaits_follow_up(last)):
                experiments -= 1
                candidates = self._experiment(known_actions) + candidates
            else:
                candidates[:0] = self._follow_ups.in_passing(here.spot, rollout.things, last)
            found = self._best_of(candidates, known_actions)
            if on_a_scent := found is not None and rng.random() < 0.8 and rollout.play(found):
                known_actions.start_afresh()
                due = self._sandbox.here.spot not in visits
                continue
            due = False
            if known_actions.run_one() and self._sandbox.here.place == here.place:
                continue
            moved = self._sandbox.here.place != here.place or navigator.step()
            stuck += not moved
            known_actions.start_afresh()
            at_goal = self._sandbox.here.place == navigator.goal or not moved
            share = 0.1 if self._sandbox.here.dark else 2 if at_goal else 1
            due = visits.get(self._sandbox.here.spot, 0) <= usual * share
            due |= rollout.brings_news_to(self._sandbox.here.spot)
            due &= not moved or self._share.has_place(self._sandbox.here.spot)
            stuck += self._sandbox.here.dark and here.dark

    def _repeat_an_idea(self) -> bool:
        """Try an experiment's commands again in this position. Go on from there if they work."""
        rollout, known, place = self._rollout, self._known, self._sandbox.here.place
        if not (ideas := known.ideas.row(place)):
            return False
        typed = {
            stop.command for stop in rollout.trail if stop.place == place and stop.is_effective
        }
        fresh = [
            idea for idea in ideas if typed.isdisjoint(idea) and (place, idea) not in self._tried
        ]
        for idea in fresh[:_IDEAS_PER_VISIT]:
            self._tried.add((place, idea))
            if self._rng.random() * known.in_vain.get(idea, 0) > _IDEA_TRIES:
                continue
            worked = rollout.play_all([Candidate(c, c.replace("{", "("), clued=True) for c in idea])
            known.in_vain.put(idea, -1 if worked else 1)
            if worked:
                return True
        return False

    def _from_code(self) -> list[Candidate]:
        here = self._sandbox.here
        if here.dark or is_question(here.place):
            return []
        candidates, news = self._code_proposals.here(self._rollout.things)
        if news and self._known.visits.get(here.spot):
            self._rollout.keep(news, 0.5)
        return candidates

    def _experiment(self, known_actions: KnownActions) -> list[Candidate]:
        """Make the trials that take several moves, and return the single commands to try."""
        rollout, follow_ups, here = self._rollout, self._follow_ups, self._sandbox.here
        self._sandbox.spend(_STEP_WORK + 40 * len(rollout.things))
        visits = self._known.visits.get(here.spot, 0)
        self._known.visits.put(here.spot, 1)
        for thing in rollout.held if visits >= FIRST_VISIT else ():
            self._known.brought.put(here.spot, thing.obj, None)
        if is_question(here.place):
            return follow_ups.at_prompt(here.place, visits)
        last = rollout.trail[-1] if rollout.trail else None
        if self._is_time("linger", visits, first=5, every=50):
            rollout.linger(12)
        elif last and follow_ups.awaits_follow_up(last):
            rollout.linger(3)
            rollout.insist(Candidate(last.command, "again"))
        if visits % 3 == 0:
            leads = sorted(
                follow_ups.live_leads(here.place, rollout.things), key=lambda x: -x.weight
            )
            if visits % 6:
                known_actions.try_unburdened(
                    [x.candidate for x in leads if _ENCUMBERED.search(x.reply)][:8]
                )
            chancy = [lead.candidate for lead in leads if lead.chancy]
            at_length = chancy and self._is_time("persist", visits, first=15, every=30)
            self._persist(chancy, rounds=3 if at_length else 1)
        if visits % 6 == 4:
            self._gesture_repeatedly()
        return follow_ups.commands(here.spot, visits, rollout.things, last, rollout.text)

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
                with self._rollout.excursion():
                    self._rollout.repeat(self._rng.choice(choice), rounds=rounds)

    def _gesture_repeatedly(self) -> None:
        """Make a few gestures in a row, since a story may keep count where it cannot be seen."""
        rollout, place, heard = self._rollout, self._sandbox.here.place, self._known.heard
        gestures = self._known.gestures.row(place).items()
        telling = [*{said: it for it, said in gestures if len(heard[said]) < STOCK}.values()]
        with rollout.excursion():
            for command in self._rng.sample(telling, min(len(telling), 10)):
                if not rollout.play(plain(command), True) or self._sandbox.here.place != place:
                    break

    def _best_of(
        self, candidates: list[Candidate], known_actions: KnownActions
    ) -> Candidate | None:
        """Try them all. Returns the command to go on with, if one stands out."""
        best, best_appeal = None, 0.0
        place, patience, rng = self._sandbox.here.place, self._backoff, self._rng
        for candidate in {candidate.command: candidate for candidate in candidates}.values():
            if not patience.allows(place, candidate):
                continue
            deed, promise = self._rollout.test(candidate)
            if not (deed and (deed.stop.moves or candidate.command in DIRECTION_WORDS)):
                patience.note(place, candidate, promise > FAINT)
            if deed is None:
                if candidate.verb == "take {0}" and replies.is_overloaded(self._sandbox.text):
                    known_actions.try_unburdened([candidate])
            elif promise > FAINT and deed.stop.to != THE_END:
                appeal = min(promise, 2 if deed.stop.moves else 8) * (1 + rng.random())
                appeal *= 2 if deed.kind is Kind.TAKE else 1
                if appeal > best_appeal:
                    best, best_appeal = candidate, appeal
            elif not (best or deed.stop.moves) and rng.random() < _WHIM.get(deed.kind, 0):
                best = candidate
        return best
