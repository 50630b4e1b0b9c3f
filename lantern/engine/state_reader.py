"""Finding where any story keeps its player and its room, and reading them beside the score.

The method is experiment: in a fork, change one global variable and see whether the reply to
`inventory` changes with it. Jericho's own tables are used where it has them.
"""

import re
from collections import Counter
from functools import partial

from lantern.common.game_commands import MAX_CHARACTERS
from lantern.engine.emulator import Emulator
from lantern.engine.forks import in_fork
from lantern.engine.probes import ask, is_understood, variables_holding
from lantern.engine.rooms import RoomAddress
from lantern.engine.score import ScoreReader
from lantern.engine.zmachine import GLOBAL_COUNT

_ATTEMPTS_AT_A_PROMPT = 8
_PLAYER_NAMES = re.compile(r"\(self object\)|yourself|you|cretin|protagonist|adventurer|player")


class StateReader:
    """Reads the present score, player and room of one emulator."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator, self._story = emulator, emulator.story
        self.scoring = ScoreReader(emulator)
        self._room_address = RoomAddress(emulator)
        self._player_variable: int | None = None
        self._first_player = self._container = 0
        self.longest_command = MAX_CHARACTERS
        self.usual_prompt = 0
        """The prompt at which the story reads ordinary commands, or 0 until that is known."""
        self._attempts: Counter[int] = Counter()
        self._calibrate()

    def update(self, ending: str | None = None) -> None:
        """Update after a move. A story that opens with a question can only be read later."""
        self.scoring.update(ending)
        if ending is None:
            self._calibrate()

    @property
    def max_score(self) -> int | None:
        return self.scoring.maximum

    def score(self) -> int | None:
        return self.scoring.read()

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
        player = self.player()
        if not player:
            return self._room_address.read()
        room = story.parent(player)
        for _ in range(8):
            outer = story.parent(room)
            if not room or not outer or outer == self._container:
                break
            room = outer
        return room

    def _calibrate(self) -> None:
        emulator = self._emulator
        if (self.usual_prompt and self.player()) or self._room_address.address:
            return
        prompt = emulator.prompt
        self._attempts[prompt] += 1
        if self._attempts[prompt] <= _ATTEMPTS_AT_A_PROMPT:
            takes_commands = not emulator.awaiting_key and is_understood(emulator, "inventory")
            self.usual_prompt = prompt if takes_commands else self.usual_prompt
            self._player_variable, self._first_player = self._find_player(takes_commands)
            self._container = self._find_container()
            limit = 0 if emulator.awaiting_key else in_fork(emulator.longest_line, 0)
            self.longest_command = min(limit, MAX_CHARACTERS) if limit >= 20 else MAX_CHARACTERS
        if not (self.player() or emulator.awaiting_key or self._story.version <= 3):
            self._room_address.update()

    def _find_container(self) -> int:
        """The object that holds all the rooms in an Infocom story, or 0 if there is none."""
        top = self._story.ancestors(self._first_player)[-2:]
        crowded = len(top) == 2 and len(self._story.children(top[1])) > 12
        return top[1] if crowded and self._is_rooms_object(top[1]) else 0

    def _find_player(self, takes_commands: bool) -> tuple[int | None, int]:
        story, emulator = self._story, self._emulator
        if emulator.known:
            suspects = [emulator.known_player()]
        else:
            named = {story.variable(variable) for variable in range(GLOBAL_COUNT)}
            suspects = [obj for obj in story.objects if obj in named and story.parent(obj)]
            if story.version <= 3:
                suspects = [obj for obj in suspects if story.variable(0) in story.ancestors(obj)]
            suspects.sort(key=lambda obj: not _PLAYER_NAMES.fullmatch(story.name(obj)))
        usual = ask(emulator, "inventory").text if takes_commands else ""
        for obj in suspects if takes_commands else ():
            ask_with = partial(ask, emulator, "inventory", value=story.parent(obj))
            for variable in variables_holding(story, obj):
                if ask_with(variable).text not in (usual, ""):
                    # Infocom's variable also names whoever is obeying an order.
                    return variable if story.from_inform_6 else None, obj
        sure = suspects and (emulator.known or _PLAYER_NAMES.fullmatch(story.name(suspects[0])))
        return None, suspects[0] if sure else 0

    def _is_rooms_object(self, obj: int) -> bool:
        name = self._story.name(obj).lower()
        return not self._story.from_inform_6 and (
            not name or name not in ask(self._emulator, "look").text.lower()[:60]
        )
