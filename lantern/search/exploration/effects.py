"""What sort of action a change in the story's memory amounts to."""

import zlib

from lantern.common.replies import is_from_a_library
from lantern.search.actions.candidates import Candidate
from lantern.search.simulation.memory_diff import address_of, holds
from lantern.search.simulation.noise import sift
from lantern.search.simulation.positions import Change, room_of
from lantern.search.simulation.reply_classifier import first_line
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.state.knowledge import COMMON, Action, Kind, Knowledge
from lantern.search.state.plans import THE_END, Stop


def classify(
    sandbox: Sandbox, known: Knowledge, candidate: Candidate, change: Change
) -> tuple[Action, list[int]] | None:
    """The latest attempt as an action, with its facts; None if it changed only noise."""
    place, world = sandbox.here.place, sandbox.world
    target, tool = candidate.target, candidate.tool
    facts = sift(sandbox, change.facts, candidate.verb, target.phrase or candidate.verb)
    if change.gain:
        facts = [fact for fact in facts if address_of(fact) in world.owner]
    to = THE_END if change.over else change.place
    if (not facts or sandbox.rejected(sandbox.text)) and not change.gain and to == place:
        return None
    is_unseen = (
        not change.gain and to == place and world.owner.keys().isdisjoint(map(address_of, facts))
    )
    if is_unseen and is_from_a_library(first_line(sandbox.text).decode("latin-1")):
        return None  # only the parser's own variables have changed
    gained, lost, destroyed = sandbox.handling(facts)
    owners = {world.owner.get(address_of(fact)) for fact in facts}
    signature = sandbox.signature(sandbox.text)
    took_first = sandbox.text.lstrip().startswith(b"(") and not candidate.verb.startswith("take")
    if took_first and gained and owners <= {*gained} and to == place:
        if "{0}" in candidate.verb:
            return None  # the rest is tried once the thing is held
        facts, gained = [f for f in facts if address_of(f) not in world.parents] or facts, []
    is_aside = target.phrase and owners.isdisjoint((target.obj, tool.obj))
    if is_aside and to == place and not (change.gain or gained or lost):
        idle = known.counts.get(signature, 0) >= COMMON and len(known.heard.row(signature)) >= 2
        if idle:
            return None  # a stock reply may still shift the dice, and so what others do
    fact = max(facts, key=lambda f: _importance(sandbox, f, gained, target.obj), default=0)
    owner = world.owner.get(address_of(fact))
    if change.gain:
        kind = Kind.POINTS if change.gain > 0 else Kind.HARM
    elif set(destroyed) & {*lost, target.obj} and owners <= {*destroyed, *lost}:
        kind = Kind.HARM
    elif gained and not destroyed:
        kind = Kind.TAKE
    elif lost and owners <= {*lost, None}:
        kind = Kind.DROP if sandbox.story.parent(lost[0]) == room_of(place) else Kind.STOW
    elif destroyed and lost:
        kind = Kind.TRADE
    elif owner == sandbox.reader.player() and address_of(fact) in world.parents:
        kind = Kind.POSTURE
    else:
        base = sandbox.start.snapshot.ram
        kind = Kind.UNDO if all(holds(fact, base) for fact in facts) else Kind.CHANGE
    in_hand = target.held and (tool.held or not tool.phrase)
    portable = in_hand and not (gained or lost) and owner in (target.obj, tool.obj)
    remark = 0
    if change.gain > 0 and (change.died or (to == place and not fact)):
        remark = zlib.crc32(sandbox.text[:60]) if candidate.command == "wait" else signature
    stop = Stop(place, candidate.command, to, fact, change.gain, portable, remark)
    is_own = target.obj and not lost and owner == target.obj
    home = -target.obj if is_own or portable else place
    return Action(stop, kind, candidate, signature, home), facts


def _importance(sandbox: Sandbox, fact: int, gained: list[int], target: int) -> tuple[object, ...]:
    """The fact that best stands for an action: what was got, moved or altered, in that order."""
    world, address = sandbox.world, address_of(fact)
    owner, moved = world.owner.get(address), address in world.parents
    return (
        moved and owner in gained,
        moved and address + 1 not in world.parents,
        owner == target,
        address in world.attributes,
        owner is not None,
        len(sandbox.stats.stirred_by.row(fact >> 8)) < 3,
        fact,
    )
