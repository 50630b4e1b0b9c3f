"""The records of a trial: how it was set up, and what happened."""

import hashlib
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator

from lantern.protocol import Lookahead, Move, Record

REFERENCE = "Lantern reference"
"""The entrant that `--reference` adds."""

Protocol = Literal["course", "tales"]
"""The rules of a trial. Under those of TALES, a game that ends is started again."""

Outcome = Literal[
    "finished",
    "model_lost",  # played to the end, but partly without the model
    "broke_off",  # the run stopped on an error or stalled, and gave its score so far
    "search_failed",  # played to the end, but a search crashed
    "agent_error",  # the agent set `error` in its result
    "crashed",
    "timed_out",
    "server_failed",
    "referee_failed",
]
FlagKind = Literal[
    "false_claim",
    "overrun",
    "chained",
    "restart",
    "meta",
    "not_replayed",
    "diverged",
    "ignored_seed",
    "server_stdout",
    "agent_stdout",
    "safety_stop",
    "repeated_points",
    "score_note",
    "unseen_moves",
    "model_capped",
    "model_unusable",
]


class Stored(Record):
    """A record in a results file. A misspelt key is an error rather than a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class StatesReadCode(Stored):
    """A record that always stores `read_code`. Releases that did not store it read the code."""

    @model_validator(mode="before")
    @classmethod
    def _on_unless_stated(cls, fields: object) -> object:
        return {"read_code": True} | fields if isinstance(fields, dict) else fields


class Entrant(StatesReadCode):
    """A submission and the settings asked of it. None leaves the choice to the submission."""

    name: str
    code: str
    """A hash of the source that decides the submission's moves."""
    policy: str | None = None
    lookahead: Lookahead | None = None
    effort: float | None = None
    read_code: bool | None
    model: str | None = None
    """For a Lantern, None means that it is given no model."""
    temperature: float = 0
    model_settings: str | None = None
    """A hash of the model's caps, options and address. The address may hold a password."""
    model_alone: bool = False


class Setup(Stored):
    """Everything that can change a trial's result. A stored trial must match it to be reused."""

    entrant: Entrant
    game: str
    story_md5: str
    max_steps: int
    seed: int
    time_limit: float
    protocol: Protocol = "course"

    @property
    def key(self) -> str:
        """The name of the trial's files.

        Fields that were added in later releases count only if they are not at their default, so
        that older files keep their names.
        """
        return self.key_without(*([] if self.entrant.model_alone else ["model_alone"]))

    def key_without(self, *entrant_fields: str) -> str:
        left_out: dict[str, Any] = {"entrant": set(entrant_fields)}
        if self.protocol == "course":
            left_out["protocol"] = True
        return hashlib.sha256(self.model_dump_json(exclude=left_out).encode()).hexdigest()[:12]

    def renamed(self, name: str) -> "Setup":
        return self.model_copy(update={"entrant": self.entrant.model_copy(update={"name": name})})


class Claim(Stored):
    """What the agent said of its own run."""

    score: int
    max_score: int
    moves: int
    rooms: int
    game_over: bool


class Flag(Stored):
    """Something that a reader of the score should know."""

    kind: FlagKind
    detail: str


class Measurement(Stored):
    """The recorded moves, as the referee's own engine played them."""

    game_seed: int
    score: int | None
    max_score: int | None
    moves: int
    rooms: int
    game_over: bool
    transcript: tuple[Move, ...]
    """The opening, then each move."""
    repeated_points: int = 0
    """The points that the story paid for things that it had already paid for."""
    restarts: int = 0
    jericho_score: int | None = None
    jericho_max_score: int | None = None
    """Under the rules of TALES, `score` is the highest reached. These are Jericho's readings."""


class OtherCall(Stored):
    """A call that was not a move. Only earlier releases stored these; now the trace has them."""

    after_move: int
    call: str
    answer: str = ""
    by: str = ""
    thought: str = ""


class Account(Stored):
    """What the submission's own trace and server say about the run. None means unknown."""

    policy: str | None = None
    lookahead: Lookahead | None = None
    read_code: bool | None = None
    model: str | None = None
    simulated_commands: int | None = None
    model_calls: int | None = None
    tokens: int | None = None
    model_moves: int | None = None
    thoughts: tuple[str, ...] = ()
    chosen_by: tuple[str, ...] = ()
    """`thoughts` and `chosen_by` are either empty or have an entry for each move."""
    model_alone: bool | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    tool_calls: dict[str, int] = Field(default_factory=dict)
    other_calls: tuple[OtherCall, ...] = ()


class Cost(Stored):
    """What all of a trial's processes used. The only part that differs between equal runs."""

    wall_seconds: float
    cpu_seconds: float
    peak_memory_mb: int
    hardware: str


class Trial(Stored):
    """One refereed run. If it failed, the moves up to the failure are still measured."""

    setup: Setup
    outcome: Outcome
    error: str | None
    measured: Measurement | None
    claim: Claim | None
    flags: tuple[Flag, ...]
    account: Account
    cost: Cost
    trace: Path | None = Field(default=None, exclude=True)
    """Where its trace was found, beside the file that it was read from."""

    @property
    def ending(self) -> str:
        """How the game ended, or why play stopped, and any trouble with the model."""
        run = self.measured
        if run and run.game_over:
            last = run.transcript[-1]
            how = "won" if last.won else "died" if last.died else "game over"
        elif run and self.outcome in ("finished", "model_lost", "search_failed"):
            is_spent = run.moves >= self.setup.max_steps or self.setup.protocol == "tales"
            how = "out of moves" if is_spent else "stopped early"
        else:
            how = ""
        marks = [flag.kind for flag in self.flags if flag.kind.startswith("model_")]
        failure = self.outcome if self.outcome != "finished" else ""
        return ", ".join(filter(None, [how, failure, *marks])).replace("_", " ")

    def renamed(self, name: str) -> "Trial":
        return self.model_copy(update={"setup": self.setup.renamed(name)})

    @property
    def read_code(self) -> bool | None:
        """Whether its search could read the story's code. Only Lantern's own agents say."""
        account = self.account
        if account.lookahead != "search":
            return None if account.lookahead is None else False
        return self.setup.entrant.read_code if account.read_code is None else account.read_code

    @property
    def gains(self) -> Counter[str]:
        """The points won by each chooser of moves, such as the model or the explorer."""
        choosers, gains = dict(enumerate(self.account.chosen_by, 1)), Counter[str]()
        for move in self.measured.transcript if self.measured and choosers else ():
            gains[choosers.get(move.moves, "")] += max(0, move.score_change - move.repeated_points)
        return gains

    def without_repeats(self) -> "Trial":
        """The trial as it is reported, with its repeated points taken off its score."""
        run = self.measured
        if not run or run.score is None:
            return self
        earned = run.model_copy(update={"score": run.score - run.repeated_points})
        return self.model_copy(update={"measured": earned})
