"""Shortest paths between rooms, for any map."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Room = TypeVar("Room", bound=Hashable)
Exit = TypeVar("Exit")


def shortest_paths(
    start: Room, exits: Callable[[Room], Iterable[tuple[Exit, Room]]]
) -> dict[Room, tuple[Exit, ...]]:
    """The exits to take to each room within reach, nearest first."""
    paths: dict[Room, tuple[Exit, ...]] = {start: ()}
    queue = deque([start])
    while queue:
        room = queue.popleft()
        for way, to in exits(room):
            if to not in paths:
                paths[to] = (*paths[room], way)
                queue.append(to)
    return paths
