"""Playing a plan: a list of steps, with the walks between their rooms found afresh."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache

from lantern.common.replies import is_refusal
from lantern.search.actions.candidates import FIGHTING, MOST_BLOWS
from lantern.search.journal import Journal
from lantern.search.knowledge import Discovery, Knowledge
from lantern.search.simulation.positions import ROOM_BITS, Line, Node, Step, is_question, room_of
from lantern.search.simulation.sandbox import Sandbox

FAR = 99
"""The distance to a room that no known way leads to."""
_LONGEST_WALK, _MOST_KEYS = 60, 6
_MOST_BYTES = 200 * 1024**2
_STEP_WORK, _NODE_WORK = 2.5, 15

_Way = tuple[int, str]
"""A room, and a command that leads out of it."""
_NONE = frozenset[_Way]()


def essential(line: Sequence[Step]) -> Line:
    """A line less its walking. The last step stays, since it says where the line ends."""
    return (*(step for step in line[:-1] if not step.is_walk), *line[-1:])


class Traveller:
    """Remembers each move that it has played, since plans that are alike share most of them."""

    def __init__(self, sandbox: Sandbox, known: Knowledge, journal: Journal, start: Node) -> None:
        self._sandbox, self._known, self._journal, self.start = sandbox, known, journal, start
        self._played: dict[tuple[Node, str], tuple[Node, bool]] = {}
        self._signposts: dict[tuple[int, frozenset[_Way]], dict[int, tuple[int, str]]] = {}
        self._ways_in: dict[int, list[_Way]] = {}
        self._way_count, self._spared = 0, _NONE
        self.blocked: tuple[Node, str] | None = None
        """Where the latest walk first met a way that did not lead where it used to."""
        self.refresh()

    def refresh(self) -> None:
        """Take in any ways that have been found since."""
        ways = [(room, *way) for room, row in self._known.ways.items() for way in row.items()]
        if len(ways) != self._way_count:
            self._way_count, self._ways_in, self._signposts = len(ways), {}, {}
            for room, command, to in sorted(ways, key=lambda way: " " in way[1]):
                self._ways_in.setdefault(to, []).append((room, command))

    def distance(self, origin: int, goal: int) -> int:
        signposts = self._signposts.get((goal, _NONE)) or self._towards(room_of(goal), _NONE)
        return signposts.get(origin & ROOM_BITS, (FAR,))[0]

    def play(self, node: Node, command: str) -> tuple[Node, bool]:
        """Where a command leads, and whether the story turned it down."""
        sandbox = self._sandbox
        sandbox.work += _STEP_WORK
        if (played := self._played.get((node, command))) is None:
            if len(self._played) * len(node.position.snapshot.ram) > _MOST_BYTES:
                self._played.clear()
            child = sandbox.play(node, command)
            sandbox.work += _NODE_WORK
            self._journal.reach(child)
            stays = child.position[1:3] == node.position[1:3]  # the place and the score
            is_refused = stays and (sandbox.rejected(sandbox.text) or _is_refusal(sandbox.text))
            played = self._played[node, command] = child, is_refused
        return played

    def replay(self, commands: Sequence[str]) -> Node:
        node = self.start
        for command in commands:
            node = node if node.position.over else self.play(node, command)[0]
        return node

    def walk(self, node: Node, goal: int) -> Node | None:
        """Go to a place by the shortest known way that is open. Place 0 is anywhere."""
        there = self._walk(node, goal, self._spared)
        return self._walk(node, goal, _NONE) if self._spared and not there else there

    def spare_things(self) -> None:
        """From now on, use a way that names something portable only where no other will do."""
        things = {phrase.split()[-1] for phrase in self._known.carried.values()}
        ways = (way for ways in self._ways_in.values() for way in ways)
        self._spared = frozenset(way for way in ways if things.intersection(way[1].split()))

    def _walk(self, node: Node, goal: int, closed: frozenset[_Way]) -> Node | None:
        self.blocked, keys = None, 0
        for _ in range(_LONGEST_WALK):
            place = node.position.place
            if place == goal or not goal:
                return node
            if node.position.over or is_question(goal) or keys == _MOST_KEYS:
                return None
            if is_question(place):
                node, keys = self.play(node, "")[0], keys + 1
                continue
            if (signpost := self._towards(goal, closed).get(place)) is None:
                return None
            after = self.play(node, signpost[1])[0]
            is_stopped = after.position.over or after.position.place == place
            if is_stopped or self.distance(after.position.place, goal) >= FAR:
                self.blocked = self.blocked or (node, signpost[1])
                closed |= {(place, signpost[1])}
            else:
                node = after
        return None

    def take(self, node: Node, step: Step) -> Node | None:
        """Walk to a step's room and play it. None if the walk fails, or it is fatal or refused."""
        there = node if node.position.place == step.place else self.walk(node, step.place)
        if there is None or there.position.over:
            return None
        after, is_refused = self.play(there, step.command)
        if after.reply != step.reply and not is_refused and step.command.startswith(FIGHTING):
            after = self._fight_on(after) or after
        is_fatal = after.position.over and after.position.score <= there.position.score
        return None if is_fatal or (is_refused and after.reply != step.reply) else after

    def _fight_on(self, node: Node) -> Node | None:
        """Repeat a blow that the dice have made go otherwise, until there is no one to strike."""
        for _ in range(MOST_BLOWS):
            if node.position.over:
                return None
            after, is_refused = self.play(node, node.command)
            if is_refused:
                return node
            node = after
        return None

    def follow(self, node: Node, plan: Sequence[Step]) -> Iterator[Node]:
        """The node after each step of a plan that can be played."""
        for step in plan:
            if after := self.take(node, step):
                yield (node := after)

    def recipe(self, discovery: Discovery, limit: float) -> Line:
        """The steps that a discovery needs, as far as they can be worked out by `limit` work."""
        known = self._known
        if discovery not in known.recipes:
            line = known.discoveries[discovery]
            plan = next((p for p in (essential(line), line) if self._makes(p, discovery)), ())
            for size in (8, 3, 1):
                for at in range(len(plan) - 1 - size, -1, -size):
                    if not self._sandbox.is_within(limit):
                        return plan
                    if self._makes(shorter := plan[:at] + plan[at + size :], discovery):
                        plan = shorter
            known.recipes[discovery] = plan or essential(line)
        return known.recipes[discovery]

    def extend(self, node: Node, discovery: Discovery, limit: float) -> Node | None:
        """Go on from a node to a discovery, by the steps of its recipe that are still to do."""
        if discovery not in self._known.discoveries:
            return None
        *steps, last = self.recipe(discovery, limit)
        done = {step[:2] for step in node.line() if step.command != "wait"}
        for plan in ([step for step in steps if step[:2] not in done], steps):
            for after in self.follow(node, (*plan, last)):
                if self.has_made(after, discovery):
                    return after
        return None

    def arrive(self, node: Node, room: int, limit: float) -> Node | None:
        """Walk to a room. If the way is shut or dark, do what first opened it or lit it."""
        there = self.walk(node, room)
        if there and not there.position.dark:
            return there
        lit = self.extend(node, ("room", room), limit)
        return lit or there or self.extend(node, ("room", -room), limit)

    def first_visit(self, room: int) -> Node:
        """The end of the shortest known line to a room."""
        found = self._known.discoveries
        line = found.get(("room", room)) or found.get(("room", -room), ())
        return [self.start, *self.follow(self.start, line)][-1]

    def fetch(self, node: Node, objects: Sequence[int], limit: float) -> Node | None:
        """Get hold of any one of some objects: from where it lies, or else as it was first got."""
        story = self._sandbox.story
        if any(self.has_made(node, ("thing", obj)) for obj in objects):
            return node
        for obj in objects[:3]:
            self._sandbox.go(node.position)
            self._sandbox.settle()
            rooms = [room for room in story.ancestors(obj) if room in self._known.rooms]
            if rooms and (phrase := self._known.carried.get(obj)):
                after = self.take(node, Step(rooms[0], f"take {phrase}", rooms[0]))
                if after and self.has_made(after, ("thing", obj)):
                    return after
            if after := self.extend(node, ("thing", obj), limit):
                return after
        return None

    def has_made(self, node: Node, discovery: Discovery) -> bool:
        """Whether the move that led to a node made a discovery."""
        kind, number = discovery
        if kind == "thing":
            self._sandbox.go(node.position)
            return number in self._sandbox.held()
        if kind == "reward":
            return bool(node.position.rewards) and self._known.identify(node.step()) == number
        return number == (
            node.position.spot if kind == "room" else hash((node.command, node.reply))
        )

    def _makes(self, plan: Line, discovery: Discovery) -> bool:
        return any(self.has_made(node, discovery) for node in self.follow(self.start, plan))

    def _towards(self, goal: int, closed: frozenset[_Way]) -> dict[int, tuple[int, str]]:
        """For each room, its distance from a goal and the first command of the way there."""
        signposts = self._signposts.get((goal, closed))
        if signposts is None:
            signposts = self._signposts[goal, closed] = {goal: (0, "")}
            queue = deque([goal])
            while queue:
                distance = signposts[to := queue.popleft()][0] + 1
                for room, command in self._ways_in.get(to, ()):
                    if room not in signposts and (room, command) not in closed:
                        signposts[room] = distance, command
                        queue.append(room)
            self._sandbox.work += len(signposts)
        return signposts


@lru_cache(maxsize=1 << 12)
def _is_refusal(text: bytes) -> bool:
    return is_refusal(text[:200].decode("latin-1").lstrip())
