"""A caller's idea, and the most that it has done."""

from typing import NamedTuple

from lantern.study_protocol import VERDICTS, WORKED, Verdict

Idea = tuple[int, tuple[str, ...]]
"""The room that it was given for, or 0, and its commands."""


class IdeaRecord(NamedTuple):
    """One try of an idea."""

    verdict: Verdict
    place: int
    text: bytes
    is_news: bool = False
    gain: int = 0
    identity: object = None
    """Of the stop that it made, if it changed anything."""
    signature: int = 0
    uses_up: bool = False
    """It lets go of something, or destroys it."""
    failed_step: str = ""
    """Of an idea of several steps, the first that the parser turned down."""

    @property
    def has_worked(self) -> bool:
        return self.verdict in WORKED

    @property
    def is_rejected(self) -> bool:
        return self.verdict in ("not understood", "word not known", "not at hand")

    @property
    def rank(self) -> tuple[bool, bool, bool, bool, int]:
        """The lower, the more telling."""
        is_find, order = self.is_news and self.has_worked, VERDICTS.index(self.verdict)
        return not is_find, self.gain <= 0, not self.is_news, bool(self.failed_step), order


def more_telling(old: IdeaRecord, new: IdeaRecord) -> IdeaRecord:
    """Of two refusals, the longer is likelier the author's."""
    is_longer = new.rank == old.rank and not new.has_worked and len(new.text) > len(old.text)
    return new if new.rank < old.rank or is_longer else old
