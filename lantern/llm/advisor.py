"""A model as one run sees it: seeded, metered, capped, and given up once it is lost."""

import math
import time
from typing import Literal

from lantern.common.text import count
from lantern.llm.model import (
    CHARACTERS_PER_TOKEN,
    Model,
    ModelReply,
    ModelUnavailable,
    NoAnswer,
    Prompt,
)
from lantern.protocol import Record
from lantern.settings import game_seed_from

ModelState = Literal["none", "ok", "lost", "capped", "unusable"]

DENSE_BYTES_PER_TOKEN = 3
"""Fewer than prose has, so that a prompt's cost is overestimated before it is sent."""
TEMPLATE_TOKENS = 50
"""What a chat template may add to a prompt."""


class ModelCall(Record):
    """One exchange with the model, as the trace keeps it."""

    role: str
    prompt: Prompt
    reply: ModelReply
    seconds: float


class Usage(Record):
    """What a run has asked of its model. Tokens that a server did not count are estimated."""

    calls: int = 0
    cached_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    unusable_replies: int = 0


class Advisor:
    """Every policy of a run asks the model through the same advisor."""

    def __init__(self, model: Model | None, seed: int, max_calls: int, max_tokens: int) -> None:
        self.state: ModelState = "none" if model is None else "ok"
        self.problem = ""
        self.usage = Usage()
        self.was_cut_off = False
        """Whether the latest reply ran into the limit on its length."""
        self._model = model
        self._seed = game_seed_from(seed)
        self._max_calls, self._max_tokens = max_calls, max_tokens
        self._calls: list[ModelCall] = []
        self._notice = self._refusal = ""
        self._adapted: set[str] = set()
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
        """The state to report: a model that never gave a usable reply is not "ok"."""
        is_useless = 0 < self.usage.calls <= self.usage.unusable_replies
        return "unusable" if is_useless and self.state != "lost" else self.state

    @property
    def explanation(self) -> str:
        """Why the verdict is not "ok"."""
        if self.verdict != "unusable":
            return self.problem
        cause = self._refusal or "See its replies with `lantern replay --prompts`."
        return f"None of its {count(self.usage.calls, 'call')} gave a usable reply. {cause}"

    def cost_of(self, prompt: Prompt) -> int:
        """The most tokens that asking this is expected to take. `ask` needs so many left."""
        sent = math.ceil(_size(prompt) * self._tokens_per_byte)
        return sent + TEMPLATE_TOKENS + prompt.max_tokens

    async def ask(self, role: str, prompt: Prompt) -> str:
        """The text of the model's reply, or `ModelUnavailable`. `role` labels it in the trace."""
        spare = self.tokens_left - self.cost_of(prompt)
        if self.available and (cap := self._cap_reached(spare)):
            self._give_up("capped", f"The run reached its cap of {cap}.")
        if self._model is None or not self.available:
            raise ModelUnavailable(self.problem or "No model is configured.")
        started = time.monotonic()
        try:
            budgeted = prompt.model_copy(update={"spare_tokens": spare})
            reply = await self._model.complete(budgeted, self._seed)
        except NoAnswer as error:
            self._record(role, prompt, error.reply, started)
            self._give_up("capped" if error.capped else "lost", str(error))
            raise
        except ModelUnavailable as error:
            self._give_up("lost", str(error))
            raise
        self._record(role, prompt, reply, started)
        self.was_cut_off = reply.cut_off
        return reply.text

    def count_unusable(self) -> None:
        """Note that nothing could be made of the last reply."""
        self._count(unusable_replies=1)

    def take_calls(self) -> tuple[ModelCall, ...]:
        """The exchanges since this was last called."""
        calls, self._calls = tuple(self._calls), []
        return calls

    def take_notice(self) -> str:
        """Once, what the user should hear of the model: a wait, a refusal, a change, its loss."""
        notice, self._notice = self._notice, ""
        return notice

    def _record(self, role: str, prompt: Prompt, reply: ModelReply, started: float) -> None:
        seconds = round(time.monotonic() - started, 3)
        self._calls.append(ModelCall(role=role, prompt=prompt, reply=reply, seconds=seconds))
        self._count(
            calls=1,
            cached_calls=reply.cached,
            prompt_tokens=_tokens(reply.prompt_tokens, prompt.system + prompt.user),
            completion_tokens=_tokens(reply.completion_tokens, reply.text),
        )
        self._learn_density(prompt, reply)
        if reply.waited:
            self._tell(f"Waited {reply.waited:.0f} s for the model's rate limit.")
        if reply.refusal and reply.refusal != self._refusal:
            self._refusal = reply.refusal
            self._tell(f"{reply.refusal} The model gets the next prompt.")
        if news := [change for change in reply.adapted if change not in self._adapted]:
            self._adapted.update(news)
            self._tell(f"From now on {'; '.join(news)}.")

    def _tell(self, news: str) -> None:
        self._notice = f"{self._notice} {news}".strip()

    def _cap_reached(self, spare_tokens: int) -> str:
        if self.calls_left == 0:
            return f"{self._max_calls} model calls (LLM_MAX_CALLS)"
        if spare_tokens < 0:
            return f"{self._max_tokens} tokens (LLM_MAX_TOKENS)"
        return ""

    def _learn_density(self, prompt: Prompt, reply: ModelReply) -> None:
        """A server may count more than was expected: then the next estimate is a fifth above it."""
        counted = (reply.prompt_tokens or 0) / reply.tries - TEMPLATE_TOKENS
        self._tokens_per_byte = max(1 / DENSE_BYTES_PER_TOKEN, 1.2 * counted / _size(prompt))

    def _give_up(self, state: ModelState, problem: str) -> None:
        self.state, self.problem = state, problem
        self._notice = f"{problem} The run goes on without the model."

    def _count(self, **more: int) -> None:
        totals = {name: getattr(self.usage, name) + number for name, number in more.items()}
        self.usage = self.usage.model_copy(update=totals)


def _size(prompt: Prompt) -> int:
    return len((prompt.system + prompt.user).encode(errors="replace")) or 1


def _tokens(counted: int | None, text: str) -> int:
    return len(text) // CHARACTERS_PER_TOKEN if counted is None else counted
