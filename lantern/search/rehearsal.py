"""Rehearsal: search ahead from the real game's position, and return a verified route."""

from contextlib import suppress
from functools import cache, partial, reduce
from itertools import islice, takewhile
from operator import eq
from random import Random
from typing import NamedTuple

from lantern.common.game_commands import normalise
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.search.context import context_for
from lantern.search.results import Rehearsed, Request
from lantern.search.routing.annealing import Planner
from lantern.search.routing.executor import Executor
from lantern.search.routing.extra_rooms import RoomCollector
from lantern.search.routing.final_route import RouteChooser, Verified
from lantern.search.routing.left_out import left_out
from lantern.search.routing.verification import verified
from lantern.search.scheduler import WORK_PER_EFFORT, Scheduler
from lantern.search.simulation.positions import room_of
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.skills import SKILLS
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import make_node
from lantern.search.state.plans import Plan, Stop, visit, without_travel
from lantern.search.state.progress import SearchProgress, Tour
from lantern.search.state.tally import Tally

_ROUTES_KEPT = 4
_REPAIR_WORK = 200_000
_MOST_LISTED = 8

_History = tuple[str, ...]
"""The real game's commands so far."""


class _Line(NamedTuple):
    """An experiment's commands from the real position after `root`, and its best score."""

    root: _History
    score: int
    trail: Plan


class Rehearsal:
    """Lives in the worker, and keeps what it learns from one call to the next."""

    def __init__(self, game: Game) -> None:
        self._game, self._context = game, context_for(game)
        self.knowledge, self.progress, self.tally = Knowledge(), SearchProgress(0), Tally()
        self._root: tuple[_History, int] | None = None
        """The moves played, and the moves left, for which `progress` holds."""
        self._offered: list[tuple[_History, Plan]] = []
        """The latest routes, each with the moves played when it was offered."""
        self._lines: list[_Line] = []
        """The best lines of experiments, the better first."""
        self._best: tuple[_History | None, int] = None, 0
        """The moves played when the latest route was offered, and its score."""
        self._scheduler: Scheduler | None = None
        self.has_searched = False
        self._calls = self._simulated_before = 0
        self._sight: tuple[bool, object] | None = None

    def run(self, request: Request, report: Report) -> Rehearsed:
        self._simulated_before = self._context.simulated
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
        best = self._best_route(request)
        self._offered = [(self._history, best.trail), *self._offered]
        self._best = self._history, best.score
        is_current = self._root == (self._history, request.moves) and request.first is None
        missing = left_out(self.progress, best.trail, self._name) if is_current else ()
        return Rehearsed(
            route=best.route,
            fatal=request.first is not None and not best.route,
            obstacles=self._obstacles(),
            simulated=self.simulated,
            timed_out=timed_out,
            afterwards=best.afterwards,
            crashed=crashed,
            tally=self.tally.of([skill.name for skill in SKILLS]),
            left_out=tuple(islice(missing, _MOST_LISTED)),
        )

    @property
    def simulated(self) -> int:
        """The commands of the latest run, even if it was interrupted."""
        return self._context.simulated - self._simulated_before

    @property
    def _history(self) -> _History:
        return tuple(self._game.history)

    def _best_route(self, request: Request) -> Verified:
        """Of the best tour with rooms added, the routes offered before, and experiments' lines."""
        context, is_current = self._context, self._root == (self._history, request.moves)
        tours = self.progress.tours_by_merit() if is_current else []
        known = [tour.trail for tour in tours[:2]] + self._remainders()
        lines = [line for line in self._lines if line.root == self._history]
        if lines and lines[0].score > max((tour.score for tour in tours), default=0):
            known.insert(0, lines[0].trail)
        known += [line.trail for line in lines]
        work = max(_REPAIR_WORK, 0.03 * min(1, request.effort) * WORK_PER_EFFORT)
        work = max(work, 5 * request.moves * context.sandbox.price())
        plans = [tour.plan for tour in tours[:1]]
        finished = context.run(partial(self._finish, request, plans, known), work) or ()
        head = () if request.first is None else (Stop(0, request.first, 0),)
        options = [head + finished, *(head + _after(trail, request.first) for trail in known), head]
        chooser = RouteChooser(context, self.knowledge, request, through_deaths=bool(self._lines))
        best = chooser.best(options, [] if head else [(tour.score, tour.trail) for tour in tours])
        is_fatal, is_new = bool(head) and not best.route, best.score > self._best[1]
        is_worth_it = request.effort or (is_new and self._best[0] == self._history)
        return chooser.with_spare_moves(best) if is_worth_it and not is_fatal else best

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
        then, moves = self._root or ((), 0)
        return moves and max(0, len(then) + moves - len(self._game.history))

    def offer(self, trail: Plan, score: int) -> None:
        """Take an experiment's line as a candidate route, up to any reward taken again."""
        commands = [stop.command for stop in trail]
        fair = self._context.run(partial(self._context.sandbox.until_repeat, commands))
        now, moves = self._history, min(self.moves_planned(), len(trail) if fair is None else fair)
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
        now, tour = self._history, self.progress.best_tour()
        found = (self._best, *(line[:2] for line in self._lines))
        scores = [score for root, score in found if root == now]
        return max(self._game.turn.score or 0, *scores, *([tour.score] if tour else []))

    def best_trail(self) -> Plan:
        """The route that `best_score` speaks of."""
        now, tour = self._history, self.progress.best_tour()
        trails = [trail for root, trail in self._offered if root == now]
        trails += [tour.trail] if tour else []
        trails += [line.trail for line in self._lines if line.root == now]
        return max(trails, key=lambda trail: sum(stop.gain for stop in trail), default=())

    def _forget_if_blind(self) -> None:
        """What was tried before the player or the score had been found was tried blind."""
        reader = self._game.reader
        sight = bool(reader.player()), reader.scoring.source
        if self._sight not in (None, sight):
            self.knowledge, self.progress, self._scheduler = Knowledge(), SearchProgress(0), None
        self._sight = sight

    def _remainders(self) -> list[Plan]:
        """The routes offered before, less the moves made since and plus those taken back."""
        now, left = self._history, []
        for then, trail in self._offered:
            shared = sum(1 for _ in takewhile(bool, map(eq, then, now)))
            trail = (*(Stop(0, command, 0) for command in then[shared:]), *trail)
            left.append(reduce(_after, now[shared:], trail))
        left = sorted(dict.fromkeys(left), key=lambda trail: -sum(stop.gain for stop in trail))
        self._offered = [(now, trail) for trail in left[:_ROUTES_KEPT]]
        return left[:_ROUTES_KEPT]

    def _move_root(self, request: Request, remainders: list[Plan]) -> None:
        """Positions and tours lapse when the real game moves. Recipes and knowledge carry over."""
        root = (self._history, request.moves)
        if self._root not in (None, root):
            recipes, self.progress = self.progress.recipes, SearchProgress(request.moves)
            self.progress.recipes.absorb(recipes)
            self.knowledge.visited.clear()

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

    def _obstacles(self) -> tuple[str, ...]:
        """The likeliest leads that never came to anything."""
        known = self.knowledge
        found: dict[int, tuple[float, str]] = {}
        for place in known.refusals:
            worked = {command for _, command in known.ways.row(place)}
            worked |= {action.stop.command for action in known.actions.row(place).values()}
            for refusal in known.open_refusals(place):
                if (command := refusal.candidate.command) not in worked and refusal.cost < 2:
                    text = f"{self._name(place)}: {command} -> {refusal.reply}"
                    found.setdefault(refusal.signature, (refusal.cost, text))
        return tuple(text for _, text in sorted(found.values())[:_MOST_LISTED])

    def _name(self, place: int) -> str:
        story = self._game.emulator.story
        return "Carried" if place < 0 else story.name(room_of(place)) or "A room"


def _after(trail: Plan, command: str | None) -> Plan:
    """A trail less its first move, if that is the command in any spelling."""
    is_first = trail and command is not None and normalise(trail[0].command) == normalise(command)
    return trail[1:] if is_first else trail


@cache
def rehearsal_for(game: Game) -> Rehearsal:
    return Rehearsal(game)
