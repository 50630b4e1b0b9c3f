"""Positions for an idea to start from: in a given room, with given things in hand."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import islice, takewhile
from typing import NamedTuple

from lantern.common.game_commands import DIRECTIONS
from lantern.common.replies import is_absent, is_overloaded
from lantern.search.context import SearchContext
from lantern.search.ideas.cautious import CautiousExecutor
from lantern.search.simulation.memory_diff import cell_of, holds
from lantern.search.simulation.positions import Position, is_question, room_of
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import Node, make_node
from lantern.search.state.plans import Plan, Stop, visit, without_travel
from lantern.search.state.progress import SearchProgress

_OF_EACH_SORT, _MOST_AIDS = 3, 2
_MOST_DROPPED, _MOST_DOOMED, _MOST_UNMAPPED = 4, 200, 8


class Start(NamedTuple):
    """A position, and the way to it from the real game's."""

    position: Position
    trail: Plan


class Starts:
    """Works in a fork. Walks and fetches from the furthest positions that the archive holds."""

    def __init__(self, context: SearchContext, known: Knowledge, progress: SearchProgress) -> None:
        self._sandbox, self._known, self._progress = context.sandbox, known, progress
        self._executor = CautiousExecutor(context, known)
        self._brought: dict[object, tuple[Start, Start | None]] = {}
        self.real = Start(self._sandbox.start, ())

    def of(self, node: Node) -> Start:
        return Start(node.position(self.real.position.snapshot.ram), node.trail)

    def node(self, start: Start) -> Node:
        return make_node(start.position, self.real.position.snapshot.ram, start.trail, 0)

    def furthest(self) -> Start:
        """With the most points, and of those the one in which most ideas are done."""
        return self._furthest

    def bases(self, room: int | None, latest: Sequence[Node] = ()) -> Iterator[Start]:
        """The furthest positions, anywhere and in a room, and last the real one."""
        ranked = self._ranked
        there = [node for node in ranked if room_of(node.shell.place) == room]
        by_ideas = sorted(ranked, key=lambda node: -self._ideas_done(node))
        sorts = (ranked, latest, there, by_ideas, sorted(there, key=lambda node: len(node.trail)))
        order = {id(s[n]): s[n] for n in range(_OF_EACH_SORT) for s in sorts if n < len(s)}
        yield from map(self.of, order.values())
        yield self.real

    def kept_in(self, room: int) -> Iterator[Start]:
        """The furthest position in a room, and the quickest, which has spoilt the least."""
        yield from self._ends_by_room.get(room, ())

    def bring(
        self, base: Start, things: Sequence[tuple[int, ...]], room: int | None
    ) -> Start | None:
        """In the room, with as many of the things as can be had."""
        key = id(base.position), tuple(things), room
        if key not in self._brought:
            laden = reduce(self.fetch, things, base)
            arrived = laden if room is None else self.walk(laden, room)
            if arrived is None and room and self._travel_aids:
                arrived = self.walk(reduce(self.fetch, (*self._travel_aids, *things), base), room)
            is_there = room_of(base.position.place) == room
            self._brought[key] = base, arrived or (base if is_there else None)
        return self._brought[key][1]

    def has(self, start: Start, objects: Sequence[int]) -> bool:
        """Whether one is carried, and not shut away in something else that is."""
        return any(self._is_at_hand(start, obj) for obj in self._carried(start, objects))

    def _carried(self, start: Start, objects: Sequence[int]) -> list[int]:
        sandbox = self._settled(start)
        player = sandbox.reader.player()
        return [obj for obj in objects if player in sandbox.story.ancestors(obj)]

    def _is_at_hand(self, start: Start, obj: int) -> bool:
        sandbox, seen = self._settled(start), self._known.sightings.get(obj)
        if seen is None or sandbox.story.parent(obj) == sandbox.reader.player():
            return True
        return not is_absent(sandbox.type(f"examine {seen.phrase}").decode("latin-1").strip())

    def _settled(self, start: Start) -> Sandbox:
        """The sandbox, with the story's memory as it is at a start."""
        self._sandbox.go(start.position)
        self._sandbox.settle()
        return self._sandbox

    def refusal_on_the_way(self, start: Start, room: int) -> tuple[Stop, bytes] | None:
        """The first step of the shortest known walk that fails, and the story's reply."""
        sandbox = self._sandbox
        sandbox.go(start.position)
        for place, to, command in self._executor.graph.path(start.position.place, room) or ():
            reply = sandbox.type(command)
            here = sandbox.keep()
            if here.over or here.place != to or (here.dark and to == room):
                return Stop(place, command, to), reply
        return None

    def refusal_to_take(self, start: Start, obj: int) -> tuple[Stop, bytes] | None:
        """What stops a thing from being taken where it lies, or where it was first seen."""
        sandbox, (place, phrase, *_) = self._settled(start), self._known.sightings[obj]
        room = next((at for at in sandbox.story.ancestors(obj) if at in self._known.lit), place)
        if (there := self.walk(start, room)) is None:
            return self.refusal_on_the_way(start, room)
        sandbox.go(there.position)
        return Stop(room, f"take {phrase}", room), sandbox.type(f"take {phrase}")

    @cached_property
    def _ranked(self) -> list[Node]:
        """A position at a question is left out, since it would swallow the commands."""
        nodes = [*self._end_of_route(), *self._progress.nodes.values()]
        nodes = [node for node in nodes if not is_question(node.shell.place)]
        self._sandbox.work += sum(len(node.trail) for node in nodes) / 8
        known, noise = self._known, self._sandbox.stats.noise

        def furthest(node: Node) -> tuple[int, float]:
            """A long way there has used up lamps and set off timers."""
            done = {stop.identity for stop in node.trail if cell_of(stop.fact) not in noise}
            useful = 3 * len(done & known.taught.keys()) + len(done & known.useful.keys())
            return node.shell.score, useful - len(node.trail) / 6

        return sorted(nodes, key=furthest, reverse=True)

    @cached_property
    def _furthest(self) -> Start:
        """One that is cut off from most of the map, or is about to end, would be of little use."""
        graph, sandbox = self._executor.graph, self._sandbox
        for node in self._ranked[:_MOST_DOOMED]:
            sandbox.go((start := self.of(node)).position)
            is_open = 2 * len(graph.distances(start.position.place)) >= len(self._known.lit)
            if is_open and not (start.position.dark or sandbox.is_doomed()):
                return start
        return self.real

    @cached_property
    def _travel_aids(self) -> list[tuple[int, ...]]:
        """The things that can be carried and that the most ways name, as a magic lamp."""
        known = self._known
        named = Counter(w for row in known.ways.values() for _, way in row for w in way.split()[1:])
        seen = ((known.sightings.get(obj), obj) for obj in known.carried)
        uses = [(named[sighting.phrase.split()[-1]], obj) for sighting, obj in seen if sighting]
        return [(obj,) for count, obj in sorted(uses)[-_MOST_AIDS:] if count]

    @cached_property
    def _ends_by_room(self) -> dict[int, list[Start]]:
        rooms: dict[int, list[Node]] = {}
        for node in self._ranked:
            if not node.shell.dark or node.shell.place not in self._known.lit:
                rooms.setdefault(node.shell.place, []).append(node)
        return {
            room: [self.of(nodes[0]), self.of(min(nodes, key=lambda node: len(node.trail)))]
            for room, nodes in rooms.items()
        }

    def _ideas_done(self, node: Node) -> int:
        return sum(stop.identity in self._known.taught for stop in node.trail)

    def _end_of_route(self) -> list[Node]:
        """Just past the best route's last points, short of any ending."""
        tour, sandbox, ends = self._progress.best_tour(), self._sandbox, []
        trail = tour.trail if tour else ()
        sandbox.go(self.real.position)
        for moves, stop in enumerate(trail, 1):
            sandbox.type(stop.command)
            if sandbox.keep().over:
                break
            ends += [Start(sandbox.here, trail[:moves])] * (stop.gain > 0)
        return [self.node(end) for end in ends[-1:]]

    def walk(self, start: Start, room: int) -> Start | None:
        """By the map; failing that, doing on the way what was done when it was first reached."""
        if start.position.place == room:
            return start
        first = self._progress.trails.get((0, room, 0), ())
        for detour in ((), *self._repeats(start, first)):
            end = self._play(start, (*detour, visit(room)))
            if end.position.place == room and not (end.position.dark and room in self._known.lit):
                return end
        return None

    def find_way(self, start: Start, room: int) -> Start | None:
        """Walk there, first trying the exits of rooms from which the map has no way yet."""
        sandbox, reached, places = self._sandbox, [start], {start.position.place}
        for origin in islice(reached, _MOST_UNMAPPED):
            if there := self.walk(origin, room):
                return there
            if self._executor.graph.path(origin.position.place, room):
                continue
            for direction in DIRECTIONS:
                sandbox.go(origin.position)
                sandbox.type(direction)
                if not ((here := sandbox.keep()).over or here.place in places):
                    places.add(here.place)
                    stop = Stop(origin.position.place, direction, here.place)
                    reached.append(Start(here, (*origin.trail, stop)))
        return None

    def fetch(self, start: Start, objects: Sequence[int]) -> Start:
        """Take a thing from where it lies now, or get it as it was first got."""
        if self.has(start, objects):
            return start
        known, story = self._known, self._settled(start).story
        lying = [(obj, at) for obj in objects for at in story.ancestors(obj) if at in known.lit]
        lying = [(obj, start.position.place) for obj in self._carried(start, objects)] or lying
        for obj, room in lying[:2]:
            if there := self.walk(start, room):
                phrase = known.sightings[obj].phrase
                if self.has(end := self._take(there, phrase), objects):
                    return end
                if self.has(end := self._take(self._uncover(there, obj), phrase), objects):
                    return end
        trails = (self._progress.holding.get(obj) for obj in objects)
        for detour in self._repeats(start, min(filter(None, trails), key=len, default=())):
            if self.has(end := self._play(start, detour), objects):
                return end
        return start

    def _uncover(self, start: Start, obj: int) -> Start:
        """Open whatever a thing is in, from the outside in."""
        sandbox, seen, place = self._settled(start), self._known.sightings, start.position.place
        around = takewhile(sandbox.reader.player().__ne__, sandbox.story.ancestors(obj))
        commands = [f"open {seen[each].phrase}" for each in around if each in seen]
        return self._play(start, tuple(Stop(place, command, place) for command in commands[::-1]))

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
            if not is_overloaded(self._sandbox.text.decode("latin-1")):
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
