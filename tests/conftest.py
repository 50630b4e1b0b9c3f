"""Fixtures for every test, and an environment in which nothing of the developer's leaks in."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from lantern.engine.library import bundled_story
from lantern.settings import PROJECT_DIR, Settings

# Remembered under another name, because GAMES_DIR is cleared before parallel workers start.
GAMES = os.environ.setdefault(
    "LANTERN_TEST_GAMES",
    os.path.abspath(os.environ["GAMES_DIR"]) if os.environ.get("GAMES_DIR") else "",
)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    """Files with slow tests start first, so that no worker is left alone with one at the end."""
    slow = {item for item in items if item.get_closest_marker("slow")}
    if config.getoption("slow"):
        first = {item.path for item in slow}
        items.sort(key=lambda item: item.path not in first)
    else:
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("no_skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nSkipped tests count as failures under --no-skips.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_configure(config):
    """Runs before test modules are imported, and so reaches libraries and child processes."""
    scratch = Path(tempfile.mkdtemp(prefix="lantern-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    inherited = [name.upper() for name in Settings.model_fields]
    for name in [*inherited, "HF_MODEL", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_OFFLINE", "SPACE_ID"]:
        os.environ.pop(name, None)
    os.environ.update(
        PYTHON_DOTENV_DISABLED="1",
        FASTMCP_ENV_FILE=os.devnull,
        HF_TOKEN_PATH=str(scratch / "no-token"),
        GAMES_URL="off",
        GAMES_CACHE=str(scratch / "cache"),
        SAVES_DIR=str(scratch / "saves"),
        TRACE_DIR=str(scratch / "traces"),
        HF_HUB_DISABLE_TELEMETRY="1",
        GRADIO_ANALYTICS_ENABLED="False",
        FASTMCP_CHECK_FOR_UPDATES="off",
    )
    # Settings that a test makes by hand must be as harmless as those from the environment.
    fields = Settings.model_fields
    fields["games_url"].default = "off"
    fields["games_cache"].default_factory = lambda: scratch / "cache"
    fields["saves_dir"].default_factory = lambda: scratch / "saves"
    if "trace_dir" in fields:
        fields["trace_dir"].default = scratch / "traces"
    Settings.model_rebuild(force=True)


@pytest.fixture(scope="session")
def games_dir():
    """The folder of third-party stories that GAMES_DIR named."""
    if not GAMES or not Path(GAMES, "zork1.z5").is_file():
        pytest.skip("needs story files: set GAMES_DIR to a copy of the Jericho game suite")
    return Path(GAMES)


@pytest.fixture(scope="session")
def story():
    """The bundled story."""
    return bundled_story()


@pytest.fixture(scope="session")
def story_file(story, tmp_path_factory):
    """The bundled story as a file, for a plain FrotzEnv."""
    path = tmp_path_factory.mktemp("story") / f"{story.name}.z5"
    path.write_bytes(story.data)
    return path


@pytest.fixture(scope="session")
def solution():
    """Commands that win the bundled story. Only tests know them."""
    return (PROJECT_DIR / "tests" / "data" / "skerry-solution.txt").read_text().splitlines()
