"""The window above a story's text, where it draws its status line, menus and panels.

Frotz hands over that window's characters in the order of their printing. With the cursor's moves
they can be put back where a player would see them.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lantern.engine import score_text

SPLIT, SELECT, ERASE, ERASE_LINE, MOVE_CURSOR, PRINT_TABLE = 0x2A, 0x2B, 0x2D, 0x2E, 0x2F, 0x3E
"""The opcodes, by their places in Frotz's table."""
_WIDEST = 255
_RUN = re.compile(r"\S+(?: {1,2}\S+)*")


class WindowOp(NamedTuple):
    """A window opcode, and how much had been printed when it ran."""

    printed: int
    opcode: int
    first: int
    second: int


class Phrase(NamedTuple):
    """A run of words on one row, and the position at which it begins."""

    column: int
    row: int
    text: str


class UpperWindow:
    """Rows of characters, kept from one turn to the next."""

    def __init__(self) -> None:
        self._rows: dict[int, str] = {}
        self._given_up: set[int] = set()
        self._fresh: set[int] = set()
        self._row = self._column = self._margin = 1
        self._selected = False
        self._before: dict[int, str] = {}
        self._together: set[int] = set()
        """The rows that have been drawn since the upper window was selected."""
        self._with_status_line: set[int] = set()

    def draw(self, screen: str, ops: Sequence[WindowOp]) -> None:
        """Apply one turn's drawing. Temporary rows, such as a quotation, last for that turn."""
        self._rows = {row: text for row, text in self._rows.items() if row not in self._given_up}
        self._given_up, self._fresh = set(), set()
        self._before, self._with_status_line = dict(self._rows), set()
        start = 0
        for op in ops:
            self._print(screen[start : op.printed])
            self._apply(op)
            start = op.printed
        self._print(screen[start:])

    def phrases(self) -> list[Phrase]:
        """From the top left to the bottom right."""
        return [
            Phrase(run.start(), row, run[0])
            for row, text in sorted(self._rows.items())
            for run in _RUN.finditer(text)
        ]

    def lines(self) -> list[str]:
        """The rows that hold anything, with their padding squeezed."""
        rows = (_RUN.findall(text) for _, text in sorted(self._rows.items()))
        return ["   ".join(runs) for runs in rows if runs]

    @property
    def depth(self) -> int:
        """The number of the last row that holds anything but temporary text."""
        staying = self._rows.keys() - self._given_up
        return max((row for row in staying if self._rows[row].strip()), default=0)

    def panel(self, status_rows: int) -> str:
        """What the latest turn drew below the status line, except rows that only repeat with it."""
        lines = [
            "   ".join(_RUN.findall(text))
            for row, text in sorted(self._rows.items())
            if row > status_rows
            and row in self._fresh
            and not (
                row in self._with_status_line
                and (text == self._before.get(row) or score_text.in_status_line(text))
            )
        ]
        return "\n".join(filter(None, lines))

    def _apply(self, op: WindowOp) -> None:
        self._margin = self._column if op.opcode == PRINT_TABLE and op.first else 1
        if op.opcode == SPLIT:
            kept = {row for row in self._rows if row <= op.first or row in self._fresh}
            self._rows = {row: self._rows[row] for row in kept}
            self._given_up = {row for row in kept if row > op.first}
        elif op.opcode == SELECT:
            self._selected, self._row, self._column = op.first == 1, 1, 1
            self._together = set()
        elif op.opcode == ERASE_LINE and self._selected and self._row in self._rows:
            self._rows[self._row] = self._rows[self._row][: self._column - 1]
        elif op.opcode == MOVE_CURSOR and self._selected:
            self._row, self._column = op.first, min(max(op.second, 1), _WIDEST)
        elif op.opcode == ERASE and op.first:
            self._rows, self._row, self._column = {}, 1, 1
            if op.first == 0xFFFF:  # which also joins the two windows
                self._selected = False

    def _print(self, printed: str) -> None:
        if not (self._selected and printed):
            return
        for number, text in enumerate(printed.split("\n")):
            if number:
                self._row, self._column = self._row + 1, self._margin
            at = self._column - 1
            old = self._rows.get(self._row, "").ljust(at)
            self._rows[self._row] = old[:at] + text + old[at + len(text) :]
            self._given_up.discard(self._row)
            self._fresh.add(self._row)
            self._column += len(text)
            self._together.add(self._row)
        if 1 in self._together:
            self._with_status_line |= self._together
