"""The two halves of the board that every tab shows, and what keeps them up to date."""

import json
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from importlib.resources import files
from typing import Any

import gradio as gr
from gradio.components import Component
from gradio.context import Context

from lantern.agent.trace import Trace
from lantern.protocol import Move, ValidActions
from lantern.server.records import Hint
from lantern.views.map import legend_html
from lantern.web import markup, wording
from lantern.web.game import WebGame
from lantern.web.markup import offers, panels

Updates = dict[Component, Any]
PageCall = Callable[..., Any]


def asset(name: str) -> str:
    return (files("lantern.web") / "assets" / name).read_text(encoding="utf-8")


def current_page() -> gr.Blocks:
    """The page that is being laid out."""
    assert Context.root_block
    return Context.root_block


class Board:
    """A transcript with room for controls beneath it, and the map and panels beside it.

    `calls` are functions that board.js may call. Every few seconds it asks `pulse` for the game's
    version. If the page shows another version, it sends the `stale` event of `story`.
    """

    def __init__(self, tab: str, welcome: str, calls: Sequence[PageCall] = ()) -> None:
        with gr.Row(elem_id=f"{tab}-board", elem_classes="board"):
            with gr.Column(scale=7, min_width=300) as self.left:
                self.story = frame(asset("story.html").replace("WELCOME", welcome), calls)
            with gr.Column(scale=4, min_width=300) as self.right:
                self.world = frame(asset("world.html").replace("LEGEND", legend_html()))
        self.outputs: list[Component] = [self.story, self.world]

    def show(self, game: WebGame | None, problem: str = "", offer: str = "") -> Updates:
        """The game as it stands, with a problem, or an offer in place of its own advice."""
        if game is None:
            return self.show_trace(None, status=panels.problem(problem) + offer)
        problem = problem or game.problem
        status = panels.problem(problem) + (offer or _advice(game))
        status += panels.notes(game.notices) + ("" if problem else _activity(game))
        updates = self.show_trace(game.trace, None, status, game)
        updates[self.story]["version"] = game.version if game.trace else "none"
        if game.menu:
            updates[self.story]["entries"].append(str(markup.transcript.menu(game.menu[-1])))
        return updates

    def show_trace(
        self,
        trace: Trace | None,
        after: int | None = None,
        status: str = "",
        game: WebGame | None = None,
    ) -> Updates:
        updates = self.seek(trace, after, status, game)
        updates[self.story]["entries"] = [*map(str, markup.entries(trace))] if trace else []
        return updates

    def seek(
        self, trace: Trace | None, after: int | None, status: str = "", game: WebGame | None = None
    ) -> Updates:
        """Show the position after so many steps, in a transcript that the page already has."""
        live = game and game.status and (game.status, game.known_map, game.goal)
        slots = markup.position(trace, after, *live or ()) if trace else {}
        story = {"figures": slots.pop("figures", ""), "status": status.strip()}
        return {
            self.story: {"slots": story, "cursor": after},
            self.world: {"slots": slots},
        }

    def in_view(self, updates: Updates) -> Updates:
        """Mark the updates so that the page also scrolls to the status line."""
        return updates | {self.story: in_view(updates[self.story])}

    async def follow(
        self, game: WebGame, controls: Callable[[], Updates]
    ) -> AsyncIterator[Updates]:
        """Show a job as it goes, sending the controls only when they change."""
        sent = None
        async for _ in game.changes():
            wanted = controls()
            yield self.show(game) | ({} if wanted == sent else controls())
            sent = wanted


def frame(template: str, calls: Sequence[PageCall] = (), css_class: str = "") -> gr.HTML:
    """Gradio draws the frame once; board.js fills it, so scrolling and open steps survive."""
    return gr.HTML(
        {"slots": {}},
        html_template="",
        js_on_load=f"const frame = {json.dumps(template)};\n{asset('board.js')}",
        apply_default_css=False,
        elem_classes=["half", *css_class.split()],
        server_functions=[*calls] or None,
    )


def in_view(value: dict[str, Any]) -> dict[str, Any]:
    """A frame's value, marked so that the page scrolls to it even if it is the same as before."""
    return value | {"reveal": secrets.token_hex(4)}


def _advice(game: WebGame) -> Any:
    macros = {Move: offers.peek, ValidActions: offers.valid_actions, Hint: offers.hint}
    return macros[type(game.advice)](game.advice) if game.advice else ""


def _activity(game: WebGame) -> Any:
    if game.waited or game.model_problem:
        waiting = panels.activity(f"Waiting for the model to answer, {game.waited} s so far")
        return markup.transcript.line("warning", game.model_problem) + waiting
    if game.busy or game.trace is None or not game.is_by_hand:
        return panels.activity(game.activity, game.progress)
    way_on = wording.how_to_go_on(game.trace.summary, game.setup.settings.lookahead)
    return panels.notes([way_on or ("" if game.running else wording.PAUSED)])
