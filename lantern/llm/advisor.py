"""A run's budget for its model: each call is seeded, counted, recorded and kept within caps."""

import math
import time
from collections.abc import Callable
from typing import Literal

from lantern.common.text import count
from lantern.llm.model import (
    CHARACTERS_PER_TOKEN,
    Model,
    ModelReply,
    ModelUnavailable,
    Notice,
    Prompt,
    notify,
)
from lantern.protocol import Record
from lantern.settings import game_seed_from

ModelState = Literal["none", "ok", "lost", "capped", "unusable"]

DENSE_BYTES_PER_TOKEN = 3
"""Prose has more bytes in a token, so this overestimates a prompt's cost before it is sent."""
TEMPLATE_TOKENS = 50
"""What a chat template may add to a prompt."""
SPARSE_CHARACTERS_PER_TOKEN = 6.5
"""No tokenizer fits this many characters in a token. If a server's count implies more, the server
has cut the prompt short.
"""


class ModelCall(Record):
    """One exchange with the model, as the trace stores it."""

    role: str
    prompt: Prompt
    reply: ModelReply
    seconds: float


class Usage(Record):
    """What a run has asked of its model. Tokens that the server did not count are estimated."""

    calls: int = 0
    cached_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    unusable_replies: int = 0


class Advisor:
    """The model as the policies of one run share it. `on_notice` hears of trouble at once."""

    def __init__(
        self,
        model: Model | None,
        seed: int,
        max_calls: int,
        max_tokens: int,
        on_notice: Callable[[Notice], None] | None = None,
    ) -> None:
        self.state: ModelState = "none" if model is None else "ok"
        self.usage = Usage()
        self.last_reply = ModelReply(text="")
        self.problem: Notice | None = None
        """Why the model was lost or capped, or else why it last refused a prompt."""
        self._model, self._seed, self._on_notice = model, game_seed_from(seed), on_notice
        self._max_calls, self._max_tokens = max_calls, max_tokens
        self._calls: list[ModelCall] = []
        self._notices: list[Notice] = []
        self._already_told: set[str] = set()
        self._tokens_per_byte = 1 / DENSE_BYTES_PER_TOKEN

    @property
    def available(self) -> bool:
        """Whether `ask` is worth trying."""
        return self.state == "ok"

    @property
    def calls_left(self) -> int:
        return max(0, self._max_calls - self.usage.calls)

    @property
    def tokens_left(self) -> int:
        """Prompts and replies count together."""
        return max(0, self._max_tokens - self.usage.prompt_tokens - self.usage.completion_tokens)

    @property
    def verdict(self) -> ModelState:
        """The state to report. A model that never gave a usable reply is not "ok"."""
        is_useless = 0 < self.usage.calls <= self.usage.unusable_replies
        return "unusable" if is_useless and self.state != "lost" else self.state

    @property
    def explanation(self) -> str:
        """Why the verdict is not "ok"."""
        cause = self.problem.text if self.problem else ""
        if self.verdict != "unusable":
            return "" if self.available else cause
        cause = cause or "See its replies with `lantern replay --prompts`."
        return f"None of its {count(self.usage.calls, 'call')} gave a usable reply. {cause}"

    def cost_of(self, prompt: Prompt) -> int:
        """The most tokens that this prompt and its reply should take. `ask` needs that many."""
        sent = math.ceil(_size(prompt) * self._tokens_per_byte)
        return sent + TEMPLATE_TOKENS + prompt.max_tokens

    async def ask(self, role: str, prompt: Prompt) -> str:
        """Return the reply's text, or raise `ModelUnavailable`. `role` labels it in the trace."""
        spare = self.tokens_left - self.cost_of(prompt)
        if self.available and self.calls_left == 0:
            self._give_up(
                "capped",
                f"The run reached its cap of {self._max_calls} model calls (LLM_MAX_CALLS).",
            )
        if self.available and spare < 0:
            self._give_up(
                "capped", f"The run reached its cap of {self._max_tokens} tokens (LLM_MAX_TOKENS)."
            )
        if self._model is None or not self.available:
            raise ModelUnavailable(self.explanation or "No model is configured.")
        started, listening = time.monotonic(), notify.set(self._tell)
        try:
            budgeted = prompt.model_copy(update={"spare_tokens": spare})
            self.last_reply = await self._model.complete(budgeted, self._seed)
        except ModelUnavailable as error:
            self._give_up("lost", str(error), error.status)
            raise
        finally:
            notify.reset(listening)
        self._record(role, prompt, self.last_reply, round(time.monotonic() - started, 3))
        return self.last_reply.text

    def count_unusable(self) -> None:
        """Record that nothing could be made of the last reply."""
        self._count(unusable_replies=1)

    def take_calls(self) -> tuple[ModelCall, ...]:
        """Return the exchanges since this was last called."""
        calls, self._calls = tuple(self._calls), []
        return calls

    def take_notices(self) -> tuple[Notice, ...]:
        """Return the notices since this was last called."""
        notices, self._notices = tuple(self._notices), []
        return notices

    def _record(self, role: str, prompt: Prompt, reply: ModelReply, seconds: float) -> None:
        self._calls.append(ModelCall(role=role, prompt=prompt, reply=reply, seconds=seconds))
        self._count(
            calls=1,
            cached_calls=reply.cached,
            prompt_tokens=_tokens(reply.prompt_tokens, prompt.text),
            completion_tokens=_tokens(reply.completion_tokens, reply.text),
        )
        counted = (reply.prompt_tokens or 0) / reply.tries
        # If the server counts more tokens than expected, estimate a fifth above its rate next time.
        rate = 1.2 * (counted - TEMPLATE_TOKENS) / _size(prompt)
        self._tokens_per_byte = max(1 / DENSE_BYTES_PER_TOKEN, rate)
        if 500 <= counted < len(" ".join(prompt.text.split())) / SPARSE_CHARACTERS_PER_TOKEN:
            text = (
                "The model's server counted far fewer tokens than a prompt holds, so it has "
                "probably cut the prompt short. Give the server a longer context."
            )
            self._tell(Notice(kind="truncated", text=text))

    def _tell(self, notice: Notice) -> None:
        """Pass a notice on. One about a lasting condition is passed on only once."""
        if notice.kind in ("adapted", "truncated") and notice.text in self._already_told:
            return
        self._already_told.add(notice.text)
        self._notices.append(notice)
        if notice.kind in ("refused", "lost", "capped"):
            self.problem = notice
        if self._on_notice:
            self._on_notice(notice)

    def _give_up(self, state: Literal["lost", "capped"], problem: str, status: int = 0) -> None:
        self.state = state
        self._tell(Notice(kind=state, text=problem, status=status))

    def _count(self, **more: int) -> None:
        totals = {name: getattr(self.usage, name) + number for name, number in more.items()}
        self.usage = self.usage.model_copy(update=totals)


def _size(prompt: Prompt) -> int:
    return len(prompt.text.encode(errors="replace")) or 1


def _tokens(counted: int | None, text: str) -> int:
    return len(text) // CHARACTERS_PER_TOKEN if counted is None else counted
