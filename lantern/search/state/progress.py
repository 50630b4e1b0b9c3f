"""The positions, recipes and tours that hold from one position of the real game."""

from operator import add
from typing import NamedTuple

from lantern.search.simulation.delta_tables import Index, Table, Tables
from lantern.search.state.nodes import Node, better_node
from lantern.search.state.plans import Plan, Reward, shorter, without_travel

NodeKey = tuple[str, object, int]
"""Why a position is kept, what for, and by which lineage."""
FADING = 3
"""A find's claim to be followed up is divided by this each time that it is."""
_MOST_FINDS = 1200


class Tour(NamedTuple):
    """A plan that has been played, and the moves that it took."""

    score: int
    rooms: int
    plan: Plan
    trail: Plan
    rewards: frozenset[Reward]

    @property
    def merit(self) -> tuple[int, int, int]:
        return self.score, self.rooms, -len(self.trail)


def _better_tour(old: Tour, new: Tour) -> Tour:
    return new if new.merit > old.merit else old


class SearchProgress(Tables):
    """What holds only from one position of the real game, with so many moves left."""

    def __init__(self, moves: int) -> None:
        self.moves, self.lineage = moves, 0
        """`lineage` is the newest. Lineages share what they learn, and not their positions."""
        self.nodes: Table[NodeKey, Node] = Table(better_node)
        self.finds: Index[int, NodeKey, tuple[float, int]] = Index()
        """By lineage, the nodes just past something new, each with its value and a number."""
        self.picks: Table[NodeKey, int] = Table(add)
        self.trails: Table[Reward, Plan] = Table(shorter)
        """The shortest way in which exploration has come upon each reward."""
        self.holding: Table[int, Plan] = Table(shorter)
        """The shortest way in which exploration has come to hold each object."""
        self.recipes: Table[Reward, Plan] = Table(lambda _, new: new)
        """The least that has to be done for each reward."""
        self.rough: Table[Reward, int] = Table(add)
        """How often the work on each recipe has been cut short."""
        self.essential: Table[object, None] = Table()
        """The stops that a tour could not do without, though they are in no recipe."""
        self.cut_short: Table[object, int] = Table(add)
        """How often the pruning of each line has been cut short."""
        self.misfits: Table[Reward, int] = Table(add)
        """How often each reward has failed to go into a tour."""
        self.tours: Table[frozenset[Reward], Tour] = Table(_better_tour)
        """Those that fit the moves."""
        self.richest: Table[int, Tour] = Table(_better_tour)
        """Under 0, the line with the most points, however long it is."""

    def keep_find(self, key: object, value: float, node: Node, lineage: int) -> NodeKey:
        find = "find", key, lineage
        self.finds.put(lineage, find, (value, len(self.picks) + len(self.nodes)))
        self.nodes.put(find, node)
        return find

    def offer(self, trail: Plan, score: int) -> None:
        """Keep a line of play as it stands, if it is the best yet."""
        best = self.best_tour() if len(trail) <= self.moves else self.richest.get(0)
        if best is None or score > best.score:
            rewards = frozenset(stop.reward for stop in trail if stop.gain > 0)
            tour = Tour(score, 0, without_travel(trail), trail, rewards)
            if len(trail) <= self.moves:
                self.tours.put(rewards, tour)
            self.richest.put(0, tour)

    def tours_by_merit(self) -> list[Tour]:
        return sorted(self.tours.values(), key=lambda tour: tour.merit, reverse=True)

    def best_tour(self) -> Tour | None:
        return max(self.tours.values(), key=lambda tour: tour.merit, default=None)

    def prune(self) -> None:
        """In the worker: forget the finds with the least claim, which bounds the memory."""
        claims = {
            key: value / FADING ** self.picks.get(key, 0)
            for row in self.finds.values()
            for key, (value, _) in row.items()
        }
        for key in sorted(claims, key=claims.__getitem__)[:-_MOST_FINDS]:
            del self.nodes[key], self.finds[key[2]][key]
