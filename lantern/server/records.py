"""What the tools for people answer about stories, saves, undo and hints, and how they refuse."""

from typing import Literal, get_args

from pydantic import AwareDatetime

from lantern.errors import LanternError
from lantern.protocol import Lookahead, Move, Record

RefusalKind = Literal[
    "game_over", "lookahead", "nothing_to_undo", "no_save", "name_taken", "no_story", "full"
]


class Refusal(LanternError):
    """An error worded for an MCP client. The web app picks its own wording by `kind`."""

    def __init__(self, kind: RefusalKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Conditions(Record):
    """Who has played a game, and the most help that any of them had."""

    players: tuple[str, ...]
    """`player` for a person in the web app, `client` for one over MCP, or a policy's name."""
    model: str | None = None
    lookahead: Lookahead
    read_code: bool = False

    def joined(self, later: "Conditions") -> "Conditions":
        return Conditions(
            players=tuple(dict.fromkeys([*self.players, *later.players])),
            model=later.model or self.model,
            lookahead=max(self.lookahead, later.lookahead, key=get_args(Lookahead).index),
            read_code=self.read_code or later.read_code,
        )


class SaveSummary(Record):
    """The result of `save_game`, and one save in `list_games`."""

    game: str
    name: str
    moves: int
    score: int | None
    location: str
    saved_at: AwareDatetime
    game_over: bool = False
    conditions: Conditions | None = None
    replaced: "SaveSummary | None" = None
    """The save of that name which `save_game` wrote over."""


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


class Resumed(Record):
    """The result of `restore_game` and `undo`: the position that the game has returned to."""

    game: str
    moves: int
    score: int | None
    location: str
    latest: Move
    """The last move that still stands, or the opening."""
    undone: tuple[str, ...] = ()
    """The commands that `undo` took back."""
    conditions: Conditions


class Setback(Record):
    """A higher score was in reach before this move than the search can find now."""

    move: int
    action: str
    score_before: int
    score_now: int
    moves_to_undo: int


class Hint(Record):
    """The result of `hint`. The fields that belong to a higher level are None."""

    level: int
    found: bool
    game_over: bool = False
    searching: bool = False
    """The search is still running, so asking again may give a better hint."""
    points: int = 0
    """What the next scoring move brings; 0 if the route leads only to a new room."""
    where: str | None = None
    what: str | None = None
    command: str | None = None
    setback: Setback | None = None
