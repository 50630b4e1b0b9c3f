"""Whatever a release let a program import or run, it still can."""

import pickle
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import pytest

from lantern.settings import PROJECT_DIR

LINES = (Path(__file__).parent / "data" / "names-0.1.0.txt").read_text().splitlines()
RELEASED = {line.partition(":")[0]: line.split()[1:] for line in LINES}
BENCHMARKS = "ablation diagnosis model_cost scaling scores soak throughput valid_actions"


@pytest.mark.parametrize("module", RELEASED)
def test_every_released_name_resolves(module):
    if module.startswith("lantern.web"):
        pytest.importorskip("gradio")
    imported = import_module(module)
    for name in RELEASED[module]:
        reduce(getattr, name.split("."), imported)


def test_an_old_name_is_the_same_module_for_patches_and_pickles():
    new = import_module("lantern.common.game_map")
    assert import_module("lantern.atlas") is new
    assert new.__name__ == "lantern.common.game_map"
    assert pickle.loads(b"clantern.atlas\nAtlas\n.") is new.Atlas
    with patch("lantern.atlas.Atlas", "patched"):
        assert new.Atlas == "patched"


def test_a_renamed_class_answers_to_its_old_keywords_and_attributes():
    program = """
from lantern.engine.game import Game
from lantern.engine.library import bundled_story
from lantern.search.kit import kit_for
from lantern.search.sandbox import Sandbox
kit = kit_for(Game(bundled_story(), 1))
assert Sandbox(kit.sandbox.game, kit.sandbox.world, lore=kit.lore).lore is kit.stats
assert "north" in kit.book.directions
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=PROJECT_DIR, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "module",
    ["lantern", "evaluation.evaluate", *(f"evaluation.benchmarks.{b}" for b in BENCHMARKS.split())],
)
def test_every_released_command_runs(module):
    command = [sys.executable, "-m", module, "--help"]
    done = subprocess.run(command, cwd=PROJECT_DIR, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:6]) == (0, "usage:"), done.stderr
