"""Each turn, the most valuable thing left to do, here or a walk away."""

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.rules import objection_to
from lantern.common.game_commands import DIRECTIONS, normalise
from lantern.common.verbs import PLACING
from lantern.policies.explorer.agenda import Agenda, ExplorerPlan, best_plan
from lantern.policies.explorer.cues import answer_to
from lantern.policies.explorer.habits import spelled
from lantern.policies.explorer.peeking import Peeking
from lantern.policies.explorer.reading import Reading
from lantern.protocol import Move, Status

KEYS = ("", "", "", "y", "1", "q")
"""Pressed in turn while the game stays paused. The last leaves most menus."""
PATIENCE = 25
"""After this many moves with no points and no new room, the explorer takes stock."""


class Explorer(Policy):
    """Deterministic, and ready to take over at any move."""

    def __init__(self, context: Context) -> None:
        self._tools, self._map = context.tools, context.atlas
        self._here = context.atlas.here
        self._context, self._ways = context, context.memory.ways
        self._peeking, self._reading = Peeking(context, self._ways), Reading(context, self._ways)
        self._keys_pressed = self._fruitless = 0
        self._stocktaking: list[str] = []
        self._last_command = ""
        self._carried: set[str] = set()

    async def decide(self, turn: Turn) -> Decision:
        status = turn.status
        if status.awaiting_key:
            key = KEYS[self._keys_pressed % len(KEYS)]
            return play(key, "The game is waiting for a key.", "explorer")
        if (answer := self._answer(status)) and await self._is_safe(answer, status):
            return answer
        if self._fruitless >= PATIENCE and not status.dark:
            things = [f"examine {thing}" for thing in status.visible_objects]
            unexamined = [command for command in things if command not in status.outcomes_here]
            self._stocktaking, self._fruitless = ["look", "inventory", *unexamined[:1]], 0
        while self._stocktaking and not status.dark:
            thought = f"No points or new rooms in {PATIENCE} moves, so I take stock."
            routine = play(self._stocktaking.pop(0), thought, "explorer")
            if await self._is_safe(routine, status):
                return routine
        return await self._pursue(turn) or await self._pass_time(status)

    def observe(self, step: Step, status: Status) -> None:
        if move := step.move:
            for memory in (self._peeking, self._reading):
                memory.record(self._here, move)
            self._fruitless += step.by != "model"
            if move.score_change > move.repeated_points or move.new_room:
                self._fruitless, self._stocktaking = 0, []
            carried = {item.partition(" (")[0] for item in status.inventory}
            if step.by == "model" and normalise(move.action).partition(" ")[0] in PLACING:
                self._peeking.leave(self._here, self._carried - carried)
            self._carried = carried
            self._here, self._last_command = move.loc_id, move.action
            self._keys_pressed = self._keys_pressed + 1 if move.awaiting_key else 0

    def _answer(self, status: Status) -> Decision | None:
        answer = answer_to(status.last_observation)
        if answer in ("", self._last_command):
            return None
        return play(answer, "The game asked a question.", "explorer")

    async def _pursue(self, turn: Turn) -> Decision | None:
        """The first move of the best plan that passes the checks."""
        status, here = turn.status, turn.status.loc_id
        # The search has already tried what valid_actions would list.
        reads = status.lookahead == "none" or self._context.rehearses
        agenda: Agenda = self._reading if reads else self._peeking
        await agenda.update(status)
        while plan := best_plan(agenda, self._ways, here, turn.moves_left):
            decision = play(spelled(plan.command), self._thought(plan), "explorer")
            if await self._is_safe(decision, status, plan):
                return decision
            agenda.cross_off(here, plan.command)
            self._ways.forget(here, plan.command)
        return None

    async def _pass_time(self, status: Status) -> Decision:
        commands = ("wait", *map(spelled, DIRECTIONS))
        moves = [play(command, "Nothing is left to try.", "explorer") for command in commands]
        for decision in moves:
            if await self._is_safe(decision, status):
                return decision
        return moves[0]

    async def _is_safe(
        self, decision: Decision, status: Status, plan: ExplorerPlan | None = None
    ) -> bool:
        """Whether a move is fair and, if it can be peeked at, is harmless and does what was
        planned.
        """
        if await objection_to(decision, status, self._context):
            return False
        if status.lookahead == "none":
            return True
        move = await self._tools.try_peek(decision.action or "")
        if move is None:
            return False
        if move.is_costly:
            return move.won
        return plan is None or self._context.rehearses or self._serves(plan, move)

    def _serves(self, plan: ExplorerPlan, move: Move) -> bool:
        if plan.walk:
            return move.loc_id == self._ways.out_of(self._here).get(plan.command)
        return not move.failed or move.loc_id != self._here or plan.command == "take all"

    def _thought(self, plan: ExplorerPlan) -> str:
        option = plan.option
        if not plan.walk:
            return f'Trying "{option.command}": {option.reason}.'
        place = self._map.places.get(plan.room) if plan.room is not None else None
        name = place.name if place else "another room"
        return f'Heading for {name} to try "{option.command}": {option.reason}.'
