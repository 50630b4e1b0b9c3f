"""A story that took its process over would reach nothing: here a job stands in for one."""

import json
import os
import pickle
import shutil
import socket
import stat
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import jericho
import pytest

from lantern import LanternError
from lantern.engine import confinement
from lantern.engine.forks import in_fork
from lantern.engine.process import Engine
from lantern.settings import PROJECT_DIR

needs_linux = pytest.mark.skipif(
    not confinement.is_available(), reason="needs Landlock and seccomp"
)


def attempt(action, arguments, game, report):
    """What comes of an action in the worker, and in a fork of it."""

    def outcome():
        try:
            action(*arguments)
        except (OSError, MemoryError, ValueError):
            return "refused"
        return "done"

    return outcome(), in_fork(outcome, "died")


def connect(port):
    socket.create_connection(("127.0.0.1", port)).close()


def environment(game, report):
    return dict(os.environ)


def answer_with(data, game, report):
    for descriptor in range(3, 10):
        with suppress(OSError):
            if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                os.write(descriptor, data)


def count_reports(game, report):
    while True:
        game.reports = getattr(game, "reports", 0) + 1
        report(0.5, "working")


def reports_made(game, report):
    return getattr(game, "reports", 0)


class TouchWhenUnpickled:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture(scope="module")
def engine(story):
    with Engine(story) as engine:
        yield engine


def tried(engine, action, *arguments):
    return set(engine.run(partial(attempt, action, arguments)))


@needs_linux
def test_the_owners_files_can_be_neither_read_nor_changed(engine, tmp_path):
    (secret := tmp_path / ".env").write_text("HF_TOKEN=hf_made_up")
    assert tried(engine, Path.read_text, Path(confinement.__file__)) == {"done"}
    for action, *arguments in [
        (Path.read_text, secret),
        (Path.read_text, Path(confinement.__file__).parents[2] / "pyproject.toml"),
        (Path.read_bytes, Path(f"/proc/{os.getpid()}/environ")),
        (os.listdir, tmp_path),
        (Path.write_text, tmp_path / "new", "x"),
        (os.open, secret, os.O_RDONLY | os.O_TRUNC),
        (os.truncate, secret, 0),
        (os.chmod, secret, 0o777),
        (os.remove, secret),
    ]:
        assert tried(engine, action, *arguments) == {"refused"}, action
    assert (os.listdir(tmp_path), secret.read_text()) == ([".env"], "HF_TOKEN=hf_made_up")


@needs_linux
def test_no_server_and_no_other_process_can_be_reached(engine):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect(port := server.getsockname()[1])
        assert tried(engine, connect, port) == {"refused"}
    assert tried(engine, os.kill, os.getpid(), 0) == {"refused"}
    assert tried(engine, subprocess.run, [sys.executable, "-V"]) == {"refused"}


@needs_linux
def test_memory_is_limited(engine):
    assert tried(engine, bytes, 1000) == {"done"}
    assert tried(engine, bytes, confinement.MAX_MEMORY_BYTES) == {"refused"}


def test_the_owners_environment_is_not_passed_on(story, monkeypatch):
    for name in ("HF_TOKEN", "DATABASE_URL", "LLM_BASE_URL"):
        monkeypatch.setenv(name, "made-up-secret")
    with Engine(story) as engine:
        assert "made-up-secret" not in engine.run(environment).values()


def test_a_reply_is_only_data(story, tmp_path):
    proof = tmp_path / "ran"
    forgeries = [
        pickle.dumps(("result", TouchWhenUnpickled(proof))),
        json.dumps(["result", {"logging:FileHandler": [str(proof)]}]).encode(),
        b"[" * 50_000,
    ]
    with Engine(story) as engine:
        engine.play("north")
        for forgery in forgeries:
            with pytest.raises(LanternError, match="emulator failed"):
                engine.run(partial(answer_with, forgery + b"\n"))
        assert engine.play("west").room_name == "Boathouse"
    assert not proof.exists()


def test_neither_an_interruption_nor_going_back_loses_what_the_worker_holds(story, solution):
    with Engine(story) as engine:
        turns = [engine.play(command) for command in solution]

        def give_up(*_):
            raise LanternError("stopped")

        with pytest.raises(LanternError, match="stopped"):
            engine.run(count_reports, report=give_up)
        assert engine.rewind(20) == turns[19]
        assert [engine.play(command) for command in solution[20:]] == turns[20:]
        assert engine.rewind(0) == engine.opening
        assert engine.run(reports_made) > 0


def opening_in_a_new_python(prelude="", **variables):
    script = f"""{prelude}
from lantern.engine.library import bundled_story
from lantern.engine.process import Engine
from lantern.errors import LanternError
try:
    with Engine(bundled_story()) as engine:
        print(engine.play("north").room_name)
except LanternError as error:
    print(error)
"""
    options = {"cwd": PROJECT_DIR, "env": os.environ | variables, "text": True}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, **options)
    assert not done.stderr
    return done.stdout


def test_jericho_may_be_anywhere_on_the_path(tmp_path):
    shutil.copytree(Path(jericho.__file__).parent, tmp_path / "jericho")
    assert opening_in_a_new_python(PYTHONPATH=str(tmp_path)) == "Shingle Beach\n"


@pytest.mark.parametrize("room", [0, 1000, 200_000])
def test_a_full_temporary_folder_gets_one_sentence(room):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    assert "temporary folder" in opening_in_a_new_python(limit, PYTHONDONTWRITEBYTECODE="1")
