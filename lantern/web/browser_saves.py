"""A Space's disk is wiped when it restarts, so each browser keeps a copy of its own saves."""

from contextlib import suppress
from typing import Any

from pydantic import AwareDatetime, Field, ValidationError

from lantern.errors import LanternError
from lantern.protocol import Record
from lantern.server.saves import Save, Saves


class BrowserCopy(Record):
    """What a page says of its copy. A save is known as `STORY/NAME`."""

    held: dict[str, AwareDatetime] = Field(default_factory=dict)
    sent: dict[str, Any] = Field(default_factory=dict)
    """Those that the last exchange asked for."""


def exchange(saves: Saves, told: object) -> dict[str, object]:
    """The saves that the browser should keep, and the names of those that it should send."""
    try:
        copy = BrowserCopy.model_validate(told)
    except ValidationError:
        copy = BrowserCopy()
    for key, fields in copy.sent.items():
        with suppress(ValidationError, LanternError):
            saves.put_back(key.partition("/")[2], Save.model_validate(fields))
    here = {f"{file.save.game}/{file.name}": file.save for file in saves.listing()}
    newer = {key: save for key, save in here.items() if copy.held.get(key) != save.saved_at}
    return {
        "keep": {key: save.model_dump(mode="json") for key, save in newer.items()},
        "send": [key for key in copy.held if key not in here],
    }
