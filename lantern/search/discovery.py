"""Discovery: finding what exists and what opens what, with no regard to the move limit.

An expedition starts from a kept position. In each place it tries the agenda's commands, does
some of the deeds known to work there, and walks on. Any position in which something is true for
the first time is kept, so that a later expedition starts from it.
"""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from random import Random

from lantern.commands import DIRECTION_WORDS
from lantern.engine import replies
from lantern.search.agenda import Agenda
from lantern.search.archive import Node, make_node
from lantern.search.candidates import Candidate, plain
from lantern.search.chart import Chart, Way
from lantern.search.facts import cell_of, holds
from lantern.search.kit import Kit
from lantern.search.knowledge import Deed, Kind, Knowledge, Progress
from lantern.search.observer import Observer
from lantern.search.sandbox import ROOM_BITS, OutOfWorkError, Position
from lantern.search.stops import THE_END, Plan, Stop
from lantern.search.things import Thing

_LONGEST_TRAIL = 400
_STEP_WORK = 250
_WHIM = 0.15
_PATIENCE = 12
_APPETITE = {
    Kind.POINTS: 0.95,
    Kind.TAKE: 0.9,
    Kind.CHANGE: 0.4,
    Kind.TRADE: 0.1,
    Kind.PLACE: 0.02,
    Kind.UNDO: 0.05,
    Kind.HARM: 0.04,
}
_MOST_PER_VISIT = {
    Kind.CHANGE: 2.5,
    Kind.TRADE: 0.4,
    Kind.PLACE: 0.15,
    Kind.UNDO: 0.2,
    Kind.HARM: 0.2,
}
_ENCUMBERED = re.compile(
    r"(?i)carrying|holding|wearing|hands|\bdrop|cloth|\bload|\bfit\b|take off|narrow|\bwet\b"
)


class Discovery:
    """One batch of expeditions."""

    def __init__(self, kit: Kit, knowledge: Knowledge, progress: Progress, rng: Random) -> None:
        self._kit, self._sandbox = kit, kit.sandbox
        self._known, self._progress, self._rng = knowledge, progress, rng
        self._agenda, self._observer = Agenda(kit, knowledge, rng), Observer(kit, knowledge)
        self._chart = Chart(knowledge)
        self._base = kit.sandbox.start.snapshot.ram
        self._trail: list[Stop] = []
        self._things: list[Thing] = []
        self._shut: frozenset[Way] = frozenset()
        self._text = ""
        self._nodes_at: dict[int, list[object]] = {}
        self._filed = 0
        self._greed = 1.0

    def explore(self) -> None:
        """Send out expeditions until the batch's work is done."""
        with suppress(OutOfWorkError):
            while True:
                self._start_from(self._choose_node())
                self._wander(self._rng.choice((2, 5, 12, 30)))

    def try_ideas(self, ideas: Sequence[Sequence[str]]) -> None:
        """Play each idea from here and from the best position in each place, and follow it up."""
        best: dict[int, Node] = {}
        for node in sorted(self._progress.nodes.values(), key=_standing):
            best[node.shell.place] = node
        with suppress(OutOfWorkError):
            for start in (None, *sorted(best.values(), key=_standing, reverse=True)):
                for idea in ideas:
                    self._start_from(start)
                    self._sandbox.spend(_STEP_WORK)
                    facts = len(self._known.facts)
                    alive = all(self._play(plain(command), force=True) for command in idea)
                    if alive and len(self._known.facts) > facts:
                        self._wander(4)

    # Where to start

    def _choose_node(self) -> Node | None:
        nodes, picks, rng = self._progress.nodes, self._progress.picks, self._rng
        for key in islice(nodes, self._filed, None):
            shell = nodes[key].shell
            self._nodes_at.setdefault(_spot(shell), []).append(key)
        self._filed = len(nodes)
        self._sandbox.spend(_STEP_WORK)
        roll = rng.random()
        if roll < 0.03 or not nodes:
            return None
        spots, visits = list(self._nodes_at), self._known.visits
        if roll < 0.25:  # as far on as can be, wherever that is
            keys = [
                rng.choice(self._nodes_at[s]) for s in rng.choices(spots, k=rng.choice((8, 64)))
            ]
        else:  # somewhere seldom visited
            weights = [(2 + visits.get(s, 0)) ** -1.5 * (1 if s > 0 else 0.2) for s in spots]
            keys = self._nodes_at[rng.choices(spots, weights)[0]]
            fresh = [key for key in keys if key not in picks]
            keys = fresh if fresh and roll < 0.7 else keys
            keys = rng.choices(keys, k=rng.choice((1, 4, 16)))
        key = max(keys, key=lambda k: (nodes[k].shell.score, nodes[k].merit - picks.get(k, 0)))
        picks.put(key, 1)
        return nodes[key]

    def _start_from(self, node: Node | None) -> None:
        sandbox = self._sandbox
        sandbox.refresh_noise()
        sandbox.go(node.position(self._base) if node else sandbox.start)
        self._trail = list(node.trail) if node else []
        self._text = "" if node else sandbox.game.turn.text
        self._things, self._shut = [], frozenset()
        self._greed = self._rng.choice((0.2, 0.6, 1.0, 1.0))
        if not node:
            self._observer.mine(self._text.encode("latin-1"), sandbox.here.place)

    # An expedition

    def _wander(self, steps: int) -> None:
        """Experiment in so many positions, passing quickly through well-known places."""
        sandbox, visits = self._sandbox, self._known.visits
        goal: int | None = None
        errands: list[Deed] | None = None
        for _ in range(8 * steps):
            place = sandbox.here.place
            if steps <= 0 or len(self._trail) > _LONGEST_TRAIL:
                return
            self._look_around()
            if goal in (None, place) or visits.get(_spot(sandbox.here), 0) <= visits.get(goal, 0):
                steps -= 1
                discovery = self._experiment()
                if discovery and self._rng.random() < 0.75 and self._play(discovery):
                    goal = errands = None
                    continue
            errands = self._errands() if errands is None else errands
            while self._run_errand(errands) and sandbox.here.place == place:
                self._look_around()
                if self._agenda.awaits_follow_up(self._trail[-1]):
                    goal = None
                    break
            else:
                if sandbox.here.place == place:
                    for candidate in self._agenda.in_passing(_spot(sandbox.here), self._things):
                        self._try(candidate)
                goal = self._choose_goal() if goal in (None, place) else goal
                if sandbox.here.place == place and (goal is None or not self._step_towards(goal)):
                    goal = errands = None
            if sandbox.here.place != place:
                errands = None

    def _experiment(self) -> Candidate | None:
        """Try the agenda here. Returns the best of the commands that did something new."""
        sandbox, known = self._sandbox, self._known
        place, spot = sandbox.here.place, _spot(sandbox.here)
        sandbox.spend(_STEP_WORK + 30 * len(self._things))
        visits = known.visits.get(spot, 0)
        if place > ROOM_BITS:
            candidates = self._agenda.at_prompt(place, visits)
        else:
            last = self._trail[-1] if self._trail else None
            if last and self._agenda.awaits_follow_up(last):
                self._linger(3)
            candidates = self._agenda.commands(spot, visits, self._things, last, self._text)
        known.visits.put(spot, 1)
        best, best_appeal = None, 0.0
        for candidate in candidates:
            deed, new = self._try(candidate)
            if not deed and candidate.verb == "take {0}" and replies.is_overloaded(sandbox.text):
                self._go_light([candidate])
            if deed and new and deed.stop.to != THE_END:
                appeal = _APPETITE[deed.kind] + self._rng.random() / 4 - 0.3 * deed.stop.moves
                if appeal > max(best_appeal, 0.3):
                    best, best_appeal = candidate, appeal
            elif deed and deed.kind in (Kind.CHANGE, Kind.PLACE) and not (best or deed.stop.moves):
                if self._rng.random() < _WHIM * (deed.kind is Kind.CHANGE or 0.2):
                    best = candidate
        if place <= ROOM_BITS and visits % 6 == 3:
            leads = self._agenda.live_leads(place, self._things)
            self._go_light([lead.candidate for lead in leads if _ENCUMBERED.search(lead.reply)])
        if visits == 5 or visits % 50 == 24:
            self._linger(_PATIENCE)
        return best

    def _look_around(self) -> None:
        sandbox, known = self._sandbox, self._known
        place = sandbox.here.place
        self._things = [] if place > ROOM_BITS else self._survey(place)
        sandbox.spend(100 + 12 * len(self._things))
        for thing in self._things:
            if thing.obj and known.topics.get(thing.phrase, 9) > 1.0:
                known.topics.put(thing.phrase, 1.0)
        self._keep_if_best()

    def _survey(self, place: int) -> list[Thing]:
        known = self._known
        self._observer.mine(self._sandbox.look(), place)
        words = [*known.words.row(place)]
        for thing in self._things:
            words += known.words.row(-thing.obj) if thing.held else ()
        return self._kit.surveyor.survey(words)

    def _try(self, candidate: Candidate) -> tuple[Deed | None, bool]:
        """Type a command and record what it shows. Returns its deed, and whether that was new."""
        sandbox = self._sandbox
        change = sandbox.attempt(candidate.command)
        if change is None:
            if self._observer.hear(candidate, worked=False):
                self._archive(
                    ("reply", sandbox.signature(sandbox.text)), sandbox.here, tuple(self._trail)
                )
            return None, False
        sandbox.work += 25
        if change.died and change.gain <= 0:
            return None, False
        found = self._observer.classify(candidate, change)
        moved = change.place & ROOM_BITS != sandbox.here.place & ROOM_BITS
        if not moved:
            self._observer.hear(candidate, worked=found is not None)
        if found is None:
            return None, False
        return found[0], self._record(*found)

    def _record(self, deed: Deed, facts: list[int]) -> bool:
        """Returns whether the deed has led somewhere new, which is then kept."""
        known, stop = self._known, deed.stop
        if stop.gain > 0:
            self._note_reward(stop)
            if "{0}" in deed.verb and "{1}" not in deed.verb:
                known.winning.put(deed.verb, None)
            elif "{1}" in deed.verb:
                known.sinks.put(stop.place, None)
        if stop.to == THE_END:
            return False
        news: list[object] = [stop.reward] if stop.gain > 0 else []
        if stop.moves:
            self._note_way(stop)
            news.append(("place", stop.to))
        else:
            news += self._observer.news_in(deed, facts)
            if (
                stop.command in DIRECTION_WORDS
                and len(known.values.row(("steps", stop.place))) < 60
            ):
                news += self._observer.bearings(facts)
            on_floor = stop.fact & 0xFF == stop.place & 0xFF
            stowed = deed.kind is Kind.PLACE and not on_floor
            if news or stowed or deed.kind in (Kind.TAKE, Kind.UNDO) or stop.fact in known.facts:
                known.deeds.put(deed.home, stop.fact or hash(stop.reward), deed)
        news = [item for item in news if item not in known.facts]
        for item in news:
            known.facts.put(item, None)
        if news:
            self._archive(news[0], self._sandbox.position(), (*self._trail, stop))
        return bool(news)

    def _note_reward(self, stop: Stop) -> None:
        trails = self._progress.trails
        if stop.reward not in trails or len(self._trail) + 1 < len(trails[stop.reward]):
            trails.put(stop.reward, (*self._trail, stop))

    def _note_light(self, deed: Deed, source: Thing) -> None:
        known = self._known
        known.lights.put(deed.stop.fact, None)
        takes = (d for d in known.deeds.row(-source.obj).values() if d.kind is Kind.TAKE)
        for needed in (deed, *takes):
            known.useful.put(needed.stop.identity, None)

    def _note_way(self, stop: Stop) -> None:
        known = self._known
        others = [command for to, command in known.ways.row(stop.place) if to == stop.to]
        if stop.command in others:
            return
        plain_way = stop.command in DIRECTION_WORDS
        if len(others) < 2 + plain_way and not (
            others and others[0] in DIRECTION_WORDS and not plain_way
        ):
            known.ways.put(stop.place, (stop.to, stop.command), None)
            self._chart.redraw()
            before: list[Stop] = []
            for earlier in reversed(self._trail[-4:]):
                if earlier.moves:
                    break
                before.insert(0, earlier)
            known.openers.put((stop.place, stop.command), tuple(before))

    def _play(self, candidate: Candidate, force: bool = False) -> bool:
        """Move the expedition on by a command that works, or with `force` by any that is safe."""
        sandbox = self._sandbox
        before = sandbox.here
        deed, _ = self._try(candidate)
        if deed is None and force:
            sandbox.type(candidate.command)  # the attempt may have stopped in mid-turn
        if deed is None and not force:
            return False
        here = sandbox.keep()
        if here.over:
            sandbox.go(before)
            return False
        self._text = sandbox.text.decode("latin-1")
        gain = here.score - before.score
        if deed and before.dark and not here.dark and not deed.stop.moves:
            self._note_light(deed, candidate.target)
        self._trail.append(
            deed.stop if deed else Stop(before.place, candidate.command, here.place, 0, gain)
        )
        return True

    def _linger(self, patience: int) -> None:
        """Wait for a while, in case something happens, and then come back."""
        sandbox, known = self._sandbox, self._known
        here, length, text = sandbox.here, len(self._trail), self._text
        quiet = 0
        while (
            quiet < patience and len(self._trail) < length + 40 and sandbox.here.place == here.place
        ):
            if not self._play(plain("wait"), force=True):
                break
            mark = ("text", zlib.crc32(sandbox.text))
            quiet = quiet + 1 if mark in known.facts else 0
            if not quiet:
                known.facts.put(mark, None)
                self._observer.mine(sandbox.text, here.place)
                self._archive(mark, sandbox.here, tuple(self._trail))
        sandbox.go(here)
        self._text = text
        del self._trail[length:]

    def _go_light(self, blocked: list[Candidate]) -> None:
        """Shed what is carried and worn, try commands that were refused over it, and come back."""
        sandbox = self._sandbox
        here, length, text = sandbox.here, len(self._trail), self._text
        held = [thing for thing in self._things if thing.held]
        if not (blocked and held):
            return
        spare = self._spare() if self._rng.random() < 0.5 or len(blocked) == 1 else held
        for thing in spare:
            drop = Candidate(f"drop {thing.phrase}", "drop {0}", thing)
            if not self._play(drop):
                self._play(Candidate(f"remove {thing.phrase}", "remove {0}", thing))
                self._play(drop)
        for candidate in sorted(blocked, key=lambda c: c.verb.startswith("examine"))[:8]:
            self._try(candidate)
        sandbox.go(here)
        self._text = text
        del self._trail[length:]

    # Deeds known to work

    def _errands(self) -> list[Deed]:
        """Some of the deeds that could be done here and have not been, last to do first."""
        known, rng, here = self._known, self._rng, self._sandbox.here
        noise, ram = self._kit.lore.noise, here.snapshot.ram
        rows = [
            known.deeds.row(here.place),
            *(known.deeds.row(-t.obj) for t in self._things if t.obj),
        ]
        open_deeds = [
            deed
            for row in rows
            for deed in row.values()
            if not (fact := deed.stop.fact) or not (holds(fact, ram) or cell_of(fact) in noise)
        ]
        self._sandbox.spend(len(open_deeds) * 2)
        counts = dict.fromkeys(Kind, 0)
        for deed in open_deeds:
            counts[deed.kind] += 1
        chosen = []
        for deed in open_deeds:
            chance = min(
                _APPETITE[deed.kind], _MOST_PER_VISIT.get(deed.kind, 99) / counts[deed.kind]
            )
            if deed.kind is Kind.TAKE and not self._kit.book.uses_of(-deed.home):
                chance *= self._greed
            if deed.stop.identity in known.useful:
                chance = max(chance, 0.3 if deed.kind is Kind.UNDO else 0.85)
            if (
                deed.stop.portable
                and deed.stop.place != here.place
                and deed.kind is not Kind.POINTS
            ):
                chance = 0.9 if here.dark or deed.stop.fact in known.lights else chance / 4
            if rng.random() < chance:
                chosen.append(deed)
        return chosen[::-1]

    def _run_errand(self, errands: list[Deed]) -> bool:
        by_phrase = {thing.phrase: thing for thing in self._things}
        for deed in errands[::-1]:
            if not all(phrase in by_phrase for phrase in deed.needs):
                continue  # an earlier errand may yet bring it to light
            errands.remove(deed)
            if deed.stop.fact and holds(deed.stop.fact, self._sandbox.here.snapshot.ram):
                continue
            named = [by_phrase[phrase] for phrase in deed.needs]
            if self._play(candidate := Candidate(deed.stop.command, deed.verb, *named)):
                return True
            if (
                replies.is_overloaded(self._sandbox.text)
                and self._lighten()
                and self._play(candidate)
            ):
                return True
        return False

    def _lighten(self) -> bool:
        spare = self._spare()
        thing = self._rng.choice(spare) if spare else None
        return thing is not None and self._play(
            Candidate(f"drop {thing.phrase}", "drop {0}", thing)
        )

    def _spare(self) -> list[Thing]:
        """What is carried and gives no light; if possible, only what no recipe needs."""
        known = self._known
        rows = {t: known.deeds.row(-t.obj) for t in self._things if t.held}
        dim = [thing for thing, row in rows.items() if known.lights.keys().isdisjoint(row)]
        return [t for t in dim if known.useful.keys().isdisjoint(rows[t])] or dim

    # Walking

    def _choose_goal(self) -> int | None:
        known, here = self._known, self._sandbox.here
        ram, been = here.snapshot.ram, {stop.to for stop in self._trail}
        has_light = any(holds(fact, ram) for fact in known.lights)
        held = [(thing.obj, thing.state) for thing in self._things if thing.held]
        places, weights = [], []
        for place, distance in self._chart.distances(here.place).items():
            if distance:
                weight = (1 if place in been else 3) / (4 + known.visits.get(place, 0))
                if place not in known.lit and place <= ROOM_BITS and not has_light:
                    weight *= 0.1
                if any((place, *thing) not in known.swept for thing in held):
                    weight *= 1.5
                if place in known.sinks and any(
                    ("used", place, o) not in known.swept for o, _ in held
                ):
                    weight += 2
                places.append(place)
                weights.append(weight / (2 + distance))
        if not places:
            return None
        self._sandbox.spend(len(places) * 4)
        if self._rng.random() < 0.35:
            done = {stop.reward for stop in self._trail if stop.gain > 0}
            wanted = [
                stop.place
                for reward, recipe in self._progress.recipes.items()
                if reward not in done
                for stop in [next((s for s in recipe if _is_open(s, ram, been)), None)]
                if stop and stop.place in places
            ]
            if wanted:
                near = [1 / (2 + self._chart.distance(here.place, place)) ** 2 for place in wanted]
                return self._rng.choices(wanted, near)[0]
        return self._rng.choices(places, weights)[0]

    def _step_towards(self, goal: int) -> bool:
        for _ in range(4):
            path = self._chart.path(self._sandbox.here.place, goal, self._shut)
            if not path:
                return False
            place, _, command = way = path[0]
            if self._play(plain(command)):
                if self._sandbox.here.place != way[1]:
                    self._shut |= {way}
                return True
            for stop in self._known.openers.get((place, command), ()):
                if not holds(stop.fact, self._sandbox.here.snapshot.ram) or not stop.fact:
                    self._play(Candidate(stop.command, "opener"), force=not stop.fact)
                    if self._play(plain(command)):
                        return True
            self._shut |= {way}
        return False

    # Keeping positions

    def _keep_if_best(self) -> None:
        """Keep the richest position, and the quickest, for each place and score."""
        here, nodes, known = self._sandbox.here, self._progress.nodes, self._known
        if not here.dark and here.place <= ROOM_BITS:
            if here.place not in known.lit:
                known.lit.put(here.place, None)
            room = (0, here.place, 0)
            trails = self._progress.trails
            if room not in trails or len(self._trail) < len(trails[room]):
                trails.put(room, tuple(self._trail))
        rich, quick = ("rich", here.place, here.score, here.dark), ("quick", here.place, here.dark)
        merit = self._merit(self._trail, here)
        if rich not in nodes or merit > nodes[rich].merit + 1:
            self._archive(rich, here, tuple(self._trail), merit)
        if quick not in nodes or -len(self._trail) > nodes[quick].merit:
            self._archive(quick, here, tuple(self._trail), -len(self._trail))

    def _merit(self, trail: Sequence[Stop], position: Position) -> float:
        """Rooms seen, things held and changes that have lasted, less a little for each move."""
        ram = position.snapshot.ram
        lasting = {stop.fact for stop in trail if stop.fact and holds(stop.fact, ram)}
        held = sum(thing.held for thing in self._things)
        self._sandbox.work += len(trail) / 3
        return len({stop.to for stop in trail}) + len(lasting) / 2 + 2 * held - len(trail) / 12

    def _archive(
        self, key: object, position: Position, trail: Plan, merit: float | None = None
    ) -> None:
        if not position.over:
            merit = self._merit(trail, position) if merit is None else merit
            self._progress.nodes.put(key, make_node(position, self._base, trail, merit))
            self._sandbox.work += 100


def _spot(position: Position) -> int:
    """The place, negated in the dark: being there unable to see is no visit to it."""
    return -position.place if position.dark else position.place


def _standing(node: Node) -> tuple[int, float]:
    return node.shell.score, node.merit


def _is_open(stop: Stop, ram: bytes, been: set[int]) -> bool:
    """Whether a recipe's stop is still to be made."""
    if stop.fact:
        return bool(stop.place) and not holds(stop.fact, ram)
    return stop.gain > 0 or stop.to not in been
