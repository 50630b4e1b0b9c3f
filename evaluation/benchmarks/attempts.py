"""One search of one stretch of a walkthrough, and a resumable series of them.

The walkthrough only leads to the stretch's start. The search is told nothing of it.
"""

import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from evaluation.benchmarks.diagnosis import search_stretch
from evaluation.benchmarks.plain_game import plain_game
from evaluation.records import StatesReadCode
from evaluation.storage import Format
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.search.results import Request

MOVES, _LAST_MOVE = 30, 600


class Stretch(NamedTuple):
    """Some moves of a walkthrough that gain points."""

    story: Story
    before: tuple[str, ...]
    commands: tuple[str, ...]
    points: int


class SearchAttempt(StatesReadCode):
    """One search, with Jericho's own dice."""

    game: str
    start: int = 0
    """The moves of the walkthrough that were played first."""
    effort: float
    read_code: bool
    seed: int
    off: tuple[str, ...]
    """The skills that were switched off."""
    points: int
    rooms: int
    possible: int | None = None
    """The points that the walkthrough gains."""
    tally: dict[str, tuple[int, int]] = {}  # noqa: RUF012
    """By skill, the value of its finds and its work."""
    cause: str = ""
    miss: str = ""
    """Why the search fell short, and the walkthrough's first step that it never made."""

    @property
    def share(self) -> float:
        return min(1, max(0, self.points) / (self.possible or 1))


ATTEMPTS = Format("lantern-ablation", 2, SearchAttempt)


class PlannedAttempt(NamedTuple):
    """An attempt to make."""

    stretch: Stretch
    effort: float
    seed: int
    off: tuple[str, ...] = ()
    read_code: bool = False


def cut(story: Story, most: int) -> list[Stretch]:
    """Up to so many stretches, evenly spaced. None, if Jericho has no walkthrough."""
    with plain_game(story) as env:
        commands = tuple(command.lower() for command in env.get_walkthrough()[:_LAST_MOVE])
        scores = [env.get_score(), *(env.step(command)[3]["score"] for command in commands)]
    found = [
        Stretch(story, commands[:start], commands[start : start + MOVES], points)
        for start in range(0, len(commands), MOVES)
        if (points := scores[min(start + MOVES, len(commands))] - scores[start]) > 0
    ]
    count = min(most, len(found))
    return [found[(2 * number + 1) * len(found) // (2 * count)] for number in range(count)]


def attempt(wanted: PlannedAttempt) -> SearchAttempt:
    (story, before, commands, possible), effort, seed, off, read_code = wanted
    request = Request(
        MOVES, effort, seed, frozenset(), read_code=read_code, skills_off=frozenset(off)
    )
    with Engine(story) as engine:
        pressed = len(engine.opening.typed)
        rest = commands[max(0, pressed - len(before)) :]
        job = partial(search_stretch, before[pressed:], rest, request)
        found, points, cause, miss = engine.run(job)
    return SearchAttempt(
        game=story.name,
        start=len(before),
        effort=effort,
        read_code=read_code,
        seed=seed,
        off=off,
        points=points,
        rooms=len({point.room for point in found.route} - {None}),
        possible=possible,
        tally={name: (value, work) for name, value, work in found.tally},
        cause=cause * (points < possible),
        miss=miss * (points < possible),
    )


def measure(series: Sequence[PlannedAttempt], results: Path) -> list[SearchAttempt]:
    """Make the attempts that the file lacks."""
    kept = ATTEMPTS.read(results) if results.exists() else []
    ATTEMPTS.write(results, kept)
    made = {(a.game, a.start, a.effort, a.seed, a.off, a.read_code): a for a in kept if a.possible}
    keys = [(each.stretch.story.name, len(each.stretch.before), *each[1:]) for each in series]
    for number, (key, wanted) in enumerate(zip(keys, series, strict=True), 1):
        if key not in made:
            made[key] = new = attempt(wanted)
            ATTEMPTS.append(results, new)
            outcome = f"{new.game} from move {new.start}, {new.points} of {new.possible} points"
            print(f"{number} of {len(series)}: {outcome}", file=sys.stderr)
    return [made[key] for key in keys]


def by_stretch(attempts: Iterable[SearchAttempt]) -> dict[tuple[str, int], list[SearchAttempt]]:
    groups: dict[tuple[str, int], list[SearchAttempt]] = {}
    for each in attempts:
        groups.setdefault((each.game, each.start), []).append(each)
    return groups
