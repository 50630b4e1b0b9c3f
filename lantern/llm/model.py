"""The types that a language model is asked and answers with."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Literal, Protocol

from pydantic import Field

from lantern.errors import LanternError
from lantern.protocol import Record

CHARACTERS_PER_TOKEN = 4
MAX_REPLY_CHARACTERS = 20_000


class Prompt(Record):
    """One request. Put text that never changes first, so that the server can reuse its work."""

    system: str
    user: str
    max_tokens: int = 300
    stop: tuple[str, ...] = ()
    history: tuple[tuple[str, str], ...] = Field(default=(), exclude=True)
    """Earlier turns of the chat, each a user's message and the model's reply. A trace leaves them
    out, because it already holds them as earlier calls."""
    spare_tokens: int | None = Field(default=None, exclude=True)
    """How many tokens the run can afford beyond this prompt and `max_tokens`. None is no limit."""

    @property
    def text(self) -> str:
        """Everything that is sent, for estimating its cost."""
        return "".join([self.system, *map("".join, self.history), self.user])


class ModelReply(Record):
    """One answer, which may be empty. A token count is None if the server gave none."""

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached: bool = False
    cut_off: bool = False
    """The reply ran into the limit on its length."""
    tries: int = Field(default=1, ge=1)
    """How many replies the server wrote to get this one. The token counts cover them all."""
    adapted: tuple[str, ...] = ()
    """The ways in which the request was changed to suit the server."""
    refusal: str = ""
    """Why the server gave no reply to this prompt. It may still answer the next one."""
    waited: float = 0.0
    """Seconds spent waiting before the request was sent again."""


class Notice(Record):
    """News about the model for the user. Programs read `kind` and `status`, and show `text`."""

    kind: Literal["waiting", "refused", "adapted", "truncated", "lost", "capped"]
    """`waiting`: a request failed, and is sent again in `seconds`. `refused`: one prompt got no
    reply. `adapted`: requests were changed to suit the server. `truncated`: the server seems to
    read only part of a prompt. `lost` and `capped`: the model is not asked again in this run."""
    text: str
    status: int = 0
    """The HTTP status behind the notice, or 0 if there is none."""
    seconds: float = 0.0


notify: ContextVar[Callable[[Notice], None]] = ContextVar("notify", default=lambda notice: None)
"""A model reports news while it works by calling `notify.get()`. Each run sets its own."""


class ModelUnavailable(LanternError):
    """The model will answer no more in this run."""

    def __init__(self, problem: str, status: int = 0) -> None:
        super().__init__(problem)
        self.status = status


class Model(Protocol):
    """Anything that answers prompts."""

    @property
    def name(self) -> str: ...

    async def complete(self, prompt: Prompt, seed: int) -> ModelReply:
        """Answer, or raise `ModelUnavailable`."""
        ...


def reply_text(text: str) -> str:
    """Cut a reply to a bounded length and make it valid Unicode, so that a trace can store it."""
    return text[:MAX_REPLY_CHARACTERS].encode(errors="replace").decode()
