"""The world as facts: the bytes of the object table and the globals, less those that are noise.

A fact is one integer: an address, the bits of it that matter, and their value.
"""

import numpy as np

from lantern.engine.zmachine import GLOBAL_COUNT, ZMachine

_BITS = [[1 << bit for bit in range(8) if byte >> bit & 1] for byte in range(256)]


def cell_of(fact: int) -> int:
    """A fact without its value."""
    return fact >> 8


def holds(fact: int, memory: bytes | memoryview) -> bool:
    return memory[fact >> 16] & (fact >> 8) & 0xFF == fact & 0xFF


class World:
    """Takes pictures of a story's live memory, and tells two pictures apart."""

    def __init__(self, story: ZMachine) -> None:
        self.owner: dict[int, int] = {}
        """Each watched address of the object table, to its object."""
        self.parents: set[int] = set()
        self._attributes: set[int] = set()
        for obj in story.objects:
            entry = story.entry(obj)
            links = entry + story.attribute_bytes
            self._attributes.update(range(entry, links))
            self.parents.update(range(links, links + story.link_bytes))
            self.owner.update(dict.fromkeys(range(entry, links + story.link_bytes), obj))
            for data in story.properties(obj).values():
                self.owner.update(dict.fromkeys(data, obj))
        self.globals = range(story.globals, story.globals + 2 * GLOBAL_COUNT)
        # Inform keeps the properties that only some objects have between the two.
        between = range(max(self.owner, default=story.globals) + 1, story.globals)
        watched = [at for at in (*self.owner, *between, *self.globals) if at < story.static]
        self._start, end = min(watched), max(watched) + 1
        self._live = np.frombuffer(story.memory, np.uint8)[self._start : end]
        self._mask = np.zeros(end - self._start, np.uint8)
        self._mask[np.array(watched) - self._start] = 0xFF
        self._scratch = np.empty_like(self._mask)

    def ignore(self, cell: int) -> None:
        self._mask[(cell >> 8) - self._start] &= ~cell & 0xFF

    def picture(self) -> bytes:
        return np.bitwise_and(self._live, self._mask, self._scratch).tobytes()

    def changes(self, now: bytes, before: bytes, idle: bytes) -> list[int]:
        """The facts of `now` that were not true before, and that waiting would not bring about."""
        facts = []
        different = np.frombuffer(now, np.uint8) != np.frombuffer(before, np.uint8)
        for i in different.nonzero()[0].tolist():
            value, address = now[i], i + self._start
            if address in self._attributes:
                for bit in _BITS[(value ^ before[i]) & (value ^ idle[i])]:
                    facts.append(address << 16 | bit << 8 | value & bit)
            elif value != idle[i]:
                facts.append(address << 16 | 0xFF00 | value)
        return facts
