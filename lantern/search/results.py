"""What the search reports to the server. Importing this loads no emulator."""

from dataclasses import dataclass
from typing import NamedTuple

from lantern.engine.turn import GameTurn, Scene
from lantern.study_protocol import Verdict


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
    skills_off: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Waypoint:
    """One verified move."""

    command: str
    score: int
    room: int | None
    room_name: str
    in_vain: bool = False
    """It was refused, or it was a walk that led nowhere."""


class SkillTally(NamedTuple):
    """What a skill has found, in the units of `novelty.VALUE`, and the work that it has cost."""

    name: str
    found: int
    work: int


@dataclass(frozen=True)
class Rehearsed:
    """The best route of a rehearsal."""

    route: tuple[Waypoint, ...]
    fatal: bool
    obstacles: tuple[str, ...]
    simulated: int
    timed_out: bool
    afterwards: tuple[Waypoint, ...] = ()
    crashed: bool = False
    tally: tuple[SkillTally, ...] = ()
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExperimentRequest:
    """What an experiment is asked for."""

    commands: tuple[str, ...]
    room: str | None = None
    carrying: tuple[str, ...] = ()
    resume: bool = False
    stops_at_failure: bool = True


class Attempt(NamedTuple):
    """What the search made of one move of an experiment."""

    command: str
    typed: str
    verdict: Verdict | None = None
    """None if the sandbox could not follow it: in a menu, or at or past a death."""
    advice: str = ""


@dataclass(frozen=True)
class ExperimentResult:
    """An experiment. `turns` has its start, and then one for each attempt."""

    origin: str
    moves_before: int
    """The real game's moves, and those on the way to the start."""
    done_before: tuple[str, ...]
    first_scene: Scene
    turns: tuple[GameTurn, ...]
    attempts: tuple[Attempt, ...]
    survived: int
    """How many of the attempts lie before the position to resume from."""
    scene: Scene
    nouns: tuple[str, ...]
    problem: str
    unplayed: tuple[str, ...]
    line: tuple[str, ...]
    """The commands from the real position to where `resume` goes on."""
    rooms_known: frozenset[int] = frozenset()
