"""What holds in a position, as the bits of one integer, so that sets of facts compare quickly."""

from collections.abc import Iterable
from functools import cache
from itertools import islice

import numpy as np

from lantern.search.simulation.memory_diff import cell_of, holds
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.state.knowledge import Knowledge

_BITS = 4093
"""Facts are hashed to bits, so that batches need not agree on a numbering."""
_NEWEST = 3
_HELD, _NEAR, _PLACE, _IDEAS = (number << 40 for number in range(1, 5))


@cache
def bit(fact: int) -> int:
    return 1 << fact * 2654435761 % 1000000007 % _BITS


def place_bit(place: int) -> int:
    return bit(_PLACE + place)


def held_bits(objects: Iterable[int]) -> int:
    return sum({bit(_HELD + obj) for obj in objects})


def near_bits(objects: Iterable[int]) -> int:
    return sum({bit(_NEAR + obj) for obj in objects})


class FactReader:
    """Reads which of the known changes hold in the sandbox's position."""

    def __init__(self, sandbox: Sandbox, knowledge: Knowledge) -> None:
        self._sandbox, self._known = sandbox, knowledge
        self._read: tuple[int, int] | None = None
        self._useful = 0, 0

    def useful(self) -> int:
        """The bits of the changes that have been of use, of the newest, and of the ideas."""
        known = self._known
        if self._useful[0] != (count := len(known.useful) + len(known.changes)):
            facts = (fact for fact in known.useful if isinstance(fact, int))
            newest = islice(reversed(known.changes), _NEWEST)
            self._useful = count, sum(set(map(bit, (*facts, *newest))))
        return self._useful[1] | self._ideas()

    def _ideas(self) -> int:
        return bit(_IDEAS + sum(map(len, self._known.ideas.values())))

    def changes(self) -> int:
        """A new idea counts as a change, since it is a reason to go round again."""
        sandbox, known = self._sandbox, self._known
        if self._read != (now := (len(known.changes), len(sandbox.stats.noise))):
            base, noise = sandbox.start.snapshot.ram, sandbox.stats.noise
            self._facts = [f for f in known.changes if not (holds(f, base) or cell_of(f) in noise)]
            facts = np.array(self._facts, np.int64)
            self._addresses, self._masks = facts >> 16, (facts >> 8 & 0xFF).astype(np.uint8)
            self._values = (facts & 0xFF).astype(np.uint8)
            self._read = now
            sandbox.work += len(known.changes) / 5
        ram = np.frombuffer(sandbox.here.snapshot.ram, np.uint8)
        true = (ram[self._addresses] & self._masks == self._values).nonzero()[0].tolist()
        return sum({bit(self._facts[index]) for index in true}) | self._ideas()
