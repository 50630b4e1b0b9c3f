"""The two halves of the board that every tab shows, and what keeps them up to date."""

from collections.abc import AsyncIterator, Callable
from importlib.resources import files
from typing import Any

import gradio as gr
from gradio.components import Component

from lantern.agent.trace import Trace
from lantern.views.map import legend_html
from lantern.web import panels
from lantern.web.game import Game
from lantern.web.transcript import entries

Updates = dict[Component, Any]


def asset(name: str) -> str:
    return (files("lantern.web") / "assets" / name).read_text(encoding="utf-8")


class Board:
    """A transcript with room for controls beneath it, and the map and panels beside it."""

    def __init__(self, tab: str, welcome: str) -> None:
        with gr.Row(elem_id=f"{tab}-board", elem_classes="board"):
            with gr.Column(scale=5, min_width=300) as self.left:
                self.story = _half(asset("story.html").replace("WELCOME", welcome))
            with gr.Column(scale=6, min_width=300):
                self.world = _half(asset("world.html").replace("LEGEND", legend_html()))
        self.outputs: list[Component] = [self.story, self.world]

    def show(self, game: Game | None, problem: str = "") -> Updates:
        """The game as it stands. Without one, the board is empty but for the problem."""
        if game is None:
            return self.show_trace(None, status=panels.status(problem=problem))
        status = panels.status(game.activity, game.progress, problem or game.problem)
        return self.show_trace(game.trace, status=panels.advice(game.advice) + status)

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

    async def follow(self, game: Game, controls: Callable[[], Updates]) -> AsyncIterator[Updates]:
        """Show a job as it goes, sending the controls only when they change."""
        sent = None
        async for _ in game.changes():
            wanted = controls()
            yield self.show(game) | ({} if wanted == sent else controls())
            sent = wanted


def _half(template: str) -> gr.HTML:
    """Gradio draws the frame once; board.js fills it, so scrolling and open steps survive."""
    return gr.HTML(
        {"slots": {}},
        html_template="",
        js_on_load=asset("board.js"),
        apply_default_css=False,
        elem_classes="half",
        frame=template,
    )
