"""The search's jobs for the worker. They import it there, so the server never loads it."""

from typing import TYPE_CHECKING

from lantern.engine.jobs import Report
from lantern.search.results import Findings, Rehearsed, Request

if TYPE_CHECKING:
    from lantern.engine.game import Game


def valid_actions(harmless_only: bool, game: "Game", _: Report) -> Findings:
    from lantern.search.valid_actions import valid_actions

    return valid_actions(game, harmless_only)


def rehearse(request: Request, game: "Game", report: Report) -> Rehearsed:
    from lantern.search.rehearsal import rehearsal_for

    return rehearsal_for(game).run(request, report)


def nouns(text: str, game: "Game", _: Report) -> list[str]:
    from lantern.search.actions.objects import nouns_in

    return nouns_in(text, game.emulator.story, game.grammar)
