"""Asks the server's search for a route, and then plays it.

The route is only ever exchanged for a verified one that is worth more, and the search is given
its whole effort whether or not a model studies the game.
"""

from pydantic import JsonValue

from lantern.agent.episode import Episode, Steps, Stopped
from lantern.agent.policy import Policy, Turn, play
from lantern.agent.records import Decision, Step
from lantern.agent.tools import ToolRefused
from lantern.common.game_commands import DIRECTION_WORDS, DIRECTIONS, normalise
from lantern.common.replies import is_parser_question
from lantern.common.text import count, shorten
from lantern.policies.explorer import Explorer
from lantern.protocol import RouteStep, Status

LONGEST_ROUTE = 1000
BLIND_SHARE = 0.05
"""The share of the effort to spend while an opening question hides the score and the room."""

_SPARE = "No more points or rooms are in reach, so I look around with moves known to be safe."


class RouteFollower(Policy):
    """Plays the best verified route. `fallback` chooses moves only after the route has ended."""

    def __init__(self, game: Episode, fallback: Policy) -> None:
        self.first_share = 1.0
        """The share of the effort that `find_route` spends. A study lowers it."""
        self.unspent = 1.0
        self._game, self._tools, self._fallback = game, game.context.tools, fallback
        self._steps: list[RouteStep] = []
        self._spare_steps: list[RouteStep] = []
        self._first_score: int | None = None
        self._models_ideas: dict[str, Decision] = {}
        self._was_blind = self._is_cornered = False
        self._failures: list[JsonValue] = []

    @property
    def promised_score(self) -> int:
        """The score at the end of the route."""
        return self._steps[-1].score if self._steps else self._game.status.score or 0

    async def find_route(self) -> Steps:
        """Search for the first route. Moves are played only to get past an opening question."""
        game = self._game
        while not game.is_over:
            await self._search_if_due()
            if not (self._was_blind and self._steps):
                break
            async for step in game.act(self._next_move()):
                self.observe(step, game.status)
                yield step
        self.first_share = 1.0

    async def search(self, share: float) -> None:
        """Spend a share of the effort, and take the route that is found unless it is worse."""
        self.unspent = max(0.0, round(self.unspent - share, 6))
        if not await self._rehearse(share):
            await self._rehearse(0)  # what the search found before it failed may still be there

    def credit(self, command: str, reason: Decision) -> None:
        """Record that the model thought of a command, unless the route already has it."""
        known = {normalise(step.action) for step in self._steps}
        if normalise(command) not in {*known, *DIRECTION_WORDS, "wait", "look"}:
            self._models_ideas.setdefault(normalise(command), reason)

    async def decide(self, turn: Turn) -> Decision:
        await self._search_if_due()
        if self._steps:
            return self._next_move()
        if self._spare_steps and isinstance(self._fallback, Explorer) and not self._was_blind:
            return play(self._spare_steps[0].action, _SPARE, "rehearsal")
        decision = await self._fallback.decide(turn)
        return decision if decision.action is None else await self._made_harmless(decision)

    def observe(self, step: Step, status: Status) -> None:
        self._fallback.observe(step, status)
        coming, move = self._steps or self._spare_steps, step.move
        if (
            move
            and coming
            and (coming[0].action, coming[0].score) == (move.action, move.score or 0)
        ):
            del coming[0]
        elif move or step.refusal:  # the game has left the route, or the route cannot be played
            self._steps, self._spare_steps = [], []

    def report(self) -> dict[str, JsonValue]:
        own: JsonValue = {
            "promised_score": self._first_score,
            "failures": self._failures,
            "stopped_to_keep_points": self._is_cornered,
        }
        return {**self._fallback.report(), "rehearsal": own}

    async def _search_if_due(self) -> None:
        """Search at the start, and again as soon as the score or the room can be read."""
        status = self._game.status
        is_blind = status.score is None and status.loc_id is None
        if self._first_score is None or (self._was_blind and not is_blind):
            self._steps, self._spare_steps, self.unspent = [], [], 1.0
            await self.search(BLIND_SHARE if is_blind else self.first_share)
            self._first_score, self._was_blind = self.promised_score, is_blind

    async def _rehearse(self, share: float) -> bool:
        moves = min(self._game.moves_left, LONGEST_ROUTE)
        try:
            route = await self._tools.rehearse(moves, budget=share, seed=self._game.context.seed)
        except ToolRefused as error:
            self._failures.append(shorten(str(error), 200))
            return False
        if route.crashed:
            self._failures.append("Every batch of the search crashed the emulator.")
        new_rooms = sum(step.new_room for step in self._steps)
        if (route.score, route.new_rooms) >= (self.promised_score, new_rooms):
            self._steps, self._spare_steps = list(route.steps), list(route.afterwards)
        return True

    def _next_move(self) -> Decision:
        """The route's next move, with the model's own reasoning if it was the model's idea."""
        action, prospect = self._steps[0].action, self._prospect()
        if reason := self._models_ideas.get(normalise(action)):
            move = play(action, reason.thought or prospect, "model", verified_route=prospect)
            return move.model_copy(update={"goal": reason.goal})
        return play(action, prospect, "rehearsal")

    def _prospect(self) -> str:
        """A sentence that says what the route brings next, and how soon."""
        score, numbered = self._game.status.score or 0, list(enumerate(self._steps, 1))
        prizes = [
            (count(step.score - score, "point"), n) for n, step in numbered if step.score > score
        ]
        prizes += [("a new room", n) for n, step in numbered if step.new_room]
        if not prizes:
            return f"The route that the search found ends in {count(len(numbered), 'move')}."
        prize, moves = prizes[0]
        return f"The search found a way to {prize} in {count(moves, 'move')}."

    async def _made_harmless(self, decision: Decision) -> Decision:
        """Once the route has ended, replace a move that would cost points or a life with a safe
        one.
        """
        for action in (decision.action or "", "wait", "look", *DIRECTIONS):
            move = await self._tools.try_peek(action)
            if move is None or move.repeated_points:
                continue
            is_idle = move.failed or is_parser_question(move.text)
            if is_idle and action == decision.action != "wait":
                continue
            if not move.is_costly or (move.won and move.score_change >= 0):
                if action == decision.action:
                    return decision
                thought = f'"{decision.action}" would fail, or cost points or a life.'
                return play(action, thought, "rehearsal")
        self._is_cornered = True
        raise Stopped
