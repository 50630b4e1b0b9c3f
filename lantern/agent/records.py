"""What a run yields, and a trace stores: a `Header`, a `Step` for each turn, a `Summary`."""

from typing import Literal

from pydantic import Field, JsonValue

from lantern.llm.advisor import ModelCall, ModelState, Usage
from lantern.llm.model import Notice
from lantern.protocol import Lookahead, Move, Record

TRACE_FORMAT = 1

StopReason = Literal["won", "game_over", "out_of_moves", "stopped", "stalled", "no_model", "error"]


class Header(Record):
    """Exactly what ran."""

    type: Literal["header"] = "header"
    format: int = TRACE_FORMAT
    lantern: str
    game: str
    story_md5: str
    game_seed: int
    seed: int
    policy: str
    lookahead: Lookahead
    effort: float
    read_code: bool = True
    """Whether the search might read the story's code. In traces that do not say, it did."""
    model: str | None
    model_alone: bool = False
    """The policy had no help from the explorer or the search."""
    max_calls: int | None = None
    max_tokens: int | None = None
    """The caps on the model."""
    max_moves: int
    max_score: int | None
    opening: Move
    """The first position. Its `typed` holds the keys pressed to get past a title page."""
    earlier: tuple[Move, ...] = ()
    """The moves played after the opening and before the agent took the game over."""
    inventory: tuple[str, ...] = ()
    old_turns: int | None = None
    """How many turns, counting the opening, were typed by the rules of Lantern 0.3.0. Files of
    that release and earlier ones have None here, which means every turn."""


class Decision(Record):
    """What a policy wants done next: one tool call, and why."""

    thought: str
    tool: str = "play_action"
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    by: str
    """Who chose: `model`, `rehearsal` (the search), `player` (a person) or a policy's name."""
    refusal: str = ""
    """If set, nothing is called, and this correction is the observation."""
    refusal_kind: Literal["", "not_run", "unusable_reply", "no_reply"] = ""
    """`not_run`: the call broke a rule, or the tool declined it. `unusable_reply`: the model's
    reply held no call. `no_reply`: the model's server gave none. Older traces leave it empty."""
    answer: str = ""
    """If set, nothing is called, and this is the observation. The agent's own tools use it."""
    accepts_leg: bool = False
    """The model accepted part of a route that it was offered. Only older traces have this."""
    overruled: str = ""
    """Why this is played in place of the model's own move. Only older traces have one."""
    goal: str = ""
    phase: Literal["play", "study"] = "play"
    """A step of the study happens in a copy of the game, and spends no move."""
    details: dict[str, JsonValue] = Field(default_factory=dict)
    """The policy's own workings."""

    @property
    def chooser(self) -> str:
        """Who chose, as it is shown to a reader. Traces store the search as `rehearsal`."""
        return "search" if self.by == "rehearsal" else self.by

    @property
    def action(self) -> str | None:
        """The command to be played, or None if this decision is not a move."""
        action = self.arguments.get("action")
        is_move = self.tool == "play_action" and not self.refusal
        return action if is_move and isinstance(action, str) else None


class RehearsalRecord(Record):
    """One call of `rehearse`, in brief."""

    budget: float
    ideas: tuple[str, ...] = ()
    first: str | None = None
    score: int
    moves: int
    new_rooms: int
    simulated_commands: int
    timed_out: bool = False
    left_out: tuple[str, ...] = ()
    skills: JsonValue = None
    """Only older traces have this."""


class Step(Decision):
    """A decision, and what came of it."""

    type: Literal["step"] = "step"
    observation: str
    move: Move | None = None
    """The move played. None for a look-up, a peek or a refusal."""
    practice_move: Move | None = None
    """In a study, the move played in the practice copy. `move` is then None."""
    is_news: bool = False
    """In a study, the call reached something that the search had not."""
    best_score: int | None = None
    """In a study, the score of the best route after the call."""
    experiment: JsonValue = None
    ideas: JsonValue = None
    """The details of a study's call. Only older traces have them; `observation` has their text."""
    inventory: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    simulated_commands: int = 0
    """How many commands have been simulated in the whole game so far."""
    model_calls: tuple[ModelCall, ...] = ()
    rehearsals: tuple[RehearsalRecord, ...] = ()
    notices: tuple[Notice, ...] = ()
    """News about the model since the last step, such as a retry or its loss."""
    notice: str = ""
    """The same news as text, without the retries. Older traces have only this."""

    @property
    def is_restart(self) -> bool:
        """Whether the game began again here. Only the policy `plain` ever restarts a game."""
        return self.tool == "new_game" and not self.refusal


class Share(Record):
    """The moves that one player chose in a run, and the points that those moves earned."""

    moves: int = 0
    points: int = 0


class Summary(Record):
    """How a run ended."""

    type: Literal["end"] = "end"
    stop_reason: StopReason
    error: str = ""
    error_kind: Literal["", "server_lost", "refused", "bug"] = ""
    """`server_lost`: the game's server died or fell silent. `refused`: Lantern declined to go on,
    and `error` says why. `bug`: any other exception."""
    score: int | None
    """What the story states at the end. `result` leaves out the repeated points."""
    highest_score: int | None = None
    """The highest score at any point in the run, without repeated points."""
    restarts: int = 0
    max_score: int | None
    moves: int
    rooms: tuple[str, ...]
    """In order of discovery. Rooms that share a name are numbered: `Maze`, `Maze (2)`."""
    policy: str
    lookahead: Lookahead
    simulated_commands: int
    rehearsal_timed_out: bool = False
    """The search ran into its time limit, so a repeat of this run may differ."""
    failed_rehearsals: int = 0
    """How many calls of the search crashed."""
    repeated_points: int = 0
    """The part of `score` that came from repeating a rewarded command: a bug in the story."""
    read_code: bool = True
    warnings: tuple[str, ...] = ()
    """Whatever a reader of the score must be told, as sentences."""
    model: str | None
    model_alone: bool = False
    model_state: ModelState
    model_problem: str = ""
    model_moves: int
    """How many of the moves the model chose."""
    chosen_by: dict[str, Share] = Field(default_factory=dict)
    """Who chose the moves and earned the points: `model`, `explorer`, `search` or a policy."""
    usage: Usage
    seconds: float
    report: dict[str, JsonValue] = Field(default_factory=dict)
    """Whatever the policy chose to report, such as what it learned."""

    @property
    def result(self) -> int | None:
        """The score to report, in which each reward counts once."""
        return None if self.score is None else self.score - self.repeated_points

    @property
    def ending(self) -> str:
        """The stop reason, or "cornered" if the run stopped itself to keep its points."""
        rehearsal = self.report.get("rehearsal")
        is_cornered = isinstance(rehearsal, dict) and rehearsal.get("stopped_to_keep_points")
        return "cornered" if is_cornered else self.stop_reason


Event = Header | Step | Summary
