"""What every job of the search needs. It is built once in the worker, and used in its forks."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.engine.forks import Fork, ForkDiedError, Note, allow_cpu
from lantern.engine.game import Game
from lantern.search.actions.code_analysis import read_clauses
from lantern.search.actions.code_hints import Clues
from lantern.search.actions.objects import ObjectFinder
from lantern.search.actions.templates import TemplateCatalog
from lantern.search.simulation.calibration import calibrate
from lantern.search.simulation.delta_tables import News
from lantern.search.simulation.memory_diff import World
from lantern.search.simulation.positions import is_question
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.simulation.story_stats import StoryStats

T = TypeVar("T")
_INDISPENSABLE = DIRECTION_WORDS | {"", "look", "wait"}
"""If one of these breaks the emulator, the position is to blame."""


class SearchContext:
    """A sandbox, the story's things and templates, and what is learned of how it works."""

    def __init__(self, game: Game) -> None:
        self.stats = StoryStats()
        self.sandbox = Sandbox(game, World(game.emulator.story), self.stats)
        self.finder = ObjectFinder(self.sandbox)
        self.catalog = TemplateCatalog(game.emulator.story, game.grammar)
        self.clues, self.has_read_code = Clues(game.emulator.story, self.catalog), False
        self.simulated = 0

    def read_clues(self) -> None:
        """Only rehearsal reads the story's code, and does so once, before it forks."""
        if not self.has_read_code:
            game = self.sandbox.game
            self.clues.read(read_clauses(game.emulator.story, game.grammar))
            self.has_read_code = True

    def start(
        self, job: Callable[[], T], work: float = float("inf"), seed: int = 0
    ) -> Fork[tuple[T, News, int, float]]:
        """Begin a job in a fresh fork, at the real game's position."""

        def batch(note: Note) -> tuple[T, News, int, float]:
            sandbox = self.sandbox
            sandbox.begin(note, work, seed)
            if "calibrations" not in self.stats.counted and not is_question(sandbox.here.place):
                calibrate(sandbox)
            return job(), self.stats.take_news(), sandbox.commands, sandbox.work

        return Fork(batch)

    def finish(self, fork: Fork[tuple[T, News, int, float]]) -> tuple[T, float] | None:
        """A job's result and its work. If it crashed or hung, None, and its command is banned."""
        try:
            result, news, commands, work = fork.result()
        except ForkDiedError as death:
            if death.command not in _INDISPENSABLE:
                self.stats.banned.add(death.command)
            return None
        self.stats.absorb(news)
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
def context_for(game: Game) -> SearchContext:
    allow_cpu(0)
    return SearchContext(game)
