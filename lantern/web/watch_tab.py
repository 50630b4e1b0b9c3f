"""Watch: the agent plays a game from its start."""

from collections.abc import AsyncIterator
from functools import partial

import gradio as gr

from lantern.errors import LanternError
from lantern.web.board import Updates
from lantern.web.form import Values
from lantern.web.game import Game
from lantern.web.game_tab import GameTab
from lantern.web.host import Host
from lantern.web.lobby import Lobby

_WELCOME = (
    "<b>It is pitch dark.</b> Press <b>Start</b> and the agent lights the way. "
    "You will see each thought, command and reply, and can open any step to see its workings."
)


class WatchTab(GameTab):
    def __init__(self, host: Host, lobby: Lobby) -> None:
        super().__init__(host, lobby, "watch", _WELCOME, moves=100)
        form, board = self._form, self._board
        with form.row:
            self._start = gr.Button("Start", variant="primary", scale=0, min_width=110)
            self._stop = gr.Button("Stop", interactive=False, scale=0, min_width=110)
        with board.left:
            self._download = gr.Button("Download the trace", size="md", interactive=False)

        outputs = self._outputs(self._start, self._stop, self._download)
        self._start.click(self.start, form.inputs, outputs, show_progress="hidden")
        self._stop.click(self.stop)
        self._download_on(self._download, self.trace_file)

    async def start(
        self, values: Values, request: gr.Request, token: gr.OAuthToken | None
    ) -> AsyncIterator[Updates]:
        try:
            game = await self._form.new_game(values)
            policy, lookahead = game.settings.agent_policy, game.settings.lookahead
            model = self._host.model(policy, lookahead, token.token if token else None)
            job = partial(game.watch, model)
            await self._lobby.start(self._seat(request), game, "Opening the story", job)
        except LanternError as error:
            yield self._refuse_form(error)
            return
        async for updates in self._follow(game, request):
            yield updates

    def _controls(self, game: Game | None) -> Updates:
        is_busy = bool(game and game.busy)
        return {
            self._start: gr.update(interactive=not is_busy),
            self._stop: gr.update(interactive=is_busy),
            self._download: gr.update(interactive=bool(game and game.trace)),
        }
