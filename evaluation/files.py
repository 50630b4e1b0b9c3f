"""Writing files and holding a folder, with a failure told in one line."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lantern.common.files import write_atomically
from lantern.errors import LanternError


def replace_file(path: Path, text: str) -> None:
    """Write a file whole or not at all."""
    with explained("write", path):
        write_atomically(path, text.encode(errors="replace"))


def check_writable(path: Path) -> None:
    """Find a bad path now, not after an hour of trials."""
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.exists(place))
    if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
        raise LanternError(f"Cannot write {path}. Name a file in a folder that you can write to.")


@contextmanager
def sole_use_of(folder: Path) -> Iterator[None]:
    """Make the folder, and keep any other sweep from writing there meanwhile."""
    with explained("write", folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LanternError(f"Another sweep is writing to {folder}. Let it finish.") from None
        yield
    finally:
        os.close(lock)


@contextmanager
def explained(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LanternError(f"Cannot {verb} {path}: {error.strerror}. Check the path.") from None
