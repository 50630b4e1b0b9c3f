"""Keeps a model policy playing, whatever its model says or fails to say."""

from dataclasses import replace

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.agent.rules import vet
from lantern.common.game_commands import normalise
from lantern.common.replies import not_understood
from lantern.llm.model import ModelUnavailable
from lantern.policies import delegation, recap
from lantern.policies.toolbox import EXPLORE, GO_TO, QUEUE
from lantern.protocol import Status

MAX_REFUSALS = 3
MAX_NON_MOVES = 6
PATIENCE = 30
"""Moves of the model's with no points, new room or new thing, after which the explorer plays."""
WASTED_MOVE = 6
"""A move that failed, or drew a reply heard before, counts as so many."""
WASTED_REPLY = 3
"""So does a reply that is refused, though it costs no move."""
FIRST_RELIEF = 12
"""The explorer's moves then. Until the model makes progress, they double each time, and it is
given a third of the patience."""


class Supervisor(Policy):
    """Lets the model decide, and has the stand-in move when it is lost or going nowhere."""

    def __init__(self, context: Context, policy: Policy, stand_in: Policy) -> None:
        self._advisor, self._tools = context.advisor, context.tools
        self._policy, self._stand_in = policy, stand_in
        self._map, self._memory = context.atlas, context.memory
        self._delegation = delegation.Delegation(context, stand_in)
        self._moves_told, self._held_back = 0, ""
        self._refusals = self._non_moves = self._fruitless = 0
        self._relief = FIRST_RELIEF
        self._had: set[str] = set()
        self._has_lent = False

    async def decide(self, turn: Turn) -> Decision:
        self._had.update(turn.status.inventory)
        if delegated := await self._delegation.next_move(turn):
            is_queued = delegated.details.get("tool") == QUEUE.name
            return await self._checked(delegated, turn.status) if is_queued else delegated
        patient = self._refusals < MAX_REFUSALS and self._non_moves < MAX_NON_MOVES
        if self._advisor.available and patient and self._fruitless < PATIENCE:
            try:
                return await self._ask_model(turn)
            except ModelUnavailable:
                pass  # the advisor tells the user
        if self._fruitless >= PATIENCE:
            self._delegation.exploring, self._relief = self._relief, 2 * self._relief
            self._fruitless = PATIENCE - PATIENCE // 3
        return await self._stand_in.decide(turn)

    def observe(self, step: Step, status: Status) -> None:
        self._non_moves = 0 if step.move else self._non_moves + 1
        self._refusals = 0 if step.move else self._refusals + bool(step.refusal)
        self._delegation.observe(step)
        self._judge(step, status)
        if step.move:
            self._held_back = ""
        self._policy.observe(step, status)
        self._stand_in.observe(step, status)

    def report(self) -> dict[str, JsonValue]:
        return self._policy.report()

    def _judge(self, step: Step, status: Status) -> None:
        """Count how long the model has got nowhere. What lent moves find is to its credit."""
        move, is_own = step.move, step.by in ("model", GO_TO.name)
        self._has_lent = step.tool == EXPLORE.name if is_own else self._has_lent
        if move is None:
            self._fruitless += WASTED_REPLY * bool(is_own and step.refusal)
        elif move.score_change > 0 or move.new_room or not self._had.issuperset(status.inventory):
            if is_own:
                self._fruitless, self._relief = 0, FIRST_RELIEF
            elif self._has_lent:
                self._fruitless = max(0, self._fruitless - WASTED_REPLY)
        elif is_own:
            is_old = not self._memory.attempts[-1].is_news and len(move.text) > 20
            is_in_vain = move.failed or (is_old and not move.moved)
            is_waiting = normalise(move.action) == "wait"
            self._fruitless += WASTED_MOVE if is_in_vain and not is_waiting else 1

    async def _ask_model(self, turn: Turn) -> Decision:
        hints, memory = list(turn.hints), self._memory
        untold, self._moves_told = memory.attempts[self._moves_told :], len(memory.attempts)
        if turn.status.awaiting_key:
            hints.append("The game is waiting for a key. Any one letter will do as the action.")
        if self._non_moves == MAX_NON_MOVES - 1:
            hints.append("Enough looking things up: play a move now.")
        decision = await self._policy.decide(
            replace(
                turn,
                hints=tuple(hints),
                digest=recap.digest(untold, memory),
                rooms=recap.rooms(self._map, memory),
                obstacles=recap.obstacles(self._map, memory),
            )
        )
        if decision.tool in delegation.TOOLS and not decision.refusal:
            return self._delegation.begin(decision)
        return await self._checked(decision, turn.status)

    async def _checked(self, decision: Decision, status: Status) -> Decision:
        """The model's move, unless it is none, or a peek shows that it had better not be played."""
        decision = vet(decision, status)
        if decision.action is None:
            return decision
        move = None if status.lookahead == "none" else await self._tools.try_peek(decision.action)
        if move is None or move.won or move.score_change > 0:
            return decision
        command, insist = normalise(decision.action), " It will be if you insist."
        if move.died or move.game_over:
            fault, insist = "is fatal here", ""
        elif command == self._held_back:
            return decision
        elif move.score_change < 0:
            fault = "loses points"
        elif move.failed and not_understood(move.text) and self._fruitless >= WASTED_MOVE:
            fault = "is not understood here"
        else:
            return decision
        self._held_back = command
        refusal = f'"{decision.action}" {fault}, so it was not played.{insist} {move.text[:160]}'
        return decision.model_copy(update={"refusal": refusal})
