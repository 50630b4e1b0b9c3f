"""Who a request is from. Gradio's own session ends at every reload, so page.js sends keys."""

import re
from hashlib import sha256
from typing import NamedTuple

import gradio as gr

_HEADER = "x-lantern-visitor"


class Visitor(NamedTuple):
    """Games belong to a page, which outlives its reloads. Saves belong to its browser."""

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
        """A name for their saves, from which their key cannot be read."""
        return f"@web-{sha256(self.browser.encode()).hexdigest()[:24]}"


def visitor_of(request: gr.Request) -> Visitor:
    """A client that sends no key is known by its Gradio session."""
    if keys := re.fullmatch(r"(?a)(\w{32}) (\w{32}) ?(\w*)", request.headers.get(_HEADER, "")):
        return Visitor(*keys.groups())
    if session := getattr(request, "session_hash", None):
        return Visitor(session, session)
    raise gr.Error("This app needs a browser session.", print_exception=False)
