"""Telling a story's bookkeeping from changes in its world, as commands are tried."""

from collections import Counter

from lantern.common.replies import is_refusal
from lantern.search.simulation.memory_diff import address_of, cell_of
from lantern.search.simulation.sandbox import Sandbox

_TOO_MANY_FACTS, _SWEEPING = 40, 6
_IDLE_VERBS = ("examine", "look", "search", "listen", "smell", "touch", "taste", "kiss", "wave")


def sift(sandbox: Sandbox, facts: list[int], verb: str, thing: str) -> list[int]:
    """The facts that are not noise, given the verb and the thing of the command behind them."""
    stats, world = sandbox.stats, sandbox.world
    _notice_sweeping(sandbox, facts)
    if len(facts) > _TOO_MANY_FACTS:
        facts = [fact for fact in facts if address_of(fact) in world.owner]
    on_the_way = sandbox.text.lstrip().startswith(b"(")  # as in "(first taking it off)"
    handled = on_the_way or any(address_of(fact) in world.parents for fact in facts)
    # Many verbs may truly open one door. An object's bookkeeping changes under idle ones too.
    idle = not handled and (
        verb.startswith(_IDLE_VERBS) or is_refusal(sandbox.text[:130].decode("latin-1").lstrip())
    )
    kept = []
    for fact in facts:
        cell, address = cell_of(fact), address_of(fact)
        if address in world.parents:
            wanders = len(stats.restless.row(cell)) >= 4
            if wanders and sandbox.story.parent(world.owner[address]) != sandbox.reader.player():
                continue
        elif world.is_in_long_property(address):
            _notice_logbook(sandbox, cell, verb)
        elif cell not in stats.noise and (address in world.globals or idle):
            _stir(sandbox, cell, verb, thing)
        if cell not in stats.noise:
            kept.append(fact)
    return kept


def sift_arrival(sandbox: Sandbox, room: int) -> None:
    """A flag that arriving sets on room after room is noise."""
    stats, world, facts = sandbox.stats, sandbox.world, sandbox.side_effects()
    _notice_sweeping(sandbox, facts)
    for fact in facts:
        if address_of(fact) in world.attributes and world.owner[address_of(fact)] == room:
            family = world.family(cell_of(fact))
            if stats.noisy_on.put(family, room, None) and len(stats.noisy_on[family]) >= 3:
                silence(sandbox, cell_of(fact))


def _notice_sweeping(sandbox: Sandbox, facts: list[int]) -> None:
    """A flag that is flipped on many things at once, time and again, is a scratch mark."""
    world, flipped = sandbox.world, sandbox.stats.flipped
    if len(facts) >= _SWEEPING:
        moved = {
            world.owner[address_of(fact)] for fact in facts if address_of(fact) in world.parents
        }
        flags = [
            f
            for f in facts
            if address_of(f) in world.attributes and world.owner[address_of(f)] not in moved
        ]
        counts = Counter(world.family(cell_of(fact)) for fact in flags)
        for fact in flags:
            if (count := counts.pop(family := world.family(cell_of(fact)), 0)) >= _SWEEPING:
                flipped.put(family, sandbox.signature(sandbox.text), None)
                if len(flipped[family]) >= 3 or count >= 3 * _SWEEPING:
                    silence(sandbox, cell_of(fact))


def _notice_logbook(sandbox: Sandbox, cell: int, verb: str) -> None:
    """Inform 7 keeps on each thing a row of bits for the actions that have been done to it."""
    stats, world = sandbox.stats, sandbox.world
    number = world.family(cell)[0]
    if stats.logged.put(number, (world.owner[cell >> 8], verb), None):
        things, verbs = map(set, zip(*stats.logged[number], strict=True))
        if len(things) >= 3 and len(verbs) >= 2:
            for other in world.cells_of_property(number):
                stats.noise.put(other, None)


def _stir(sandbox: Sandbox, cell: int, verb: str, thing: str) -> None:
    """A real change has few causes. A cell that all sorts of commands change is bookkeeping."""
    stats, world = sandbox.stats, sandbox.world
    stats.stirred_by.put(cell, verb, None)
    stats.stirred_at.put(cell, thing, None)
    verbs, things = len(stats.stirred_by[cell]), len(stats.stirred_at[cell])
    if cell >> 8 in world.globals:
        if things >= 4 or verbs >= 6 or (verbs >= 3 and things >= 2):
            silence(sandbox, cell)
        return
    family, obj = world.family(cell), world.owner[cell >> 8]
    if verbs >= 4 or things >= 5:
        stats.noise.put(cell, None)
        stats.noisy_on.put(family, obj, None)
    if verb.startswith("examine") and stats.marked_seen.put(family, obj, None):
        # A flag for "has been examined" is set on most things; a puzzle's flag on a few.
        marked = len(stats.marked_seen[family])
        if marked >= 3 and marked * 3 >= len(set(stats.phrases.values())):
            silence(sandbox, cell)
    if len(stats.noisy_on.row(family)) >= 3:
        silence(sandbox, cell)


def silence(sandbox: Sandbox, cell: int) -> None:
    """Count a cell as noise, with the rest of its family or of its global."""
    for relative in sandbox.world.relatives(cell):
        sandbox.stats.noise.put(relative, None)
