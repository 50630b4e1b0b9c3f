"""The positions, recipes and tours that hold from one position of the real game."""

from operator import add
from typing import NamedTuple

from lantern.search.simulation.delta_tables import Index, Table, Tables
from lantern.search.state.nodes import Node, better_node
from lantern.search.state.plans import Plan, Reward, shorter


class Tour(NamedTuple):
    """A plan that has been played within the moves left, and the moves that it took."""

    score: int
    rooms: int
    plan: Plan
    trail: Plan
    rewards: frozenset[Reward]

    @property
    def merit(self) -> tuple[int, int, int]:
        return self.score, self.rooms, -len(self.trail)


class Progress(Tables):
    """What holds only from one position of the real game."""

    def __init__(self) -> None:
        self.nodes: Table[object, Node] = Table(better_node)
        self.beyond: Index[object, object, float] = Index()
        """For each milestone, the nodes that lie just past it, and how promising each is."""
        self.picks: Table[object, int] = Table(add)
        self.trails: Table[Reward, Plan] = Table(shorter)
        """The shortest way in which discovery has come upon each reward."""
        self.holding: Table[int, Plan] = Table(shorter)
        """The shortest way in which discovery has come to hold each object."""
        self.recipes: Table[Reward, Plan] = Table(lambda _, new: new)
        """The least that has to be done for each reward."""
        self.rough: Table[Reward, int] = Table(add)
        """How often the work on each recipe has been cut short."""
        self.misfits: Table[Reward, int] = Table(add)
        """How often each reward has failed to go into a tour."""
        self.tours: Table[frozenset[Reward], Tour] = Table(
            lambda old, new: new if new.merit > old.merit else old
        )

    def tours_by_merit(self) -> list[Tour]:
        return sorted(self.tours.values(), key=lambda tour: tour.merit, reverse=True)

    def best_tour(self) -> Tour | None:
        return max(self.tours.values(), key=lambda tour: tour.merit, default=None)
