"""The search's equipment for one game. It is built once in the worker, and used in its forks."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.engine.forks import Fork, ForkDiedError, Note, allow_cpu
from lantern.engine.game import Game
from lantern.search.actions.code_analysis import read_clauses
from lantern.search.actions.code_hints import Clues
from lantern.search.actions.objects import Surveyor
from lantern.search.actions.templates import Phrasebook
from lantern.search.simulation.calibration import calibrate
from lantern.search.simulation.delta_tables import News
from lantern.search.simulation.memory_diff import World
from lantern.search.simulation.positions import ROOM_BITS
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.simulation.story_stats import Lore

T = TypeVar("T")
_INDISPENSABLE = DIRECTION_WORDS | {"", "look", "wait"}
"""If one of these breaks the emulator, the position is to blame."""


class Kit:
    """A sandbox, a surveyor, a phrasebook, and the lore that they gather."""

    def __init__(self, game: Game) -> None:
        self.lore = Lore()
        self.sandbox = Sandbox(game, World(game.emulator.story), self.lore)
        self.surveyor = Surveyor(self.sandbox)
        self.book = Phrasebook(game.emulator.story, game.grammar)
        self.clues, self._has_read_clues = Clues(game.emulator.story, self.book), False
        self.simulated = 0

    def read_clues(self) -> None:
        """Only rehearsal reads the story's code, and does so once, before it forks."""
        if not self._has_read_clues:
            game = self.sandbox.game
            self.clues.read(read_clauses(game.emulator.story, game.grammar))
            self._has_read_clues = True

    def start(
        self, job: Callable[[], T], work: float = float("inf"), seed: int = 0
    ) -> Fork[tuple[T, News, int, float]]:
        """Begin a job in a fresh fork, at the real game's position."""

        def batch(note: Note) -> tuple[T, News, int, float]:
            sandbox = self.sandbox
            sandbox.begin(note, work, seed)
            if "calibrations" not in self.lore.counted and sandbox.here.place <= ROOM_BITS:
                calibrate(sandbox)
            return job(), self.lore.take_news(), sandbox.commands, sandbox.work

        return Fork(batch)

    def finish(self, fork: Fork[tuple[T, News, int, float]]) -> tuple[T, float] | None:
        """A job's result and its work. If it crashed or hung, None, and its command is banned."""
        try:
            result, news, commands, work = fork.result()
        except ForkDiedError as death:
            if death.command not in _INDISPENSABLE:
                self.lore.banned.add(death.command)
            return None
        self.lore.absorb(news)
        self.sandbox.refresh_noise()
        self.simulated += commands
        return result, work

    def run(self, job: Callable[[], T], work: float = float("inf")) -> T | None:
        """Do a job in a fork, a few times over if commands in it have to be banned."""
        for _ in range(3):
            if finished := self.finish(self.start(job, work)):
                return finished[0]
        return None


@cache
def kit_for(game: Game) -> Kit:
    allow_cpu(0)
    return Kit(game)
