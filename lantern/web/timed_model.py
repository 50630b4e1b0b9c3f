"""A model that tells the page when it is keeping the game waiting."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from lantern.llm.model import Model, ModelReply, Prompt

_TICK_SECONDS = 2


@dataclass(frozen=True)
class TimedModel:
    """`on_wait` is given the seconds waited so far, and 0 when the wait is over."""

    model: Model
    on_wait: Callable[[int], None]

    @property
    def name(self) -> str:
        return self.model.name

    async def complete(self, prompt: Prompt, seed: int) -> ModelReply:
        ticking = asyncio.create_task(self._tick())
        try:
            return await self.model.complete(prompt, seed)
        finally:
            ticking.cancel()
            self.on_wait(0)

    async def _tick(self) -> None:
        for seconds in count(_TICK_SECONDS, _TICK_SECONDS):
            await asyncio.sleep(_TICK_SECONDS)
            self.on_wait(seconds)
