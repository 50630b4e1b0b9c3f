"""Traces: a run's records as JSON Lines, written as they happen and read back tolerantly."""

import json
import re
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from lantern.agent.records import TRACE_FORMAT, Event, Header, Step, Summary
from lantern.common.files import json_values, read_capped
from lantern.common.game_map import RoomMap
from lantern.common.text import decode
from lantern.errors import LanternError
from lantern.protocol import Move, Record

MAX_TRACE_BYTES = 64 * 2**20

R = TypeVar("R", bound=Record)

_CURE = "Open a .jsonl file that `lantern play` wrote."


class _Versioned(Record):
    """The one field that the header of every format has."""

    format: int


@dataclass(frozen=True)
class Trace:
    """A run, read back. A trace that was cut short has no summary."""

    header: Header
    steps: tuple[Step, ...]
    summary: Summary | None

    @property
    def moves(self) -> list[Move]:
        """Every move after the opening, those before a take-over included."""
        return [*self.header.earlier, *(step.move for step in self.steps if step.move)]

    def room_map(self, moves: int | None = None) -> RoomMap:
        """The map after so many moves, or after them all."""
        return RoomMap.of(self.header.opening, self.moves[:moves])


class TraceWriter:
    """Appends records to a file. A failure ends the trace, never the run: see `problem`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem = ""

    def write(self, event: Event) -> None:
        if self.problem:
            return
        try:
            if isinstance(event, Header):
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("w" if isinstance(event, Header) else "a") as file:
                file.write(as_line(event))
        except OSError as error:
            self.problem = f"Could not write the trace {self.path}: {error.strerror}."


def as_line(event: Event) -> str:
    """One record as a line of ASCII, which no editor's encoding can spoil."""
    return json.dumps({"type": event.type, **event.model_dump()}, separators=(",", ":")) + "\n"


def new_trace_path(folder: Path, game: str) -> Path:
    """A name in `folder` that sorts by time and that no other run will pick."""
    name = re.sub(r"\W+", "-", Path(game).stem)[:40] or "run"
    return folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{secrets.token_hex(2)}.jsonl"


def read_trace(path: Path) -> Trace:
    """Open a trace, even one that is cut short or that an editor has re-encoded or indented."""
    try:
        data = read_capped(path, MAX_TRACE_BYTES)
    except OSError as error:
        raise LanternError(f"Cannot read {path}: {error.strerror}. {_CURE}") from None
    return _parse(decode(data), path.name)


def _parse(text: str, name: str) -> Trace:
    records = _json_objects(text, name)
    _, first = next(records, (1, {}))
    if first.get("type") != "header":
        raise LanternError(f"{name} is not a Lantern trace: it has no header. {_CURE}")
    version = _validate(_Versioned, first, f"{name}, line 1").format
    if version > TRACE_FORMAT:
        raise LanternError(
            f"{name} has trace format {version}, and this Lantern reads up to {TRACE_FORMAT}. "
            "Upgrade Lantern."
        )
    header, steps, summary = _validate(Header, first, f"{name}, line 1"), [], None
    for line, record in records:
        where = f"{name}, line {line}"
        if summary or record.get("type") == "header":
            raise LanternError(f"{where}: a second run starts here. Keep one run in a file.")
        if record.get("type") == "end":
            summary = _validate(Summary, record, where)
        else:
            steps.append(_validate(Step, record, where))
    return Trace(header, tuple(steps), summary)


def _json_objects(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each JSON object with its line number. Skip a last line that is cut short."""
    for number, (line, start, value) in enumerate(json_values(text)):
        if isinstance(value, dict):
            yield line, value
        elif not number or _is_cut_short(text[start:]):
            return
        else:
            raise LanternError(f"{name}, line {line} is not a JSON record. Undo the edit there.")


def _is_cut_short(rest: str) -> bool:
    """Whether this is a last line that was never finished, rather than one spoilt later."""
    return not re.search(r"[\r\n]", rest.rstrip()) and not re.search(r"}[ ,]?[\r\n]", rest)


def _validate(kind: type[R], record: dict[str, Any], where: str) -> R:
    try:
        return kind.model_validate(record)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))[:80]
        raise LanternError(f"{where}: {field!r}: {problem['msg']}. Undo the edit there.") from None
