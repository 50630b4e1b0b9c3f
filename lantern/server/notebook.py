"""The notes that a player keeps."""

import re

from lantern.errors import LanternError

MAX_NOTES = 30
MAX_NOTE_CHARACTERS = 200


class Notebook:
    """A bounded list of facts. When it is full, the oldest gives way."""

    def __init__(self) -> None:
        self._notes: dict[str, str] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes.values())

    def add(self, fact: str) -> bool:
        """Keep a note, merged with any that it repeats. Returns whether it says anything new."""
        if len(fact) > MAX_NOTE_CHARACTERS:
            raise LanternError(
                f"That note is too long. Keep it to {MAX_NOTE_CHARACTERS} characters."
            )
        words = re.findall(r"\w+", fact.casefold())
        if not words:
            raise LanternError(
                "That note is empty. Give a fact, such as 'The key is in the attic'."
            )
        key = " ".join(words)
        if key in self._notes:
            self._notes[key] = self._notes.pop(key)
            return False
        self._notes[key] = " ".join(fact.split())
        if len(self._notes) > MAX_NOTES:
            del self._notes[next(iter(self._notes))]
        return True
