"""What the tools for people answer: the library, saves, undo and hints."""

from pydantic import AwareDatetime

from lantern.protocol import Move, Record


class SaveSummary(Record):
    """The result of `save_game`, and one save in `list_games`."""

    game: str
    name: str
    moves: int
    score: int | None
    location: str
    saved_at: AwareDatetime
    game_over: bool = False


class ListedGame(Record):
    """One story. Its saves are newest first."""

    name: str
    title: str
    here: bool
    can_fetch: bool
    saves: tuple[SaveSummary, ...] = ()


class GameList(Record):
    """The result of `list_games`."""

    games: tuple[ListedGame, ...]


class Position(Record):
    """The result of `restore_game` and `undo`: where the game now stands."""

    game: str
    moves: int
    score: int | None
    location: str
    latest: Move
    """The last move that still stands, or the opening."""
    undone: tuple[str, ...] = ()
    """The commands that `undo` took back."""


class Setback(Record):
    """A higher score was in reach before this move than the search can find now."""

    move: int
    action: str
    score_before: int
    score_now: int
    moves_to_undo: int


class Hint(Record):
    """The result of `hint`. It holds nothing that belongs to a higher level."""

    level: int
    found: bool
    searching: bool = False
    """The search goes on, so asking again may bring more."""
    points: int = 0
    """What the next scoring move brings; 0 if the route leads only to a new room."""
    where: str | None = None
    what: str | None = None
    command: str | None = None
    setback: Setback | None = None
