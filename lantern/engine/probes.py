"""Asking a story what it would say, perhaps with one variable changed. The game does not move."""

from typing import NamedTuple

from lantern.engine import replies
from lantern.engine.emulator import Emulator
from lantern.engine.forks import in_fork
from lantern.engine.zmachine import GLOBAL_COUNT, ZMachine

GIBBERISH = "qqzq"


class Screen(NamedTuple):
    """What one command would show the player. It is blank if the command breaks the emulator."""

    text: str = ""
    status_line: str = ""
    numbers_printed: int = 0
    """How many numbers in `text` the story computed, as opposed to printing them as fixed text."""


def ask(emulator: Emulator, command: str, variable: int | None = None, value: int = 0) -> Screen:
    """Try a command in a fork, after setting a global variable to `value` if one is given."""

    def attempt() -> Screen:
        if variable is not None:
            at = emulator.story.globals + 2 * variable
            emulator.memory[at : at + 2] = value.to_bytes(2, "big")
        numbers = emulator.watch_numbers()
        text = replies.readable(emulator.send_and_draw(command))
        return Screen(text, "\n".join(emulator.upper_window.lines()), len(numbers))

    return Screen() if emulator.halted else in_fork(attempt, Screen())


def is_understood(emulator: Emulator, command: str) -> bool:
    """Whether the reply differs from the reply to nonsense. During a question it does not."""
    return ask(emulator, command).text not in ("", ask(emulator, GIBBERISH).text)


def variables_holding(story: ZMachine, value: int) -> list[int]:
    return [v for v in range(GLOBAL_COUNT) if story.variable(v) == value & 0xFFFF]
