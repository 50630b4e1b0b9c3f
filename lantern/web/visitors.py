"""Who a request is from, and the copy of their saves that their browser keeps.

Gradio's own session ends at every reload, so page.js sends keys of its own.
"""

import re
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

import gradio as gr
from pydantic import AwareDatetime, Field, ValidationError

from lantern.errors import LanternError
from lantern.protocol import Record
from lantern.server.saves import Save, Saves

_HEADER = "x-lantern-visitor"


class Visitor(NamedTuple):
    """A visitor's keys. Games belong to a page, even if reloaded, and saves to the browser."""

    browser: str
    page: str
    owner_key: str = ""
    """What the browser was given as `#key=` in its address."""

    @property
    def has_pulse(self) -> bool:
        """Whether this is our own page, which says every few seconds that it is open."""
        return self.browser != self.page

    @property
    def folder(self) -> str:
        """The folder for the visitor's saves. Their key cannot be worked out from its name."""
        return f"@web-{sha256(self.browser.encode()).hexdigest()[:24]}"


def visitor_of(request: gr.Request) -> Visitor:
    """A client that sends no key is known by its Gradio session."""
    if keys := re.fullmatch(r"(?a)(\w{32}) (\w{32}) ?(\w*)", request.headers.get(_HEADER, "")):
        return Visitor(*keys.groups())
    if session := getattr(request, "session_hash", None):
        return Visitor(session, session)
    raise gr.Error("This app needs a browser session.", print_exception=False)


class BrowserCopy(Record):
    """The saves that a browser holds, each known as `STORY/NAME`."""

    held: dict[str, AwareDatetime] = Field(default_factory=dict)
    sent: dict[str, Any] = Field(default_factory=dict)
    """Those that the last exchange asked for."""


def exchange_saves(saves: Saves, told: object) -> dict[str, object]:
    """Return the saves that the browser should keep, and the names of those it should send.

    A Space's disk is wiped when it restarts, and this is how the saves come back.
    """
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
