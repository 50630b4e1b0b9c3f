"""`lantern games`: list the stories, or fetch some."""

import argparse
import textwrap
from collections import defaultdict

from lantern.common.text import printable
from lantern.engine.library import BUNDLED_FILE, catalogue, find_story, story_files
from lantern.settings import Settings, load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="check these stories, and fetch any that are missing",
    )
    parser.add_argument("--games-dir", metavar="DIR", help="a folder of story files")


def main(arguments: argparse.Namespace) -> int:
    settings = load_settings(games_dir=arguments.games_dir)
    if not arguments.names:
        print(listing(settings))
    for name in arguments.names:
        story = find_story(name, settings)
        print(f"{printable(story.name)} is ready (version {story.data[0]}, MD5 {story.md5}).")
    return 0


def listing(settings: Settings) -> str:
    """The stories under the place where each is, then those that can be fetched."""
    files = story_files(settings)
    groups = defaultdict(list)
    for name, file in files.items():
        groups["Bundled" if file == BUNDLED_FILE else f"In {file.parent}"].append(name)
    if settings.games_dir and not settings.games_dir.is_dir():
        groups[f"In {settings.games_dir}"].append("(GAMES_DIR names this, but it is not a folder)")
    if missing := [name for name, place in catalogue(settings).items() if place == "fetch"]:
        groups["Fetched on first use, or by `lantern games NAME`"] = missing
    return "\n".join(f"{printable(place)}:\n{_wrap(names)}" for place, names in groups.items())


def _wrap(names: list[str]) -> str:
    return textwrap.indent(textwrap.fill(printable(", ".join(names)), 78), "  ")
