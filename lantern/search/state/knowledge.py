"""What rehearsal has found out about a game. Each batch adds to a copy, and sends back its news."""

from collections import Counter
from enum import Enum
from operator import add
from typing import NamedTuple

from lantern.search.actions.candidates import Candidate
from lantern.search.simulation.delta_tables import Index, Table, Tables
from lantern.search.state.plans import Plan, Stop, in_common, shorter
from lantern.search.state.progress import Progress as Progress  # released under this name
from lantern.search.state.progress import Tour as Tour

COMMON = 3
"""A reply that this many things have drawn was not written for any one of them."""
STOCK = 5
"""And one that so many have drawn is not even for the several parts of one thing."""
WORKED, REJECTED = -1, -2
"""In place of a reply's signature."""


class Kind(Enum):
    """What sort of change a deed makes."""

    POINTS = "points"
    TAKE = "take"
    CHANGE = "change"
    TRADE = "trade"
    PLACE = "place"
    UNDO = "undo"
    HARM = "harm"


class Deed(NamedTuple):
    """A command that has changed the world."""

    stop: Stop
    kind: Kind
    verb: str
    needs: tuple[str, ...]
    """The things that it names."""
    home: int

    @property
    def rank(self) -> tuple[int, bool, int, int]:
        """Of two deeds with one effect: the one that scores, spoils nothing, and is the plainer."""
        return -self.stop.gain, self.kind is Kind.TRADE, len(self.needs), len(self.verb)


class Lead(NamedTuple):
    """A command that did nothing, but got a reply written for it: it may work another time."""

    candidate: Candidate
    signature: int
    weight: float
    reply: str
    chancy: bool = False
    """Dice had a part in it, as in a blow that missed."""


class Sighting(NamedTuple):
    """Where an object was first seen, and what the parser calls it."""

    place: int
    phrase: str
    at_start: bool
    """The player had it before any command."""
    after: str = ""
    """The command that brought it to light, unless that was a walk."""


class Remark(NamedTuple):
    """A reply that is not a stock one, kept for a reader."""

    command: str
    text: bytes
    signature: int
    worked: bool
    fatal: bool


class Knowledge(Tables):
    """True wherever the real game stands. A negative number in place of a place is an object."""

    def __init__(self) -> None:
        self.ways: Index[int, tuple[int, str], None] = Index()
        """From each place: where to, and by what command."""
        self.openers: Table[tuple[int, str], Plan] = Table(shorter)
        """What was done in a place just before a way out of it first worked."""
        self.barred: Table[tuple[int, str], float] = Table(add)
        """How often a known way has failed, less half the times that it has worked since."""
        self.needs: Table[tuple[int, str], Plan] = Table(in_common)
        """For a way that has failed, what had been done every time that it worked."""
        self.lit: Table[int, None] = Table()
        self.visits: Table[int, int] = Table(add)
        self.deeds: Index[int, int, Deed] = Index(lambda new, old: new.rank < old.rank)
        self.facts: Table[object, None] = Table()
        """Everything that has been seen to become true."""
        self.values: Index[object, int, None] = Index()
        """The first few values of each cell: a counter's later ones are no news."""
        self.useful: Table[object, None] = Table()
        """The stops that some recipe needs."""
        self.swept: Table[object, float] = Table(max)
        """For each group of commands, the cost up to which they have been tried."""
        self.heard: Index[int, object, None] = Index()
        """For each reply's signature, the first few things that have drawn it."""
        self.idle_replies: Table[int, int] = Table(add)
        """For each reply's signature, how often it has come with no change."""
        self.leads: Index[int, str, Lead] = Index()
        self.gestures: Index[int, str, int] = Index()
        """By place, commands that were not refused and moved nothing, to their signatures."""
        self.retries: Table[tuple[int, str], int] = Table(add)
        self.keen: Index[str, tuple[str, int], None] = Index()
        """For a thing, the two-object templates it has answered, with any refusal's signature."""
        self.read: Table[int, None] = Table()
        """Hashes of the texts that have been mined for words."""
        self.words: Index[int, str, None] = Index()
        self.quoted: Index[int, str, None] = Index()
        self.topics: Table[str, float] = Table(min)
        """Words and numbers to say or ask about, with their costs."""
        self.lights: Table[int, None] = Table()
        """Facts that have ended darkness."""
        self.sinks: Table[int, None] = Table()
        """Places where bringing something has earned points."""
        self.winning: Table[str, None] = Table()
        """One-object templates that have brought points."""
        self.hinted: Table[str, None] = Table()
        """The story's own verbs that its text has used."""
        self.watched: Index[int, int, None] = Index()
        """For each place, the variables that its code and its things' code ask about."""
        self.readings: Index[int, object, None] = Index()
        """The first few values of each watched variable."""
        self.settings: Index[object, frozenset[int], None] = Index()
        """For a variable and a value, what else had been altered each time that it came about."""
        self.in_vain: Table[object, int] = Table(add)
        """How often a template, or a command in a place, has shown nothing new."""
        self.typed: Table[int, None] = Table()
        """Hashes of the commands tried, each with the state that its things were in."""
        self.answers: Index[int, int, None] = Index()
        """For a thing in one state, the signatures of the first few replies that it has drawn."""
        self.changes: Table[int, None] = Table()
        """The facts of deeds that did more than move a thing about."""
        self.most_changes: Table[object, int] = Table(max)
        """For each deed, the most other changes nearby that it has been done on top of."""
        self.asked_for: Table[str, None] = Table()
        """The nouns in refusals."""
        self.tool_replies: Index[str, str, int] = Index(
            lambda new, old: new != old and (new == WORKED or old == REJECTED)
        )
        """For each two-object template, how it first answered each tool, or WORKED."""
        self.gambles: Table[object, None] = Table()
        """The stops that are blows struck, or the like, whose success is up to the dice."""
        self.milestones: Table[object, None] = Table()
        """The stops that scored, or that worked after being refused."""
        self.refusals: Index[int, str, int] = Index()
        """For each place and direction that led nowhere, the reply's signature."""
        self.brought: Index[int, int, None] = Index()
        """For each place, the objects that have been held during a visit to it."""
        self.descriptions: Table[int, bytes] = Table()
        self.sightings: Table[int, Sighting] = Table()
        self.scenery: Index[int, str, None] = Index()
        self.named_in: Index[int, str, None] = Index()
        """By room, what has been named there and cannot be carried about."""
        self.carried: Table[int, None] = Table()
        """The objects that have ever been in hand."""
        self.remarks: Index[int, tuple[str, bool], Remark] = Index()
        self.ideas: Index[int, tuple[str, ...], None] = Index()
        """By place, the commands that experiments have tried there."""
        self.taught: Table[object, None] = Table()
        """The stops of experiments that changed something."""
        self._unfit: dict[str, set[str]] = {}

    def note_tool(self, template: str, tool: str, reply: int) -> None:
        if self.tool_replies.put(template, tool, reply):
            self._unfit.pop(template, None)

    def unfit_tools(self, template: str) -> set[str]:
        """What the parser rejects as a template's tool, and what draws the reply that most do."""
        if template not in self._unfit:
            replies = self.tool_replies.row(template)
            counts = Counter(reply for reply in replies.values() if reply != REJECTED)
            usual = {r for r, count in counts.items() if count >= max(4, 0.6 * counts.total())}
            unfit = (usual | {REJECTED}) - {WORKED}
            self._unfit[template] = {tool for tool, reply in replies.items() if reply in unfit}
        return self._unfit[template]

    def once(self, key: object) -> bool:
        """Whether this is the first time of asking."""
        if key in self.swept:
            return False
        self.swept.put(key, 0)
        return True
