"""What a skill is: given a situation, it proposes commands, and it hears what they did.

Every command has a cost, and one that costs 1 more is about half as likely to be worth typing. A
skill proposes what it has not yet tried, up to the situation's ceiling.
"""

from collections.abc import Iterable, Iterator
from random import Random
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from lantern.search.actions.candidates import Candidate
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext
from lantern.search.state.knowledge import Action, Knowledge
from lantern.search.state.plans import Stop

if TYPE_CHECKING:
    from lantern.search.skills.tried import TriedCommands


class Situation(NamedTuple):
    """A position, as a skill sees it."""

    place: int
    dark: bool
    seat: int
    """What the player is in or on, or 0."""
    locale: object
    """The place, the seat, and where the player is within a room that stands for many."""
    things: list[Thing]
    held: list[Thing]
    due: list[Thing]
    """The things that have not yet been here, as they are now, under so high a ceiling."""
    facts: int
    """What holds, as bits: changes made, things held and near, and the place."""
    key_facts: int
    """Those that are likeliest to matter: things at hand, and changes that have been of use."""
    recent: tuple[Stop, ...]
    """What has just been done here."""
    is_news: bool
    """Some of that has never been followed up."""
    text: str
    """The latest reply."""
    ceiling: float


class Proposal(NamedTuple):
    """Commands to try one by one, after any `steps` have been played in order."""

    tries: Iterable[Candidate] = ()
    steps: Iterable[Candidate] = ()
    """A generator can look at the sandbox to decide whether to go on."""
    may_move: bool = False
    """The steps go on even if one leads to another place."""


class Result(NamedTuple):
    """What a command did."""

    candidate: Candidate
    text: bytes
    signature: int
    is_telling: bool = False
    """Its reply or its effect is new."""
    action: Action | None = None
    value: float = 0


class Skill:
    """Made afresh for each batch, so whatever it must remember goes into the knowledge."""

    name: ClassVar[str]

    def __init__(
        self, context: SearchContext, known: Knowledge, tried: "TriedCommands", rng: Random
    ) -> None:
        self.context, self.sandbox, self.catalog = context, context.sandbox, context.catalog
        self.known, self.tried, self.rng = known, tried, rng

    def propose(self, at: Situation) -> Iterator[Proposal]:
        raise NotImplementedError

    def react(self, at: Situation, result: Result) -> Iterable[Proposal]:
        """What to try at once on hearing a telling result, of any skill's command."""
        return ()
