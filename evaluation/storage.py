"""Results files: JSON Lines, with a first line that names the format and its version."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from evaluation.files import explained, replace_file
from lantern.common.files import read_capped
from lantern.common.jsonl import json_values
from lantern.common.text import decode
from lantern.errors import LanternError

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
                f"{path}, line {line}: {where}: {problem['msg']}. Mend or delete that record."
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
            raise LanternError(
                f"{path}, line {line}: this is not a JSON record. Mend or delete it."
            )
