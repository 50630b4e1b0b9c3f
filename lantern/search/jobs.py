"""The search's jobs for the worker. They import it there, so the server never loads it."""

from typing import TYPE_CHECKING

from lantern.engine.jobs import Report
from lantern.search.results import Findings, Idea, Outcome, Rehearsed, Request

if TYPE_CHECKING:
    from lantern.engine.game import Game
    from lantern.study_protocol import StudyFindings


def valid_actions(harmless_only: bool, game: "Game", _: Report) -> Findings:
    from lantern.search.valid_actions import valid_actions

    return valid_actions(game, harmless_only)


def rehearse(request: Request, game: "Game", report: Report) -> Rehearsed:
    from lantern.search.rehearsal import rehearsal_for

    return rehearsal_for(game).run(request, report)


def simulated(game: "Game", _: Report) -> int:
    from lantern.search.rehearsal import rehearsal_for

    return rehearsal_for(game).simulated


def nouns(text: str, game: "Game", _: Report) -> list[str]:
    from lantern.search.actions.objects import things_in

    reader = game.reader
    return things_in(text, game.emulator.story, game.grammar, reader.room(), reader.player())


def findings(
    room: str | None, request: Request, game: "Game", report: Report
) -> tuple["StudyFindings | str", int]:
    """The findings, and the commands simulated for them."""
    from lantern.search.context import context_for
    from lantern.search.study.session import study_for

    before = context_for(game).simulated
    return study_for(game).findings(room, request, report), context_for(game).simulated - before


def experiment(idea: Idea, request: Request, game: "Game", report: Report) -> Outcome | str:
    from lantern.search.study.session import study_for

    return study_for(game).experiment(idea, request, report)


def valid_actions_in_experiment(game: "Game", _: Report) -> Findings | None:
    from lantern.search.study.session import study_for

    return study_for(game).valid_actions()
