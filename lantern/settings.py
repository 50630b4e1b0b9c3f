"""Every setting and its default. A flag beats the environment, then `.env`, then `agent.py`."""

import difflib
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from platformdirs import user_cache_path, user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)

from lantern.common.envfile import read_env_file
from lantern.common.graded_files import AGENT, default_of
from lantern.errors import LanternError
from lantern.protocol import Lookahead

PROJECT_DIR = Path(__file__).resolve().parent.parent
COURSE_MODEL = "Qwen/Qwen2.5-72B-Instruct"
NO_MODEL = "none"
MANUAL_MODEL = "manual"  # a person or a program answers the prompts
TOKEN_PLACEHOLDER = "your_huggingface_token_here"  # in the course's sample .env
GAMES_URL = "https://github.com/BYU-PCCL/z-machine-games/raw/master/jericho-game-suite"
MAX_SEED = 2**31 - 1

_OTHER_NAMES = {
    "POLICY": "AGENT_POLICY",
    "EFFORT": "SEARCH_EFFORT",
    "SEED": "GAME_SEED for the dice, or the flag --seed",
    "MODEL": "LLM_MODEL",
    "BASE_URL": "LLM_BASE_URL",
    "MANUAL_DIR": "LLM_MANUAL_DIR",
    "ALONE": "MODEL_ALONE",
    "TRACE": "TRACE_DIR",
    "API_KEY": "LLM_API_KEY",
    "TEMPERATURE": "LLM_TEMPERATURE",
    "TIMEOUT": "LLM_TIMEOUT",
    "MAX_CALLS": "LLM_MAX_CALLS",
    "MAX_TOKENS": "LLM_REPLY_TOKENS for a reply, or LLM_MAX_TOKENS for a run",
    "MAX_STEPS": "the flag --max-steps",
    "VERBOSE": "the flag --verbose",
    "AGENT": "the flag --agent",
    "TRIALS": "the flag --trials",
}
"""Names that people put in `.env` by mistake, and what they should use instead."""


def as_choice(name: str) -> str:
    """One spelling for `Two_Phase` and `two-phase`."""
    return re.sub("[_ ]", "-", name.lower())


def _as_choice(value: object) -> object:
    return as_choice(value) if isinstance(value, str) else value


def _as_folder(path: Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _as_address(url: str) -> str:
    with suppress(ValueError):  # the library's message may quote a part of a password
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise ValueError("should be a valid address that starts with http:// or https://")


def _as_digits(value: object) -> object:
    """Refuse separators. Pydantic reads 250.000 as 250, but many people mean 250000."""
    if isinstance(value, str) and re.fullmatch(r"\d+([., ]\d{3})+", value):
        raise ValueError("should be a whole number in plain digits, with no separator")
    return value


def _from_agent(name: str, otherwise: str) -> Callable[[], Any]:
    return lambda: default_of(name, otherwise)


Count = Annotated[int, BeforeValidator(_as_digits)]
Folder = Annotated[Path, AfterValidator(_as_folder)]


class Settings(BaseModel):
    """Each field is also an environment variable: its name in capitals."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, protected_namespaces=())

    lookahead: Annotated[Lookahead, BeforeValidator(_as_choice)] = Field(
        default_factory=_from_agent("LOOKAHEAD", "search"), validate_default=True
    )
    search_effort: float = Field(default=3.0, gt=0, le=100)
    read_code: bool = False  # lets the search read the story's code for clues
    agent_policy: Annotated[str, BeforeValidator(_as_choice)] = Field(
        default_factory=_from_agent("AGENT_POLICY", "auto"), validate_default=True
    )
    model_alone: bool = False  # the policy gets no help from the explorer or the search

    game: str = ""  # empty means the bundled story
    games_dir: Folder | None = None
    game_seed: Count | None = None
    games_url: str = GAMES_URL  # "off" forbids downloads
    games_cache: Folder = Field(default_factory=lambda: user_cache_path("lantern") / "stories")

    hf_token: SecretStr | None = None
    llm_model: str = Field(default_factory=_from_agent("LLM_MODEL", COURSE_MODEL))
    llm_base_url: Annotated[str, AfterValidator(_as_address)] | None = None
    llm_api_key: SecretStr | None = None
    llm_timeout: float = Field(default=120.0, gt=0, le=86400)  # seconds for one request
    llm_temperature: float = Field(default=0.0, ge=0, le=2)
    llm_reply_tokens: Count | None = Field(default=None, ge=1)  # None: what each prompt needs
    llm_reasoning_effort: Annotated[str, BeforeValidator(_as_choice)] | None = None
    llm_max_calls: Count | None = Field(default=None, ge=0)  # None: to fit moves and policy
    llm_max_tokens: Count | None = Field(default=None, ge=0)  # None: to fit the calls
    llm_cache: Folder | None = None
    llm_manual_dir: Folder | None = None

    trace_dir: Folder = Path("runs")

    saves_dir: Folder = Field(default_factory=lambda: user_data_path("lantern") / "saves")
    serve_max_games: Count = Field(default=32, ge=1)  # players with a game open, over HTTP
    serve_idle_seconds: float = Field(default=1800.0, gt=0)

    web_max_games: Count = Field(default=4, ge=1)  # running at once, over all visitors
    web_max_moves: Count = Field(default=300, ge=1, le=1000)
    web_idle_seconds: float = Field(default=600.0, gt=0)
    web_allow_uploads: bool = False  # even where a story cannot be confined
    web_share_model: bool = False  # lets the public spend HF_TOKEN, or use LLM_BASE_URL

    @field_validator("games_url")
    @classmethod
    def _address_or_off(cls, value: str) -> str:
        return "off" if value.lower() == "off" else _as_address(value)

    @field_validator("hf_token", "llm_api_key")
    @classmethod
    def _usable_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        """Refuse a key that no HTTP header can hold, because the library's error would print it."""
        if secret is None or secret.get_secret_value().lower() in ("", TOKEN_PLACEHOLDER):
            return None
        if not re.fullmatch("[!-~]+", secret.get_secret_value()):
            raise ValueError("should have no spaces or special characters; paste it again")
        return secret

    @property
    def has_model(self) -> bool:
        is_wanted = self.llm_model.lower() != NO_MODEL
        return is_wanted and bool(self.hf_token or self.llm_base_url or self.is_manual)

    @property
    def is_manual(self) -> bool:
        return self.llm_model.lower() == MANUAL_MODEL

    @property
    def asks_at_terminal(self) -> bool:
        """Whether someone types the model's replies, so that nothing may redraw the screen."""
        return self.is_manual and not self.llm_manual_dir

    @property
    def request_options(self) -> dict[str, object]:
        """The settings that change what a model is sent, if they are not at their default."""
        names = {"llm_temperature", "llm_reply_tokens", "llm_reasoning_effort"}
        return self.model_dump(include=names, exclude_defaults=True)

    def server_environment(self) -> dict[str, str]:
        """The variables that give a server process these settings. No secret is among them."""
        values = {
            "GAME": self.game,
            "GAMES_DIR": self.games_dir,
            "GAME_SEED": self.game_seed,
            "GAMES_URL": self.games_url,
            "GAMES_CACHE": self.games_cache,
            "LOOKAHEAD": self.lookahead if "lookahead" in self.model_fields_set else None,
            "SEARCH_EFFORT": self.search_effort,
            "READ_CODE": self.read_code,
            "SAVES_DIR": self.saves_dir,
        }
        return {name: "" if value is None else str(value) for name, value in values.items()}


def load_settings(environ: Mapping[str, str] | None = None, **flags: object) -> Settings:
    """Merge `.env`, the environment and the flags that are not None. Empty means the default."""
    values: dict[str, object] = {}
    origins: dict[str, str] = {}
    for file, variables in _sources(environ):
        for name in Settings.model_fields:
            if name.upper() not in variables:
                continue
            value = variables[name.upper()].strip()
            if value.lower() == TOKEN_PLACEHOLDER:
                continue
            if file and value and name.endswith(("_dir", "_cache")):
                value = str(file.parent / os.path.expanduser(value))
            values[name], origins[name] = value, f" (in {file})" if file else ""
    for name, flag in flags.items():
        if flag is not None:
            values[name], origins[name] = flag, ""
    try:
        return Settings.model_validate({k: v for k, v in values.items() if v != ""})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        advice = re.sub("^(Input|Value error,) ", "", problem["msg"])
        values.setdefault(name, problem["input"])
        secret = name in ("hf_token", "llm_api_key", "llm_base_url")
        given = "" if secret else f" It is {str(values[name])[:60]!r}."
        origin = origins.get(name, f" (in {AGENT})")
        raise LanternError(f"{name.upper()}{origin} {advice}.{given}") from None


def notices(environ: Mapping[str, str] | None = None) -> list[str]:
    """Lines to show the user about things that look like settings and have no effect."""
    names = _variable_names()
    sources = _sources(environ)
    lines = []
    if any(variables.get("HF_MODEL") for _, variables in sources):
        lines.append("HF_MODEL is not used; LLM_MODEL chooses the model.")
    for file, variables in sources:
        if file is None:
            continue
        for name in sorted(variables.keys() - {*names, "HF_MODEL"}):
            if re.fullmatch(r"LLM_\d+_API_KEY", name):  # the evaluator reads these
                continue
            other = _OTHER_NAMES.get(name.strip("-").replace("-", "_"))
            close = difflib.get_close_matches(name, names, n=1, cutoff=0.85)
            for meant in [other] if other else close:
                lines.append(f"{name!r} in {file} is not a setting. Did you mean {meant}?")
        if not file.exists() and file.with_name(".env.txt").exists():
            lines.append(f"{file}.txt is not read. Rename it to .env.")
    return lines


def variable(name: str) -> str:
    """A variable that is not a field of `Settings`, from the environment or else from `.env`."""
    return next((found[name].strip() for _, found in _sources(None)[::-1] if name in found), "")


def is_secret(variable: str) -> bool:
    """Whether an environment variable's name says that it holds a credential."""
    return bool(re.search("TOKEN$|KEY$|SECRET|PASSWORD", variable.strip().upper()))


def game_seed_from(seed: int) -> int:
    """Map any integer into 1 to 2**31 - 1, the seeds that Jericho takes at face value."""
    return (seed - 1) % MAX_SEED + 1


def _variable_names() -> list[str]:
    return [name.upper() for name in Settings.model_fields]


def _sources(environ: Mapping[str, str] | None) -> list[tuple[Path | None, Mapping[str, str]]]:
    """The project's `.env`, the working directory's, and the environment. Later ones win."""
    environ = os.environ if environ is None else environ
    switch = {**os.environ, **environ}.get("PYTHON_DOTENV_DISABLED", "")
    disabled = switch.lower() in ("1", "true", "yes")
    files = [] if disabled else dict.fromkeys([PROJECT_DIR / ".env", Path.cwd() / ".env"])
    return [*((file, read_env_file(file, _variable_names())) for file in files), (None, environ)]
