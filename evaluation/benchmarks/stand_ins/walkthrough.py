"""A story's walkthrough, as the stand-ins know it."""

import re
from typing import NamedTuple

from evaluation.benchmarks.plain_game import plain_game
from lantern.common.game_commands import OPPOSITE, is_fair, normalise
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.engine.zmachine import ZMachine

_PLAIN = re.compile(r"(take|get) (?!(on|in|into|off|out|up|down)\b)(?!.* with ).*|look|inventory")
_NO_NAMES = frozenset(["the", "all", "and", "with", "out", "off", "for", "you", "from", "self"])


class PuzzleStep(NamedTuple):
    """A step of a walkthrough that is neither walking nor plain taking."""

    room: str
    command: str
    nouns: tuple[frozenset[str], ...]
    """For each thing that it names, the words for that thing, cut as the dictionary cuts them."""
    stay: int
    """Steps with the same number are made in one stay in the room."""


class Walkthrough(NamedTuple):
    commands: tuple[str, ...]
    hints: tuple[PuzzleStep, ...]
    score: int
    """After the benchmark's number of moves."""
    word_length: int


def read_walkthrough(story: Story, moves: int) -> Walkthrough:
    words = ZMachine(memoryview(story.data))
    hints, commands, stay = [], [], 0
    with plain_game(story) as env, Engine(story) as engine:
        score = engine.turn.score or 0
        for command in env.get_walkthrough()[len(engine.opening.typed) :]:
            before = engine.turn
            if before.game_over:
                break
            commands.append(command := command.lower())
            turn = engine.play(command)
            score = (turn.score or 0) if len(commands) <= moves else score
            plain = normalise(command) in OPPOSITE or _PLAIN.fullmatch(normalise(command))
            if command and not plain and is_fair(command, before.awaiting_key):
                hints.append(PuzzleStep(before.room_name, command, _nouns(command, words), stay))
            stay += turn.relocated
    return Walkthrough(tuple(commands), tuple(hints), score, words.word_length)


def _nouns(command: str, story: ZMachine) -> tuple[frozenset[str], ...]:
    found = []
    for word in re.findall("[a-z]{3,}", command)[1:]:
        key = story.key(word)
        owners = [obj for obj, names in story.synonyms.items() if key in names]
        if owners and word not in _NO_NAMES:
            found.append(frozenset(name for obj in owners for name in story.synonyms[obj]))
    return tuple(found)
