"""What a visitor may ask of this machine, and whose model they use."""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import Field, SecretStr, ValidationError

from lantern.engine import confinement
from lantern.engine.library import TITLES, catalogue, downloads, find_story_by_name, title_of
from lantern.engine.story import Story, parse_story
from lantern.errors import LanternError
from lantern.llm.client import make_model
from lantern.llm.model import Model
from lantern.policies.table import choose_policy, policies
from lantern.protocol import Lookahead, Record
from lantern.settings import Settings, game_seed_from, is_secret

MAX_UPLOAD_BYTES = 16 * 2**20
UPLOADED = "/uploaded"
"""The Game menu's entry for an upload. No story's name has a slash."""
SIGN_IN_AGAIN = "Your sign-in has expired. Reload the page, and sign in again."
_VISITORS_CURES = {
    "key": "Sign out, and sign in again.",
    "credit": "Your own Hugging Face inference credit is used up: add some, or sign out.",
}


class Choices(Record):
    """Everything that a visitor can set. They cannot put an address or a path in `Settings`."""

    game: str = ""
    upload: Path | None = None
    policy: str = "auto"
    lookahead: Lookahead = "search"
    seed: int = Field(default=42, ge=0, lt=2**32)
    moves: int = Field(default=100, ge=1)
    effort: float = Field(gt=0)


@dataclass(frozen=True)
class Site:
    """The owner's settings, and the key by which the owner is known.

    An address proves nothing: behind a tunnel or a proxy, everyone comes from this machine.
    """

    settings: Settings
    owner_key: str | None = field(repr=False)

    def __post_init__(self) -> None:
        if self.settings.is_manual:
            raise LanternError("The web app cannot use LLM_MODEL=manual. Name another model.")

    @property
    def offers_sign_in(self) -> bool:
        """Gradio can sign people in only on a Space whose README has `hf_oauth: true`."""
        return on_a_space() and "OAUTH_CLIENT_ID" in os.environ

    def is_owner(self, key: str) -> bool:
        return bool(self.owner_key and secrets.compare_digest(key, self.owner_key))

    def games(self) -> dict[str, str]:
        """A label for each story that can be named: those here, then those to be fetched."""
        return {
            name: " · ".join(dict.fromkeys([name, title_of(name)]))
            + (" (download)" if where == "fetch" else "")
            for name, where in catalogue(self.settings).items()
        }

    def policies(self) -> list[tuple[str, str]]:
        """A label and a name for each policy. `plain` restarts games, so it is left out."""
        return [("auto", "auto")] + [
            (f"{name} (needs a model)" if entry.model == "required" else name, name)
            for name, entry in policies().items()
            if name != "plain"
        ]

    def check(self, **form: object) -> Choices:
        """Refuse a form that is wrong, or that asks for more than the caps."""
        try:
            choices = Choices.model_validate(form)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]).capitalize()
            advice = problem["msg"].removeprefix("Input").replace("valid integer", "whole number")
            raise LanternError(f"{name}{advice}.") from None
        if choices.policy not in [name for _, name in self.policies()]:
            raise LanternError("Policy should be one of those in its menu.")
        if choices.moves > self.settings.web_max_moves:
            raise LanternError(f"Moves should be at most {self.settings.web_max_moves} here.")
        if choices.effort > self.settings.search_effort:
            raise LanternError(f"Effort should be at most {self.settings.search_effort:g} here.")
        return choices

    def story(self, choices: Choices, key: str) -> Story:
        """The story that the Game menu shows. This may wait for a download."""
        if choices.game != UPLOADED:
            return find_story_by_name(choices.game, self.settings)
        if choices.upload is None:
            raise LanternError("The app does not have your story. Upload it under More options.")
        if not self._takes_upload(key):
            raise LanternError(
                "This app cannot keep an uploaded story away from its owner's secrets here. "
                "Choose a story from the menu; or, as the owner, set WEB_ALLOW_UPLOADS=true."
            )
        story = read_upload(choices.upload)
        name = story.name.lower()
        if name not in TITLES and name not in catalogue(self.settings):
            return story
        is_that_story = name in downloads() and downloads()[name].md5 == story.md5
        return replace(story, name=name if is_that_story else f"{story.name} (uploaded)")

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

    def model(self, policy: str, lookahead: Lookahead, key: str, token: str | None) -> Model | None:
        """The model for a run, after checking that the policy has what it needs.

        A visitor's own token goes to Hugging Face alone. The owner's model is lent only if shared.
        """
        settings, model = self.settings, None
        if token:
            own = {"llm_base_url": None, "llm_api_key": None, "llm_cache": None}
            settings = settings.model_copy(update={**own, "hf_token": SecretStr(token)})
            model = make_model(settings, cures=_VISITORS_CURES)
        elif settings.web_share_model or self.is_owner(key):
            model = make_model(settings)
        needs = policies().get(policy)
        if needs and needs.model == "required" and model is None and not self.is_owner(key):
            raise LanternError(f"The {policy} policy needs a model. {self.whose_model()}")
        if needs and needs.needs_valid_actions and lookahead == "none":
            raise LanternError(f"The {policy} policy needs look-ahead peek or search.")
        choose_policy(policy, model is not None, lookahead)
        return model

    def small_print(self) -> str:
        settings = self.settings
        return (
            f"{self.whose_model()} Up to {settings.web_max_games} games run at once. "
            f"A game left for {settings.web_idle_seconds / 60:.3g} min is paused."
        )

    def whose_model(self) -> str:
        settings = self.settings
        if settings.has_model and settings.web_share_model:
            return f"The model is {settings.llm_model}."
        if self.offers_sign_in:
            return f"Sign in with Hugging Face to let {settings.llm_model} play on your own credit."
        if settings.has_model and self.owner_key:
            return (
                f"{settings.llm_model} plays for the owner: open the address that the app printed."
            )
        return "No model is set up for visitors."

    def _takes_upload(self, key: str) -> bool:
        """An upload is a stranger's program, so it runs confined, or where there is no secret."""
        secret = any(value for name, value in os.environ.items() if is_secret(name))
        is_bare_space = on_a_space() and not (secret or self.settings.has_model)
        is_allowed = self.settings.web_allow_uploads or self.is_owner(key)
        return is_allowed or is_bare_space or confinement.is_available()


def read_upload(file: Path) -> Story:
    try:
        return parse_story(file.stem, file.read_bytes(), repr(file.name))
    except OSError:
        raise LanternError("The uploaded story has expired. Upload it again.") from None


def owner_key(settings: Settings) -> str | None:
    """The key that marks the owner. It is kept on disk, so that a bookmark outlasts a restart."""
    if on_a_space():
        return None
    file, key = settings.saves_dir / ".owner-key", secrets.token_hex(16)
    with suppress(OSError):  # then it lasts as long as the app does
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)
        key = file.read_bytes().hex() or key
        file.write_bytes(bytes.fromhex(key))
    return key


def on_a_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))
