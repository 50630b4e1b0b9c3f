"""What a trial was asked to be, and what it turned out to be."""

import hashlib
from typing import Literal

from pydantic import ConfigDict

from lantern.protocol import Lookahead, Move, Record

REFERENCE = "Lantern reference"
"""The entrant that `--reference` adds."""

Outcome = Literal[
    "finished",
    "model_lost",  # played to the end, but partly without the model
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
]


class Stored(Record):
    """A record in a results file. A misspelt key is an error rather than a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Entrant(Stored):
    """A submission and the settings asked of it. None leaves the choice to the submission."""

    name: str
    code: str
    """A hash of the submission's source."""
    policy: str | None = None
    lookahead: Lookahead | None = None
    effort: float | None = None
    model: str | None = None
    """For a Lantern, None means that it is given no model."""
    model_settings: str | None = None
    """A hash of the caps on the model and of its address, which may hold a password."""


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


class Account(Stored):
    """How the run was played, by the submission's own trace and server. None is unknown."""

    policy: str | None = None
    lookahead: Lookahead | None = None
    model: str | None = None
    simulated_commands: int | None = None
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
