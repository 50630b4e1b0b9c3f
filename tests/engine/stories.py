"""The stories in tests/data, each of which says in its source what it is for."""

import base64

from lantern.engine.story import Story
from lantern.settings import PROJECT_DIR


def written_for_tests(name):
    return Story(name, base64.b64decode((PROJECT_DIR / f"tests/data/{name}.b64").read_text()))
