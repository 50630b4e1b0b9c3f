"""Asking a story what it would say, perhaps with one variable changed. The game does not move."""

from typing import NamedTuple

from lantern.engine import replies
from lantern.engine.emulator import Emulator
from lantern.engine.forks import in_fork
from lantern.engine.zmachine import GLOBAL_COUNT, ZMachine

GIBBERISH = "qqzq"


class Screen(NamedTuple):
    """What one command would put before the player. Blank if it would break the emulator."""

    text: str = ""
    status_line: str = ""
    numbers_printed: int = 0
    """How many of the figures in `text` were worked out, and are not fixed words."""


def ask(emulator: Emulator, command: str, variable: int | None = None, value: int = 0) -> Screen:
    """The screen after a command, if a global variable had another value."""

    def attempt() -> Screen:
        if variable is not None:
            at = emulator.story.globals + 2 * variable
            emulator.memory[at : at + 2] = value.to_bytes(2, "big")
        numbers = emulator.watch_numbers()
        text = replies.readable(emulator.send_and_draw(command))
        return Screen(text, "\n".join(emulator.upper_window.lines()), len(numbers))

    return Screen() if emulator.halted else in_fork(attempt, Screen())


def is_understood(emulator: Emulator, command: str) -> bool:
    """False if gibberish gets the same reply, which happens while the story asks a question."""
    return ask(emulator, command).text not in ("", ask(emulator, GIBBERISH).text)


def variables_holding(story: ZMachine, value: int) -> list[int]:
    return [v for v in range(GLOBAL_COUNT) if story.variable(v) == value & 0xFFFF]
