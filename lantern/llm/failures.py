"""Why a model's server did not answer: its own reason, the cure, and whether to try again."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from lantern.common.text import printable, shorten
from lantern.settings import Settings

MAX_REASON_CHARACTERS = 400

FailureKind = Literal["key", "credit", "setup", "rate", "prompt", "other"]
"""`key`, `credit` and `setup` will not pass. A `rate` limit is waited out. `prompt` is about one
request, and `other` may be."""

_KEY: tuple[FailureKind, str] = ("key", "Check {key}.")
_CREDIT: tuple[FailureKind, str] = (
    "credit",
    "The credit is used up: add some, or choose another server with LLM_BASE_URL.",
)
_ADDRESS: tuple[FailureKind, str] = ("setup", "Check LLM_MODEL and LLM_BASE_URL.")
_RATE: tuple[FailureKind, str] = (
    "rate",
    "That is its rate limit: try later, or with fewer runs at once.",
)
_CONTEXT: tuple[FailureKind, str] = (
    "prompt",
    "The request is too long: give the server a longer context, or choose another LLM_MODEL.",
)
_BY_STATUS: dict[int, tuple[FailureKind, str]] = {
    401: _KEY,
    402: _CREDIT,
    403: ("key", "Check that {key} may call this model."),
    404: _ADDRESS,
    405: _ADDRESS,
    413: _CONTEXT,
    429: _RATE,
}
# Services disagree about which status these get, so their words decide.
_BY_REASON: dict[str, tuple[FailureKind, str]] = {
    r"insufficient_quota|credit balance|insufficient (?:balance|credits|funds)": _CREDIT,
    r"(?:invalid|incorrect|valid|missing) (?:x-)?api.key|api.key (?:not valid|expired)": _KEY,
    r"tool_use_failed|failed_generation|(?:pars|validat|generat)\w* (?:\w+ ){0,2}(?:tool|json)": (
        "prompt",
        "It could not read what the model wrote: if that goes on, choose another LLM_MODEL.",
    ),
    r"moderation|flagged|content.(?:filter|management|policy)": (
        "prompt",
        "It objects to the game's text: if that goes on, choose another LLM_MODEL.",
    ),
    r"context.(?:length|window|size)|prompt is too long|request too large|too many tokens"
    r"|max_\w*tokens.{0,40}(?:too large|less than|at most|>|<=)": _CONTEXT,
    r"try pulling": ("setup", "Fetch it with `ollama pull`, or correct LLM_MODEL."),
    r"more system memory|out of memory": ("setup", "Choose a smaller LLM_MODEL."),
    r"(?:location|region|country).{0,30} not supported": (
        "setup",
        "Choose another server with LLM_BASE_URL.",
    ),
    r"model.{0,120}(?:not (?:found|supported|served|available|exist|a chat)|decommissioned)"
    r"|(?:invalid|unknown|unsupported|not a valid) model": (
        "setup",
        "Check that the server offers LLM_MODEL, and that {key} may call it.",
    ),
}
_THROTTLED = re.compile(r"(?i)too many (?:tokens|requests)|rate.limit|throttl")
_WAIT = re.compile(
    r"(?i)(?:retry|try again) (?:in|after) ((?:\d{1,6}(?:\.\d+)? ?(?:ms|[hms])[a-z]* ?){1,3})"
)
_UNIT_SECONDS = {"ms": 0.001, "mil": 0.001, "h": 3600, "m": 60, "s": 1}
_LOOKS_SECRET = r"\b(?:sk-|hf_|gsk_|AIza)[\w*.-]{4,}|(?<=Bearer )\S+"


@dataclass(eq=False)
class Failure(Exception):
    """`what` finishes "The model's server ...". `reason` is the server's own, and is untrusted."""

    what: str
    cure: str
    reason: str = ""
    status: int = 0
    kind: FailureKind = "other"
    is_transient: bool = False
    """The very same request may succeed."""
    retry_after: float = 0.0

    def explain(self, settings: Settings, cures: Mapping[str, str]) -> str:
        reason = shorten(printable(_without_secrets(self.reason, settings)), MAX_REASON_CHARACTERS)
        key = "LLM_API_KEY" if settings.llm_base_url else "HF_TOKEN"
        is_unset = settings.llm_base_url and not settings.llm_api_key
        cure = f"Set {key}." if self.cure == _KEY[1] and is_unset else self.cure.format(key=key)
        said = f': "{reason}"' if reason else ""
        return f"The model's server {self.what}{said}. {cures.get(self.kind, cure)}"


def refusal(status: int, reason: str, retry_after: str = "") -> Failure:
    """The failure that an HTTP status and the server's words describe."""
    is_busy = status == 408 or status >= 500
    named = next((it for words, it in _BY_REASON.items() if re.search(words, reason, re.I)), None)
    if named != _CREDIT and (status == 429 or (is_busy and _THROTTLED.search(reason))):
        named = _RATE
    other: tuple[FailureKind, str] = ("other", "Try later, or another LLM_MODEL or server.")
    kind, cure = named or _BY_STATUS.get(status, other)
    is_transient = kind == "rate" or (is_busy and kind == "other")
    wait = _seconds(retry_after, reason)
    return Failure(f"refused (HTTP {status})", cure, reason, status, kind, is_transient, wait)


def _seconds(retry_after: str, reason: str) -> float:
    """The Retry-After header is a number of seconds or a date. Some say it in words instead."""
    if retry_after.endswith("ms") or not retry_after:
        said = _WAIT.search(f"retry in {retry_after}" if retry_after else reason)
        parts = re.findall(r"([\d.]+) ?(ms|mil|[hms])", said[1].lower() if said else "")
        return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, TypeError):
        return 0.0


def _without_secrets(text: str, settings: Settings) -> str:
    """A server may quote the key or the address, whole or in part."""
    address = urlsplit(settings.llm_base_url or "")
    secrets = [key.get_secret_value() for key in (settings.llm_api_key, settings.hf_token) if key]
    secrets += [address.password or "", *(value for _, value in parse_qsl(address.query))]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        if len(secret) < 8:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[hidden]", text)
        else:
            text = re.sub(rf"{re.escape(secret)}|{re.escape(secret[:8])}[\w*.-]*", "[hidden]", text)
    return re.sub(_LOOKS_SECRET, "[hidden]", text)
