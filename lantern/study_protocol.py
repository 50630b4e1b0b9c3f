"""What `findings`, `experiment` and `try_each` answer."""

from typing import Literal, get_args

from lantern.protocol import Move, Record

MAX_EXPERIMENT_COMMANDS = 120
MAX_IDEAS = 50
MAX_IDEA_COMMANDS = 10

Start = Literal["best", "now", "last"]
"""The end of the best route, the real position, or where the last experiment ended."""
Verdict = Literal["points", "new room", "new thing", "died", ""]
"""A verdict is true or absent. Without one, the story's reply speaks for itself."""
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class Remark(Record):
    """A reply that the story's author wrote for the occasion."""

    room: str
    command: str
    reply: str
    worked: bool = False


class RoomFindings(Record):
    """One room. Its description, remarks and scene are given only if it is shown in full."""

    name: str
    things: tuple[str, ...] = ()
    ways: dict[str, str] = {}  # noqa: RUF012 - pydantic copies a default
    """For each command, the room that it leads to."""
    description: str = ""
    remarks: tuple[Remark, ...] = ()
    scene: tuple[tuple[int, str], ...] = ()
    """What happened while waiting there, in order, each with the number of its move."""
    left_out: int = 0
    """How many more remarks there are."""


class StudyFindings(Record):
    """The result of `findings`. If a room was asked for, `rooms` has only that one."""

    rooms: tuple[RoomFindings, ...]
    best_score: int
    max_score: int | None = None
    moves: int
    """The moves that a route may take."""
    route_moves: int
    route: tuple[str, ...] = ()
    """What the best route does, room by room, less its walking."""
    route_end: str = ""
    """The room in which it ends."""
    off_route: tuple[str, ...] = ()
    """The points that have been found and are not on that route, each with the reason."""
    opening: str = ""
    portable: tuple[str, ...] = ()
    """The things that have been carried, each with where it was first seen."""


class SearchNews(Record):
    """What a call opened, by itself or through the search that went on from it."""

    opened_rooms: tuple[str, ...] = ()
    opened_things: tuple[str, ...] = ()
    opened_points: tuple[str, ...] = ()
    is_news: bool = False
    """It reached something that the search had not."""
    best_score: int = 0
    route_moves: int = 0
    simulated_commands: int = 0
    problem: str = ""
    """What was left out or could not be arranged, or why an experiment ended early."""


class TriedCommand(Record):
    """One command of an experiment. `move.action` is what was typed for it."""

    command: str
    move: Move
    verdict: Verdict = ""
    moves: int = 1
    """How many moves it took. A walk may take several."""
    advice: str = ""


class Experiment(SearchNews):
    """The result of `experiment`."""

    start: Move
    """The position that it started from. Its `moves` counts from the real game's beginning, and
    its `text` is the end of the last reply on the way there."""
    origin: str = ""
    """Which position that is, in words."""
    start_inventory: tuple[str, ...] | None = None
    trials: tuple[TriedCommand, ...]
    unplayed: tuple[str, ...] = ()
    end: Move
    """Where the next experiment can go on from: after the last command that was survived."""
    description: str
    inventory: tuple[str, ...] | None
    """None if the story would not say, as when it is waiting for an answer."""
    line: tuple[str, ...] = ()
    """Every command from the real position to `end`."""


class IdeaResult(Record):
    """What the story said to one idea, where it did the most."""

    idea: str
    typed: str
    """The idea in the story's words."""
    verdict: Verdict = ""
    room: str = ""
    reply: str = ""
    """The reply to its last step. It is empty if the idea has not been tried yet."""
    is_stock: bool = False
    """The story gives this reply to many commands."""
    points: int = 0
    failed_step: str = ""
    failed_reply: str = ""
    """Of several steps, the first that the story turned down, and its words."""
    advice: str = ""


class IdeaBatch(SearchNews):
    """The result of `try_each`."""

    results: tuple[IdeaResult, ...]
    """What worked comes first. An idea appears twice if it had two different replies."""
    earlier: tuple[IdeaResult, ...] = ()
    """Ideas from earlier calls that have worked since."""
