"""What a visitor may ask of this machine, and whose model they use."""

import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, SecretStr, ValidationError

from lantern.engine.library import catalogue, find_story_by_name
from lantern.engine.story import Story, parse_story
from lantern.engine.titles import title_of
from lantern.errors import LanternError
from lantern.llm.client import make_model
from lantern.llm.model import Model
from lantern.policies.table import POLICIES, choose_policy
from lantern.protocol import Lookahead, Record
from lantern.settings import PolicyName, Settings, game_seed_from

MAX_UPLOAD_BYTES = 16 * 2**20


class Choices(Record):
    """Everything that a visitor can set. No address or path of theirs reaches `Settings`."""

    game: str = ""
    upload: Path | None = None
    policy: PolicyName = "auto"
    lookahead: Lookahead = "search"
    seed: int = Field(default=42, ge=0, lt=2**32)
    moves: int = Field(default=100, ge=1)
    effort: float = Field(gt=0)


@dataclass(frozen=True)
class Host:
    """The owner's settings. `public` means that people other than the owner can visit."""

    settings: Settings
    public: bool

    def __post_init__(self) -> None:
        if self.settings.is_manual:
            raise LanternError("The web app cannot use LLM_MODEL=manual. Name another model.")

    @property
    def offers_sign_in(self) -> bool:
        """Gradio can sign people in only on a Space whose README has `hf_oauth: true`."""
        return on_a_space() and "OAUTH_CLIENT_ID" in os.environ

    @property
    def lends_model(self) -> bool:
        return self.settings.has_model and (self.settings.web_share_model or not self.public)

    def games(self) -> dict[str, str]:
        """A label for each story that can be named: those here, then those to be fetched."""
        return {
            name: " · ".join(dict.fromkeys([name, title_of(name)]))
            + (" (download)" if where == "fetch" else "")
            for name, where in catalogue(self.settings).items()
        }

    def check(self, **form: object) -> Choices:
        """Refuse a form that is wrong, or that asks for more than the caps."""
        try:
            choices = Choices.model_validate(form)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]).capitalize()
            advice = problem["msg"].removeprefix("Input").replace("valid integer", "whole number")
            raise LanternError(f"{name}{advice}.") from None
        if choices.moves > self.settings.web_max_moves:
            raise LanternError(f"Moves should be at most {self.settings.web_max_moves} here.")
        if choices.effort > self.settings.search_effort:
            raise LanternError(f"Effort should be at most {self.settings.search_effort:g} here.")
        return choices

    def story(self, choices: Choices) -> Story:
        """The uploaded story if there is one, else the named one. This may wait on a download."""
        if choices.upload is None:
            return find_story_by_name(choices.game, self.settings)
        try:
            contents = choices.upload.read_bytes()
        except OSError:
            raise LanternError("The uploaded story has expired. Upload it again.") from None
        return parse_story(choices.upload.stem, contents, repr(choices.upload.name))

    def game_settings(self, choices: Choices) -> Settings:
        """The settings of one visitor's game. They hold no secret."""
        return self.settings.model_copy(
            update={
                "agent_policy": choices.policy,
                "lookahead": choices.lookahead,
                "search_effort": choices.effort,
                "game_seed": game_seed_from(choices.seed),
                "hf_token": None,
                "llm_api_key": None,
            }
        )

    def model_settings(self, visitor_token: str | None) -> Settings | None:
        """A visitor's own token goes to Hugging Face alone; the owner's model only if lent."""
        if visitor_token:
            own = {"llm_base_url": None, "llm_api_key": None, "llm_cache": None}
            return self.settings.model_copy(update={**own, "hf_token": SecretStr(visitor_token)})
        return self.settings if self.lends_model else None

    def model(self, policy: str, lookahead: Lookahead, visitor_token: str | None) -> Model | None:
        """The model for a run, after checking that the policy has what it needs."""
        settings = self.model_settings(visitor_token)
        needs = POLICIES.get(policy)
        if needs and needs.model == "required" and settings is None and self.public:
            cure = "Sign in with Hugging Face, or choose" if self.offers_sign_in else "Choose"
            raise LanternError(f"The {policy} policy needs a model. {cure} explorer.")
        if needs and needs.needs_valid_actions and lookahead == "none":
            raise LanternError(f"The {policy} policy needs look-ahead peek or search.")
        choose_policy(policy, settings is not None, lookahead)
        return make_model(settings) if settings else None


def on_a_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))
