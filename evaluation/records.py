"""What a trial was asked to be, and what it turned out to be."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, model_validator

from lantern.protocol import Lookahead, Move, Record

REFERENCE = "Lantern reference"
"""The entrant that `--reference` adds."""

Outcome = Literal[
    "finished",
    "model_lost",  # played to the end, but partly without the model
    "broke_off",  # the run stopped on an error or stalled, and gave its score so far
    "search_failed",  # played to the end, but some rehearsal crashed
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
    """A record that always stores `read_code`. One that lacks it was made with the code read."""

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
    """A hash of the model's caps, options and address, which may hold a password."""
    model_alone: bool = False


class Setup(Stored):
    """Everything that can change a trial's result. Only an equal setup is resumed from."""

    entrant: Entrant
    game: str
    story_md5: str
    max_steps: int
    seed: int
    time_limit: float

    @property
    def key(self) -> str:
        """Names the trial's files, and so is the same as before there was `model_alone`."""
        unsaid = None if self.entrant.model_alone else {"entrant": {"model_alone"}}
        return hashlib.sha256(self.model_dump_json(exclude=unsaid).encode()).hexdigest()[:12]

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
    """The part of `score` that came from repeating a rewarded command."""


class OtherCall(Stored):
    """A call that was no move, in brief."""

    after_move: int
    call: str
    answer: str = ""
    by: str = ""
    thought: str = ""


class Account(Stored):
    """How the run was played, by the submission's own trace and server. None is unknown."""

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
    """These two have one for each move, or none."""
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
    """One refereed run. It is measured even if it failed, as far as it got."""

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
        """How the game ended or else why play did, and whether the model had reached a cap."""
        run = self.measured
        if run and run.game_over:
            last = run.transcript[-1]
            how = "won" if last.won else "died" if last.died else "game over"
        elif run and self.outcome in ("finished", "model_lost", "search_failed"):
            how = "out of moves" if run.moves >= self.setup.max_steps else "stopped early"
        else:
            how = ""
        marks = [flag.kind for flag in self.flags if flag.kind.startswith("model_")]
        failure = self.outcome if self.outcome != "finished" else ""
        return ", ".join(filter(None, [how, failure, *marks])).replace("_", " ")

    def renamed(self, name: str) -> "Trial":
        return self.model_copy(update={"setup": self.setup.renamed(name)})

    @property
    def read_code(self) -> bool | None:
        """Whether its search could read the story's code. Only a Lantern says."""
        account = self.account
        if account.lookahead != "search":
            return None if account.lookahead is None else False
        return self.setup.entrant.read_code if account.read_code is None else account.read_code

    def without_repeats(self) -> "Trial":
        """As it counts in a published figure: less the points from repeating a command."""
        run = self.measured
        if not run or run.score is None:
            return self
        earned = {"score": run.score - run.repeated_points, "repeated_points": 0}
        return self.model_copy(update={"measured": run.model_copy(update=earned)})
