"""For each object of a story: the verbs that its code answers, and what the answers depend on."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from lantern.engine.zmachine import ZMachine
from lantern.search.actions.code_analysis import Clause
from lantern.search.actions.templates import Template, TemplateCatalog

_INDIRECT = ("put {1} in {0}", "put {1} on {0}", "throw {1} at {0}", "give {1} to {0}")
"""Tried for an action that no command names, as when Inform tells a box that it is receiving."""
_MOST_NAMED = 12
"""Code that names more things than this is a list and not a puzzle."""


class Clue(NamedTuple):
    """A template that some code has a branch for."""

    template: Template
    named: tuple[int, ...]
    """Other objects that the branch asks for by name."""
    depends_on: tuple[int, ...]
    """Objects, and global variables as `~number`."""
    words: tuple[tuple[str, ...], ...]


class Clues:
    """`of` has the clues of each object. It is empty if the story's code cannot be read."""

    def __init__(
        self, story: ZMachine, catalog: TemplateCatalog, clauses: Iterable[tuple[int, Clause]]
    ) -> None:
        self.called: dict[str, list[int]] = {}
        """The objects that each word is a name of."""
        for obj, words in story.synonyms.items():
            for word in words:
                self.called.setdefault(word, []).append(obj)
        self._by_action: dict[int, list[Template]] = {}
        for template in (
            *catalog.bare,
            *catalog.single,
            *catalog.paired,
            *catalog.spoken,
            *catalog.asked,
        ):
            self._by_action.setdefault(template.action, []).append(template)
        self._indirect = [t for t in catalog.paired if t.text in _INDIRECT or t.is_special]
        self._story = story
        # Each clause is filed under the object that it belongs to, and under those that it names.
        merged: dict[int, dict[int, Clause]] = defaultdict(lambda: defaultdict(Clause))
        for owner, clause in clauses:
            named = clause.named if len(clause.named) <= _MOST_NAMED else set()
            for obj in ({owner} | (named if clause.actions else set())) - {0}:
                for action in clause.actions:
                    into = merged[obj][action]
                    into.named |= (named | {owner}) - {0, obj}
                    into.tested |= clause.tested
                    into.words += clause.words
        self.of = {obj: list(self._clues(row)) for obj, row in merged.items()}

    def _clues(self, by_action: dict[int, Clause]) -> Iterable[Clue]:
        for action, clause in by_action.items():
            for template in self._by_action.get(action) or self._indirect:
                namesakes = self.called.get(self._story.key(template.verb), ())  # as a spell is
                depends_on = {*clause.tested, *clause.named, *(namesakes if template.own else ())}
                yield Clue(
                    template,
                    tuple(sorted(clause.named)),
                    tuple(sorted(depends_on)),
                    tuple(dict.fromkeys(clause.words)),
                )
