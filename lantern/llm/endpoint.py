"""One HTTP exchange with an OpenAI-compatible chat server.

`huggingface_hub`'s own client cannot do this job. It sends loopback requests through a proxy,
reads a response of any size, and in versions 1.0 to 1.4 gives up after 10 seconds.
"""

import asyncio
import base64
import json
import re
import time
from contextlib import aclosing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from importlib import import_module
from importlib.util import find_spec
from ipaddress import ip_address
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from lantern.common.text import printable, shorten
from lantern.llm.model import MAX_REPLY_CHARACTERS, reply_text
from lantern.llm.parsing import answer_of
from lantern.settings import Settings

MAX_BODY_BYTES = 4 * 2**20
MAX_REDIRECTS = 5
WRONG_ADDRESS = 404
"""This status is also used for a response that did not come from a chat server at all."""
_LOOKS_SECRET = r"\b(?:sk-|hf_|gsk_|AIza)[\w*.-]{4,}|(?<=Bearer )\S+"


class Completion(NamedTuple):
    """A successful response."""

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    finish_reason: str = ""
    reasoning: str = ""
    """What the server set apart as the model's thinking. Some put the whole answer there."""


@dataclass(eq=False)
class Failure(Exception):
    """A request that brought no completion. `what` finishes "The model's server ..."."""

    what: str
    status: int = 0
    """0 if no HTTP response arrived."""
    words: str = ""
    """What the server or the HTTP library said. It may hold secrets."""
    retry_after: float = 0.0

    def describe(self, settings: Settings) -> str:
        """A sentence that quotes the server and is safe to print."""
        words = shorten(printable(_without_secrets(self.words, settings)), 400)
        return f"The model's server {self.what}" + (f': "{words}".' if words else ".")


def chat_urls(base_url: str) -> list[str]:
    """The addresses that a base URL may mean, likeliest first. People often leave out `/v1`."""
    parts = urlsplit(base_url)
    path = parts.path.rstrip("/")
    if path.endswith("/chat/completions"):
        return [base_url]
    if path.endswith("/v1"):
        bases = [path]
    else:
        bases = [path, f"{path}/v1"] if re.search(r"/v\d", path) else [f"{path}/v1", path]
    return [parts._replace(path=f"{base}/chat/completions").geturl() for base in bases]


async def post(url: str, body: dict[str, Any], settings: Settings) -> Completion:
    """Send one request. Raises `Failure` unless a completion arrives within LLM_TIMEOUT."""
    try:
        response = await asyncio.wait_for(_exchange(url, body, settings), settings.llm_timeout)
    except Failure:
        raise
    except asyncio.TimeoutError:
        raise Failure(f"gave no answer in {settings.llm_timeout:g} s (LLM_TIMEOUT)") from None
    except Exception as error:  # the HTTP library's classes differ from version to version
        words = f"{type(error).__name__}: {error}".rstrip(": ")
        raise Failure("could not be reached", words=words) from None
    return _read(*response)


async def _exchange(url: str, body: dict[str, Any], settings: Settings) -> tuple[int, float, str]:
    """Return the response's status, its Retry-After in seconds, and its text."""
    # huggingface_hub brings one of these two, depending on its version. They work alike.
    http = import_module("httpx2" if find_spec("httpx2") else "httpx")
    key = settings.llm_api_key if settings.llm_base_url else settings.hf_token
    headers = {"Authorization": f"Bearer {key.get_secret_value() if key else 'none'}"}
    # A client that is given a transport ignores the proxies in the environment.
    transport = http.AsyncHTTPTransport() if _is_this_machine(url) else None
    async with http.AsyncClient(transport=transport, timeout=None) as client:
        request = client.build_request("POST", url, json=body, headers=headers)
        for _ in range(MAX_REDIRECTS):  # the library would read a redirect's body without limit
            async with aclosing(await client.send(request, stream=True)) as response:
                if request := response.next_request:  # it has no key if it is for another host
                    continue
                data = bytearray()
                async for chunk in response.aiter_bytes():
                    data += chunk
                    if len(data) > MAX_BODY_BYTES:
                        raise Failure(f"sent more than {MAX_BODY_BYTES >> 20} MiB", WRONG_ADDRESS)
                wait = _seconds(response.headers.get("Retry-After", ""))
                return response.status_code, wait, data.decode(errors="replace")
    raise Failure("redirects without end", WRONG_ADDRESS)


def _is_this_machine(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return f".{host}".rstrip(".").endswith(".localhost")


def _seconds(retry_after: str) -> float:
    """The Retry-After header holds a number of seconds or a date."""
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    with suppress(ValueError, TypeError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0.0


def _read(status: int, retry_after: float, text: str) -> Completion:
    """`choices`, `content` and `usage` may each be null, which makes an empty reply."""
    body = _first(_json(text)) or _joined_stream(text)
    choice = _first(_field(body, "choices"))
    error = _field(body, "error") or _field(choice, "error")
    if error and status < 300:  # an error inside a success carries its status as its code
        code = str(_field(error, "code"))
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
    if status >= 300:
        raise Failure(f"refused (HTTP {status})", status, _words(error, text), retry_after)
    if not isinstance(body, dict) or not body.keys() & {"choices", "usage"}:
        raise Failure("did not answer with a chat completion", WRONG_ADDRESS, _words(None, text))
    message, usage = _field(choice, "message"), body.get("usage")
    sent, written, total = (_count(usage, f"{n}_tokens") for n in ("prompt", "completion", "total"))
    if sent is not None and total is not None:  # some count the thinking only in the total
        written = max(written or 0, total - sent)
    thoughts = (_field(message, key) for key in ("reasoning", "reasoning_content", "thinking"))
    reasoning = next((thought for thought in thoughts if thought and isinstance(thought, str)), "")
    content = _content(message)
    if len(content) > MAX_REPLY_CHARACTERS:  # keep the answer, which follows any thinking
        content = answer_of(content)
    finish = str(_field(choice, "finish_reason") or "").lower()
    return Completion(reply_text(content), sent, written, finish, reply_text(reasoning))


def _joined_stream(text: str) -> dict[str, Any] | None:
    """Put together the answer of a server that streams although it was asked not to."""
    events = [event for line in re.findall(r"(?m)^data:(.*)", text) if (event := _json(line))]
    choices = [choice for event in events if (choice := _first(_field(event, "choices")))]
    if not choices:
        return _first(events) or None
    content = "".join(_content(_field(choice, "delta")) for choice in choices)
    choice = {
        "message": {"content": content},
        "finish_reason": _field(choices[-1], "finish_reason"),
    }
    return {"choices": [choice], **{key: _field(events[-1], key) for key in ("usage", "error")}}


def _content(message: Any) -> str:
    """The message's text, followed by any tool call that the server took out of it."""
    content = _field(message, "content")
    parts = content if isinstance(content, list) else [content]
    texts = (_field(part, "text") or part for part in parts)
    text = "".join(text for text in texts if isinstance(text, str))
    call = _field(_first(_field(message, "tool_calls")), "function")
    if not isinstance(name := _field(call, "name"), str):
        return text
    given = call.get("arguments") or {}
    arguments = given if isinstance(given, str) else json.dumps(given)
    return f"{text}\nTOOL: {name}\nARGS: {arguments}".lstrip()


def _words(error: Any, text: str) -> str:
    """The message of an error in the usual shape, a web page's title, or else the whole body."""
    message = error if isinstance(error, str) else _field(error, "message")
    if isinstance(message, str) and not _field(error, "metadata"):
        return message[:4000]
    title = re.search(r"(?i)<title>([^<]*)", text[:4000])
    return title[1] if title else text[:4000]


def _without_secrets(text: str, settings: Settings) -> str:
    """Hide the key and the secret parts of the address, which a server may quote back."""
    address = urlsplit(settings.llm_base_url or "")
    secrets = [key.get_secret_value() for key in (settings.llm_api_key, settings.hf_token) if key]
    secrets += [value for _, value in parse_qsl(address.query)]
    if address.username or address.password:
        user, password = unquote(address.username or ""), unquote(address.password or "")
        basic = base64.b64encode(f"{user}:{password}".encode()).decode()
        secrets += [password or user, address.password or "", basic]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        whole, start = re.escape(secret), re.escape(secret[:8])
        pattern = rf"(?<!\w){whole}(?!\w)" if len(secret) < 8 else rf"{whole}|{start}[\w*.-]*"
        text = re.sub(pattern, "[hidden]", text)
    return re.sub(_LOOKS_SECRET, "[hidden]", text)


def _json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _count(usage: Any, key: str) -> int | None:
    number = _field(usage, key)
    return int(number) if type(number) in (int, float) and 0 <= number < 2**31 else None
