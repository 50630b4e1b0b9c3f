"""The examples of docs/customising.md and docs/api.md, done as a reader would do them."""

import re
import shutil
import subprocess
import sys

import pytest

import lantern
from lantern.settings import PROJECT_DIR
from tests.scripted import ModelServer, call

PAGE = (PROJECT_DIR / "docs" / "customising.md").read_text()
API = (PROJECT_DIR / "docs" / "api.md").read_text()


def examples(page):
    return re.findall(r"(?s)```python\n(.*?)```", page)


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(PROJECT_DIR / "lantern", tmp_path / "lantern")
    for name in ("agent.py", "mcp_server.py", "run_agent.py"):
        shutil.copy(PROJECT_DIR / name, tmp_path)
    return tmp_path


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def run_agent(folder, *flags):
    command = [sys.executable, "run_agent.py", "--agent", ".", "--lookahead", "none", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_an_edited_prompt_and_an_added_tool_reach_the_model_and_the_game(copy):
    edit(copy / "agent.py", "You are playing", "Be {brave}. You are playing")
    edit(copy / "mcp_server.py", "if __name__", f"{examples(PAGE)[0]}\n\nif __name__")
    replies = [call("examine_all", things=["me", "sea", "sky", "boat"], limit=2)]
    with ModelServer(replies) as model:
        done = run_agent(copy, "-n", "3", "--base-url", model.url, "--trace", "run.jsonl")
    assert done.returncode == 0, done.stderr
    system = model.requests[0]["messages"][0]["content"]
    assert system.startswith("Be {brave}. ")
    assert re.search("(?m)^- examine_all .*", system)[0] in PAGE
    trace = lantern.read_trace(copy / "run.jsonl")
    played = [step.move.action for step in trace.steps if step.move]
    assert (played, trace.summary.moves) == (["examine me", "examine sea", "examine me"], 3)


@pytest.mark.parametrize("name", ["agent.py", "mcp_server.py"])
def test_run_agent_runs_both_graded_files(copy, name):
    edit(copy / name, "\nshield_fastmcp()", "\nraise SystemExit('I was run')")
    done = run_agent(copy, "-n", "1")
    assert done.returncode != 0 and "I was run" in done.stderr


@pytest.mark.parametrize(("number", "printed"), [(0, "Shingle Beach 0\n"), (1, "5 moves\n")])
def test_the_api_pages_scripts_run(copy, number, printed):
    command = [sys.executable, "-c", examples(API)[number]]
    done = subprocess.run(command, cwd=copy, capture_output=True, text=True)
    assert done.stdout == printed, done.stderr


def test_the_api_page_names_every_public_name():
    table = " ".join(re.findall(r"(?m)^\| (`.*?) \|", API))
    assert set(re.findall(r"`(\w+)", table)) == set(lantern.__all__)
    assert all(getattr(lantern, name).__name__ == name for name in lantern.__all__)
