"""Keeps a model policy playing, whatever its model says or fails to say."""

from dataclasses import replace

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.agent.rules import vet
from lantern.common.game_commands import normalise
from lantern.llm.model import ModelUnavailable
from lantern.policies import delegation
from lantern.policies.played import Played
from lantern.protocol import Move, Status

MAX_REFUSALS = 3
MAX_NON_MOVES = 6
PATIENCE = 30
"""Moves of the model's with no points, new room or new thing, after which the explorer plays."""
WASTED_MOVE = 6
"""A move that failed, or drew a reply heard before, counts as so many."""
FIRST_RELIEF = 12
"""The explorer's moves then. They double each time, until the model makes progress."""

ACCEPT = "follow route"
_ACCEPTANCES = (ACCEPT, "accept route", "accept leg", "follow leg", "follow rehearsed route")


class Supervisor(Policy):
    """Lets the model decide, and has the stand-in move when it is lost or going nowhere."""

    def __init__(self, context: Context, policy: Policy, stand_in: Policy) -> None:
        self._advisor, self._tools = context.advisor, context.tools
        self._policy, self._stand_in = policy, stand_in
        self._delegation = delegation.Delegation(context, stand_in)
        self._played = Played(context.atlas)
        self._refusals = self._non_moves = self._fruitless = 0
        self._relief = FIRST_RELIEF
        self._heard: set[tuple[int | None, str]] = set()
        self._had: set[str] = set()

    async def decide(self, turn: Turn) -> Decision:
        self._played.look(turn.status)
        self._had.update(turn.status.inventory)
        if delegated := await self._delegation.next_move(turn):
            return await self._unless_fatal(delegated, turn.status)
        patient = self._refusals < MAX_REFUSALS and self._non_moves < MAX_NON_MOVES
        if self._advisor.available and patient and self._fruitless < PATIENCE:
            try:
                return await self._ask_model(turn)
            except ModelUnavailable:
                pass  # the advisor tells the user
        if self._fruitless >= PATIENCE:
            self._delegation.exploring, self._relief = self._relief, 2 * self._relief
            self._fruitless = 0
        return await self._stand_in.decide(turn)

    def observe(self, step: Step, status: Status) -> None:
        self._non_moves = 0 if step.move else self._non_moves + 1
        self._refusals = 0 if step.move else self._refusals + bool(step.refusal)
        self._delegation.observe(step)
        if step.move:
            self._played.record(step.move, status)
            if step.by == "model":
                self._judge(step.move, status)
            self._heard.add((step.move.loc_id, step.move.text))
        self._policy.observe(step, status)
        self._stand_in.observe(step, status)

    def report(self) -> dict[str, JsonValue]:
        return self._policy.report()

    def _judge(self, move: Move, status: Status) -> None:
        if move.score_change > 0 or move.new_room or not self._had.issuperset(status.inventory):
            self._fruitless, self._relief = 0, FIRST_RELIEF
            return
        is_old = (move.loc_id, move.text) in self._heard and len(move.text) > 20
        is_in_vain = move.failed or (is_old and not move.moved)
        is_waiting = normalise(move.action) == "wait"
        self._fruitless += WASTED_MOVE if is_in_vain and not is_waiting else 1

    async def _ask_model(self, turn: Turn) -> Decision:
        hints, played = list(turn.hints), self._played
        if turn.leg:
            hints.append(f'To play those rehearsed commands, give the action "{ACCEPT}".')
        if turn.status.awaiting_key:
            hints.append("The game is waiting for a key. Any one letter will do as the action.")
        if self._non_moves == MAX_NON_MOVES - 1:
            hints.append("Enough looking things up: play a move now.")
        decision = await self._policy.decide(
            replace(
                turn,
                hints=tuple(hints),
                digest=played.take_digest(),
                rooms=played.rooms(),
                obstacles=played.obstacles(),
            )
        )
        if decision.tool in delegation.TOOLS and not decision.refusal:
            return self._delegation.begin(decision)
        if normalise((decision.action or "").replace("_", " ")) not in _ACCEPTANCES:
            return await self._unless_fatal(decision, turn.status)
        if not turn.leg:
            return decision.model_copy(update={"refusal": "No route is on offer. Give a command."})
        accepted = {"arguments": {"action": turn.leg[0]}, "accepts_leg": True}
        return decision.model_copy(update=accepted)

    async def _unless_fatal(self, decision: Decision, status: Status) -> Decision:
        """Where peeking is allowed, a model's move that dies for nothing is not played."""
        decision = vet(decision, status)
        if decision.action is None or decision.by != "model" or status.lookahead == "none":
            return decision
        move = await self._tools.try_peek(decision.action)
        if move is None or move.won or move.score_change > 0 or not (move.died or move.game_over):
            return decision
        refusal = f'"{decision.action}" is fatal here, so it was not played: {move.text[:160]}'
        return decision.model_copy(update={"refusal": refusal})
