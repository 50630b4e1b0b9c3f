"""Fixtures for the search's tests."""

import base64

import pytest

from lantern.engine.forks import Fork
from lantern.engine.game import Game
from lantern.engine.story import Story
from lantern.search.context import SearchContext
from lantern.settings import PROJECT_DIR


@pytest.fixture(scope="session")
def riddle_story():
    return Story("riddle", base64.b64decode((PROJECT_DIR / "tests/data/riddle.b64").read_text()))


@pytest.fixture(scope="session")
def in_sandbox():
    """Call a function with a `SearchContext` for a story, in a fork, and return its result."""

    def call(story, job):
        def work(_):
            context = SearchContext(Game(story, 1))
            return context.run(lambda: job(context))

        return Fork(work).result()

    return call
