"""Replies kept on disk, so that an evaluation can be repeated exactly and for free."""

import hashlib
import json
import secrets
from contextlib import suppress
from pathlib import Path

from lantern.errors import LanternError
from lantern.llm.model import Model, Prompt, Reply

CACHE_FORMAT = 1


class CachedModel:
    """One file a request, named by a hash of all of it. Many processes may share the folder."""

    def __init__(self, model: Model, folder: Path, server: str = "") -> None:
        self.name = model.name
        self._model, self._server = model, server
        self._folder = folder / f"v{CACHE_FORMAT}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LanternError(
                f"LLM_CACHE: cannot use {folder}: {error.strerror}. Name a folder you can write to."
            ) from None

    async def complete(self, prompt: Prompt, seed: int) -> Reply:
        request = [self._server, self.name, seed, prompt.model_dump()]
        key = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        path = self._folder / f"{key}.json"
        with suppress(OSError, ValueError):  # absent or damaged: ask again
            return Reply.model_validate_json(path.read_bytes()).model_copy(update={"cached": True})
        reply = await self._model.complete(prompt, seed)
        with suppress(OSError):  # a full disk must not cost the run
            draft = path.with_suffix(f".{secrets.token_hex(4)}.tmp")
            draft.write_bytes(reply.model_dump_json(exclude={"cached"}).encode())
            draft.replace(path)
        return reply
