"""Points that a story gives again for what has already earned them: a bug in the story."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby, repeat

from lantern.common.game_commands import normalise
from lantern.protocol import Move

_ALIKE = 0.8
_COMPARED_CHARACTERS = 600


def repeated_points(moves: Iterable[Move], effects: Iterable[object] | None = None) -> int:
    """Points from a command that had already won as many with much the same reply.

    Winning back points that were lost in between is no repeat, nor is the same command in
    another room or, where `effects` has one for each move, with another effect.
    """
    replies: dict[tuple[object, ...], list[str]] = defaultdict(list)
    repeated = lost = 0
    for move, effect in zip(moves, effects or repeat(None), strict=False):
        gain, text = move.score_change, move.text[:_COMPARED_CHARACTERS]
        if gain > 0:
            earlier = replies[_what_was_done(move), effect, gain]
            if any(SequenceMatcher(None, text, old, False).ratio() >= _ALIKE for old in earlier):
                repeated += max(0, gain - lost)
            else:
                earlier.append(text)
        lost = max(0, lost - gain)
    return repeated


def _what_was_done(move: Move) -> object:
    """`north` to another room, or `take all` of other things, is not the same command again."""
    command = normalise(move.action)
    is_plural = not {"all", "everything"}.isdisjoint(command.split())
    return command, is_plural and move.text.partition("\n")[0], move.loc_id


def is_reworded(command: str, paid: Move) -> bool:
    """Whether a command is one that has scored, in other words of the story's dictionary."""
    verb, *words = normalise(command).split() or [""]
    wordings, *things = paid.synonyms or [()]
    for first, *links in map(str.split, wordings):
        has_links = all(any(_is_among(word, [link]) for word in words) for link in links)
        if has_links and _is_among(verb, [first]):
            groups = groupby(words, key=partial(_is_among, patterns=[*links, "from"]))
            phrases = [[*phrase] for is_link, phrase in groups if not is_link]
            phrases = phrases[: len(things)] if "from" in words else phrases
            if len(phrases) == len(things) and all(map(_is_name, phrases, things)):
                return True
    return False


def _is_name(phrase: list[str], names: Sequence[str]) -> bool:
    return " ".join(phrase) in names or all(_is_among(word, names) for word in phrase)


def _is_among(word: str, patterns: Sequence[str]) -> bool:
    return any(word == p or (p.endswith("*") and word.startswith(p[:-1])) for p in patterns)


def are_alike(reply: str, earlier: str) -> bool:
    """Whether a reply says much the same as an earlier one, or less, as a room seen again does."""
    texts = reply[:_COMPARED_CHARACTERS], earlier[:_COMPARED_CHARACTERS]
    is_part = set(reply.splitlines()) <= set(earlier.splitlines())
    return is_part or SequenceMatcher(None, *texts, autojunk=False).ratio() >= _ALIKE
