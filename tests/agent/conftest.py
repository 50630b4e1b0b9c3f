"""Fixtures for the agent's tests."""

import base64

import pytest

from lantern.settings import PROJECT_DIR


@pytest.fixture(scope="session")
def riddle(tmp_path_factory):
    """Settings for a story with 5 points and 4 rooms in reach, and the rest behind a riddle."""
    path = tmp_path_factory.mktemp("story") / "riddle.z5"
    path.write_bytes(base64.b64decode((PROJECT_DIR / "tests/data/riddle.b64").read_bytes()))
    return {"game": str(path), "lookahead": "search", "search_effort": 0.02}
