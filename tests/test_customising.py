"""The examples of docs/agent.md, done as a reader would do them."""

import os
import shutil
import subprocess
import sys

import pytest

import lantern
from evaluation import evaluate
from lantern.settings import PROJECT_DIR
from tests.pages import blocks_of, copy_project
from tests.scripted import ModelServer, call

# A block added to the page must be added here. tests/test_docs.py runs the first.
_, SECTION, TOOL, TOOL_AS_LISTED, POLICY = (
    block.text for block in blocks_of(PROJECT_DIR / "docs" / "agent.md")
)


@pytest.fixture
def copy(tmp_path):
    return copy_project(tmp_path)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def run_agent(folder, *flags):
    command = [sys.executable, "run_agent.py", "--agent", ".", "--lookahead", "none", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
def test_an_edited_prompt_and_an_added_tool_reach_the_model_and_the_game(copy):
    edit(copy / "agent.py", "You are playing", "Be {brave}. You are playing")
    edit(copy / "mcp_server.py", "if __name__", f"{TOOL}\n\nif __name__")
    replies = [call("examine_all", things=["me", "sea", "sky", "boat"], limit=2)]
    with ModelServer(replies) as model:
        done = run_agent(copy, "-n", "3", "--base-url", model.url, "--trace", "run.jsonl")
    assert done.returncode == 0, done.stderr
    system = model.requests[0]["messages"][0]["content"]
    assert system.startswith("Be {brave}. ")
    assert TOOL_AS_LISTED in system
    trace = lantern.read_trace(copy / "run.jsonl")
    played = [step.move.action for step in trace.steps if step.move]
    assert (played, trace.summary.moves) == (["examine me", "examine sea", "examine me"], 3)


@pytest.mark.slow
def test_the_model_the_lookahead_and_a_section_set_in_agent_py_hold_for_the_grader(copy):
    edit(copy / "agent.py", '"Qwen/Qwen2.5-72B-Instruct"', '"my/model"')
    edit(copy / "agent.py", 'LOOKAHEAD = "search"', 'LOOKAHEAD = "none"')
    edit(copy / "agent.py", '+ section("HINTS"', f'{SECTION}        + section("HINTS"')
    edit(copy / "mcp_server.py", "what the player is carrying.", "Pockets. Off with the lid.")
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


@pytest.mark.slow
def test_a_policy_added_to_agent_py_is_what_plays_even_at_search(copy):
    edit(copy / "agent.py", 'POLICIES = {"react": React}', POLICY)

    def players(*flags):
        done = run_agent(copy, "--lookahead", "search", "-n", "2", "--trace", "run.jsonl", *flags)
        assert done.returncode == 0, done.stderr
        trace = lantern.read_trace(copy / "run.jsonl")
        return trace.header.policy, [step.by for step in trace.steps]

    assert players("--policy", "compass") == ("compass", ["compass"] * 2)
    edit(copy / "agent.py", 'AGENT_POLICY = "auto"', 'AGENT_POLICY = "compass"')
    assert players() == ("compass", ["compass"] * 2)


@pytest.mark.slow
def test_flags_reach_a_lantern_in_another_folder(copy):
    with ModelServer(["north"]) as model:
        flags = ["-a", copy, "-n", "1", "--model-alone", "--base-url", model.url]
        environment = {**os.environ, "TRACE_DIR": str(copy / "runs")}
        command = [sys.executable, "-m", "lantern", "play", *flags]
        subprocess.run(command, cwd=PROJECT_DIR, env=environment, check=True)
    (path,) = (copy / "runs").iterdir()
    summary = lantern.read_trace(path).summary
    assert (summary.model_alone, summary.model_moves) == (True, 1)


@pytest.mark.slow
def test_the_model_set_in_agent_py_holds_for_the_evaluator_and_the_settings(copy, monkeypatch):
    edit(copy / "agent.py", '"Qwen/Qwen2.5-72B-Instruct"', '"my/model"')
    monkeypatch.chdir(copy)
    with ModelServer([call(action="north")]) as model:
        words = ["-s", ".", "-g", "skerry", "-t", "1", "-n", "1", "--lookahead", "none"]
        assert evaluate.main([*words, "--base-url", model.url]) == 0
    assert {request["model"] for request in model.requests} == {"my/model"}
    asked = [sys.executable, "-c", "import lantern; print(lantern.load_settings().llm_model)"]
    assert subprocess.check_output(asked, text=True) == "my/model\n"  # which the web app reads
