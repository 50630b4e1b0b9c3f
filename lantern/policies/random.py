"""The floor that every other policy should clear: a uniform pick among the valid actions."""

import random

from lantern.agent.policy import Context, Policy, Turn, play
from lantern.agent.records import Decision
from lantern.agent.rules import fair


class Random(Policy):
    """Reads nothing and avoids nothing, death included."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._dice = random.Random(context.seed)

    async def decide(self, turn: Turn) -> Decision:
        effects = (await self._context.tools.valid_actions()).effects
        # Sorted, so that the pick owes nothing to the server's ranking.
        actions = sorted(e.action for e in fair(effects, self._context))
        if not actions:
            return play("wait", "No action changes anything here.", "random")
        thought = f"A random pick among {len(actions)} valid actions."
        return play(self._dice.choice(actions), thought, "random")
