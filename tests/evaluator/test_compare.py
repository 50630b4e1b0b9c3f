"""Two versions of the code, on paired games and seeds."""

import subprocess

import pytest

from evaluation import compare
from tests.evaluator.entrants import FIVE_POINTS, make_submission


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Its one commit stops a move short of the five points."""
    folder = make_submission(tmp_path / "repository", opening=FIVE_POINTS[:-1])
    who = ["-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*who, "commit", "-m", "Begin"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(compare, "PROJECT_DIR", folder)
    return folder


def test_a_revision_and_a_folder_are_compared_and_nothing_is_played_twice(repository, capsys):
    agent = repository / "agent.py"
    agent.write_text(agent.read_text().replace(repr(FIVE_POINTS[:-1]), repr(FIVE_POINTS)))
    words = ["HEAD", ".", "--quick", "-g", "skerry", "-t", "2"]
    assert compare.main(words) == 0
    first = capsys.readouterr().out
    assert 'Points ahead of "HEAD"' in first
    assert "+5.0 +5.0 to +5.0 2-0-0 better" in " ".join(first.split())
    agent.write_text(f"# A remark.\n{agent.read_text()}")
    assert compare.main(words) == 0
    out, err = capsys.readouterr()
    assert (out, "4 of 4 trials are already done" in err) == (first, True)


def test_the_same_playing_code_is_not_measured(repository, capsys):
    assert compare.main(["HEAD", "."]) == 0
    assert "same playing code" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["nowhere", "."], "neither a folder nor"), (["HEAD", ".", "--effort", "1,2"], "one value")],
)
def test_bad_input_is_named(repository, capsys, words, cause):
    assert compare.main(words) == 2
    assert cause in capsys.readouterr().err
