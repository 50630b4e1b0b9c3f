"""The first commands typed into any story, which show its errors, its noise and its speed."""

from lantern.engine.probes import GIBBERISH
from lantern.search.simulation.memory_diff import address_of, cell_of
from lantern.search.simulation.noise import silence
from lantern.search.simulation.positions import room_of
from lantern.search.simulation.sandbox import Sandbox

_ERRORS = ("*", "examine *", "take * and *", "put * in *")


def calibrate(sandbox: Sandbox) -> None:
    """Type commands that do nothing: what they change is noise, and what they print an error."""
    story, stats, world = sandbox.story, sandbox.stats, sandbox.world
    sandbox.settle()
    nearby = story.descendants(room_of(sandbox.here.place))
    near_words = {word for obj in nearby for word in story.synonyms.get(obj, ())}
    far = [
        words[0]
        for obj, words in story.synonyms.items()
        if words[0].isalpha() and near_words.isdisjoint(words) and story.parent(obj)
    ]
    far = far[len(far) // 3 :: max(1, len(far) // 8)][:5] or [GIBBERISH]
    examined = [sandbox.signature(sandbox.type(f"examine {word}")) for word in far]
    stats.rejections.put(max(examined, key=examined.count), True)
    errors = [form.replace("*", GIBBERISH) for form in _ERRORS]
    harmless = ["look", "inventory", "examine me", "score", "take me", "put me in me", "listen"]
    for command in errors:
        stats.rejections.put(sandbox.signature(sandbox.type(command)), True)
    sandbox.settle()
    before = world.picture()
    for command in [*errors, *harmless, *(f"take {word}" for word in far)]:
        sandbox.type(command, measure=command in ("look", "examine me", "put me in me"))
        if sandbox.reader.room() != room_of(sandbox.here.place) or any(sandbox.ending()):
            continue
        for fact in world.changes(world.picture(), before, before):
            if (address := address_of(fact)) in world.globals:
                silence(sandbox, cell_of(fact))
            elif command in errors and address not in world.parents:
                stats.noise.put(cell_of(fact), None)
    stats.counted.put("calibrations", 1)
    sandbox.reprice()
    sandbox.refresh_noise()
