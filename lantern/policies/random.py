"""The floor that every other policy should clear: a uniform pick among the valid actions."""

import random

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision


class Random(Policy):
    """Reads nothing and avoids nothing, death included."""

    def __init__(self, context: Context) -> None:
        self._tools = context.tools
        self._dice = random.Random(context.seed)

    async def decide(self, turn: Turn) -> Decision:
        # Sorted, so that the pick owes nothing to the server's ranking.
        actions = sorted((await self._tools.valid_actions()).actions)
        if not actions:
            return play("wait", "No action changes anything here.", "random")
        thought = f"A random pick among {len(actions)} valid actions."
        return play(self._dice.choice(actions), thought, "random")
