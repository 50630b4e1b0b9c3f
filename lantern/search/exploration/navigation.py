"""Discovery: choosing where to walk next, and getting there."""

from random import Random

from lantern.search.actions.candidates import Candidate, plain
from lantern.search.exploration.proposals.from_code import CodeProposals
from lantern.search.exploration.rollout import Rollout
from lantern.search.exploration.share import Share
from lantern.search.simulation.memory_diff import holds
from lantern.search.simulation.positions import is_question
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import Stop
from lantern.search.state.progress import Progress
from lantern.search.state.room_graph import Way

_TRIES, _MOST_NEEDS, _FAILURES_FORGIVEN = 5, 4, 6


class Navigator:
    """One rollout's walk. A way that fails is not tried again by it for a while."""

    def __init__(
        self,
        known: Knowledge,
        progress: Progress,
        rollout: Rollout,
        rng: Random,
        code_proposals: CodeProposals | None = None,
        share: Share | None = None,
    ) -> None:
        self._share = share or Share(known)
        self._code_proposals = code_proposals
        self._known, self._recipes, self._rng = known, progress.recipes, rng
        self._rollout, self._sandbox = rollout, rollout.sandbox
        self._shut = self._likely_shut()
        self.goal: int | None = None

    def step(self) -> bool:
        """Make one move towards the goal, choosing another if it is reached or out of reach."""
        for _ in range(_TRIES):
            place, path = self._sandbox.here.place, None
            if self.goal is not None:
                path = self._rollout.graph.path(place, self.goal, self._shut)
            if not path:
                self.goal = self._choose_goal()
                if self.goal is None:
                    break
                continue
            moved = self._take(path[0])
            if self._sandbox.here.place != path[0][1]:
                self._shut |= {path[0]}
            if moved:
                return True
        self.goal, self._shut = None, frozenset()
        return False

    def _take(self, way: Way) -> bool:
        """Go one way, and learn from it what the way needs."""
        (place, to, command), known, rollout = way, self._known, self._rollout
        moved = rollout.walk(command, to) or self._open(way)
        if self._sandbox.here.place != to:
            known.barred.put((place, command), 1)
        elif barred := known.barred.get((place, command), 0):
            known.barred.put((place, command), -0.5 * (barred > 1))
            known.needs.put((place, command), rollout.lasting())
        return moved

    def _open(self, way: Way) -> bool:
        """Do what was done before a way first opened, or what it has always needed."""
        (place, _, command), known, play = way, self._known, self._rollout.play
        needs = (s for s in known.needs.get((place, command), ()) if s.place == place or s.portable)
        for stop in (*known.openers.get((place, command), ()), *[*needs][-_MOST_NEEDS:]):
            if not stop.fact or not holds(stop.fact, self._sandbox.here.snapshot.ram):
                done = play(Candidate(stop.command, "opener"), force=not stop.fact)
                if self._sandbox.here.place != place or (done and play(plain(command))):
                    return True
        return False

    def _likely_shut(self) -> frozenset[Way]:
        """Some of the ways that have failed: the more often, the likelier, unless needs are met."""
        known, ram, shut = self._known, self._sandbox.here.snapshot.ram, list[Way]()
        for (place, command), failures in known.barred.items():
            needs = known.needs.get((place, command), ())
            elsewhere = [stop for stop in needs if stop.place != place]
            is_met = bool(elsewhere) and all(holds(stop.fact, ram) for stop in elsewhere)
            if not is_met and self._rng.random() * (failures + _FAILURES_FORGIVEN) < 0.9 * failures:
                shut += ((place, to, c) for to, c in known.ways.row(place) if c == command)
        self._sandbox.work += 3 * len(known.barred)
        return frozenset(shut)

    def _choose_goal(self) -> int | None:
        here = self._sandbox.here
        distances = self._rollout.graph.reach(here.place, self._shut)
        del distances[here.place]
        self._sandbox.spend(8 * len(distances))
        been = {stop.to for stop in self._rollout.trail}
        roll, places = self._rng.random(), []
        if self._code_proposals and roll < 0.6:
            places = self._code_proposals.places_with_news(distances)
        if not places and roll < 0.3 and (changes := self._rollout.changes()):
            places = [p for p in distances if self._rollout.has_done_news_for(p, changes)]
        if not places and roll < 0.6:
            places = [
                *filter(self._rollout.brings_news_to, filter(self._share.has_place, distances))
            ]
        if not places and self._rng.random() < 0.35:
            places = self._next_in_recipes(been, distances)
        if places:
            return self._rng.choices(places, [(2 + distances[p]) ** -2 for p in places])[0]
        if not distances:
            return None
        has_light = any(holds(fact, here.snapshot.ram) for fact in self._known.lights)
        weights = [self._appeal(p, p in been, has_light) / (2 + d) for p, d in distances.items()]
        return self._rng.choices(list(distances), weights)[0]

    def _appeal(self, place: int, been: bool, has_light: bool) -> float:
        known, held = self._known, self._rollout.held
        appeal = (1 if been else 3) / (4 + known.visits.get(place, 0))
        if place not in known.lit and not is_question(place) and not has_light:
            appeal *= 0.1
        if place in known.sinks and any(("used", place, t.obj) not in known.swept for t in held):
            appeal += 2
        return appeal * (1 if self._share.has_place(place) else 0.3)

    def _next_in_recipes(self, been: set[int], reach: dict[int, int]) -> list[int]:
        """For each reward that this rollout has not had, the place of its next stop."""
        ram = self._sandbox.here.snapshot.ram
        had = {stop.reward for stop in self._rollout.trail if stop.gain > 0}

        def is_to_do(stop: Stop) -> bool:
            if stop.fact:
                return bool(stop.place) and not holds(stop.fact, ram)
            return stop.gain > 0 or stop.to not in been

        wanted = (recipe for reward, recipe in self._recipes.items() if reward not in had)
        stops = (next(filter(is_to_do, recipe), None) for recipe in wanted)
        return [stop.place for stop in stops if stop and stop.place in reach]
