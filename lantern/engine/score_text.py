"""Reading a score out of a story's words: a reply to `score`, a status line or an ending."""

import re
from typing import NamedTuple

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())}
_VALUES |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
_NUMBER_WORD = f"(?:{'|'.join(_VALUES)}|hundred|thousand)\\b"
_SPELT_OUT = re.compile(rf"\b{_NUMBER_WORD}(?:(?:[- ]| and ){_NUMBER_WORD})*")

_N = r"(?<![\d.])(-?\d{1,9})(?!\d|[.:]\d)"
_NO_COUNT = r"(?! ?(?:turns?|moves?|rooms?|locations?|minutes?)\b)"
_FILLER = (
    r"(?:is|was|would|will|be|of|now|currently|presently|so|thus|far|stands|at|a|total|grand|only"
    r"|just|exactly|mere|comes|to|in|this|that|game)"
)
_STATEMENT = re.compile(
    rf"\bscored?\b[ ,:=]*(?:{_FILLER}[ ,:]+){{0,6}}{_N}{_NO_COUNT}"
    rf"|{_N} (?:points?,? )?\(?(?:out of|of a (?:possible|total|maximum)|from a possible)\b"
    rf"(?![a-z ]{{0,25}}\d+ (?:turns|moves|rooms|locations)\b)"
    rf"|\b(?:have|has|earned|got|achieved|accumulated|amassed) (?:{_FILLER} ){{0,4}}{_N} points?\b"
    rf"|^\W*points ?[:=] ?{_N}"
)
_ANY_FIGURE = re.compile(
    rf"\b(?:scored?|have|earned|got)\b[^\d.]{{0,30}}?{_N}{_NO_COUNT}|{_N} (?:points?\b|%)"
)
_MAXIMUM = re.compile(
    r"^(?: ?/ ?|[^\d.]{0,40}?\b(?:out of|of|possible|maximum|max)\b[a-z ]{0,25}?)"
    rf"(\d{{1,9}})(?!\d){_NO_COUNT}"
)
_MAXIMUM_APART = re.compile(r"\b(?:maximum|highest|possible|perfect) score (?:[a-z]+ ){0,3}(\d+)")
_IN_STATUS_LINE = re.compile(r"(?:score|points|pts|\bsc?)\b ?[:=]? ?(-?\d{1,9})(?: of (\d+))?")
_PERCENTAGE = re.compile(r" ?(%|per ?cent)")


class Statement(NamedTuple):
    """A score as the story stated it. Inform gives a maximum of 0 if the author set none."""

    score: int
    maximum: int | None = None


def in_reply(text: str, loosely: bool = False) -> Statement | None:
    """Read the reply to `score`. `loosely` accepts more wordings, so the caller must check it."""
    text = _in_digits(text)
    found = _STATEMENT.search(text) or (_ANY_FIGURE.search(text) if loosely else None)
    return _statement(text, found) if found else None


def in_ending(text: str) -> Statement | None:
    """Read the final score from an ending. Only a sentence that mentions the score counts."""
    for sentence in reversed(re.split(r"(?<=[.!?*\]])\s+|\n\n", text[-2000:])):
        called_so = re.search(r"(?i)\bscored?\b", sentence)
        is_award = re.search(r"(?i)\bjust\b|\bbonus\b|\bfor \w+ing\b|^\W*you score \d", sentence)
        if called_so and not is_award and (stated := in_reply(sentence)):
            return stated
    return None


def in_status_line(text: str) -> Statement | None:
    """What a status line labels as the score. If it was drawn twice, the last counts."""
    found = _IN_STATUS_LINE.findall(_without_commas(text.lower()))
    return Statement(int(found[-1][0]), int(found[-1][1] or 0) or None) if found else None


def _statement(text: str, found: re.Match[str]) -> Statement:
    group = found.lastindex or 0
    score, rest = int(found[group]), text[found.end(group) :]
    if most := _MAXIMUM.search(rest) or _MAXIMUM_APART.search(text):
        return Statement(score, int(most[1]))
    return Statement(score, 100 if _PERCENTAGE.match(rest) else None)


def _in_digits(text: str) -> str:
    text = _without_commas(" ".join(text[:2000].lower().split()))
    text = _SPELT_OUT.sub(_digits, text)
    text = re.sub(r"\b(?:minus|negative) (?=\d)", "-", text)
    text = re.sub(r"(?:n't|\bnot)(?: yet)? (?:scored|earned) any points", " scored 0 points", text)
    return re.sub(r"\bno points\b|(?<=scored )nothing\b", "0 points", text)


def _without_commas(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)


def _digits(spelt: re.Match[str]) -> str:
    thousands, rest = 0, 0
    for word in re.findall(r"\w+", spelt[0]):
        if word == "thousand":
            thousands, rest = 1000 * (rest or 1), 0
        elif word == "hundred":
            rest = 100 * (rest or 1)
        else:
            rest += _VALUES.get(word, 0)
    return str(thousands + rest)
