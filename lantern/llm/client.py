"""The course model on Hugging Face, or any OpenAI-compatible server."""

import asyncio
from collections.abc import Sequence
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
    ModelUnavailable,
    NoAnswer,
    Prompt,
    Reply,
)
from lantern.llm.model import MAX_REPLY_CHARACTERS as MAX_REPLY_CHARACTERS
from lantern.llm.parsing import answer_of
from lantern.llm.request import RequestBuilder, is_starved
from lantern.settings import Settings

RETRY_WAITS = (1.0, 4.0, 15.0)
MAX_RETRY_AFTER = 60.0

_WRONG_PATH = (200, 404, 405)
"""The statuses of a failure at an address that serves something else, or nothing."""


def make_model(settings: Settings) -> Model | None:
    """The model that the settings describe, or None if they give no token and no server."""
    if not settings.has_model:
        return None
    if settings.is_manual:
        return ManualModel(settings)
    model = ChatModel(settings)
    if settings.llm_cache:
        server = settings.llm_base_url or ""
        return CachedModel(model, settings.llm_cache, server, settings.request_options)
    return model


class ChatModel:
    """A chat endpoint. It is tried again after each of `waits` if the failure may pass."""

    def __init__(self, settings: Settings, waits: Sequence[float] = RETRY_WAITS) -> None:
        if "://" in settings.llm_model:
            raise LanternError("LLM_MODEL is a model's name. Put an address in LLM_BASE_URL.")
        self.name = settings.llm_model
        self._settings, self._waits = settings, waits
        self._urls = chat_urls(settings.llm_base_url or HUGGING_FACE_URL)
        self._request = RequestBuilder(settings)
        self._last_was_answered = False

    async def complete(self, prompt: Prompt, seed: int) -> Reply:
        self._check_token()
        tries: list[Completion] = []
        while (limit := self._affordable(prompt, tries)) is not None:
            body = self._request.body(prompt, seed, limit)
            try:
                tries.append(await self._persist(body))
            except Failure as failure:
                if self._request.adapt_to_refusal(failure, body, prompt):
                    continue
                problem = failure.explain(self._settings)
                if tries:
                    raise NoAnswer(problem, self._reply(tries)) from None
                raise ModelUnavailable(problem) from None
            is_all_that_is_left = limit < self._request.limit(prompt)
            if is_all_that_is_left or not self._request.adapt_to_thinking(tries[-1], prompt):
                break
        return self._accept(tries, prompt, limit)

    def _check_token(self) -> None:
        token = self._settings.hf_token
        is_wrong = not (token and token.get_secret_value().startswith("hf_"))
        if is_wrong and not self._settings.llm_base_url:
            raise ModelUnavailable(
                "HF_TOKEN is not a Hugging Face token: those start with hf_. Paste it again, or "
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

    def _accept(self, tries: Sequence[Completion], prompt: Prompt, limit: int | None) -> Reply:
        """A model that thinks its whole limit away is given up, unless it answered last time."""
        reply, may_recover = self._reply(tries), self._last_was_answered
        self._last_was_answered = bool(answer_of(reply.text))
        if self._last_was_answered or not is_starved(tries[-1], prompt):
            return reply
        if limit is None or limit < self._request.limit(prompt):
            problem = "The model needs more tokens for thinking than LLM_MAX_TOKENS has left."
            raise NoAnswer(problem, reply, capped=True)
        if may_recover:
            return reply
        raise NoAnswer(
            f"The model spent its reply limit of {limit} tokens on thinking, and gave no answer. "
            "Raise LLM_REPLY_TOKENS, or set LLM_REASONING_EFFORT to low or none.",
            reply,
        )

    def _reply(self, tries: Sequence[Completion]) -> Reply:
        return Reply(
            text=tries[-1].text,
            prompt_tokens=_total([one.prompt_tokens for one in tries]),
            completion_tokens=_total([one.completion_tokens for one in tries]),
            tries=len(tries),
            adapted=self._request.changes,
        )

    async def _persist(self, body: dict[str, Any]) -> Completion:
        waits = list(self._waits)
        while True:
            try:
                return await self._attempt(body)
            except Failure as failure:
                if not failure.may_pass:
                    raise
                if failure.retry_after > MAX_RETRY_AFTER:
                    failure.what += f" and asks for a wait of {failure.retry_after:.0f} s"
                    raise
                if not waits:
                    failure.what = f"was lost after {len(self._waits) + 1} tries. It {failure.what}"
                    raise
                await asyncio.sleep(max(waits.pop(0), failure.retry_after))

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
