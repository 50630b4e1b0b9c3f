"""One game from its opening: the engine, and everything that is kept track of beside it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from operator import eq

from lantern.common.game_commands import MAX_CHARACTERS, tool_for
from lantern.common.game_map import RoomMap
from lantern.engine import replies
from lantern.engine.jobs import final_scene
from lantern.engine.moves import as_move
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.engine.turn import GameTurn, Scene
from lantern.errors import LanternError
from lantern.protocol import Inventory, Memory, Move, Status
from lantern.search import jobs
from lantern.server.notebook import Notebook
from lantern.server.records import Conditions
from lantern.server.simulator import Simulator
from lantern.settings import Settings

RECENT_MOVES = 10
MAX_OUTCOMES = 60


class Playthrough:
    """Not safe for two threads at once, except for `close`."""

    is_practice = False

    def __init__(self, story: Story, settings: Settings, player: str = "client") -> None:
        self.engine, self.settings = Engine(story, settings.game_seed), settings
        self.opening = as_move(self.engine.opening, "", 0, None)
        self.played: list[Move] = []
        self.atlas = RoomMap.of(self.opening)
        self.notebook = Notebook()
        self.simulator = Simulator(self.engine, self.atlas, settings)
        self.player = player
        self.chosen_by: list[str] = []
        """For each move, who chose it: `player`, unless the caller knows better."""
        self.conditions = Conditions(
            players=(player,), lookahead=settings.lookahead, read_code=self.simulator.read_code
        )
        self._scene: Scene | None = None

    @property
    def moves(self) -> int:
        return len(self.played)

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(move.action for move in self.played)

    @property
    def latest(self) -> Move:
        return self.played[-1] if self.played else self.opening

    def close(self) -> None:
        self.engine.close()

    def play(self, action: str) -> Move:
        if pointer := self._pointer_to_tool(action):
            return pointer
        self.require_playable()
        before = self.engine.turn
        move = self._move(action, before, self.engine.play(action), self.moves + 1)
        self.played.append(move)
        self.chosen_by.append(self.player)
        self.atlas.record(move)
        self._scene = None
        return move

    def rewind(self, line: Sequence[str]) -> None:
        """Go back to the last position on this line. The notes stay, and what the search knows."""
        moves = len(list(takewhile(bool, map(eq, line, self.commands))))
        if moves == self.moves:
            return
        self.engine.rewind(moves)
        del self.played[moves:], self.chosen_by[moves:]
        self.atlas = self.simulator.atlas = RoomMap.of(self.opening, self.played)
        self._scene = None

    def require_playable(self) -> None:
        if self.latest.game_over:
            back = "undo to take back the last move, or " * (self.simulator.level == "search")
            raise LanternError(f"GAME OVER: the game has ended. Call {back}new_game to play again.")

    def peek(self, action: str) -> Move:
        if pointer := self._pointer_to_tool(action):
            return pointer
        self.require_playable()
        return self._move(action, self.engine.turn, self.simulator.peek(action), self.moves + 1)

    def status(self, suggest: bool = True) -> Status:
        engine, place, scene = self.engine, self.atlas.place, self._look()
        turn = engine.turn
        seen = scene.look.partition("\n")[2] if replies.title_in(scene.look) else scene.look
        return Status(
            game=engine.story.name,
            story_md5=engine.story.md5,
            game_seed=engine.seed,
            opening_keys=engine.opening.typed,
            loc_id=turn.room,
            location=turn.room_name,
            description=scene.look,
            dark=turn.dark,
            score=turn.score,
            max_score=engine.max_score,
            moves=self.moves,
            rooms_visited=len(self.atlas.places),
            game_over=turn.game_over,
            won=turn.won,
            awaiting_key=turn.awaiting_key,
            in_menu=turn.in_menu,
            inventory=self.inventory().items,
            visible_objects=() if turn.dark else tuple(engine.run(partial(jobs.nouns, seen))),
            last_observation=turn.text,
            outcomes_here=dict(list(place.outcomes.items())[-MAX_OUTCOMES:]),
            edges_here=dict(place.edges),
            untried_directions=tuple(place.untried()),
            suggested_interactions=self.simulator.suggestions() if suggest else (),
            notes=self.notebook.notes,
            lookahead=self.simulator.level,
            read_code=self.simulator.read_code,
            simulated_commands=self.simulator.simulated,
            score_note=turn.score_note,
            practice=self.is_practice,
        )

    def inventory(self) -> Inventory:
        text = self._look().inventory
        return Inventory(text=text, items=tuple(replies.items_in(text)))

    def memory(self, moves: int = RECENT_MOVES) -> Memory:
        return Memory(
            score=self.latest.score,
            moves=self.moves,
            location=self.latest.location,
            recent=tuple(self.played[-moves:]) if moves else (),
            notes=self.notebook.notes,
        )

    def _pointer_to_tool(self, action: str) -> Move | None:
        """The story's own `save` could write no file, so it is answered here, and costs no move."""
        tool = tool_for(action) if len(action) <= MAX_CHARACTERS else None
        if tool is None:
            return None
        level = self.simulator.level
        is_off = tool == "undo" and level != "search"
        cure = f"the undo tool is off at look-ahead {level}" if is_off else f"call the {tool} tool"
        text = f"That is not typed at the game, and no move was played: {cure}."
        turn = replace(self.engine.turn, text=text, relocated=False, died=False, typed=())
        return self._move(action, turn, turn, self.moves).model_copy(update={"failed": True})

    def _look(self) -> Scene:
        if self._scene is None:
            is_over = self.engine.turn.game_over
            self._scene = self.engine.run(final_scene) if is_over else self.engine.scene()
        return self._scene

    def _move(self, action: str, before: GameTurn, turn: GameTurn, number: int) -> Move:
        is_new = turn.room is not None and turn.room not in self.atlas.places
        move = as_move(turn, action, number, before, new_room=is_new)
        return move.model_copy(update={"practice": self.is_practice})
