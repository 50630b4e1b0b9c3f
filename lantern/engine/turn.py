"""What the engine reports. Importing this loads no emulator."""

from dataclasses import dataclass

from lantern.common.replies import is_refusal
from lantern.protocol import Move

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
    """The number of the room's object. It is None in the dark, where a player could not tell."""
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
    """The objects that the player has, including those inside others."""
    in_menu: bool = False
    menu_entries: tuple[str, ...] = ()
    repeated_points: int = 0
    """How many of the points just won were for something that had already been paid for."""
    max_score: int | None = None
    score_note: str = ""
    """Why `score` is not what Jericho reads, or not what the story states, if that is so."""


@dataclass(frozen=True)
class Scene:
    """The replies that `look` and `inventory` would get, and the status line's time of day."""

    look: str
    inventory: str
    clock: str = ""


def as_move(
    turn: GameTurn, action: str, number: int, before: GameTurn | None, *, new_room: bool = False
) -> Move:
    """The move that led from `before` to `turn`. The opening has no `before`."""
    scores = (turn.score, before.score if before else None)
    change = 0 if scores[0] is None or scores[1] is None else scores[0] - scores[1]
    moved = before is not None and turn.relocated
    return Move(
        action=" ".join(action.split()),
        text=turn.text,
        score=turn.score,
        score_change=change,
        moves=number,
        loc_id=turn.room,
        location=turn.room_name,
        moved=moved,
        new_room=new_room,
        failed=before is not None and not (moved or change) and is_refusal(turn.text),
        died=turn.died,
        won=turn.won,
        game_over=turn.game_over,
        awaiting_key=turn.awaiting_key,
        in_menu=turn.in_menu,
        menu_entries=turn.menu_entries,
        typed=turn.typed,
        repeated_points=turn.repeated_points,
    )
