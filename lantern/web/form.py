"""The controls that choose a game and how it is played."""

import asyncio
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.blocks import Block
from gradio.components import Component

from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.llm.model import Model
from lantern.protocol import Lookahead
from lantern.web.board import Updates, current_page, frame, in_view
from lantern.web.game import Setup
from lantern.web.markup import panels
from lantern.web.site import MAX_UPLOAD_BYTES, SIGN_IN_AGAIN, UPLOADED, Choices, Site, read_upload
from lantern.web.visitors import Visitor

Values = Mapping[Component, Any]

_LOOKAHEADS = [
    ("search: many moves", "search"),
    ("peek: one move", "peek"),
    ("none: no trials", "none"),
]
_PACES = [("Readable", 1.2), ("Brisk", 0.3), ("Flat out", 0.0)]


class Form:
    """A row with the Game menu and room for buttons. `add_options` lays out the other choices."""

    def __init__(self, site: Site) -> None:
        self._site, games, usual = site, site.games(), site.settings.game.lower()
        self._usual = usual if usual in games else next(iter(games))
        listed = [*((label, name) for name, label in games.items()), ("Your own story", UPLOADED)]
        with gr.Row(elem_classes="choices") as self.row:
            self._game = gr.Dropdown(
                listed, value=self._usual, label="Game", show_label=False, container=False
            )
        self.message = frame('<div class="status" data-slot="status"></div>', css_class="message")
        self.outputs: list[Component] = [self.message, self._game]

    def add_options(self, tab: str, moves: int) -> None:
        """Lay out the choices that a first visitor does not need, folded away."""
        site, settings = self._site, self._site.settings
        policies, usual = site.policies(), settings.agent_policy
        with gr.Accordion("More options, and a story of your own", open=False):
            with gr.Row():
                self._policy = _menu(
                    "Policy",
                    policies,
                    usual if usual in [name for _, name in policies] else "auto",
                    "What picks the agent's moves. “auto” uses a language model if there is one, "
                    "and otherwise the explorer, which follows simple rules.",
                )
                self._lookahead = _menu(
                    "Look-ahead",
                    _LOOKAHEADS,
                    settings.lookahead,
                    "How far moves may be tried out in a copy of the game before they are played. "
                    "Hints and Undo need “search”.",
                )
                self.pace = _menu(
                    "Pace", _PACES, _PACES[0][1], "How fast the agent's moves appear."
                )
            with gr.Row():
                self._seed = gr.Number(
                    42, label="Seed", info="The same seed gives the same dice.", precision=0
                )
                self._moves = gr.Number(
                    min(moves, settings.web_max_moves),
                    label="Moves",
                    info=f"How long the game may last; at most {settings.web_max_moves}.",
                    precision=0,
                )
                self._effort = gr.Number(
                    settings.search_effort,
                    label="Effort",
                    info=f"How long to search ahead; at most {settings.search_effort:g}.",
                    step=0.1,
                )
                self._upload = gr.File(
                    label=f"Your own Z-machine story, up to {MAX_UPLOAD_BYTES >> 20} MB",
                    height=112,
                    elem_classes="upload",
                    min_width=300,
                )
            gr.HTML(str(panels.small_print(site.small_print())), js_on_load=None)
        self._fields: dict[str, Any] = {
            "upload": self._upload,
            "game": self._game,
            "policy": self._policy,
            "lookahead": self._lookahead,
            "seed": self._seed,
            "moves": self._moves,
            "effort": self._effort,
        }
        self._was_signed_in = gr.State(False)
        self.inputs: set[Block] = {*self._fields.values(), self.pace, self._was_signed_in}
        if site.offers_sign_in:
            current_page().load(_is_signed_in, None, self._was_signed_in)
        gr.on(
            [self._upload.upload, self._upload.clear],
            self._take_upload,
            self._upload,
            [*self.outputs, self._upload],
            show_progress="hidden",
        )
        self._keep_in_browser(tab)

    def policy(self, values: Values) -> str:
        return str(values[self._policy])

    def setup(self, values: Values) -> Setup:
        choices = self._choices(values)
        return Setup(self._site.game_settings(choices), choices.seed, choices.moves)

    async def story(self, values: Values, visitor: Visitor) -> Story:
        return await asyncio.to_thread(self._site.story, self._choices(values), visitor.owner_key)

    async def upload(self, values: Values, visitor: Visitor) -> Story | None:
        """The uploaded story, whichever story the Game menu shows."""
        is_there = values[self._upload]
        return await self.story({**values, self._game: UPLOADED}, visitor) if is_there else None

    def model(
        self, values: Values, lookahead: Lookahead, visitor: Visitor, token: gr.OAuthToken | None
    ) -> Model | None:
        # Gradio drops a token that has expired, while the page still shows its visitor's name.
        if token is None and values[self._was_signed_in]:
            raise LanternError(SIGN_IN_AGAIN)
        secret = token.token if token else None
        return self._site.model(self.policy(values), lookahead, visitor.owner_key, secret)

    def show_story(self, name: str) -> Updates:
        """Set the Game menu to a story that was opened from a save."""
        return {self._game: name} if name in [value for _, value in self._game.choices] else {}

    def say(self, html: str = "") -> Updates:
        """Show a message beside the form's buttons, or clear it."""
        return {self.message: in_view({"slots": {"status": html.strip()}})}

    def require_unchanged(self, values: Values, begun: Setup) -> None:
        """Refuse if the form asks to change something that is fixed when a game begins."""
        for field, value in (
            (self._lookahead, begun.settings.lookahead),
            (self._effort, begun.settings.search_effort),
            (self._moves, begun.max_moves),
        ):
            if values[field] != value:
                raise LanternError(
                    f"A change of {field.label} needs a new game. "
                    f"Press New game, or set it back to {value} to hand this one over."
                )

    def _choices(self, values: Values) -> Choices:
        return self._site.check(**{name: values[field] for name, field in self._fields.items()})

    def _take_upload(self, upload: str | None) -> Updates:
        """Choose the upload in the Game menu, or refuse it at once if it is not a story."""
        try:
            if upload:
                read_upload(Path(upload))
        except LanternError as error:
            return {self._upload: None, self._game: self._usual} | self.say(panels.problem(error))
        return {self._game: UPLOADED if upload else self._usual} | self.say()

    def _keep_in_browser(self, tab: str) -> None:
        """Put the choices back after a reload, unless the app's own defaults have changed."""
        fields = [*self._fields.values(), self.pace]

        def put_back(upload: str | None, kept: Any) -> Any:
            if not isinstance(kept, list) or len(kept) != len(fields) - 1:
                return gr.skip()
            pairs = zip(fields[1:], kept, strict=True)
            return {self._upload: upload} | {f: value for f, value in pairs if _fits(f, value)}

        key = f"{tab}-{zlib.crc32(json.dumps([field.value for field in fields]).encode())}"
        keep = f"(...values) => lantern.keepForm('{key}', values)"
        gr.on([field.change for field in fields], None, fields, js=keep)
        current_page().load(
            put_back,
            [self._upload, gr.JSON(visible=False)],
            fields,
            js=f"() => lantern.keptForm('{key}')",
            show_progress="hidden",
        ).then(None, js=f"() => lantern.formIsBack('{key}')")


def _fits(field: Component, value: object) -> bool:
    if isinstance(field, gr.Dropdown):
        return value in [choice for _, choice in field.choices]
    return isinstance(value, int | float)


def _is_signed_in(token: gr.OAuthToken | None) -> bool:
    return token is not None


def _menu(label: str, choices: list[Any], value: str | float, info: str) -> gr.Dropdown:
    return gr.Dropdown(
        choices, value=value, label=label, info=info, filterable=False, min_width=220
    )
