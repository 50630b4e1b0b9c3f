"""The ways in: `lantern play`, run_agent.py, and agent.py as the grader uses it."""

import asyncio
import io
import signal
import subprocess
import sys
import time

import pytest
from fastmcp import Client
from rich.console import Console

import agent
from lantern import LanternError, Settings, cli, create_server, read_trace
from lantern.settings import PROJECT_DIR
from lantern.views.terminal import Transcript
from tests.agent.runs import run
from tests.scripted import ModelServer, ScriptedModel, call

RUN_AGENT = [sys.executable, str(PROJECT_DIR / "run_agent.py"), "--lookahead", "none"]


@pytest.mark.slow
def test_run_agent_with_no_model_from_another_folder(tmp_path):
    flags = ["--agent", str(PROJECT_DIR), "-v", "-n", "3", "--seed", "5", "--trace", "run.jsonl"]
    done = subprocess.run([*RUN_AGENT, *flags], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("No model is configured, so Lantern plays without one.")
    for part in ["THOUGHT", "Move 3 |", "of 100", "none, ", "out of moves", "run.jsonl"]:
        assert part in done.stdout
    header = read_trace(tmp_path / "run.jsonl").header
    assert (header.seed, header.game_seed, header.policy) == (5, 5, "explorer")


@pytest.mark.slow
def test_ctrl_c_ends_with_a_summary_and_a_whole_trace(tmp_path):
    with ModelServer([call(action="north"), ModelServer.HANG]) as server:
        command = [*RUN_AGENT, "--base-url", server.url, "--trace", str(tmp_path / "run.jsonl")]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
            while len(server.requests) < 2 and child.poll() is None:
                time.sleep(0.05)
            child.send_signal(signal.SIGINT)
            output, _ = child.communicate()
    assert child.returncode == 130 and "stopped on request" in output
    assert read_trace(tmp_path / "run.jsonl").summary.moves == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--policy", "react"], "needs a model"),
        (["--policy", "reactt"], "two-phase"),
        (["--policy", "random", "--lookahead", "none"], "valid_actions"),
        (["--effort", "lots"], "SEARCH_EFFORT"),
        (["--model", "mock"], "HF_TOKEN"),
        (["-n", "0"], "--max-steps"),
        (["--trace", "story.z5"], ".jsonl"),
        (["--agent", "nowhere"], "agent.py"),
        (["--game", "skery"], "skerry"),
    ],
)
@pytest.mark.slow
def test_a_mistake_gets_one_line(flags, cause, capsys):
    assert cli.main(["play", *flags]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.slow
def test_listing_and_running_another_submission(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "theirs"
    folder.mkdir()
    (folder / "mcp_server.py").write_text(
        "import fastmcp\nfastmcp.FastMCP('x').run(show_banner=False)"
    )
    (folder / "agent.py").write_text(
        "from types import SimpleNamespace as Result\n"
        "class StudentAgent:\n"
        "    async def run(self, client, game, max_steps, seed, verbose):\n"
        "        return Result(final_score=seed, max_score=99, moves=max_steps, error=None,\n"
        "                      locations_visited={game})\n"
    )

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(folder)  # so that the path is put back afterwards

    def output(*flags):
        assert cli.main(["play", *flags]) == 0
        return capsys.readouterr().out

    assert output("--list-agents") == "theirs\n"
    assert "reports 42 of 99 points, 1 rooms, 7 moves" in output("-a", "theirs", "-n", "7")
    assert cli.main(["play", "-a", "theirs", "--model-alone"]) == 1
    assert "--model-alone does not reach" in capsys.readouterr().err
    monkeypatch.chdir(folder)
    assert cli.main(["play", "--trace", "story.z5"]) == 1
    assert "add -a ." in capsys.readouterr().err


def test_listing_games(capsys):
    assert cli.main(["play", "--list-games"]) == 0
    assert "skerry" in capsys.readouterr().out.split()


def graded(**settings):
    async def main():
        async with Client(create_server(Settings(lookahead="none", **settings))) as client:
            return await student.run(client=client, game="skerry", max_steps=5, seed=2**32 - 1)

    student = agent.StudentAgent()
    return asyncio.run(main()), student


def test_a_lost_model_and_an_unwritable_trace_still_give_the_grader_a_result(
    solution, monkeypatch, tmp_path, capsys
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TRACE_DIR", str(tmp_path / "file"))
    with ModelServer([*(call(action=line) for line in solution[:4]), (402, {}, "")]) as server:
        monkeypatch.setenv("LLM_BASE_URL", server.url)
        result, student = graded()
    assert (result.final_score, result.max_score, result.moves, result.error) == (5, 100, 5, None)
    assert result.locations_visited == {"Jetty", "Shingle Beach", "Boathouse"}
    assert result.history[2][:2] == ("Let me see.", "open chest")
    assert (student.summary.model_state, student.trace_path) == ("lost", None)
    assert 0 < server.requests[0]["seed"] < 2**31
    said = capsys.readouterr()
    assert not said.out and "HTTP 402" in said.err and "Could not write the trace" in said.err


def test_no_game_is_an_error_for_the_grader():
    result, _ = graded(game="no such story")
    assert result.moves == 0 and "no such story" in result.error


def test_call_llm_works_inside_an_event_loop(monkeypatch):
    async def main():
        return agent.call_llm("Which way?", "Be brief.", seed=3, max_tokens=5)

    with pytest.raises(LanternError, match="No model"):
        asyncio.run(main())
    with ModelServer(["north"]) as server:
        monkeypatch.setenv("LLM_BASE_URL", server.url)
        assert asyncio.run(main()) == "north"
    assert server.requests[0]["model"] == agent.LLM_MODEL


def test_markup_and_escape_codes_are_shown_as_text_in_any_encoding():
    nasty = "a [red]x[/blue] :smile: \x1b[2J\x9b\u00e9"
    replies = [nasty, call(action="north", thought=nasty) + f"\n[GOAL] {nasty}"]
    played = run(model=ScriptedModel(replies), max_moves=1)
    screen = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    transcript = Transcript(Console(file=screen, width=200))
    for event in [played.header, *played.steps, played.summary]:
        transcript.show(event)
    shown = screen.buffer.getvalue().decode()
    assert shown.count("[red]x[/blue] :smile: [2J?") == 3 and "\x1b" not in shown
