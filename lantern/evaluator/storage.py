"""Stored runs, and the writing of files.

A results file is JSON Lines. Its first line names the format and its version.
"""

import fcntl
import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from lantern.common.files import json_values, read_capped, write_atomically
from lantern.common.text import decode
from lantern.errors import LanternError
from lantern.evaluator.games import story_names
from lantern.evaluator.records import Setup, StatesReadCode, Trial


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


MAX_BYTES = 1024**3
R = TypeVar("R", bound=BaseModel)


@dataclass(frozen=True)
class Format(Generic[R]):
    """One kind of results file."""

    name: str
    version: int
    record: type[R]

    def read(self, path: Path) -> list[R]:
        """Every whole record. A last line that was cut short is one that was never finished."""
        values = _values(_text_of(path), path)
        _, header = next(values, (1, None))
        name, version = map((header if isinstance(header, dict) else {}).get, ("format", "version"))
        if not isinstance(version, int) or name != self.name:
            raise LanternError(
                f"{path} is not a {self.name} file: its first line should be {self._header()}."
            )
        if version > self.version:
            raise LanternError(
                f"{path} has format version {version}, and this Lantern reads "
                f"up to {self.version}. Update Lantern."
            )
        return [self._check(value, path, line) for line, value in values if value != header]

    def write(self, path: Path, records: Iterable[R]) -> None:
        lines = [self._header(), *map(_line, records)]
        replace_file(path, "".join(f"{line}\n" for line in lines))

    def append(self, path: Path, record: R) -> None:
        """Add to a file that `write` made."""
        with explained("write", path), path.open("a", encoding="utf-8") as file:
            file.write(f"{_line(record)}\n")

    def _header(self) -> str:
        return json.dumps({"format": self.name, "version": self.version})

    def _check(self, value: object, path: Path, line: int) -> R:
        try:
            return self.record.model_validate(value)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "record"
            raise LanternError(
                f"{path}, line {line}: {where}: {problem['msg']}. Fix or delete that record."
            ) from None


def _line(record: BaseModel) -> str:
    """ASCII only, so that no editor's choice of encoding can change a record."""
    return json.dumps(record.model_dump(mode="json", exclude_defaults=True), separators=(",", ":"))


def _text_of(path: Path) -> str:
    with explained("read", path):
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise LanternError(f"{path} is not a results file of at most {MAX_BYTES >> 30} GiB.")
        data = read_capped(path, MAX_BYTES)
    return re.sub(r"\r+\n?", "\n", decode(data))


def _values(text: str, path: Path) -> Iterator[tuple[int, object]]:
    """Each JSON value and the line on which it starts, however it has been indented."""
    for line, start, value in json_values(text):
        if value is not None:
            yield line, value
        elif text[start] != "{" or "\n" in text[start:]:
            raise LanternError(f"{path}, line {line}: this is not a JSON record. Fix or delete it.")


TRIALS = Format("lantern-trials", 1, Trial)
TRIALS_FILE = "trials.jsonl"
RUNS = Path("runs")
_WRITTEN = RUNS / ".written"
"""The hash of each report that has been written from this working directory."""


class _AnyRecord(StatesReadCode):
    model_config = ConfigDict(extra="allow")


_OLDER_FORMATS = (
    Format("lantern-scores", 1, _AnyRecord),
    Format("lantern-ablation", 2, _AnyRecord),
)


def older_records(path: Path) -> list[dict[str, object]]:
    """The records in a file of scores or ablations, which only earlier releases wrote."""
    if path.is_file():
        _, header = next(_values(_text_of(path), path), (1, None))
        for kind in _OLDER_FORMATS:
            if isinstance(header, dict) and header.get("format") == kind.name:
                return [record.model_dump() for record in kind.read(path)]
    return []


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def written_outputs() -> set[str]:
    """The digests of the evaluator's own outputs. A file with any other digest is the user's."""
    try:
        return set(_WRITTEN.read_text(errors="replace").split())
    except OSError:
        return set()


def write_output(path: Path, text: str) -> None:
    replace_file(path, text)
    with suppress(OSError):  # without the note, the file is only treated with more care
        RUNS.mkdir(exist_ok=True)
        with _WRITTEN.open("a") as notes:
            print(digest(text.encode(errors="replace")), file=notes)


def trace_path(folder: Path, setup: Setup) -> Path:
    return folder / "traces" / f"{setup.game}-{setup.key}.jsonl"


def is_stored_run(path: Path) -> bool:
    return path.is_file() or (path / TRIALS_FILE).is_file()


def read_trials(path: Path) -> list[Trial]:
    """The latest trial of each setup in a sweep's folder or file, and where its trace is."""
    file = path / TRIALS_FILE if path.is_dir() else path
    latest = {trial.setup: trial for trial in TRIALS.read(file)}
    return [t.model_copy(update={"trace": _find_trace(file.parent, s)}) for s, t in latest.items()]


def _find_trace(folder: Path, setup: Setup) -> Path | None:
    """Find a trial's trace, also under the name that the first release gave it."""
    first_key = setup.key_without("read_code", "temperature", "model_alone")
    paths = (folder / "traces" / f"{setup.game}-{key}.jsonl" for key in (setup.key, first_key))
    return next(filter(Path.exists, paths), None)


def stored_trials(paths: Sequence[Path], games: Sequence[str]) -> list[Trial]:
    """Read the trials of stored runs, perhaps of only some games.

    If there are several runs, each entrant is labelled with its run.
    """
    trials: list[Trial] = []
    for path in dict.fromkeys(paths):
        if not (own := read_trials(path)):
            raise LanternError(f"{path} holds no trial yet. Run its sweep again to resume it.")
        trials += (t.renamed(f"{t.setup.entrant.name} in {path}") if paths[1:] else t for t in own)
    if games:
        played = sorted({trial.setup.game for trial in trials})
        wanted = story_names(games, played)
        trials = [trial for trial in trials if trial.setup.game in wanted]
    setups = [trial.setup for trial in trials]
    if (
        len({(setup.entrant, setup.game, setup.seed) for setup in setups}) < len(setups)
        or len({(setup.max_steps, setup.protocol) for setup in setups}) > 1
        or len({(s.game, s.story_md5) for s in setups}) > len({s.game for s in setups})
    ):
        raise LanternError(
            "These trials have different limits, rules or stories, so they cannot be compared. "
            "To report one sweep, run its own command again with --run-dir. No trial is replayed."
        )
    return trials


def folder_for(setups: Sequence[Setup], *, retry_failed: bool = False) -> Path:
    """The folder of an unfinished sweep with these setups, or else a new folder."""
    name = hashlib.sha256(" ".join(setup.key for setup in setups).encode()).hexdigest()[:8]
    folders = (RUNS / f"{name}-{number}" for number in itertools.count(1))
    used = list(itertools.takewhile(lambda folder: (folder / TRIALS_FILE).exists(), folders))
    if used and (retry_failed or len(read_trials(used[-1])) < len(setups)):
        return used[-1]
    return RUNS / f"{name}-{len(used) + 1}"
