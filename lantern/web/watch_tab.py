"""Watch: the agent plays a game from its start."""

from collections.abc import AsyncIterator

import gradio as gr

from lantern.server.lobby import Lobby
from lantern.web.board import Updates
from lantern.web.form import Values
from lantern.web.game import WebGame
from lantern.web.game_tab import GameJob, GameTab
from lantern.web.site import Site
from lantern.web.visitors import visitor_of

_WELCOME = (
    "<b>It is pitch dark.</b> Press <b>Start</b> and the agent lights the way. "
    "You will see each thought, command and reply, and can open any step to see its workings."
)


class WatchTab(GameTab):
    def __init__(self, site: Site, lobby: Lobby[WebGame]) -> None:
        super().__init__(site, lobby, "watch", _WELCOME)
        form, board = self._form, self._board
        with form.row:
            self._start_button = gr.Button("Start", variant="primary", scale=0, min_width=110)
            self._stop_button = gr.Button("Stop", interactive=False, scale=0, min_width=110)
        with board.right, gr.Row(elem_classes="helpers"):
            self._download = gr.Button("Download the trace", size="md", interactive=False)
        self._add_options(moves=100)

        outputs = self._outputs(self._start_button, self._stop_button, self._download)
        self._start_button.click(self.start, form.inputs, outputs, show_progress="hidden")
        self._stop_button.click(self.stop)
        self._download_on(self._download, self.trace_file)

    async def start(
        self, values: Values, request: gr.Request, token: gr.OAuthToken | None
    ) -> AsyncIterator[Updates]:
        async def prepare() -> GameJob:
            form, visitor = self._form, visitor_of(request)
            setup, story = form.setup(values), await form.story(values, visitor)
            model = form.model(values, setup.settings.lookahead, visitor, token)
            return lambda game: game.watch(story, setup, model)

        async for updates in self._start(values, request, prepare):
            yield updates

    def _controls(self, game: WebGame | None) -> Updates:
        is_busy = bool(game and game.busy)
        return {
            self._start_button: gr.update(interactive=not is_busy),
            self._stop_button: gr.update(interactive=is_busy),
            self._download: gr.update(interactive=bool(game and game.trace)),
        }
