"""The models of a sweep: none, a submission's own, or those named, perhaps each with a server."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from evaluation.planning.submissions import Submission
from lantern.common.graded_files import constants
from lantern.errors import LanternError
from lantern.settings import COURSE_MODEL, Settings, load_settings

NO_MODEL = "none"


@dataclass(frozen=True)
class ModelChoice:
    """One word after `--model`. It holds no key, only the name of the variable that may."""

    name: str
    server: str | None = field(default=None, repr=False)
    key_variable: str = ""

    def applied_to(self, settings: Settings) -> Settings:
        """A server of the model's own is sent no key but its own."""
        if self.name == NO_MODEL:
            nothing = dict.fromkeys(["hf_token", "llm_base_url", "llm_api_key"])
            return settings.model_copy(update={"llm_model": COURSE_MODEL, **nothing})
        changes: dict[str, object] = {"llm_model": self.name}
        if self.server and self.server != settings.llm_base_url:
            key = os.environ.get(self.key_variable)
            checked = load_settings({}, llm_base_url=self.server, llm_api_key=key or "")
            changes |= {"llm_base_url": self.server, "llm_api_key": checked.llm_api_key}
        return settings.model_copy(update=changes)


def choose_models(
    words: Sequence[str], submission: Submission, settings: Settings
) -> list[ModelChoice | None]:
    """With no word, `LLM_MODEL` if it is set, and else the one in the submission's `agent.py`."""
    chosen = [_parse(word, place) for place, word in enumerate(dict.fromkeys(words), 1)]
    if not submission.is_lantern:
        if len(chosen) > 1:
            raise LanternError(
                f"{submission.name} is not a Lantern, so it chooses its own model. "
                "Give --model one name."
            )
        return [*chosen] or [None]
    for choice in chosen:
        if choice.name != NO_MODEL and not choice.applied_to(settings).has_model:
            raise LanternError(
                f"There is no way to reach {choice.name}. Set HF_TOKEN, or give --base-url or "
                "--model NAME@URL (docs/settings.md)."
            )
    own = constants(submission.folder).get("LLM_MODEL", COURSE_MODEL)
    usual = ModelChoice(settings.llm_model if "llm_model" in settings.model_fields_set else own)
    return [*chosen] or [usual if usual.applied_to(settings).has_model else ModelChoice(NO_MODEL)]


def model_settings(settings: Settings) -> str:
    """A hash of what, beside the model's name, shapes its part in a run."""
    facts = (settings.llm_base_url, settings.llm_max_calls, settings.llm_max_tokens)
    options = settings.request_options.items()
    return hashlib.sha256(repr((*facts, *options)).encode()).hexdigest()[:12]


def _parse(word: str, place: int) -> ModelChoice:
    name, *server = re.split(r"@(?=\w+://)", word, maxsplit=1)
    if not name or "://" in name:
        raise LanternError("--model takes a name, or NAME@URL. Put the name before the address.")
    name = NO_MODEL if name.lower() == NO_MODEL else name
    return ModelChoice(name, server[0] if server else None, f"LLM_{place}_API_KEY")
