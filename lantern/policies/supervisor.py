"""Keeps a model policy playing, whatever its model says or fails to say."""

from dataclasses import replace

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.agent.rules import vet
from lantern.common.game_commands import normalise
from lantern.llm.model import ModelUnavailable
from lantern.protocol import Status

MAX_REFUSALS = 3
MAX_NON_MOVES = 6

ACCEPT = "follow route"
_ACCEPTANCES = (ACCEPT, "accept route", "accept leg", "follow leg", "follow rehearsed route")


class Supervisor(Policy):
    """Lets the model decide, and has the stand-in move when it is lost or going nowhere."""

    def __init__(self, context: Context, policy: Policy, stand_in: Policy) -> None:
        self._advisor = context.advisor
        self._policy, self._stand_in = policy, stand_in
        self._refusals = self._non_moves = 0

    async def decide(self, turn: Turn) -> Decision:
        patient = self._refusals < MAX_REFUSALS and self._non_moves < MAX_NON_MOVES
        if self._advisor.available and patient:
            try:
                return await self._ask_model(turn)
            except ModelUnavailable:
                pass  # the advisor tells the user
        return await self._stand_in.decide(turn)

    def observe(self, step: Step, status: Status) -> None:
        self._non_moves = 0 if step.move else self._non_moves + 1
        self._refusals = 0 if step.move else self._refusals + bool(step.refusal)
        self._policy.observe(step, status)
        self._stand_in.observe(step, status)

    def report(self) -> dict[str, JsonValue]:
        return self._policy.report()

    async def _ask_model(self, turn: Turn) -> Decision:
        hints = list(turn.hints)
        if turn.leg:
            hints.append(f'To play those rehearsed commands, give the action "{ACCEPT}".')
        if turn.status.awaiting_key:
            hints.append("The game is waiting for a key. Any one letter will do as the action.")
        if self._non_moves == MAX_NON_MOVES - 1:
            hints.append("Enough looking things up: play a move now.")
        decision = await self._policy.decide(replace(turn, hints=tuple(hints)))
        if normalise((decision.action or "").replace("_", " ")) not in _ACCEPTANCES:
            return vet(decision, turn.status)
        if not turn.leg:
            return decision.model_copy(update={"refusal": "No route is on offer. Give a command."})
        accepted = {"arguments": {"action": turn.leg[0]}, "accepts_leg": True}
        return decision.model_copy(update=accepted)
