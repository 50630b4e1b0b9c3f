"""Rehearsal: search ahead from the real game's position, and return a verified route."""

from contextlib import suppress
from functools import cache, partial
from itertools import compress, takewhile
from operator import attrgetter
from random import Random
from typing import NamedTuple

from lantern.common.game_commands import normalise
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.search.context import context_for
from lantern.search.results import Rehearsed, Request, Waypoint
from lantern.search.routing.annealing import Planner
from lantern.search.routing.executor import Executor
from lantern.search.routing.extra_rooms import RoomCollector
from lantern.search.routing.spare_moves import SpareMoves
from lantern.search.routing.verification import verified
from lantern.search.scheduler import WORK_PER_EFFORT, Scheduler
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.skills import SKILLS
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import make_node
from lantern.search.state.plans import Plan, Stop, visit, without_travel
from lantern.search.state.progress import SearchProgress, Tour
from lantern.search.state.tally import Tally

_ROUTES_KEPT = 4
_REPAIR_WORK = 200_000
_MOST_OBSTACLES = 8


class _Line(NamedTuple):
    """An experiment's commands from the real position after `root` moves, and its best score."""

    root: int
    score: int
    trail: Plan


class _Verified(NamedTuple):
    """A trail, and how it went in the real game's place."""

    merit: tuple[int, ...]
    trail: Plan
    route: tuple[Waypoint, ...]


class Rehearsal:
    """Lives in the worker, and keeps what it learns from one call to the next."""

    def __init__(self, game: Game) -> None:
        self._game, self._context = game, context_for(game)
        self.knowledge, self.progress, self.tally = Knowledge(), SearchProgress(0), Tally()
        self._root: tuple[int, int] | None = None
        """The moves played, and the moves left, for which `progress` holds."""
        self._offered: list[tuple[int, Plan]] = []
        """The latest routes, each with the number of moves played when it was offered."""
        self._lines: list[_Line] = []
        """The best lines of experiments, the better first."""
        self._best = (-1, 0)
        """The moves played when the latest route was offered, and its score."""
        self._scheduler: Scheduler | None = None
        self.has_searched = False
        self._calls = 0
        self._sight: tuple[bool, object] | None = None

    def run(self, request: Request, report: Report) -> Rehearsed:
        context, simulated = self._context, self._context.simulated
        self._calls += 1
        self._forget_if_blind()
        timed_out = crashed = False
        if request.effort or request.ideas:
            scheduler = self.catch_up(request)
            scheduler.seed = f"{request.seed}/{self._calls}"
            for idea in request.ideas:
                self.knowledge.ideas.put(0, idea, None)
            self.knowledge.take_news()
            scheduler.run(request.effort, report)
            timed_out, crashed = scheduler.timed_out, scheduler.crashed > 0 == scheduler.finished
            self.has_searched = True
        remainders = self._remainders()
        is_current = self._root == (len(self._game.history), request.moves)
        tours = self.progress.tours_by_merit()[:2] if is_current else []
        plans = [tour.plan for tour in tours[:1]]
        remainders = [tour.trail for tour in tours] + remainders
        lines = [line for line in self._lines if line.root == len(self._game.history)]
        if lines and lines[0].score > max((tour.score for tour in tours), default=0):
            remainders.insert(0, lines[0].trail)
        remainders += [line.trail for line in lines]
        work = max(_REPAIR_WORK, 0.03 * request.effort * WORK_PER_EFFORT)
        work = max(work, 5 * request.moves * context.sandbox.price())
        finished = context.run(partial(self._finish, request, plans, remainders), work)
        head = () if request.first is None else (Stop(0, request.first, 0),)
        options = [
            head + (finished or ()),
            *(head + _after(trail, request.first) for trail in remainders),
            head,
        ]
        trail, route = self._best_verified(options, request)
        fatal = request.first is not None and not route
        afterwards: tuple[Waypoint, ...] = ()
        if request.effort and not fatal:
            trail, route, afterwards = self._with_spare_moves(trail, route, request)
        self._offered = [(len(self._game.history), trail), *self._offered]
        self._best = len(self._game.history), route[-1].score if route else 0
        simulated = context.simulated - simulated
        tally = self.tally.of([skill.name for skill in SKILLS])
        obstacles = self._obstacles()
        return Rehearsed(route, fatal, obstacles, simulated, timed_out, afterwards, crashed, tally)

    def catch_up(self, request: Request) -> Scheduler:
        """The scheduler for the real game's position and this many moves."""
        if request.read_code:
            self._context.read_clues()
        root = self._root
        self._move_root(request, self._remainders())
        if self._scheduler is None or root != self._root:
            self._scheduler = Scheduler(self._context, self.knowledge, self.progress, self.tally)
            self._scheduler.seed = str(request.seed)
        self._scheduler.skills_off = request.skills_off
        return self._scheduler

    def moves_planned(self) -> int:
        """The moves left, going by the latest search; 0 if there was none."""
        return max(0, sum(self._root) - len(self._game.history)) if self._root else 0

    def offer(self, trail: Plan, score: int) -> None:
        """Take an experiment's line as a candidate route, if it is the best yet."""
        now, moves = len(self._game.history), self.moves_planned()
        best = self._lines[0] if self._lines and self._lines[0].root == now else None
        line = _Line(now, score, trail)
        if len(trail) > moves:
            route = verified(self._game, trail[:moves], through_deaths=True)
            line = _Line(now, max((point.score for point in route), default=0), trail[:moves])
        if best is None or line.score >= best.score:
            self._lines = [
                line,
                *([best] if best and trail[: len(best.trail)] != best.trail else []),
            ]

    def best_score(self) -> int:
        """Of the best route known from the real game's position."""
        now, tour = len(self._game.history), self.progress.best_tour()
        found = (self._best, *(line[:2] for line in self._lines))
        scores = [score for root, score in found if root == now]
        return max(self._game.turn.score or 0, *scores, *([tour.score] if tour else []))

    def _forget_if_blind(self) -> None:
        """What was tried before the player or the score had been found was tried blind."""
        reader = self._game.reader
        sight = bool(reader.player()), reader.scoring.source
        if self._sight not in (None, sight):
            self.knowledge, self.progress, self._scheduler = Knowledge(), SearchProgress(0), None
        self._sight = sight

    def _remainders(self) -> list[Plan]:
        """What is left of the routes offered before, once the moves since are crossed off."""
        left = []
        for played, trail in self._offered:
            for command in self._game.history[played:]:
                trail = _after(trail, command)
            left.append(trail)
        left = list(dict.fromkeys(left))
        left.sort(key=lambda trail: -sum(stop.gain for stop in trail))
        self._offered = [(len(self._game.history), trail) for trail in left[:_ROUTES_KEPT]]
        return left[:_ROUTES_KEPT]

    def _move_root(self, request: Request, remainders: list[Plan]) -> None:
        """Positions and tours lapse when the real game moves. Recipes and knowledge carry over."""
        root = (len(self._game.history), request.moves)
        if self._root not in (None, root):
            recipes, self.progress = self.progress.recipes, SearchProgress(request.moves)
            self.progress.recipes.absorb(recipes)

            def replant() -> dict[str, object]:
                with suppress(OutOfWorkError):
                    self._replant(request, remainders)
                return self.progress.take_news()

            self.progress.absorb(self._context.run(replant) or {})
        self._root, self.progress.moves = root, request.moves

    def _replant(self, request: Request, remainders: list[Plan]) -> None:
        executor = Executor(self._context, self.knowledge)
        planner = Planner(executor, self.progress, request.moves, Random(0))
        base = executor.sandbox.start.snapshot.ram
        for trail in (*remainders, *((visit(room),) for room in self.knowledge.lit)):
            run = executor.play(trail)
            planner.record(run)
            for moves, step in enumerate(run.steps, 1):
                if not step.position.over:
                    node = make_node(step.position, base, run.trail[:moves], 0)
                    key = step.position.spot, step.position.score
                    self.progress.keep_find(key, 1, node, 0)

    def _finish(self, request: Request, plans: list[Plan], trails: list[Plan]) -> Plan:
        """In a fork: play any first command, repair the known routes, add rooms to the best."""
        sandbox, moves, visited = self._context.sandbox, request.moves, request.visited
        if request.first is not None:
            sandbox.type(request.first)
            sandbox.start, moves = sandbox.keep(), moves - 1
            if sandbox.start.over or not moves:
                return ()
        executor, scratch = Executor(self._context, self.knowledge), SearchProgress(moves)
        planner = Planner(executor, scratch, moves, Random(0))
        with suppress(OutOfWorkError):
            rests = [_after(trail, request.first) for trail in trails[:2]]
            for plan in (*plans, *map(without_travel, rests), *rests):
                planner.record(executor.play(plan, limit=moves))
        tour = scratch.best_tour() or Tour(sandbox.start.score, 0, (), (), frozenset())
        return (
            RoomCollector(executor, self.knowledge, self.progress, moves, visited)
            .extend(tour)
            .trail
        )

    def _best_verified(
        self, options: list[Plan], request: Request
    ) -> tuple[Plan, tuple[Waypoint, ...]]:
        """Play each option as the real game would, in a fresh fork, and take the best."""
        trails = dict.fromkeys(option[: request.moves] for option in options)
        best = max((self._verify(trail, request) for trail in trails), key=attrgetter("merit"))
        asked = 0 if request.first is None else 1
        needed = [n < asked or not point.in_vain for n, point in enumerate(best.route)]
        if not all(needed):  # if the route needs any of the moves in vain, they all stay
            shorter = self._verify(tuple(compress(best.trail, needed)), request)
            best = max(best, shorter, key=attrgetter("merit"))
        return best.trail, best.route

    def _verify(self, trail: Plan, request: Request) -> _Verified:
        """As much of a trail as is worth playing."""
        route = verified(self._game, trail, through_deaths=bool(self._lines))
        self._context.simulated += len(route)
        merits = self._merits(route, request)
        shortest = 1 if route and request.first is not None else 0
        length = max(range(shortest, len(route) + 1), key=merits.__getitem__)
        return _Verified((shortest, *merits[length]), trail[:length], route[:length])

    def _with_spare_moves(
        self, trail: Plan, route: tuple[Waypoint, ...], request: Request
    ) -> tuple[Plan, tuple[Waypoint, ...], tuple[Waypoint, ...]]:
        """The route, longer if the spare moves happen on anything, and the rest of those moves."""
        spare = request.moves - len(trail)
        finder = partial(SpareMoves(self._context, self.knowledge).after, trail, spare)
        work = _REPAIR_WORK + 20 * request.moves * self._context.sandbox.price()
        longer = trail + (self._context.run(finder, work) or () if spare > 0 else ())
        whole = verified(self._game, longer, bool(self._lines)) if longer != trail else route
        if whole[: len(route)] != route:
            return trail, route, ()
        merits = self._merits(whole, request)
        length = max(range(len(route), len(whole) + 1), key=merits.__getitem__)
        harmless = takewhile(lambda point: point.score == merits[length][0], whole[length:])
        return longer[:length], whole[:length], tuple(harmless)

    def _merits(self, route: tuple[Waypoint, ...], request: Request) -> list[tuple[int, int, int]]:
        """For each length of the route: most points, then most new rooms, then fewest moves."""
        seen: set[int | None] = {None, *request.visited}
        merits = [(self._game.turn.score or 0, len(seen), 0)]
        for moves, point in enumerate(route, 1):
            seen.add(point.room)
            merits.append((point.score, len(seen), -moves))
        return merits

    def _obstacles(self) -> tuple[str, ...]:
        """The likeliest leads that never came to anything."""
        known, story = self.knowledge, self._game.emulator.story
        found: dict[int, tuple[float, str]] = {}
        for place in known.refusals:
            worked = {command for _, command in known.ways.row(place)}
            worked |= {action.stop.command for action in known.actions.row(place).values()}
            for refusal in known.open_refusals(place):
                if (command := refusal.candidate.command) not in worked and refusal.cost < 2:
                    where = "Carried" if place < 0 else story.name(place) or "A room"
                    text = f"{where}: {command} -> {refusal.reply}"
                    found.setdefault(refusal.signature, (refusal.cost, text))
        return tuple(text for _, text in sorted(found.values())[:_MOST_OBSTACLES])


def _after(trail: Plan, command: str | None) -> Plan:
    """A trail less its first move, if that is the command in any spelling."""
    is_first = trail and command is not None and normalise(trail[0].command) == normalise(command)
    return trail[1:] if is_first else trail


@cache
def rehearsal_for(game: Game) -> Rehearsal:
    return Rehearsal(game)
