"""The last chance in a position where an idle turn kills: whatever might be survived."""

import zlib
from collections.abc import Iterator

from lantern.search.actions.candidates import Candidate, fill, naming, plain
from lantern.search.context import SearchContext
from lantern.search.exploration.rollout import Rollout
from lantern.search.state.knowledge import Knowledge

_TRIES_PER_DEATH, _MOST_COMMANDS, _DEAREST = 4, 250, 3.0


def try_to_escape(context: SearchContext, known: Knowledge, rollout: Rollout) -> None:
    """Record each command that is survived. The deaths teach nothing, so they are not kept."""
    sandbox = context.sandbox
    before_the_end = sandbox.look().partition(b"**")[0].strip()
    death = "doomed", zlib.crc32(before_the_end[-40:]), sum(map(len, known.ideas.values()))
    is_new = known.once((death, sandbox.here.spot, len(sandbox.held())))
    if not is_new or known.counts.get(death, 0) >= _TRIES_PER_DEATH:
        return
    known.counts.put(death, 1)
    candidates = {each.command: each for each in _candidates(context, known, rollout)}
    for candidate in [*candidates.values()][:_MOST_COMMANDS]:
        reply = sandbox.type(candidate.command)
        is_survived = not (sandbox.rejected(reply) or sandbox.position().over)
        if is_survived and rollout.test(candidate, whole=True).action:
            known.escapes.put(sandbox.here.spot, None)


def _candidates(context: SearchContext, known: Knowledge, rollout: Rollout) -> Iterator[Candidate]:
    """The last command again, the ideas, flight, and then the cheap verbs and tools."""
    catalog, finder, things = context.catalog, context.finder, context.finder.survey(())
    ideas = [steps[0] for row in known.ideas.values() for steps in row]
    for command in [*(stop.command for stop in rollout.trail[-1:]), *reversed(ideas)]:
        typed = known.wordings.get(command, command)
        if (named := finder.named_in(typed, things)) or " " not in typed:
            yield naming(typed, named)
    yield from map(plain, catalog.directions)
    templates = sorted((*catalog.single, *catalog.paired), key=lambda template: template.cost)
    for template in (each for each in templates if each.cost <= _DEAREST):
        for thing in things:
            if "{1}" not in template.text:
                yield fill(template, thing)
            elif not thing.held:
                yield from (fill(template, thing, tool) for tool in things if tool.held)
