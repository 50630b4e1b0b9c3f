"""The two halves of the board that every tab shows, and what keeps them up to date."""

import json
import secrets
from collections.abc import AsyncIterator, Callable
from importlib.resources import files
from typing import Any

import gradio as gr
from gradio.components import Component
from gradio.context import Context

from lantern.agent.trace import Trace
from lantern.views.map import legend_html
from lantern.web import panels, wording
from lantern.web.game import Game
from lantern.web.transcript import entries, tag

Updates = dict[Component, Any]


def asset(name: str) -> str:
    return (files("lantern.web") / "assets" / name).read_text(encoding="utf-8")


def current_page() -> gr.Blocks:
    """The page that is being laid out."""
    assert Context.root_block
    return Context.root_block


class Board:
    """A transcript with room for controls beneath it, and the map and panels beside it.

    The page calls `pulse` every few seconds for its game's version, and if it is showing another
    it sends the `story` half's `stale` event.
    """

    def __init__(self, tab: str, welcome: str, pulse: Callable[..., Any] | None = None) -> None:
        with gr.Row(elem_id=f"{tab}-board", elem_classes="board"):
            with gr.Column(scale=5, min_width=300) as self.left:
                self.story = frame(asset("story.html").replace("WELCOME", welcome), pulse)
            with gr.Column(scale=6, min_width=300):
                self.world = frame(asset("world.html").replace("LEGEND", legend_html()))
        self.outputs: list[Component] = [self.story, self.world]

    def show(self, game: Game | None, problem: str = "", offer: str = "") -> Updates:
        """The game as it stands, with a problem, or an offer in place of its own advice."""
        if game is None:
            return self.show_trace(None, status=offer + panels.status(problem=problem))
        status = (offer or panels.advice(game.advice)) + _status(game, problem or game.problem)
        updates = self.show_trace(game.trace, status=status)
        updates[self.story]["version"] = game.version
        return updates

    def show_trace(
        self, trace: Trace | None, after: int | None = None, status: str = ""
    ) -> Updates:
        updates = self.seek(trace, after, status)
        updates[self.story]["entries"] = entries(trace) if trace else []
        return updates

    def seek(self, trace: Trace | None, after: int | None, status: str = "") -> Updates:
        """Show the position after so many steps, in a transcript that the page already has."""
        slots = panels.position(trace, after)
        story = {"status": status, **{name: slots.pop(name, "") for name in ("figures", "method")}}
        return {self.story: {"slots": story, "cursor": after}, self.world: {"slots": slots}}

    def in_view(self, updates: Updates) -> Updates:
        """The same updates, which also scroll the page to the status line."""
        return updates | {self.story: in_view(updates[self.story])}

    async def follow(self, game: Game, controls: Callable[[], Updates]) -> AsyncIterator[Updates]:
        """Show a job as it goes, sending the controls only when they change."""
        sent = None
        async for _ in game.changes():
            wanted = controls()
            yield self.show(game) | ({} if wanted == sent else controls())
            sent = wanted


def frame(template: str, pulse: Callable[..., Any] | None = None, css_class: str = "") -> gr.HTML:
    """Gradio draws the frame once; board.js fills it, so scrolling and open steps survive."""
    return gr.HTML(
        {"slots": {}},
        html_template="",
        js_on_load=f"const frame = {json.dumps(template)};\n{asset('board.js')}",
        apply_default_css=False,
        elem_classes=["half", *css_class.split()],
        server_functions=[pulse] if pulse else None,
    )


def in_view(value: dict[str, Any]) -> dict[str, Any]:
    """A frame's value, marked so that the page scrolls to it even if it is the same as before."""
    return value | {"reveal": secrets.token_hex(4)}


def _status(game: Game, problem: str) -> str:
    trace = game.trace
    if game.waited and not problem:
        return panels.status(f"Waiting for the model to answer, {game.waited} s so far")
    if problem or game.busy or trace is None or game.saves is None:
        return panels.status(game.activity, game.progress, problem)
    way_on = wording.how_to_go_on(trace.summary) if trace.summary else ""
    return tag("p", "note", way_on or ("" if game.running else wording.PAUSED))
