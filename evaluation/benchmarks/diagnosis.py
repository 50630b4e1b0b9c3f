"""Why a search fell short: the first step of a walkthrough whose effect it never saw.

The walkthrough is held against what the search learned only after the search is over.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from lantern.engine.game import Game
from lantern.engine.jobs import Report, play
from lantern.search.actions.candidates import fill, plain
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext, context_for
from lantern.search.exploration.effects import classify
from lantern.search.rehearsal import Rehearsal, rehearsal_for
from lantern.search.results import Rehearsed, Request
from lantern.search.simulation.positions import Change, is_question
from lantern.search.state.knowledge import Kind

_MOST_TRIES = 1500


def search_stretch(
    before: Sequence[str], commands: Sequence[str], request: Request, game: Game, report: Report
) -> tuple[Rehearsed, int, str, str]:
    """A job for the worker: the search's result, its points, and its first miss with the cause."""
    start = play(before, game, report).score or 0
    context, rehearsal = context_for(game), rehearsal_for(game)
    found = rehearsal.run(request, report)
    cause, step = context.run(partial(_follow, context, rehearsal, commands)) or ("crash", "")
    return found, found.route[-1].score - start if found.route else 0, cause, step


def _follow(context: SearchContext, rehearsal: Rehearsal, commands: Sequence[str]) -> list[str]:
    sandbox, known = context.sandbox, rehearsal.knowledge
    for command in commands:
        change = sandbox.attempt(command, whole=True)
        reply = " ".join(sandbox.text.decode("latin-1").split())[:80]
        if change and (found := classify(sandbox, known, plain(command), change)):
            (stop, kind, *_), facts = found
            if stop.gain > 0:
                names = ((stop.to, -stop.remark), (stop.to, 0), *((0, fact) for fact in facts))
                is_seen = any((stop.gain, *name) in rehearsal.progress.trails for name in names)
            elif stop.moves:
                is_seen = ("place", stop.to) in known.seen or stop.to == sandbox.start.place
            else:
                is_seen = stop.fact in known.seen or kind in (Kind.UNDO, Kind.DROP)
            if not is_seen:
                return [_cause(context, rehearsal, command, change), f"{command}: {reply}"]
        sandbox.type(command)
        if sandbox.keep().over:
            break
    return ["not routed", ""]


def _cause(context: SearchContext, rehearsal: Rehearsal, command: str, wanted: Change) -> str:
    sandbox, known, finder = context.sandbox, rehearsal.knowledge, context.finder
    place = sandbox.here.place
    if is_question(place):
        return "answer not tried"
    if place not in known.lit and place not in known.dark:
        return "room not reached"
    things = finder.survey([*known.words.row(place), *finder.nouns(sandbox.look())])
    named = finder.named_in(command, things)
    if finder.objects_of(command) and not named:
        return "noun not seen"
    for other in islice(_commands_with(context, named), _MOST_TRIES):
        change = sandbox.attempt(other)
        shared = {*change.facts} & {*wanted.facts} if change else set()
        if change and change[:2] == wanted[:2] and 2 * len(shared) >= len(wanted.facts):
            return "command known, but not tried there"
    return "command not known"


def _commands_with(context: SearchContext, things: Sequence[Thing]) -> Iterator[str]:
    catalog = context.catalog
    yield from (*catalog.directions, *(template.text for template in catalog.bare))
    for thing in things:
        yield from (fill(template, thing).command for template in catalog.single)
        for tool in things:
            yield from (fill(template, thing, tool).command for template in catalog.paired)
