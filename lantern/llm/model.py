"""What a language model is to the rest of Lantern."""

from typing import Protocol

from lantern.errors import LanternError
from lantern.protocol import Record


class Prompt(Record):
    """One request. Whatever never changes goes in `system`, so that servers can reuse it."""

    system: str
    user: str
    max_tokens: int = 300
    stop: tuple[str, ...] = ()


class Reply(Record):
    """One answer, which may be empty. A token count is None if the server gave none."""

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached: bool = False


class ModelUnavailable(LanternError):
    """The model will answer no more in this run."""


class Model(Protocol):
    """Anything that answers prompts."""

    @property
    def name(self) -> str: ...

    async def complete(self, prompt: Prompt, seed: int) -> Reply:
        """Answer at temperature 0, or raise `ModelUnavailable`."""
        ...
