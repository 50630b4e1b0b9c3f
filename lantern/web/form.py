"""The controls that choose a game and how it is played."""

import asyncio
from collections.abc import Mapping
from typing import Any

import gradio as gr
from gradio.blocks import Block
from gradio.components import Component

from lantern.policies.table import POLICIES
from lantern.web.game import Game
from lantern.web.host import MAX_UPLOAD_BYTES, Host

Values = Mapping[Component, Any]

_LOOKAHEADS = [
    ("search: many moves", "search"),
    ("peek: one move", "peek"),
    ("none: no trials", "none"),
]
_PACES = [("Readable", 1.2), ("Brisk", 0.3), ("Flat out", 0.0)]


class Form:
    """A row of the main choices, with room for buttons at its end, and the rest folded away."""

    def __init__(self, host: Host, moves: int) -> None:
        self._host, settings = host, host.settings
        games = host.games()
        policies = [("auto", "auto")] + [
            (f"{name} (needs a model)" if entry.model == "required" else name, name)
            for name, entry in POLICIES.items()
        ]
        with gr.Row(elem_classes="choices") as self.row:
            self._game = gr.Dropdown(
                [(label, name) for name, label in games.items()],
                value=settings.game.lower()
                if settings.game.lower() in games
                else next(iter(games)),
                label="Game",
                min_width=130,
            )
            self._policy = _menu("Policy", policies, settings.agent_policy)
            self._lookahead = _menu("Look-ahead", _LOOKAHEADS, settings.lookahead, width=220)
            self.pace = _menu("Pace", _PACES, _PACES[0][1])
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
                label=f"Z-machine story, up to {MAX_UPLOAD_BYTES >> 20} MB; replaces Game",
                height=112,
                elem_classes="upload",
                min_width=300,
            )
        self._fields: dict[str, Component] = {
            "game": self._game,
            "upload": self._upload,
            "policy": self._policy,
            "lookahead": self._lookahead,
            "seed": self._seed,
            "moves": self._moves,
            "effort": self._effort,
        }
        self.inputs: set[Block] = {*self._fields.values(), self.pace}

    def policy(self, values: Values) -> Any:
        return values[self._policy]

    async def new_game(self, values: Values) -> Game:
        """The game that the form describes, not yet begun."""
        choices = self._host.check(**{name: values[field] for name, field in self._fields.items()})
        story = await asyncio.to_thread(self._host.story, choices)
        game = Game(story, self._host.game_settings(choices), choices.seed, choices.moves)
        game.pause = values[self.pace] or 0.0
        return game


def _menu(label: str, choices: list[Any], value: str | float, width: int = 130) -> gr.Dropdown:
    return gr.Dropdown(choices, value=value, label=label, filterable=False, min_width=width)
