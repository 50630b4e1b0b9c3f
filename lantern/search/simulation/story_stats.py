"""What has been learned about how a story works, as opposed to what can be done in it."""

from operator import add, or_

from lantern.search.simulation.delta_tables import Index, Table, Tables


class StoryStats(Tables):
    """Shared by valid actions and rehearsal, and kept for the whole game."""

    def __init__(self) -> None:
        self.counted: Table[str, int] = Table(add)
        """Instructions run in sampled commands, the number of samples, and calibrations."""
        self.banned: set[str] = set()
        """Commands that crashed or hung a fork."""
        self.parsers: Table[int, bool] = Table(or_)
        """For each instruction that reads input, whether it takes ordinary commands."""
        self.rejections: Table[int, bool] = Table(or_)
        """For the signature of a reply, whether it is one of the parser's error messages."""
        self.dullness: Table[int, int] = Table(add)
        """For the signature of a reply, how surely it means that nothing has happened."""
        self.noise: Table[int, None] = Table()
        """Cells of memory that say nothing about the world."""
        self.restless: Index[int, int, None] = Index()
        """The values that each cell has taken with no help from the player."""
        self.stirred_by: Index[int, str, None] = Index()
        self.stirred_at: Index[int, str, None] = Index()
        """The verbs, and the things, whose commands have changed each cell."""
        self.noisy_on: Index[tuple[int, int, int], int, None] = Index()
        self.marked_seen: Index[tuple[int, int, int], int, None] = Index()
        """By attribute or property: the objects where it is noise, and where `examine` sets it."""
        self.flipped: Index[tuple[int, int, int], int, None] = Index()
        """By attribute, the signatures of the replies that have changed it on many objects."""
        self.logged: Index[int, tuple[int, str], None] = Index()
        """For each long property, the objects on which it has changed, with the verbs."""
        self.phrases: Table[tuple[object, ...], str] = Table(lambda old, new: old or new)
        """How to name an object in some condition; empty if it is out of reach."""
        self.scenery: Index[int, str, int] = Index(lambda new, old: new != 0 == old)
        """By room, words that name something there, to the hash of its description."""
        self.absent: Table[str, int] = Table(add)
        """For each word, the rooms where it names nothing, less those where it does."""
        self.creatures: Table[str, bool] = Table()
