"""The notes that a player keeps."""

import re
from collections.abc import Iterable

from lantern.errors import LanternError
from lantern.protocol import KeptNotes

MAX_NOTES = 200
MAX_NOTE_CHARACTERS = 1000


class Notebook:
    """A list of notes. A note is changed or removed only when the player asks."""

    def __init__(self) -> None:
        self._notes: dict[str, str] = {}
        self._removed: set[str] = set()

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes.values())

    def add(self, fact: str) -> KeptNotes:
        """Keep a note, unless the same one is kept already."""
        note = _checked(fact)
        is_new = _key(note) not in self._notes
        if is_new and len(self._notes) >= MAX_NOTES:
            raise LanternError(f"There are {MAX_NOTES} notes already. Delete one with delete_note.")
        self._notes.setdefault(_key(note), note)
        return KeptNotes(added=is_new, notes=self.notes)

    def replace(self, words: str, fact: str | None) -> KeptNotes:
        """Rewrite the one note that contains `words`, or delete it if `fact` is None."""
        new = [] if fact is None else [_checked(fact)]
        old, notes = self._find(words), list(self.notes)
        place = notes.index(old)
        notes[place : place + 1] = new
        self._notes = {_key(note): note for note in notes}
        self._removed.add(_key(old))
        return KeptNotes(added=bool(new), notes=self.notes, dropped=old)

    def merge(self, notes: Iterable[str]) -> None:
        """Add the notes of a save, except those that the player has since changed or deleted."""
        for note in notes:
            if _key(note) not in self._removed:
                self._notes.setdefault(_key(note), note)

    def _find(self, words: str) -> str:
        wanted = _key(words)
        if wanted in self._notes:
            return self._notes[wanted]
        found = [note for key, note in self._notes.items() if wanted and wanted in key]
        if len(found) != 1:
            problem = f"{len(found)} notes contain" if found else "No note contains"
            raise LanternError(
                f"{problem} {words[:60]!r}. Send words from just one note; memory lists them."
            )
        return found[0]


def _checked(fact: str) -> str:
    if len(fact) > MAX_NOTE_CHARACTERS:
        raise LanternError(f"That note is too long. Keep it to {MAX_NOTE_CHARACTERS} characters.")
    if not re.search(r"\w", fact):
        raise LanternError("That note is empty. Give a fact, such as 'The key is in the attic'.")
    return " ".join(fact.split())


def _key(note: str) -> str:
    """Notes that differ only in letter case or punctuation are the same note."""
    return " ".join(word.strip(".,;:!?'\"") for word in note.casefold().split()).strip()
