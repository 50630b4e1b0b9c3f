"""Playing an experiment's commands in the sandbox, so that the search learns what they do."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from lantern.common.game_commands import DIRECTION_WORDS, normalise
from lantern.search.actions.candidates import Candidate, again
from lantern.search.context import SearchContext
from lantern.search.exploration.rollout import Rollout
from lantern.search.results import Attempt
from lantern.search.simulation.positions import is_question
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import Node, make_node
from lantern.search.state.plans import Plan, Stop
from lantern.search.state.progress import Progress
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


class Trials:
    """Works in a fork."""

    def __init__(self, context: SearchContext, known: Knowledge, progress: Progress) -> None:
        self._context, self._sandbox = context, context.sandbox
        self._known, self._progress = known, progress
        self._rollout, self._rewording = Rollout(context, known, progress), Rewording(context)
        self.starts = Starts(context, known, progress)

    def best_start(
        self,
        commands: Sequence[str],
        wanted: Wanted,
        latest: Sequence[Node],
        work: float,
        only: Start | None = None,
    ) -> Start | None:
        """The likeliest start from which the commands do most. `work` limits the looking."""
        best, best_merit = None, (-1, -1)
        with suppress(OutOfWorkError):
            for start in self.starts.candidates(wanted, latest, only):
                held = sum(self.starts.has(start, objects) for objects in wanted.things)
                merit = self._effect(start, commands), held
                if merit > best_merit:
                    best, best_merit = start, merit
                if merit == (3 * len(commands), len(wanted.things)) or self._sandbox.work > work:
                    break
        return best

    def play(self, start: Start, commands: Sequence[str], reword: bool) -> Tried:
        """Play the commands, and keep whatever they reach."""
        sandbox, rollout, known = self._sandbox, self._rollout, self._known
        sandbox.lift_limit()
        base = self.starts.real.position.snapshot.ram
        rollout.start_from(make_node(start.position, base, start.trail, 0))
        attempts, is_news, followed = [], False, True
        rollout.look_around()
        for command in commands:
            typed, advice = self._as_understood(command, reword)
            facts, rewards = len(known.facts), len(self._progress.trails)
            before, length = sandbox.here, len(rollout.trail)
            followed = rollout.play(self._candidate(typed), force=True)
            rejected = not is_question(before.place) and sandbox.rejected(sandbox.text)
            stop = rollout.trail[-1] if len(rollout.trail) > length else None
            changed = stop is not None and stop.is_effective
            things = len(known.carried) + len(known.sightings)
            rollout.look_around()
            gained = len(known.carried) + len(known.sightings) > things
            attempts.append(Attempt(typed, changed, gained, rejected and not changed, advice))
            if len(known.facts) > facts or len(self._progress.trails) > rewards:
                is_news = True
                if stop and changed:
                    known.milestones.put(stop.identity, None)
            if stop and changed and normalise(typed) not in DIRECTION_WORDS and stop.gain >= 0:
                known.taught.put(stop.identity, None)
                known.useful.put(stop.identity, None)
            if not followed:
                break
        self._keep_ideas(rollout.trail[len(start.trail) :], attempts)
        if is_news:
            rollout.keep(("experiment", len(self._progress.nodes)), _END_PROMISE)
        end = rollout.archive.node(sandbox.here, rollout.trail, len(rollout.held))
        return Tried(start.trail, tuple(attempts), end, is_news)

    def _effect(self, start: Start, commands: Sequence[str]) -> int:
        """3 for each command that does something, and 1 for one that is at least understood."""
        sandbox, total = self._sandbox, 0
        sandbox.go(start.position)
        for command in commands:
            typed = self._as_understood(command, reword=True)[0]
            change = sandbox.attempt(typed, whole=True)
            if change and change.died and change.gain <= 0:
                break
            total += 3 if change else not sandbox.rejected(sandbox.text)
            if sandbox.keep().over:
                break
        return total

    def _as_understood(self, command: str, reword: bool) -> tuple[str, str]:
        """What to type for a command, and any advice on its wording."""
        sandbox = self._sandbox
        reply = sandbox.type(command)
        asks_more = reply.rstrip(b" >\n").endswith(b"?")  # the next command may be the answer
        if is_question(sandbox.here.place) or asks_more or not sandbox.rejected(reply):
            return command, ""
        things = self._context.finder.survey(self._known.words.row(sandbox.here.place))
        variants = self._rewording.variants(command, things)
        understood = [v for v in variants if not sandbox.rejected(sandbox.type(v))]
        working = next((v for v in understood if sandbox.attempt(v, whole=True)), None)
        is_guess = command.lower().startswith(("use ", "apply "))
        better = working or (None if is_guess else next(iter(understood), None))
        if better and reword:
            return better, ""
        return command, f'It understands "{better}".' if better else self._rewording.advice(command)

    def _candidate(self, command: str) -> Candidate:
        """The command with the things that it names, so that it can be repeated where they are."""
        named = self._context.finder.named_in(command, self._rollout.things)
        named.sort(key=lambda thing: thing.held)
        return again(command, command.replace("{", "("), named)._replace(clued=True)

    def _keep_ideas(self, trail: Sequence[Stop], attempts: Sequence[Attempt]) -> None:
        """Remember the commands of each room, for the search to try again in other positions."""
        pairs = zip(trail, attempts, strict=False)
        for place, group in groupby(pairs, key=lambda pair: pair[0].place):
            idea = tuple(attempt.typed for _, attempt in group if not attempt.advice)
            if any(normalise(command) not in DIRECTION_WORDS for command in idea):
                self._known.ideas.put(place, idea, None)
