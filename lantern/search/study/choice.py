"""Choosing where an experiment starts, by playing its commands from each candidate."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from lantern.common.verbs import READING
from lantern.search.context import SearchContext
from lantern.search.ideas.rewording import Rewording
from lantern.search.ideas.starts import Start, Starts
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import Node
from lantern.search.state.plans import Plan
from lantern.search.study.names import Names

GO_TO = re.compile(r"(?i)(?:go|walk|return|go back)[ _]to (.+)")
_WORK = 150_000
"""For one pass over the candidates."""
_LACKING = re.compile(
    rb"(?i)(n't|not) (have|holding|carrying|got) |need to be holding|(need|must have) (an?|the) "
)


class Wanted(NamedTuple):
    """Where to start, and with what. A thing is any one of some objects."""

    room: int | None
    things: Sequence[tuple[int, ...]]
    named: Sequence[tuple[int, ...]]
    """Things that the commands name, which may or may not have to be in hand."""


class Option(NamedTuple):
    """How the commands do from one start."""

    start: Start
    understood: int
    scoring: int
    held: int
    """How many of the things asked for are in hand."""
    works: bool
    lacking: tuple[str, ...]
    """The nouns of the replies that say that something is needed."""
    gains: frozenset[tuple[int, str] | int]
    """Each command that scored, with its place; and each unknown room or thing that was reached."""


merit = attrgetter("held", "understood", "scoring", "works")


def chosen(options: Sequence[Option], wanted: Wanted) -> tuple[Start, bool]:
    """The start, and whether it gives up points. That takes all the things asked for, and a gain.

    It is a gain too if the furthest start lacks one of them, or nothing at all works there.
    """
    score = options[0].start.position.score
    late = max((each for each in options if each.start.position.score >= score), key=merit)
    had = late.gains | {(stop.place, stop.command) for stop in late.start.trail if stop.gain > 0}
    is_spoilt = not (late.understood and late.works)
    earlier = [
        each
        for each in options
        if each.start.position.score < score and each.held == len(wanted.things)
        if each.gains - had
        or each.held > late.held
        or (is_spoilt and each.understood and each.works)
    ]
    return max(earlier, key=merit, default=late).start, bool(earlier)


class StartChoice:
    """Works in a fork."""

    def __init__(
        self, context: SearchContext, known: Knowledge, starts: Starts, names: Names
    ) -> None:
        self._sandbox, self._finder = context.sandbox, context.finder
        self._known, self._starts, self._names = known, starts, names
        self._rewording = Rewording(context, known)

    def options(
        self, commands: Sequence[str], wanted: Wanted, latest: Sequence[Node], only: Start | None
    ) -> list[Option]:
        """The furthest start comes first. What a refusal asks for is fetched for a second pass."""
        commands = list(takewhile(lambda command: not GO_TO.match(command), commands))
        options = self._weigh(commands, wanted, (), latest, only)
        best = max(options, key=merit, default=None)
        if best is None or not best.lacking:
            return options
        lacking = map(self._names.things_called, best.lacking)
        needed = [
            (*objects,) for objects in lacking if objects and objects[0] in self._known.carried
        ]
        return options + (self._weigh(commands, wanted, needed, latest, only) if needed else [])

    def _weigh(
        self,
        commands: Sequence[str],
        wanted: Wanted,
        needed: Sequence[tuple[int, ...]],
        latest: Sequence[Node],
        only: Start | None,
    ) -> list[Option]:
        """Try each start, until the commands all work or the work is done."""
        options, limit = [], self._sandbox.work + _WORK
        fetched = wanted._replace(things=[*wanted.things, *needed])
        with suppress(OutOfWorkError):
            for start in self._candidates(fetched, latest, only):
                options.append(option := self._try(start, commands, wanted))
                is_whole = (option.understood, option.held) == (len(commands), len(wanted.things))
                if (is_whole and (option.works or not commands)) or self._sandbox.work > limit:
                    break
        return options

    def _candidates(
        self, wanted: Wanted, latest: Sequence[Node], only: Start | None
    ) -> Iterator[Start]:
        """Each is in the room, the likeliest first."""
        seen = set[Plan]()
        for base in [only] if only else self._starts.bases(wanted.room, latest):
            for things in (wanted.things, [*wanted.things, *wanted.named]):
                start = self._starts.bring(base, things, wanted.room)
                if start and start.trail not in seen:
                    seen.add(start.trail)
                    yield start

    def _try(self, start: Start, commands: Sequence[str], wanted: Wanted) -> Option:
        sandbox, understood, scoring, works, lacking = self._sandbox, 0, 0, False, []
        held = sum(self._starts.has(start, objects) for objects in wanted.things)
        gains, known = set[tuple[int, str] | int](), self._known
        sandbox.go(start.position)
        had = set(sandbox.held())
        for command in self._rewording.with_keys(commands):
            typed, _ = self._rewording.as_understood(command, reword=True)
            change = sandbox.attempt(typed, whole=True)
            if change and change.died and change.gain <= 0:
                break
            if not change and (lack := _LACKING.search(sandbox.text[:120])):
                lacking += self._finder.nouns(sandbox.text[lack.end() :].partition(b".")[0])
            else:
                understood += bool(command) and not sandbox.rejected(sandbox.text)
            if change is not None and change.gain > 0:
                scoring += 1
                gains.add((sandbox.here.place, typed))
            works |= change is not None or command.partition(" ")[0] in READING
            if sandbox.keep().over:
                break
            gains |= {*sandbox.held()} - had - known.carried.keys()
            if not (sandbox.here.dark or is_question(sandbox.here.place)):
                gains |= {room_of(sandbox.here.place)} - known.lit.keys()
        nouns = tuple(dict.fromkeys(lacking))
        return Option(start, understood, scoring, held, works, nouns, frozenset(gains))
