"""Where a chat request goes, and one bounded exchange with that address."""

import asyncio
import re
from contextlib import aclosing
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from huggingface_hub import get_async_session
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from lantern.llm.failures import Failure
from lantern.settings import Settings

HUGGING_FACE_URL = "https://router.huggingface.co/v1"
MAX_BODY_BYTES = 4 * 2**20
MAX_REDIRECTS = 5


class Response(NamedTuple):
    status: int
    retry_after: str
    body: bytes


def chat_urls(base_url: str) -> list[str]:
    """The addresses that a base URL may mean, likeliest first: `/v1` is often left out."""
    parts = urlsplit(base_url)
    path = parts.path.rstrip("/")
    if path.endswith("/chat/completions"):
        return [base_url]
    if path.endswith("/v1"):
        bases = [path]
    else:
        bases = [path, f"{path}/v1"] if re.search(r"/v\d", path) else [f"{path}/v1", path]
    return [parts._replace(path=f"{base}/chat/completions").geturl() for base in bases]


async def post(url: str, body: dict[str, Any], settings: Settings) -> Response:
    """The server's response, whatever its status, or a `Failure` if none came whole."""
    try:
        return await asyncio.wait_for(_exchange(url, body, settings), settings.llm_timeout)
    except Failure:
        raise
    except (asyncio.TimeoutError, TimeoutError):
        what = f"gave no answer in {settings.llm_timeout:g} s"
        raise Failure(what, "Raise LLM_TIMEOUT if it is only slow.", is_transient=True) from None
    except OfflineModeIsEnabled:
        raise Failure(
            "was not called", "Unset HF_HUB_OFFLINE, or set LLM_BASE_URL.", kind="setup"
        ) from None
    except Exception as error:  # the HTTP library's own classes, which differ by version
        reason = f"{type(error).__name__}: {error}".rstrip(": ")
        if "SSL" in reason:
            cure = "Check http:// against https:// in the address, and SSL_CERT_FILE."
        elif settings.llm_base_url:
            cure = "Check that it is up, at LLM_BASE_URL."
        else:
            cure = "Check the network."
        raise Failure("could not be reached", cure, reason, is_transient=True) from None


async def _exchange(url: str, body: dict[str, Any], settings: Settings) -> Response:
    key = settings.llm_api_key if settings.llm_base_url else settings.hf_token
    # Given no key, the library would send the machine's saved Hugging Face token instead.
    headers = build_hf_headers(token=key.get_secret_value() if key else "none")
    # A client cannot outlive its event loop, so each request has its own.
    async with get_async_session() as client:
        if settings.llm_base_url:
            client.event_hooks = {}  # HF_HUB_OFFLINE is about Hugging Face alone
        request = client.build_request("POST", url, json=body, headers=headers)
        for _ in range(MAX_REDIRECTS):  # the library would read a redirect's body without bound
            sent = await client.send(request, stream=True, follow_redirects=False)
            async with aclosing(sent) as response:
                if response.next_request is None:
                    exact = response.headers.get("retry-after-ms")
                    retry_after = f"{exact}ms" if exact else response.headers.get("Retry-After", "")
                    return Response(response.status_code, retry_after, await _body_of(response))
                request = response.next_request  # less the key, if it is for another host
    raise Failure("redirects without end", "Check LLM_BASE_URL.")


async def _body_of(response: Any) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            what = f"sent more than the {MAX_BODY_BYTES >> 20} MiB that a reply may have"
            raise Failure(what, "Check LLM_BASE_URL.")
    return bytes(body)
