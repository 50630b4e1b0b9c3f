"""Every setting and its default. A flag beats the environment, which beats `.env`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from lantern.errors import LanternError
from lantern.protocol import Lookahead

PROJECT_DIR = Path(__file__).resolve().parent.parent
COURSE_MODEL = "Qwen/Qwen2.5-72B-Instruct"
MAX_SEED = 2**31 - 1

PolicyName = Literal["auto", "react", "explorer", "bayes", "two-phase", "layered", "random"]


class Settings(BaseModel):
    """Each field is also an environment variable: its name in capitals."""

    model_config = ConfigDict(frozen=True)

    lookahead: Lookahead = "search"  # "peek" or "none" turns look-ahead down
    search_effort: float = Field(default=1.0, gt=0, le=100)
    agent_policy: PolicyName = "auto"

    game: str = ""  # empty means the bundled story
    games_dir: Path | None = None
    game_seed: int | None = None

    hf_token: SecretStr | None = None
    llm_model: str = COURSE_MODEL
    llm_base_url: str | None = None
    llm_api_key: SecretStr | None = None

    def server_environment(self) -> dict[str, str]:
        """The variables that give a server process these settings. No secret is among them."""
        values = {
            "GAME": self.game,
            "GAMES_DIR": self.games_dir,
            "GAME_SEED": self.game_seed,
            "LOOKAHEAD": self.lookahead,
            "SEARCH_EFFORT": self.search_effort,
        }
        return {name: "" if value is None else str(value) for name, value in values.items()}


def load_settings(environ: Mapping[str, str] | None = None, **flags: object) -> Settings:
    """Merge `.env`, the environment and the flags that are not None."""
    found = {**dotenv_values(PROJECT_DIR / ".env"), **(os.environ if environ is None else environ)}
    values: dict[str, object] = {
        name: found[name.upper()] for name in Settings.model_fields if found.get(name.upper())
    }
    values.update({name: value for name, value in flags.items() if value is not None})
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise LanternError(f"{str(problem['loc'][0]).upper()}: {problem['msg']}.") from None


def game_seed_from(seed: int) -> int:
    """Map any integer into 1 to 2**31 - 1, the seeds that Jericho takes at face value."""
    return (seed - 1) % MAX_SEED + 1
