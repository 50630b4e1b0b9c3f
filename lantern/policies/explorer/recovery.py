"""What the explorer does when it has got nowhere for a long time."""

from lantern.agent.policy import Turn, play
from lantern.agent.records import Decision
from lantern.common.game_commands import split_idea
from lantern.llm.advisor import Advisor
from lantern.policies.ideas import ask_for_ideas
from lantern.protocol import Move

PATIENCE = 25
"""Moves with no points and no new room, after which it takes stock."""
MODEL_COMMANDS = 5


class Recovery:
    """Looks around afresh, and last of all asks the model, if there is one."""

    def __init__(self, advisor: Advisor) -> None:
        self._advisor = advisor
        self._fruitless = 0
        self._queue: list[Decision] = []
        self._model_is_next = False

    def record(self, move: Move, is_own: bool = True) -> None:
        """Take in a move. A model's does not try the explorer's patience."""
        self._fruitless += is_own
        if self._queue and self._queue[0].action == move.action:
            self.skip()
        if move.score_change > 0 or move.new_room:
            self._fruitless, self._model_is_next, self._queue = 0, False, []

    def skip(self) -> None:
        """Go past the command that is waiting."""
        del self._queue[:1]

    async def next(self, turn: Turn) -> Decision | None:
        """The next move of a recovery, if one is due or under way. It waits until it is played."""
        status = turn.status
        if status.dark:
            return None
        if self._fruitless >= PATIENCE:
            things = [f"examine {thing}" for thing in status.visible_objects]
            unexamined = [command for command in things if command not in status.outcomes_here]
            thought = f"No points or new rooms in {PATIENCE} moves, so I take stock."
            commands = ["look", "inventory", *unexamined[:1]]
            self._queue = [play(command, thought, "explorer") for command in commands]
            self._fruitless, self._model_is_next = 0, self._advisor.available
        elif self._model_is_next and not self._queue:
            self._model_is_next = False
            ideas = await ask_for_ideas(self._advisor, turn, ())
            commands = [" ".join(command.split()) for idea in ideas for command in split_idea(idea)]
            thought = "The explorer is stuck, and this is the model's idea."
            self._queue = [play(command, thought, "model") for command in commands[:MODEL_COMMANDS]]
        return self._queue[0] if self._queue else None
