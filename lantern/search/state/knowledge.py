"""What the search has found out about a game. Each batch adds to a copy, and returns its news."""

from collections.abc import Iterable, Iterator
from enum import Enum
from operator import add, and_, or_
from typing import NamedTuple

from lantern.search.actions.candidates import Candidate
from lantern.search.actions.objects import Thing
from lantern.search.simulation.delta_tables import Index, Table, Tables
from lantern.search.state.idea_records import Idea, IdeaRecord, more_telling
from lantern.search.state.plans import Plan, Reward, Stop, shorter

COMMON = 3
"""A reply that this many things have drawn was not written for any one of them."""
STOCK = 5
"""And one that so many have drawn is not even for the several parts of one thing."""


class Kind(Enum):
    """What sort of change an action makes."""

    POINTS = "points"
    TAKE = "take"
    CHANGE = "change"
    TRADE = "trade"
    POSTURE = "posture"
    STOW = "stow"
    DROP = "drop"
    UNDO = "undo"
    HARM = "harm"


class Action(NamedTuple):
    """A command that has changed the world."""

    stop: Stop
    kind: Kind
    candidate: Candidate
    signature: int
    home: int
    """Its place, or the negated object that it goes about with."""

    @property
    def rank(self) -> tuple[int, bool, bool, int]:
        """Of two with one effect: the one that scores, spoils nothing, and is the plainer."""
        tool, verb = self.candidate.tool.phrase, self.candidate.verb
        return -self.stop.gain, self.kind is Kind.TRADE, bool(tool), len(verb)


class Refusal(NamedTuple):
    """A command that did nothing, or killed, in words written for it: it may work another time."""

    candidate: Candidate
    signature: int
    cost: float
    """Of trying it again."""
    reply: str
    chancy: bool = False
    """Dice had a part in it, as in a blow that missed."""
    firm: bool = False
    """It is an obstacle however many things draw the same words, as locked doors do."""


class Sighting(NamedTuple):
    """Where an object was first seen, and what the parser calls it."""

    place: int
    phrase: str
    at_start: bool
    """The player had it before any command."""
    after: str = ""
    """The command that brought it to light, unless that was a walk."""


class Reply(NamedTuple):
    """A reply that is not a stock one, kept for a reader."""

    command: str
    text: bytes
    signature: int
    worked: bool
    fatal: bool


class Knowledge(Tables):
    """True wherever the real game stands. A negative number in place of a place is an object."""

    def __init__(self) -> None:
        # The map
        self.ways: Index[int, tuple[int, str], None] = Index()
        """From each place: where to, and by what command."""
        self.walls: Index[int, str, int] = Index()
        """For each place and direction that led nowhere, the reply's signature."""
        self.openers: Table[tuple[int, str], Plan] = Table(shorter)
        """What was done in a place just before a way out of it first worked."""
        self.barred: Table[tuple[int, str], float] = Table(add)
        """How often a known way has failed, less half the times that it has worked since."""
        self.coordinates: Index[int, int, None] = Index()
        """For a room that stands for many, as a desert does: the addresses that walking changes."""
        self.lit: Table[int, bytes] = Table()
        """The rooms that have been seen, with their descriptions."""
        self.dark: Table[int, bytes] = Table()
        """The rooms that have been entered without a light, with what `look` said."""

        # Things
        self.sightings: Table[int, Sighting] = Table()
        self.scenery: Index[int, str, None] = Index()
        self.rooms_with: Index[str, int, None] = Index()
        """For what cannot be carried about, the rooms in which it has been named."""
        self.carried: Index[int, int, None] = Index()
        """For each object that has been in hand, the places to which it has been brought."""

        # What works
        self.actions: Index[int, int, Action] = Index(lambda new, old: new.rank < old.rank)
        self.seen: Table[object, None] = Table()
        """Every fact, place, reward and event that has come about."""
        self.values: Index[object, int, None] = Index()
        """The first few values of each cell: a counter's later ones are no news."""
        self.changes: Table[int, None] = Table()
        """The facts of the actions that did more than move a thing about."""
        self.useful: Table[object, None] = Table()
        """The stops that a recipe needs, or that worked after being refused."""
        self.lights: Table[int, None] = Table()
        """Facts that have ended darkness."""
        self.escapes: Table[int, None] = Table()
        """The places where a move has been survived when an idle turn would have killed."""
        self.gambles: Table[object, None] = Table()
        """The stops whose success is up to the dice."""
        self.scoring: Index[int, tuple[str, str], None] = Index()
        """By place, the templates that have brought points, each with its target."""
        self.rewards: Table[object, Reward] = Table()
        """By each mark that tells one from the others."""

        # What does not work yet
        self.heard: Index[int, object, None] = Index()
        """For each reply's signature, the first few things that have drawn it."""
        self.refusals: Index[int, str, Refusal] = Index(lambda new, old: new.cost < old.cost)
        self.receptive: Index[str, tuple[str, int], None] = Index()
        """For a thing, the two-object templates it has answered, with any refusal's signature."""
        self.answers: Index[object, int, None] = Index()
        """For a thing, the signatures of the first few replies that it has drawn."""
        self.replies: Index[int, tuple[str, bool], Reply] = Index()
        self.events: Index[int, bytes, str] = Index()
        """By place, the text of the first arrival and of some waits, and which it was."""

        # The text
        self.words: Index[int, str, None] = Index()
        self.quoted: Index[int, str, None] = Index()
        self.topics: Table[str, float] = Table(min)
        """Words and numbers to say or ask about, with their costs."""
        self.hinted: Table[str, str] = Table()
        """The story's own verbs that its text has used, each with its full spelling."""

        # What has been tried
        self.tried: Table[object, int] = Table(or_)
        """For a group of commands, a bit for each template that has been typed."""
        self.covered: Table[object, float] = Table(max)
        """For a thing in one state and place, the highest ceiling of any visit."""
        self.visited: Table[tuple[int, int], int] = Table(or_)
        """For a place and a lineage, the facts that have held at any visit."""
        self.met: Table[object, int] = Table(or_)
        self.always: Table[object, int] = Table(and_)
        """For what is tried again and again: the facts that held in any try, and in every one."""
        self.counts: Table[object, int] = Table(add)
        """Visits, tries, and tries that showed nothing."""

        # The caller's part
        self.ideas: Index[int, tuple[str, ...], None] = Index()
        """By place, or under 0 for anywhere."""
        self.idea_records: Table[Idea, IdeaRecord] = Table(more_telling)
        self.wordings: Table[str, str] = Table()
        """For a command that the parser turns down, one that it takes."""
        self.taught: Table[object, None] = Table()
        """The stops of ideas and experiments that changed something."""

    def once(self, key: object) -> bool:
        """Whether this is the first time of asking."""
        if key in self.tried:
            return False
        self.tried.put(key, 0)
        return True

    def whereabouts(self, place: int, memory: bytes | memoryview) -> bytes:
        """Where the player is within a room that stands for many; empty in any other."""
        return bytes(memory[address] for address in self.coordinates.row(place))

    def is_rare(self, signature: int) -> bool:
        return len(self.heard.get(signature, ())) < COMMON

    def is_backdrop(self, word: str) -> bool:
        """Whether a word names something in room after room, as "floor" does."""
        return len(self.rooms_with.get(word, ())) >= max(3, len(self.lit) / 4)

    def open_refusals(self, home: int) -> Iterator[Refusal]:
        """Those of a place or an object whose words still look written for the occasion."""
        row = self.refusals.row(home).values()
        return (r for r in row if (r.firm or self.is_rare(r.signature)) and not self._is_got(r))

    def _is_got(self, refusal: Refusal) -> bool:
        """Whether it is a firm refusal to take something that has been taken since."""
        candidate = refusal.candidate
        return (
            refusal.firm and candidate.verb == "take {0}" and candidate.target.obj in self.carried
        )

    def refusals_among(self, place: int, things: Iterable[Thing]) -> list[Refusal]:
        """The open refusals of a place and of its things, if all that they name is at hand."""
        homes = [place, *(-thing.obj for thing in things if thing.obj)]
        phrases = {"", "me", *(thing.phrase for thing in things)}
        return [
            refusal
            for home in homes
            if home in self.refusals
            for refusal in self.open_refusals(home)
            if refusal.candidate.target.phrase in phrases
            and (refusal.candidate.tool.phrase in phrases or not refusal.candidate.tool.obj)
        ]
