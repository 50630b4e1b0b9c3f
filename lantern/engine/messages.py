"""What the worker sends to the server: JSON, so that a story that takes it over can run nothing."""

import dataclasses
import json
import sys
from collections.abc import Collection
from typing import Any

MAX_BYTES = 32 * 1024**2
_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset, "dict": dict}
_RECORD_MODULES = (
    "lantern.engine.jobs",
    "lantern.engine.turn",
    "lantern.protocol",
    "lantern.search.",
    "lantern.study_protocol",
)


def encode(value: object) -> bytes:
    """One line. Plain values, containers, dataclasses, named tuples and pydantic models will do."""
    return json.dumps(_plain(value)).encode() + b"\n"


def decode(line: bytes, modules: Collection[str] = ()) -> Any:
    """Undo `encode`. Records may come from Lantern's modules of results, and from `modules`."""

    def build(tagged: dict[str, Any]) -> object:
        ((tag, contents),) = tagged.items()
        if tag in _CONTAINERS:
            return _CONTAINERS[tag](contents)
        module, _, name = tag.partition(":")
        if not (module.startswith(_RECORD_MODULES) or module in modules):
            raise ValueError(f"The worker may not send a {tag}.")
        kind = vars(sys.modules[module])[name]
        if not isinstance(kind, type) or kind.__module__ != module:
            raise ValueError(f"{tag} is not a record.")
        return kind(**dict(zip(_fields(kind), contents, strict=True)))

    return json.loads(line, object_hook=build)


def _plain(value: Any) -> Any:
    kind = type(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if kind is list:
        return [_plain(item) for item in value]
    if kind in _CONTAINERS.values():
        return {
            kind.__name__: [_plain(item) for item in (value.items() if kind is dict else value)]
        }
    return {
        f"{kind.__module__}:{kind.__name__}": [_plain(getattr(value, f)) for f in _fields(kind)]
    }


def _fields(kind: type) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    if names := getattr(kind, "_fields", None) or getattr(kind, "model_fields", None):
        return list(names)
    raise TypeError(f"A job cannot return a {kind.__name__}, which is not plain data.")
