"""One game from its opening: the engine, and everything that is kept track of beside it."""

from dataclasses import replace
from functools import partial

from lantern.common.game_commands import MAX_CHARACTERS, tool_for
from lantern.common.game_map import RoomMap
from lantern.engine import replies
from lantern.engine.moves import as_move
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.engine.turn import Scene, Turn
from lantern.protocol import Inventory, Memory, Move, PlayedMove, Status
from lantern.search import jobs
from lantern.server.notebook import Notebook
from lantern.server.simulator import Simulator
from lantern.settings import Settings

RECENT_MOVES = 10
MAX_OUTCOMES = 60


class Playthrough:
    """Not safe for two threads at once, except for `close`."""

    is_practice = False

    def __init__(self, story: Story, settings: Settings) -> None:
        self.engine = Engine(story, settings.game_seed)
        self.settings = settings
        opening = self.engine.opening
        self.atlas = RoomMap(opening.room, opening.room_name, opening.text)
        self.notebook = Notebook()
        self.simulator = Simulator(self.engine, self.atlas, settings)
        self.latest = self._move("", None, opening, 0)
        self.played: list[Move] = []
        self._scene: Scene | None = None

    @property
    def moves(self) -> int:
        return len(self.played)

    def close(self) -> None:
        self.engine.close()

    def play(self, action: str) -> Move:
        if pointer := self._pointer_to_tool(action):
            return pointer
        before = self.engine.turn
        move = self._move(action, before, self.engine.play(action), self.moves + 1)
        self.latest, self._scene = move, None
        self.atlas.record(move)
        self.played.append(move)
        return move

    def play_with_status(self, action: str) -> PlayedMove:
        return PlayedMove(**dict(self.play(action)), status=self.status(suggest=False))

    def peek(self, action: str) -> Move:
        return self._pointer_to_tool(action) or self._move(
            action, self.engine.turn, self.simulator.peek(action), self.moves + 1
        )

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
            self._scene = Scene("", "") if self.engine.turn.game_over else self.engine.scene()
        return self._scene

    def _move(self, action: str, before: Turn | None, turn: Turn, number: int) -> Move:
        is_new = turn.room is not None and turn.room not in self.atlas.places
        move = as_move(turn, action, number, before, new_room=is_new)
        return move.model_copy(update={"practice": self.is_practice})
