"""The client for the course's model on Hugging Face, or for any OpenAI-compatible server.

The HTTP status alone decides what happens after a failure (docs/settings.md has the table). The
server's own words are shown to the user and never interpreted.
"""

import asyncio
import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub

from lantern.common.files import write_atomically
from lantern.errors import LanternError
from lantern.llm.endpoint import Completion, Failure, chat_urls, post
from lantern.llm.manual import ManualModel
from lantern.llm.model import (
    CHARACTERS_PER_TOKEN,
    Model,
    ModelReply,
    ModelUnavailable,
    Notice,
    Prompt,
    notify,
)
from lantern.llm.parsing import answer_of, is_thinking
from lantern.settings import Settings

HUGGING_FACE_URL = "https://router.huggingface.co/v1"

RETRY_WAITS = (1, 2, 4, 8, 15, 30, 30, 30, 30, 30)
MAX_OUTAGE_SECONDS = 240
"""Stop retrying once the failed requests and the waits between them have taken this long."""
MAX_REFUSED_PROMPTS = 10
"""Stop using the model after this many prompts in a row have brought no reply."""
THINKING_TOKENS = (0, 2048, 8192)
"""What is added to the reply limit, step by step, for a model that thinks before it answers."""

_CURES = {
    "key": "Check {key}, and that it may call this model.",
    "credit": "The credit is used up. Add some, or choose another server with LLM_BASE_URL.",
    "address": "Check LLM_MODEL and LLM_BASE_URL.",
    "rate": "That is its rate limit. Try later, or with fewer runs at once.",
    "network": "Check the network, and that the server is running.",
    "other": "Try later, or choose another LLM_MODEL or server.",
}
_CAUSES = {0: "network", 401: "key", 402: "credit", 403: "key", 404: "address", 429: "rate"}


CACHE_FORMAT = 1


class Variant(NamedTuple):
    """One way of writing a request. `change` describes it to the user."""

    change: str = ""
    left_out: tuple[str, ...] = ()
    limit_name: str = "max_tokens"
    limit_divisor: int = 1


_EXTRAS = ("seed", "stop", "reasoning_effort")
_OPTIONAL = (*_EXTRAS, "temperature", "system")
VARIANTS = (
    Variant(),
    Variant("seed, stop and reasoning_effort are left out", _EXTRAS),
    Variant("temperature, the other options and the system role are left out", _OPTIONAL),
    Variant("the only option is max_completion_tokens", _OPTIONAL, "max_completion_tokens"),
    Variant("the reply limit is halved", limit_divisor=2),
    Variant("the reply limit is cut to an eighth", limit_divisor=8),
)
"""The course's request, and then the simpler ones to try when a server refuses it."""


def make_model(settings: Settings, cures: Mapping[str, str] | None = None) -> Model | None:
    """Return the model that the settings describe, or None if they give no token and no server.

    `cures` replaces the advice that is given for a cause of failure, such as "key" or "credit".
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
    """A model behind a chat server. `waits` are the pauses before each retry, in seconds."""

    def __init__(
        self,
        settings: Settings,
        waits: Sequence[float] | None = None,
        cures: Mapping[str, str] | None = None,
    ) -> None:
        if "://" in settings.llm_model:
            raise LanternError("LLM_MODEL is a model's name. Put an address in LLM_BASE_URL.")
        self.name = settings.llm_model
        self._settings, self._waits = settings, RETRY_WAITS if waits is None else waits
        self._cures = {**_CURES, **(cures or {})}
        self._urls = chat_urls(settings.llm_base_url or HUGGING_FACE_URL)
        self._usual = self._latest = VARIANTS[0]
        self._thinking_step = self._refused_prompts = 0
        self._has_answered, self._waited = False, 0.0

    async def complete(self, prompt: Prompt, seed: int) -> ModelReply:
        self._check_hugging_face()
        self._waited = 0.0
        tries: list[Completion] = []
        try:
            while limit := self._reply_limit(prompt, tries):
                tries.append(await self._send_any_variant(prompt, seed, limit))
                if not (_needs_room_to_think(tries[-1], prompt) and self._allow_more_thinking()):
                    break
        except Failure as failure:
            return self._refused(failure.describe(self._settings), tries, failure.status)
        reply = self._reply(tries)
        if tries[-1].finish_reason == "content_filter":
            return self._refused("The model's server withheld the reply (content_filter).", tries)
        if reply.cut_off and not answer_of(reply.text):
            problem = (
                "The model spent its whole reply limit on thinking. Raise LLM_REPLY_TOKENS and "
                "LLM_MAX_TOKENS, or set LLM_REASONING_EFFORT to low or none."
            )
            return self._refused(problem, tries)
        self._refused_prompts = 0
        return reply

    def _check_hugging_face(self) -> None:
        if self._settings.llm_base_url:
            return
        token = self._settings.hf_token
        if not (token and token.get_secret_value().startswith("hf_")):
            raise ModelUnavailable(
                "HF_TOKEN is not a Hugging Face token: those start with hf_. Paste it again, or "
                "put another service's key in LLM_API_KEY and its address in LLM_BASE_URL.",
                401,
            )
        if huggingface_hub.constants.HF_HUB_OFFLINE:
            raise ModelUnavailable("HF_HUB_OFFLINE is set. Unset it, or set LLM_BASE_URL.")

    def _reply_limit(self, prompt: Prompt, tries: Sequence[Completion]) -> int:
        """The limit for the next try, or 0 if the run cannot afford another."""
        usual = prompt.max_tokens + THINKING_TOKENS[self._thinking_step]
        limit = self._settings.llm_reply_tokens or usual
        if prompt.spare_tokens is None:
            return limit
        sent = len(prompt.text) // CHARACTERS_PER_TOKEN
        spent = sum((one.prompt_tokens or sent) + (one.completion_tokens or 0) for one in tries)
        spare = prompt.spare_tokens - spent
        return min(limit, prompt.max_tokens + spare) if spare >= 0 else 0

    def _allow_more_thinking(self) -> bool:
        """Allow more thinking, if possible.

        If the user set the reply limit, only `stop` is dropped.
        """
        last_step = 1 if self._settings.llm_reply_tokens else len(THINKING_TOKENS) - 1
        if self._thinking_step >= last_step:
            return False
        self._thinking_step += 1
        return True

    async def _send_any_variant(self, prompt: Prompt, seed: int, limit: int) -> Completion:
        """Try each variant until one is accepted. Raises the first refusal if none is.

        A variant becomes the usual one only when it is needed twice in a row, so that a single
        passing refusal does not cost the whole run its seed and temperature.
        """
        refusals: list[Failure] = []
        for variant in dict.fromkeys([self._usual, *VARIANTS]):
            try:
                completion = await self._send(self._body(prompt, seed, limit, variant))
            except Failure as refusal:
                refusals.append(refusal)
                continue
            if variant == self._latest:
                self._usual = variant
            self._latest = variant
            if refusals and variant.change:
                said = refusals[0].describe(self._settings)
                text = f"{said} It accepts a request in which {variant.change}."
                notify.get()(Notice(kind="adapted", text=text, status=refusals[0].status))
            return completion
        raise refusals[0]

    def _body(self, prompt: Prompt, seed: int, limit: int, variant: Variant) -> dict[str, Any]:
        texts = [*(text for turn in prompt.history for text in turn), prompt.user]
        messages = [
            {"role": "assistant" if number % 2 else "user", "content": text}
            for number, text in enumerate(texts)
        ]
        if "system" in variant.left_out:
            messages[0]["content"] = f"{prompt.system}\n\n{texts[0]}"
        else:
            messages.insert(0, {"role": "system", "content": prompt.system})
        body = {
            "model": self.name,
            "messages": messages,
            variant.limit_name: max(limit // variant.limit_divisor, min(limit, 100)),
            "seed": seed,
            # A stop sequence could end a model's thinking before it has answered.
            "stop": list(prompt.stop) if prompt.stop and not self._thinking_step else None,
            "temperature": self._settings.llm_temperature,
            "stream": False,
            "reasoning_effort": self._settings.llm_reasoning_effort,
        }
        return {k: v for k, v in body.items() if v is not None and k not in variant.left_out}

    async def _send(self, body: dict[str, Any]) -> Completion:
        """Send a request and wait out passing failures. Raises `Failure` if it is refused."""
        waits, outage = list(self._waits), 0.0
        while True:
            started = time.monotonic()
            try:
                return await self._post(body)
            except Failure as failure:
                status = failure.status
                if status in (401, 402) or (status in (403, 404) and not self._has_answered):
                    raise self._lost(failure) from None
                if status not in (0, 408, 429) and status < 500:
                    raise
                if not waits:
                    raise self._lost(
                        failure, f"It was tried {len(self._waits) + 1} times."
                    ) from None
                wait = max(waits.pop(0), failure.retry_after)
                outage += time.monotonic() - started + wait
                if outage > MAX_OUTAGE_SECONDS:
                    limit = f"Lantern waits for at most {MAX_OUTAGE_SECONDS} s in all."
                    raise self._lost(failure, limit) from None
                text = f"{failure.describe(self._settings)} Trying again in {wait:.0f} s."
                notify.get()(Notice(kind="waiting", text=text, status=status, seconds=wait))
                self._waited += wait
                await asyncio.sleep(wait)

    async def _post(self, body: dict[str, Any]) -> Completion:
        """Try each address that the base URL may mean, and remember the one that answers."""
        failures = []
        for url in self._urls:
            try:
                completion = await post(url, body, self._settings)
            except Failure as failure:
                if failure.status not in (404, 405):
                    raise
                failures.append(failure)
            else:
                self._urls, self._has_answered = [url], True
                return completion
        raise failures[0]

    def _lost(self, failure: Failure, why: str = "") -> ModelUnavailable:
        key = "LLM_API_KEY" if self._settings.llm_base_url else "HF_TOKEN"
        cure = self._cures[_CAUSES.get(failure.status, "other")].replace("{key}", key)
        problem = " ".join(filter(None, [failure.describe(self._settings), why, cure]))
        return ModelUnavailable(problem, failure.status)

    def _refused(self, problem: str, tries: Sequence[Completion], status: int = 0) -> ModelReply:
        """Return an empty reply that names the problem, unless too many have come in a row."""
        self._refused_prompts += 1
        if self._refused_prompts >= MAX_REFUSED_PROMPTS:
            often = f"{MAX_REFUSED_PROMPTS} prompts in a row have brought no reply."
            raise ModelUnavailable(f"{problem} {often}", status)
        notify.get()(Notice(kind="refused", text=problem, status=status))
        reply = self._reply(tries or [Completion("", 0, 0)])
        return reply.model_copy(update={"text": "", "refusal": problem})

    def _reply(self, tries: Sequence[Completion]) -> ModelReply:
        last, changes = tries[-1], [self._latest.change]
        is_cut = last.finish_reason in ("length", "max_tokens")
        if self._thinking_step and not self._settings.llm_reply_tokens:
            more = THINKING_TOKENS[self._thinking_step]
            changes.append(f"the reply limit is {more} tokens higher, to leave room for thinking")
            if len(tries) > 1:
                text = f"From now on {changes[-1]} (see LLM_REPLY_TOKENS)."
                notify.get()(Notice(kind="adapted", text=text))
        return ModelReply(
            text=last.text if last.text.strip() or is_cut else last.reasoning or last.text,
            prompt_tokens=_total([one.prompt_tokens for one in tries]),
            completion_tokens=_total([one.completion_tokens for one in tries]),
            cut_off=is_cut,
            tries=len(tries),
            adapted=tuple(filter(None, changes)),
            waited=self._waited,
        )


def _needs_room_to_think(completion: Completion, prompt: Prompt) -> bool:
    """Whether the model's thinking, shown or hidden, has crowded out its answer."""
    answer = answer_of(completion.text)
    has_thought = bool(completion.reasoning) or is_thinking(completion.text)
    if completion.finish_reason in ("length", "max_tokens"):
        # An answer that had used the limit up by itself would be several times longer than this.
        return len(answer) < prompt.max_tokens * (3 if has_thought else 1)
    return has_thought and not answer and bool(prompt.stop)


def _total(counts: Sequence[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


class CachedModel:
    """Keeps each reply in a file named by a hash of the request. Processes may share the folder.

    `options` are the settings that change every request. A reply with no answer is not stored.
    """

    def __init__(
        self,
        model: Model,
        folder: Path,
        server: str = "",
        options: Mapping[str, object] | None = None,
    ) -> None:
        self.name = model.name
        self._model, self._server, self._options = model, server, options
        self._folder = folder / f"v{CACHE_FORMAT}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LanternError(
                f"LLM_CACHE: cannot use {folder}: {error.strerror}. Name a folder you can write to."
            ) from None

    async def complete(self, prompt: Prompt, seed: int) -> ModelReply:
        # Later additions join the key only when they are used, so that older caches still match.
        additions = filter(None, [self._options, prompt.history])
        request = [self._server, self.name, seed, prompt.model_dump(), *additions]
        key = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        path = self._folder / f"{key}.json"
        with suppress(OSError, ValueError):  # if the file is absent or damaged, ask again
            kept = ModelReply.model_validate_json(path.read_bytes())
            return kept.model_copy(update={"cached": True})
        reply = await self._model.complete(prompt, seed)
        if answer_of(reply.text):
            stored = reply.model_dump_json(exclude={"cached", "refusal", "waited"})
            with suppress(OSError):  # a full disk must not end the run
                write_atomically(path, stored.encode())
        return reply
