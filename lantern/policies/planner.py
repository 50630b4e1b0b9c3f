"""Joins rehearsal to any policy: it surveys the game, and then plays the best verified route.

The survey is the same with or without a model, and its route is only ever exchanged for a verified
one that is worth more. So whatever a model says, the run scores at least what it would without it.
"""

from pydantic import JsonValue

from lantern.agent.episode import Episode, Steps, Stopped
from lantern.agent.policy import Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.rules import pays_again
from lantern.agent.tools import ToolRefused
from lantern.common.game_commands import DIRECTIONS, normalise
from lantern.common.replies import is_parser_question
from lantern.common.text import shorten
from lantern.policies.dry_run import LEAST_EFFORT, dry_run
from lantern.policies.explorer import Explorer
from lantern.policies.ideas import ask_for_ideas
from lantern.policies.itinerary import Itinerary
from lantern.protocol import Status

LONGEST_ROUTE = 1000
IDEA_ROUNDS = 5
IDEA_BUDGET = 0.1
"""For a policy that only asks its model for ideas: how often, and each round's share."""
MOVES_BETWEEN_ROUNDS = 15
BLIND_BUDGET = 0.05
"""For getting past an opening question, before which neither score nor room can be read."""
ANYWHERE = ""
"""In place of a room's name, for a move that the model gave for no one room."""

_SPARE = "No more points or rooms are in reach, so I look around, with moves rehearsed as safe."


class RoutePlanner(Policy):
    """Follows the best verified route. The policy plays only where that gives out."""

    def __init__(self, game: Episode, policy: Policy, asks_for_ideas: bool) -> None:
        self._game, self._context, self._policy = game, game.context, policy
        self._asks_for_ideas = asks_for_ideas
        self._route = Itinerary(0)
        self._surveyed_score: int | None = None
        self._surveyed_moves: set[tuple[str, str]] = set()
        self._reasons: dict[tuple[str, str], Decision] = {}
        self._was_blind = self._was_diverted = self._cornered = False
        self._failures: list[JsonValue] = []
        self._clues: list[str] = []
        self._obstacles: tuple[str, ...] = ()
        self._ideas_tried: set[str] = set()
        self._rounds = self._moves_since_round = 0
        self._asked_at_score: int | None = None
        self.simulated = 0
        """By its rehearsals so far."""

    @property
    def promised_score(self) -> int:
        return self._route.final_score

    async def survey(self) -> Steps:
        """Search for the first route. Moves are played only to get past an opening question."""
        game = self._game
        while not game.is_over:
            await self._survey_if_due()
            if not (self._was_blind and self._route.steps):
                return
            async for step in game.act(self._follow(game.status)):
                self.observe(step, game.status)
                yield step

    async def reroute(self, budget: float) -> None:
        """Search again, and keep the present route unless the new one is worth more."""
        await self._search(budget, must_gain=True)

    def credit(self, room: str, action: str, reason: Decision) -> None:
        """Note that the model thought of a move, unless the survey had it first."""
        if (key := (room, normalise(action))) not in self._surveyed_moves:
            self._reasons.setdefault(key, reason)

    async def decide(self, turn: Turn) -> Decision:
        await self._survey_if_due()
        if self._wants_ideas(turn.status):
            await self._try_ideas(turn)
        if self._route.steps:
            return self._follow(turn.status)
        if self._route.afterwards and isinstance(self._policy, Explorer) and not self._was_blind:
            return play(self._route.afterwards[0].action, _SPARE, "rehearsal")
        decision = await self._policy.decide(turn)
        return decision if decision.action is None else await self._harmless(decision)

    def observe(self, step: Step, status: Status) -> None:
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
            "promised_score": self._surveyed_score,
            "failures": self._failures,
            "idea_rounds": self._rounds,
            "stopped_to_keep_points": self._cornered,
        }
        return {**self._policy.report(), "rehearsal": own}

    async def _survey_if_due(self) -> None:
        """At the start, and again once the score or the room can be read."""
        status = self._game.status
        is_blind = status.score is None and status.loc_id is None
        if self._surveyed_score is None or (self._was_blind and not is_blind):
            self._route = Itinerary(status.score or 0)
            if not await self._search(BLIND_BUDGET if is_blind else 1.0):
                await self._search(budget=0)  # what it found before it failed may remain
            if not (is_blind or self._is_full(status)) and self._context.effort >= LEAST_EFFORT:
                await dry_run(self._game)
                await self._search(budget=0, must_gain=True)
            self._surveyed_score, self._was_blind = self._route.final_score, is_blind
            rooms = [status.location, *(step.location for step in self._route.steps)]
            commands = (normalise(step.action) for step in self._route.steps)
            self._surveyed_moves = set(zip(rooms, commands, strict=False))
            self._surveyed_moves |= {(ANYWHERE, command) for _, command in self._surveyed_moves}

    async def _search(
        self, budget: float, ideas: tuple[str, ...] = (), must_gain: bool = False
    ) -> bool:
        """Adopt what a rehearsal finds, if it is as good. One that fails costs only its time."""
        moves, seed = min(self._game.moves_left, LONGEST_ROUTE), self._context.seed + self._rounds
        try:
            route = await self._context.tools.rehearse(moves, ideas=ideas, budget=budget, seed=seed)
        except ToolRefused as error:
            self._failures.append(shorten(str(error), 200))
            return False
        self.simulated += route.simulated_commands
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
        key, reasons = (status.location, normalise(action)), self._reasons
        if reason := reasons.pop(key, None) or reasons.pop((ANYWHERE, key[1]), None):
            move = play(action, reason.thought or prospect, "model", rehearsed=prospect)
            return move.model_copy(update={"goal": reason.goal})
        return play(action, f"rehearsed: {prospect}", "rehearsal")

    async def _harmless(self, decision: Decision) -> Decision:
        """Past the route's end: this move, or any that keeps the points and the player alive."""
        for action in (decision.action or "", "wait", "look", *DIRECTIONS):
            move = await self._context.tools.try_peek(action)
            if move is None or await pays_again(action, self._game.status, self._context):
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

    def _is_full(self, status: Status) -> bool:
        return status.max_score is not None and self._route.final_score >= status.max_score

    def _wants_ideas(self, status: Status) -> bool:
        """Now and then, and whenever the route has just run out of points."""
        route = self._route
        if self._is_full(status) or not self._asks_for_ideas or self._rounds == IDEA_ROUNDS:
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
            await self._search(IDEA_BUDGET, tuple(ideas))
