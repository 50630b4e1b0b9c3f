"""Discovery: dividing the work among batches that run side by side."""

from lantern.search.actions.objects import Thing
from lantern.search.state.knowledge import Knowledge

_PLACES_PER_BATCH = 2


class Share:
    """The places and things that one of `count` batches is to go through.

    They all start from the same knowledge, and would otherwise all type the same commands.
    What a batch is the first to find is its own.
    """

    def __init__(self, knowledge: Knowledge, index: int = 0, count: int = 1) -> None:
        places = {to for row in knowledge.ways.values() for to, _ in row}
        self._index, self._count = index, count
        self._by_place = len(places) >= _PLACES_PER_BATCH * count
        self._other_places = {p for p in places if self._by_place and p % count != index}
        self._other_objects = {obj for obj in knowledge.sightings if obj % count != index}

    def has_place(self, spot: int) -> bool:
        return abs(spot) not in self._other_places

    def things(self, spot: int, things: list[Thing]) -> list[Thing]:
        """What is carried goes everywhere, and a few rooms cannot be shared out evenly."""
        return [
            thing
            for thing in things
            if (self.has_place(spot) if self._by_place and not thing.held else self._has(thing))
        ]

    def _has(self, thing: Thing) -> bool:
        if thing.obj:
            return thing.obj not in self._other_objects
        return len(thing.phrase) % self._count == self._index
