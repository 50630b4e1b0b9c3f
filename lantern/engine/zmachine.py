"""Reading a Z-machine's memory: its text, its dictionary and its object tree.

Section numbers are those of the Z-Machine Standards Document 1.1.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

GLOBAL_COUNT = 240
_ALPHABETS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ \n0123456789.,!?_#'\"/\\-:()"
_LONGEST_TEXT = 400  # words; stops a damaged story from being read to its end


class ZMachine:
    """A view of memory. Given the emulator's own memory, it follows the game as it is played.

    Addresses outside the story read as 0, so a damaged table gives nonsense but no exception.
    """

    def __init__(self, memory: bytes | memoryview) -> None:
        self.memory = memory
        self.version = self.byte(0)
        self.globals = self.word(0x0C)
        self.static = self.word(0x0E)
        self.from_inform_6 = self.byte(0x3C) == ord("6")
        small = self.version <= 3
        self.word_length = 6 if small else 9
        self.attribute_bytes = 4 if small else 6
        self.link_bytes = 1 if small else 2
        self.entry_bytes = 9 if small else 14
        self._object_zero = self.word(0x0A) + (62 if small else 126) - self.entry_bytes

    def byte(self, address: int) -> int:
        return self.memory[address] if 0 <= address < len(self.memory) else 0

    def word(self, address: int) -> int:
        return self.byte(address) << 8 | self.byte(address + 1)

    def variable(self, number: int) -> int:
        """The value of a global variable."""
        return self.word(self.globals + 2 * number)

    # Text (section 3)

    def text(self, address: int, words: int = _LONGEST_TEXT, nested: bool = False) -> str:
        """Decode the string at an address."""
        codes = self._codes(address, words)
        out: list[str] = []
        shift = 0
        for code in codes:
            if code in (4, 5):
                shift = code - 3
                continue
            if code == 0:
                out.append(" ")
            elif code <= 3:
                index = next(codes, None)
                if index is not None and not nested:
                    entry = self.word(0x18) + 2 * (32 * (code - 1) + index)
                    out.append(self.text(2 * self.word(entry), nested=True))
            elif code == 6 and shift == 2:
                high, low = next(codes, None), next(codes, None)
                if high is not None and low is not None:
                    out.append(self._character(high << 5 | low))
            else:
                out.append(self._alphabets[26 * shift + code - 6])
            shift = 0
        return "".join(out)

    def _character(self, zscii: int) -> str:
        return chr(zscii) if 32 <= zscii < 127 else "?"

    def _codes(self, address: int, words: int) -> Iterator[int]:
        for at in range(address, address + 2 * words, 2):
            word = self.word(at)
            yield from (word >> 10 & 31, word >> 5 & 31, word & 31)
            if word & 0x8000:
                return

    @cached_property
    def _alphabets(self) -> str:
        table = self.word(0x34) if self.version >= 5 else 0
        return "".join(chr(self.byte(table + i)) for i in range(78)) if table else _ALPHABETS

    # The dictionary (section 13)

    @cached_property
    def dictionary(self) -> dict[int, tuple[str, bytes]]:
        """Each entry's address, to its word and the parser's data about that word."""
        at = self.word(0x08)
        at += 1 + self.byte(at)
        size, count = self.byte(at), self.word(at + 1)
        text_bytes = 4 if self.version <= 3 else 6
        if size < text_bytes:
            return {}
        end = min(at + 3 + size * count, len(self.memory) - size + 1)
        return {
            entry: (
                self.text(entry, text_bytes // 2),
                bytes(self.memory[entry + text_bytes : entry + size]),
            )
            for entry in range(at + 3, end, size)
        }

    def key(self, word: str) -> str:
        """As much of a word as the dictionary would hold."""
        if word.isalpha():
            return word[: self.word_length]
        room = self.word_length
        for i, letter in enumerate(word):
            room -= 1 if letter.isalpha() else 2
            if room < 0:
                return word[:i]
        return word

    # Objects (section 12)

    @cached_property
    def objects(self) -> range:
        """Every object's number. The table ends where the first property list begins."""
        end, count = self.static, 0
        while self.entry(count + 2) <= end and (self.version > 3 or count < 255):
            count += 1
            if (properties := self.properties_at(count)) >= self.entry(count + 1):
                end = min(end, properties)
        return range(1, count + 1)

    def entry(self, obj: int) -> int:
        """The address of an object's attributes, which its three links follow."""
        return self._object_zero + obj * self.entry_bytes

    def parent(self, obj: int) -> int:
        return self._link(obj, 0)

    def children(self, obj: int) -> list[int]:
        found: list[int] = []
        child = self._link(obj, 2)
        while child and child not in found:
            found.append(child)
            child = self._link(child, 1)
        return found

    def ancestors(self, obj: int) -> list[int]:
        """Parent first. Stories can be made to put two things inside each other."""
        found: list[int] = []
        while (obj := self._link(obj, 0)) and obj not in found:
            found.append(obj)
        return found

    def descendants(self, obj: int) -> list[int]:
        found = self.children(obj)
        for inner in found:
            if self._link(inner, 2):
                found += [child for child in self.children(inner) if child not in found]
        return found

    def _link(self, obj: int, which: int) -> int:
        at = self._object_zero + obj * self.entry_bytes + self.attribute_bytes
        try:
            if self.link_bytes == 1:
                return self.memory[at + which]
            return self.memory[at + 2 * which] << 8 | self.memory[at + 2 * which + 1]
        except IndexError:
            return 0

    def properties_at(self, obj: int) -> int:
        return self.word(self.entry(obj + 1) - 2)

    def name(self, obj: int) -> str:
        """The short name that the compiler stored. Inform 7 stores none."""
        at = self.properties_at(obj)
        return self.text(at + 1, self.byte(at)).strip() if obj in self.objects else ""

    def properties(self, obj: int) -> dict[int, range]:
        """Each property's number, to the addresses of its data."""
        at = self.properties_at(obj)
        at += 1 + 2 * self.byte(at)
        found: dict[int, range] = {}
        while (head := self.byte(at)) and len(found) < 64:
            if self.version <= 3:
                number, size = head & 31, (head >> 5) + 1
            elif head & 0x80:
                at += 1
                number, size = head & 63, self.byte(at) & 63 or 64
            else:
                number, size = head & 63, 2 if head & 0x40 else 1
            if number in found:
                break
            found[number] = range(at + 1, at + 1 + size)
            at += 1 + size
        return found

    def all_properties(self, obj: int) -> dict[int, range]:
        """`properties`, and those that Inform 6 keeps in a list of the object's own."""
        found = self.properties(obj)
        at = self.word(found[3].start) if self.from_inform_6 and 3 in found else 0
        while 0 < at < self.static and (number := self.word(at)) and len(found) < 256:
            size = self.byte(at + 2)
            found[number + 64] = range(at + 3, at + 3 + size)
            at += 3 + size
        return found

    @cached_property
    def synonyms(self) -> dict[int, list[str]]:
        """Each object's dictionary words, from the property that most often holds such words."""
        lists: dict[int, dict[int, list[str]]] = {}
        votes: Counter[int] = Counter()
        for obj in self.objects:
            for number, data in self.properties(obj).items():
                entries = [self.dictionary.get(self.word(at)) for at in data[::2]]
                if len(data) % 2 == 0 and all(entries):
                    lists.setdefault(number, {})[obj] = [entry[0] for entry in entries if entry]
                    # Infocom keeps adjectives apart; its nouns and all Inform's names have bit 7.
                    votes[number] += all(e and e[1][:1] >= b"\x80" for e in entries)
        return lists[votes.most_common(1)[0][0]] if votes else {}
