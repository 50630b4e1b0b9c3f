"""The commands of the pages on evaluation, stories, the study and Spaces, as they are typed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lantern.settings import PROJECT_DIR
from tests.scripted import ModelServer, call

pytestmark = pytest.mark.slow


def snippets(page, language):
    text = (PROJECT_DIR / "docs" / page).read_text().replace("\\\n", "")
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def commands(page):
    lines = "".join(snippets(page, "sh")).splitlines()
    return [line.partition(" #")[0].strip() for line in lines if line.strip()]


@pytest.fixture
def shell(tmp_path, games_dir):
    """Runs a line in a repository that holds a copy of the project, and gives what it printed."""
    for folder in ("lantern", "evaluation"):
        shutil.copytree(PROJECT_DIR / folder, tmp_path / folder)
    for name in ("agent.py", "mcp_server.py", ".gitignore"):
        shutil.copy(PROJECT_DIR / name, tmp_path)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(tmp_path),
        "HOME": str(tmp_path),
        "GAMES_DIR": str(games_dir),
        "LOOKAHEAD": "none",
    }

    def run(line, **variables):
        done = subprocess.run(
            line,
            shell=True,
            cwd=tmp_path,
            env=environment | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}\n{done.stderr}"
        return " ".join(done.stdout.split())

    run("git init && git add .")
    run("git -c user.name=Test -c user.email=test@localhost commit -m Begin")
    return run


def test_the_evaluators_commands(shell, tmp_path):
    evaluate, compare, show, sweep, with_model = commands("evaluation.md")
    small = "-t 1 -n 2 -g skerry"
    assert "1 of 1 trials finished" in shell(f"{evaluate} -t 1 -n 2")
    agent = tmp_path / "agent.py"
    agent.write_text(
        agent.read_text().replace("SYSTEM_PROMPT = ", 'SYSTEM_PROMPT = "Be bold. " + ')
    )
    with ModelServer([call(action="north")]) as model:
        assert 'ahead of "HEAD"' in shell(f"{compare} {small} --yes", LLM_BASE_URL=model.url)
        shell(show)
        printed = shell(f"{sweep} {small}", LLM_BASE_URL=model.url)
        assert re.search(r"3 of 3 trials finished", printed)
        assert re.search(r"layered peek no \S+, alone", printed)
        shell(f"{with_model} {small} --yes", LLM_BASE_URL=model.url)
    assert "Be bold." in (tmp_path / "paper/transcripts/skerry-working-tree-1.txt").read_text()
    assert "2 of 2 trials finished" in (tmp_path / "table.md").read_text()


def test_the_commands_for_stories(
    shell, tmp_path, story, story_file, games_dir, monkeypatch, capsys
):
    listing, fetch, play, survey, decode = commands("stories.md")
    assert "skerry" in shell(listing)
    assert "lostpig is ready" in shell(fetch)
    assert "Outside" in shell(f"{play} -n 2 -v")
    (tmp_path / "stories").mkdir()
    shutil.copy(story_file, tmp_path / "stories")
    assert "1 of 1 stories were read" in shell(survey)
    shell(decode)
    assert (tmp_path / "skerry.z5").read_bytes() == story.data
    monkeypatch.chdir(games_dir)
    (check,) = snippets("stories.md", "python")
    exec(check, {"game_seed": 1, "commands": ["north", "east", "open window", "west"]})
    assert "Your score is 10" in capsys.readouterr().out


def test_the_push_to_a_space(shell):
    """A folder stands in for the Space. test_spaces.py has the check that follows the push."""
    shell("git init --bare space.git")
    for line in commands("walkthrough.md"):
        if line.startswith(("git remote", "git push")):
            shell(line.replace("https://huggingface.co/spaces/USER/SPACE", "space.git"))
    assert "mcp_server.py" in shell("git -C space.git ls-tree --name-only main")
