"""The project plays as the course's grader runs it, and the score that it reports is true."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jericho import FrotzEnv

from lantern.engine.library import COURSE_FOLDER
from lantern.settings import PROJECT_DIR

pytestmark = pytest.mark.filterwarnings("ignore:.*not fully supported")

# Runs at the start of every Python process, and takes away what the grader does not have.
SITE_CUSTOMIZE = """
import os, sys
sys.path[:] = [folder for folder in sys.path if not os.path.isfile(folder + "/lantern/run.py")]
sys.modules.update(dict.fromkeys(["gradio", "pandas", "psutil", "dask", "distributed"]))
"""


@pytest.fixture
def grade(tmp_path):
    """Copy the project, and play it from another folder in which `lantern` cannot be imported."""
    submission, home = tmp_path / "a submission", tmp_path / "grader"
    shutil.copytree(PROJECT_DIR / "lantern", submission / "lantern")
    for name in ("agent.py", "mcp_server.py"):
        shutil.copy(PROJECT_DIR / name, submission)
    (home / COURSE_FOLDER).mkdir(parents=True)
    (home / "sitecustomize.py").write_text(SITE_CUSTOMIZE)
    shutil.copy(Path(__file__).with_name("course_grader.py"), home)
    environment = {**os.environ, "PYTHONPATH": str(home), "SEARCH_EFFORT": "0.02"}

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)

    assert "No module named 'lantern" in python("-c", "import lantern.settings").stderr

    def results(story_file, moves, *seeds):
        shutil.copy(story_file, home / COURSE_FOLDER)
        done = python("course_grader.py", submission, story_file.stem, moves, *seeds)
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr
        report = json.loads(done.stdout.splitlines()[-1])
        assert Path(report["lantern"]).is_relative_to(submission)
        return report["results"]

    return results


def replayed(story_file, result, seed=None):
    """A plain emulator after the result's moves."""
    game = FrotzEnv(str(story_file), seed=seed)
    game.reset()
    for _thought, action, _text in result["history"]:
        game.step(action)
    return game


def test_the_bundled_story_scores_what_a_plain_replay_scores(grade, story_file):
    (result,) = grade(story_file, 15, 2**32 - 1)
    assert result["error"] is None
    assert (result["moves"], len(result["history"]), result["max_score"]) == (15, 15, 100)
    assert "Jetty" in result["locations_visited"]
    answer = replayed(story_file, result, seed=1).step("score")[0]
    assert result["final_score"] == int(re.search(r"scored (\d+)", answer)[1]) > 0


@pytest.mark.slow
def test_trials_of_zork_in_one_process_each_score_what_a_plain_replay_scores(grade, games_dir):
    zork = games_dir / "zork1.z5"
    for result in grade(zork, 20, 1, 2):
        assert (result["error"], result["moves"], result["max_score"]) == (None, 20, 350)
        assert result["final_score"] == replayed(zork, result).get_score() > 0
