"""Discovery: one line of play, in which everything that a command shows is recorded."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.search.actions.candidates import Candidate, plain
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext
from lantern.search.exploration.archive import Archive
from lantern.search.exploration.effects import EffectRecorder
from lantern.search.exploration.novelty import FAINT, Novelty
from lantern.search.exploration.watched_variables import WatchedVariables
from lantern.search.simulation.memory_diff import holds
from lantern.search.simulation.noise import sift_arrival
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.state.knowledge import Deed, Kind, Knowledge, Sighting
from lantern.search.state.nodes import Node
from lantern.search.state.plans import THE_END, Plan, Stop
from lantern.search.state.progress import Progress
from lantern.search.state.room_graph import RoomGraph

_LONGEST_WAIT = 40
_MOST_OPENERS, _MOST_THROWS = 4, 6


class Rollout:
    """The sandbox's position, the trail that led to it, and the things within reach there."""

    def __init__(self, context: SearchContext, knowledge: Knowledge, progress: Progress) -> None:
        self._context, self._known, self._trails = context, knowledge, progress.trails
        self._recorder = EffectRecorder(context, knowledge)
        self.watch = WatchedVariables(context, knowledge)
        self._holding = progress.holding
        self._novelty = Novelty(context, knowledge, self.watch)
        self.sandbox, self.graph = context.sandbox, RoomGraph(knowledge)
        self.archive = Archive(context.sandbox, knowledge, progress)
        self.trail: list[Stop] = []
        self.things: list[Thing] = []
        self.held: list[Thing] = []
        self.text = ""
        """The reply to the trail's last command."""
        self._has_walked = False

    def start_from(self, node: Node | None) -> None:
        sandbox = self.sandbox
        sandbox.refresh_noise()
        sandbox.go(node.position(sandbox.start.snapshot.ram) if node else sandbox.start)
        self.trail = list(node.trail) if node else []
        self.text = "" if node else sandbox.game.turn.text
        self.things, self.held = [], []
        self._recorder.mine(self.text.encode("latin-1"), sandbox.here.place)

    @contextmanager
    def excursion(self) -> Iterator[None]:
        """Whatever is played inside is taken back, though what it shows is kept."""
        here, length, text = self.sandbox.here, len(self.trail), self.text
        yield
        self.sandbox.go(here)
        self.text = text
        del self.trail[length:]

    def look_around(self) -> None:
        sandbox, known, here = self.sandbox, self._known, self.sandbox.here
        self.things = []
        if not is_question(here.place):
            if not (self._has_walked and here.place in known.lit):
                self._recorder.mine(sandbox.look(), here.place)
            if self.trail and self.trail[-1].fact and known.once(hash((here.spot, self.text[:80]))):
                self._context.finder.look_again(self.text)
            about_held = (word for thing in self.held for word in known.words.row(-thing.obj))
            absent = sandbox.stats.absent
            self.things = self._context.finder.survey(
                (*known.words.row(here.place), *(w for w in about_held if absent.get(w, 0) < 2))
            )
            self.held = [thing for thing in self.things if thing.held]
        sandbox.spend(150 + 20 * len(self.things))
        for thing in self.things:
            if thing.obj and known.topics.get(thing.phrase, 9) > 1:
                known.topics.put(thing.phrase, 1)
        if not is_question(here.place) and not here.dark:
            if here.place not in known.lit:
                known.lit.put(here.place, None)
                known.descriptions.put(here.place, sandbox.look())
            self._note_things()
            self._note_trail((0, here.place, 0))
        self.archive.keep_if_best(here, self.trail, len(self.held), [t.obj for t in self.held])
        self._has_walked = False

    def changes(self, place: int = 0) -> set[int]:
        """What the trail has changed that is still so: anywhere, or only in one place."""
        changes, ram = self._known.changes, self.sandbox.here.snapshot.ram
        self.sandbox.work += len(self.trail) / 6
        stops = (s for s in self.trail if s.fact in changes and place in (0, s.place))
        return {stop.fact for stop in stops if holds(stop.fact, ram)}

    def lasting(self) -> Plan:
        """The stops of the trail whose effects still hold."""
        ram = self.sandbox.here.snapshot.ram
        self.sandbox.work += len(self.trail) / 6
        return (*{s.fact: s for s in self.trail if s.fact and holds(s.fact, ram)}.values(),)

    def walk(self, command: str, to: int) -> bool:
        """`play` for a known way. If it leads where it did before, nothing is compared."""
        sandbox, before = self.sandbox, self.sandbox.here
        if self._context.has_read_code or to not in self._known.lit or before.dark:
            return self.play(plain(command))
        sandbox.type(command)
        here = sandbox.keep()
        if (here.spot, here.score, here.over) != (to, before.score, False):
            sandbox.go(before)
            is_barred = here.place == before.place and (here.place, command) in self._known.barred
            return not (here.over or is_barred) and self.play(plain(command))
        self._recorder.mine(sandbox.text, to)
        self.text, self._has_walked = sandbox.text.decode("latin-1"), True
        self.trail.append(Stop(before.place, command, to))
        return True

    def insist(self, candidate: Candidate) -> None:
        """Repeat a command for as long as it shows something new, and come back."""
        with self.excursion():
            for _ in range(_MOST_THROWS):
                if self.test(candidate)[1] <= FAINT or not self.play(candidate):
                    break

    def test(self, candidate: Candidate, whole: bool = False) -> tuple[Deed | None, float]:
        """Type a command without moving on. Returns its deed, and its promise if it was new."""
        sandbox = self.sandbox
        change = sandbox.attempt(candidate.command, whole)
        if change is None:
            self._known.idle_replies.put(sandbox.signature(sandbox.text), 1)
            if self._recorder.hear(candidate, None):
                key = ("reply", sandbox.signature(sandbox.text))
                self.keep(key, 2)
            return None, 0
        sandbox.work += 50
        if change.died and change.gain <= 0:
            self._recorder.keep_remark(candidate, worked=False, fatal=True)
            return None, 0
        found = self._recorder.classify(candidate, change)
        is_unheard = sandbox.signature(sandbox.text) not in self._known.heard
        if room_of(change.place) == room_of(sandbox.here.place):
            self._recorder.hear(candidate, found[0] if found else None)
        return (found[0], self._record(*found, is_unheard)) if found else (None, 0)

    def play(self, candidate: Candidate, force: bool = False) -> bool:
        """Move on by a command that works, or with `force` by any that is safe."""
        sandbox, before = self.sandbox, self.sandbox.here
        deed, _ = self.test(candidate, whole=True)
        if deed is None and not force:
            return False
        here = sandbox.keep()
        if here.over:
            sandbox.go(before)
            return False
        if deed and before.dark and not here.dark and not deed.stop.moves:
            self._note_light(deed, candidate.target)
        self.text = sandbox.text.decode("latin-1")
        idle = Stop(before.place, candidate.command, here.place, gain=here.score - before.score)
        self.trail.append(deed.stop if deed else idle)
        return True

    def play_all(self, candidates: list[Candidate]) -> bool:
        """Move on by several commands, unless none of them changes anything."""
        here, length, text = self.sandbox.here, len(self.trail), self.text
        all(self.play(candidate, force=True) for candidate in candidates)
        if any(stop.is_effective for stop in self.trail[length:]):
            return True
        self.sandbox.go(here)
        self.text = text
        del self.trail[length:]
        return False

    def repeat(self, candidate: Candidate, fact: int = 0, rounds: int = 1) -> None:
        """Play a command while the dice have a say in it, or until a fact holds."""
        sandbox, place = self.sandbox, self.sandbox.here.place
        for _ in range(rounds * _MOST_THROWS):
            dice = sandbox.here.snapshot.dice
            if not self.play(candidate, force=True) or sandbox.rejected(sandbox.text):
                break
            here = sandbox.here
            if here.place != place or here.snapshot.dice == dice:
                break
            if fact and holds(fact, here.snapshot.ram):
                break

    def linger(self, patience: int) -> None:
        """Wait until the game has had nothing new to say for so many turns, and come back."""
        sandbox, place, quiet = self.sandbox, self.sandbox.here.place, 0
        with self.excursion():
            for _ in range(_LONGEST_WAIT):
                if not self.play(plain("wait"), force=True) or sandbox.here.place != place:
                    break
                mark = ("text", zlib.crc32(sandbox.text))
                quiet = quiet + 1 if mark in self._known.facts else 0
                if quiet >= patience:
                    break
                if not quiet:
                    self._known.facts.put(mark, None)
                    self._recorder.mine(sandbox.text, place)
                    self.keep(mark)

    def brings_news_to(self, place: int) -> bool:
        """Whether something is held that has not been tried on what is in a place."""
        brought = self._known.brought.row(place)
        return bool(brought) and any(thing.obj not in brought for thing in self.held)

    def has_done_news_for(self, place: int, changes: set[int]) -> bool:
        """Whether a place has refusals that have not been tried on top of these changes."""
        known = self._known
        return place in known.leads and any(
            hash((place, fact)) not in known.swept for fact in changes
        )

    def keep(self, key: object, promise: float = 0) -> None:
        """Put the present position in the archive."""
        self.archive.keep(key, self.sandbox.here, self.trail, len(self.held), promise)

    def _record(self, deed: Deed, facts: list[int], is_unheard: bool) -> float:
        """Keep the position if the deed has led somewhere new. Returns its promise, or 0."""
        known, stop = self._known, deed.stop
        if stop.gain > 0:
            self._note_trail(stop.reward, stop)
            if "{1}" in deed.verb:
                known.sinks.put(stop.place, None)
            elif "{0}" in deed.verb:
                known.winning.put(deed.verb, None)
        if stop.to == THE_END:
            return 0
        if stop.moves:
            if stop.gain >= 0:
                self._note_way(stop)
            facts = sift_arrival(self.sandbox, stop.to)
        key, promise = self._novelty.judge(deed, facts)
        if (
            deed.kind in (Kind.CHANGE, Kind.TRADE, Kind.UNDO)
            and not stop.moves
            and stop.command != "wait"
        ):
            in_context = self._novelty.judge_context(deed, self.changes(stop.place), is_unheard)
            key, promise = (key, promise) if promise else in_context
        if promise:
            position, trail = self.sandbox.position(), (*self.trail, stop)
            self.archive.keep(key, position, trail, len(self.held), promise)
        return promise

    def _note_things(self) -> None:
        known, place = self._known, self.sandbox.here.place
        for phrase, obj, held, _ in self.things:
            if obj not in known.carried and not held:
                known.named_in.put(place, phrase, None)
            if not obj:
                known.scenery.put(place, phrase, None)
            elif obj not in known.sightings:
                by = "".join(stop.command for stop in self.trail[-1:] if not stop.moves)
                known.sightings.put(obj, Sighting(place, phrase, held and not self.trail, by))
            if held and (obj not in self._holding or len(self.trail) < len(self._holding[obj])):
                known.carried.put(obj, None)
                self._holding.put(obj, tuple(self.trail))

    def _note_trail(self, reward: tuple[int, int, int], *last: Stop) -> None:
        if reward not in self._trails or len(self.trail) + len(last) < len(self._trails[reward]):
            self._trails.put(reward, (*self.trail, *last))

    def _note_light(self, deed: Deed, source: Thing) -> None:
        known = self._known
        known.lights.put(deed.stop.fact, None)
        takes = (d for d in known.deeds.row(-source.obj).values() if d.kind is Kind.TAKE)
        for needed in (deed, *takes):
            known.useful.put(needed.stop.identity, None)

    def _note_way(self, stop: Stop) -> None:
        """Keep a few commands for each way, and no odd one that is needless or a gamble."""
        known = self._known
        others = [command for to, command in known.ways.row(stop.place) if to == stop.to]
        if stop.command in DIRECTION_WORDS:
            wanted = len(others) < 3
        else:
            wanted = len(others) < 2 and DIRECTION_WORDS.isdisjoint(others)
            wanted &= stop.to not in known.lit or not self.sandbox.rolled_dice()
        if wanted and known.ways.put(stop.place, (stop.to, stop.command), None):
            self.graph.redraw()
            arrival = max((i for i, s in enumerate(self.trail, 1) if s.moves), default=0)
            known.openers.put((stop.place, stop.command), (*self.trail[arrival:][-_MOST_OPENERS:],))
