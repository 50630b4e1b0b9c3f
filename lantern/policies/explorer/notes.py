"""What the text has told the explorer of each room and thing."""

from dataclasses import dataclass, field

from lantern.policies.explorer.agenda import AgendaItem

URGENT, TAKING, NAMED_EXIT = 30.0, 13.0, 10.0
"""The values of clearing the way, of picking something up, and of an exit in the text."""


@dataclass
class Notes:
    """What is known of one room."""

    exits: dict[str, float] = field(default_factory=dict)
    exits_are_listed: bool = False
    onward: str = ""
    """The way that the player was going on coming in."""
    ways_back: set[str] = field(default_factory=set)
    """The opposites of the ways that have led here."""
    retreats: int = 0
    """How often a way back has only shown this room again."""
    things: dict[str, float] = field(default_factory=dict)
    """Nouns, each with the interest of the thing that it may name."""
    loose: list[str] = field(default_factory=list)
    """Nouns for things that seem to be lying about."""
    absent: set[str] = field(default_factory=set)
    """Nouns that name nothing here."""
    tried: set[str] = field(default_factory=set)
    follow_ups: dict[str, AgendaItem] = field(default_factory=dict)
    barred: set[str] = field(default_factory=set)
    """Exits and other commands that something stood in the way of."""
    dark: set[str] = field(default_factory=set)
    locked: list[str] = field(default_factory=list)

    def notice(self, noun: str, interest: float) -> None:
        self.things[noun] = max(interest, self.things.get(noun, 0))

    def follow_up(self, value: float, command: str, reason: str) -> None:
        if command not in self.tried:
            self.follow_ups[command] = AgendaItem(value, command, reason)
