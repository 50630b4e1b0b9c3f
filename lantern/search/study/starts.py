"""Positions for an experiment to start from: in a given room, with given things in hand."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import takewhile
from typing import NamedTuple

from lantern.engine import replies
from lantern.search.context import SearchContext
from lantern.search.routing.executor import Executor
from lantern.search.simulation.memory_diff import holds
from lantern.search.simulation.positions import Position, is_question, room_of
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import Node
from lantern.search.state.plans import Plan, Stop, visit, without_travel
from lantern.search.state.progress import SearchProgress

_OF_EACH_SORT = 3
_MOST_DROPPED = 4


class Start(NamedTuple):
    """A position, and the way to it from the real game's."""

    position: Position
    trail: Plan


class Wanted(NamedTuple):
    """Where to start, and with what. A thing is any one of some objects."""

    room: int | None
    things: Sequence[Sequence[int]]
    named: Sequence[Sequence[int]]
    """Things that the commands name, which may or may not have to be in hand."""


class Starts:
    """Works in a fork. Walks and fetches from the furthest positions that the archive holds."""

    def __init__(self, context: SearchContext, known: Knowledge, progress: SearchProgress) -> None:
        self._context, self._sandbox = context, context.sandbox
        self._known, self._progress = known, progress
        self._executor = Executor(context, known)
        self.real = Start(self._sandbox.start, ())

    def of(self, node: Node) -> Start:
        return Start(node.position(self.real.position.snapshot.ram), node.trail)

    def candidates(
        self, wanted: Wanted, latest: Sequence[Node], only: Start | None
    ) -> Iterator[Start]:
        """Each is in the room, the likeliest first."""
        room, seen = wanted.room, set[Plan]()
        for base in [only] if only else self._bases(room, latest):
            fetched = reduce(self._fetch, wanted.things, base)
            for things in ((), wanted.named):
                start = reduce(self._fetch, things, fetched)
                arrived = start if room is None else self._walk(start, room)
                if arrived is None and room_of(base.position.place) == room:
                    arrived = base
                if arrived and arrived.trail not in seen:
                    seen.add(arrived.trail)
                    yield arrived

    def has(self, start: Start, objects: Sequence[int]) -> bool:
        sandbox = self._sandbox
        sandbox.go(start.position)
        sandbox.settle()
        player = sandbox.reader.player()
        return any(player in sandbox.story.ancestors(obj) for obj in objects)

    def _bases(self, room: int | None, latest: Sequence[Node]) -> Iterator[Start]:
        """Where most of the experiments' work is done and most is scored, there or anywhere."""
        taught, milestones = self._known.taught.keys(), self._known.useful.keys()
        nodes = [*latest, *self._progress.nodes.values()]
        self._sandbox.work += sum(len(node.trail) for node in nodes) / 8

        def furthest(i: int) -> tuple[int, int, int, float]:
            node = nodes[i]
            done = {stop.identity for stop in node.trail}
            merit = len(done & self._known.changes.keys()) - len(node.trail) / 4
            return len(done & taught), node.shell.score, len(done & milestones), merit

        ranked = sorted(range(len(nodes)), key=furthest, reverse=True)
        there = [i for i in ranked if room_of(nodes[i].shell.place) == room]
        by_score = sorted(ranked, key=lambda i: -nodes[i].shell.score)
        quickest = sorted(there, key=lambda i: len(nodes[i].trail))
        sorts = (ranked, range(len(latest)), there, by_score, quickest)
        order = [sort[n] for n in range(_OF_EACH_SORT) for sort in sorts if n < len(sort)]
        order.sort(key=lambda i: is_question(nodes[i].shell.place))  # it would swallow the commands
        yield from (self.of(nodes[i]) for i in dict.fromkeys(order))
        yield self.real

    def _walk(self, start: Start, room: int) -> Start | None:
        """By the map; failing that, doing on the way what was done when it was first reached."""
        if room_of(start.position.place) == room:
            return start
        first = self._progress.trails.get((0, room, 0), ())
        for detour in ((), *self._repeats(start, first)):
            end = self._play(start, (*detour, visit(room)))
            if end.position.place == room and not end.position.dark:
                return end
        return None

    def _fetch(self, start: Start, objects: Sequence[int]) -> Start:
        """Take a thing from where it lies now, or get it as it was first got."""
        if self.has(start, objects):
            return start
        known, story = self._known, self._sandbox.story
        lying = [(obj, at) for obj in objects for at in story.ancestors(obj) if at in known.lit]
        for obj, room in lying[:2]:
            if there := self._walk(start, room):
                end = self._take(there, known.sightings[obj].phrase)
                if self.has(end, objects):
                    return end
        trails = (self._progress.holding.get(obj) for obj in objects)
        for detour in self._repeats(start, min(filter(None, trails), key=len, default=())):
            if self.has(end := self._play(start, detour), objects):
                return end
        return start

    def _take(self, start: Start, phrase: str) -> Start:
        """If hands are full, put down what was picked up earliest and has been of no use."""
        place, ram = start.position.place, start.position.snapshot.ram
        spare = [
            stop.command.replace("take", "drop", 1)
            for stop in start.trail
            if stop.command.startswith("take ") and stop.fact and holds(stop.fact, ram)
            if stop.identity not in self._known.useful
        ]
        for count in range(min(len(spare), _MOST_DROPPED) + 1):
            commands = (*spare[:count], f"take {phrase}")
            end = self._play(start, tuple(Stop(place, command, place) for command in commands))
            if not replies.is_overloaded(self._sandbox.text):
                break
        return end

    def _repeats(self, start: Start, trail: Plan) -> list[Plan]:
        """What is not yet done of a trail: first only the stops that have mattered, then all."""
        known, done = self._known, {stop.identity for stop in start.trail}
        openers = {s.identity for w in trail for s in known.openers.get((w.place, w.command), ())}
        plan = tuple(s for s in without_travel(trail) if s.identity not in done or s.moves)
        mattered = openers | known.useful.keys()
        few = tuple(s for s in plan if s.identity in mattered or s.moves or s in plan[-2:])
        return [detour for detour in dict.fromkeys([few, plan]) if detour]

    def _play(self, start: Start, plan: Plan) -> Start:
        if is_question(start.position.place) and not self._known.ways.row(start.position.place):
            return start
        self._sandbox.start = start.position
        try:
            steps = self._executor.play(plan).steps
        finally:
            self._sandbox.start = self.real.position
        steps = tuple(takewhile(lambda step: not step.position.over, steps))
        end = steps[-1].position if steps else start.position
        return Start(end, (*start.trail, *(step.stop for step in steps)))
