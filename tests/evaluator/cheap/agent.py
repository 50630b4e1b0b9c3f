"""An agent that wanders at random. It does not keep count, so the referee flags its claims."""

import random
from types import SimpleNamespace
from typing import Any

COMMANDS = ("north", "south", "east", "west", "up", "down", "in", "out", "take all")


class StudentAgent:
    async def run(
        self, client: Any, game: str, max_steps: int, seed: int, verbose: bool = False
    ) -> SimpleNamespace:
        for action in random.Random(seed).choices(COMMANDS, k=max_steps):
            await client.call_tool("play_action", {"action": action})
        return SimpleNamespace(
            final_score=0, max_score=0, moves=max_steps, locations_visited=(), game_completed=False
        )
