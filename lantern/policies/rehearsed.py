"""Joins rehearsal to any policy: the model imagines, the search verifies.

The first rehearsal is the same with or without a model, and its route is only ever exchanged for
a verified one that is worth as much. So whatever a model says, the run scores at least what that
route promised and, unless it scores more, sees as many rooms. The moves that the route can spare
are the model's.
"""

from dataclasses import replace

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.stopping import Stopped
from lantern.agent.tools import ToolRefused
from lantern.common.game_commands import DIRECTIONS, normalise
from lantern.llm.parsing import shorten
from lantern.policies.ideas import MAX_IDEAS, ask_for_ideas, is_playable
from lantern.policies.itinerary import Itinerary
from lantern.policies.supervisor import Supervisor
from lantern.protocol import Route, Status

LONGEST_ROUTE = 1000
IDEA_ROUNDS = 5
IDEA_BUDGET = 0.1
"""Each round's share of the search effort, so a model adds at most half as much search again."""
MOVES_BETWEEN_ROUNDS = 15
BLIND_BUDGET = 0.05
"""For getting past an opening question, before which neither score nor room can be read."""


class Rehearsed(Policy):
    """Follows the best verified route, and lets the policy play whatever does it no harm."""

    def __init__(self, context: Context, policy: Policy) -> None:
        self._context, self._policy = context, policy
        self._route = Itinerary(0)
        self._promised: int | None = None
        self._was_blind = False
        self._leg_left = 0
        self._objection = ""
        self._cornered = False
        self._failures: list[JsonValue] = []
        self._rooms_seen: list[str] = []
        self._obstacles: tuple[str, ...] = ()
        self._overruled: list[str] = []
        self._ideas_tried: set[str] = set()
        self._rounds = self._moves_since_round = 0
        self._asked_at_score: int | None = None

    async def decide(self, turn: Turn) -> Decision:
        is_blind = turn.status.score is None and turn.status.loc_id is None
        if self._promised is None or (self._was_blind and not is_blind):
            self._route, self._leg_left = Itinerary(turn.status.score or 0), 0
            if not await self._search(turn, budget=BLIND_BUDGET if is_blind else 1.0):
                await self._search(turn, budget=0)  # what it found before it failed may remain
            self._promised, self._was_blind = self._route.final_score, is_blind
        if self._leg_left:
            return self._follow()
        if self._wants_ideas(turn.status):
            await self._try_ideas(turn)
        model_plays = isinstance(self._policy, Supervisor) and self._context.advisor.available
        if self._route.steps and not model_plays:
            return self._follow()

        decision = await self._policy.decide(self._with_offer(turn))
        if decision.action is None:
            return decision
        if decision.accepts_leg:
            return self._accept_leg(decision)
        if decision.by == "model":
            return await self._verify(decision, decision.action, turn)
        return self._follow() if self._route.steps else await self._harmless(decision)

    def observe(self, step: Step, status: Status) -> None:
        self._policy.observe(step, status)
        if move := step.move:
            self._route = self._route.after(move)
            self._leg_left = min(max(self._leg_left - 1, 0), len(self._route.steps))
            self._moves_since_round += 1
            if move.new_room:
                self._rooms_seen.append(move.text)
            if step.by == "model" or step.accepts_leg:
                self._objection = ""
        elif step.by == "rehearsal":  # a refused step would be refused for ever
            self._route, self._leg_left = Itinerary(self._route.score), 0

    def report(self) -> dict[str, JsonValue]:
        own: dict[str, JsonValue] = {
            "promised_score": self._promised,
            "failures": self._failures,
            "idea_rounds": self._rounds,
            "stopped_to_keep_points": self._cornered,
        }
        return {**self._policy.report(), "rehearsal": own}

    async def _rehearse(
        self, turn: Turn, budget: float, ideas: tuple[str, ...] = (), first: str | None = None
    ) -> Route:
        moves, seed = min(turn.moves_left, LONGEST_ROUTE), self._context.seed + self._rounds
        return await self._context.tools.rehearse(
            moves, ideas=ideas, first=first, budget=budget, seed=seed
        )

    async def _search(self, turn: Turn, budget: float, ideas: tuple[str, ...] = ()) -> bool:
        """Adopt what a rehearsal finds, if it is as good. One that fails costs only its time."""
        try:
            route = await self._rehearse(turn, budget, ideas)
        except ToolRefused as error:
            self._failures.append(shorten(str(error), 200))
            return False
        self._obstacles = route.stuck_at
        if Itinerary.of(route).worth >= self._route.worth:
            self._route = Itinerary.of(route)
        return True

    def _follow(self) -> Decision:
        thought = f"rehearsed: {self._route.prospect()}"
        return play(self._route.steps[0].action, thought, "rehearsal")

    def _with_offer(self, turn: Turn) -> Turn:
        leg = tuple(step.action for step in self._route.leg)
        hints = [self._objection] if self._objection else []
        if leg:
            hints.append(f"A rehearsed route gives {self._route.prospect()}: {', '.join(leg)}.")
        return replace(turn, hints=(*turn.hints, *hints), leg=leg)

    def _accept_leg(self, decision: Decision) -> Decision:
        self._leg_left = len(self._route.leg)
        details = {**decision.details, "model_thought": decision.thought}
        kept = {"accepts_leg": True, "goal": decision.goal, "details": details}
        return self._follow().model_copy(update=kept)

    async def _verify(self, decision: Decision, action: str, turn: Turn) -> Decision:
        """The model's own move if the route survives it, and otherwise the leg."""
        steps = self._route.steps
        on_route = steps and normalise(action) == normalise(steps[0].action)
        fault = "" if on_route else await self._reroute_through(action, turn)
        if not fault:
            as_verified = {"action": self._route.steps[0].action}
            return decision.model_copy(update={"arguments": as_verified})
        self._objection = f'"{action}" was not played: {fault}.'
        self._overruled.append(action)
        self._leg_left = len(self._route.leg)
        if steps:
            instead = self._follow()
        else:
            instead = await self._harmless(play("look", "Letting a move pass.", "rehearsal"))
        return instead.model_copy(update={"overruled": self._objection})

    async def _reroute_through(self, action: str, turn: Turn) -> str:
        """Adopt a route that begins with this command, or say why not."""
        try:
            route = await self._rehearse(turn, budget=0, first=action)
        except ToolRefused:
            return "it could not be rehearsed"
        if route.fatal:
            return "it is fatal"
        if not route.steps:
            return "it could not be rehearsed"
        old, new = self._route, Itinerary.of(route)
        if new.final_score < old.final_score:
            return f"the score in reach would fall from {old.final_score} to {new.final_score}"
        if new.worth < old.worth:
            return f"the new rooms in reach would fall from {old.new_rooms} to {new.new_rooms}"
        self._route = new
        return ""

    async def _harmless(self, decision: Decision) -> Decision:
        """Past the route's end: this move, or any that keeps the points and the player alive."""
        for action in (decision.action or "", "wait", "look", *DIRECTIONS):
            move = await self._context.tools.try_peek(action)
            if move and (not move.is_costly or (move.won and move.score_change >= 0)):
                if action == decision.action:
                    return decision
                thought = f'"{decision.action}" would cost points or a life; this does not.'
                return play(action, thought, "rehearsal")
        self._cornered = True
        raise Stopped

    def _wants_ideas(self, status: Status) -> bool:
        """Now and then, and whenever the route has just run out of points."""
        route = self._route
        is_full = status.max_score is not None and route.final_score >= status.max_score
        if is_full or self._rounds == IDEA_ROUNDS or not self._context.advisor.available:
            return False
        run_dry = route.final_score <= route.score != self._asked_at_score
        return run_dry or self._moves_since_round >= MOVES_BETWEEN_ROUNDS

    async def _try_ideas(self, turn: Turn) -> None:
        self._moves_since_round, self._asked_at_score = 0, self._route.score
        clues = [*self._rooms_seen, *self._obstacles[:6]]
        suggested = await ask_for_ideas(self._context.advisor, turn, clues)
        overruled = filter(is_playable, self._overruled[-MAX_IDEAS:])
        ideas = [i for i in dict.fromkeys([*suggested, *overruled]) if i not in self._ideas_tried]
        if not ideas:
            return
        self._ideas_tried.update(ideas)
        self._rounds += 1
        await self._search(turn, IDEA_BUDGET, tuple(ideas))
