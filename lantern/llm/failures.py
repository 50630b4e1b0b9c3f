"""Why a model's server did not answer: its own reason, the cure, and whether to try again."""

import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from urllib.parse import parse_qsl, urlsplit

from lantern.common.text import printable, shorten
from lantern.settings import Settings

MAX_REASON_CHARACTERS = 400

_KEY = "Check {key}."
_CREDIT = "The credit is used up: add some, or choose another server with LLM_BASE_URL."
_ADDRESS = "Check LLM_MODEL and LLM_BASE_URL."
_MODEL = "Check that the server offers LLM_MODEL, and that {key} may call it."
_CONTEXT = (
    "The request is too long: give the server a longer context, choose another LLM_MODEL, "
    "or lower LLM_REPLY_TOKENS."
)
_CURE_BY_STATUS = {
    401: _KEY,
    402: _CREDIT,
    403: "Check that {key} may call this model.",
    404: _ADDRESS,
    405: _ADDRESS,
    413: _CONTEXT,
    429: "That is its rate limit: try later, or with fewer runs at once.",
}
# Services disagree about which status these get, so their words decide.
_CURE_BY_REASON = {
    r"insufficient_quota|credit balance|insufficient (?:balance|credits|funds)": _CREDIT,
    r"(?:invalid|incorrect|valid|missing) (?:x-)?api.key|api.key (?:not valid|expired)": _KEY,
    r"context.(?:length|window|size)|prompt is too long|request too large|too many tokens"
    r"|max_\w*tokens.{0,40}(?:too large|less than|at most|>)": _CONTEXT,
    r"try pulling": "Fetch it with `ollama pull`, or correct LLM_MODEL.",
    r"more system memory|out of memory": "Choose a smaller LLM_MODEL.",
    r"moderation|flagged|content.(?:filter|management|policy)": (
        "It objects to the game's text: choose another LLM_MODEL."
    ),
    r"(?:location|region|country).{0,30} not supported": "Choose another server with LLM_BASE_URL.",
}
_ABOUT_THE_MODEL = re.compile(r"(?i)\bmodel")
_LOOKS_SECRET = r"\b(?:sk-|hf_|gsk_|AIza)[\w*.-]{4,}|(?<=Bearer )\S+"


@dataclass(eq=False)
class Failure(Exception):
    """`what` finishes "The model's server ...". `reason` is the server's own, and is untrusted."""

    what: str
    cure: str
    reason: str = ""
    status: int = 0
    may_pass: bool = False
    retry_after: float = 0.0

    def explain(self, settings: Settings) -> str:
        reason = shorten(printable(_without_secrets(self.reason, settings)), MAX_REASON_CHARACTERS)
        key = "LLM_API_KEY" if settings.llm_base_url else "HF_TOKEN"
        is_unset = settings.llm_base_url and not settings.llm_api_key
        cure = f"Set {key}." if self.cure == _KEY and is_unset else self.cure.format(key=key)
        said = f': "{reason}"' if reason else ""
        return f"The model's server {self.what}{said}. {cure}"


def refusal(status: int, reason: str, retry_after: str = "") -> Failure:
    """The failure that an HTTP status and the server's words describe."""
    what = f"refused (HTTP {status})"
    is_busy = status in (408, 429) or status >= 500
    wait = _seconds(retry_after, reason)
    for pattern, cure in _CURE_BY_REASON.items():
        if re.search(pattern, reason, re.IGNORECASE) and not (status == 429 and cure != _CREDIT):
            return Failure(what, cure, reason, status)
    if status in _CURE_BY_STATUS:
        cure = _CURE_BY_STATUS[status]
    elif is_busy:
        cure = "The fault is the server's: try later, or another LLM_MODEL."
    else:
        cure = _MODEL if _ABOUT_THE_MODEL.search(reason) else "Try another LLM_MODEL or server."
    return Failure(what, cure, reason, status, may_pass=is_busy, retry_after=wait)


def _seconds(retry_after: str, reason: str) -> float:
    """The Retry-After header is a number of seconds or a date. Some say it in words instead."""
    if said := re.search(r"(?i)(?:retry|try again) in (\d{1,6}(?:\.\d+)?) ?s", reason):
        retry_after = retry_after or said[1]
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
