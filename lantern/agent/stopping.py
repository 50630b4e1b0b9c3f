"""Stopping a run while it thinks, which is at once, and never halfway through a move."""

import asyncio

from lantern.agent.policy import Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.protocol import Status


class Stopped(Exception):
    """The run was asked to stop."""


class Stoppable(Policy):
    """A policy whose thinking, model calls and rehearsals included, ends when `stop` is set."""

    def __init__(self, policy: Policy, stop: asyncio.Event) -> None:
        self._policy, self._stop = policy, stop

    async def decide(self, turn: Turn) -> Decision:
        if self._stop.is_set():
            raise Stopped
        thinking = asyncio.create_task(self._policy.decide(turn))
        stopping = asyncio.create_task(self._stop.wait())
        try:
            await asyncio.wait([thinking, stopping], return_when=asyncio.FIRST_COMPLETED)
            if not thinking.done():
                raise Stopped
            return thinking.result()
        finally:
            thinking.cancel()
            stopping.cancel()

    def observe(self, step: Step, status: Status) -> None:
        self._policy.observe(step, status)
