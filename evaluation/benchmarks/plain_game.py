"""A story in an untouched `FrotzEnv`: the yardstick of the search's benchmarks."""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jericho import FrotzEnv

from lantern.engine.story import Story


@contextmanager
def plain_game(story: Story) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = Path(folder, "story.z5")
        path.write_bytes(story.data)
        env = FrotzEnv(str(path))
        env.reset()
        yield env


def add_games_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--games-dir", type=Path, metavar="DIR", help="a folder of story files")
