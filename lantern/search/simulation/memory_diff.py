"""The world as facts: the bytes of the object table and the globals, less those that are noise.

A fact is one integer: an address, the bits of it that matter, and their value.
"""

import zlib

import numpy as np

from lantern.engine.zmachine import GLOBAL_COUNT, ZMachine

_LONG_PROPERTY = 10
BITS = [[1 << bit for bit in range(8) if byte >> bit & 1] for byte in range(256)]


def address_of(fact: int) -> int:
    return fact >> 16


def cell_of(fact: int) -> int:
    """A fact without its value."""
    return fact >> 8


class World:
    """Takes pictures of a story's live memory, and tells two pictures apart."""

    def __init__(self, story: ZMachine) -> None:
        self.owner: dict[int, int] = {}
        """Each watched address of the object table, to its object."""
        self.parents: set[int] = set()
        self.attributes: set[int] = set()
        self._kinds: dict[int, tuple[int, int]] = {}
        """Each address, to its property's number (0 for attributes) and its offset there."""
        self._long: set[int] = set()
        self._spans: dict[int, list[list[int]]] = {}
        for obj in story.objects:
            entry = story.entry(obj)
            links = entry + story.attribute_bytes
            self.attributes.update(range(entry, links))
            self.parents.update(range(links, links + story.link_bytes))
            fields = {0: range(entry, links + story.link_bytes), **story.all_properties(obj)}
            spans = self._spans[obj] = [[entry, links]]
            for number, data in fields.items():
                if number and 0 <= data.start - spans[-1][1] <= 3:
                    spans[-1][1] = data.stop
                elif number:
                    spans.append([data.start, data.stop])
                if number and len(data) >= _LONG_PROPERTY:
                    self._long.update(data)
                for offset, address in enumerate(data):
                    self.owner[address], self._kinds[address] = obj, (number, offset)
        self._link_bytes = story.link_bytes
        self.globals = range(story.globals, story.globals + 2 * GLOBAL_COUNT)
        watched = [at for at in (*self.owner, *self.globals) if at < story.static]
        self._start, end = min(watched), max(watched) + 1
        self._live = np.frombuffer(story.memory, np.uint8)[self._start : end]
        self._mask = np.zeros(end - self._start, np.uint8)
        self._mask[np.array(watched) - self._start] = 0xFF
        self._scratch = np.empty_like(self._mask)

    def ignore(self, cell: int) -> None:
        self._mask[(cell >> 8) - self._start] &= ~cell & 0xFF

    def mask_at(self, address: int) -> int:
        """The bits of a watched byte that are not noise."""
        return int(self._mask[address - self._start])

    def family(self, cell: int) -> tuple[int, int, int]:
        """What an object's cell has in common with the same attribute or property of others."""
        return *self._kinds[cell >> 8], cell & 0xFF

    def relatives(self, cell: int) -> list[int]:
        """Every cell of a family; for a global, both of its bytes."""
        address, bits = cell >> 8, cell & 0xFF
        if address in self.globals:
            first = address - (address - self.globals.start) % 2
            return [first << 8 | bits, first + 1 << 8 | bits]
        return [at << 8 | bits for at, kind in self._kinds.items() if kind == self._kinds[address]]

    def is_in_long_property(self, address: int) -> bool:
        return address in self._long

    def cells_of_property(self, number: int) -> list[int]:
        return [at << 8 | 0xFF for at, kind in self._kinds.items() if kind[0] == number]

    def picture(self) -> bytes:
        return np.bitwise_and(self._live, self._mask, self._scratch).tobytes()

    def picture_of(self, memory: bytes) -> bytes:
        part = np.frombuffer(memory, np.uint8, len(self._mask), self._start)
        return np.bitwise_and(part, self._mask).tobytes()

    def state(self, obj: int, picture: bytes) -> int:
        """A hash of an object's attributes and properties."""
        state = 0
        for start, end in self._spans.get(obj, ()):
            state = zlib.crc32(picture[start - self._start : end - self._start], state)
        return state

    def reading(self, variable: int, picture: bytes) -> tuple[int, int]:
        """An object's state and parent, or the value of the global `~variable` and 0."""
        if variable < 0:
            at = self.globals[2 * ~variable] - self._start
            return int.from_bytes(picture[at : at + 2], "big"), 0
        at = self._spans[variable][0][1] - self._start
        parent = int.from_bytes(picture[at : at + self._link_bytes], "big")
        return self.state(variable, picture), parent

    def changes(self, now: bytes, before: bytes, idle: bytes) -> list[int]:
        """The facts of `now` that were not true before, and that waiting would not bring about."""
        facts = []
        different = np.frombuffer(now, np.uint8) != np.frombuffer(before, np.uint8)
        for i in different.nonzero()[0].tolist():
            value, address = now[i], i + self._start
            if address in self.attributes:
                for bit in BITS[(value ^ before[i]) & (value ^ idle[i])]:
                    facts.append(address << 16 | bit << 8 | value & bit)
            elif value != idle[i]:
                facts.append(address << 16 | 0xFF00 | value)
        return facts
