"""What the search reports to the server. Importing this loads no emulator."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """A command that changes the world, and how."""

    command: str
    text: str
    place: int
    moved: bool
    dark: bool
    gain: int
    died: bool
    over: bool
    gained: int
    lost: int
    destroyed: int
    facts: tuple[int, ...]

    @property
    def room(self) -> int | None:
        return None if self.dark else self.place & 0xFFFF or None


@dataclass(frozen=True)
class Findings:
    """The valid actions of one position."""

    found: tuple[Finding, ...]
    partial: bool
    simulated: int


@dataclass(frozen=True)
class Request:
    """What a rehearsal is asked for."""

    moves: int
    effort: float
    seed: int
    visited: frozenset[int]
    ideas: tuple[tuple[str, ...], ...] = ()
    first: str | None = None
    read_code: bool = False


@dataclass(frozen=True)
class Waypoint:
    """One verified move."""

    command: str
    score: int
    room: int | None
    room_name: str


@dataclass(frozen=True)
class Rehearsed:
    """The best route of a rehearsal."""

    route: tuple[Waypoint, ...]
    fatal: bool
    obstacles: tuple[str, ...]
    simulated: int
    timed_out: bool
