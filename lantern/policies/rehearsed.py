"""Joins rehearsal to any policy: survey, study, and then play the best verified route.

The survey is the same with or without a model, and its route is only ever exchanged for a verified
one that is worth more. So whatever a model says, the run scores at least what it would without it.
"""

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.stopping import Stopped
from lantern.agent.tools import ToolRefused
from lantern.common.game_commands import DIRECTIONS, normalise
from lantern.common.replies import is_parser_question
from lantern.common.text import shorten
from lantern.policies.ideas import ask_for_ideas
from lantern.policies.itinerary import Itinerary
from lantern.policies.study import Study
from lantern.protocol import Status

LONGEST_ROUTE = 1000
ROUTING_BUDGET = 0.7
"""The share of the search effort for working what a study found into the route."""
IDEA_ROUNDS = 5
IDEA_BUDGET = 0.1
"""For a policy that only asks its model for ideas: how often, and each round's share."""
MOVES_BETWEEN_ROUNDS = 15
BLIND_BUDGET = 0.05
"""For getting past an opening question, before which neither score nor room can be read."""

_SPARE = "No more points or rooms are in reach, so I look around, with moves rehearsed as safe."


class Rehearsed(Policy):
    """Follows the best verified route. The policy plays only where that gives out."""

    def __init__(
        self, context: Context, policy: Policy, study: Study | None = None, fills: bool = False
    ) -> None:
        """With `fills`, the moves that the route leaves over are rehearsed ones too."""
        self._context, self._policy, self._study, self._fills = context, policy, study, fills
        self._is_studying = study is not None
        self._routing_left = ROUTING_BUDGET
        self._route = Itinerary(0)
        self._promised: int | None = None
        self._was_blind = self._was_diverted = self._cornered = False
        self._failures: list[JsonValue] = []
        self._clues: list[str] = []
        self._obstacles: tuple[str, ...] = ()
        self._ideas_tried: set[str] = set()
        self._rounds = self._moves_since_round = 0
        self._asked_at_score: int | None = None

    async def decide(self, turn: Turn) -> Decision:
        status = turn.status
        is_blind = status.score is None and status.loc_id is None
        if self._promised is None or (self._was_blind and not is_blind):
            self._route = Itinerary(status.score or 0)
            if not await self._search(turn, budget=BLIND_BUDGET if is_blind else 1.0):
                await self._search(turn, budget=0)  # what it found before it failed may remain
            self._promised, self._was_blind = self._route.final_score, is_blind
        if self._study and self._is_studying and not (is_blind and self._route.steps):
            if step := await self._study_step(self._study, turn):
                return step
            self._is_studying = False
        if self._wants_ideas(status):
            await self._try_ideas(turn)
        if self._route.steps:
            return self._follow(status)
        if self._route.afterwards and self._fills and not is_blind:
            return play(self._route.afterwards[0].action, _SPARE, "rehearsal")
        decision = await self._policy.decide(turn)
        return decision if decision.action is None else await self._harmless(decision)

    def observe(self, step: Step, status: Status) -> None:
        if self._study and step.phase == "study":
            self._study.observe(step)
            return
        self._policy.observe(step, status)
        if move := step.move:
            self._was_diverted |= not self._route.foresaw(move)
            self._route = self._route.after(move)
            self._moves_since_round += 1
            self._clues += [move.text] if move.new_room else []
        elif step.refusal:  # a refused step would be refused for ever
            self._route = Itinerary(self._route.score)

    def report(self) -> dict[str, JsonValue]:
        own: dict[str, JsonValue] = {
            "promised_score": self._promised,
            "failures": self._failures,
            "idea_rounds": self._rounds,
            "stopped_to_keep_points": self._cornered,
        }
        study = self._study.report() if self._study else {}
        return {**self._policy.report(), **study, "rehearsal": own}

    async def _study_step(self, study: Study, turn: Turn) -> Decision | None:
        """None once the study is over, and what it found is in the route."""
        step = await study.decide(turn, self._route.final_score)
        if step or not (study.has_news or self._was_diverted):
            return step
        if self._routing_left == ROUTING_BUDGET and (seen := await study.rooms_found()):
            self._routing_left /= 2
            await self._search(turn, self._routing_left, must_gain=True)
            if new := [room for room in await study.rooms_found() if room not in seen]:
                study.resume(new)
                return await self._study_step(study, turn)
        await self._search(turn, self._routing_left, must_gain=True)
        return None

    async def _search(
        self, turn: Turn, budget: float, ideas: tuple[str, ...] = (), must_gain: bool = False
    ) -> bool:
        """Adopt what a rehearsal finds, if it is as good. One that fails costs only its time."""
        moves, seed = min(turn.moves_left, LONGEST_ROUTE), self._context.seed + self._rounds
        try:
            route = await self._context.tools.rehearse(moves, ideas=ideas, budget=budget, seed=seed)
        except ToolRefused as error:
            self._failures.append(shorten(str(error), 200))
            return False
        if route.crashed:
            self._failures.append("Every batch of the search crashed the emulator.")
        self._obstacles, found = route.stuck_at, Itinerary.of(route)
        is_kept = must_gain and not self._was_diverted and found.worth == self._route.worth
        if found.worth >= self._route.worth and not is_kept:
            self._route = found
        return True

    def _follow(self, status: Status) -> Decision:
        """The route's next move, in the model's words if it was the model's idea."""
        action, prospect = self._route.steps[0].action, self._route.prospect()
        reasons = self._study.reasons if self._study else {}
        if reason := reasons.get((status.location, normalise(action))):
            move = play(action, reason.thought or prospect, "model", rehearsed=prospect)
            return move.model_copy(update={"goal": reason.goal})
        return play(action, f"rehearsed: {prospect}", "rehearsal")

    async def _harmless(self, decision: Decision) -> Decision:
        """Past the route's end: this move, or any that keeps the points and the player alive."""
        for action in (decision.action or "", "wait", "look", *DIRECTIONS):
            move = await self._context.tools.try_peek(action)
            if move is None:
                continue
            is_idle = move.failed or is_parser_question(move.text)
            if is_idle and action == decision.action != "wait":
                continue
            if not move.is_costly or (move.won and move.score_change >= 0):
                if action == decision.action:
                    return decision
                thought = f'"{decision.action}" would fail, or cost points or a life.'
                return play(action, thought, "rehearsal")
        self._cornered = True
        raise Stopped

    def _wants_ideas(self, status: Status) -> bool:
        """Now and then, and whenever the route has just run out of points."""
        route = self._route
        is_full = status.max_score is not None and route.final_score >= status.max_score
        if is_full or self._study or self._rounds == IDEA_ROUNDS:
            return False
        run_dry = route.final_score <= route.score != self._asked_at_score
        is_due = run_dry or self._moves_since_round >= MOVES_BETWEEN_ROUNDS
        return is_due and self._context.advisor.available

    async def _try_ideas(self, turn: Turn) -> None:
        self._moves_since_round, self._asked_at_score = 0, self._route.score
        clues = [*self._clues, *self._obstacles[:6]]
        suggested = await ask_for_ideas(self._context.advisor, turn, clues)
        if ideas := [idea for idea in suggested if idea not in self._ideas_tried]:
            self._ideas_tried.update(ideas)
            self._rounds += 1
            await self._search(turn, IDEA_BUDGET, tuple(ideas))
