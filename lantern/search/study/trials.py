"""Playing an experiment's commands in the sandbox, so that the search learns what they do."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from lantern.common.game_commands import DIRECTION_WORDS, normalise
from lantern.search.actions.candidates import Candidate, naming
from lantern.search.context import SearchContext
from lantern.search.exploration.archive import Archive
from lantern.search.exploration.rollout import Rollout
from lantern.search.results import Attempt
from lantern.search.simulation.memory_diff import address_of
from lantern.search.simulation.positions import is_question
from lantern.search.state.knowledge import Kind, Knowledge
from lantern.search.state.nodes import Node, make_node
from lantern.search.state.plans import Plan, Stop
from lantern.search.state.progress import SearchProgress
from lantern.search.study.choice import StartChoice, merit
from lantern.search.study.rewording import Rewording
from lantern.search.study.starts import Start, Starts, Wanted

_END_PROMISE = 8


class Tried(NamedTuple):
    """An experiment as the sandbox played it."""

    trail: Plan
    """The way to its start."""
    attempts: tuple[Attempt, ...]
    end: Node | None
    """As far as the sandbox could follow it."""
    is_news: bool
    missing: tuple[int, ...] = ()
    """Which of the things asked for are not in hand."""
    own_line: Node | None = None
    """The end of the line that holds only experiments."""


class Trials:
    """Works in a fork."""

    def __init__(self, context: SearchContext, known: Knowledge, progress: SearchProgress) -> None:
        self._context, self._sandbox = context, context.sandbox
        self._known, self._progress = known, progress
        self._rollout = Rollout(context, known, progress, Archive(context.sandbox, progress))
        self._rewording = Rewording(context, known)
        self.starts = Starts(context, known, progress)

    def play_placed(
        self,
        commands: Sequence[str],
        wanted: Wanted,
        latest: Sequence[Node],
        only: Start | None = None,
        own_line: Node | None = None,
    ) -> Tried | None:
        """Play from the furthest start, unless one is found where they do better.

        The search's lines hold actions that may have spoilt a puzzle or lit a fuse. So the commands
        are also added to a line that holds only experiments, and what those needed.
        """
        starts = self.starts
        choice = StartChoice(self._context, self._known, starts)
        options = choice.options(commands, wanted, latest, only)
        base = starts.of(own_line) if own_line else starts.real
        from_own = [] if only else choice.options(commands, wanted, (), base)
        own = max(from_own, key=merit, default=None)
        if not (options := [*options, *filter(None, [own])]):
            return None
        chosen = [max(options, key=merit), options[0]]  # an effect may be unseen, and count later
        own_start = own.start if own and own.works else None
        tried = self._play_each([option.start for option in chosen], own_start, commands, wanted)
        return tried._replace(own_line=tried.own_line or own_line)

    def _play_each(
        self, starts: Sequence[Start], own: Start | None, commands: Sequence[str], wanted: Wanted
    ) -> Tried:
        """Play once from each start. The first is the one shown, and news from any counts."""
        self._sandbox.lift_limit()
        played: dict[Plan, Tried] = {}
        own_line = None
        for start in (*starts, *filter(None, [own])):
            if start.trail not in played:
                is_here = [self.starts.has(start, each) for each in wanted.things]
                missing = tuple(n for n, has in enumerate(is_here) if not has)
                tried = self.play(start, commands, is_aimed=True)
                played[start.trail] = tried._replace(missing=missing)
                if own and start.trail == own.trail:
                    own_line = self._node()
        is_news = any(tried.is_news for tried in played.values())
        return played[starts[0].trail]._replace(is_news=is_news, own_line=own_line)

    def play(self, start: Start, commands: Sequence[str], is_aimed: bool) -> Tried:
        """Play the commands, and keep whatever they reach.

        If they are aimed at a room, they are reworded where need be and pauses are passed.
        """
        sandbox, rollout = self._sandbox, self._rollout
        sandbox.lift_limit()
        base = self.starts.real.position.snapshot.ram
        rollout.start_from(make_node(start.position, base, start.trail, 0))
        rollout.look_around()
        attempts, seen = [], self._seen()
        for command in self._rewording.with_keys(commands) if is_aimed else commands:
            length = len(rollout.trail)
            attempts.append(self._attempt(command, is_aimed))
            if len(rollout.trail) == length:
                break
        stops = rollout.trail[len(start.trail) :]
        self._keep_ideas(stops, attempts)
        is_news = self._seen() != seen
        end = self._node()
        if is_news or is_aimed:
            self._keep(is_news)
        if is_aimed and self._pick_up_finds():
            self._keep(is_news := self._seen() != seen)
        return Tried(start.trail, tuple(attempts), end, is_news)

    def _node(self) -> Node:
        base = self.starts.real.position.snapshot.ram
        return make_node(self._sandbox.here, base, tuple(self._rollout.trail), 0)

    def _keep(self, is_news: bool) -> None:
        key = ("experiment", len(self._progress.nodes), len(self._known.taught))
        self._rollout.keep(key, _END_PROMISE * is_news)

    def _pick_up_finds(self) -> bool:
        """Take what lies here and has not been handled: a later experiment may not name it."""
        rollout, place, length = self._rollout, self._sandbox.here.place, len(self._rollout.trail)
        world = self._sandbox.world
        nouns = {thing.obj: thing.phrase.split()[-1] for thing in rollout.things if thing.obj}
        moves = ((address_of(stop.fact), stop.command) for stop in rollout.trail)
        moved = [(world.owner[at], command) for at, command in moves if at in world.parents]
        handled = {obj for obj, command in moved if nouns.get(obj) in command.split()}
        for thing in [t for t in rollout.things if t.obj and not (t.held or t.obj in handled)]:
            take = Candidate(f"take {thing.phrase}", "take {0}", thing)
            action = rollout.test(take).action
            if action and action.kind in (Kind.TAKE, Kind.POINTS) and action.stop.to == place:
                rollout.play(take)
        if has_taken := len(rollout.trail) > length:
            rollout.look_around()
        return has_taken

    def _attempt(self, command: str, is_aimed: bool) -> Attempt:
        """Play one command. The trail grows by it, unless it ends the game."""
        sandbox, rollout, known = self._sandbox, self._rollout, self._known
        typed, advice = self._rewording.as_understood(command, reword=is_aimed)
        seen, things = self._seen(), len(known.carried) + len(known.sightings)
        was_asked = is_question(sandbox.here.place)
        if not rollout.play(self._candidate(typed), force=True):
            return Attempt(command, typed)
        stop, is_news = rollout.trail[-1], self._seen() != seen
        rejected = not (was_asked or stop.is_effective) and sandbox.rejected(sandbox.text)
        if not rejected and normalise(typed) not in DIRECTION_WORDS and stop.gain >= 0:
            if stop.is_effective or self._draws_another_reply(typed):
                known.taught.put(stop.identity, None)
            if stop.is_effective:
                known.useful.put(stop.identity, None)
        rollout.look_around()
        gained = len(known.carried) + len(known.sightings) > things
        return Attempt(command, typed, stop.is_effective, gained, advice)

    def _draws_another_reply(self, command: str) -> bool:
        """Whether the last command is answered differently now: a sign of an unseen effect."""
        sandbox = self._sandbox
        first = sandbox.signature(sandbox.text)
        return sandbox.signature(sandbox.type(command)) != first

    def _seen(self) -> tuple[int, int]:
        """A count of what the search knows can happen."""
        return len(self._known.seen), len(self._progress.trails)

    def _candidate(self, command: str) -> Candidate:
        """The command with the things that it names, so that it can be repeated where they are."""
        return naming(command, self._context.finder.named_in(command, self._rollout.things))

    def _keep_ideas(self, trail: Sequence[Stop], attempts: Sequence[Attempt]) -> None:
        """Remember the commands of each room, for the search to try again in other positions."""
        pairs = zip(trail, attempts, strict=False)
        for place, group in groupby(pairs, key=lambda pair: pair[0].place):
            idea = tuple(attempt.typed for _, attempt in group if not attempt.advice)
            if any(normalise(command) not in DIRECTION_WORDS for command in idea):
                self._known.ideas.put(place, idea, None)
