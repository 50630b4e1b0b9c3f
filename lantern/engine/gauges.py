"""Finding where any story keeps its score, its player and its room.

The method is experiment: in a fork, change one global variable and see whether the reply to
`score` or `inventory` changes with it. Jericho's own tables are used where it has them.
"""

import re
from functools import partial

from lantern.common.game_commands import MAX_CHARACTERS
from lantern.engine import replies
from lantern.engine.emulator import Emulator
from lantern.engine.forks import in_fork
from lantern.engine.zmachine import GLOBAL_COUNT

_MARKER = 77
_PLAYER_NAMES = re.compile(r"\(self object\)|yourself|you|cretin|protagonist|adventurer|player")


class Gauges:
    """Reads the present score, player and room of one emulator."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._story = story = emulator.story
        self._score_variable: int | None = None
        if emulator.known:
            self.max_score = emulator.known_max_score() or None
        else:
            self.max_score = replies.maximum_in(self._ask("score")[0])
            self._score_variable = self._find_score()
        self._player_variable, self._first_player = self._find_player()
        # Infocom keeps all rooms inside one object, and compiles its stories without a signature.
        top = story.ancestors(self._first_player)[-2:]
        crowded = len(top) == 2 and len(story.children(top[1])) > 12
        self._container = top[1] if crowded and self._is_rooms_object(top[1]) else 0
        limit = 0 if emulator.awaiting_key else in_fork(emulator.longest_line, 0)
        self.longest_command = min(limit, MAX_CHARACTERS) if limit >= 20 else MAX_CHARACTERS

    @property
    def are_missing(self) -> bool:
        return self.score() is None or not self.player()

    def score(self) -> int | None:
        if self._emulator.known:
            return self._emulator.known_score()
        if self._score_variable is None:
            return None
        value = self._story.variable(self._score_variable)
        return value - 0x10000 if value & 0x8000 else value

    def player(self) -> int:
        """The player's object, or 0 if it was not found."""
        if self._player_variable is None:
            return self._first_player
        return self._story.variable(self._player_variable)

    def room(self) -> int:
        """The room's object, lit or not, or 0 if the player is nowhere."""
        story = self._story
        if story.version <= 3:
            return story.variable(0)
        room = story.parent(self.player())
        for _ in range(8):
            outer = story.parent(room)
            if not room or not outer or outer == self._container:
                break
            room = outer
        return room

    def _ask(self, command: str, variable: int | None = None, value: int = 0) -> tuple[str, str]:
        """The reply and status line that a command would get if a variable had another value."""

        def ask() -> tuple[str, str]:
            if variable is not None:
                at = self._story.globals + 2 * variable
                self._emulator.memory[at : at + 2] = value.to_bytes(2, "big")
            text = replies.readable(self._emulator.send(command))
            return text, self._emulator.status_line.decode("latin-1")

        return in_fork(ask, ("", ""))

    def _find_score(self) -> int | None:
        story = self._story
        if story.version <= 3 and not story.byte(1) & 2:
            return 1  # the standard's place for it, unless the status line shows the time
        for source, screen in enumerate(self._ask("score")):
            stated = replies.score_in(screen)
            for variable in self._variables_holding(stated) if stated is not None else ():
                if replies.score_in(self._ask("score", variable, _MARKER)[source]) == _MARKER:
                    return variable
        return None

    def _find_player(self) -> tuple[int | None, int]:
        story, emulator = self._story, self._emulator
        if emulator.known:
            suspects = [emulator.known_player()]
        else:
            named = {story.variable(variable) for variable in range(GLOBAL_COUNT)}
            suspects = [obj for obj in story.objects if obj in named and story.parent(obj)]
            if story.version <= 3:
                suspects = [obj for obj in suspects if story.variable(0) in story.ancestors(obj)]
            suspects.sort(key=lambda obj: not _PLAYER_NAMES.fullmatch(story.name(obj)))
        usual = self._ask("inventory")[0]
        for obj in suspects:
            ask = partial(self._ask, "inventory", value=story.parent(obj))
            for variable in self._variables_holding(obj):
                if ask(variable)[0] not in (usual, ""):
                    # Infocom's variable also names whoever is obeying an order.
                    return variable if story.from_inform_6 else None, obj
        sure = suspects and (emulator.known or _PLAYER_NAMES.fullmatch(story.name(suspects[0])))
        return None, suspects[0] if sure else 0

    def _variables_holding(self, value: int) -> list[int]:
        return [v for v in range(GLOBAL_COUNT) if self._story.variable(v) == value & 0xFFFF]

    def _is_rooms_object(self, obj: int) -> bool:
        name = self._story.name(obj).lower()
        return not self._story.from_inform_6 and (
            not name or name not in self._ask("look")[0].lower()[:60]
        )
