"""One line of play, in which everything that a command shows is recorded."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.search.actions.candidates import Candidate, plain
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext
from lantern.search.exploration.archive import Archive
from lantern.search.exploration.effects import classify
from lantern.search.exploration.events import notice_event
from lantern.search.exploration.novelty import NEW_EVENT, NEW_REPLY, Novelty
from lantern.search.exploration.recorder import Recorder
from lantern.search.exploration.rewards import identify_reward
from lantern.search.simulation.memory_diff import holds
from lantern.search.simulation.noise import sift_arrival
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.skills.base import Result
from lantern.search.state.knowledge import Action, Kind, Knowledge, Sighting
from lantern.search.state.nodes import Node
from lantern.search.state.plans import THE_END, Reward, Stop
from lantern.search.state.progress import SearchProgress
from lantern.search.state.room_graph import RoomGraph

_MOST_OPENERS = 4
_THING_TOPIC = 1.0


class Rollout:
    """The sandbox's position, the trail that led to it, and the things within reach there."""

    def __init__(
        self,
        context: SearchContext,
        knowledge: Knowledge,
        progress: SearchProgress,
        archive: Archive,
    ) -> None:
        self._finder, self._known, self._progress = context.finder, knowledge, progress
        self._recorder = Recorder(context, knowledge)
        self._novelty = Novelty(context.sandbox, knowledge)
        self.sandbox, self.graph, self.archive = context.sandbox, RoomGraph(knowledge), archive
        self.trail: list[Stop] = []
        self.things: list[Thing] = []
        self.held: list[Thing] = []
        self.text = ""
        """The reply to the trail's last command."""
        self.found = 0.0
        """The value of all that has been new."""

    def start_from(self, node: Node | None) -> None:
        """None is the real game's position."""
        sandbox = self.sandbox
        sandbox.refresh_noise()
        sandbox.go(node.position(sandbox.start.snapshot.ram) if node else sandbox.start)
        self.trail = list(node.trail) if node else []
        self.text = node.text if node else sandbox.game.turn.text
        self.things, self.held = [], []
        self._recorder.mine(self.text.encode("latin-1", "replace"), sandbox.here.place)

    @contextmanager
    def excursion(self) -> Iterator[None]:
        """Whatever is played inside is taken back, though what it shows is kept."""
        here, length, text = self.sandbox.here, len(self.trail), self.text
        yield
        if self.sandbox.here is not here:
            self.sandbox.go(here)
        self.text = text
        del self.trail[length:]

    def look_around(self) -> None:
        """Find the things within reach."""
        sandbox, known, here = self.sandbox, self._known, self.sandbox.here
        self.things, self.held = [], []
        if is_question(here.place):
            return
        self._recorder.mine(sandbox.look(), here.place)
        if self.trail and self.trail[-1].fact:
            texts = (*self.text.splitlines(), *sandbox.look().decode("latin-1").splitlines())
            self._finder.look_again(" ".join(t for t in texts if self._is_unread(t)))
        absent = sandbox.stats.absent
        of_held = (word for obj in sandbox.held() for word in known.words.row(-obj))
        words = (*known.words.row(here.place), *(w for w in of_held if absent.get(w, 0) < 2))
        self.things = self._finder.survey(words)
        self.held = [thing for thing in self.things if thing.held]
        sandbox.work += 60 + 8 * len(self.things)
        rooms = known.dark if here.dark else known.lit
        if here.place not in rooms:
            rooms.put(here.place, sandbox.look())
        if not here.dark:
            self._note_things()
            self._note_trail((0, here.place, 0))

    def test(self, candidate: Candidate, whole: bool = False) -> Result:
        """Type a command without moving on. With `whole`, its turn is never cut short."""
        sandbox, known = self.sandbox, self._known
        change = sandbox.attempt(candidate.command, whole)
        text = sandbox.text
        signature = sandbox.signature(text)
        is_unheard = signature not in known.heard
        if change and change.died and change.gain <= 0:
            self._recorder.hear_death(candidate, signature)
            return Result(candidate, text, signature)
        found = classify(sandbox, known, candidate, change) if change else None
        if found is None:
            was_refused = is_unheard and self._was_refused(candidate)
            is_telling = self._recorder.hear(candidate, signature, None)
            if was_refused and is_telling:  # something has brought it a step nearer
                self.keep(("reply", signature), NEW_REPLY)
            return Result(candidate, text, signature, is_telling and is_unheard)
        action, facts = found
        sandbox.work += 40
        if action.stop.gain > 0:
            reward = identify_reward(sandbox, known, action.stop, facts, self.trail)
            action = action._replace(stop=action.stop._replace(known_as=reward))
        if room_of(action.stop.to) == room_of(action.stop.place):
            self._recorder.hear(candidate, signature, action)
        value = self._record(action, facts, is_unheard)
        return Result(candidate, text, signature, is_unheard or value > 0, action, value)

    def play(self, candidate: Candidate, force: bool = False) -> bool:
        """Move on by a command that works, or with `force` by any that is safe."""
        sandbox, before = self.sandbox, self.sandbox.here
        result = self.test(candidate, whole=True)
        action = result.action
        if action is None and not force:
            return False
        here = sandbox.keep()
        if here.over:
            sandbox.go(before)
            return False
        if action and before.dark and not here.dark and not action.stop.moves:
            self._note_light(action)
        idle = Stop(before.place, candidate.command, here.place, gain=here.score - before.score)
        self._append(action.stop if action else idle, result.text)
        return True

    def play_unseen(self, candidate: Candidate) -> bool:
        """`play` with force. Words never heard before are a find, though nothing seems changed."""
        if not self.play(candidate, force=True):
            return False
        mark = "event", zlib.crc32(self.text.encode("latin-1"))
        if not self.trail[-1].is_effective and mark not in self._known.seen:
            self._known.seen.put(mark, None)
            self._recorder.mine(self.text.encode("latin-1"), self.sandbox.here.place)
            if self.trail[-2:-1] and self.trail[-2].command == candidate.command:
                self.keep(mark, NEW_EVENT)
        return True

    def replay(self, action: Action) -> bool:
        """`play` for a known action. If it goes as it did before, nothing is compared."""
        sandbox, before, stop = self.sandbox, self.sandbox.here, action.stop
        if before.dark or stop.gain or not stop.fact:
            return self.play(action.candidate)
        text = sandbox.type(stop.command)
        signature = sandbox.signature(text)
        if signature == action.signature:
            here = sandbox.keep()
            is_as_before = (here.spot, here.score, here.over) == (before.spot, before.score, False)
            if is_as_before and holds(stop.fact, here.snapshot.ram):
                self._append(stop._replace(place=here.place, to=here.place), text)
                return True
            sandbox.go(before)
        elif sandbox.rejected(text) or sandbox.is_unchanged():
            return False
        return self.play(action.candidate)

    def walk(self, command: str, to: int) -> bool:
        """`play` for a known way. If it leads where it did before, nothing is compared."""
        sandbox, before = self.sandbox, self.sandbox.here
        text = sandbox.type(command)
        here = sandbox.keep()
        if (here.place, here.score, here.over) != (to, before.score, False):
            sandbox.go(before)
            is_barred = here.place == before.place and (here.place, command) in self._known.barred
            return not (here.over or is_barred) and self.play(plain(command))
        self._recorder.mine(text, to)
        self._append(Stop(before.place, command, to), text)
        if fact := notice_event(sandbox, self._known, before, self.trail, self.text):
            self.keep(fact, NEW_REPLY)
        return True

    def keep(self, key: object, value: float) -> None:
        """Put the present position in the archive."""
        self.archive.keep_find(key, value, self.sandbox.here, self.trail, self.text)

    def _is_unread(self, line: str) -> bool:
        mark = zlib.crc32(line.encode("latin-1", "replace"))
        return self._known.once(("read", self.sandbox.here.spot, mark))

    def _append(self, stop: Stop, text: bytes) -> None:
        self.trail.append(stop)
        self.text = text.decode("latin-1")

    def _was_refused(self, candidate: Candidate) -> bool:
        return candidate.command in self._known.refusals.row(self.sandbox.here.place)

    def _record(self, action: Action, facts: list[int], is_unheard: bool) -> float:
        """Keep the position if the action has led somewhere new. Returns its value, or 0."""
        sandbox, known, stop = self.sandbox, self._known, action.stop
        text = sandbox.text.decode("latin-1")
        if (
            stop.gain > 0
            and stop.fact
            and any(s.gain > 0 and s.fact == stop.fact for s in self.trail)
        ):
            return 0  # it only wins back what undoing it had lost
        if stop.gain > 0:
            self._note_trail(stop.reward, stop)
            self._progress.offer((*self.trail, stop), sandbox.here.score + stop.gain)
            known.scoring.put(
                stop.place, (action.candidate.verb, action.candidate.target.phrase), None
            )
        if stop.to == THE_END:
            return 0
        if stop.moves:
            if stop.gain >= 0:
                self._note_way(stop)
            if ("place", stop.to) not in known.seen:
                sift_arrival(sandbox, stop.to)
                known.events.put(stop.to, sandbox.text, "(on arriving)")
        key, value = self._novelty.judge(action, facts, is_unheard)
        if value:
            self.archive.keep_find(key, value, sandbox.position(), (*self.trail, stop), text)
            self.found += value * (value >= 1)
        return value

    def _note_things(self) -> None:
        known, place, holding = self._known, self.sandbox.here.place, self._progress.holding
        for phrase, obj, held, _ in self.things:
            if not obj:
                if known.scenery.put(place, phrase, None):
                    known.counts.put((phrase, self.sandbox.stats.scenery.row(place).get(phrase)), 1)
            elif obj not in known.sightings:
                by = "".join(stop.command for stop in self.trail[-1:] if not stop.moves)
                known.sightings.put(obj, Sighting(place, phrase, held and not self.trail, by))
                known.topics.put(phrase, _THING_TOPIC)
            if held:
                known.carried.put(obj, place, None)
                if obj not in holding or len(self.trail) < len(holding[obj]):
                    holding.put(obj, tuple(self.trail))
            elif obj not in known.carried:
                known.rooms_with.put(phrase, place, None)

    def _note_trail(self, reward: Reward, *last: Stop) -> None:
        trails = self._progress.trails
        if reward not in trails or len(self.trail) + len(last) < len(trails[reward]):
            trails.put(reward, (*self.trail, *last))

    def _note_light(self, action: Action) -> None:
        known = self._known
        known.lights.put(action.stop.fact, None)
        own = known.actions.row(-action.candidate.target.obj).values()
        for needed in (action, *(each for each in own if each.kind is Kind.TAKE)):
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
