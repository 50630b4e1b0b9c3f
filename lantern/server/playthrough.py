"""One game from its opening: the engine, the moves played, the map and the notes.

The practice copy is a second playthrough from the same position, in which moves are free.
"""

import re
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import takewhile
from operator import eq

from lantern.common.game_commands import MAX_CHARACTERS, is_fair, tool_for
from lantern.common.game_map import RoomMap
from lantern.common.names import find_named
from lantern.engine import replies
from lantern.engine.jobs import final_scene, peek_line
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.engine.turn import GameTurn, Scene, as_move
from lantern.errors import LanternError
from lantern.protocol import Inventory, KeptNotes, Memory, Move, Status, Walk
from lantern.search import jobs
from lantern.server.records import Conditions, Refusal
from lantern.server.simulator import Simulator
from lantern.settings import Settings

MAX_NOTES = 200
MAX_NOTE_CHARACTERS = 1000


RECENT_MOVES = 10
MAX_OUTCOMES = 60
_SHORT = {"northeast": "ne", "northwest": "nw", "southeast": "se", "southwest": "sw"}
"""Some old stories know only the short forms."""


class Notebook:
    """A list of notes. A note is changed or removed only when the player asks."""

    def __init__(self) -> None:
        self._notes: dict[str, str] = {}
        self._removed: set[str] = set()

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes.values())

    def add(self, fact: str) -> KeptNotes:
        """Keep a note, unless the same one is kept already."""
        note = _checked(fact)
        is_new = _key(note) not in self._notes
        if is_new and len(self._notes) >= MAX_NOTES:
            raise LanternError(f"There are {MAX_NOTES} notes already. Delete one with delete_note.")
        self._notes.setdefault(_key(note), note)
        return KeptNotes(added=is_new, notes=self.notes)

    def replace(self, words: str, fact: str | None) -> KeptNotes:
        """Rewrite the one note that contains `words`, or delete it if `fact` is None."""
        new = [] if fact is None else [_checked(fact)]
        old, notes = self._find(words), list(self.notes)
        place = notes.index(old)
        notes[place : place + 1] = new
        self._notes = {_key(note): note for note in notes}
        self._removed.add(_key(old))
        return KeptNotes(added=bool(new), notes=self.notes, dropped=old)

    def merge(self, notes: Iterable[str]) -> None:
        """Add the notes of a save, except those that the player has since changed or deleted."""
        for note in notes:
            if _key(note) not in self._removed:
                self._notes.setdefault(_key(note), note)

    def _find(self, words: str) -> str:
        wanted = _key(words)
        if wanted in self._notes:
            return self._notes[wanted]
        found = [note for key, note in self._notes.items() if wanted and wanted in key]
        if len(found) != 1:
            problem = f"{len(found)} notes contain" if found else "No note contains"
            raise LanternError(
                f"{problem} {words[:60]!r}. Send words from just one note; memory lists them."
            )
        return found[0]


def _checked(fact: str) -> str:
    if len(fact) > MAX_NOTE_CHARACTERS:
        raise LanternError(f"That note is too long. Keep it to {MAX_NOTE_CHARACTERS} characters.")
    if not re.search(r"\w", fact):
        raise LanternError("That note is empty. Give a fact, such as 'The key is in the attic'.")
    return " ".join(fact.split())


def _key(note: str) -> str:
    """Notes that differ only in letter case or punctuation are the same note."""
    return " ".join(word.strip(".,;:!?'\"") for word in note.casefold().split()).strip()


class Playthrough:
    """One game. Only one thread may use it at a time, though any thread may call `close`."""

    is_practice = False

    def __init__(
        self, story: Story, settings: Settings, player: str = "client", old_turns: int = 0
    ) -> None:
        self.engine, self.settings = Engine(story, settings.game_seed, old_turns), settings
        self.opening = as_move(self.engine.opening, "", 0, None)
        self.played: list[Move] = []
        self.atlas = RoomMap.of(self.opening)
        self.notebook = Notebook()
        self.simulator = Simulator(self.engine, self.atlas, settings)
        self.player = player
        self.chosen_by: list[str] = []
        """For each move, who chose it: `player`, unless the caller knows better."""
        self.goal = ""
        """The agent's latest goal, if it has played. It is kept in saves for the web app."""
        self.conditions = Conditions(
            players=(player,), lookahead=settings.lookahead, read_code=self.simulator.read_code
        )
        self._scene: Scene | None = None
        self._last_seen = self.engine.turn, Scene("", "")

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

    def go_to(self, room: str, max_moves: int) -> Walk:
        """Walk to a room on the map, and stop at the first move that does not go as expected."""
        self.require_playable()
        names = self.atlas.names()
        goal = find_named(room, names, "room")
        if goal == self.atlas.here:
            raise LanternError(f"You are in {names[goal]} already.")
        if not (steps := self.atlas.walk_to(goal)):
            raise LanternError(f"No way to {names[goal]} is known from here. Go by directions.")
        moves: list[Move] = []
        stopped = "It has used the moves that it was allowed."
        for command, expected in steps[:max_moves]:
            try:
                moves.append(move := self.play(_SHORT.get(command, command)))
            except LanternError as error:  # the moves before this one stand
                return Walk(moves=tuple(moves), stopped=str(error))
            if move.is_costly or move.game_over or move.awaiting_key or move.loc_id != expected:
                stopped = f"Something unexpected happened on the way to {names[expected]}."
                break
        return Walk(moves=tuple(moves), stopped="" if self.atlas.here == goal else stopped)

    def rewind(self, line: Sequence[str]) -> None:
        """Take back moves until the game is on this line. The notes, map and search are kept."""
        moves = len(list(takewhile(bool, map(eq, line, self.commands))))
        if moves == self.moves:
            return
        self.engine.rewind(moves)
        del self.played[moves:], self.chosen_by[moves:]
        known = self.atlas.as_map()
        self.atlas = self.simulator.atlas = RoomMap.of(self.opening, self.played)
        self.atlas.remember(known)
        self._scene = None

    def require_playable(self) -> None:
        if self.latest.game_over:
            undo = (
                "undo to take back the last move, or " if self.simulator.level == "search" else ""
            )
            raise Refusal(
                "game_over", f"GAME OVER: the game has ended. Call {undo}new_game to play again."
            )

    def preview(self, line: Sequence[str]) -> list[Move]:
        """What these commands would do, played in a copy. The caller counts them as simulated."""
        turns = [self.engine.turn, *self.engine.run(partial(peek_line, line))]
        steps = enumerate(zip(line, turns, turns[1:], strict=False), self.moves + 1)
        return [self._move(command, before, turn, n) for n, (command, before, turn) in steps]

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
            clock=scene.clock,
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
            untried_exits=tuple(place.leads()),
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

    def memory(self, moves: int = RECENT_MOVES, search: str = "") -> Memory:
        """The latest moves. With `search`, only those whose command or reply has all its words."""
        words, found = re.findall(r"\w+", search.casefold()), self.played
        if words:
            texts = ((m, f"{m.action} {m.text}".casefold()) for m in (self.opening, *self.played))
            found = [move for move, text in texts if all(word in text for word in words)]
        return Memory(
            score=self.latest.score,
            moves=self.moves,
            location=self.latest.location,
            recent=tuple(found[-moves:]) if moves else (),
            notes=self.notebook.notes,
            matches=len(found) if words else None,
        )

    def _pointer_to_tool(self, action: str) -> Move | None:
        """Answer a typed `save`, `restore` or `undo` with the name of the tool, at no cost."""
        tool = tool_for(action) if len(action) <= MAX_CHARACTERS else None
        if tool is None:
            return None
        level = self.simulator.level
        is_off = tool == "undo" and level != "search"
        cure = f"the undo tool is off at look-ahead {level}" if is_off else f"call the {tool} tool"
        text = f"That command is not sent to the game, so no move was played: {cure}."
        turn = replace(
            self.engine.turn, text=text, relocated=False, died=False, typed=(), repeated_points=0
        )
        return self._move(action, turn, turn, self.moves).model_copy(update={"failed": True})

    def _look(self) -> Scene:
        """The present scene. While the story asks a question, what still holds of the last one."""
        if self._scene is None:
            now, (then, seen) = self.engine.turn, self._last_seen
            scene = self.engine.run(final_scene) if now.game_over else self.engine.scene()
            if scene.look != scene.inventory or now.game_over:
                self._last_seen = now, scene
            else:  # both commands were taken for answers
                has_same = seen.inventory and now.held == then.held
                inventory = (seen if has_same else self.engine.run(final_scene)).inventory
                scene = Scene(seen.look if now.room == then.room else "", inventory, scene.clock)
            self._scene = scene
        return self._scene

    def _move(self, action: str, before: GameTurn, turn: GameTurn, number: int) -> Move:
        is_new = turn.room is not None and turn.room not in self.atlas.places
        move = as_move(turn, action, number, before, new_room=is_new)
        return move.model_copy(update={"practice": self.is_practice})


class PracticeCopy(Playthrough):
    """The practice copy. It shares the real game's notes, and its moves count as simulated."""

    is_practice = True

    def __init__(self, real: Playthrough) -> None:
        super().__init__(real.engine.story, real.settings, old_turns=real.engine.old_turns)
        for command in real.commands:
            self.engine.play(command)
        self._real, self.notebook = real, real.notebook
        self.played, self.chosen_by = list(real.played), list(real.chosen_by)
        self.atlas = self.simulator.atlas = deepcopy(real.atlas)
        self._shared: tuple[str, ...] = ()

    @property
    def line(self) -> tuple[str, ...]:
        """The commands from the real position to this one."""
        return self.commands[self._real.moves :]

    def play(self, action: str) -> Move:
        """A move that would end the game is answered, and then taken back."""
        if pointer := self._pointer_to_tool(action):
            return pointer
        self._real.simulator.simulated += 1
        ending = self._move(action, self.engine.turn, self.engine.peek(action), self.moves)
        if not ending.game_over:
            return super().play(action)
        if ending.won or ending.score_change > 0:
            self._share((*self.line, ending.action))
        here = self.latest.model_dump(include={"score", "loc_id", "location"})
        undone = {"moved": False, "new_room": False, "game_over": False, "score_change": 0}
        move = ending.model_copy(update={**here, **undone, "failed": True, "taken_back": True})
        self.atlas.record(move)
        return move

    def status(self, suggest: bool = True) -> Status:
        status = super().status(suggest)
        simulated = status.simulated_commands + self._real.simulator.simulated
        return status.model_copy(update={"simulated_commands": simulated})

    def share_line(self) -> None:
        """Give the moves played in the copy to the real game's search, which can build on them."""
        self._share(self.line)

    def follow(self, line: tuple[str, ...]) -> None:
        """Go to the end of an experiment's line. The map keeps the rooms that it has."""
        self.rewind((*self._real.commands, *line))
        for command in line[len(self.line) :]:
            super().play(command)
        self._shared = self.line

    def close(self) -> None:
        self._real.simulator.simulated += self.simulator.simulated
        self.simulator.simulated = 0
        super().close()

    def _share(self, line: tuple[str, ...]) -> None:
        fair = tuple(
            command for command in line if is_fair(command, awaiting_key=True, in_menu=True)
        )
        if fair and line != self._shared:
            self._real.simulator.take_line(fair)
        self._shared = line
