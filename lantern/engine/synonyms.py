"""The other words in which a story's parser would take a command, from its own dictionary."""

from collections.abc import Collection
from itertools import groupby, product

from lantern.common.game_commands import normalise
from lantern.engine.grammar import Grammar, Line
from lantern.engine.zmachine import ZMachine


def synonyms_of(
    command: str, story: ZMachine, grammar: Grammar, at_hand: Collection[int]
) -> tuple[tuple[str, ...], ...]:
    """The wordings of its verb, with any prepositions, and then the names of each of its things."""
    verb, *words = normalise(command).split() or [""]
    keys = [*map(story.key, words)]
    fitting = (ln for ln in grammar.lines if story.key(verb) in ln.verbs and _fits(ln, keys))
    line = max(fitting, key=lambda line: len(line.tokens), default=None)
    if line is None:
        return ()
    links = {link for choice in _prepositions(line) for link in choice}
    phrases = groupby(words, key=lambda word: story.key(word) in links)
    things = (_names([*phrase], story, at_hand) for is_link, phrase in phrases if not is_link)
    alike = (other for other in grammar.lines if other.action == line.action)
    wordings = (
        " ".join(_pattern(key, story) for key in wording)
        for other in alike
        for wording in product(other.verbs, *_prepositions(other))
    )
    return (tuple(dict.fromkeys(wordings)), *things)


def _prepositions(line: Line) -> list[tuple[str, ...]]:
    return [token for token in line.tokens if isinstance(token, tuple)]


def _fits(line: Line, words: list[str]) -> bool:
    has_links = all(set(choice) & set(words) for choice in _prepositions(line))
    return has_links and len(line.tokens) <= len(words) and bool(line.tokens) == bool(words)


def _names(words: list[str], story: ZMachine, at_hand: Collection[int]) -> tuple[str, ...]:
    """The words for all the things that a phrase may mean. A topic or a number stands whole."""
    keys = [*map(story.key, words)]
    names = [
        {*story.synonyms[obj], *story.name(obj).lower().split()}
        for obj in at_hand
        if keys[-1] in story.synonyms.get(obj, ())
    ]
    if not names:
        return (" ".join(words),)
    fits = [len({*map(story.key, each)}.intersection(keys)) for each in names]
    shared = set.intersection(*(n for n, fit in zip(names, fits, strict=True) if fit == max(fits)))
    return tuple(sorted({*words, *(_pattern(key, story) for key in shared)}))


def _pattern(key: str, story: ZMachine) -> str:
    return key + "*" * (story.key(f"{key}x") == key)
