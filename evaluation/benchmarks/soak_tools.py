"""The calls to the other tools that the soak makes between moves, with good and bad arguments."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

from evaluation.benchmarks.soak_server import Watched

Moves = list[tuple[str, dict[str, Any]]]
"""Each command that was played, with its answer."""

TOOLS = ("save_game", "undo", "hint", "list_games", "findings", "experiment")
"""A `save_game` is followed by a move and a `restore_game`."""


class OtherTools:
    """Calls each tool in turn, and keeps count of how they answered."""

    def __init__(self, server: Watched, dice: random.Random) -> None:
        self._server, self._dice, self._turns = server, dice, cycle(TOOLS)
        self.calls: Counter[str] = Counter()
        self.answers: Counter[str] = Counter()
        self.bugs: set[str] = set()
        self.slowest = (0.0, "none")

    async def call_next(self, moves: Moves, commands: Iterator[str]) -> Moves:
        """The moves that should stand afterwards. Only `undo` may change them."""
        dice, odd = self._dice, next(commands)
        match tool := next(self._turns):
            case "save_game":
                await self._call("restore_game", name=f"never saved {odd}")
                name = odd if self.answers[tool] and dice.random() < 0.3 else "soak"
                if await self._call(tool, name=name):
                    await self._call("play_action", action=next(commands))
                    await self._call("restore_game", name=name)
            case "undo":
                await self._call(tool, moves=len(moves) + 1)
                back = dice.randint(1, max(1, min(5, len(moves))))
                return moves[:-back] if await self._call(tool, moves=back) else moves
            case "hint":
                await self._call(tool, level=dice.randint(1, 3))
            case "findings":
                await self._call(tool)
                await self._call(tool, room=odd)
            case "experiment":
                await self._call(tool, commands=["look", "north"])
                await self._call(tool, commands=list(islice(commands, 5)), resume=True)
                await self._call(tool, commands=["look"], room=odd, carrying=[next(commands)])
            case _:
                await self._call(tool)
        return moves

    async def _call(self, tool: str, **arguments: object) -> bool:
        server = self._server
        answered = bool(await server.call(tool, **arguments))
        self.calls[tool] += 1
        self.answers[tool] += answered
        self.slowest = max(self.slowest, (server.seconds, tool))
        if server.has_failed:
            self.bugs.add(f"{tool} {ascii(arguments)[:80]}")
        return answered
