import pytest


@pytest.fixture(autouse=True)
def _away_from_the_project(tmp_path, monkeypatch):
    """The evaluator keeps a folder called `runs` in the working directory."""
    monkeypatch.chdir(tmp_path)
