"""Hints in three levels, from routes that a search has verified in a second copy of the game.

The copy has its own process and thread. So an answer never waits for the search to end, and the
search goes on between one asking and the next.
"""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from lantern.common.game_commands import OPPOSITE, normalise
from lantern.errors import LanternError
from lantern.protocol import RouteStep
from lantern.server.playthrough import Playthrough
from lantern.server.records import Hint, Setback
from lantern.settings import Settings

WAIT_SECONDS = 8.0
_HORIZON = 100
_FIRST_EFFORT, _MOST_EFFORT = 0.02, 0.08
"""Of one round of search. A new position has to wait for the round under way."""
_CHECKPOINTS = 6
"""How many of the positions since the last hint are checked, to find where points were lost."""
_LINKS = frozenset({"with", "to", "in", "into", "on", "onto", "at", "from", "about", "under"})
_PARTICLES = frozenset({"up", "down", "off", "out", "over", "through", "behind", "inside", "for"})

Commands = tuple[str, ...]


@dataclass(frozen=True)
class _Plan:
    """A verified route, and the commands that lead to its start."""

    start: Commands
    steps: tuple[RouteStep, ...]

    def ahead_of(self, played: Commands) -> tuple[RouteStep, ...] | None:
        """What is left of the route, if the player has kept to it."""
        whole = (*self.start, *(step.action for step in self.steps))
        if len(played) < len(self.start) or whole[: len(played)] != played:
            return None
        return self.steps[len(played) - len(self.start) :]


class Hinter:
    """For one game, which only ever moves forward."""

    def __init__(self, game: Playthrough, settings: Settings) -> None:
        self._game = game
        self._settings = settings.model_copy(update={"game_seed": game.engine.seed})
        self._copy: Playthrough | None = None
        self._thread = ThreadPoolExecutor(1, "hints")
        self._search: Future[None] | None = None
        self._asked: Commands | None = None
        """Where the latest hint was asked for. A search from anywhere else ends."""
        self._plan = _Plan((), ())
        self._reach: dict[int, int] = {}
        """The best score known to be in reach after each number of moves."""
        self._counted = 0
        self._closed = False

    def hint(self, level: int, asked_at: float) -> Hint:
        game = self._game
        played, score = tuple(move.action for move in game.played), game.latest.score or 0
        has_moved, self._asked = played != self._asked, played
        if game.latest.won:
            return Hint(level=level, found=False)
        if has_moved:
            self._search = None
        if not any(step.score > score for step in self._plan.ahead_of(played) or ()):
            if self._search is None or self._search.done():
                self._search = self._thread.submit(self._search_from, played)
            if wait([self._search], max(0, asked_at + WAIT_SECONDS - time.monotonic())).done:
                self._search.result()
        simulated = self._copy.simulator.simulated if self._copy else 0
        game.simulator.simulated += simulated - self._counted
        self._counted = simulated
        steps = self._plan.ahead_of(played)
        reach = steps[-1].score if steps else score
        return _hint_from(steps or (), level, score, game.latest.location).model_copy(
            update={
                "searching": bool(self._search and not self._search.done()),
                "setback": None if steps is None else self._setback(played, reach),
            }
        )

    def close(self) -> None:
        self._closed, self._asked = True, None
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._copy:
            self._copy.close()

    def _setback(self, played: Commands, reach: int) -> Setback | None:
        earlier = {n: best for n, best in dict(self._reach).items() if n < len(played)}
        moves = max((n for n, best in earlier.items() if best > reach), default=None)
        if moves is None:
            return None
        return Setback(
            move=moves + 1,
            action=played[moves],
            score_before=earlier[moves],
            score_now=reach,
            moves_to_undo=len(played) - moves,
        )

    # In the search's thread

    def _search_from(self, played: Commands) -> None:
        """Search until points are ahead, and as many as before, or SEARCH_EFFORT is spent."""
        copy = self._copy = self._copy or Playthrough(self._game.engine.story, self._settings)
        if self._closed:
            copy.close()
        self._catch_up(copy, played)
        if copy.latest.game_over:
            self._plan = _Plan(played, ())
            return
        wanted = max([(copy.latest.score or 0) + 1, *self._reach.values()])
        spent = effort = 0.0
        while self._asked == played and spent < self._settings.search_effort:
            plan = self._rehearse(copy, effort)
            if self._asked == played:
                self._plan = plan
            if self._reach[len(played)] >= wanted:
                return
            spent += effort
            effort = min(max(_FIRST_EFFORT, 2 * effort), _MOST_EFFORT)

    def _catch_up(self, copy: Playthrough, played: Commands) -> None:
        """Play the player's moves in the copy, noting on the way what was still in reach."""
        since = max(copy.moves, len(played) - _CHECKPOINTS) if not self._reach else copy.moves
        for moves in range(since, len(played)):
            if ahead := self._plan.ahead_of(played[:moves]):
                self._reach[moves], since = ahead[-1].score, moves + 1
        checkpoints = range(
            since, len(played), math.ceil((len(played) - since) / _CHECKPOINTS) or 1
        )
        for moves in range(copy.moves, len(played)):
            if moves in checkpoints:
                before = self._reach[max(self._reach)] if self._reach else math.inf
                self._rehearse(copy, 0)
                if self._reach[moves] < before:  # the known route may only need another way
                    self._rehearse(copy, _FIRST_EFFORT)
            copy.play(played[moves])

    def _rehearse(self, copy: Playthrough, effort: float) -> _Plan:
        route = copy.simulator.rehearse(
            _HORIZON, (), None, effort / self._settings.search_effort, 0
        )
        if route.crashed:
            raise LanternError("The search fails in this story, so there is no hint: play on.")
        self._reach[copy.moves] = route.score
        return _Plan(tuple(move.action for move in copy.played), route.steps)


def _hint_from(steps: tuple[RouteStep, ...], level: int, score: int, location: str) -> Hint:
    """Point at the first deed on the way to the next points, or else to the next new room."""
    goals = [n for n, step in enumerate(steps) if step.score > score]
    goals += [n for n, step in enumerate(steps) if step.new_room]
    if not goals:
        return Hint(level=level, found=False)
    goal = goals[0]
    deed = next((n for n in range(goal) if normalise(steps[n].action) not in OPPOSITE), goal)
    return Hint(
        level=level,
        found=True,
        points=max(0, steps[goal].score - score),
        where=steps[deed - 1].location if deed else location,
        what=_subject(steps[deed].action) if level >= 2 else None,
        command=steps[0].action if level >= 3 else None,
    )


def _subject(command: str) -> str:
    """What a command acts on, without its verb."""
    verb, *words = normalise(command).split() or [""]
    if verb in OPPOSITE:
        return "the ways out"
    named = " ".join("|" if word in _LINKS | _PARTICLES else word for word in words)
    things = [thing.strip() for thing in named.split("|") if thing.strip()]
    if things[:1] == ["all"]:
        return "all the things there"
    return " and ".join(f"the {thing}" for thing in things) or "an action that needs no object"
