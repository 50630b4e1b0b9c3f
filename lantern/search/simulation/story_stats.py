"""What has been learned about how a story works, and how a fork hands that back."""

from typing import Any

from lantern.engine.rewards import Identified

Changes = dict[Any, Any]
_REMOVED = ...


class StoryStats:
    """Every attribute is a dictionary, whose values are immutable or are dictionaries too.

    A fork sends back only the entries that it has changed. Where two forks have changed the same
    entry, the one that is merged later wins.
    """

    def __init__(self) -> None:
        self.samples: dict[int, int] = {}
        """How many instructions some commands ran, by a number that identifies the sample."""
        self.banned: dict[str, bool] = {}
        """Commands that crashed or hung a fork."""
        self.parsers: dict[int, bool] = {}
        """For each instruction that reads input, whether it takes ordinary commands."""
        self.rejections: dict[int, bool] = {}
        """For the signature of a reply, whether it is one of the parser's error messages."""
        self.dullness: dict[int, int] = {}
        """For the signature of a reply, how surely it means that nothing has happened."""
        self.payments: Identified = {}
        """The rewards that the engine has identified."""
        self.noise: dict[int, bool] = {}
        """Cells of memory that say nothing about the world."""
        self.evidence: dict[tuple[object, ...], frozenset[object]] = {}
        """What has been seen of cells that may prove to be noise."""
        self.phrases: dict[tuple[object, ...], str] = {}
        """How to name an object in some condition. The name is empty if it is out of reach."""
        self.misses: dict[tuple[object, ...], int] = {}
        """How often an object in some condition has been passed over as out of reach."""
        self.scenery: dict[int, dict[str, int]] = {}
        """For each room and word, a hash of the description, or 0 if the word names nothing."""
        self.greetings: dict[tuple[str, int], int | None] = {}
        """For each name and room, the signature of its answer to "hello", or None if lifeless."""

    def witness(self, subject: tuple[object, ...], example: object) -> int:
        """Add an example to the evidence on a subject, and return how many distinct ones it has."""
        known = self.evidence.get(subject, frozenset())
        if example not in known and len(known) < 8:
            known = self.evidence[subject] = known | {example}
        return len(known)

    def copy_tables(self) -> Changes:
        return _copy(vars(self))

    def changes_since(self, copy: Changes) -> Changes:
        return _changes(copy, vars(self))

    def absorb(self, changes: Changes) -> None:
        _merge(vars(self), changes)


def _copy(table: Changes) -> Changes:
    if type(next(iter(table.values()), None)) is not dict:
        return table.copy()
    return {key: _copy(inner) for key, inner in table.items()}


def _changes(old: Changes, new: Changes) -> Changes:
    changes: Changes = {key: _REMOVED for key in old if key not in new}
    for key, value in new.items():
        if (before := old.get(key, _REMOVED)) != value:
            changes[key] = _changes(before, value) if type(before) is dict else value
    return changes


def _merge(table: Changes, changes: Changes) -> None:
    for key, value in changes.items():
        if value is _REMOVED:
            table.pop(key, None)
        elif type(value) is dict:
            _merge(table.setdefault(key, {}), value)
        else:
            table[key] = value
