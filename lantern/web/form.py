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
from lantern.policies.table import POLICIES
from lantern.web.board import Updates, current_page, frame, in_view
from lantern.web.game import WebGame
from lantern.web.site import MAX_UPLOAD_BYTES, SIGN_IN_AGAIN, Choices, Site
from lantern.web.visitors import Visitor

Values = Mapping[Component, Any]

_UPLOADED = "/uploaded"  # no story's name has a slash
_LOOKAHEADS = [
    ("search: many moves", "search"),
    ("peek: one move", "peek"),
    ("none: no trials", "none"),
]
_PACES = [("Readable", 1.2), ("Brisk", 0.3), ("Flat out", 0.0)]


class Form:
    """A row of the main choices, with room for buttons at its end, and the rest folded away."""

    def __init__(self, site: Site, moves: int) -> None:
        self._site, settings = site, site.settings
        games = site.games()
        self._games = [(label, name) for name, label in games.items()]
        self._usual = settings.game.lower() if settings.game.lower() in games else next(iter(games))
        policies = [("auto", "auto")] + [
            (f"{name} (needs a model)" if entry.model == "required" else name, name)
            for name, entry in POLICIES.items()
        ]
        with gr.Row(elem_classes="choices") as self.row:
            self._game = gr.Dropdown(self._games, value=self._usual, label="Game", min_width=330)
            self._policy = _menu("Policy", policies, settings.agent_policy)
            self._lookahead = _menu("Look-ahead", _LOOKAHEADS, settings.lookahead, width=220)
            self.pace = _menu("Pace", _PACES, _PACES[0][1])
        self.message = frame('<div class="status" data-slot="status"></div>', css_class="message")
        more = gr.Accordion("Seed, moves, effort, or a story of your own", open=False)
        with more, gr.Row():
            self._seed = gr.Number(42, label="Seed", info="For the dice and the agent", precision=0)
            self._moves = gr.Number(
                min(moves, settings.web_max_moves),
                label="Moves",
                info=f"At most {settings.web_max_moves}",
                precision=0,
            )
            self._effort = gr.Number(
                settings.search_effort,
                label="Effort",
                info=f"How long to rehearse; at most {settings.search_effort:g}",
                step=0.1,
            )
            self._upload = gr.File(
                label=f"Z-machine story, up to {MAX_UPLOAD_BYTES >> 20} MB",
                height=112,
                elem_classes="upload",
                min_width=300,
            )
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
        self.outputs: list[Component] = [self.message, self._game]
        if site.offers_sign_in:
            current_page().load(_is_signed_in, None, self._was_signed_in)
        gr.on(
            [self._upload.upload, self._upload.clear],
            self._take_upload,
            self._upload,
            [self._game, self.message],
            show_progress="hidden",
        )

    def keep_in_browser(self, name: str) -> None:
        """Put the choices back after a reload, unless the app's own defaults have changed."""
        fields = [*self._fields.values(), self.pace]
        key = f"{name}-{zlib.crc32(json.dumps([field.value for field in fields]).encode())}"
        keep = f"(...values) => lantern.keepForm('{key}', values)"
        gr.on([field.change for field in fields], None, fields, js=keep)
        current_page().load(
            self._put_back,
            [self._upload, gr.JSON(visible=False)],
            fields,
            js=f"() => lantern.keptForm('{key}')",
            show_progress="hidden",
        ).then(None, js=f"() => lantern.formIsBack('{key}')")

    def policy(self, values: Values) -> Any:
        return values[self._policy]

    def model(
        self, values: Values, game: WebGame, visitor: Visitor, token: gr.OAuthToken | None
    ) -> Model | None:
        """Gradio drops a token that has expired, while the page still shows its visitor's name."""
        if token is None and values[self._was_signed_in]:
            raise LanternError(SIGN_IN_AGAIN)
        policy, lookahead = values[self._policy], game.settings.lookahead
        return self._site.model(
            policy, lookahead, visitor.owner_key, token.token if token else None
        )

    def show_story(self, story: Story) -> Updates:
        """Bring the Game menu to a story that was opened in another way."""
        is_listed = story.name in [name for _, name in self._games]
        return {self._game: story.name} if is_listed else {}

    def lookahead(self, values: Values) -> Any:
        return values[self._lookahead]

    def say(self, html: str = "") -> Updates:
        """Show a message beside the form's buttons, or clear it."""
        return {self.message: in_view({"slots": {"status": html.strip()}})}

    def needs_new_game(self, values: Values, game: WebGame) -> str:
        """What to say if the form asks for something that is fixed when a game begins."""
        for label, field, begun in (
            ("Look-ahead", self._lookahead, game.settings.lookahead),
            ("Effort", self._effort, game.settings.search_effort),
            ("Moves", self._moves, game.max_moves),
        ):
            if values[field] != begun:
                return (
                    f"A change of {label} needs a new game. "
                    f"Press New game, or set it back to {begun} to hand this one over."
                )
        return ""

    def choices(self, values: Values) -> Choices:
        form = {name: values[field] for name, field in self._fields.items()}
        return self._site.check(**form | ({} if form["game"] == _UPLOADED else {"upload": None}))

    async def story(self, values: Values, visitor: Visitor) -> Story:
        return await asyncio.to_thread(self._site.story, self.choices(values), visitor.owner_key)

    def new_game(
        self, values: Values, story: Story, saves: Path | None = None, **changes: Any
    ) -> WebGame:
        """The game that the form describes, but for `changes`, not yet begun."""
        choices = self.choices(values).model_copy(update=changes)
        game = WebGame(story, self._site.game_settings(choices), choices.seed, choices.moves, saves)
        game.pace = values[self.pace] or 0.0
        return game

    def _take_upload(self, upload: str | None) -> Updates:
        return {self._game: self._list_upload(upload)} | self.say()

    def _list_upload(self, upload: str | None) -> Any:
        """An upload is one more entry of the Game menu, so the menu always says what will play."""
        if upload is None:
            return gr.update(choices=self._games, value=self._usual)
        entry = (f"{Path(upload).name} (uploaded)", _UPLOADED)
        return gr.update(choices=[entry, *self._games], value=_UPLOADED)

    def _put_back(self, upload: str | None, kept: Any) -> Any:
        fields = [*self._fields.values(), self.pace][1:]
        if not isinstance(kept, list) or len(kept) != len(fields):
            return gr.skip()
        upload = upload if upload and Path(upload).is_file() else None
        updates = {self._upload: upload, self._game: self._list_upload(upload)}
        for field, value in zip(fields, kept, strict=True):
            if field is self._game:
                if value in [name for _, name in self._games]:
                    updates[field]["value"] = value
            elif isinstance(field, gr.Dropdown):
                if value in [choice for _, choice in field.choices]:
                    updates[field] = value
            elif isinstance(value, int | float):
                updates[field] = value
        return updates


def _is_signed_in(token: gr.OAuthToken | None) -> bool:
    return token is not None


def _menu(label: str, choices: list[Any], value: str | float, width: int = 130) -> gr.Dropdown:
    return gr.Dropdown(choices, value=value, label=label, filterable=False, min_width=width)
