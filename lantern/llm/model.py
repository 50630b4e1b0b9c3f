"""What a language model is to the rest of Lantern."""

from typing import Protocol

from pydantic import Field

from lantern.errors import LanternError
from lantern.protocol import Record

CHARACTERS_PER_TOKEN = 4
MAX_REPLY_CHARACTERS = 20_000
MAX_REPLY_BYTES = 4 * MAX_REPLY_CHARACTERS


class Prompt(Record):
    """One request. Whatever never changes goes in `system`, so that servers can reuse it."""

    system: str
    user: str
    max_tokens: int = 300
    stop: tuple[str, ...] = ()
    spare_tokens: int | None = Field(default=None, exclude=True)
    """How many tokens more than this prompt and `max_tokens` the run can afford; None for any."""


class ModelReply(Record):
    """One answer, which may be empty. A token count is None if the server gave none."""

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached: bool = False
    cut_off: bool = False
    """It ran into the limit on its length."""
    tries: int = Field(default=1, ge=1)
    """How many replies the server wrote to get this one. The token counts cover them all."""
    adapted: tuple[str, ...] = ()
    """Each way in which the request was changed to suit the server, and why."""
    refusal: str = ""
    """Why the server gave no reply to this prompt, though it may to the next."""
    waited: float = 0.0
    """Seconds spent waiting out a rate limit."""


class ModelUnavailable(LanternError):
    """The model will answer no more in this run."""


class NoAnswer(ModelUnavailable):
    """The same, after tokens were spent on `reply`. If `capped`, the run's cap is the cause."""

    def __init__(self, problem: str, reply: ModelReply, capped: bool = False) -> None:
        super().__init__(problem)
        self.reply, self.capped = reply, capped


class Model(Protocol):
    """Anything that answers prompts."""

    @property
    def name(self) -> str: ...

    async def complete(self, prompt: Prompt, seed: int) -> ModelReply:
        """Answer, or raise `ModelUnavailable`."""
        ...


def reply_text(text: str) -> str:
    """The text as a trace can keep it: bounded, and valid Unicode."""
    return text[:MAX_REPLY_CHARACTERS].encode(errors="replace").decode()
