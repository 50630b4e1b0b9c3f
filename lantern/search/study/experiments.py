"""An experiment from its request to its result, and the line that `resume` goes on from."""

from collections.abc import Callable
from typing import NamedTuple

from lantern.common.names import spelling
from lantern.engine.game import Game
from lantern.errors import LanternError
from lantern.search.actions.objects import nouns_in
from lantern.search.context import context_for
from lantern.search.rehearsal import rehearsal_for
from lantern.search.results import Attempt, ExperimentRequest, ExperimentResult
from lantern.search.simulation.delta_tables import News
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.skills.ideas import IdeaIndex
from lantern.search.state.nodes import Node
from lantern.search.state.plans import ANYWHERE, Plan, Stop
from lantern.search.study.choice import Wanted
from lantern.search.study.names import Names
from lantern.search.study.replay import Played, play_in_copy
from lantern.search.study.trials import Trials, Tried

LONGEST_LINE = 1000
_MOST_START_WORK = 900_000
_LATEST_KEPT = _MOST_LOOKED_INTO = 6
_REAL, _RESUMED, _FURTHEST = "the real position", "where the last one ended", "as far as is known"
_EARLIER = "an earlier position, where these commands do better than at the end of the best route"
_SHORT = "short of the best route's end, from which this start could not be arranged"
_KEPT = "a position kept in that room, as no way leads there from where the last one ended"
_NOT_RESUMED = f"{_REAL}: no experiment has been made from it, so none was resumed"


class ExperimentLine(NamedTuple):
    """Where an experiment ended."""

    trail: Plan = ()
    node: Node | None = None
    """None if the sandbox could not follow it there."""
    is_verbatim: bool = True
    """Every command from the real position was the caller's, so none is reworded."""

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(stop.command for stop in self.trail)


class Experiments:
    """The experiments from one position of the real game."""

    def __init__(self, game: Game) -> None:
        self._game, self._context, self._rehearsal = game, context_for(game), rehearsal_for(game)
        self.line: ExperimentLine | None = None
        self.work = 0.0
        self._latest: list[Node] = []
        self._titles: dict[str, int] = {}
        self._looked_for: set[tuple[int, int]] = set()
        """Each unexplored room that was walked to, with the best score then."""

    def names(self) -> Names:
        """A room's title may change with what happens there."""
        names = Names(self._context.sandbox.story, self._rehearsal.knowledge)
        names.former = self._titles
        return names

    def look_into_unexplored(self) -> bool:
        """Look at the rooms that a known way leads to. Returns whether there were any to try."""
        known, score = self._rehearsal.knowledge, self._rehearsal.best_score()
        unexplored = [
            (to, place)
            for place in known.lit
            for to, _ in known.ways.row(place)
            if to > 0 and not is_question(to) and (to, score) not in self._looked_for
            if room_of(to) not in known.lit and room_of(to) not in known.dark
        ]
        if ways := dict(unexplored[-_MOST_LOOKED_INTO:]):
            self._looked_for |= {(to, score) for to in ways}
            self._in_fork(lambda trials: trials.look_into(ways, self._latest))
        return bool(ways)

    def run(self, asked: ExperimentRequest) -> tuple[ExperimentResult, Tried]:
        line = self.line if asked.resume and self.line else ExperimentLine()
        origin = _REAL if not asked.resume else _RESUMED if self.line else _NOT_RESUMED
        if len(line.trail) > LONGEST_LINE:
            raise LanternError(f"That line is over {LONGEST_LINE} moves long. Leave out resume.")
        if asked.room or asked.carrying:
            tried = self._try_placed(asked, line)
            if not line.trail:
                score = (self._game.turn.score or 0) + sum(stop.gain for stop in tried.trail)
                origin = _SHORT if score < self._rehearsal.best_score() else _FURTHEST
                origin = _EARLIER if tried.is_earlier else origin
                origin += ", as there was none to resume" * (asked.resume and not self.line)
            elif tried.trail[: len(line.trail)] != line.trail:
                origin = _KEPT
            if tried.missing:
                origin += f", but without {', '.join(name for name, _ in tried.missing)}"
            line = ExperimentLine(tried.trail, None, is_verbatim=False)
        else:
            tried = self._try_from(line, asked)
        unfollowed = () if tried.problem else tried.rest
        attempts = [*tried.attempts, *(Attempt(command, command) for command in unfollowed)]
        played = play_in_copy(self._game, line.commands, [attempt.typed for attempt in attempts])
        if played is None:
            raise LanternError("The story breaks on the way there. Try another start.")
        made = len(played.turns) - 1
        self.line = end = self._keep(line, attempts[:made], played, tried)
        self._context.simulated += len(end.trail)
        look = played.scene.look.partition("\n")[2]
        problems = [*(why for _, why in tried.missing), tried.problem]
        if made == len(attempts):  # or else the reason for stopping is yet to be told
            problems += [*tried.notes, self._why_no_route(line, played)]
        return ExperimentResult(
            origin=origin,
            moves_before=len(self._game.history) + len(line.trail),
            done_before=() if origin == _RESUMED else self.names().outline(line.trail),
            first_scene=played.first_scene,
            turns=tuple(played.turns),
            attempts=tuple(attempts[:made]),
            survived=len(end.trail) - len(line.trail),
            scene=played.scene,
            nouns=tuple(nouns_in(look, self._game.emulator.story, self._game.grammar)),
            problem=" ".join(filter(None, problems)),
            unplayed=(*(a.command for a in attempts[made:]), *tried.rest[len(unfollowed) :]),
            line=end.commands,
        ), tried

    def _why_no_route(self, line: ExperimentLine, played: Played) -> str:
        """Nothing, unless it has outscored the best route and is too long to replace it."""
        scores, most = [turn.score or 0 for turn in played.turns], self._rehearsal.moves_planned()
        moves = len(line.trail) + scores.index(top := max(scores))
        if top <= self._rehearsal.best_score() or moves <= most:
            return ""
        return f"This line takes {moves} moves to score {top}, and a route has only {most}."

    def _try_from(self, line: ExperimentLine, asked: ExperimentRequest) -> Tried:
        def play(trials: Trials) -> Tried:
            start = trials.starts.of(line.node) if line.node else trials.starts.real
            return trials.play(start, asked, is_aimed=not line.is_verbatim)

        can_follow = line.node is not None or not line.trail
        return (can_follow and self._in_fork(play)) or Tried((), rest=asked.commands)

    def _try_placed(self, asked: ExperimentRequest, line: ExperimentLine) -> Tried:
        names, known = self.names(), self._rehearsal.knowledge
        room = names.find_room(asked.room) if asked.room else None
        things = [tuple(names.find_thing(name)) for name in asked.carrying]
        if line.trail and line.node is None:
            raise LanternError(
                "The last experiment ended past a menu or a death, where nothing can be fetched. "
                "Leave out either resume, or room and carrying."
            )

        def play(trials: Trials) -> Tried:
            named = IdeaIndex(self._context, known).needs_of((0, asked.commands)).things
            only = trials.starts.of(line.node) if line.node else None
            return trials.play_placed(asked, Wanted(room, things, named), self._latest, only)

        if tried := self._in_fork(play):
            return tried
        raise LanternError("The story breaks on the way there. Try another start.")

    def _in_fork(self, play: Callable[[Trials], Tried]) -> Tried | None:
        context, known, progress = (
            self._context,
            self._rehearsal.knowledge,
            self._rehearsal.progress,
        )

        def job() -> tuple[Tried | None, News, News, float]:
            tried = play(Trials(context, known, progress, self.names()))
            return tried, known.take_news(), progress.take_news(), context.sandbox.work

        tried, learned, reached, work = context.run(job, _MOST_START_WORK) or (None, {}, {}, 0)
        known.absorb(learned)
        progress.absorb(reached)
        self.work += work
        return tried

    def _keep(
        self, line: ExperimentLine, attempts: list[Attempt], played: Played, tried: Tried
    ) -> ExperimentLine:
        """Offer the line as a route. The one to resume does not go past an ending."""
        turns, end = played.turns, tried.end
        trail = list(end.trail[: len(line.trail) + len(attempts)] if end else line.trail)
        for number in range(len(trail) - len(line.trail), len(attempts)):
            gain = (turns[number + 1].score or 0) - (turns[number].score or 0)
            trail.append(Stop(ANYWHERE, attempts[number].typed, ANYWHERE, gain=gain))
        self._rehearsal.offer(tuple(trail), max(turn.score or 0 for turn in turns))
        del trail[len(trail) - bool(attempts and turns[-1].game_over) :]
        self._titles |= {spelling(turn.room_name): turn.room for turn in turns if turn.room}
        if end and not is_question(end.shell.place):
            self._latest = [end, *self._latest][:_LATEST_KEPT]
        is_followed = end is not None and len(end.trail) == len(trail)
        return ExperimentLine(tuple(trail), end if is_followed else None, line.is_verbatim)
