"""Telling a story's replies apart, whichever things they name."""

import re
import zlib

from lantern.common.replies import not_understood
from lantern.engine.zmachine import ZMachine
from lantern.search.simulation.story_stats import StoryStats

_DULL = 4
"""After so many turns in which nothing happened, a reply is taken to mean just that."""
_WORD = re.compile(rb"[a-z]+")
_FIRST_LINE = re.compile(rb"\s*(?:[(\[][^\n]*[)\]]\s*\n\s*)*([^\n]{0,100})")


class ReplyClassifier:
    """Knows a reply by its first line."""

    def __init__(self, story: ZMachine) -> None:
        self.stats, self._word_length = StoryStats(), story.word_length
        self._name_words = frozenset(
            word
            for obj in story.objects
            for name in (story.name(obj).lower(), *story.synonyms.get(obj, ()))
            for word in _WORD.findall(name.encode())
        ) | {b"the", b"a", b"an", b"some", b"your", b"is", b"are"}
        self._signatures: dict[bytes, int] = {}

    def signature(self, text: bytes) -> int:
        """A number for a reply's first line, less its names of things.

        If that line holds only names, as a heading may, the text after it is used too.
        """
        signature = self._signatures.get(text)
        if signature is None:
            kept = self._without_names(first_line(text)) or self._without_names(text[:200])
            signature = self._signatures[text] = zlib.crc32(b" ".join(kept))
        return signature

    def _without_names(self, text: bytes) -> list[bytes]:
        names, length = self._name_words, self._word_length
        words = _WORD.findall(text.lower())
        return [word for word in words if word not in names and word[:length] not in names]

    def rejected(self, text: bytes) -> bool:
        """Whether the parser turned a command down, in the usual words or in this story's."""
        signature, rejections = self.signature(text), self.stats.rejections
        if signature not in rejections:
            rejections[signature] = not_understood(text[:200].decode("latin-1"))
        return rejections[signature]

    def is_dull(self, text: bytes) -> bool | None:
        """Whether a reply has nearly always meant that nothing happened; None if it is blank."""
        if not first_line(text):
            return None
        signature = self.signature(text)
        return signature != 0 and self.stats.dullness.get(signature, 0) >= _DULL

    def note_outcome(self, text: bytes, changed: bool) -> None:
        dullness, signature = self.stats.dullness, self.signature(text)
        dullness[signature] = dullness.get(signature, 0) + (-2 * _DULL if changed else 1)


def first_line(text: bytes) -> bytes:
    """The start of a reply, past any "(first taking the key)"."""
    found = _FIRST_LINE.match(text)
    return found[1] if found else b""
