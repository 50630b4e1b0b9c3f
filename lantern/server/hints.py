"""Hints in three levels, taken from routes that the search has verified in a copy of the game.

The copy has its own process and thread, so a hint never waits for the search to finish. A hint
names only rooms and things that the story has already shown to the player.
"""

import math
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from copy import deepcopy
from dataclasses import dataclass
from itertools import product

from lantern.common.game_commands import OPPOSITE, normalise
from lantern.engine.zmachine import ZMachine
from lantern.errors import LanternError
from lantern.protocol import Move, Route, RouteStep
from lantern.server.playthrough import Playthrough
from lantern.server.records import Hint, Setback

WAIT_SECONDS = 8.0
_HORIZON = 100
_FIRST_EFFORT, _MOST_EFFORT = 0.02, 0.08
"""The effort of one round of search. It is small, since a new hint waits for the round to end."""
_CHECKPOINTS = 6
"""How many of the positions since the last hint are checked, to find where points were lost."""
_PREPOSITION = re.compile(
    r"\b(?:with|to|in|into|on|onto|at|from|about|under|up|down|off|out|over|through|behind|inside"
    r"|for|and)\b"
)
_CLAUSE_END = re.compile(rf"[^\w, -]|\b(?:a|an|the|is|are|of)\b|{_PREPOSITION.pattern}")

Commands = tuple[str, ...]


@dataclass(frozen=True)
class _Plan:
    """A verified route, the commands that lead to its start, and the best score in reach."""

    start: Commands
    steps: tuple[Move, ...] = ()
    reach: int = 0

    def ahead_of(self, played: Commands) -> tuple[Move, ...] | None:
        """What is left of the route, if the player has kept to it."""
        whole = (*self.start, *(step.action for step in self.steps))
        if len(played) < len(self.start) or whole[: len(played)] != played:
            return None
        return self.steps[len(played) - len(self.start) :]


class Hinter:
    """Gives the hints for one game, following the player's moves and undos."""

    def __init__(self, game: Playthrough) -> None:
        self._game = game
        self._copy: Playthrough | None = None
        self._thread = ThreadPoolExecutor(1, "hints")
        self._search: Future[None] | None = None
        self._asked: Commands | None = None
        """The position of the latest request. A search from any other position stops."""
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
        if not any(step.score_change > 0 for step in self._plan.ahead_of(played) or ()):
            if self._search is None or self._search.done():
                self._search = self._thread.submit(self._search_from, played)
            if wait([self._search], max(0, asked_at + WAIT_SECONDS - time.monotonic())).done:
                self._search.result()
        simulated = self._copy.simulator.simulated if self._copy else 0
        game.simulator.simulated += simulated - self._counted
        self._counted = simulated
        plan = self._plan
        steps = plan.ahead_of(played)
        return _hint_from(steps or (), level, game).model_copy(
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
        """The best score that was in reach at earlier positions, by their number of moves."""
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
        """Search until a route gains points and matches earlier ones, or the effort is spent."""
        game = self._game
        copy = self._copy = self._copy or Playthrough(
            game.engine.story, game.settings, old_turns=game.engine.old_turns
        )
        if self._closed:
            copy.close()
        self._catch_up(copy, played)
        score = copy.latest.score or 0
        if copy.latest.game_over:
            self._plan = _Plan(played, (), score)
            return
        wanted = max([score + 1, *self._reach_along(played).values()])
        spent, effort, seen = 0.0, 0.0, tuple(game.atlas.places)
        steps: tuple[Move, ...] = ()
        while self._asked == played and spent < game.settings.search_effort:
            route = _rehearse(copy, effort)
            self._reach[played] = route.score
            if route.score > score:
                steps = _shortest_way(copy, route, lambda move: move.score_change > 0)
            elif effort and not steps:
                tour = _rehearse(copy, _FIRST_EFFORT, collects_rooms=True)
                steps = _shortest_way(copy, tour, lambda move: move.loc_id not in (None, *seen))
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


def _rehearse(copy: Playthrough, effort: float, collects_rooms: bool = False) -> Route:
    budget = effort / copy.settings.search_effort
    route = copy.simulator.rehearse(_HORIZON, (), None, budget, 0, None, collects_rooms)
    if route.crashed:
        raise LanternError("The search fails in this story, so there is no hint: play on.")
    return route


def _shortest_way(
    copy: Playthrough, route: Route, is_goal: Callable[[Move], bool]
) -> tuple[Move, ...]:
    """The route as far as its first goal, without the moves that this goal does not need.

    Those moves may prepare for later points. So they are left out only if the player can walk
    back for them afterwards.
    """

    def until_goal(steps: Sequence[Move | RouteStep]) -> list[Move]:
        moves = copy.preview([step.action for step in steps])
        copy.simulator.simulated += len(moves)
        return moves[: next((n for n, move in enumerate(moves, 1) if is_goal(move)), 0)]

    way = whole = until_goal(route.steps)
    end, losses = len(way) - 1, sum(move.is_costly for move in way)
    while end > 0:
        # Try to drop the longest detour that ends at this move, and then ever shorter ones.
        rooms = [copy.latest.loc_id, *(move.loc_id for move in way)]
        for start in [*(n for n in range(end - 1) if rooms[n] == rooms[end]), end - 1]:
            shorter = until_goal([*way[:start], *way[end:]])
            if shorter and sum(move.is_costly for move in shorter) <= losses:
                way, end = shorter, min(start, len(shorter) - 1)
                break
        else:
            end -= 1
    return tuple(way if way is whole or _can_walk_back(copy, way) else whole)


def _can_walk_back(copy: Playthrough, moves: list[Move]) -> bool:
    start, atlas = copy.latest.loc_id, deepcopy(copy.atlas)
    for move in moves:
        atlas.record(move)
    back = [command for command, _ in atlas.walk_to(start)] if start is not None else []
    there_and_back = copy.preview([*(move.action for move in moves), *back])
    copy.simulator.simulated += len(there_and_back)
    return moves[-1].won or [move.loc_id for move in there_and_back[-1:]] == [start]


def _hint_from(steps: tuple[Move, ...], level: int, game: Playthrough) -> Hint:
    """Point at the first step that is more than a walk between rooms that the player has seen."""
    seen = game.atlas.names()
    points = next((step.score_change for step in steps if step.score_change > 0), 0)
    if not points and all(step.loc_id in (None, *seen) for step in steps):
        return Hint(level=level, found=False)
    here = game.latest
    for step in steps:
        is_walk = normalise(step.action) in OPPOSITE
        if not is_walk or step.score_change > 0 or step.loc_id not in seen:
            break
        here = step
    what = "the ways out" if is_walk else _subject(step.action, here.loc_id, game)
    return Hint(
        level=level,
        found=True,
        points=points,
        where=here.location if here.loc_id is None else seen[here.loc_id],
        what=what if level >= 2 else None,
        command=steps[0].action if level >= 3 else None,
    )


def _subject(command: str, room: int | None, game: Playthrough) -> str:
    """The things that a command acts on, by the names under which the player has met them."""
    objects = _PREPOSITION.split(normalise(command).partition(" ")[2])
    phrases = [words for phrase in objects if (words := phrase.split())]
    if not phrases:
        return "an action that needs no object"
    if phrases[0] == ["all"]:
        return "the things that can be picked up"
    story, moves = ZMachine(game.engine.story.data), (game.opening, *game.played)
    texts = [move.text for move in sorted(moves, key=lambda move: move.loc_id != room)]
    texts.append(game.inventory().text)
    names = [name for words in phrases if (name := _name_of(words[-1], story, texts))]
    return " and ".join(names) or "something there that you have not noticed yet"


def _name_of(word: str, story: ZMachine, texts: list[str]) -> str:
    """What the texts call the thing that a word means. Empty if they never mention it.

    The search may use any word that the parser takes, such as "tall" for "a tall, wooden fence",
    or "lamp" for a lantern. So a name is read on until it reaches the noun of some object.
    """
    nouns = {
        thing: story.key(name[-1])
        for thing in story.objects
        if (name := re.findall(r"\w+", story.name(thing).lower()))
    }
    key, is_noun = story.key(word), set(nouns.values())
    others = {nouns.get(thing, key) for thing, known in story.synonyms.items() if key in known}
    for text, wanted in product(texts, [{key}, others]):
        for clause in _CLAUSE_END.split(text):
            words = clause.split()
            keys = [story.key(found.lower().strip(",")) for found in words]
            start = next((n for n, found in enumerate(keys) if found in wanted), None)
            if start is None:
                continue
            end = next((n for n in range(start, len(keys))[:4] if keys[n] in is_noun), start)
            if not words[end].endswith(",") and is_noun & {*keys[end + 1 : end + 2]}:
                end += 1  # "sea chest"
            phrase = " ".join(words[start : end + 1]).strip(",")
            return phrase if phrase[0].isupper() else f"the {phrase}"
    return ""
