"""Typing one move's lines and keys into the real game, and keeping all that it prints."""

import re
from collections.abc import Callable, Iterable

from lantern.engine import replies, score_text
from lantern.engine.emulator import Emulator
from lantern.engine.forks import allow_cpu, in_fork
from lantern.engine.menu_choice import NAMED_KEYS, TIME_OUT

RETURN, SPACE = "", " "
MOST_KEYS = 8
_TIMER_SECONDS = 0.3
_BEGIN = r"(?:begin|start|play|new (?:game|story|session))\b"
_KEY_TO_BEGIN = re.compile(
    rf"(?im)(?:^|press |hit |type )[^\w\n]*(\w)(?:[^\w\n]{{2,}}|\W+(?:to|for)(?: a)? ){_BEGIN}"
    rf"|^[^\w\n]*{_BEGIN}[\w ]*?[^\w\n]{{2,}}(\w)[^\w\n]*$"
)


class Keyboard:
    """Types the lines and keys of one move, and collects the pages that they print.

    With `is_old` it types as Lantern 0.3.0 did, so that the saves and traces of that release
    replay exactly. That release sent a whole word at a pause, and skipped a prompt for a name.
    """

    def __init__(self, emulator: Emulator, status_rows: int = 0, is_old: bool = False) -> None:
        self.emulator, self._is_old = emulator, is_old
        self._status_rows = status_rows
        self.typed: list[str] = []
        self.pages: list[str] = []

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, self.pages))

    @property
    def page(self) -> str:
        """What the story printed after the latest line or key."""
        return self.pages[-1] if self.pages else ""

    def type(self, line: str) -> None:
        self.typed.append(line)
        self.read(self.emulator.send_and_draw(line))

    def read(self, printed: str) -> None:
        """Keep a page of text. At a pause it includes the upper window, less the status line."""
        emulator, lines = self.emulator, []
        if emulator.awaiting_key:
            lines = emulator.upper_window.lines()
        above = [line for line in lines if not score_text.in_status_line(line)]
        is_more = len(lines) > self._status_rows or replies.is_menu(b"", "".join(lines).encode())
        parts = ["\n".join(above) if is_more else "", replies.readable(printed)]
        self.pages.append("\n\n".join(filter(None, parts)))

    def type_or_go_on(self, command: str) -> None:
        """Type a command.

        At a pause, send only its first letter, or the key that it names. If the story ignores that
        key, send Space or let the pause time out.
        """
        if self.emulator.awaiting_key:
            key = NAMED_KEYS.get(command.lower(), command if self._is_old else command[:1])
            if len(command) > 1 and command.lower() not in NAMED_KEYS and self.reads_a_line():
                return self._spell(command)
            keys = [TIME_OUT, key] if command.lower() == "wait" else [key]
            command = next(filter(self.heeds, [*keys, SPACE, TIME_OUT]), key)
        elif command.lower() in ("", "wait") and self.heeds(TIME_OUT):
            command = TIME_OUT
        return self.type(command)

    def reads_a_line(self) -> bool:
        """Whether the story is reading a line, such as a name, by single keys that it echoes."""

        def echoes(letter: str) -> bool:
            emulator = self.emulator
            above = "".join(emulator.upper_window.lines()).lower().count(letter)
            printed = emulator.send_and_draw(letter).strip().lower()
            is_drawn = "".join(emulator.upper_window.lines()).lower().count(letter) == above + 1
            return emulator.awaiting_key and (printed == letter or (is_drawn and not printed))

        if self._is_old or not self.emulator.awaiting_key:
            return False
        return in_fork(lambda: all(map(echoes, "zv")), False)

    def _spell(self, line: str) -> None:
        for letter in line:
            if self.emulator.awaiting_key:
                self.type(letter)
                self.pages.pop()  # only the echo
        if self.emulator.awaiting_key:
            self.type(RETURN)

    def heeds(self, key: str) -> bool:
        """Whether a key would have any effect that can be seen."""
        if key == TIME_OUT and not self.emulator.is_timed:
            return False

        def attempt() -> bool:
            emulator = self.emulator
            if key == TIME_OUT:
                allow_cpu(_TIMER_SECONDS)  # a timer that never ends the wait would run for ever
            before = emulator.prompt, emulator.upper_window.lines()
            printed = emulator.send_and_draw(key).strip()
            return bool(printed) or (emulator.prompt, emulator.upper_window.lines()) != before

        return in_fork(attempt, False)

    def keys_until(self, keys: Iterable[str], outcome: Callable[[str], bool | None]) -> list[str]:
        """Press keys in a fork until `outcome(page)` is True or False.

        Returns the keys that were pressed if it was True, and otherwise an empty list.
        """

        def attempt() -> list[str]:
            pressed = []
            for key in keys:
                pressed.append(key)
                self.type(key)
                if (verdict := outcome(self.page)) is not None or self.emulator.halted:
                    return pressed if verdict else []
            return []

        return in_fork(attempt, [])

    def pass_title_pages(self) -> None:
        """Get past each title page with the key that it asks for, or else Return or Space."""
        emulator = self.emulator
        while len(self.typed) < MOST_KEYS and not emulator.halted:
            is_waiting = emulator.awaiting_key or replies.asks_for_return(self.page)
            if not is_waiting or self.reads_a_line():
                break
            named = [(a or b).lower() for a, b in _KEY_TO_BEGIN.findall(self.page)]
            spaces = [SPACE] if "SPACE" in self.page[-80:].upper() else []
            key = next(filter(self.heeds, [*named[:2], *spaces, RETURN, SPACE, TIME_OUT]), None)
            if key is None:
                break
            self.type(key)
