"""Replies kept on disk, so that an evaluation can be repeated exactly and for free."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lantern.common.files import write_atomically
from lantern.errors import LanternError
from lantern.llm.model import Model, ModelReply, Prompt
from lantern.llm.parsing import answer_of

CACHE_FORMAT = 1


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
