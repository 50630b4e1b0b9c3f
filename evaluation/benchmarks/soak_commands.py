"""An endless supply of commands for a story: sensible, senseless and malformed."""

import random
import string
from collections.abc import Callable, Iterator

from lantern.common.game_commands import DIRECTIONS
from lantern.common.verbs import META_VERBS
from lantern.engine.story import Story
from lantern.engine.zmachine import ZMachine

# Each of these crashes, hangs or misleads plain Jericho in at least one game.
KNOWN_TROUBLE = (
    *("look\0", "\0", "\\U", "\\n", "\\X", "\\help", "\x12", "n\ne", "a" * 197 + "é"),
    *("undo", "save", "restore", "restart", "quit", "y", "script", "pause", "rescue", "help"),
    *("look. look. look. look. script", "script\n../transcript", "showverb eight", "c.w s"),
    *("take her", "help her", "drop it", "n " * 60, "", " ", "again", "oops x"),
)
VERBS = ("take", "drop", "open", "close", "examine", "push", "read", "enter", "eat", "attack")
ODD_CHARACTERS = string.printable + "\0\x07\x1b\x7féß\u201c\u202e日\U0001f4a1"


def commands_for(story: Story, dice: random.Random) -> Iterator[str]:
    """Moves and sentences keep the game going, so that the rest meet it in many states."""
    words = [word for word, _ in ZMachine(story.data).dictionary.values()]

    def sentence() -> str:
        return f"{dice.choice(VERBS)} {dice.choice(['all', 'it', *dice.sample(words, 4)])}"

    def damaged() -> str:
        text = sentence()
        at = dice.randrange(len(text))
        return text[:at] + dice.choice(ODD_CHARACTERS) + text[at:]

    kinds: dict[Callable[[], str], int] = {
        lambda: dice.choice(DIRECTIONS): 25,
        sentence: 20,
        lambda: " ".join(dice.choices(words, k=dice.choice([1, 1, 2, 2, 3, 4, 12, 30]))): 25,
        lambda: dice.choice([". ", ", ", " then ", " and "]).join([sentence(), sentence()]): 5,
        damaged: 8,
        lambda: "".join(dice.choices(ODD_CHARACTERS, k=dice.choice([1, 5, 60, 200, 5000]))): 5,
        lambda: "".join(dice.choices(string.punctuation + " 019", k=dice.randint(1, 20))): 3,
        lambda: dice.choice(sorted(META_VERBS)): 3,
        lambda: dice.choice(KNOWN_TROUBLE): 6,
    }
    while True:
        yield dice.choices(list(kinds), list(kinds.values()))[0]()
