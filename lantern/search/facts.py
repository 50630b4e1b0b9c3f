"""Describing a position by how it differs from the start, with the junk left out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lantern.search.knowledge import Knowledge
from lantern.search.simulation.memory_diff import BITS, address_of, cell_of
from lantern.search.simulation.positions import Position, room_of
from lantern.search.simulation.sandbox import Sandbox

LANES = 8
"""The most batches that run at once."""
_EVENT = 0
_HERE, _ELSEWHERE = -1, -2
_WANDERER = 4
"""A character who has turned up in this many places unasked is only ever "here" or absent."""

_Fact = tuple[int, int]
"""A cell and its value. The cell of an object's whereabouts is the negative of its number."""


class Description(NamedTuple):
    """The facts of a position. Each fact is a number, and a set of them is an integer's bits."""

    numbers: list[int]
    """The facts that take part in pairs. They include 0, which is true everywhere."""
    paired: int
    cells: int
    """The cells that those facts are about. Every other cell is still as it was at the start."""
    every: int
    """All the facts, including the minor ones that take no part in pairs."""


class Numbering:
    """Numbers things for the batches of one fresh start, some of which run at the same time.

    Each of those has a lane, and gives out only the numbers of its lane, so none is given twice.
    """

    def __init__(self) -> None:
        self.numbers: dict[object, int] = {}
        self.lane = 0
        self._given = [0] * LANES

    def of(self, key: object) -> int:
        if key not in self.numbers:
            self._given[self.lane] += 1
            self.numbers[key] = self._given[self.lane] * LANES + self.lane
        return self.numbers[key]

    def absorb(self, numbers: dict[object, int]) -> None:
        self.numbers = numbers | self.numbers
        for given, lane in (divmod(number, LANES) for number in numbers.values()):
            self._given[lane] = max(self._given[lane], given)


class Facts:
    """Describes positions. A minor fact takes part in pairs only if `is_paired` says so."""

    def __init__(
        self,
        sandbox: Sandbox,
        known: Knowledge,
        numbering: Numbering,
        is_paired: Callable[[object], bool],
    ) -> None:
        self._sandbox, self._world, self._known = sandbox, sandbox.world, known
        self._numbering, self._is_paired = numbering, is_paired
        self._start = np.frombuffer(sandbox.root.position.snapshot.ram, np.uint8)
        self._bits: dict[_Fact, tuple[int, int, int]] = {}
        self._of_byte: dict[tuple[int, int], list[_Fact]] = {}
        self._noise = -1

    def watch(self, changes: list[int]) -> None:
        """From now on, what these changes touched is part of every description."""
        watched = self._known.watched
        for change in changes:
            address, bits = address_of(change), cell_of(change) & 0xFF
            if bits & ~watched.get(address, 0):
                watched[address] = watched.get(address, 0) | bits
                self._noise = -1

    def differences(self, position: Position) -> bytes:
        """The watched bits that differ from the start. Positions that share them are alike."""
        if self._noise != len(self._known.noise):
            self._sandbox.refresh_noise()
            self._noise, watched = len(self._known.noise), self._known.watched
            masks = {at: bits & self._world.mask_at(at) for at, bits in watched.items()}
            self._addresses = [address for address, bits in masks.items() if bits]
            self._indices = np.array(self._addresses, np.intp)
            self._masks = np.array([masks[address] for address in self._addresses], np.uint8)
            self._first = self._start[self._indices]
        now = np.frombuffer(position.snapshot.ram, np.uint8)[self._indices]
        return bytes((now ^ self._first) & self._masks)

    def describe(
        self, position: Position, differences: bytes, event: int, is_loss: bool, is_idle: bool
    ) -> Description:
        """`is_loss` says that the last command only gave something up, and `is_idle` that it only
        walked or waited. They decide what becomes of facts that have never been seen before.
        """
        facts: list[_Fact] = [(_EVENT, event)] if event else []
        parents, of_byte = self._world.parents, self._of_byte
        for address, flipped in zip(self._addresses, differences, strict=True):
            if not flipped:
                continue
            if address in parents:
                facts += self._whereabouts(self._world.owner[address], position)
            else:
                facts += of_byte.get((address, flipped)) or self._facts_of(address, flipped)
        numbers, paired, cells, every = [0], 0, 0, 0
        for fact in facts:
            number, bit, cell = self._bits.get(fact) or self._number(fact, is_loss, is_idle)
            every |= bit
            if cell:
                numbers.append(number)
                paired |= bit
                cells |= cell
        return Description(numbers, paired, cells, every)

    def _whereabouts(self, obj: int, position: Position) -> tuple[_Fact, ...]:
        story, ram, room = self._sandbox.story, position.snapshot.ram, room_of(position.place)
        at = story.entry(obj) + story.attribute_bytes
        parent = ram[at] if story.link_bytes == 1 else ram[at] << 8 | ram[at + 1]
        if parent == room:
            return () if obj == self._sandbox.reader.player() else ((-obj, _HERE),)
        if len(self._known.evidence.get(("wanders", obj), ())) >= _WANDERER:
            return ()
        return ((-obj, _ELSEWHERE if parent in self._known.rooms else parent),)

    def _facts_of(self, address: int, flipped: int) -> list[_Fact]:
        if address in self._world.attributes:
            facts = [(address << 8 | bit, 1) for bit in BITS[flipped]]
        else:
            self._known.witness(("values", address), flipped)  # which keeps the first eight
            is_listed = flipped in self._known.evidence["values", address]
            facts = [(address << 8, flipped if is_listed else 0)]
        self._of_byte[address, flipped] = facts
        return facts

    def _number(self, fact: _Fact, is_loss: bool, is_idle: bool) -> tuple[int, int, int]:
        """A new fact's number, its bit, and its cell's bit. The last is 0 if it is not paired."""
        cell, value = fact
        if cell < 0 and is_idle and value > 0:
            self._known.witness(("wanders", -cell), value)
        kind = (cell, _HERE if value == _ELSEWHERE else value)
        is_minor = cell != _EVENT and self._known.minor.setdefault(kind, is_loss)
        number = self._numbering.of(fact)
        cell_bit = 1 << self._numbering.of(cell) if not is_minor or self._is_paired(kind) else 0
        self._bits[fact] = number, 1 << number, cell_bit
        return self._bits[fact]
