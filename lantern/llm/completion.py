"""A server's response, read as a chat completion or as the error that it holds."""

import json
import re
from typing import Any, NamedTuple

from lantern.llm.endpoint import Response
from lantern.llm.failures import Failure, refusal
from lantern.llm.model import MAX_REPLY_CHARACTERS, reply_text
from lantern.llm.parsing import answer_of, has_reasoning

MAX_ERROR_CHARACTERS = 4000
_MAX_DEPTH = 8
_NOT_A_COMPLETION = "did not answer with a chat completion"


class Completion(NamedTuple):
    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    hit_limit: bool = False
    reasoned: bool = False
    reasoning: str = ""
    """What the server set apart as thinking. Some put the whole answer there."""


def read_completion(response: Response) -> Completion:
    """`choices`, `content` and `usage` may each be null, which makes an empty reply."""
    try:
        body = json.loads(response.body)
    except (ValueError, RecursionError):
        body = response.body[:MAX_ERROR_CHARACTERS].decode(errors="replace")
    if response.status >= 300:
        raise refusal(response.status, _reason(body), response.retry_after)
    choice = _first(_field(body, "choices"))
    error = _field(_first(body), "error") or _field(choice, "error")
    finish = str(_field(choice, "finish_reason")).lower()
    if error or finish == "error" or _field(body, "object") == "error":
        raise refusal(_status_of(error or body), _reason(error or body), response.retry_after)
    if not isinstance(body, dict) or not body.keys() & {"choices", "usage"}:
        raise Failure(
            _NOT_A_COMPLETION, "Check LLM_BASE_URL.", _reason(body), 200, is_transient=True
        )
    message, usage = _field(choice, "message"), body.get("usage")
    text = _text_of(message)
    sent, written, total = (_count(usage, f"{n}_tokens") for n in ("prompt", "completion", "total"))
    if sent is not None and total is not None:  # some count the thinking only in the total
        written = max(written or 0, total - sent)
    thoughts = [_field(message, key) for key in ("reasoning", "reasoning_content", "thinking")]
    reasoned = bool(
        any(thoughts)
        or _count(_field(usage, "completion_tokens_details"), "reasoning_tokens")
        or has_reasoning(text)
    )
    if reasoned and len(text) > MAX_REPLY_CHARACTERS:  # the answer comes last
        text = answer_of(text)
    reasoning = next((thought for thought in thoughts if thought and isinstance(thought, str)), "")
    hit_limit = finish in ("length", "max_tokens")
    return Completion(reply_text(text), sent, written, hit_limit, reasoned, reply_text(reasoning))


def _text_of(message: Any) -> str:
    """The content, which may come in parts, and then any call that the server took out of it."""
    content = _field(message, "content")
    if isinstance(content, list):
        parts = (part if isinstance(part, str) else _field(part, "text") for part in content)
        content = "".join(part for part in parts if isinstance(part, str))
    text = content if isinstance(content, str) else ""
    call = _field(_first(_field(message, "tool_calls")), "function")
    call = call or _field(message, "function_call")
    if not isinstance(name := _field(call, "name"), str):
        return text
    given = call.get("arguments") or {}
    arguments = given if isinstance(given, str) else json.dumps(given)
    return f"{text}\nTOOL: {name}\nARGS: {arguments}".lstrip()


def _status_of(error: Any) -> int:
    """An error inside HTTP 200 carries its status as its code. With none, it may pass."""
    code = str(_field(error, "code") or _field(error, "status"))
    return int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502


def _reason(error: Any, depth: int = 0) -> str:
    """The words in an error of any service's shape, with the parameter and code that it names."""
    if depth > _MAX_DEPTH:
        return ""
    if isinstance(error, str):
        if error.lstrip().startswith("<"):
            title = re.search(r"(?i)<title>([^<]*)", error)
            return title[1] if title else ""
        try:  # a router passes on its provider's error as a string
            return _reason(json.loads(error), depth + 1) or error.strip("{}[] ")
        except (ValueError, RecursionError):
            return error[:MAX_ERROR_CHARACTERS]
    if isinstance(error, list):
        return " ".join(filter(None, (_reason(item, depth + 1) for item in error[:10])))
    keys = ("error", "message", "detail", "loc", "msg", "metadata", "raw", "details")
    if isinstance(delay := _field(error, "retryDelay"), str):
        return f"Retry in {delay}."
    words = _reason([_field(error, key) for key in keys], depth) if isinstance(error, dict) else ""
    named = (_field(error, key) for key in ("param", "code"))
    return words + "".join(f" ({n})" for n in named if isinstance(n, str) and n not in words)


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _count(usage: Any, key: str) -> int | None:
    number = _field(usage, key)
    return int(number) if type(number) in (int, float) and 0 <= number < 2**31 else None
