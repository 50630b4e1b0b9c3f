"""Hints in three levels, from routes that a search has verified in a second copy of the game.

The copy has its own process and thread. So an answer never waits for the search to end, and the
search goes on between one asking and the next.
"""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial

from lantern.common.game_commands import OPPOSITE, normalise
from lantern.engine.jobs import peek_line
from lantern.engine.moves import as_move
from lantern.errors import LanternError
from lantern.protocol import Move, Route, RouteStep
from lantern.server.playthrough import Playthrough
from lantern.server.records import Hint, Setback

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
    """A verified route, the commands that lead to its start, and the best score in reach."""

    start: Commands
    steps: tuple[RouteStep, ...] = ()
    reach: int = 0

    def ahead_of(self, played: Commands) -> tuple[RouteStep, ...] | None:
        """What is left of the route, if the player has kept to it."""
        whole = (*self.start, *(step.action for step in self.steps))
        if len(played) < len(self.start) or whole[: len(played)] != played:
            return None
        return self.steps[len(played) - len(self.start) :]


class Hinter:
    """For one game, through its moves and undos."""

    def __init__(self, game: Playthrough) -> None:
        self._game = game
        self._copy: Playthrough | None = None
        self._thread = ThreadPoolExecutor(1, "hints")
        self._search: Future[None] | None = None
        self._asked: Commands | None = None
        """Where the latest hint was asked for. A search from anywhere else ends."""
        self._plan = _Plan(())
        self._reach: dict[Commands, int] = {}
        """The best score known to be in reach after each line of moves."""
        self._counted = 0
        self._closed = False

    def hint(self, level: int, asked_at: float) -> Hint:
        game, played, now = self._game, self._game.commands, self._game.latest
        if now.won:
            return Hint(level=level, found=False, game_over=True)
        if played != self._asked:
            self._search, self._asked = None, played
        if not any(step.score > (now.score or 0) for step in self._plan.ahead_of(played) or ()):
            if self._search is None or self._search.done():
                self._search = self._thread.submit(self._search_from, played)
            if wait([self._search], max(0, asked_at + WAIT_SECONDS - time.monotonic())).done:
                self._search.result()
        simulated = self._copy.simulator.simulated if self._copy else 0
        game.simulator.simulated += simulated - self._counted
        self._counted = simulated
        plan = self._plan
        steps = plan.ahead_of(played)
        return _hint_from(steps or (), level, now.score or 0, now.location).model_copy(
            update={
                "game_over": now.game_over,
                "searching": not now.game_over and bool(self._search and not self._search.done()),
                "setback": None if steps is None else self._setback(played, plan.reach),
            }
        )

    def close(self) -> None:
        self._closed, self._asked = True, None
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._copy:
            self._copy.close()

    def _reach_along(self, played: Commands) -> dict[int, int]:
        """By the number of moves, in their order."""
        known = sorted(dict(self._reach).items())
        return {len(line): best for line, best in known if played[: len(line)] == line}

    def _setback(self, played: Commands, reach: int) -> Setback | None:
        earlier = self._reach_along(played[:-1]) if played else {}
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
        game = self._game
        copy = self._copy = self._copy or Playthrough(game.engine.story, game.settings)
        if self._closed:
            copy.close()
        self._catch_up(copy, played)
        score = copy.latest.score or 0
        if copy.latest.game_over:
            self._plan = _Plan(played, (), score)
            return
        wanted = max([score + 1, *self._reach_along(played).values()])
        spent = effort = 0.0
        while self._asked == played and spent < game.settings.search_effort:
            route = _rehearse(copy, effort)
            self._reach[played] = route.score
            steps = _without_refused(copy, tuple(step.action for step in route.steps))
            if self._asked == played:
                self._plan = _Plan(played, steps, route.score)
            if route.score >= wanted:
                return
            spent += effort
            effort = min(max(_FIRST_EFFORT, 2 * effort), _MOST_EFFORT)

    def _catch_up(self, copy: Playthrough, played: Commands) -> None:
        """Play the player's moves in the copy, noting on the way what was still in reach."""
        copy.rewind(played)
        since = copy.moves if self._reach else max(0, len(played) - _CHECKPOINTS)
        for moves in range(since, len(played)):
            if self._plan.ahead_of(played[:moves]):
                self._reach[played[:moves]], since = self._plan.reach, moves + 1
        stride = math.ceil((len(played) - since) / _CHECKPOINTS) or 1
        for moves in range(copy.moves, len(played)):
            if moves in range(since, len(played), stride):
                before = [math.inf, *self._reach_along(played[:moves]).values()][-1]
                route = _rehearse(copy, 0)
                if route.score < before:  # the known route may only need another way
                    route = _rehearse(copy, _FIRST_EFFORT)
                self._reach[played[:moves]] = route.score
            copy.play(played[moves])


def _rehearse(copy: Playthrough, effort: float) -> Route:
    route = copy.simulator.rehearse(_HORIZON, (), None, effort / copy.settings.search_effort, 0)
    if route.crashed:
        raise LanternError("The search fails in this story, so there is no hint: play on.")
    return route


def _without_refused(copy: Playthrough, line: Commands) -> tuple[RouteStep, ...]:
    """A route as far as its next points, less the moves that the story refuses.

    A refused move may be there to pass time, and then `wait` takes its place. If the points need
    that very move, it does something after all, and stays.
    """
    moves = _preview(copy, line)
    scoring = (n for n, move in enumerate(moves, 1) if move.score_change > 0)
    moves = moves[: next(scoring, len(moves))]
    for n in reversed(range(len(moves))):
        if _is_refused(moves[n]):
            line = tuple(move.action for move in moves)
            others = (_preview(copy, (*line[:n], *it, *line[n + 1 :])) for it in ((), ("wait",)))
            moves = next((other for other in others if _is_as_good(other, moves)), moves)
    return tuple(
        RouteStep(action=m.action, score=m.score or 0, location=m.location, new_room=m.new_room)
        for m in moves
    )


def _preview(copy: Playthrough, line: Commands) -> list[Move]:
    turns = [copy.engine.turn, *copy.engine.run(partial(peek_line, line))]
    copy.simulator.simulated += len(turns) - 1
    seen = {None, *copy.atlas.places}
    return [
        as_move(turn, command, 0, before, new_room=turn.room not in seen)
        for command, before, turn in zip(line, turns, turns[1:], strict=False)
    ]


def _is_refused(move: Move) -> bool:
    is_walk = normalise(move.action) in OPPOSITE
    return move.failed or (is_walk and not (move.moved or move.score_change))


def _is_as_good(other: list[Move], moves: list[Move]) -> bool:
    def merit(line: list[Move]) -> tuple[int, int, int]:
        rooms = {move.loc_id for move in line if move.new_room}
        return sum(m.score_change for m in line), -sum(m.died for m in line), len(rooms)

    return len(other) >= len(moves) - 1 and merit(other) >= merit(moves)


def _hint_from(steps: tuple[RouteStep, ...], level: int, score: int, location: str) -> Hint:
    """Point at the first action on the way to the next points, or else to the next new room."""
    goals = [n for n, step in enumerate(steps) if step.score > score]
    goals += [n for n, step in enumerate(steps) if step.new_room]
    if not goals:
        return Hint(level=level, found=False)
    goal = goals[0]
    act = next((n for n in range(goal) if normalise(steps[n].action) not in OPPOSITE), goal)
    return Hint(
        level=level,
        found=True,
        points=max(0, steps[goal].score - score),
        where=steps[act - 1].location if act else location,
        what=_subject(steps[act].action) if level >= 2 else None,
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
