"""The bundled story can be won, cannot be cheated, and is what its source compiles to."""

import shutil
import subprocess

import pytest
from jericho import FrotzEnv

from lantern.engine.library import BUNDLED_FILE
from lantern.settings import PROJECT_DIR

pytestmark = pytest.mark.filterwarnings("ignore:.*not fully supported")


@pytest.fixture
def play(story_file):
    """Play commands from the start in plain Jericho, and return the last reply."""

    def last_reply(*commands, seed=1):
        game = FrotzEnv(str(story_file), seed=seed)
        game.reset()
        replies = [game.step(command)[0] for command in commands]
        game.close()
        return " ".join(replies[-1].split())

    return last_reply


@pytest.mark.parametrize("seed", [1, 2, 2**31 - 1])
def test_the_solution_wins_with_every_point(play, solution, seed):
    ending = play(*solution, seed=seed)
    assert "You have won" in ending
    assert "100 out of a possible 100" in ending


def test_the_cliff_is_fatal(play):
    assert "You have died" in play("north", "north", "east", "east")


def test_the_cellar_is_dark_and_nothing_can_be_lost_in_it(play, solution):
    to_kitchen = solution[: solution.index("turn on lantern")]
    assert "pitch dark" in play(*to_kitchen, "down")
    assert "never find it again" in play(*to_kitchen, "down", "drop lantern")


def test_a_thing_scores_only_once(play, solution):
    assert "scored 5 out of" in play(*solution[:4], "drop lantern", "take lantern", "score")


@pytest.mark.parametrize("command", ["purloin sock", "gonear beacon", "tree"])
def test_there_are_no_debugging_verbs(play, command):
    assert "not a verb" in play(command)


def test_the_base64_is_the_compiled_source(story, tmp_path):
    if not shutil.which("inform6"):
        pytest.skip("needs inform6-compiler and inform6-library")
    compiler = story.data[0x3C:0x40].decode()
    if compiler not in subprocess.check_output(["inform6", "-V"], text=True):
        pytest.skip(f"needs Inform {compiler}, which compiled the committed story")
    rebuilt = tmp_path / "story.b64"
    subprocess.run(["make", "story", f"STORY_OUT={rebuilt}"], cwd=PROJECT_DIR, check=True)
    assert rebuilt.read_text().split() == BUNDLED_FILE.read_text().split(), "run `make story`"
