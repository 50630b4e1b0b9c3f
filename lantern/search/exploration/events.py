"""What a walk sets off: an event that new words tell of, or a count that rises unseen."""

import zlib
from collections.abc import Sequence

from lantern.search.simulation.memory_diff import address_of, cell_of
from lantern.search.simulation.positions import Position
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import Stop

_SHORTEST_EVENT, _MOST_FACTS, _HIGHEST_COUNT = 40, 3, 8


def notice_event(
    sandbox: Sandbox, known: Knowledge, before: Position, trail: Sequence[Stop], text: str
) -> int:
    """Record what the trail's last walk has newly brought about. Returns one such fact, or 0."""
    world, way = sandbox.world, (before.place, trail[-1].command)
    description = known.lit.get(sandbox.here.place, b"").decode("latin-1")
    lines = (line for line in text.splitlines() if len(line) > _SHORTEST_EVENT)
    fresh = (line.encode("latin-1") for line in lines if description and line not in description)
    is_told = sum(known.once(("event", sandbox.signature(line))) for line in fresh)
    is_again = known.counts.get(way, 0) < _HIGHEST_COUNT and trail[-1] in trail[:-1]
    if not (is_told or is_again):
        return 0
    known.counts.put(way, is_again)
    sandbox.work += 30
    then = world.picture_of(before.snapshot.ram)
    usual = (before.place, sandbox.here.place, sandbox.reader.player())
    facts = [
        fact
        for fact in world.changes(world.picture(), then, then)
        if world.owner.get(address_of(fact)) not in usual
        and (_is_count(known, fact, way) or (is_told and address_of(fact) in world.owner))
        and fact not in known.seen
    ]
    for fact in facts[:_MOST_FACTS]:
        known.seen.put(fact, None)
        known.changes.put(fact, None)
    return facts[0] if facts else 0


def _is_count(known: Knowledge, fact: int, way: tuple[int, str]) -> bool:
    """Whether a fact is a small number that only this way has been seen to change."""
    key = "changed by ways", cell_of(fact)
    if len(known.values.row(key)) < 2:
        known.values.put(key, zlib.crc32(repr(way).encode()), None)
    return len(known.values[key]) == 1 and 1 < fact & 0xFF <= _HIGHEST_COUNT
