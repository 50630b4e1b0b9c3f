"""The examples of docs/agent.md and docs/api.md, done as a reader would do them."""

import os
import re
import shutil
import subprocess
import sys

import pytest

import lantern
from lantern.settings import PROJECT_DIR
from tests.scripted import ModelServer, call

PAGE = (PROJECT_DIR / "docs" / "agent.md").read_text()
API = (PROJECT_DIR / "docs" / "api.md").read_text()
SECTION = re.search(r"\+ section\(.THINGS.*", PAGE)[0]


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


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_model_the_lookahead_and_a_section_set_in_agent_py_hold_for_the_grader(copy):
    edit(copy / "agent.py", '"Qwen/Qwen2.5-72B-Instruct"', '"my/model"')
    edit(copy / "agent.py", 'LOOKAHEAD = "search"', 'LOOKAHEAD = "none"')
    edit(copy / "agent.py", '+ section("HINTS"', f'{SECTION}\n        + section("HINTS"')
    edit(copy / "mcp_server.py", "What the player is carrying.", "Pockets. Off with the lid.")
    grader = [sys.executable, shutil.copy(PROJECT_DIR / "tests" / "course_grader.py", copy)]

    def graded(**settings):
        with ModelServer([call(action="north"), call("finish_study")]) as model:
            own = {"LLM_BASE_URL": model.url, "TRACE_DIR": "runs", "SEARCH_EFFORT": "0.01"}
            environment = {**os.environ, **own, **settings}
            subprocess.run(
                [*grader, copy, "skerry", "1", "1"], cwd=copy, env=environment, check=True
            )
        (path,) = (copy / "runs").iterdir()
        header = lantern.read_trace(path).header
        path.unlink()
        system, user = (message["content"] for message in model.requests[0]["messages"])
        assert "[THINGS]\n- " in user
        return header.lookahead, model.requests[0]["model"], "[STUDY]" in user, "the lid." in system

    assert graded() == ("none", "my/model", False, True)
    assert graded(LOOKAHEAD="search", LLM_MODEL="other")[:3] == ("search", "other", True)


@pytest.mark.parametrize("name", ["agent.py", "mcp_server.py"])
@pytest.mark.slow
def test_run_agent_runs_both_graded_files(copy, name):
    edit(copy / name, "\nshield_fastmcp()", "\nraise SystemExit('I was run')")
    done = run_agent(copy, "-n", "1")
    assert done.returncode != 0 and "I was run" in done.stderr


@pytest.mark.parametrize(("number", "printed"), [(0, "Shingle Beach 0\n"), (1, "5 moves\n")])
@pytest.mark.slow
def test_the_api_pages_scripts_run(copy, number, printed):
    command = [sys.executable, "-c", examples(API)[number]]
    done = subprocess.run(command, cwd=copy, capture_output=True, text=True)
    assert done.stdout == printed, done.stderr


def test_the_api_page_names_every_public_name():
    table = " ".join(re.findall(r"(?m)^\| (`.*?) \|", API.partition("##")[0]))
    assert set(re.findall(r"`(\w+)", table)) == set(lantern.__all__)
    assert all(getattr(lantern, name).__name__ == name for name in lantern.__all__)
