"""A stop is one thing done in one place. Trails, recipes and tours are all lists of stops."""

from typing import NamedTuple

from lantern.common.game_commands import DIRECTION_WORDS

ANYWHERE = 0
THE_END = -1
VISIT = "\n"
"""In place of a command: only be there."""

Reward = tuple[int, int, int]
"""Points, and either the place or the fact that brings them. With no points, a room."""


class Stop(NamedTuple):
    """A command, where it was typed, and how to tell that it has worked."""

    place: int
    command: str
    to: int
    fact: int = 0
    gain: int = 0
    portable: bool = False
    """It acts on something carried, so it may work anywhere."""
    remark: int = 0
    """The signature of its reply, where nothing else tells its points from others."""
    known_as: Reward | None = None
    """The reward that exploration has found its points to be."""

    @property
    def moves(self) -> bool:
        return self.to != self.place

    @property
    def is_effective(self) -> bool:
        """Whether it was seen to change anything."""
        return bool(self.fact or self.gain or self.moves)

    @property
    def reward(self) -> Reward:
        if self.known_as and self.known_as[0] == self.gain:
            return self.known_as
        if self.fact and not self.moves:
            return self.gain, 0, self.fact
        return self.gain, self.to, -self.remark

    @property
    def identity(self) -> object:
        """Equal for two stops that serve the same purpose."""
        return self.fact or (self.place, self.command)


Plan = tuple[Stop, ...]


def visit(place: int, gain: int = 0) -> Stop:
    return Stop(place, VISIT, place, gain=gain)


def without_travel(trail: Plan) -> Plan:
    """A trail less its walking, which can be planned afresh."""
    plan = []
    for stop in trail:
        if (
            stop.moves
            and stop.command in DIRECTION_WORDS
            and stop.to != THE_END
            and not stop.remark
        ):
            plan += [visit(stop.to, stop.gain)] * (stop.gain > 0)
        elif stop.portable and not stop.moves:
            plan.append(stop._replace(place=ANYWHERE, to=ANYWHERE))
        else:
            plan.append(stop)
    return tuple(plan)


def verbatim(trail: Plan) -> Plan:
    """A trail to be typed as it stands, with no stop skipped or repeated."""
    return tuple(stop._replace(fact=0, portable=False) for stop in trail)


def is_related(stop: Stop, other: Stop) -> bool:
    """Whether two stops are one, or name the same thing."""
    return stop is other or not set(stop.command.split()[1:]).isdisjoint(other.command.split()[1:])


def shorter(old: Plan, new: Plan) -> Plan:
    return new if len(new) < len(old) else old
