"""The body of a chat request, and how it changes to suit a server that will not take it."""

import re
from typing import Any

from lantern.llm.completion import Completion
from lantern.llm.failures import Failure
from lantern.llm.model import Prompt
from lantern.llm.parsing import answer_of
from lantern.settings import Settings

THINKING_TOKENS = (2048, 8192)
"""What is added to the reply limit, step by step, for a model that thinks before it answers."""

_OPTIONAL = ("temperature", "seed", "stop", "reasoning_effort", "stream")
_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
_NO_SYSTEM_ROLE = re.compile(
    r"(?i)(?:system|developer)['\"` ]*(?:role|message|instruction|prompt)"
    r"|role.{0,60}\bsystem|roles must alternate"
)
_TOO_SMALL = re.compile(r"(?i)output limit was reached|higher max_|below minimum")
_TOO_LARGE = re.compile(r"(?i)too large|less than|at most|maximum|exceed|range|<=|\d > \d")


class RequestBuilder:
    """Starts with the course's request, and remembers each change. `changes` lists them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changes: dict[str, str] = {}
        self._dropped: set[str] = set()
        self._thinking_tokens = 0
        self._ceiling: int | None = None

    @property
    def changes(self) -> tuple[str, ...]:
        return tuple(self._changes.values())

    def limit(self, prompt: Prompt) -> int:
        """The reply limit that this model should be given."""
        limit = self._settings.llm_reply_tokens or prompt.max_tokens + self._thinking_tokens
        return min(limit, self._ceiling or limit)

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
        if failure.status not in (400, 422):
            return False
        reason, before = failure.reason.replace(self._settings.llm_model, ""), self.changes
        for name in _OPTIONAL:
            if name in body and re.search(
                rf"(?i)(?<![a-z]){name}(?:_?sequences)?(?![a-z])", reason
            ):
                self._drop(name, f"{name} is left out, because the server refused it")
        limit_name = next((name for name in _LIMIT_NAMES if name in body), None)
        if limit_name and re.search(r"(?i)max_?(?:\w+_?)?tokens", reason):
            self._adapt_limit(reason, limit_name, body[limit_name], prompt)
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

    def _adapt_limit(self, reason: str, name: str, limit: int, prompt: Prompt) -> None:
        if _TOO_SMALL.search(reason):
            self._allow_more_thinking(prompt)
        elif _TOO_LARGE.search(reason):
            stated = (int(number) for number in re.findall(r"\b\d{3,7}\b", reason))
            allowed = [number for number in stated if prompt.max_tokens <= number < limit]
            if allowed and self._ceiling is None:
                self._ceiling = min(allowed)
                self._changes["ceiling"] = f"the reply limit is at most the server's {min(allowed)}"
        elif name == _LIMIT_NAMES[0]:
            self._drop(name, f"{name} is sent as {_LIMIT_NAMES[1]}, because the server refused it")
        else:
            self._drop(name, f"{name} is left out, because the server refused it")

    def _allow_more_thinking(self, prompt: Prompt) -> bool:
        more = next((step for step in THINKING_TOKENS if step > self._thinking_tokens), 0)
        if not more or self._settings.llm_reply_tokens or self.limit(prompt) == self._ceiling:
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


def is_starved(completion: Completion, prompt: Prompt) -> bool:
    """Whether the limit ended a reply whose answer is far too short to have used it up.

    Some services hide the thinking, and show only this. A reply that runs on is not starved.
    """
    if completion.reasoned:
        return completion.hit_limit and len(answer_of(completion.text)) < 3 * prompt.max_tokens
    return completion.hit_limit and len(completion.text) < prompt.max_tokens
