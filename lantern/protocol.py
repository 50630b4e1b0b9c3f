"""What the tools answer: the structured content that server and agent share.

A fact that cannot be read from a story is None, never 0. In the dark `loc_id` is None, because
the player cannot know which room it is.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Lookahead = Literal["none", "peek", "search"]


class Record(BaseModel):
    """Immutable data that is sent between processes or stored in a file."""

    model_config = ConfigDict(frozen=True)


class Move(Record):
    """The result of `play_action`, `peek_action` (as if played) or `new_game` (the opening)."""

    action: str
    text: str
    score: int | None
    score_change: int = 0
    moves: int
    loc_id: int | None
    location: str
    moved: bool = False
    new_room: bool = False
    failed: bool = False
    """The reply reads like a refusal, and nothing moved or scored."""
    died: bool = False
    """The player died. Some games go on after a death, so check `game_over` too."""
    won: bool = False
    game_over: bool = False
    awaiting_key: bool = False
    """The game is paused, and will take the next command as a key press."""
    in_menu: bool = False
    """A menu is open. `menu 2` chooses an entry and `menu q` presses a key; any other command
    closes the menu first, unless it cannot be closed, and then `awaiting_key` is true."""
    menu_entries: tuple[str, ...] = ()
    typed: tuple[str, ...] = ()
    """The lines to give `FrotzEnv.step` to repeat this move: the command, and any keys."""
    repeated_points: int = 0
    """The part of `score_change` that the story paid for something it had already paid for."""
    practice: bool = False
    """It was played in the practice copy, and cost no real move."""
    taken_back: bool = False
    """The move ended the practice game and was undone. `text`, `died` and `won` tell how."""

    @property
    def is_costly(self) -> bool:
        """Whether it costs a life or points, or ends the game and brings none."""
        return self.died or self.score_change < 0 or (self.game_over and not self.score_change)


class CommandOutcome(Record):
    """What a command did the last time it was played in a room, and how often it has been."""

    count: int
    moved: bool
    score_change: int
    failed: bool


class Status(Record):
    """The result of `status`."""

    game: str
    story_md5: str
    game_seed: int
    opening_keys: tuple[str, ...] = ()
    """Keys that the server pressed to get past a title page, as lines for `FrotzEnv.step`."""
    loc_id: int | None
    location: str
    description: str
    """What `look` would print, without the events of the turn that it would take."""
    clock: str = ""
    """The time of day, if the story's status line shows one."""
    dark: bool = False
    score: int | None
    max_score: int | None
    moves: int
    rooms_visited: int
    game_over: bool
    won: bool = False
    awaiting_key: bool = False
    in_menu: bool = False
    inventory: tuple[str, ...]
    visible_objects: tuple[str, ...]
    """Things named in the room's text, each as a word that the story's parser knows."""
    last_observation: str
    outcomes_here: dict[str, CommandOutcome]
    """What each command did in this room, keyed by the command's normalised form."""
    edges_here: dict[str, int]
    """For each normalised command that led out of this room, the `loc_id` that it led to."""
    untried_directions: tuple[str, ...]
    """Every direction that has not been tried here. Those in `untried_exits` come first."""
    untried_exits: tuple[str, ...] = ()
    """The ways out that the story has pointed to and the player has not tried, as commands."""
    suggested_interactions: tuple[str, ...] = ()
    """Harmless commands that work here. Empty at look-ahead `none`."""
    notes: tuple[str, ...] = ()
    lookahead: Lookahead
    read_code: bool = False
    """Whether the search may read the story's code."""
    simulated_commands: int
    score_note: str = ""
    """Why `score` is not what Jericho reads, or not what the story states, if that is so."""
    practice: bool = False
    """Whether this status describes the practice copy, and not the real game."""


class Walk(Record):
    """The result of `go_to`."""

    moves: tuple[Move, ...]
    stopped: str = ""
    """Why the walk ended before it reached the room. Empty if it arrived."""


class Effect(Record):
    """What one valid action would do."""

    action: str
    text: str
    score_change: int = 0
    repeated_points: int = 0
    """The part of `score_change` that would be for something already paid for."""
    moved: bool = False
    loc_id: int | None = None
    """Where the player would be."""
    new_room: bool = False
    died: bool = False
    game_over: bool = False
    gained: int = 0
    """How many things the player would pick up."""
    lost: int = 0
    """How many things would leave the player's hands."""
    destroyed: int = 0
    """How many things would leave the world."""
    changes: tuple[int, ...] = ()
    """Opaque ids of the facts that would become true; the same fact has the same id all game."""


class ValidActions(Record):
    """The result of `valid_actions`. `effects` runs parallel to `actions`."""

    actions: tuple[str, ...]
    effects: tuple[Effect, ...]
    partial: bool


class Exit(Record):
    """A way from one room to another, as walked."""

    command: str
    to: int
    one_way: bool = False
    """Each likely way back has been tried, and none led back."""


class Room(Record):
    """A room that the player has seen."""

    id: int
    name: str
    exits: tuple[Exit, ...] = ()
    untried: tuple[str, ...] = ()
    """The ways out that the story has pointed to and the player has not tried, as commands."""


class GameMap(Record):
    """The result of `get_map`. Rooms are in the order of their discovery."""

    rooms: tuple[Room, ...]
    here: int | None


class Inventory(Record):
    """The result of `inventory`."""

    text: str
    items: tuple[str, ...]


class Memory(Record):
    """The result of `memory`."""

    score: int | None
    moves: int
    location: str
    recent: tuple[Move, ...]
    """The latest moves, or the latest of those that match a search. The opening is move 0."""
    notes: tuple[str, ...]
    matches: int | None = None
    """How many moves match the search, if there was one."""


class KeptNotes(Record):
    """The result of `add_knowledge`, `edit_note` and `delete_note`: every note now kept."""

    added: bool
    notes: tuple[str, ...]
    dropped: str | None = None
    """The note that was replaced or deleted."""


class RouteStep(Record):
    """One move of a route, and where it leaves the player."""

    action: str
    score: int
    location: str
    new_room: bool = False


class Route(Record):
    """The result of `rehearse`: moves from the present position, verified in a fresh fork."""

    steps: tuple[RouteStep, ...]
    start_score: int
    score: int
    """The score after the last step."""
    new_rooms: int
    fatal: bool = False
    """The command given as `first` kills the player, or ends the game without a win."""
    stuck_at: tuple[str, ...] = ()
    """Obstacles that the search met and did not get past, as "Room: command -> reply"."""
    simulated_commands: int = 0
    """How many commands this call simulated."""
    timed_out: bool = False
    """The search ran into its time limit, so a repeat may give another route."""
    afterwards: tuple[RouteStep, ...] = ()
    """Harmless moves, also verified, to fill the moves that are left after the route."""
    crashed: bool = False
    """Every batch of the search crashed, so the search added nothing to this route."""
    left_out: tuple[str, ...] = ()
    """Rewards that the search reached and the route lacks, each with the reason."""
