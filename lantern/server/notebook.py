"""The notes that a player keeps."""

import re

from lantern.errors import LanternError
from lantern.protocol import KeptNotes

MAX_NOTES = 30
MAX_NOTE_CHARACTERS = 200


class Notebook:
    """A bounded list of facts. When it is full, the oldest gives way."""

    def __init__(self) -> None:
        self._notes: dict[str, str] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes.values())

    def add(self, fact: str) -> KeptNotes:
        """Keep a note, merged with any that it repeats."""
        if len(fact) > MAX_NOTE_CHARACTERS:
            raise LanternError(
                f"That note is too long. Keep it to {MAX_NOTE_CHARACTERS} characters."
            )
        key = " ".join(word.strip(".,;:!?'\"") for word in fact.casefold().split()).strip()
        if not re.search(r"\w", key):
            raise LanternError(
                "That note is empty. Give a fact, such as 'The key is in the attic'."
            )
        known = self._notes.pop(key, None)
        self._notes[key] = known or " ".join(fact.split())
        is_full = len(self._notes) > MAX_NOTES
        dropped = self._notes.pop(next(iter(self._notes))) if is_full else None
        return KeptNotes(added=known is None, notes=self.notes, dropped=dropped)
