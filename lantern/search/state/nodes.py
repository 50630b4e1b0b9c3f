"""A position in a form that is cheap to keep and to send between processes."""

from typing import NamedTuple

import numpy as np

from lantern.search.simulation.positions import Position
from lantern.search.state.plans import Plan


class Node(NamedTuple):
    """A position, stored as its difference from the first, and the way to it."""

    shell: Position
    addresses: bytes
    values: bytes
    trail: Plan
    merit: float
    text: str = ""
    """The reply to the trail's last command."""

    def position(self, base: bytes) -> Position:
        ram = np.frombuffer(base, np.uint8).copy()
        ram[np.frombuffer(self.addresses, np.uint16)] = np.frombuffer(self.values, np.uint8)
        return self.shell._replace(snapshot=self.shell.snapshot._replace(ram=ram.tobytes()))


def make_node(position: Position, base: bytes, trail: Plan, merit: float, text: str = "") -> Node:
    ram = np.frombuffer(position.snapshot.ram, np.uint8)
    addresses = (ram != np.frombuffer(base, np.uint8)).nonzero()[0].astype(np.uint16)
    shell = position._replace(snapshot=position.snapshot._replace(ram=b""))
    return Node(shell, addresses.tobytes(), ram[addresses].tobytes(), trail, merit, text[-600:])


def better_node(old: Node, new: Node) -> Node:
    return new if new.merit > old.merit else old
