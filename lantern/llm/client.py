"""The course model on Hugging Face, or any OpenAI-compatible server."""

import asyncio
import time
from collections.abc import Sequence
from email.utils import parsedate_to_datetime
from typing import Any

from huggingface_hub import AsyncInferenceClient
from huggingface_hub.errors import HfHubHTTPError

from lantern.errors import LanternError
from lantern.llm.cache import CachedModel
from lantern.llm.manual import ManualModel
from lantern.llm.model import Model, ModelUnavailable, Prompt, Reply
from lantern.settings import Settings

RETRY_WAITS = (1.0, 4.0, 15.0)
MAX_RETRY_AFTER = 60.0
MAX_REPLY_CHARACTERS = 20_000

_CURES = {
    400: "Check that the server offers LLM_MODEL.",
    401: "Check {key}.",
    402: "The inference credit is used up: add some, or set LLM_BASE_URL.",
    403: "Check that {key} may call this model.",
    404: "Check LLM_MODEL and LLM_BASE_URL.",
}


class _Transient(Exception):
    """A failure that may pass."""

    def __init__(self, what: str, retry_after: float | None = None) -> None:
        super().__init__(what)
        self.retry_after = retry_after


def make_model(settings: Settings) -> Model | None:
    """The model that the settings describe, or None if they give no token and no server."""
    if not settings.has_model:
        return None
    if settings.is_manual:
        return ManualModel(settings)
    model = ChatModel(settings)
    if settings.llm_cache:
        return CachedModel(model, settings.llm_cache, settings.llm_base_url or "")
    return model


class ChatModel:
    """A chat endpoint. It is tried again after each of `waits` if the failure may pass."""

    def __init__(self, settings: Settings, waits: Sequence[float] = RETRY_WAITS) -> None:
        if "://" in settings.llm_model:  # the library would send HF_TOKEN there
            raise LanternError("LLM_MODEL is a model's name. Put an address in LLM_BASE_URL.")
        self.name = settings.llm_model
        self._base_url, self._timeout = settings.llm_base_url, settings.llm_timeout
        self._waits = waits
        self._key_name = "LLM_API_KEY" if self._base_url else "HF_TOKEN"
        self._key = settings.llm_api_key if self._base_url else settings.hf_token

    async def complete(self, prompt: Prompt, seed: int) -> Reply:
        waits = list(self._waits)
        while True:
            try:
                return await self._attempt(prompt, seed)
            except _Transient as failure:
                if not waits:
                    raise ModelUnavailable(
                        f"The model was lost after {len(self._waits) + 1} tries: {failure}."
                    ) from None
                await asyncio.sleep(max(waits.pop(0), failure.retry_after or 0))

    async def _attempt(self, prompt: Prompt, seed: int) -> Reply:
        try:
            return _read(await asyncio.wait_for(self._request(prompt, seed), self._timeout))
        except (asyncio.TimeoutError, TimeoutError):
            raise _Transient(f"no answer in {self._timeout:g} s (see LLM_TIMEOUT)") from None
        except HfHubHTTPError as error:
            raise self._explain(error) from None
        except (ValueError, TypeError, AttributeError, LookupError):
            raise _Transient("the answer was not a chat completion (check LLM_BASE_URL)") from None
        except Exception as error:  # the HTTP library's own classes, which differ by version
            raise _Transient(f"{type(error).__name__} (check that its server is up)") from None

    async def _request(self, prompt: Prompt, seed: int) -> Any:
        # Given no key, the library would send the machine's saved Hugging Face token instead.
        key = self._key.get_secret_value() if self._key else "none"
        # A client cannot outlive its event loop, so each request has its own.
        async with AsyncInferenceClient(base_url=self._base_url, api_key=key) as client:
            return await client.chat_completion(
                messages=[
                    {"role": "system", "content": prompt.system},
                    {"role": "user", "content": prompt.user},
                ],
                model=self.name,
                temperature=0.0,
                seed=seed,
                max_tokens=prompt.max_tokens,
                stop=list(prompt.stop) or None,
            )

    def _explain(self, error: HfHubHTTPError) -> Exception:
        """Only the status is passed on: a server's own words may quote the key."""
        status = error.response.status_code
        if status in (408, 429) or status >= 500:
            retry_after = _seconds(error.response.headers.get("Retry-After", ""))
            if retry_after > MAX_RETRY_AFTER:
                wait = f"asks for a wait of {retry_after:.0f} s"
                return ModelUnavailable(f"The model's server {wait} (HTTP {status}). Try later.")
            return _Transient(f"HTTP {status}", retry_after)
        cure = _CURES.get(status, _CURES[404]).format(key=self._key_name)
        return ModelUnavailable(f"The model's server refused (HTTP {status}). {cure}")


def _read(completion: Any) -> Reply:
    """`choices`, `content` and `usage` may each be missing, which makes an empty reply."""
    message = completion.choices[0].message if completion.choices else None
    content = message.content if message else None
    text = content[:MAX_REPLY_CHARACTERS] if isinstance(content, str) else ""
    return Reply(
        text=text.encode(errors="replace").decode(),
        prompt_tokens=getattr(completion.usage, "prompt_tokens", None),
        completion_tokens=getattr(completion.usage, "completion_tokens", None),
    )


def _seconds(retry_after: str) -> float:
    """The Retry-After header is a number of seconds or a date."""
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, TypeError):
        return 0.0
