"""Keeps a model's policy playing, whatever the model says or fails to say."""

from dataclasses import replace

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.rules import vet
from lantern.agent.tools import ToolSpec
from lantern.common.arguments import coerce
from lantern.common.game_commands import OPPOSITE, normalise
from lantern.common.replies import not_understood
from lantern.common.text import count
from lantern.errors import LanternError
from lantern.llm.model import ModelUnavailable
from lantern.policies.toolbox import EXPLORE, MAX_EXPLORING, MAX_QUEUED, QUEUE
from lantern.protocol import Move, Status

MAX_REFUSALS = 3
MAX_NON_MOVES = 6
"""After this many refusals, or replies that are not moves, the explorer makes one move."""

PATIENCE = 30
"""The explorer takes a turn when the model's waste since its last gain adds up to this."""
WASTED_MOVE, WASTED_REPLY = 6, 3
"""The waste that is counted for a move that fails or gets an old reply, and for a refused reply.
Any other move that gains nothing counts as 1.
"""
FIRST_RELIEF = 12
"""The length of the explorer's first turn. It doubles each time until the model gains something."""


class Supervisor(Policy):
    """Lets the model decide, and has the explorer move when the model is lost or going nowhere.

    It also offers the model two tools, `queue` and `explore`, unless the server has its own.
    """

    def __init__(self, context: Context, policy: Policy, explorer: Policy) -> None:
        self._advisor, self._tools, self._memory = context.advisor, context.tools, context.memory
        self._policy, self._explorer = policy, explorer
        self._own_tools: dict[str, ToolSpec] | None = None
        self._queue: list[Decision] = []
        self._refusals = self._non_moves = self._waste = self._explorer_moves = 0
        self._relief, self._held_back = FIRST_RELIEF, ""
        self._ever_carried: set[str] = set()
        self._explorer_was_asked = False

    async def decide(self, turn: Turn) -> Decision:
        self._ever_carried.update(turn.status.inventory)
        if self._queue:
            return await self._checked(self._queue[0], turn.status)
        if self._waste >= PATIENCE and not self._explorer_moves:
            self._explorer_moves, self._relief = self._relief, 2 * self._relief
            self._waste = PATIENCE - PATIENCE // 3
        is_patient = self._refusals < MAX_REFUSALS and self._non_moves < MAX_NON_MOVES
        if self._advisor.available and is_patient and not self._explorer_moves:
            try:
                return await self._ask_model(turn)
            except ModelUnavailable:
                pass  # the advisor has told the user
        return await self._explorer.decide(turn)

    def observe(self, step: Step, status: Status) -> None:
        move = step.move
        self._non_moves = 0 if move else self._non_moves + 1
        self._refusals = 0 if move else self._refusals + bool(step.refusal)
        self._held_back = "" if move else self._held_back
        if not step.answer:
            self._explorer_moves = max(0, self._explorer_moves - 1)
            self._queue = self._queue[1:] if move and not _is_surprise(move) else []
        self._count_waste(step, status)
        self._policy.observe(step, status)
        self._explorer.observe(step, status)

    def report(self) -> dict[str, JsonValue]:
        return self._policy.report()

    def _count_waste(self, step: Step, status: Status) -> None:
        """Add up the model's waste. It gets credit for an explorer's turn that it asked for."""
        move, is_own = step.move, step.by == "model"
        if is_own:
            self._explorer_was_asked = step.tool == EXPLORE.name
        if move is None:
            self._waste += WASTED_REPLY if is_own and step.refusal else 0
        elif not self._memory.moves_without_progress or set(status.inventory) - self._ever_carried:
            if is_own:
                self._waste, self._relief = 0, FIRST_RELIEF
            elif self._explorer_was_asked:
                self._waste = max(0, self._waste - WASTED_REPLY)
        elif is_own:
            is_old = not self._memory.attempts[-1].is_news and len(move.text) > 20
            is_in_vain = move.failed or (is_old and not move.moved)
            self._waste += WASTED_MOVE if is_in_vain and normalise(move.action) != "wait" else 1

    async def _ask_model(self, turn: Turn) -> Decision:
        if self._own_tools is None:
            served = {tool.name for tool in await self._tools.listed()}
            self._own_tools = {t.name: t for t in (EXPLORE, QUEUE) if t.name not in served}
        hints = turn.hints
        if self._non_moves == MAX_NON_MOVES - 1:
            hints += ("You have looked up enough. Play a move now.",)
        tools = tuple(self._own_tools.values())
        decision = await self._policy.decide(replace(turn, hints=hints, tools=tools))
        if decision.tool not in self._own_tools or decision.refusal:
            return await self._checked(decision, turn.status)
        try:
            answer = self._run_own_tool(self._own_tools[decision.tool], decision)
        except LanternError as error:
            return decision.model_copy(update={"refusal": str(error)})
        return decision.model_copy(update={"answer": answer})

    def _run_own_tool(self, tool: ToolSpec, call: Decision) -> str:
        (value,) = coerce(tool.name, tool.schema, call.arguments)[0].values()
        if tool is EXPLORE:
            self._explorer_moves = min(max(value, 1), MAX_EXPLORING)
            return f"The explorer has {count(self._explorer_moves, 'move')}."
        if not 0 < len(value) <= MAX_QUEUED:
            raise LanternError(f"Queue 1 to {MAX_QUEUED} commands.")
        moves = (play(command, call.thought, "model", tool=tool.name) for command in value)
        self._queue = [move.model_copy(update={"goal": call.goal}) for move in moves]
        return f"{count(len(value), 'command')} queued."

    async def _checked(self, decision: Decision, status: Status) -> Decision:
        """Refuse a move if a peek shows that it is fatal, loses points or is not understood."""
        decision = vet(decision, status)
        if decision.action is None:
            return decision
        move = None if status.lookahead == "none" else await self._tools.try_peek(decision.action)
        if move is None or move.won or move.score_change > 0:
            return decision
        command, insist = normalise(decision.action), " It will be if you send it again."
        if move.died or move.game_over:
            fault, insist = "is fatal here", ""
        elif command == self._held_back:
            return decision
        elif move.score_change < 0:
            fault = "loses points"
        elif move.failed and not_understood(move.text) and self._waste >= WASTED_MOVE:
            fault = "is not understood here"
        else:
            return decision
        self._held_back = command
        said = f"The game would say: {move.text}"
        refusal = f'"{decision.action}" {fault}, so it was not played.{insist} {said}'
        return decision.model_copy(update={"refusal": refusal})


def _is_surprise(move: Move) -> bool:
    if move.is_costly or move.awaiting_key:
        return True
    is_step = normalise(move.action) in OPPOSITE
    return move.failed or (is_step and not move.moved) or (move.moved and move.loc_id is None)
