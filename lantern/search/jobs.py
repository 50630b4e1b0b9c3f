"""What the server can ask of the search. A job imports the search only once it is in the worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lantern.engine.jobs import Report
from lantern.protocol import Route, ValidActions
from lantern.study_protocol import Experiment, IdeaBatch, Start, StudyFindings

if TYPE_CHECKING:
    from lantern.engine.game import Game
    from lantern.search.search import Search
    from lantern.search.study.tools import Study

Ideas = Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class Request:
    """The terms of a call."""

    moves: int = 0
    """The moves left, or 0 to go by the latest call that gave them."""
    effort: float = 0
    """What this call may spend."""
    full_effort: float = 1
    seed: int = 0
    visited: frozenset[int] = frozenset()
    read_code: bool = False
    is_hurried: bool = False
    """If true, the two tracks share `effort`. Otherwise each of them spends it."""


@dataclass(frozen=True)
class Plan:
    """What an experiment is asked to play, and from where."""

    commands: tuple[str, ...]
    start: Start = "now"
    room: str | None = None
    carrying: tuple[str, ...] = ()
    stops_early: bool = True


def rehearse(
    ideas: Ideas, first: str | None, rooms: bool, request: Request, game: "Game", report: Report
) -> Route:
    return _search(game).rehearse(ideas, first, rooms, request, report)


def valid_actions(
    harmless_only: bool, resume: bool, request: Request, game: "Game", _: Report
) -> ValidActions:
    after = _study(game).last_commands() if resume else ()
    return _search(game).valid_actions(harmless_only, request.visited, after)


def findings(room: str | None, request: Request, game: "Game", report: Report) -> StudyFindings:
    return _study(game).findings(room, request, report)


def try_each(
    ideas: Ideas, room: str | None, request: Request, game: "Game", report: Report
) -> IdeaBatch:
    return _study(game).try_each(ideas, room, request, report)


def experiment(plan: Plan, request: Request, game: "Game", report: Report) -> Experiment:
    return _study(game).experiment(plan, request, report)


def take_count(game: "Game", _: Report) -> int:
    """The commands that have been simulated since this was last asked."""
    search = _search(game)
    count, search.simulated = search.simulated, 0
    return count


def nouns(text: str, game: "Game", _: Report) -> list[str]:
    from lantern.search.actions.objects import things_in

    reader = game.reader
    return things_in(text, game.emulator.story, game.grammar, reader.room(), reader.player())


def _search(game: "Game") -> "Search":
    from lantern.search.search import search_for

    return search_for(game)


def _study(game: "Game") -> "Study":
    from lantern.search.study.tools import study_for

    return study_for(game)
