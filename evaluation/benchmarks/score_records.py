"""The committed scores: Lantern's trials in brief, and the published figures."""

import csv
from collections.abc import Iterable
from pathlib import Path

from evaluation.records import FlagKind, Outcome, Setup, StatesReadCode, Trial
from evaluation.storage import Format
from lantern.protocol import Lookahead
from lantern.settings import PROJECT_DIR

RESULTS = PROJECT_DIR / "evaluation" / "results"


class Score(StatesReadCode):
    """One refereed trial, without its transcript or anything that names a machine."""

    game: str
    policy: str
    lookahead: Lookahead
    effort: float
    """1 below look-ahead `search`, where it has no effect."""
    read_code: bool
    model: str | None
    temperature: float = 0
    model_alone: bool = False
    max_steps: int
    seed: int
    game_seed: int | None
    outcome: Outcome
    score: int | None
    repeated_points: int = 0
    max_score: int | None
    moves: int | None
    rooms: int | None
    model_moves: int | None = None
    simulated_commands: int | None
    wall_seconds: float
    cpu_seconds: float
    peak_memory_mb: int
    hardware: str
    code: str
    flags: tuple[FlagKind, ...] = ()

    @property
    def points(self) -> int | None:
        """What counts in a published figure: the score, less what came from repeating a command."""
        return None if self.score is None else self.score - self.repeated_points

    @property
    def used_code(self) -> bool:
        """Below look-ahead `search`, `read_code` has no effect."""
        return self.read_code and self.lookahead == "search"

    @property
    def slot(self) -> tuple[object, ...]:
        """A newer trial with the same slot replaces this one."""
        played = (self.policy, self.lookahead, self.effort, self.model or "", self.max_steps)
        return (self.game, *played, self.used_code, self.temperature, self.model_alone, self.seed)


SCORES = Format("lantern-scores", 1, Score)


def slot_of(setup: Setup) -> tuple[object, ...]:
    asked = setup.entrant
    played = (asked.policy, asked.lookahead, asked.effort or 1, asked.model or "", setup.max_steps)
    used_code = bool(asked.read_code) and asked.lookahead == "search"
    return (setup.game, *played, used_code, asked.temperature, asked.model_alone, setup.seed)


def in_brief(trial: Trial) -> Score:
    setup, measured = trial.setup, ("game_seed", "score", "max_score", "moves", "rooms")
    read_code = setup.entrant.read_code if trial.read_code is None else trial.read_code
    return Score.model_validate(
        {
            **setup.model_dump(include={"game", "max_steps", "seed"}),
            **setup.entrant.model_dump(include={"policy", "lookahead", "model", "code"}),
            **{name: getattr(trial.measured, name, None) for name in measured},
            **trial.cost.model_dump(),
            "effort": setup.entrant.effort or 1,
            "read_code": bool(read_code),
            **setup.entrant.model_dump(include={"temperature", "model_alone"}),
            "repeated_points": trial.measured.repeated_points if trial.measured else 0,
            "model_moves": trial.account.model_moves,
            "outcome": trial.outcome,
            "simulated_commands": trial.account.simulated_commands,
            "flags": sorted({flag.kind for flag in trial.flags}),
        }
    )


def read_scores(path: Path) -> list[Score]:
    return _latest(SCORES.read(path)) if path.exists() else []


def merge_scores(path: Path, trials: Iterable[Trial]) -> None:
    SCORES.write(path, _latest([*read_scores(path), *map(in_brief, trials)]))


def read_published() -> dict[str, dict[str, str]]:
    """Each game's row of `published.csv`. A figure that nobody published is empty."""
    with (RESULTS / "published.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["game"]: row for row in csv.DictReader(file)}


def _latest(scores: Iterable[Score]) -> list[Score]:
    by_slot = {score.slot: score for score in scores}
    return [by_slot[slot] for slot in sorted(by_slot)]
