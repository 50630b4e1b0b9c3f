"""A story's code, split into routines and instructions (sections 4, 5 and 14 of the standard)."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from lantern.engine.zmachine import ZMachine

_ONE, _ZERO, _VAR, _EXT = 0x80, 0xB0, 0xE0, 0x100
_LONGEST_GAP = 6000
"""After this many bytes with no routine, assume that the code has ended and the strings begun."""


class Op(IntEnum):
    """The opcodes that readers of routines care about."""

    EQUAL = 1
    LESS = 2
    GREATER = 3
    INSIDE = 6
    HAS = 10
    STORE = 13
    PROPERTY = 17
    ZERO = _ONE
    CHILD = _ONE + 2
    PARENT = _ONE + 3
    JUMP = _ONE + 12


CALLS = frozenset({25, 26, _ONE + 8, _ONE + 15, _VAR, _VAR + 12, _VAR + 25, _VAR + 26})
_VALID = frozenset({*range(1, 29), *range(_ONE, _ONE + 16), *range(_ZERO, _ZERO + 16)}) | {
    *range(_VAR, _EXT + 14)
}
_STORES = frozenset(
    {8, 9, *range(15, 26)}
    | {_ONE + n for n in (1, 2, 3, 4, 8, 14)}
    | {_VAR + n for n in (0, 7, 12, 22, 23, 24)}
    | {_EXT + n for n in (0, 1, 2, 3, 4, 9, 10, 12)}
)
_BRANCHES = frozenset(
    {*range(1, 8), 10, _ONE, _ONE + 1, _ONE + 2, _ZERO + 13, _ZERO + 15, _VAR + 23, _VAR + 31}
)
_PRINTS = frozenset({_ZERO + 2, _ZERO + 3})
_ENDS = frozenset({_ONE + 11, Op.JUMP, *(_ZERO + n for n in (0, 1, 3, 7, 8, 10))})
_SAVES = frozenset({_ZERO + 5, _ZERO + 6})


class Instruction(NamedTuple):
    """An opcode and its operands. A variable is stored as `~number`, which is always negative."""

    op: int
    operands: list[int]


def global_of(operand: int) -> int | None:
    """The number of the global variable that an operand is, if it is one."""
    return ~operand - 16 if ~operand >= 16 else None


def read_routines(story: ZMachine) -> dict[int, list[Instruction]]:
    """Every routine that can be made out, by its packed address."""
    scale = {3: 2, 4: 4, 5: 4, 8: 8}.get(story.version)
    if scale is None:
        return {}
    decoder, found = _Decoder(story), {}
    at = last = min(story.word(0x04), story.word(0x06) - 1)
    while at < min(len(story.memory), last + _LONGEST_GAP):
        at += -at % scale
        try:
            found[at // scale] = list(decoder.routine(at))
        except (IndexError, ValueError):
            at += scale
        else:
            at = last = decoder.at
    return found


class _Decoder:
    """Reads one instruction after another. Raises ValueError at bytes that are not code."""

    def __init__(self, story: ZMachine) -> None:
        self._code, self._version = bytes(story.memory), story.version
        self._stores = _STORES | ({_VAR + 4, _ZERO + 9} if story.version >= 5 else {_ONE + 15})
        self._stores |= _SAVES if story.version == 4 else set()
        self._branches = _BRANCHES | (_SAVES if story.version == 3 else set())
        self.at = self._locals = 0

    def routine(self, start: int) -> Iterator[Instruction]:
        """Yield a routine's instructions, up to the first return that no branch or jump skips."""
        code = self._code
        self._locals = code[start]
        if self._locals > 15:
            raise ValueError
        self.at = furthest = start + 1 + (2 * self._locals if self._version <= 4 else 0)
        while True:
            op, operands = instruction = self._instruction()
            self.at += op in self._stores
            leap = self._branch() if op in self._branches else 0
            if op == Op.JUMP:
                leap = (operands[0] ^ 0x8000) - 0x8000
            if self.at + leap - 2 < start:
                raise ValueError
            furthest = max(furthest, self.at + leap - 2)
            while op in _PRINTS:
                self.at += 2
                if code[self.at - 2] & 0x80:
                    break
            yield instruction
            if op in _ENDS and self.at > furthest:
                return

    def _instruction(self) -> Instruction:
        head = self._byte()
        if head < 0x80:
            op, kinds = head & 31, [1 + (head >> 6 & 1), 1 + (head >> 5 & 1)]
        elif head == 0xBE and self._version >= 5:
            op, kinds = _EXT + self._byte(), self._kinds()
        elif head < _ZERO:
            op, kinds = _ONE + (head & 15), [head >> 4 & 3]
        elif head < 0xC0:
            op, kinds = head, []
        else:
            op, kinds = head if head >= _VAR else head & 31, self._kinds()
            kinds += self._kinds() if op in (_VAR + 12, _VAR + 26) else []
        if op not in _VALID or (op < _ONE and len(kinds) < 2):
            raise ValueError
        return Instruction(op, [self._operand(kind) for kind in kinds])

    def _kinds(self) -> list[int]:
        byte = self._byte()
        return [kind for shift in (6, 4, 2, 0) if (kind := byte >> shift & 3) != 3]

    def _operand(self, kind: int) -> int:
        value = self._byte()
        if kind == 2 and self._locals < value < 16:
            raise ValueError
        return value << 8 | self._byte() if kind == 0 else value if kind == 1 else ~value

    def _branch(self) -> int:
        first = self._byte()
        if first & 0x40:
            return first & 0x3F
        return (((first & 0x3F) << 8 | self._byte()) ^ 0x2000) - 0x2000

    def _byte(self) -> int:
        self.at += 1
        return self._code[self.at - 1]
