"""Play: a person types the commands, asks for help, and may lend the game to the agent."""

from collections.abc import AsyncIterator, Callable
from functools import partial

import gradio as gr

from lantern.errors import LanternError
from lantern.web.board import Updates
from lantern.web.form import Values
from lantern.web.game import Game, Job
from lantern.web.game_tab import GameTab
from lantern.web.host import Host
from lantern.web.lobby import Lobby

_WELCOME = (
    "Press <b>New game</b>, then type commands such as <code>look</code>, <code>north</code> or "
    "<code>take lamp</code>. If you are stuck, ask for a hint, or hand the game to the agent."
)


class PlayTab(GameTab):
    def __init__(self, host: Host, lobby: Lobby) -> None:
        super().__init__(host, lobby, "play", _WELCOME, moves=host.settings.web_max_moves)
        form, board = self._form, self._board
        with form.row:
            new_game = gr.Button("New game", variant="primary", scale=0, min_width=130)
        with board.left:
            self._command = gr.Textbox(
                label="Command",
                placeholder="What do you do?",
                container=False,
                max_lines=1,
                submit_btn=True,
                elem_classes="prompt",
                html_attributes=gr.InputHTMLAttributes(autocapitalize="off", autocomplete="off"),
            )
            with gr.Row(elem_classes="helpers"):
                names = ("Peek", "Valid actions", "Hint", "Hand over", "Take back", "Download")
                buttons = [gr.Button(n, size="md", min_width=90, interactive=False) for n in names]
        self._buttons = buttons
        peek, actions, hint, hand_over, take_back, download = buttons

        outputs = [*board.outputs, *buttons, self._command]
        for event, handler, inputs in (
            (new_game.click, self.new_game, form.inputs),
            (board.story.select, self.play_offered, None),
            (peek.click, self.peek, self._command),
            (actions.click, self.list_actions, None),
            (hint.click, self.hint, None),
            (hand_over.click, self.hand_over, form.inputs),
        ):
            event(handler, inputs, outputs, show_progress="hidden")
        # The browser empties the box itself, so that the next command can be typed at once.
        sent = gr.Textbox(visible=False)
        self._command.submit(
            None, self._command, [sent, self._command], js="(command) => [command, '']"
        ).then(self.play, sent, outputs, show_progress="hidden", trigger_mode="multiple")
        take_back.click(self.stop)
        self._download_on(download)

    async def new_game(self, values: Values, request: gr.Request) -> AsyncIterator[Updates]:
        try:
            game = await self._form.new_game(values)
            await self._lobby.start(self._seat(request), game, "Opening the story", game.open)
        except LanternError as error:
            yield self._board.show(self.find(request), problem=str(error))
            return
        async for updates in self._board.follow(game, partial(self._controls, game)):
            yield updates

    async def play(self, command: str, request: gr.Request) -> AsyncIterator[Updates]:
        """A refused command is put back in the box, to be corrected."""
        before = self._steps(request)
        async for updates in self._do(request, "Playing", lambda game: partial(game.play, command)):
            yield updates
        if self._steps(request) == before:
            yield {self._command: command}

    async def play_offered(
        self, event: gr.EventData, request: gr.Request
    ) -> AsyncIterator[Updates]:
        yield {self._command: ""}
        async for updates in self.play(str(event.command), request):
            yield updates

    async def peek(self, command: str, request: gr.Request) -> AsyncIterator[Updates]:
        async for updates in self._do(request, "Peeking", lambda game: partial(game.peek, command)):
            yield updates

    async def list_actions(self, request: gr.Request) -> AsyncIterator[Updates]:
        async for updates in self._do(request, "Trying commands", lambda game: game.list_actions):
            yield updates

    async def hint(self, request: gr.Request) -> AsyncIterator[Updates]:
        async for updates in self._do(request, "Rehearsing", lambda game: game.hint, lend=True):
            yield updates

    async def hand_over(
        self, values: Values, request: gr.Request, token: gr.OAuthToken | None
    ) -> AsyncIterator[Updates]:
        def job(game: Game) -> Job:
            policy = self._form.policy(values)
            model = self._host.model(
                policy, game.settings.lookahead, token.token if token else None
            )
            return partial(game.hand_over, policy, model)

        async for updates in self._do(request, "Handing over", job, lend=True):
            yield updates

    async def _do(
        self, request: gr.Request, activity: str, job: Callable[[Game], Job], lend: bool = False
    ) -> AsyncIterator[Updates]:
        game = self.find(request)
        try:
            if game is None:
                raise LanternError("There is no game yet. Press New game.")
            await game.turn()
            self._lobby.begin(game, activity, job(game), lend)
        except LanternError as error:
            yield self._board.show(game, problem=str(error))
            return
        async for updates in self._board.follow(game, partial(self._controls, game)):
            yield updates

    def _steps(self, request: gr.Request) -> int:
        game = self.find(request)
        return len(game.trace.steps) if game and game.trace else 0

    def _controls(self, game: Game) -> Updates:
        """Only the long jobs lock the buttons, so that they do not flicker at every move."""
        lent = game.is_lent
        yours, lookahead = game.trace is not None and not lent, game.settings.lookahead
        peek, actions, hint, hand_over, take_back, download = self._buttons
        enabled = {
            peek: yours and lookahead != "none",
            actions: yours and lookahead != "none",
            hint: yours and lookahead == "search",
            hand_over: yours,
            take_back: lent,
            download: game.trace is not None,
        }
        return {button: gr.update(interactive=on) for button, on in enabled.items()}
