"""What a trial was asked to be, and what it turned out to be."""

import hashlib
from typing import Literal

from pydantic import ConfigDict, model_validator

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
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]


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
    """One for each move, or none."""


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
