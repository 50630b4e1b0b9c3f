"""One batch of exploration: start a line, let the skills try things, do what works, walk on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import fsum, log2
from random import Random
from typing import NamedTuple

from lantern.search.context import SearchContext
from lantern.search.exploration.archive import Archive
from lantern.search.exploration.escapes import try_to_escape
from lantern.search.exploration.fact_sets import FactReader, held_bits, near_bits, place_bit
from lantern.search.exploration.known_actions import KnownActions
from lantern.search.exploration.navigation import Navigator
from lantern.search.exploration.rollout import Rollout
from lantern.search.simulation.memory_diff import holds
from lantern.search.simulation.positions import Position, is_question
from lantern.search.skills import SKILLS
from lantern.search.skills.base import Proposal, Situation
from lantern.search.skills.tried import TriedCommands
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import Node
from lantern.search.state.plans import Stop
from lantern.search.state.progress import SearchProgress

STARTS = {"follow": 0.25, "deepen": 0.35, "gather": 0.2, "carry": 0.12, "vary": 0.08}
"""The ways to begin a line, with their shares of the work before any has shown its worth."""
_URGENT = 2.5
"""A find with such a claim is followed up before anything else."""
_FIRST_CEILING, _PER_VISIT, _STEADY_VISITS, _PER_DOUBLING = 0.9, 0.6, 6, 1.6
_CEILING_AFTER_NEWS, _CEILINGS_IN_PASSING = 2.5, (3, 4, 5, 7)
_IN_THE_DARK = 1.5
_CHANCE_OF_PACING, _PACES = 0.3, 4
_ZEALS = (1, 0.7, 0.35)
_LONGEST_TRAIL, _MOST_PROMISE = 300, 2.5
# The merit of a position.
_PER_REWARD, _PER_THING, _PER_USEFUL, _PER_CHANGE, _LIGHT, _SEATED, _PER_MOVE = (
    3,
    2,
    1.5,
    0.4,
    8,
    -3,
    -0.08,
)


class Assignment(NamedTuple):
    """What the scheduler asks of a batch."""

    lineage: int
    lane: int | None
    """Two batches that run side by side have lanes 0 and 1, and share out the commands."""
    favour: Mapping[str, float]
    """For each start and each skill in use, how much more of the budget it has earned."""


class Exploration:
    """Its methods run until the sandbox is out of work. `tally` then says what paid."""

    def __init__(
        self,
        context: SearchContext,
        knowledge: Knowledge,
        progress: SearchProgress,
        assignment: Assignment,
        rng: Random,
    ) -> None:
        self._sandbox, self._known, self._progress = context.sandbox, knowledge, progress
        (self._lineage, self._lane, self._favour), self._rng = assignment, rng
        self._archive = Archive(context.sandbox, progress, self._lineage, self._lane)
        self._rollout = Rollout(context, knowledge, progress, self._archive)
        self._facts = FactReader(context.sandbox, knowledge)
        self._tried = TriedCommands(context, knowledge, self._lineage)
        in_use = (skill for skill in SKILLS if skill.name in self._favour)
        self._skills = [skill(context, knowledge, self._tried, rng) for skill in in_use]
        self._context, self._promises = context, dict[int, float]()
        self._facts_of: Position | None = None
        self._longest = min(_LONGEST_TRAIL, 60 + 2 * progress.moves)
        self.tally: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def explore(self, focus: Node | None = None) -> None:
        """Begin line after line, each in the way that has had the least of its share."""
        starts = {"follow": self._follow, "deepen": self._deepen, "gather": self._gather}
        starts |= {"carry": self._carry, "vary": self._vary}
        shares = {name: share * 2 ** self._favour[name] for name, share in STARTS.items()}
        if focus:
            self._roam_from(focus, 40)
        while True:
            self._sandbox.spend(100)
            claim = self._archive.best_claim()
            names = [name for name in shares if claim or name != "follow"]
            name = min(
                names, key=lambda n: (self.tally[n][1] + 500 * self._rng.random()) / shares[n]
            )
            name = "gather" if not self._archive.spots else "follow" if claim >= _URGENT else name
            with self._accounting(name):
                starts[name]()

    # The ways to begin a line

    def _follow(self) -> None:
        """Go on from a find, and the further the more it was worth."""
        claim = self._archive.best_claim()
        self._roam_from(self._archive.next_find(), round(3 * claim))

    def _deepen(self) -> None:
        """Try dearer commands in the place that has had the fewest."""
        counts, lane, rng = self._known.counts, self._lane, self._rng
        distances, moves = (
            self._rollout.graph.distances(self._sandbox.start.place),
            self._progress.moves,
        )

        def turn(spot: int) -> float:
            visits = counts.get(("visits", spot, lane), 0) + 1 + rng.random()
            is_lit_elsewhere = spot < 0 and -spot in self._known.lit
            reluctance = 20 if is_lit_elsewhere else 3 if spot < 0 or is_question(spot) else 1
            return (
                visits
                * reluctance
                / self._promise(spot)
                * (1 + 2 * distances.get(abs(spot), 0) / moves)
            )

        spot = min(self._archive.spots, key=turn)
        self._sandbox.work += len(self._archive.spots)
        counts.put(("visits", spot, lane), 1)
        self._rollout.start_from(self._archive.at(spot, rng))
        self._visit(_ceiling(counts["visits", spot, lane]), lane=lane)

    def _promise(self, spot: int) -> float:
        """A place where something plainly stands in the way is worth several of the others."""
        if spot not in self._promises:
            odds = fsum(2**-refusal.cost for refusal in self._known.open_refusals(spot))
            self._promises[spot] = 1 + min(odds, _MOST_PROMISE)
        return self._promises[spot]

    def _gather(self) -> None:
        """Build a position with everything done and carried, and take it round the obstacles."""
        spots, rng = self._archive.spots, self._rng
        if not spots or rng.random() < 0.3:
            self._roam_from(None, self._longest)
        else:
            nodes = map(self._archive.richest, rng.choices(spots, k=rng.choice((1, 4, 16))))
            self._roam_from(max(nodes, key=lambda node: node.merit), 50)

    def _carry(self) -> None:
        """Take round the obstacles a thing that has been to few of them."""
        known, counts = self._known, self._known.counts

        def turn(obj: int) -> float:
            travels = 2 + len(known.carried[obj]) / (1 + bool(self._context.catalog.uses_of(obj)))
            return travels * (1 + counts.get(("carried", obj), 0) + self._rng.random())

        obj = min(filter(self._archive.holding, known.carried), key=turn, default=0)
        counts.put(("carried", obj), 1)
        self._roam_from(self._archive.holding(obj), 50)

    def _vary(self) -> None:
        """Mix what can be done in one place, for a puzzle whose parts must all be right at once."""
        known, rollout, rng = self._known, self._rollout, self._rng
        spots = rng.choices(self._archive.spots, k=4)
        spot = min(
            spots, key=lambda s: (1 + known.counts.get(("varied", s), 0)) / self._richness(s)
        )
        if is_pacing := rng.random() < _CHANCE_OF_PACING:  # a bare room has its turn too
            spot = min(spots, key=lambda s: known.counts.get(("paced", s), 0))
        known.counts.put(("paced" if is_pacing else "varied", spot), 1)
        rollout.start_from(self._archive.at(spot, rng))
        if is_pacing:
            self._pace()
        actions = KnownActions(known, rollout, rng, 1)
        for _ in range(rng.choice((2, 4, 8))):
            if not actions.do_any() or self._sandbox.here.spot != spot:
                break
            self._visit(min(self._level(), 4), rollout.trail[-1:], is_kept=False)

    def _pace(self) -> None:
        """Go out and come back a few times, since walking may itself be what a puzzle needs."""
        rollout, sandbox, home = self._rollout, self._sandbox, self._sandbox.here.place
        ways = [*self._known.ways.row(home)]
        for to, command in self._rng.sample(ways, min(1, len(ways))) * _PACES:
            back = rollout.graph.path(to, home) or ()
            for _, place, way in ((home, to, command), *back[:_PACES]):
                sandbox.spend(30)
                if not rollout.walk(way, place) or sandbox.here.place != place:
                    return

    def _richness(self, spot: int) -> float:
        things = [obj for obj, seen in self._known.sightings.items() if seen.place == spot]
        return 0.1 + sum(
            len(self._known.actions.row(home)) for home in (spot, *(-o for o in things))
        )

    # A line

    def _roam_from(self, node: Node | None, steps: int) -> None:
        """In each place: try what is due, do what is known to work, and walk on."""
        rollout, sandbox, rng = self._rollout, self._sandbox, self._rng
        rollout.start_from(node)
        actions = KnownActions(self._known, rollout, rng, rng.choice(_ZEALS))
        navigator = Navigator(self._known, rollout, actions, rng, self._lineage)
        most, recent = rng.choice(_CEILINGS_IN_PASSING), rollout.trail[-1:]
        while len(rollout.trail) < self._longest:
            recent = [stop for stop in recent if not stop.moves]
            met = self._known.visited.get((sandbox.here.spot, self._lineage), 0)
            if recent or self._present_facts() & ~met:
                found = rollout.found
                if not self._visit(min(self._level(), most), recent):
                    return
                steps += 2 * (rollout.found > found)
            length, steps = len(rollout.trail), steps - 1
            if steps < 0 or not (actions.do_here() or navigator.step(*self._carried_facts())):
                return
            recent = rollout.trail[length:]

    def _level(self) -> float:
        """The cost up to which both lanes have tried things here."""
        spot, counts = self._sandbox.here.spot, self._known.counts
        return _ceiling(min(counts.get(("visits", spot, lane), 0) for lane in (0, 1)))

    def _carried_facts(self) -> tuple[int, int]:
        """All the facts that go with the player from place to place, and the key ones."""
        sandbox = self._sandbox
        if self._facts_of is not sandbox.here:
            sandbox.work += 25
            changes, held = self._facts.changes(), held_bits(sandbox.held())
            self._facts_of = sandbox.here
            self._carried = changes | held, changes & self._facts.useful() | held
        return self._carried

    def _present_facts(self) -> int:
        sandbox = self._sandbox
        return self._carried_facts()[0] | near_bits(sandbox.near()) | place_bit(sandbox.here.spot)

    # A visit

    def _visit(
        self,
        ceiling: float,
        recent: Sequence[Stop] = (),
        lane: int | None = None,
        is_kept: bool = True,
    ) -> bool:
        """Try what each skill proposes up to a cost. False if no move is likely to be survived."""
        rollout, sandbox, known = self._rollout, self._sandbox, self._known
        sandbox.spend(60)
        if sandbox.is_doomed():
            try_to_escape(self._context, known, rollout)
            return sandbox.here.spot in known.escapes
        rollout.look_around()
        here, facts = sandbox.here, self._present_facts()
        known.visited.put((here.spot, self._lineage), facts)
        if is_kept or here.spot not in self._archive.spots:
            known.counts.put("age", 1)
            merit, held = self._merit(), [thing.obj for thing in rollout.held]
            self._archive.keep_if_best(here, rollout.trail, merit, known.counts["age"])
            self._archive.keep_if_richest_with(held * (not here.dark), here, rollout.trail, merit)
        is_news = sum(known.once(_news_key(stop)) for stop in recent) > 0
        has_scored = any(stop.gain > 0 for stop in recent)
        ceiling = (
            max(ceiling, (_CEILING_AFTER_NEWS + has_scored) * is_news) - _IN_THE_DARK * here.dark
        )
        locale = here.spot, sandbox.seat(), known.whereabouts(here.place, here.snapshot.ram)
        where = locale, self._lineage, lane
        due = [t for t in rollout.things if known.covered.get((where, t), -9) < ceiling]
        for thing in due:
            known.covered.put((where, thing), ceiling)
        key_facts = self._carried_facts()[1] | near_bits(sandbox.near())
        at = Situation(
            here.place, here.dark, sandbox.seat(), locale, rollout.things, rollout.held, due, facts,
            key_facts, tuple(recent), is_news, rollout.text, ceiling,
        )  # fmt: skip
        self._tried.begin_visit(at, lane)
        for skill in self._skills:
            own = Situation(*at[:-1], ceiling + self._favour[skill.name] * (ceiling > 2))
            with self._accounting(skill.name):
                sandbox.work += 3 + len(due)
                for proposal in skill.propose(own):
                    self._carry_out(proposal, own)
        return True

    def _carry_out(self, proposal: Proposal, at: Situation, may_react: bool = True) -> None:
        rollout, tried = self._rollout, self._tried
        if proposal.steps:
            with rollout.excursion():
                for step in proposal.steps:
                    if not rollout.play_unseen(step):
                        return
                    if self._sandbox.here.place != at.place and not proposal.may_move:
                        return
                for candidate in proposal.tries:
                    rollout.test(candidate)
            return
        for candidate in filter(tried.is_fresh, proposal.tries):
            result = rollout.test(candidate)
            tried.note(result)
            for skill in self._skills if may_react and result.is_telling else ():
                for reaction in skill.react(at, result):
                    self._carry_out(reaction, at, may_react=False)

    @contextmanager
    def _accounting(self, name: str) -> Iterator[None]:
        found, spent = self._rollout.found, self._sandbox.work
        try:
            yield
        finally:
            entry = self.tally[name]
            entry[0] += self._rollout.found - found
            entry[1] += self._sandbox.work - spent

    def _merit(self) -> float:
        """Rewards, things held, lasting changes and a light, less a little for each move."""
        known, trail, here = self._known, self._rollout.trail, self._sandbox.here
        ram = here.snapshot.ram
        lasting = {s.fact for s in trail if s.fact in known.changes and holds(s.fact, ram)}
        self._sandbox.work += len(trail) / 8
        return (
            _PER_REWARD * sum((stop.gain > 0) - (stop.gain < 0) for stop in trail)
            + _PER_THING * len(self._rollout.held)
            + _PER_USEFUL * len(lasting & known.useful.keys())
            + _PER_CHANGE * len(lasting)
            + _LIGHT * (not lasting.isdisjoint(known.lights))
            + _SEATED * bool(self._sandbox.seat())
            + _PER_MOVE * len(trail)
        )


def _ceiling(visits: int) -> float:
    """The dearest command for a place that has been deepened so often."""
    steady = _FIRST_CEILING + _PER_VISIT * min(visits, _STEADY_VISITS)
    return steady + _PER_DOUBLING * log2(max(1, visits / _STEADY_VISITS))


def _news_key(stop: Stop) -> tuple[object, ...]:
    """Handling a thing is news once; any other change, once in each place."""
    is_handling = stop.portable or stop.command.startswith(("take", "drop"))
    return "after", 0 if is_handling else stop.place, stop.fact or stop.command
