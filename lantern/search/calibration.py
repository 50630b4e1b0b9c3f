"""Telling the parser's bookkeeping from changes in the world, for any story."""

from lantern.commands import DIRECTION_WORDS
from lantern.engine import replies
from lantern.search.facts import cell_of
from lantern.search.sandbox import ROOM_BITS, Sandbox

_TOO_MANY_FACTS = 40
_IDLE_VERBS = ("examine", "look", "search", "listen", "smell", "touch", "taste", "kiss", "wave")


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
    lore.rejections.put(max(examined, key=examined.count), True)
    errors = ["qqzq", "examine qqzq", "take qqzq and qqzq", "put qqzq in qqzq"]
    harmless = ["look", "inventory", "examine me", "score", "take me", "put me in me", "listen"]
    for command in errors:
        lore.rejections.put(sandbox.signature(sandbox.type(command)), True)
    sandbox.settle()
    before = world.picture()
    for command in [*errors, *harmless, *(f"take {word}" for word in far)]:
        sandbox.type(command, measure=command in ("look", "examine me", "put me in me"))
        if sandbox.gauges.room() != sandbox.here.place & ROOM_BITS or any(sandbox.ending()):
            continue
        for fact in world.changes(world.picture(), before, before):
            if (address := fact >> 16) in world.globals:
                _silence(sandbox, cell_of(fact))
            elif command in errors and address not in world.parents:
                lore.noise.put(cell_of(fact), None)
    lore.counted.put("calibrations", 1)
    sandbox.reprice()
    sandbox.refresh_noise()


def sift(sandbox: Sandbox, facts: list[int], verb: str, thing: str) -> list[int]:
    """The facts that are not noise, given the verb and the thing of the command behind them."""
    lore, world = sandbox.lore, sandbox.world
    if len(facts) > _TOO_MANY_FACTS:
        facts = [fact for fact in facts if fact >> 16 in world.owner]
    on_the_way = sandbox.text.lstrip().startswith(b"(")  # as in "(first taking it off)"
    handled = on_the_way or any(fact >> 16 in world.parents for fact in facts)
    # Many verbs may truly open one door. An object's bookkeeping changes under idle ones too.
    idle = not handled and (
        verb.startswith(_IDLE_VERBS)
        or replies.is_refusal(sandbox.text[:130].decode("latin-1").lstrip())
    )
    # A desert or a maze can be one room and a pair of counters.
    trudged = verb in DIRECTION_WORDS and sandbox.signature(sandbox.text) == sandbox.signature(
        sandbox.look()
    )
    kept = []
    for fact in facts:
        cell, address = cell_of(fact), fact >> 16
        if address in world.parents:
            wanders = len(lore.restless.row(cell)) >= 4
            if wanders and sandbox.story.parent(world.owner[address]) != sandbox.gauges.player():
                continue
        elif cell not in lore.noise and not trudged and (address in world.globals or idle):
            _stir(sandbox, cell, verb, thing)
        if cell not in lore.noise:
            kept.append(fact)
    return kept


def _stir(sandbox: Sandbox, cell: int, verb: str, thing: str) -> None:
    """A real change has few causes. A cell that all sorts of commands change is bookkeeping."""
    lore, world = sandbox.lore, sandbox.world
    lore.stirred_by.put(cell, verb, None)
    lore.stirred_at.put(cell, thing, None)
    verbs, things = len(lore.stirred_by[cell]), len(lore.stirred_at[cell])
    if cell >> 8 in world.globals:
        if things >= 4 or verbs >= 6 or (verbs >= 3 and things >= 2):
            _silence(sandbox, cell)
        return
    family, obj = world.family(cell), world.owner[cell >> 8]
    if verbs >= 4 or things >= 5:
        lore.noise.put(cell, None)
        lore.noisy_on.put(family, obj, None)
    if verb.startswith("examine") and lore.marked_seen.put(family, obj, None):
        # A flag for "has been examined" is set on most things; a puzzle's flag on a few.
        marked = len(lore.marked_seen[family])
        if marked >= 3 and marked * 3 >= len(set(lore.phrases.values())):
            _silence(sandbox, cell)
    if len(lore.noisy_on.row(family)) >= 3:
        _silence(sandbox, cell)


def _silence(sandbox: Sandbox, cell: int) -> None:
    for relative in sandbox.world.relatives(cell):
        sandbox.lore.noise.put(relative, None)
