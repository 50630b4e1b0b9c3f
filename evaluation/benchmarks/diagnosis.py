"""Why a search fell short: the first step of a walkthrough whose effect it never saw.

The walkthrough is held against what the search learned only after the search is over.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.search.actions.candidates import fill, plain
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext, context_for
from lantern.search.exploration.effects import classify
from lantern.search.rehearsal import Rehearsal, rehearsal_for
from lantern.search.simulation.positions import Change, is_question
from lantern.search.state.knowledge import Kind

_MOST_TRIES = 1500


def first_miss(commands: Sequence[str], game: Game, _: Report) -> list[str]:
    """A job for the worker. Returns the cause and the step."""
    context = context_for(game)
    return context.run(partial(_follow, context, rehearsal_for(game), commands)) or ["crash", ""]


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
        if (change := sandbox.attempt(other)) and change[:2] == wanted[:2]:
            if 2 * len({*change.facts} & {*wanted.facts}) >= len(wanted.facts):
                return "command known, but not tried there"
    return "command not known"


def _commands_with(context: SearchContext, things: Sequence[Thing]) -> Iterator[str]:
    catalog = context.catalog
    yield from (*catalog.directions, *(template.text for template in catalog.bare))
    for thing in things:
        yield from (fill(template, thing).command for template in catalog.single)
        for tool in things:
            yield from (fill(template, thing, tool).command for template in catalog.paired)
