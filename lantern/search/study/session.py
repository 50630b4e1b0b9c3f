"""The study of one game: findings, experiments, and the search that goes on from each."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import NamedTuple

from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.engine.turn import GameTurn
from lantern.search.actions.objects import nouns_in
from lantern.search.context import context_for
from lantern.search.rehearsal import rehearsal_for
from lantern.search.results import Attempt, Findings, Idea, Opened, Outcome, Request
from lantern.search.scheduler import WORK_PER_EFFORT
from lantern.search.simulation.delta_tables import News
from lantern.search.state.nodes import Node
from lantern.search.state.plans import ANYWHERE, Plan, Stop
from lantern.search.study.findings import Digest
from lantern.search.study.names import Names, UnknownNameError
from lantern.search.study.replay import after, play_in_copy
from lantern.search.study.starts import Wanted
from lantern.search.study.trials import Trials, Tried
from lantern.search.valid_actions import valid_actions
from lantern.study_protocol import StudyFindings

FIRST_SURVEY = 0.1
"""The share of the effort spent on a survey, if nothing has been rehearsed yet."""
ALLOWANCE = 1.2
"""The share of the effort for all the experiments from one position, with their searches."""
LONGEST_LINE = 1000
_BURST = 0.045
"""Of what is left of the allowance, for the search that follows an experiment with news."""
_MOST_BURSTS, _SHARE_FOR_NEW_ROOMS = 4, 1.5
_MOST_START_WORK = 900_000
_LATEST_KEPT = 6


class _Line(NamedTuple):
    """Where an experiment ended."""

    commands: tuple[str, ...] = ()
    node: Node | None = None
    is_verbatim: bool = True
    """Every command from the real position was the caller's, so none is reworded."""


class Study:
    """Lives in the worker, beside the rehearsal whose knowledge it shares."""

    def __init__(self, game: Game) -> None:
        self._game, self._context, self._rehearsal = game, context_for(game), rehearsal_for(game)
        self._root = -1
        self._line = _Line()
        self._latest: list[Node] = []
        self._own_line: Node | None = None
        self._spent = 0.0
        self._aliases: dict[str, int] = {}
        """The rooms that experiments have been in, by what the story called them then."""

    def findings(self, room: str | None, request: Request, report: Report) -> StudyFindings | str:
        """The findings, or why there are none."""
        self._prepare(request, report, survey=True)
        digest, best = self._digest(), self._rehearsal.best_score()
        try:
            return (
                digest.room(self._find_room(room, digest.names), best)
                if room
                else digest.overview(best)
            )
        except UnknownNameError as error:
            return str(error)

    def valid_actions(self) -> Findings | None:
        """Where the last experiment ended."""
        commands = self._line.commands if self._root == len(self._game.history) else ()
        return after(self._game, commands, lambda: valid_actions(self._game))

    def experiment(self, idea: Idea, request: Request, report: Report) -> Outcome | str:
        """The outcome, or why there is none."""
        simulated, is_placed = self._context.simulated, bool(idea.room or idea.carrying)
        request = self._prepare(request, report, survey=is_placed)
        line = self._line if idea.resume else _Line()
        if len(line.commands) > LONGEST_LINE:
            return f"That line is over {LONGEST_LINE} moves long. Start afresh, without resume."
        before, problem = self._seen(), ""
        if is_placed:
            found = self._try_placed(idea, line)
            if isinstance(found, str):
                return found
            tried, problem = found
            line = _Line(tuple(stop.command for stop in tried.trail), None, is_verbatim=False)
        else:
            tried = self._try_from(line, idea)
        attempts = _all_attempts(idea.commands, tried.attempts)
        played = play_in_copy(self._game, line.commands, [attempt.typed for attempt in attempts])
        if played is None:
            return "The story breaks on the way there. Try another start."
        turns, scene = played
        self._keep(line, attempts[: len(turns) - 1], turns, tried)
        self._context.simulated += len(self._line.commands)
        is_aimed = not line.is_verbatim and any(attempt.changed for attempt in attempts)
        if tried.end and (tried.is_news or is_aimed):
            self._search_on(tried.end, request, 1 if tried.is_news else 0.4, report)
        seen = scene.look.partition("\n")[2]
        opened = Opened(*(_new(*pair) for pair in zip(self._seen(), before, strict=True)))
        return Outcome(
            moves_before=len(self._game.history) + len(line.commands),
            turns=tuple(turns),
            attempts=tuple(attempts[: len(turns) - 1]),
            survived=len(self._line.commands) - len(line.commands),
            scene=scene,
            nouns=tuple(nouns_in(seen, self._game.emulator.story, self._game.grammar)),
            problem=problem,
            unplayed=tuple(attempt.command for attempt in attempts[len(turns) - 1 :]),
            is_news=tried.is_news or any(opened),
            opened=opened,
            rooms_known=frozenset(key for key in before[0] if isinstance(key, int)),
            best_score=self._rehearsal.best_score(),
            simulated=self._context.simulated - simulated,
            line=self._line.commands,
        )

    def _prepare(self, request: Request, report: Report, survey: bool) -> Request:
        """Catch up with the real game. Returns the request, for as many moves as last planned."""
        rehearsal = self._rehearsal
        request = replace(request, moves=rehearsal.moves_planned() or request.moves)
        if self._root != len(self._game.history):
            self._root, self._line = len(self._game.history), _Line()
            self._latest, self._own_line, self._spent = [], None, 0.0
        if survey and not rehearsal.has_searched:
            rehearsal.run(replace(request, effort=FIRST_SURVEY * request.effort), report)
        rehearsal.catch_up(request)
        return request

    def _find_room(self, name: str, names: Names) -> int:
        """A room's title may change with what happens there."""
        try:
            return names.find_room(name)
        except UnknownNameError:
            if self._aliases.get(name.lower()) in names.rooms:
                return self._aliases[name.lower()]
            raise

    def _try_from(self, line: _Line, idea: Idea) -> Tried:
        def play(trials: Trials) -> Tried:
            start = trials.starts.of(line.node) if line.node else trials.starts.real
            return trials.play(start, idea.commands, is_aimed=not line.is_verbatim)

        can_follow = line.node is not None or not line.commands
        return (can_follow and self._in_fork(play)) or Tried((), (), None, is_news=False)

    def _try_placed(self, idea: Idea, line: _Line) -> tuple[Tried, str] | str:
        names = Names(self._context.sandbox.story, self._rehearsal.knowledge)
        try:
            room = self._find_room(idea.room, names) if idea.room else None
        except UnknownNameError as error:
            return str(error)
        things = [names.find_thing(name) for name in idea.carrying]
        named = [names.things_in(command) for command in idea.commands]
        others = [[obj] for obj in dict.fromkeys(chain(*named)) if [obj] not in things]

        def play(trials: Trials) -> Tried | None:
            only = trials.starts.of(line.node) if line.node else None
            wanted = Wanted(room, things, others)
            return trials.play_placed(idea.commands, wanted, self._latest, only, self._own_line)

        tried = self._in_fork(play)
        if tried is None:
            return f"No way to {idea.room} was found from here. Try another room."
        self._own_line = tried.own_line
        reasons = (
            f"Could not bring {idea.carrying[n]}: "
            + ("no way to get it here was found." if things[n] else "no such thing has been seen.")
            for n in tried.missing
        )
        return tried, " ".join(reasons)

    def _in_fork(self, play: Callable[[Trials], Tried | None]) -> Tried | None:
        context, known, progress = (
            self._context,
            self._rehearsal.knowledge,
            self._rehearsal.progress,
        )

        def job() -> tuple[Tried | None, News, News, float]:
            tried = play(Trials(context, known, progress))
            return tried, known.take_news(), progress.take_news(), context.sandbox.work

        tried, learned, reached, work = context.run(job, _MOST_START_WORK) or (None, {}, {}, 0)
        known.absorb(learned)
        progress.absorb(reached)
        self._spent += work
        return tried

    def _keep(
        self, line: _Line, attempts: list[Attempt], turns: list[GameTurn], tried: Tried
    ) -> None:
        """Make this the line to resume, and offer it as a route. An ending is not gone past."""
        commands = (*line.commands, *(attempt.typed for attempt in attempts))
        best = max(turn.score or 0 for turn in turns)
        self._rehearsal.offer(_as_trail(commands, tried.end), best)
        commands = commands[:-1] if attempts and turns[-1].game_over else commands
        followed = tried.end is not None and len(tried.end.trail) == len(commands)
        self._line = _Line(commands, tried.end if followed else None, line.is_verbatim)
        self._aliases |= {turn.room_name.lower(): turn.room for turn in turns if turn.room}
        if tried.end:
            self._latest = [tried.end, *self._latest][:_LATEST_KEPT]

    def _search_on(self, node: Node, request: Request, share: float, report: Report) -> None:
        """Search from where an experiment ended, and go on while that finds rooms."""
        scheduler, rooms = self._rehearsal.catch_up(request), self._rehearsal.knowledge.lit
        for burst in range(_MOST_BURSTS):
            left, before = ALLOWANCE * request.effort - self._spent / WORK_PER_EFFORT, len(rooms)
            if left > 0:
                scheduler.run(share * _BURST * left, report, focus=None if burst else node)
                self._spent += scheduler.spent
            if len(rooms) == before:
                break
            share = _SHARE_FOR_NEW_ROOMS

    def _digest(self) -> Digest:
        return Digest(self._context, self._rehearsal.knowledge, self._rehearsal.progress)

    def _seen(self) -> tuple[dict[object, str], ...]:
        """The rooms, things and rewards known so far, each with its name."""
        digest, known = self._digest(), self._rehearsal.knowledge
        names = digest.names
        things = {obj: f"{names.thing(obj)} ({names.room(-obj)})" for obj in known.sightings}
        return {**names.rooms}, {**things}, digest.scored()  # type: ignore[dict-item]


def _all_attempts(commands: tuple[str, ...], tried: tuple[Attempt, ...]) -> list[Attempt]:
    """Those that the sandbox made, with any keys that it pressed, and then the rest as they are."""
    left = list(commands)
    for attempt in tried:
        del left[: left[:1] == [attempt.command]]
    return [*tried, *(Attempt(command, command) for command in left)]


def _new(now: dict[object, str], before: dict[object, str]) -> tuple[str, ...]:
    return tuple(name for key, name in now.items() if key not in before)


def _as_trail(commands: tuple[str, ...], end: Node | None) -> Plan:
    """The sandbox's stops as far as they go, and bare commands after that."""
    stops = end.trail[: len(commands)] if end else ()
    return (*stops, *(Stop(ANYWHERE, command, ANYWHERE) for command in commands[len(stops) :]))


@cache
def study_for(game: Game) -> Study:
    return Study(game)
