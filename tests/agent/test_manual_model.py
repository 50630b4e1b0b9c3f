"""The manual model, answered through a pipe and through files."""

import asyncio
import os
import signal
import subprocess
import sys
import time

import pytest

from lantern import LanternError, Settings, make_model, read_trace
from lantern.llm.manual import REPLY_HEADING, Mailbox
from lantern.llm.model import ModelUnavailable, Prompt
from lantern.settings import PROJECT_DIR
from tests.scripted import call

PROMPT = Prompt(system="Be brief.", user="Which \x1b[2Jway?")
REPLY = call(thought="A café.", action="north")
PLAY = [sys.executable, "-m", "lantern", "play", "--model", "manual", "--lookahead", "none"]


def manual(**settings):
    return make_model(Settings(llm_model="manual", **settings))


def test_the_terminal_shows_each_prompt_safely_and_reads_to_a_blank_line(
    tmp_path, monkeypatch, capsys
):
    (tmp_path / "typed").write_bytes(b"\none\r\ntwo\r\n \r\nthree\n\nfour")
    model = manual(llm_cache=tmp_path / "cache")
    with (tmp_path / "typed").open() as typed:
        monkeypatch.setattr(sys, "stdin", typed)
        prompts = [PROMPT, PROMPT, Prompt(system="Sum up.", user="Well?")]
        replies = [asyncio.run(model.complete(prompt, 1)).text for prompt in prompts]
        shown = capsys.readouterr().out
        with pytest.raises(ModelUnavailable, match="input has ended"):
            asyncio.run(model.complete(PROMPT, 1))
    assert replies == ["one\ntwo", "three", "four"]
    assert [shown.count(text) for text in ("Be brief.", "Sum up.", "way?", "\x1b")] == [1, 1, 2, 0]
    assert not (tmp_path / "cache").exists()


def answered(folder, *saves):
    """The reply, when each of these names and contents is saved in turn after the prompt."""

    async def exchange():
        asking = asyncio.create_task(manual(llm_manual_dir=folder).complete(PROMPT, 1))
        for name, content in saves:
            await asyncio.sleep(0.4 if (folder / "0001.prompt.txt").exists() else 0.01)
            assert not asking.done()
            (folder / name).write_bytes(content)
        return (await asking).text

    return asyncio.run(exchange())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("0001.reply.txt", REPLY.encode("utf-8-sig")),
        ("0001.reply.txt.txt", REPLY.replace("\n", "\r\n").encode("utf-16")),
        ("0001.Reply.TXT", f"{REPLY}\n\n".encode()),
    ],
    ids=["marked", "notepad", "capitals"],
)
def test_a_reply_file_as_people_save_it(tmp_path, name, content):
    assert answered(tmp_path, (name, content)) == REPLY
    assert "Be brief." in (tmp_path / "0001.prompt.txt").read_text()


def test_an_unfinished_reply_is_waited_for(tmp_path):
    stages = [b"", b"THOUGHT: A\n", REPLY.encode()[:-3], REPLY.encode()]
    assert answered(tmp_path, *(("0001.reply.txt", stage) for stage in stages)) == REPLY


def test_an_earlier_runs_files_are_kept_and_not_taken_for_replies(tmp_path):
    for name in ("0001.prompt.txt", "0001.reply.txt", "done.txt", "notes.txt"):
        (tmp_path / name).write_text(call(action="west"))
    assert answered(tmp_path, ("0001.reply.txt", REPLY.encode())) == REPLY
    assert len(list(tmp_path.glob("earlier-*/*"))) == 3
    assert (tmp_path / "notes.txt").exists() and not (tmp_path / "done.txt").exists()


def test_a_folder_that_cannot_be_used_is_refused_and_silence_can_be_timed(tmp_path):
    with pytest.raises(ModelUnavailable, match="LLM_TIMEOUT"):
        asyncio.run(manual(llm_manual_dir=tmp_path, llm_timeout=0.1).complete(PROMPT, 1))
    with pytest.raises(LanternError, match="another run"):
        Mailbox(tmp_path)
    with pytest.raises(LanternError, match="LLM_MANUAL_DIR: cannot use"):
        manual(llm_manual_dir=tmp_path / "0001.prompt.txt")


@pytest.mark.slow
def test_a_program_plays_through_files_and_learns_of_the_end(tmp_path):
    flags = ["-n", "1", "--manual-dir", tmp_path, "--trace", tmp_path / "run.jsonl"]
    with subprocess.Popen([*PLAY, *flags], cwd=PROJECT_DIR) as run:
        while run.poll() is None and not (tmp_path / "0001.prompt.txt").exists():
            time.sleep(0.05)
        (tmp_path / "0001.reply.txt").write_text(call(action="wait"))
    summary = read_trace(tmp_path / "run.jsonl").summary
    assert (run.returncode, summary.model, summary.model_moves) == (0, "manual", 1)
    assert (tmp_path / "done.txt").exists()


@pytest.mark.slow
def test_ctrl_c_stops_a_run_that_waits_for_a_reply(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [*PLAY, "--trace", tmp_path / "r.jsonl"], cwd=PROJECT_DIR, **pipes
    ) as run:
        assert f"{REPLY_HEADING}\n" in run.stdout
        os.kill(run.pid, signal.SIGINT)
        assert run.wait(60) == 130
