"""The body of a chat request, and how it changes to suit a server that will not take it."""

import math
import re
from typing import Any

from lantern.llm.completion import Completion
from lantern.llm.failures import Failure
from lantern.llm.model import Prompt
from lantern.llm.parsing import answer_of
from lantern.settings import Settings

THINKING_TOKENS = (2048, 8192)
"""What is added to the reply limit, step by step, for a model that thinks before it answers."""

SHORTEST_REPLY = 50
"""A limit is not lowered further than this to fit a server."""

_OPTIONAL = ("temperature", "seed", "stop", "reasoning_effort", "stream")
_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
_NO_SYSTEM_ROLE = re.compile(
    r"(?i)(?:system|developer)['\"` ]*(?:role|message|instruction|prompt)"
    r"|role.{0,60}\bsystem|roles must alternate"
)
_TOO_SMALL = re.compile(r"(?i)output limit was reached|higher max_|below minimum")
_CONTEXT_SIZE = re.compile(r"(?i)(?:context\D{0,30}|tokens. must be <= )(\d{3,7})")
_NAMES_LIMIT = re.compile(r"(?i)max_?(?:\w+_?)?tokens")
_AFFORDABLE = re.compile(r"(?i)afford (\d{1,7})")
_TOO_LARGE = re.compile(r"(?i)too large|less than|at most|maximum|exceed|range|<=|\d > \d")


class RequestBuilder:
    """Starts with the course's request, and remembers each change. `changes` lists them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changes: dict[str, str] = {}
        self._dropped: set[str] = set()
        self._thinking_tokens = 0
        self._ceiling: int | None = None
        self._context: int | None = None
        self._tokens_per_character = 0.0

    @property
    def changes(self) -> tuple[str, ...]:
        return tuple(self._changes.values())

    def limit(self, prompt: Prompt) -> int:
        """The reply limit that this model should be given."""
        limit = self._wanted(prompt)
        if self._context:
            room = self._context - math.ceil(_length(prompt) * self._tokens_per_character)
            limit = min(limit, max(room, SHORTEST_REPLY))
        return min(limit, self._ceiling or limit)

    def is_squeezed(self, prompt: Prompt) -> bool:
        """Whether the server allows this prompt a shorter reply than is wanted."""
        return self.limit(prompt) < self._wanted(prompt)

    def body(self, prompt: Prompt, seed: int, limit: int) -> dict[str, Any]:
        messages = [
            {"role": "system", "content": prompt.system},
            {"role": "user", "content": prompt.user},
        ]
        if "system" in self._changes:
            messages = [{"role": "user", "content": f"{prompt.system}\n\n{prompt.user}"}]
        body = {
            "model": self._settings.llm_model,
            "messages": messages,
            _LIMIT_NAMES[_LIMIT_NAMES[0] in self._dropped]: limit,
            "seed": seed,
            "stop": list(prompt.stop) or None,
            "temperature": self._settings.llm_temperature,
            "stream": False,
            "reasoning_effort": self._settings.llm_reasoning_effort,
        }
        return {k: v for k, v in body.items() if v is not None and k not in self._dropped}

    def adapt_to_refusal(self, failure: Failure, body: dict[str, Any], prompt: Prompt) -> bool:
        """Change what the server objects to, if it names that. No change is made twice."""
        reason, before = failure.reason.replace(self._settings.llm_model, ""), self.changes
        limit_name = next((name for name in _LIMIT_NAMES if name in body), None)
        if limit_name and self._lower_limit(failure, reason, body[limit_name], prompt):
            return True
        if failure.status not in (400, 422) or failure.kind != "other":
            return False
        for name in _OPTIONAL:
            if name in body and re.search(
                rf"(?i)(?<![a-z]){name}(?:_?sequences)?(?![a-z])", reason
            ):
                self._drop(name, f"{name} is left out, because the server refused it")
        if limit_name and _NAMES_LIMIT.search(reason) and not _TOO_LARGE.search(reason):
            self._adapt_limit(reason, limit_name, prompt)
        if _NO_SYSTEM_ROLE.search(reason):
            self._changes["system"] = (
                "the system prompt is in the user's message, as the server asks"
            )
        return self.changes != before

    def adapt_to_thinking(self, completion: Completion, prompt: Prompt) -> bool:
        """Make way for thinking that has crowded out the answer, if there is a way left."""
        if is_starved(completion, prompt):
            return self._allow_more_thinking(prompt)
        is_cut = completion.reasoned and not answer_of(completion.text)
        if is_cut and prompt.stop and "stop" not in self._dropped:
            self._drop("stop", "stop is left out, because it ended the model's thinking")
            return True
        return False

    def _wanted(self, prompt: Prompt) -> int:
        return self._settings.llm_reply_tokens or prompt.max_tokens + self._thinking_tokens

    def _lower_limit(self, failure: Failure, reason: str, limit: int, prompt: Prompt) -> bool:
        """Fit the reply to the credit, the context or the maximum that a refusal states."""
        reason = re.sub(r"(?<=\d),(?=\d{3})", "", reason)
        stated = [int(n) for n in re.findall(r"\b\d{2,7}\b", reason) if int(n) != limit]
        size, is_about_length = _CONTEXT_SIZE.search(reason), failure.status in (400, 413, 422)
        if affordable := _AFFORDABLE.search(reason):
            self._set_ceiling(int(affordable[1]), limit, "what the credit affords")
        elif is_about_length and size:
            context = int(size[1])
            sent = min((n for n in stated if n + limit > context and n != context), default=0)
            sent = sent - limit if sent > context else sent  # only the sum is stated
            known = self._tokens_per_character * _length(prompt)
            sent = sent or math.ceil(max(known, context - limit) + limit / 3)
            self._context, self._tokens_per_character = context, sent / _length(prompt)
            self._changes["context"] = f"the reply limit fits the server's context of {context}"
        elif is_about_length and _NAMES_LIMIT.search(reason) and _TOO_LARGE.search(reason):
            most = max((n for n in stated if n < limit), default=limit // 2)
            self._set_ceiling(most, limit, "the server's most")
        return self.limit(prompt) < limit

    def _set_ceiling(self, most: int, limit: int, what: str) -> None:
        if SHORTEST_REPLY <= most < limit:
            self._ceiling = most
            self._changes["ceiling"] = f"the reply limit is at most {most}, {what}"

    def _adapt_limit(self, reason: str, name: str, prompt: Prompt) -> None:
        if _TOO_SMALL.search(reason):
            self._allow_more_thinking(prompt)
        elif name == _LIMIT_NAMES[0]:
            self._drop(name, f"{name} is sent as {_LIMIT_NAMES[1]}, because the server refused it")
        else:
            self._drop(name, f"{name} is left out, because the server refused it")

    def _allow_more_thinking(self, prompt: Prompt) -> bool:
        more = next((step for step in THINKING_TOKENS if step > self._thinking_tokens), 0)
        if not more or self._settings.llm_reply_tokens or self.is_squeezed(prompt):
            return False
        self._thinking_tokens = more
        self._changes["thinking"] = (
            f"the reply limit is {more} tokens higher, because the model spent it on thinking "
            "(see LLM_REPLY_TOKENS)"
        )
        return True

    def _drop(self, name: str, change: str) -> None:
        self._dropped.add(name)
        self._changes[name] = change


def _length(prompt: Prompt) -> int:
    return len(prompt.system + prompt.user) or 1


def is_starved(completion: Completion, prompt: Prompt) -> bool:
    """Whether the limit ended a reply whose answer is far too short to have used it up.

    Some services hide the thinking, and show only this. A reply that runs on is not starved.
    """
    if completion.reasoned:
        return completion.hit_limit and len(answer_of(completion.text)) < 3 * prompt.max_tokens
    return completion.hit_limit and len(completion.text) < prompt.max_tokens
