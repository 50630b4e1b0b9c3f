"""The window above a story's text, where it draws its status line and its menus.

Frotz hands over that window's characters in the order of their printing. With the cursor's moves
they can be put back where a player would see them.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

SPLIT, SELECT, ERASE, MOVE_CURSOR = 0x2A, 0x2B, 0x2D, 0x2F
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
    """Words that stand together, and where they begin."""

    column: int
    row: int
    text: str


class UpperWindow:
    """Rows of characters, kept from one turn to the next."""

    def __init__(self) -> None:
        self._rows: dict[int, str] = {}
        self._given_up: set[int] = set()
        self._fresh: set[int] = set()
        self._row = self._column = 1
        self._selected = False

    def draw(self, screen: bytes, ops: Sequence[WindowOp]) -> None:
        """Take in one turn. Rows drawn and at once given up, as for a quotation, last for it."""
        self._rows = {row: text for row, text in self._rows.items() if row not in self._given_up}
        self._given_up, self._fresh = set(), set()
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

    def _apply(self, op: WindowOp) -> None:
        if op.opcode == SPLIT:
            kept = {row for row in self._rows if row <= op.first or row in self._fresh}
            self._rows = {row: self._rows[row] for row in kept}
            self._given_up = {row for row in kept if row > op.first}
        elif op.opcode == SELECT:
            self._selected, self._row, self._column = op.first == 1, 1, 1
        elif op.opcode == MOVE_CURSOR and self._selected:
            self._row, self._column = op.first, min(max(op.second, 1), _WIDEST)
        elif op.opcode == ERASE and op.first:
            self._rows, self._row, self._column = {}, 1, 1
            if op.first == 0xFFFF:  # which also joins the two windows
                self._selected = False

    def _print(self, printed: bytes) -> None:
        if not self._selected:
            return
        for number, text in enumerate(printed.decode("latin-1").split("\n")):
            if number:
                self._row, self._column = self._row + 1, 1
            at = self._column - 1
            old = self._rows.get(self._row, "").ljust(at)
            self._rows[self._row] = old[:at] + text + old[at + len(text) :]
            self._given_up.discard(self._row)
            self._fresh.add(self._row)
            self._column += len(text)
