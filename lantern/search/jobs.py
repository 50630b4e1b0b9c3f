"""The search's jobs for the worker. They import it there, so the server never loads it."""

from typing import TYPE_CHECKING, Any

from lantern.engine.jobs import Report
from lantern.errors import LanternError
from lantern.search.results import Findings, Rehearsed, Request

if TYPE_CHECKING:
    from lantern.engine.game import Game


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


def study(
    tool: str, subject: object, request: Request, game: "Game", report: Report
) -> tuple[Any, int]:
    """The answer of a method of `Study`, or its refusal as text; and the commands simulated."""
    from lantern.search.context import context_for
    from lantern.search.study.session import study_for

    before = context_for(game).simulated
    try:
        answer = getattr(study_for(game), tool)(subject, request, report)
    except LanternError as refusal:
        answer = str(refusal)
    return answer, context_for(game).simulated - before


def valid_actions_in_experiment(game: "Game", _: Report) -> Findings | None:
    from lantern.search.study.session import study_for

    return study_for(game).valid_actions()
