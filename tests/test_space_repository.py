"""What a Space asks of the repository that is pushed to it."""

import base64
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from lantern.engine.library import BUNDLED_FILE, SUFFIXES
from lantern.settings import PROJECT_DIR

TEST_DATA = PROJECT_DIR / "tests" / "data"
OUR_STORIES = (BUNDLED_FILE, *(source.with_suffix(".b64") for source in TEST_DATA.glob("*.inf")))
COLOURS = {"red", "yellow", "green", "blue", "indigo", "purple", "pink", "gray"}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, "-c", "core.quotePath=false", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def unfit_files(folder):
    """Binary files, secrets and other people's stories, in any commit."""
    changes = git(folder, "log", "--numstat", "--no-renames", "--format=").splitlines()
    unfit = set()
    for added, _, name in (change.split("\t") for change in changes if change):
        path = Path(name)
        secret = path.name.startswith(".env") and path.name != ".env.example"
        story = path.suffix.lower() in (*SUFFIXES, ".b64") and PROJECT_DIR / path not in OUR_STORIES
        if added == "-" or secret or story:
            unfit.add(name)
    return unfit


def test_the_front_matter_describes_a_gradio_space():
    before, matter, _ = (PROJECT_DIR / "README.md").read_text("utf-8").split("---\n", 2)
    space = yaml.safe_load(matter)
    gradio = re.search(r'"(gradio[^"]+)"', (PROJECT_DIR / "pyproject.toml").read_text())[1]
    assert before == ""
    assert space["sdk"] == "gradio"
    assert re.fullmatch(r"\d+\.\d+\.\d+", space["sdk_version"])
    assert space["sdk_version"] in Requirement(gradio).specifier
    assert space["python_version"] in ("3.10", "3.12")  # text, and one that ZeroGPU has
    assert (PROJECT_DIR / space["app_file"]).is_file()
    assert 0 < len(space["short_description"]) <= 60
    assert {space["colorFrom"], space["colorTo"]} <= COLOURS
    assert (space["hf_oauth"], space["hf_oauth_scopes"]) == (True, ["inference-api"])


def test_no_commit_holds_a_binary_a_secret_or_a_third_party_story():
    if not (PROJECT_DIR / ".git").exists():
        pytest.skip("needs a git clone")
    assert unfit_files(PROJECT_DIR) == set()


def test_unfit_files_are_found_even_after_they_are_deleted(tmp_path, story):
    unfit = {"a.png": b"\x89PNG\0", ".env": b"A=1\n", "other.b64": base64.b64encode(story.data)}
    for name, contents in {**unfit, "fine.txt": b"fine\n", ".env.example": b"A=\n"}.items():
        (tmp_path / name).write_bytes(contents)
    git(tmp_path, "init")
    git(tmp_path, "add", "--force", ".")
    git(tmp_path, "commit", "-m", "Add")
    git(tmp_path, "rm", *unfit)
    git(tmp_path, "commit", "-m", "Remove")
    assert unfit_files(tmp_path) == set(unfit)
