"""Routing, part one: playing a plan, with the walks between its stops worked out on the way."""

import re
from typing import NamedTuple

from lantern.common.game_commands import is_fair
from lantern.common.replies import is_overloaded
from lantern.search.context import SearchContext
from lantern.search.simulation.memory_diff import holds
from lantern.search.simulation.positions import Position
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import ANYWHERE, THE_END, VISIT, Plan, Reward, Stop
from lantern.search.state.room_graph import RoomGraph, Way, lacks_its_thing

_MOVE_WORK = 35
_REPEATS, _WAITS, _DETOURS = 5, 15, 8
_FUSABLE = re.compile(r"(take|drop|put) ([\w -]+?)( (?:in|on) [\w -]+)?")
_MOST_FUSED = 5


class PlayedStop(NamedTuple):
    """One move, and where it led."""

    stop: Stop
    position: Position
    rewards: tuple[Reward, ...]


class Execution(NamedTuple):
    """A plan as played: the stops that worked, and how many moves had been made after each."""

    plan: Plan
    ends: tuple[int, ...]
    steps: tuple[PlayedStop, ...]

    @property
    def rewards(self) -> frozenset[Reward]:
        return frozenset(reward for step in self.steps for reward in step.rewards)

    @property
    def trail(self) -> Plan:
        return tuple(step.stop for step in self.steps)


NOTHING_YET = Execution((), (), ())


class Executor:
    """A stop that fails is left out, with the walk to it, and costs no move."""

    def __init__(self, context: SearchContext, knowledge: Knowledge) -> None:
        self.sandbox, self.graph = context.sandbox, RoomGraph(knowledge)
        self._longest = context.sandbox.reader.longest_command
        self._steps: list[PlayedStop] = []
        self._refusal: Stop | None = None

    def score(self, run: Execution) -> int:
        return (run.steps[-1].position if run.steps else self.sandbox.start).score

    def play(
        self, plan: Plan, like: Execution = NOTHING_YET, limit: int = 1000, must_score: bool = False
    ) -> Execution:
        """Play a plan, starting after whatever it has in common with an earlier run.

        With `must_score`, it ends at the first stop that fails to bring its points.
        """
        same = 0
        while same < min(len(plan), len(like.plan)) and plan[same] == like.plan[same]:
            same += 1
        while (same and _fuse(plan[same - 1 : same + 1])) or (
            0 < same < len(like.ends) and (like.ends[same - 1] == like.ends[same])
        ):
            same -= 1
        done, ends = list(plan[:same]), list(like.ends[:same])
        self._steps = list(like.steps[: ends[-1] if ends else 0])
        self._back_to(len(self._steps))
        self.sandbox.spend(20)
        index = same
        while index < len(plan) and not self.sandbox.here.over and len(self._steps) < limit:
            mark = len(self._steps)
            count = self._make(plan[index : index + _MOST_FUSED])
            if not count and self._is_overloaded(plan[index]):
                count = self._make_lighter(plan[index], _spare(done, plan[index:]))
            if count:
                done += plan[index : index + count]
                ends += [len(self._steps)] * count
            else:
                self._back_to(mark)
                if must_score and plan[index].gain > 0:
                    break
            index += count or 1
        return Execution(tuple(done), tuple(ends), tuple(self._steps))

    def _make(self, stops: Plan) -> int:
        """Make the first stop, and any that one command can make with it. Returns how many."""
        stop = stops[0]
        if stop.fact and stop.gain <= 0 and not stop.moves and self._holds(stop):
            return 0
        if stop.place != ANYWHERE and not self._travel(stop.place):
            return 0
        if stop.command == VISIT:
            return 1
        mark = len(self._steps)
        for count in range(len(stops), 1, -1):
            if (command := _fuse(stops[:count])) and self._make_together(command, stops[:count]):
                return count
        heard = None
        for _ in range(_WAITS if stop.command == "wait" else _REPEATS):
            before = self.sandbox.here
            if not self._move(stop):
                break
            if self._worked(stop, before):
                return 1
            same_reply = self.sandbox.text == heard and stop.command != "wait"
            is_rejected = stop.command != "wait" and self.sandbox.rejected(self.sandbox.text)
            if same_reply or is_rejected or self.sandbox.here.place != before.place:
                break
            heard = self.sandbox.text
        self._back_to(mark)
        self._refusal = stop
        return 0

    def _is_overloaded(self, stop: Stop) -> bool:
        there = stop.place == self.sandbox.here.place and stop.command.startswith("take ")
        return (
            there and self._refusal is stop and is_overloaded(self.sandbox.text.decode("latin-1"))
        )

    def _make_lighter(self, stop: Stop, spare: list[Stop]) -> int:
        """Drop things that the plan has no more use for, until something can be picked up."""
        for taken in [taken for taken in spare if self._holds(taken)][:3]:
            self._move(Stop(stop.place, taken.command.replace("take", "drop", 1), stop.place))
            if self._make((stop,)):
                return 1
        return 0

    def _make_together(self, command: str, stops: Plan) -> bool:
        if len(command) > self._longest:
            return False
        mark = len(self._steps)
        if self._move(stops[-1]._replace(command=command)) and all(map(self._holds, stops)):
            if self._steps[-1].rewards:
                rewards = tuple(stop.reward for stop in stops if stop.gain > 0)
                self._steps[-1] = self._steps[-1]._replace(rewards=rewards)
            return True
        self._back_to(mark)
        return False

    def _worked(self, stop: Stop, before: Position) -> bool:
        here = self.sandbox.here
        if stop.gain > 0 and here.score > before.score:
            return True
        if stop.moves:
            return here.place == stop.to
        return self._holds(stop) if stop.fact else stop.gain <= 0

    def _holds(self, stop: Stop) -> bool:
        return holds(stop.fact, self.sandbox.here.snapshot.ram)

    def _travel(self, goal: int) -> bool:
        """Walk to a place. When a way proves shut, plan the whole walk again without it."""
        start, mark = self.sandbox.here.place, len(self._steps)
        shut: frozenset[Way] = frozenset()
        for _ in range(_DETOURS):
            path = self._path(start, goal, shut)
            if path is None:
                return False
            walked = 0
            for way, step in zip(path, self._steps[mark:], strict=False):
                if way != (step.stop.place, step.stop.to, step.stop.command):
                    break
                walked += 1
            self._back_to(mark + walked)
            blocked = next((way for way in path[walked:] if not self._take(way)), None)
            if blocked is None:
                return True
            fails_anywhere = blocked[2] == "wait" or lacks_its_thing(blocked[2], self.sandbox.text)
            shut |= self.graph.ways_by(blocked[2]) if fails_anywhere else {blocked}
            self.sandbox.spend(40)
        return False

    def _path(self, start: int, goal: int, shut: frozenset[Way]) -> list[Way] | None:
        return self.graph.path(start, goal, shut)

    def _take(self, way: Way) -> bool:
        place, to, command = way
        mark = len(self._steps)
        for _ in range(_WAITS if command == "wait" else 1):
            if not self._move(Stop(place, command, to)) or self.sandbox.here.place != place:
                break
        if self.sandbox.here.place == to and not self.sandbox.here.over:
            return True
        self._back_to(mark)
        return False

    def _move(self, stop: Stop) -> bool:
        """Play one command. An ending, or a death, is allowed only if it brings points."""
        sandbox = self.sandbox
        before = sandbox.here
        sandbox.spend(_MOVE_WORK)
        sandbox.type(stop.command)
        here = sandbox.keep()
        gain = here.score - before.score
        if here.over and not (stop.to == THE_END and gain > 0):
            sandbox.go(before)
            return False
        to = THE_END if here.over else here.place
        made = stop._replace(place=before.place, to=to, gain=gain)
        if stop.fact and not self._holds(stop):
            made = made._replace(fact=0)
        self._steps.append(PlayedStop(made, here, (made.reward,) if gain > 0 else ()))
        return True

    def _back_to(self, moves: int) -> None:
        del self._steps[moves:]
        position = self._steps[-1].position if self._steps else self.sandbox.start
        if position is not self.sandbox.here:
            self.sandbox.go(position)


def _spare(done: list[Stop], to_do: Plan) -> list[Stop]:
    """The stops that took things which no later stop names, and none has switched on or worn."""
    needing = (*to_do, *(stop for stop in done if stop.portable))
    named = {word for stop in needing for word in stop.command.split()[1:]}
    takes = (stop for stop in done if stop.command.startswith("take ") and stop.fact)
    return [stop for stop in takes if stop.command.split()[-1] not in named]


def _fuse(stops: Plan) -> str | None:
    """One command for several stops, as in "put egg and jewel in case", if there is one."""
    if len(stops) < 2 or any(s.place != stops[0].place or not s.fact or s.moves for s in stops):
        return None
    parts = [match for stop in stops if (match := _FUSABLE.fullmatch(stop.command))]
    if len(parts) < len(stops) or len({part.group(1, 3) for part in parts}) > 1:
        return None
    if len({part[2] for part in parts}) < len(parts):
        return None
    if any(part[2].startswith("off ") or " from " in part[2] for part in parts):
        return None
    command = f"{parts[0][1]} {' and '.join(part[2] for part in parts)}{parts[0][3] or ''}"
    return command if is_fair(command) else None  # "take shirt and tie" reads as two commands
