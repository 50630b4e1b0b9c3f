"""What `findings` and `experiment` answer."""

from typing import Literal

from lantern.protocol import Move, Record

MAX_EXPERIMENT_COMMANDS = 20

Verdict = Literal[
    "points", "new room", "new thing", "changed something", "nothing", "word not known", "died"
]


class Remark(Record):
    """A reply that the story's author wrote for the occasion."""

    command: str
    reply: str
    worked: bool = False


class Obstacle(Record):
    """Something that the search met and could make nothing of."""

    kind: Literal["refusal", "person", "text", "unused thing"]
    room: str
    text: str


class RoomFindings(Record):
    """One room. Its description and its remarks are given only if it was asked for by name."""

    name: str
    things: tuple[str, ...] = ()
    ways: dict[str, str] = {}  # noqa: RUF012 - pydantic copies a default
    """Command to the room that it leads to."""
    description: str = ""
    remarks: tuple[Remark, ...] = ()


class StudyFindings(Record):
    """The result of `findings`."""

    rooms: tuple[RoomFindings, ...]
    best_score: int
    """Of the best route so far."""
    max_score: int | None = None
    carried: tuple[str, ...] = ()
    """What the player has in the real game."""
    scored: tuple[str, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    """Of each kind, the most promising first."""
    left_out: str = ""


class Trial(Record):
    """One command of an experiment. `move.action` is what was typed, if it had to be reworded."""

    command: str
    move: Move
    verdict: Verdict
    advice: str = ""


class Experiment(Record):
    """The result of `experiment`."""

    start: Move
    """The position that it started from. Its `moves` counts from the real game's beginning."""
    problem: str = ""
    """What could not be arranged, or why it ended early."""
    trials: tuple[Trial, ...]
    end: Move
    """Where `resume` goes on from: after the last command that was survived."""
    description: str
    inventory: tuple[str, ...]
    visible_objects: tuple[str, ...]
    is_news: bool = False
    """It reached something that the search had not."""
    opened_rooms: tuple[str, ...] = ()
    opened_things: tuple[str, ...] = ()
    opened_points: tuple[str, ...] = ()
    """These three were found by the experiment, or by the search that went on from it."""
    best_score: int
    simulated_commands: int = 0
