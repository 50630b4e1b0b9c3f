"""The sentences that a story's parser accepts, read from its own grammar table.

Four layouts are in use: Infocom's fixed and compact ones, and Inform's versions 1 and 2. All
begin static memory with one pointer for each verb.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

from lantern.engine.zmachine import ZMachine


class Slot(Enum):
    """The kind of word that may fill a gap in a sentence pattern."""

    THING = "thing"
    HELD = "held"
    CREATURE = "creature"
    TOPIC = "topic"
    NUMBER = "number"


Token = Slot | tuple[str, ...]
"""A gap, or a preposition with its synonyms."""


@dataclass(frozen=True)
class Line:
    """One sentence pattern. Lines with the same `action` do the same thing."""

    verbs: tuple[str, ...]
    tokens: tuple[Token, ...]
    action: int
    meta: bool = False


@dataclass(frozen=True)
class Grammar:
    """A story's sentence patterns and words. `lines` is empty if its table cannot be read."""

    lines: tuple[Line, ...]
    words: frozenset[str]
    nouns: frozenset[str]
    from_inform: bool


_Parsed = Iterator[tuple[tuple[Token, ...], int]]
_Prepositions = dict[int, tuple[str, ...]]
_INFORM_SLOTS = {
    1: Slot.HELD,
    3: Slot.HELD,
    4: Slot.HELD,
    6: Slot.CREATURE,
    7: Slot.TOPIC,
    8: Slot.NUMBER,
    9: Slot.TOPIC,
}


def read_grammar(story: ZMachine) -> Grammar:
    """Read the grammar of a story from any of the compilers."""
    entries = [(word, data.ljust(3, b"\0")) for word, data in story.dictionary.values()]
    inform = _is_inform(entries)
    verbs: dict[int, list[str]] = {}
    prepositions: _Prepositions = {}
    meta: set[int] = set()
    for word, (flags, first, second, *_) in entries:
        if flags & (0x01 if inform else 0x40):
            number = 255 - (first if inform or flags & 3 == 1 else second)
            verbs.setdefault(number, []).append(word)
            if inform and flags & 2:
                meta.add(number)
        if flags & 0x08:
            number = first if not inform and flags & 3 == 0 else second
            prepositions[number] = (*prepositions.get(number, ()), word)

    if not inform and all(len(data) == 2 for _, data in story.dictionary.values()):
        prepositions = _preposition_table(story)

    count = (story.word(story.static) - story.static) // 2
    tables = [story.word(story.static + 2 * n) for n in range(count if count <= 256 else 0)]
    fits = [b - a - 8 * story.byte(a) in (1, 2) for a, b in pairwise(sorted(tables))]
    fixed = 2 * sum(fits) > len(fits)
    parse: Callable[[ZMachine, int, _Prepositions], _Parsed]
    if inform:
        parse = _inform_1 if fixed else _inform_2
    else:
        parse = _infocom_fixed if fixed else _infocom_compact
    lines = (
        Line(tuple(verbs[number]), tokens, action, number in meta)
        for number, table in enumerate(tables)
        if number in verbs
        for tokens, action in parse(story, table, prepositions)
        if all(tokens)
    )
    return Grammar(
        tuple(lines),
        frozenset(word for word, _ in entries),
        frozenset(word for word, data in entries if data[0] & 0x80),
        inform,
    )


def _is_inform(entries: list[tuple[str, bytes]]) -> bool:
    """Tell the compilers apart by bit 5, which marks Infocom's adjectives and Inform never sets."""
    return sum(1 for _, data in entries if data[0] & 0x20) * 50 < len(entries)


def _preposition_table(story: ZMachine) -> _Prepositions:
    """Find the table of prepositions that Infocom's later stories keep outside the dictionary."""
    marked = {at: word for at, (word, data) in story.dictionary.items() if data[0] & 0x08}
    for start in range(story.static, story.word(0x08)):
        rows = range(start + 2, start + 2 + 3 * story.word(start), 3)
        words = (story.word(row) in marked for row in rows[:8])
        if len(marked) <= 2 * len(rows) <= 4 * len(marked) and all(words):
            found: _Prepositions = {}
            for row in rows:
                number, entry = story.byte(row + 2), story.dictionary.get(story.word(row))
                found[number] = (*found.get(number, ()), *(entry[:1] if entry else ()))
            return found
    return {}


def _infocom_tokens(
    objects: int, words: list[int], wants: list[int], known: _Prepositions
) -> tuple[Token, ...]:
    tokens: list[Token] = []
    for word, want in list(zip(words, wants, strict=True))[:objects]:
        if word:
            tokens.append(known.get(word, ()))
        must_have, looks_in_room = want & 0x02, want & 0x30
        tokens.append(Slot.HELD if must_have or (want and not looks_in_room) else Slot.THING)
    return tuple(tokens)


def _infocom_fixed(story: ZMachine, at: int, known: _Prepositions) -> _Parsed:
    for line in range(at + 1, at + 1 + 8 * story.byte(at), 8):
        b = [story.byte(line + i) for i in range(8)]
        yield _infocom_tokens(b[0], b[1:3], b[5:7], known), b[7]


def _infocom_compact(story: ZMachine, at: int, known: _Prepositions) -> _Parsed:
    line = at + 1
    for _ in range(story.byte(at)):
        b = [story.byte(line + i) for i in range(7)]
        objects = min(b[0] >> 6, 2)
        words = [word | 0xC0 if word & 0x3F else 0 for word in (b[0], b[4])]
        yield _infocom_tokens(objects, words, [b[3], b[6]], known), b[1]
        line += (2, 4, 7)[objects]


def _inform_1(story: ZMachine, at: int, known: _Prepositions) -> _Parsed:
    for line in range(at + 1, at + 1 + 8 * story.byte(at), 8):
        gaps = story.byte(line)
        tokens: list[Token] = []
        for code in (story.byte(line + i) for i in range(1, 7)):
            if code >= 180:
                tokens.append(known.get(code, ()))
            elif gaps:
                gaps -= 1
                parsed_by_routine = 48 <= code < 80
                tokens.append(
                    Slot.TOPIC if parsed_by_routine else _INFORM_SLOTS.get(code, Slot.THING)
                )
        yield tuple(tokens), story.byte(line + 7)


def _inform_2(story: ZMachine, at: int, _: _Prepositions) -> _Parsed:
    lines, at = story.byte(at), at + 1
    for _line in range(lines):
        action, at = story.word(at) & 0x3FF, at + 2
        tokens: list[Token] = []
        while (head := story.byte(at)) != 15:
            kind, data, at = head & 15, story.word(at + 1), at + 3
            if not 1 <= kind <= 6 or len(tokens) > 32:
                return
            if kind != 2:
                tokens.append(_INFORM_SLOTS.get(data, Slot.THING) if kind == 1 else Slot.THING)
                continue
            word = (story.dictionary[data][0],) if data in story.dictionary else ()
            if head & 0x10 and tokens and isinstance(previous := tokens[-1], tuple):
                tokens[-1] = previous + word
            else:
                tokens.append(word)
        at += 1
        yield tuple(tokens), action
