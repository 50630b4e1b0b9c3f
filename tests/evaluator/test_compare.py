"""Before and after: two versions of the code or two stored runs, on paired games and seeds."""

import re
import shutil
import subprocess

import pytest

from evaluation import compare, evaluate
from lantern.settings import PROJECT_DIR
from tests.evaluator.entrants import FIVE_POINTS, made_up_trial, make_submission, store
from tests.scripted import ModelServer, call, in_turn


def commit(folder):
    who = ["-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*who, "commit", "-m", "Begin"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Its one commit stops a move short of the five points."""
    commit(folder := make_submission(tmp_path / "repository", opening=FIVE_POINTS[:-1]))
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.slow
def test_a_revision_and_a_folder_are_compared_and_nothing_is_played_twice(repository, capsys):
    agent = repository / "agent.py"
    agent.write_text(agent.read_text().replace(repr(FIVE_POINTS[:-1]), repr(FIVE_POINTS)))
    words = ["--quick", "-g", "skerry", "-t", "1"]
    assert compare.main(["HEAD", ".", *words]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert 'Points ahead of "HEAD"' in printed
    assert "+5.0 too few seeds 1-0-0 too few seeds to tell" in printed
    commit(repository)
    assert compare.main(["HEAD~", "HEAD", *words]) == 0
    out, err = capsys.readouterr()
    assert 'Points ahead of "HEAD~"' in out
    assert "2 of 2 trials are already done" in err
    assert "No model plays" in err


@pytest.mark.slow
def test_an_edit_to_agent_py_is_measured_with_the_model_and_explained(
    tmp_path, monkeypatch, capsys
):
    shutil.copytree(PROJECT_DIR / "lantern", tmp_path / "lantern")
    for name in ("agent.py", "mcp_server.py"):
        shutil.copy(PROJECT_DIR / name, tmp_path)
    commit(tmp_path)
    monkeypatch.chdir(tmp_path)
    agent = tmp_path / "agent.py"
    agent.write_text(agent.read_text().replace("Qwen/Qwen2.5-72B-Instruct", "mine"))
    good = in_turn([call("inventory"), *(call(action=action) for action in FIVE_POINTS)])
    poor = in_turn(call(action=action) for action in ["north", "south", "look", "wait"])
    with ModelServer(lambda asked: (good if asked["model"] == "mine" else poor)(asked)) as model:
        words = ["HEAD", ".", "-g", "skerry", "-t", "1", "-n", "4", "--lookahead", "none"]
        words += ["--base-url", model.url, "--prompts"]
        assert compare.main(words) == 2
        told = capsys.readouterr().err
        assert (model.requests, "add --yes" in told) == ([], True)
        assert re.search(r"takes about \d+ minutes", told)
        assert compare.main([*words, "--yes"]) == 0
    folder = tmp_path / "runs" / "compare"
    report = (folder / "report.md").read_text()
    assert "| skerry | working tree | +5.0 |" in report
    assert "| react | none | no | mine, alone | 4 | 4 | 0 | 5 | 500 | 50 |" in report
    assert "| skerry | working tree | play_action 4, inventory 1 | model 4 |" in report
    assert "| 2 | south | west | lantern replay runs/compare/traces/" in report
    assert "| HEAD | out of moves |" in report
    for trace in folder.glob("traces/*.jsonl"):
        assert f"[trace](traces/{trace.name})" in report
        assert f'href="traces/{trace.name}"' in (folder / "report.html").read_text()
    transcript = (folder / "transcripts" / "skerry-working-tree-1.txt").read_text()
    assert "(no move) inventory  [model]" in transcript
    assert "4 > take lantern  [model]" in transcript
    assert model.requests[-1]["messages"][0]["content"] in transcript
    assert {file.name for file in folder.glob("charts/*")} == {"scores.svg", "skerry-by-move.svg"}
    assert evaluate.main(["--show", str(folder), "-o", "plain.txt"]) == 0
    assert "Prompt:" not in (tmp_path / "plain.txt").read_text()
    assert evaluate.main(["--show", str(folder), "-o", "table.md", "--export", "paper"]) == 0
    assert compare.main(words) == 0
    assert "2 of 2 trials are already done" in capsys.readouterr().err


def test_two_stored_runs_are_compared(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, lead in (("before", 0), ("after", 10)):
        store(tmp_path / name, [made_up_trial(seed=s, score=s * s + lead) for s in range(5)])
    assert compare.main(["before", "after"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "(g, a in after)" in printed
    assert "+10.0 +10.0 to +10.0 5-0-0 better" in printed
    assert compare.main(["before", "."]) == 2
    assert "not one of each" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["prompts.json", "roles/critic.j2", "prompt", "lantern/a.txt"])
def test_an_edit_to_any_file_that_may_decide_a_move_is_measured(repository, name, capsys):
    (repository / name).parent.mkdir(exist_ok=True)
    (repository / name).write_text("Be bold.")
    assert compare.main(["HEAD", ".", "-g", "nowhere"]) == 2  # it got as far as the games
    assert "nowhere" in capsys.readouterr().err


def test_docs_logs_and_our_own_outputs_are_not_playing_code(repository, capsys):
    run = store(repository / "mine", [made_up_trial(score=5)])
    assert evaluate.main(["--show", run, "-o", "out.json", "--export", "paper"]) == 0
    for name in ("README.md", "agent.log", ".gitignore"):
        (repository / name).write_text("Words.")
    (repository / ".env").write_text((PROJECT_DIR / ".env.example").read_text() + "HF_TOKEN=hf_x")
    assert compare.main(["HEAD", "."]) == 0
    assert "same playing code" in capsys.readouterr().out


def test_a_word_that_names_no_version_is_refused(repository, capsys):
    assert compare.main(["nowhere", "."]) == 2
    assert "neither a folder nor" in capsys.readouterr().err
