"""What `findings`, `experiment` and `try_each` answer."""

from typing import Literal, get_args

from lantern.protocol import Move, Record

MAX_EXPERIMENT_COMMANDS = 20
MAX_IDEAS = 50
MAX_IDEA_COMMANDS = 10

Verdict = Literal[
    "points",
    "new room",
    "new thing",
    "changed something",
    "died",
    "no change seen",
    "nothing",
    "not understood",
    "word not known",
    "not at hand",
]
"""A stock reply is "nothing". With "no change seen" there may still have been an effect."""
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""The most telling first."""
WORKED = VERDICTS[:4]


class Remark(Record):
    """A reply that the story's author wrote for the occasion."""

    room: str
    command: str
    reply: str
    worked: bool = False


class RoomFindings(Record):
    """One room. Its description and its remarks are given only if it was asked for by name."""

    name: str
    things: tuple[str, ...] = ()
    ways: dict[str, str] = {}  # noqa: RUF012 - pydantic copies a default
    """Command to the room that it leads to."""
    unexplained: int = 0
    """A count of what the search could make nothing of there."""
    description: str = ""
    remarks: tuple[Remark, ...] = ()


class StudyFindings(Record):
    """The result of `findings`. With a room, it has only that room and the scores."""

    rooms: tuple[RoomFindings, ...]
    best_score: int
    max_score: int | None = None
    opening: str = ""
    route: tuple[str, ...] = ()
    """What the best route does, room by room, less its walking."""
    off_route: tuple[str, ...] = ()
    """The points that have been found and are not on that route, each with the reason."""
    portable: tuple[str, ...] = ()
    """The things that have been carried, those with no known use first."""
    obstacles: tuple[Remark, ...] = ()
    texts: tuple[Remark, ...] = ()
    """Of each, the most promising first."""
    left_out: int = 0
    """How many of a room's replies did not fit."""


class SearchNews(Record):
    """What a call opened, itself or through the search that went on from it."""

    opened_rooms: tuple[str, ...] = ()
    opened_things: tuple[str, ...] = ()
    opened_points: tuple[str, ...] = ()
    is_news: bool = False
    """It reached something that the search had not."""
    best_score: int
    simulated_commands: int = 0


class TriedCommand(Record):
    """One move of an experiment. `move.action` is what was typed for the command."""

    command: str
    move: Move
    verdict: Verdict
    advice: str = ""


class Experiment(SearchNews):
    """The result of `experiment`."""

    start: Move
    """The position that it started from. Its `moves` counts from the real game's beginning."""
    origin: str = ""
    """Which position that is, in words."""
    start_inventory: tuple[str, ...] = ()
    done_before: tuple[str, ...] = ()
    """What was done on the way to the start."""
    problem: str = ""
    """What could not be arranged, or why it ended early."""
    trials: tuple[TriedCommand, ...]
    unplayed: tuple[str, ...] = ()
    end: Move
    """Where `resume` goes on from: after the last command that was survived."""
    description: str
    inventory: tuple[str, ...]
    visible_objects: tuple[str, ...]


class IdeaResult(Record):
    """The most that one idea has done, wherever it has been tried."""

    idea: str
    typed: str
    """The idea in the story's words."""
    verdict: Verdict
    room: str = ""
    reply: str = ""
    points: int = 0
    is_news: bool = False
    """The search had not done this, or had not heard this reply."""
    failed_step: str = ""
    """Of several steps, the first that the story turned down in that try."""


class IdeaBatch(SearchNews):
    """The result of `try_each`."""

    results: tuple[IdeaResult, ...]
    """What worked comes first."""
    earlier: tuple[IdeaResult, ...] = ()
    """Ideas from earlier calls that have worked since."""
    problem: str = ""
    """Which ideas were left out, and why."""
