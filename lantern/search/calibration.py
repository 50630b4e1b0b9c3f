"""Telling the parser's bookkeeping from changes in the world, for any story."""

from lantern.search.facts import cell_of
from lantern.search.sandbox import ROOM_BITS, Sandbox

_MANY_VERBS, _MANY_THINGS = 6, 4


def calibrate(sandbox: Sandbox) -> None:
    """Type commands that do nothing: what they change is noise, and what they print an error."""
    story, lore, world = sandbox.story, sandbox.lore, sandbox.world
    sandbox.settle()
    nearby = story.descendants(sandbox.here.place & ROOM_BITS)
    near_words = {word for obj in nearby for word in story.synonyms.get(obj, ())}
    far = [
        words[0]
        for obj, words in story.synonyms.items()
        if words[0].isalpha() and near_words.isdisjoint(words) and story.parent(obj)
    ]
    far = far[len(far) // 3 :: max(1, len(far) // 8)][:5] or ["qqzq"]
    examined = [sandbox.signature(sandbox.type(f"examine {word}")) for word in far]
    lore.rejections.put(max(examined, key=examined.count), None)
    errors = ["qqzq", "examine qqzq", "take qqzq and qqzq", "put qqzq in qqzq"]
    harmless = ["look", "inventory", "examine me", "score", "take me", "put me in me", "listen"]
    for command in errors:
        lore.rejections.put(sandbox.signature(sandbox.type(command)), None)
    sandbox.settle()
    before = world.picture()
    for command in [*errors, *harmless, *(f"take {word}" for word in far)]:
        sandbox.type(command, measure=command in ("look", "examine me", "put me in me"))
        if sandbox.gauges.room() != sandbox.here.place & ROOM_BITS or any(sandbox.ending()):
            continue
        for fact in world.changes(world.picture(), before, before):
            if (address := fact >> 16) in world.globals:
                for half in (0, 1):
                    whole = address - (address - world.globals.start) % 2 + half
                    lore.noise.put(whole << 8 | 0xFF, None)
            elif command in errors and address not in world.parents:
                lore.noise.put(cell_of(fact), None)
    sandbox.refresh_noise()


def sift(sandbox: Sandbox, facts: list[int], verb: str, thing: str) -> list[int]:
    """The facts that are not noise. A cell that many verbs change, on many things, becomes noise."""
    lore, world = sandbox.lore, sandbox.world
    kept = []
    for fact in facts:
        cell = cell_of(fact)
        if fact >> 16 in world.parents:
            wanders = len(lore.restless.row(cell)) >= 4
            if wanders and sandbox.story.parent(world.owner[fact >> 16]) != sandbox.gauges.player():
                continue
        elif cell in lore.noise:
            continue
        else:
            verbs, things = lore.stirred_by.row(cell), lore.stirred_at.row(cell)
            if len(verbs) >= _MANY_VERBS and len(things) >= _MANY_THINGS:
                lore.noise.put(cell, None)
                continue
            if len(verbs) < _MANY_VERBS:
                lore.stirred_by.put(cell, verb, None)
            if len(things) < _MANY_THINGS:
                lore.stirred_at.put(cell, thing, None)
        kept.append(fact)
    return kept
