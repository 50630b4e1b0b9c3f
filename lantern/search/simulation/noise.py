"""Telling a story's bookkeeping from changes in its world, as commands are tried."""

from collections import Counter

from lantern.common.replies import is_refusal
from lantern.engine.probes import GIBBERISH
from lantern.search.simulation.memory_diff import address_of, cell_of
from lantern.search.simulation.positions import room_of
from lantern.search.simulation.sandbox import Sandbox, price_of

_TOO_MANY_FACTS, _SWEEPING = 40, 6
_IDLE_VERBS = ("examine", "look", "search", "listen", "smell", "touch", "taste", "kiss", "wave")
_ERRORS = ("*", "examine *", "take * and *", "put * in *")
_HARMLESS = ("look", "inventory", "examine me", "score", "take me", "put me in me")


def calibrate(sandbox: Sandbox) -> None:
    """Type commands that do nothing. What they change is noise, and what they print is an error."""
    story, stats, world = sandbox.story, sandbox.stats, sandbox.world
    near_words = {word for obj in sandbox.near() for word in story.synonyms.get(obj, ())}
    far = [
        words[0]
        for obj, words in story.synonyms.items()
        if words[0].isalpha() and near_words.isdisjoint(words) and story.parent(obj)
    ]
    far = far[len(far) // 3 :: max(1, len(far) // 8)][:5] or [GIBBERISH]
    examined = [sandbox.signature(sandbox.type(f"examine {word}")) for word in far]
    stats.rejections[max(examined, key=examined.count)] = True
    errors = [form.replace("*", GIBBERISH) for form in _ERRORS]
    for command in errors:
        stats.rejections[sandbox.signature(sandbox.type(command))] = True
    for command in [*errors, *_HARMLESS, *(f"take {word}" for word in far)]:
        sandbox.type(command, measure=command in ("look", "examine me", "put me in me"))
        if sandbox.reader.room() != room_of(sandbox.here.place) or any(sandbox.ending()):
            continue
        for fact in sandbox.changes_since(sandbox.here):
            if (address := address_of(fact)) in world.globals:
                _silence(sandbox, cell_of(fact))
            elif command in errors and address not in world.parents:
                stats.noise[cell_of(fact)] = True
    sandbox.price = price_of(stats)
    sandbox.refresh_noise()


def sift(sandbox: Sandbox, facts: list[int], verb: str, thing: str) -> list[int]:
    """The facts that are not noise, given the verb and the thing of the command behind them."""
    noise, world = sandbox.stats.noise, sandbox.world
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
            holder = sandbox.story.parent(world.owner[address])
            if sandbox.moves_by_itself(fact) and holder != sandbox.reader.player():
                continue
        elif world.is_in_long_property(address):
            _notice_logbook(sandbox, cell, verb)
        elif cell not in noise and (address in world.globals or idle):
            _stir(sandbox, cell, verb, thing)
        if cell not in noise:
            kept.append(fact)
    return kept


def sift_arrival(sandbox: Sandbox, room: int) -> None:
    """A flag that arriving sets on room after room is noise."""
    world, facts = sandbox.world, sandbox.changes_since(sandbox.here)
    _notice_sweeping(sandbox, facts)
    for fact in facts:
        if address_of(fact) in world.attributes and world.owner[address_of(fact)] == room:
            _blame_family(sandbox, cell_of(fact), room)


def _notice_sweeping(sandbox: Sandbox, facts: list[int]) -> None:
    """A flag that is flipped on many things at once, time and again, is a scratch mark."""
    if len(facts) < _SWEEPING:
        return
    world = sandbox.world
    moved = {world.owner[address_of(fact)] for fact in facts if address_of(fact) in world.parents}
    flags = [
        cell_of(fact)
        for fact in facts
        if address_of(fact) in world.attributes and world.owner[address_of(fact)] not in moved
    ]
    counts = Counter(map(world.family, flags))
    for cell in flags:
        if (count := counts.pop(family := world.family(cell), 0)) >= _SWEEPING:
            replies = sandbox.stats.witness(("flipped", family), sandbox.signature(sandbox.text))
            if replies >= 3 or count >= 3 * _SWEEPING:
                _silence(sandbox, cell)


def _notice_logbook(sandbox: Sandbox, cell: int, verb: str) -> None:
    """Inform 7 keeps on each thing a row of bits for the actions that have been done to it."""
    stats, world = sandbox.stats, sandbox.world
    number = world.family(cell)[0]
    things = stats.witness(("logged on", number), world.owner[cell >> 8])
    if stats.witness(("logged by", number), verb) >= 2 and things >= 3:
        stats.noise.update(dict.fromkeys(world.cells_of_property(number), True))


def _stir(sandbox: Sandbox, cell: int, verb: str, thing: str) -> None:
    """A real change has few causes. A cell that all sorts of commands change is bookkeeping."""
    stats, world = sandbox.stats, sandbox.world
    verbs, things = stats.witness(("verbs", cell), verb), stats.witness(("things", cell), thing)
    if cell >> 8 in world.globals:
        if things >= 4 or verbs >= 6 or (verbs >= 3 and things >= 2):
            _silence(sandbox, cell)
        return
    obj = world.owner[cell >> 8]
    if verbs >= 4 or things >= 5:
        stats.noise[cell] = True
        _blame_family(sandbox, cell, obj)
    if verb.startswith("examine"):
        # A flag for "has been examined" is set on most things, and a puzzle's flag on a few.
        marked = stats.witness(("examined", world.family(cell)), obj)
        if marked >= 8 or (marked >= 3 and marked * 3 >= len(set(stats.phrases.values()))):
            _silence(sandbox, cell)


def _blame_family(sandbox: Sandbox, cell: int, obj: int) -> None:
    """An attribute or property that is noise on three objects is noise on all of them."""
    if sandbox.stats.witness(("noisy on", sandbox.world.family(cell)), obj) >= 3:
        _silence(sandbox, cell)


def _silence(sandbox: Sandbox, cell: int) -> None:
    """Count a cell as noise, with the rest of its family or of its global variable."""
    sandbox.stats.noise.update(dict.fromkeys(sandbox.world.relatives(cell), True))
