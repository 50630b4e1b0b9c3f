"""The stories that `--game` names, and the scores that others have published for them."""

import csv
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lantern.engine.library import TITLES, find_story, list_stories, title_of
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.settings import Settings

_PAPER = """
    905 acorncourt advent adventureland afflicted anchor awaken balances deephome detective dragon
    enchanter gold inhumane jewel karn library ludicorp moonlit omniquest pentari reverb snacktime
    sorcerer spellbrkr spirit temple tryst205 yomomma zenon zork1 zork3 ztuu
"""
PAPER_GAMES = tuple(_PAPER.split())
_ALSO_TUNED = """
    bunny cutthroat fable lgop lostpig partyfoul plundered seastalker sherlock skerry trinity zork2
"""
TUNED_GAMES = (*PAPER_GAMES, *_ALSO_TUNED.split())
"""The games on which Lantern was developed. No published mean mixes them with others."""
TALES_GAMES = tuple(name for name in TITLES if name not in ("hollywood", "theatre", "skerry"))
"""Jericho's games, except for the two that TALES leaves out."""
TALES_MEANS = {"o3": 0.161, "Qwen2.5-72B-Instruct": 0.029}
"""From the TALES paper's table, over its Jericho games."""
SUITES = {
    "tales": f"the {len(TALES_GAMES)} Jericho games of the TALES benchmark",
    "jericho33": "the 33 games of the Jericho paper",
    "others": "every story on this machine that is not among those 33",
    "untuned": "every story on this machine on which Lantern was not developed",
    "all": "every story on this machine",
}


def published() -> dict[str, dict[str, str]]:
    """Each game's row of `published.csv`. A figure that nobody has published is empty."""
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        return {row["game"]: row for row in csv.DictReader(file)}


def find_stories(words: Iterable[str], settings: Settings) -> list[Story]:
    """Each word is a path, or names and suites with commas between them."""
    stories: dict[str, Story] = {}
    for word in words:
        for name in _names(word, lambda: list_stories(settings)):
            story = find_story(name, settings)
            if stories.setdefault(story.name, story) != story:
                raise LanternError(f"Two different stories are called {story.name}. Rename one.")
    return list(stories.values())


def story_names(words: Iterable[str], played: Sequence[str]) -> set[str]:
    """Pick the games that `words` name out of a stored run's games. No story file is needed."""
    by_key = {_key(known): name for name in played for known in (title_of(name), name)}
    found = set()
    for word in words:
        names = [by_key.get(_key(Path(name).stem)) for name in _names(word, lambda: played)]
        if not any(names) or (None in names and word.lower() not in SUITES):
            raise LanternError(f"{word!r} was not played. Choose from {', '.join(played)}.")
        found |= {name for name in names if name}
    return found


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.partition(": ")[0].lower()))


def _names(word: str, available: Callable[[], Sequence[str]]) -> list[str]:
    parts = [word] if os.path.isfile(word) else [p.strip() for p in word.split(",") if p.strip()]
    return [name for part in parts or [""] for name in _expand(part, available)]


def _expand(word: str, available: Callable[[], Sequence[str]]) -> Iterable[str]:
    match word.lower():
        case "jericho33":
            return PAPER_GAMES
        case "tales":
            return TALES_GAMES
        case "others":
            return [name for name in available() if name not in PAPER_GAMES]
        case "untuned":
            if names := [name for name in available() if name not in TUNED_GAMES]:
                return names
            raise LanternError("No untuned story is here. Give --games-dir a folder of some.")
        case "all":
            return available()
    return [word]
