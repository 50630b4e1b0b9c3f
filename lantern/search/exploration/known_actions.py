"""Discovery: doing again the deeds that are known to work, so that their effects pile up."""

from collections import Counter
from random import Random

from lantern.engine import replies
from lantern.search.actions.candidates import Candidate, again
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext
from lantern.search.exploration.rollout import Rollout
from lantern.search.simulation.memory_diff import cell_of, holds
from lantern.search.state.knowledge import Deed, Kind, Knowledge

APPETITE = {
    Kind.POINTS: 0.95,
    Kind.TAKE: 0.9,
    Kind.CHANGE: 0.4,
    Kind.TRADE: 0.1,
    Kind.UNDO: 0.05,
    Kind.HARM: 0.04,
    Kind.PLACE: 0.02,
}
"""The chance of doing a deed of each kind on coming to its place."""
_MOST_PER_VISIT = {
    Kind.CHANGE: 2.5,
    Kind.TRADE: 0.4,
    Kind.UNDO: 0.2,
    Kind.HARM: 0.2,
    Kind.PLACE: 0.15,
}


class KnownActions:
    """The deeds chosen for one stay in one place."""

    def __init__(
        self, context: SearchContext, known: Knowledge, rollout: Rollout, rng: Random
    ) -> None:
        self._context, self._known, self._rollout, self._rng = context, known, rollout, rng
        self._greed = rng.choice((0.2, 0.6, 1, 1) if context.has_read_code else (0.5, 1, 1, 1))
        self._chosen: list[Deed] = []
        self._weighed: set[int] = set()

    def start_afresh(self) -> None:
        self._chosen, self._weighed = [], set()

    def run_one(self) -> bool:
        """Do the next chosen action that works, if there is one."""
        rollout, sandbox = self._rollout, self._context.sandbox
        self._choose()
        by_phrase = {thing.phrase: thing for thing in rollout.things}
        for deed in list(self._chosen):
            if not all(phrase in by_phrase for phrase in deed.needs):
                continue  # another action may yet bring it to light
            self._chosen.remove(deed)
            if not self._is_undone(deed):
                continue
            candidate = again(deed.stop.command, deed.verb, [by_phrase[p] for p in deed.needs])
            if deed.stop.identity in self._known.gambles:
                rollout.repeat(candidate, deed.stop.fact)
                return True
            if rollout.play(candidate):
                return True
            if replies.is_overloaded(sandbox.text) and (spare := self._spare()):
                self._drop(self._rng.choice(spare[:3]))
                return rollout.play(candidate)
        return False

    def try_unburdened(self, refused: list[Candidate]) -> None:
        """Shed what is carried and worn, try commands that were refused over it, and come back."""
        rollout = self._rollout
        if refused and rollout.held:
            everything = len(refused) > 1 and self._rng.random() < 0.5
            with rollout.excursion():
                for thing in rollout.held if everything else self._spare():
                    self._drop(thing)
                    if len(refused) == 1 and rollout.test(refused[0])[0]:
                        return
                for candidate in refused:
                    rollout.test(candidate)

    def _choose(self) -> None:
        """Toss a coin for each deed of this place, and of each thing, once in a stay."""
        sandbox = self._context.sandbox
        homes = {sandbox.here.place, *(-t.obj for t in self._rollout.things if t.obj)}
        rows = [self._known.deeds.row(home) for home in sorted(homes - self._weighed, reverse=True)]
        self._weighed |= homes
        by_command = {d.stop.command: d for row in rows for d in row.values() if self._is_undone(d)}
        undone = list(by_command.values())
        sandbox.spend(10 + 3 * len(undone))
        counts = Counter(deed.kind for deed in undone)
        self._chosen += (d for d in undone if self._rng.random() < self._chance(d, counts[d.kind]))

    def _is_undone(self, deed: Deed) -> bool:
        fact, ram = deed.stop.fact, self._context.sandbox.here.snapshot.ram
        return not fact or not (holds(fact, ram) or cell_of(fact) in self._context.stats.noise)

    def _chance(self, deed: Deed, of_its_kind: int) -> float:
        here, stop = self._context.sandbox.here, deed.stop
        chance = min(APPETITE[deed.kind], _MOST_PER_VISIT.get(deed.kind, 99) / of_its_kind)
        variable = self._context.sandbox.world.variable_of(stop.fact)
        wanted = variable in self._context.clues.wanted
        if deed.kind is Kind.TAKE and not (wanted or self._context.catalog.uses_of(-deed.home)):
            chance *= self._greed
        if deed.kind is Kind.CHANGE:
            chance *= 1.5 if wanted else 1 if variable > 0 else 0.2
        asked_for = self._known.asked_for
        if deed.kind in (Kind.TAKE, Kind.UNDO) and any(
            w in asked_for for w in stop.command.split()[1:]
        ):
            chance = max(chance, 0.9 if deed.kind is Kind.TAKE else 0.3)
        if stop.identity in self._known.milestones:
            chance = max(chance, 0.6)
        if stop.identity in self._known.useful:
            chance = max(chance, 0.85 if APPETITE[deed.kind] > 0.3 else 0.3)
        if stop.portable and stop.place != here.place and deed.kind is not Kind.POINTS:
            return 0.9 if here.dark or stop.fact in self._known.lights else chance / 4
        return chance

    def _spare(self) -> list[Thing]:
        """What is carried and gives no light, beginning with what no recipe needs."""
        known = self._known
        rows = {thing: known.deeds.row(-thing.obj) for thing in self._rollout.held}
        dim = [thing for thing, row in rows.items() if known.lights.keys().isdisjoint(row)]
        self._rng.shuffle(dim)
        return sorted(dim, key=lambda thing: not known.useful.keys().isdisjoint(rows[thing]))

    def _drop(self, thing: Thing) -> None:
        play, drop = self._rollout.play, Candidate(f"drop {thing.phrase}", "drop {0}", thing)
        if not play(drop) and play(Candidate(f"remove {thing.phrase}", "remove {0}", thing)):
            play(drop)
