"""Which room the player is in, what it is called, and whether it is lit.

The name and the light are judged as a player would judge them, from what the story shows.

Some stories have no player object to follow. In those, some word of memory decides what the status
line or `look` shows. It is found by experiment: in a fork, give a word the value that it has in
another room, and see whether that room is described.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from lantern.common.game_commands import DIRECTIONS
from lantern.engine import replies
from lantern.engine.emulator import Emulator
from lantern.engine.forks import in_fork
from lantern.engine.probes import GIBBERISH, ask, is_understood
from lantern.engine.turn import DARKNESS, UNKNOWN
from lantern.engine.zmachine import GLOBAL_COUNT

_NO_OBJECT = 0x8000
"""This bit is set in a room's number if the number is not that of an object."""
_MOST_SUSPECTS = 120
_MOST_SEARCHES = 5


@dataclass(frozen=True)
class RoomView:
    """The room as the player last saw it."""

    room: int
    name: str
    lit: bool
    in_status_line: bool = False
    is_sure: bool = True
    """False if the story was asking a question, and so would not describe the room."""


class RoomTracker:
    """Follows the real game from room to room. `ask` gives the reply that a command would get."""

    def __init__(self, emulator: Emulator, ask: Callable[[str], str]) -> None:
        self._emulator, self._ask = emulator, ask
        self._titles: dict[int, str] = {}
        self.view = RoomView(0, "", lit=False)

    def recall(self, room: int) -> None:
        """Update the view after the game has ended, when only a room seen earlier can be named."""
        if room in self._titles:
            self.view = RoomView(room, self._titles[room], lit=True)

    def look(self, room: int, text: str) -> None:
        """Update the view from a move's reply. If that is unclear, try `look` in a fork."""
        before = self.view
        name = self._titles.get(room) or self._emulator.story.name(room)
        status_line = self._emulator.status_line.decode("latin-1")
        if not replies.mentions_darkness(text):
            is_drawn = status_line and not self._emulator.awaiting_key
            renamed = before.in_status_line and is_drawn and before.name not in status_line
            if room == before.room and before.lit and before.is_sure and not renamed:
                return
            if name and name in map(replies.title_in, text.split("\n")):
                self._titles[room] = name
                self.view = RoomView(room, name, True, name in status_line)
                return
        self.view = self._look_again(room, name, status_line)

    def _look_again(self, room: int, name: str, status_line: str) -> RoomView:
        is_nowhere = self._emulator.awaiting_key and not room
        look = "" if is_nowhere else self._ask("look")
        if look and replies.title_in(look) != name and look == self._ask(GIBBERISH):
            look = ""
        above = [] if self._emulator.awaiting_key else self._emulator.upper_window.lines()
        title, shown = replies.title_in(look), replies.place_in(above)
        if replies.is_dark(look or shown, name):
            return RoomView(room, DARKNESS, lit=False)
        if title:
            name = name if name and title.startswith((f"{name},", f"{name} (")) else title
            self._titles[room] = name
        elif shown and room not in self._titles and not (name and name in shown):
            name = shown if room or look else ""
        elif not name and look:
            name = self._titles[room] = replies.name_from(look)
        is_shown = bool(name) and name in status_line
        return RoomView(room, name or UNKNOWN, True, is_shown, is_sure=bool(look) or is_shown)


class _Visit(NamedTuple):
    """How a room's description begins, and the memory just after it was given."""

    words: str
    ram: bytes


class RoomAddress:
    """Numbers the rooms by the word of memory that holds the player's position.

    Until that word has been found, rooms are numbered by their descriptions.
    """

    def __init__(self, emulator: Emulator) -> None:
        self._emulator, self._story = emulator, emulator.story
        self.address = 0
        self._flag = _NO_OBJECT
        self._numbers: dict[int, int] = {}
        """A room that was numbered before the word was found keeps its number."""
        self._visit: _Visit | None = None
        self._searches = 0

    def read(self) -> int:
        if not self.address:
            return _number_of(self._visit) if self._visit else 0
        value = self._story.word(self.address)
        return self._numbers.get(value, value | self._flag)

    def update(self) -> None:
        """Look for the word, at the real game's position."""
        if self.address or self._find_by_status_line() or not is_understood(self._emulator, "look"):
            return
        before, here = self._visit, in_fork(self._look, None)
        if here is None or (before and before.words == here.words):
            return
        self._visit, self._searches = here, self._searches + 1
        other = before or in_fork(partial(self._look_next_door, here), None)
        if other and self._searches <= _MOST_SEARCHES and self._find_by_description(here, other):
            self._flag = 0 if self._names_an_object(here) else _NO_OBJECT
            if before:
                value = int.from_bytes(before.ram[self.address : self.address + 2], "big")
                self._numbers[value] = _number_of(before)

    def _find_by_status_line(self) -> bool:
        """Look for a variable that holds the room, by changing it and watching the status line."""
        story, emulator = self._story, self._emulator
        shown = replies.place_in(emulator.upper_window.lines())
        if not shown:
            return False
        other = next((obj for obj in story.objects if story.name(obj) not in ("", shown)), 0)
        for variable in range(GLOBAL_COUNT):
            if story.name(story.variable(variable)) == shown:
                then = ask(emulator, "", variable, other).status_line
                if then and replies.place_in(then.split("\n")) != shown:
                    self.address, self._flag = story.globals + 2 * variable, 0
                    return True
        return False

    def _find_by_description(self, here: _Visit, other: _Visit) -> bool:
        changed = [at - 1 for at in range(65, len(here.ram)) if here.ram[at] != other.ram[at]]
        variables = range(self._story.globals, self._story.globals + 2 * GLOBAL_COUNT, 2)
        for at in sorted(changed, key=lambda at: at not in variables)[:_MOST_SUSPECTS]:
            then = in_fork(partial(self._look_with, at, other.ram[at : at + 2]), None)
            if then and then.words == other.words:
                self.address = at
                return True
        return False

    def _names_an_object(self, here: _Visit) -> bool:
        name = self._story.name(self._story.word(self.address))
        return len(name) > 2 and name.lower() in here.words.lower()

    # These run in forks.

    def _look(self) -> _Visit | None:
        text = replies.readable(self._emulator.send("look"))
        words = replies.title_in(text) or " ".join(text.split())[:80].partition(". ")[0]
        return _Visit(words, self._emulator.snapshot().ram) if words else None

    def _look_with(self, address: int, value: bytes) -> _Visit | None:
        self._emulator.memory[address : address + 2] = value
        return self._look()

    def _look_next_door(self, here: _Visit) -> _Visit | None:
        emulator = self._emulator
        start, prompt = emulator.snapshot(), emulator.prompt
        for direction in DIRECTIONS:
            emulator.send(direction)
            if not emulator.halted and emulator.prompt == prompt:
                there = self._look()
                if there and there.words != here.words and not replies.is_dark(there.words, ""):
                    return there
            emulator.restore(start)
        return None


def _number_of(visit: _Visit) -> int:
    return 0xC000 | zlib.crc32(visit.words.encode()) % 0x3FFF
