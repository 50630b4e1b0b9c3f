"""Doing again the actions that are known to work, so that their effects hold at once."""

from collections import Counter
from math import sqrt
from random import Random

from lantern.common.replies import is_overloaded
from lantern.search.actions.candidates import Candidate
from lantern.search.actions.objects import Thing
from lantern.search.exploration.rollout import Rollout
from lantern.search.simulation.memory_diff import address_of, cell_of, holds
from lantern.search.state.knowledge import Action, Kind, Knowledge

_APPETITE = {
    Kind.POINTS: 0.95,
    Kind.TAKE: 0.95,
    Kind.CHANGE: 0.8,
    Kind.TRADE: 0.25,
    Kind.HARM: 0.04,
    Kind.UNDO: 0.03,
}
"""The chance that a line at its most thorough does an action of each kind."""
_IF_USEFUL, _IF_USEFUL_BUT_COSTLY, _IF_MERE_FLAG, _IF_ONLY_TIME = 0.92, 0.5, 0.35, 0.06
_VARIETY = {Kind.STOW: 0.7, Kind.UNDO: 0.7, Kind.POSTURE: 0.7, Kind.DROP: 0.1, Kind.HARM: 0.15}
"""The weight of each kind when actions are mixed at random; the rest have 1."""
_MOST_TRIES, _MOST_THROWS, _MOST_WAITS = 3, 6, 12
_CHANGES_PER_PLACE = 6
_PATIENCE, _FAILURES_FORGIVEN = 8, 3
"""So many failures halve the chance of an action, and each success makes up for some."""


class KnownActions:
    """One line's choice of actions. Each is left out by some lines, as it may spoil a puzzle."""

    def __init__(self, known: Knowledge, rollout: Rollout, rng: Random, zeal: float) -> None:
        """`zeal`, up to 1, is how readily it does what is not known to be useful."""
        self._known, self._rollout, self._rng, self._zeal = known, rollout, rng, zeal
        self._sandbox = rollout.sandbox
        self._done = {stop.identity for stop in rollout.trail}
        self._wanted: dict[object, bool] = {}
        self._list: list[Action] = []
        self._listed = 0
        self._tries: Counter[object] = Counter()
        self._waiting: set[object] = set()
        """What has failed, until something else is done."""

    def do_here(self) -> bool:
        """Do all that is wanted here and works. Returns whether anything was."""
        sandbox, place, length = self._sandbox, self._sandbox.here.place, len(self._rollout.trail)
        while sandbox.here.place == place:
            due = [action for action in self._at_hand() if self._is_due(action)]
            due.sort(key=lambda action: action.kind is not Kind.TAKE)
            if not [a for a in due if sandbox.here.place == place and self._do(a)]:
                break
        for action in self._list if sandbox.here.place == place else ():
            if action.stop.place == place and self._is_due(action):  # its things are not here
                self._tries[action.stop.identity] += 1
                self._note_failure(action)
        return len(self._rollout.trail) > length

    def do_any(self) -> bool:
        """Do one action at random, of whatever kind."""
        actions = [action for action in self._at_hand() if self._is_undone(action)]
        counts = Counter(action.kind for action in actions)
        weights = [_VARIETY.get(a.kind, 1) / counts[a.kind] ** 0.5 for a in actions]
        choices = self._rng.choices(actions, weights, k=_MOST_TRIES) if actions else []
        return any(map(self._rollout.replay, choices))

    def to_do(self) -> Counter[int]:
        """For each place, how much is waiting to be done there."""
        useful, rows = self._known.useful, self._known.actions.values()
        if self._listed != (count := sum(map(len, rows))):
            actions = (
                action for row in rows for action in row.values() if not action.stop.portable
            )
            self._list, self._listed = [*filter(self._is_wanted, actions)], count
            self._sandbox.work += count / 2
        self._list = [action for action in self._list if action.stop.identity not in self._done]
        self._sandbox.work += len(self._list)
        waiting: Counter[int] = Counter()
        for stop, *_ in filter(self._is_due, self._list):
            waiting[stop.place] += 1 + (stop.gain > 0 or stop.identity in useful)
        return waiting

    def _at_hand(self) -> list[Action]:
        sandbox, actions = self._sandbox, self._known.actions
        near = {0, *sandbox.near()}
        homes = (sandbox.here.place, *(-obj for obj in sorted(near) if obj))
        found = [action for home in homes if home in actions for action in actions[home].values()]
        sandbox.spend(15 + len(found))
        return [a for a in found if a.candidate.target.obj in near and a.candidate.tool.obj in near]

    def _is_undone(self, action: Action) -> bool:
        fact, sandbox = action.stop.fact, self._sandbox
        return not fact or not (
            holds(fact, sandbox.here.snapshot.ram) or cell_of(fact) in sandbox.stats.noise
        )

    def _is_wanted(self, action: Action) -> bool:
        identity = action.stop.identity
        if identity not in self._wanted:
            failures = max(0, self._known.counts.get(("failed", identity), 0))
            trust = 1 if action.stop.gain > 0 else _PATIENCE / (_PATIENCE + failures)
            self._wanted[identity] = self._rng.random() < trust * self._chance(action)
        return self._wanted[identity] and identity not in self._done

    def _is_due(self, action: Action) -> bool:
        is_light = self._sandbox.here.dark and action.stop.fact in self._known.lights
        if not (is_light or self._is_wanted(action)):
            return False
        identity = action.stop.identity
        is_open = identity not in self._waiting and self._tries[identity] < _MOST_TRIES
        return is_open and self._is_undone(action)

    def _chance(self, action: Action) -> float:
        known, stop, chance = self._known, action.stop, _APPETITE.get(action.kind, 0)
        if stop.command == "wait" and stop.gain <= 0:
            return _IF_USEFUL_BUT_COSTLY if stop.identity in known.useful else _IF_ONLY_TIME
        if stop.identity in known.useful:
            return _IF_USEFUL if chance > 0.5 else _IF_USEFUL_BUT_COSTLY
        if action.kind is Kind.TAKE:
            return chance * sqrt(sqrt(self._zeal))
        if action.kind is Kind.POINTS:
            return chance
        if address_of(stop.fact) not in self._sandbox.world.owner:
            chance *= _IF_MERE_FLAG
        crowding = len(known.actions[action.home]) / _CHANGES_PER_PLACE
        return chance * self._zeal / max(1, sqrt(crowding))

    def _do(self, action: Action) -> bool:
        identity = action.stop.identity
        if not self._is_undone(action):
            return False
        self._tries[identity] += 1
        if self._attempt(action):
            self._known.counts.put(("failed", identity), -_FAILURES_FORGIVEN)
            self._done.add(identity)
            self._waiting.clear()
            return True
        self._note_failure(action)
        return False

    def _note_failure(self, action: Action) -> None:
        self._waiting.add(action.stop.identity)
        self._known.counts.put(("failed", action.stop.identity), 1)

    def _attempt(self, action: Action) -> bool:
        rollout, sandbox, stop = self._rollout, self._sandbox, action.stop
        if stop.command == "wait" or stop.identity in self._known.gambles:
            return self._persist(action, _MOST_WAITS if stop.command == "wait" else _MOST_THROWS)
        if rollout.replay(action):
            return True
        if stop.command.startswith("take") and is_overloaded(sandbox.text.decode("latin-1")):
            for thing in self._spare()[:2]:
                drop = Candidate(f"drop {thing.phrase}", "drop {0}", thing)
                if rollout.play(drop) and rollout.replay(action):
                    return True
        return False

    def _persist(self, action: Action, times: int) -> bool:
        """Repeat a command until it has its effect. If it does not, the turns are taken back."""
        rollout, sandbox = self._rollout, self._sandbox
        start, length = sandbox.here, len(rollout.trail)
        for _ in range(times):
            if not rollout.play(action.candidate, force=True) or sandbox.rejected(sandbox.text):
                break
            here = sandbox.here
            if here.score > start.score or here.place != start.place or not self._is_undone(action):
                return True
        sandbox.go(start)
        del rollout.trail[length:]
        return False

    def _spare(self) -> list[Thing]:
        """What is carried and gives no light, beginning with what has been about the most."""
        known, sandbox = self._known, self._sandbox
        self._rollout.look_around()
        sandbox.settle()
        player = sandbox.reader.player()
        in_hand = [t for t in self._rollout.held if sandbox.story.parent(t.obj) == player]
        dim = [t for t in in_hand if known.lights.keys().isdisjoint(known.actions.row(-t.obj))]

        def dispensability(thing: Thing) -> float:
            is_useful = not known.useful.keys().isdisjoint(known.actions.row(-thing.obj))
            travels = 1 + len(known.carried.row(thing.obj))
            return travels * self._rng.random() / (1 + is_useful)

        return sorted(dim, key=dispensability, reverse=True)
