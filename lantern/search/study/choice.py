"""Choosing where an experiment starts, by playing its commands from each candidate."""

import re
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from lantern.search.context import SearchContext
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.nodes import Node
from lantern.search.study.names import Names
from lantern.search.study.obstacles import READING
from lantern.search.study.rewording import Rewording
from lantern.search.study.starts import Start, Starts, Wanted

_WORK = 150_000
"""For one pass over the candidates."""
_LACKING = re.compile(
    rb"(?i)(n't|not) (have|holding|carrying|got) |need to be holding|(need|must have) (an?|the) "
)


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


merit = attrgetter("understood", "scoring", "held", "works")


class StartChoice:
    """Works in a fork."""

    def __init__(self, context: SearchContext, known: Knowledge, starts: Starts) -> None:
        self._sandbox, self._finder = context.sandbox, context.finder
        self._known, self._starts = known, starts
        self._rewording = Rewording(context, known)

    def options(
        self, commands: Sequence[str], wanted: Wanted, latest: Sequence[Node], only: Start | None
    ) -> list[Option]:
        """The furthest start comes first. What a refusal asks for is fetched for a second pass."""
        options = self._weigh(commands, wanted, (), latest, only)
        best = max(options, key=merit, default=None)
        if best is None or not best.lacking:
            return options
        lacking = map(Names(self._sandbox.story, self._known).find_thing, best.lacking)
        needed = [objects for objects in lacking if objects and objects[0] in self._known.carried]
        return options + (self._weigh(commands, wanted, needed, latest, only) if needed else [])

    def _weigh(
        self,
        commands: Sequence[str],
        wanted: Wanted,
        needed: Sequence[Sequence[int]],
        latest: Sequence[Node],
        only: Start | None,
    ) -> list[Option]:
        """Try each start, until the commands all work or the work is done."""
        options, limit = [], self._sandbox.work + _WORK
        fetched = wanted._replace(things=[*wanted.things, *needed])
        with suppress(OutOfWorkError):
            for start in self._starts.candidates(fetched, latest, only):
                options.append(option := self._try(start, commands, wanted))
                is_whole = (option.understood, option.held) == (len(commands), len(wanted.things))
                if (is_whole and option.works) or self._sandbox.work > limit:
                    break
        return options

    def _try(self, start: Start, commands: Sequence[str], wanted: Wanted) -> Option:
        sandbox, understood, scoring, works, lacking = self._sandbox, 0, 0, False, []
        held = sum(self._starts.has(start, objects) for objects in wanted.things)
        sandbox.go(start.position)
        for command in self._rewording.with_keys(commands):
            typed, _ = self._rewording.as_understood(command, reword=True)
            change = sandbox.attempt(typed, whole=True)
            if change and change.died and change.gain <= 0:
                break
            if not change and (lack := _LACKING.search(sandbox.text[:120])):
                lacking += self._finder.nouns(sandbox.text[lack.end() :].partition(b".")[0])
            else:
                understood += bool(command) and not sandbox.rejected(sandbox.text)
            scoring += change is not None and change.gain > 0
            works |= change is not None or command.startswith((*READING, "x "))
            if sandbox.keep().over:
                break
        return Option(start, understood, scoring, held, works, tuple(dict.fromkeys(lacking)))
