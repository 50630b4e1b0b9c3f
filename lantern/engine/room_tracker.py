"""Naming the room and judging its light, as a player would: by what the story shows."""

from collections.abc import Callable
from dataclasses import dataclass

from lantern.engine import replies
from lantern.engine.emulator import Emulator
from lantern.engine.probes import GIBBERISH
from lantern.engine.turn import DARKNESS, UNKNOWN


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
        """Once the game is over nothing can be asked, so only a room seen before is named."""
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
