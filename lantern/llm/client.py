"""The course model on Hugging Face, or any OpenAI-compatible server."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from lantern.errors import LanternError
from lantern.llm.cache import CachedModel
from lantern.llm.completion import Completion, read_completion
from lantern.llm.endpoint import HUGGING_FACE_URL, chat_urls, post
from lantern.llm.failures import Failure
from lantern.llm.manual import ManualModel
from lantern.llm.model import (
    CHARACTERS_PER_TOKEN,
    Model,
    ModelReply,
    ModelUnavailable,
    NoAnswer,
    Prompt,
)
from lantern.llm.parsing import answer_of
from lantern.llm.request import RequestBuilder, is_starved
from lantern.settings import Settings

RETRY_WAITS = (1.0, 4.0, 15.0)
MAX_RETRY_AFTER = 300.0
MAX_FAILED_IN_A_ROW = 3
"""Prompts that fail for no cause of their own, after which the failure is taken not to pass."""

_WRONG_PATH = (200, 404, 405)
"""The statuses of a failure at an address that serves something else, or nothing."""


def make_model(settings: Settings, cures: Mapping[str, str] | None = None) -> Model | None:
    """The model that the settings describe, or None if they give no token and no server.

    `cures` has other advice for a kind of failure, such as "key" or "credit".
    """
    if not settings.has_model:
        return None
    if settings.is_manual:
        return ManualModel(settings)
    model = ChatModel(settings, cures=cures)
    if settings.llm_cache:
        server = settings.llm_base_url or ""
        return CachedModel(model, settings.llm_cache, server, settings.request_options)
    return model


class ChatModel:
    """A chat endpoint. It is tried again after each of `waits` if the failure may pass."""

    def __init__(
        self,
        settings: Settings,
        waits: Sequence[float] = RETRY_WAITS,
        cures: Mapping[str, str] | None = None,
    ) -> None:
        if "://" in settings.llm_model:
            raise LanternError("LLM_MODEL is a model's name. Put an address in LLM_BASE_URL.")
        self.name = settings.llm_model
        self._settings, self._waits = settings, waits
        self._urls = chat_urls(settings.llm_base_url or HUGGING_FACE_URL)
        self._request = RequestBuilder(settings)
        self._cures = cures or {}
        self._has_answered, self._failed_in_a_row, self._waited = False, 0, 0.0

    async def complete(self, prompt: Prompt, seed: int) -> ModelReply:
        self._check_token()
        self._waited = 0.0
        tries: list[Completion] = []
        while (limit := self._affordable(prompt, tries)) is not None:
            body = self._request.body(prompt, seed, limit)
            try:
                tries.append(await self._persist(body))
            except Failure as failure:
                if self._request.adapt_to_refusal(failure, body, prompt):
                    continue
                return self._without_answer(failure, tries)
            is_all_that_is_left = limit < self._request.limit(prompt)
            if is_all_that_is_left or not self._request.adapt_to_thinking(tries[-1], prompt):
                break
        return self._accept(tries, prompt, limit)

    def _check_token(self) -> None:
        token = self._settings.hf_token
        is_wrong = not (token and token.get_secret_value().startswith("hf_"))
        if is_wrong and not self._settings.llm_base_url:
            raise ModelUnavailable(
                self._cures.get("key")
                or "HF_TOKEN is not a Hugging Face token: those start with hf_. Paste it again, or "
                "put another service's key in LLM_API_KEY and its address in LLM_BASE_URL."
            )

    def _affordable(self, prompt: Prompt, tries: Sequence[Completion]) -> int | None:
        """The next try's reply limit within the run's cap, or None if that leaves too little."""
        limit = self._request.limit(prompt)
        if prompt.spare_tokens is None:
            return limit
        sent = len(prompt.system + prompt.user) // CHARACTERS_PER_TOKEN
        spent = sum((one.prompt_tokens or sent) + (one.completion_tokens or 0) for one in tries)
        spare = prompt.spare_tokens - spent
        return min(limit, prompt.max_tokens + spare) if spare >= 0 else None

    def _without_answer(self, failure: Failure, tries: Sequence[Completion]) -> ModelReply:
        """An empty reply if the next prompt may fare better. Otherwise the model is given up."""
        problem = failure.explain(self._settings, self._cures)
        self._failed_in_a_row += failure.kind != "prompt"
        is_there = self._has_answered or failure.status >= 400
        may_pass = failure.kind in ("other", "rate") and failure.retry_after <= MAX_RETRY_AFTER
        is_patient = is_there and self._failed_in_a_row < MAX_FAILED_IN_A_ROW
        if failure.kind == "prompt" or (may_pass and is_patient):
            unanswered = self._reply(tries or [Completion("", 0, 0)])
            return unanswered.model_copy(update={"text": "", "refusal": problem})
        raise NoAnswer(problem, self._reply(tries)) if tries else ModelUnavailable(problem)

    def _accept(self, tries: Sequence[Completion], prompt: Prompt, limit: int | None) -> ModelReply:
        """The reply, unless the model has thought its whole limit away."""
        reply = self._reply(tries)
        if answer_of(reply.text) or not is_starved(tries[-1], prompt):
            self._has_answered, self._failed_in_a_row = True, 0
            return reply
        if limit is None or limit < self._request.limit(prompt):
            problem = "The model needs more tokens for thinking than LLM_MAX_TOKENS has left."
            raise NoAnswer(problem, reply, capped=True)
        what = f"spent the reply limit of {limit} tokens on thinking, and gave no answer"
        cure = "Raise LLM_REPLY_TOKENS, or set LLM_REASONING_EFFORT to low or none."
        if self._request.is_squeezed(prompt):
            cure = "It allows no more: set LLM_REASONING_EFFORT to low or none."
            return self._without_answer(Failure(what, cure, kind="prompt"), tries)
        return self._without_answer(Failure(what, cure), tries)

    def _reply(self, tries: Sequence[Completion]) -> ModelReply:
        last = tries[-1]
        return ModelReply(
            text=last.text if last.text.strip() or last.hit_limit else last.reasoning or last.text,
            prompt_tokens=_total([one.prompt_tokens for one in tries]),
            completion_tokens=_total([one.completion_tokens for one in tries]),
            cut_off=last.hit_limit,
            tries=len(tries),
            adapted=self._request.changes,
            waited=self._waited,
        )

    async def _persist(self, body: dict[str, Any]) -> Completion:
        """A rate limit gets further and longer waits than any other passing failure."""
        longest = max(self._waits, default=0)
        waits = [*self._waits, 2 * longest, *[4 * longest] * 5]
        tries = 0
        while True:
            try:
                return await self._attempt(body)
            except Failure as failure:
                if not failure.is_transient:
                    raise
                if failure.retry_after > MAX_RETRY_AFTER:
                    failure.what += f" and asks for a wait of {failure.retry_after:.0f} s"
                    raise
                if tries >= len(waits if failure.kind == "rate" else self._waits):
                    failure.what = f"was tried {tries + 1} times. It {failure.what}"
                    raise
                wait, tries = max(waits[tries], failure.retry_after), tries + 1
                if failure.kind == "rate":
                    self._waited += wait
                    logging.getLogger("lantern").warning("Rate limit: waiting %.0f s.", wait)
                await asyncio.sleep(wait)

    async def _attempt(self, body: dict[str, Any]) -> Completion:
        """Ask at each address that the base URL may mean, and keep to the one that answers."""
        failures = []
        for url in self._urls:
            try:
                completion = read_completion(await post(url, body, self._settings))
            except Failure as failure:
                if failure.status not in _WRONG_PATH:
                    raise
                failures.append(failure)
            else:
                self._urls = [url]
                return completion
        raise failures[0]


def _total(counts: Sequence[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
