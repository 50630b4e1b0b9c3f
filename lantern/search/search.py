"""The search as the server sees it. It lives in the worker, and keeps what it learns."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from operator import eq, itemgetter
from typing import NamedTuple, TypeVar

from lantern.common.game_commands import normalise
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.engine.turn import GameTurn
from lantern.errors import LanternError
from lantern.protocol import Route, RouteStep, ValidActions
from lantern.search.batch import Batch, Workshop
from lantern.search.findings import Reporter
from lantern.search.jobs import Request
from lantern.search.knowledge import Idea, Knowledge
from lantern.search.scheduler import WORK_PER_EFFORT, Job, Outcome, Track
from lantern.search.simulation.positions import Line, Step
from lantern.search.simulation.sandbox import price_of
from lantern.search.spare_moves import finish
from lantern.search.valid_actions import find_valid_actions
from lantern.search.verification import play_in_copy, verified

T = TypeVar("T")

_SAFETY_SECONDS, _LEAST_SAFETY_SECONDS = 240, 300
"""For each unit of effort, and in all. Only a machine that is very slow or busy meets them."""
_COMMANDS_TO_CARRY_OVER = 1500
_MOST_LISTED = 8
_OWN_BATCHES, _STEERED_BATCHES, _SINGLE_BATCHES = 0, 100_000, 200_000
"""Each kind of batch has its own range of numbers, so that none disturbs another's seeds."""


class _Merit(NamedTuple):
    """The greater is the better."""

    score: int
    rooms: int
    brevity: int
    """The negative of the number of moves."""

    @property
    def moves(self) -> int:
        return -self.brevity


class Search:
    """Runs two tracks of batches. The search's own track never tries the caller's ideas, so a bad
    idea cannot lower the score. The steered track tries the ideas, and hears of everything.
    """

    def __init__(self, game: Game) -> None:
        self.game, self.workshop = game, Workshop(game)
        self.request = Request()
        self.simulated = 0
        """The commands that have been typed since the server last asked."""
        self.history: tuple[str, ...] = tuple(game.history)
        """The real game's commands up to the position from which all lines start."""
        self._offered: list[str] = []
        """What is left of the route that was last offered."""
        self._verified: dict[tuple[str, ...], list[GameTurn]] = {}
        self._spare_moves_basis: object = None
        """What the spare moves of that route were chosen from."""
        self._single_batches = _SINGLE_BATCHES
        self._forget()

    def _forget(self) -> None:
        self._own = Track(self.workshop, _OWN_BATCHES, (True,))
        # Ideas drown among the grammar's commands, so two batches in three use nothing else.
        self._steered = Track(self.workshop, _STEERED_BATCHES, (True, False, False))
        self._for_valid_actions = Knowledge()
        self._player_and_score_source = (
            bool(self.game.reader.player()),
            self.game.reader.scoring.source,
        )
        self.has_searched = False

    @property
    def known(self) -> Knowledge:
        return self._steered.known

    def rehearse(
        self,
        ideas: Sequence[Idea],
        first: str | None,
        collects_rooms: bool,
        request: Request,
        report: Report,
    ) -> Route:
        self.catch_up(request)
        self.add_ideas(ideas)
        is_shared = request.is_hurried and bool(self.known.ideas)
        timed_out, crashed = self.search(request.effort / (2 if is_shared else 1), report)
        if ideas and not request.effort:
            self.try_ideas(ideas)
        visited = request.visited if collects_rooms else None
        line, options = self.best_line(), [self._offered]
        if first is not None:
            is_next = [normalise(first)] == [*map(normalise, self._offered[:1])]
            options = [[first, *(self._offered[1:] if is_next else self._offered)]]
        basis = self.history, line, first, visited, len(self.known.rooms)
        is_better = self._merit(line).score > self._merit(options[0]).score
        if is_better or first is not None or (request.effort and basis != self._spare_moves_basis):
            options += self.run_together([partial(finish, line, first, visited)], keeps=False)
            self._spare_moves_basis = basis
        if first is None:
            options.append([step.command for step in line])
        commands = max(options, key=partial(self._merit, visited=visited))[: request.moves]
        turns = self._verify(commands)
        length = self._merit(commands, visited, fewest_moves=0 if first is None else 1).moves
        if first is not None and not turns and not self._is_fatal(first):
            raise LanternError(
                f"A route cannot begin with {first!r}, which would be paid a second time or would "
                "crash the story. Send another command as `first`."
            )
        self._offered = commands[: len(turns)]
        steps, reporter = _route_steps(commands, turns, request.visited), Reporter(self)
        score = steps[length - 1].score if length else self.game.turn.score or 0
        return Route(
            steps=tuple(steps[:length]),
            start_score=self.game.turn.score or 0,
            score=score,
            new_rooms=sum(step.new_room for step in steps[:length]),
            fatal=first is not None and not turns,
            stuck_at=reporter.obstacles()[:_MOST_LISTED],
            timed_out=timed_out,
            afterwards=tuple(takewhile(lambda step: step.score == score, steps[length:])),
            crashed=crashed,
            left_out=reporter.left_out(line)[:_MOST_LISTED],
        )

    def valid_actions(
        self, harmless_only: bool, visited: frozenset[int], after: Sequence[str] = ()
    ) -> ValidActions:
        """Those of the real position, or of the one `after` some more commands."""
        task = partial(find_valid_actions, harmless_only, visited, after)
        for _ in range(3):  # a command that crashes is banned, and then left out
            outcome = Job(self.workshop, self._for_valid_actions, self.request, 0, task).outcome()
            self._for_valid_actions.absorb(outcome.changes)
            self.simulated += outcome.commands
            if outcome.result:
                return outcome.result
        return ValidActions(actions=(), effects=(), partial=True)

    # Searching

    def search(self, effort: float, report: Report) -> tuple[bool, bool]:
        """Spend an effort. Returns whether it timed out, and whether every batch crashed."""
        deadline = time.monotonic() + max(_LEAST_SAFETY_SECONDS, _SAFETY_SECONDS * effort)
        tracks = [self._own, self._steered]
        tracks = tracks[: 2 if self.known.ideas else 1] if effort else []
        crashes: list[bool] = []

        def on_outcome(number: int, outcome: Outcome[object], done: float) -> bool:
            if number == 0:
                self.known.absorb(outcome.changes)
            self.simulated += outcome.commands
            crashes.append(outcome.has_crashed)
            rooms, score = len(self.known.rooms), self.known.best_score()
            report((number + done) / len(tracks), f"{rooms} rooms found, best route scores {score}")
            return time.monotonic() < deadline

        for number, track in enumerate(tracks):
            self.has_searched = True
            try:
                track.run(effort * WORK_PER_EFFORT, self.request, partial(on_outcome, number))
            finally:
                self._steered.merge_all()
        if timed_out := time.monotonic() > deadline:
            self._own.drop_unspent()
            self._steered.drop_unspent()
        return timed_out, bool(crashes) and all(crashes)

    def add_ideas(self, ideas: Sequence[Idea], room: int = 0) -> None:
        """The steps of a longer idea are ideas too, since they may be wanted in another order."""
        for idea in ideas:
            self.known.ideas[idea] = room
            for command in idea:
                self.known.ideas.setdefault((command,), 0)
        if ideas:
            self._steered.renew()

    def try_ideas(self, ideas: Sequence[Idea]) -> None:
        """Take each idea to where it applies, and then search on with the ideas."""
        work, start = self.study_work(), self.best_line()
        self.run_together(
            [
                lambda batch: batch.run_errands(ideas, start, work),
                lambda batch: batch.search(work, uses_grammar=False),
            ]
        )
        self.run_together(
            [partial(Batch.search, work=work, uses_grammar=it) for it in (False, True)]
        )

    def study_work(self) -> float:
        """The size of each of the few batches that one call of a study tool runs.

        A slow story gets more. Below an effort of 0.3 the size shrinks, to a tenth at the least.
        """
        usual = max(0.06 * WORK_PER_EFFORT, 2000 * price_of(self.known))
        return usual * min(1, max(0.1, self.request.full_effort / 0.3))

    def run_together(self, tasks: Sequence[Callable[[Batch], T]], keeps: bool = True) -> list[T]:
        """The results of batches that run side by side. What they learn is kept if `keeps`."""
        first, results = self._single_batches if keeps else _SINGLE_BATCHES, []
        self._single_batches += len(tasks) if keeps else 0
        jobs = [
            Job(self.workshop, self.known, self.request, first + number, task)
            for number, task in enumerate(tasks)
        ]
        for outcome in [job.outcome() for job in jobs]:
            self.simulated += outcome.commands
            if keeps or outcome.has_crashed:
                self.known.absorb(outcome.changes)
            results += [] if outcome.result is None else [outcome.result]
        return results

    # Following the real game

    def catch_up(self, request: Request) -> None:
        """Start from where the real game now is. What is known of commands carries over."""
        then, now, before = self.history, tuple(self.game.history), self.request
        if not request.moves:  # a study plans for the moves that the latest route was planned for
            moves = max(1, len(then) + (before.moves or 100) - len(now))
            request = replace(request, moves=moves, seed=before.seed)
        self.request, self.history = request, now
        if request.read_code:
            self.workshop.read_code()
        if self._player_and_score_source != (
            bool(self.game.reader.player()),
            self.game.reader.scoring.source,
        ):
            self._forget()  # what was tried before the player or the score was found is worthless
        if (then, before.moves) == (now, request.moves):
            return
        shared = sum(1 for _ in takewhile(bool, map(eq, then, now)))
        self._offered[:0] = then[shared:]
        for command in now[shared:]:
            if [normalise(command)] == [*map(normalise, self._offered[:1])]:
                del self._offered[0]
        self._verified.clear()
        self._carry_over()

    def _carry_over(self) -> None:
        known = self.known
        lines = [tuple(Step(0, command, 0) for command in self._offered), known.best_route()]
        for kind in ("reward", "room", "thing"):
            lines += (line for found, line in known.discoveries.items() if found[0] == kind)
        for track in (self._own, self._steered):
            track.renew()
            track.known.forget_lines()
        if any(lines):
            work = _COMMANDS_TO_CARRY_OVER * price_of(known)
            task = partial(Batch.carry_over, lines=lines, work=work)
            outcome = Job(self.workshop, known, self.request, _SINGLE_BATCHES, task).outcome()
            self.simulated += outcome.commands
            known.absorb(outcome.changes)
            self._own.known.absorb(outcome.changes)

    # Verifying

    def best_line(self) -> Line:
        """The line that does best when it is played as the real game would play it."""
        best: Line = ()
        routes = [*self.known.routes.items(), *self._own.known.routes.items()]
        for promise, line in sorted(routes, key=itemgetter(0), reverse=True):
            if promise > ((merit := self._merit(best)).score, merit.brevity):
                best = max(best, line, key=self._merit)
        return best[: self._merit(best).moves]

    def _is_fatal(self, command: str) -> bool:
        turns = play_in_copy(self.game, [command], lambda: None)[0]
        return any(turn.died or turn.game_over for turn in turns)

    def score_of(self, line: Line) -> int:
        return self._merit(line).score

    def ends_the_game(self, line: Line) -> bool:
        return any(turn.game_over for turn in self._verify([step.command for step in line]))

    def offer(self, line: Line) -> None:
        """Take a caller's line as a possible route, even if it holds a menu."""
        merit = self._merit(line)
        self.known.routes.setdefault((merit.score, merit.brevity), line[: merit.moves])

    def _verify(self, commands: Sequence[str]) -> list[GameTurn]:
        key = tuple(commands[: self.request.moves])
        if key and key not in self._verified:
            self._verified[key] = verified(self.game, key)
            self.simulated += len(self._verified[key])
        return self._verified.get(key, [])

    def _merit(
        self, moves: Line | list[str], visited: frozenset[int] | None = None, fewest_moves: int = 0
    ) -> _Merit:
        """How good some moves are at their best moment."""
        seen: set[int | None] = {None, *(visited or ())}
        merits = [_Merit(self.game.turn.score or 0, len(seen), 0)]
        commands = [move if isinstance(move, str) else move.command for move in moves]
        for length, turn in enumerate(self._verify(commands), 1):
            seen.add(None if visited is None else turn.room)
            merits.append(_Merit(turn.score or 0, len(seen), -length))
        return max(merits[fewest_moves:] or merits)


def _route_steps(
    commands: Sequence[str], turns: list[GameTurn], visited: frozenset[int]
) -> list[RouteStep]:
    seen, steps = {None, *visited}, []
    for command, turn in zip(commands, turns, strict=False):
        is_new, score = turn.room not in seen, turn.score or 0
        seen.add(turn.room)
        steps.append(
            RouteStep(action=command, score=score, location=turn.room_name, new_room=is_new)
        )
    return steps


@cache
def search_for(game: Game) -> Search:
    return Search(game)
