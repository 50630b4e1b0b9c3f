"""Stopping a run while it thinks, which is at once, and never halfway through a move."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from lantern.agent.policy import Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.protocol import Status

T = TypeVar("T")


class Stopped(Exception):
    """The run was asked to stop."""


async def until(stop: asyncio.Event, work: Coroutine[Any, Any, T]) -> T:
    """The result of some work, unless `stop` is set first: then it is cancelled."""
    working, stopping = asyncio.create_task(work), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise Stopped
        return working.result()
    finally:
        working.cancel()
        stopping.cancel()


class Stoppable(Policy):
    """A policy whose thinking, model calls and rehearsals included, ends when `stop` is set."""

    def __init__(self, policy: Policy, stop: asyncio.Event) -> None:
        self._policy, self._stop = policy, stop

    async def decide(self, turn: Turn) -> Decision:
        if self._stop.is_set():
            raise Stopped
        return await until(self._stop, self._policy.decide(turn))

    def observe(self, step: Step, status: Status) -> None:
        self._policy.observe(step, status)
