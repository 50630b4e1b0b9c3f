"""What the engine reports. Importing this loads no emulator."""

from dataclasses import dataclass

DARKNESS = "Darkness"
UNKNOWN = "Unknown"


class HaltedError(Exception):
    """The story did something illegal, and the emulator cannot go on."""


@dataclass(frozen=True)
class GameTurn:
    """The game after one command, or at its opening."""

    text: str
    score: int | None
    room: int | None
    """The room's object. None in the dark, where a player could not tell."""
    room_name: str
    relocated: bool
    """The command took the player to another room, lit or not."""
    dark: bool
    died: bool
    game_over: bool
    awaiting_key: bool
    typed: tuple[str, ...]
    """The lines that the emulator was given, key presses included."""
    won: bool = False
    held: frozenset[int] = frozenset()
    """The objects that the player has, those inside others included."""
    in_menu: bool = False
    menu_entries: tuple[str, ...] = ()
    repeated_points: int = 0
    """How many of the points just won were for something that had already been paid for."""
    max_score: int | None = None
    score_note: str = ""
    """Why `score` is not what Jericho reads, or not what the story states, if that is so."""


@dataclass(frozen=True)
class Scene:
    """The replies that `look` and `inventory` would get."""

    look: str
    inventory: str
