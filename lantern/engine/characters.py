"""Putting back the characters beyond Latin-1, for each of which Frotz prints a question mark."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from lantern.engine.story import LENGTH_UNIT
from lantern.engine.zmachine import ZMachine

PRINT_OPCODES = (
    ("op0_opcodes", 0x02, "address"),
    ("op0_opcodes", 0x03, "address"),
    ("op1_opcodes", 0x07, "address"),
    ("op1_opcodes", 0x0A, "object"),
    ("op1_opcodes", 0x0D, "packed address"),
    ("var_opcodes", 0x25, "zscii"),
    ("ext_opcodes", 0x0B, "unicode"),
)
"""For each opcode that prints: Frotz's table of opcodes, the index in that table, and what the
operand holds. An opcode in op0 has no operand, and its text follows it in the code.
"""
_FIRST_EXTRA = 155
_USUAL_EXTRAS = "äöüÄÖÜß»«ëïÿËÏáéíóúýÁÉÍÓÚÝàèìòùÀÈÌÒÙâêîôûÂÊÎÔÛåÅøØãñõÃÑÕæÆçÇþðÞÐ£œŒ¡¿"
_LONGEST_TEXT = 8192


class UnicodeText(ZMachine):
    """Reads a story's strings with all their characters (section 3.8 of the standard)."""

    def mend(self, screen: str, prints: Sequence[tuple[str, int]]) -> str:
        """Replace the question marks that Frotz printed with the characters that they stand for.

        The screen is returned unchanged if they cannot all be matched to what the story printed.
        """
        if "?" not in screen:
            return screen
        marks = [mark for kind, operand in prints for mark in self._marks(kind, operand)]
        if len(marks) != screen.count("?"):
            return screen
        marks = [mark if mark.isprintable() else " " for mark in marks]
        return "".join(map("".join, zip(screen.split("?"), [*marks, ""], strict=True)))

    def accented_words(self) -> tuple[str, ...]:
        """The accented words in the story's dictionary, which may hold only the start of each."""
        words = (word.translate(self._extras) for word, _ in self.dictionary.values())
        return tuple(word for word in words if not word.isascii() and max(word) <= "\xff")

    def _marks(self, kind: str, operand: int) -> Iterator[str]:
        if kind == "unicode":
            text = chr(operand)
        elif kind == "zscii":
            text = chr(operand).translate(self._extras)
        elif kind == "object":
            text = self.name(operand).translate(self._extras)
        else:
            address = operand * (1 if kind == "address" else LENGTH_UNIT.get(self.version, 1))
            text = self.text(address, _LONGEST_TEXT).translate(self._extras)
        return (character for character in text if character == "?" or character > "\xff")

    def _character(self, zscii: int) -> str:
        return chr(zscii)

    @cached_property
    def _extras(self) -> dict[int, str]:
        extension = self.word(0x36) if self.version >= 5 else 0
        table = self.word(extension + 6) if extension and self.word(extension) >= 3 else 0
        own = [chr(self.word(table + 1 + 2 * i)) for i in range(self.byte(table))]
        extras = dict(enumerate(own if table else _USUAL_EXTRAS, _FIRST_EXTRA))
        return {zscii: extras.get(zscii, "?") for zscii in range(_FIRST_EXTRA, 252)}
