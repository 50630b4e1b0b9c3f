"""The Watch tab, and what the Play tab shares with it: a form and the visitor's own board."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.components import Component

from lantern.agent.records import Event
from lantern.agent.trace import Trace, as_line
from lantern.errors import LanternError
from lantern.server.lobby import Lobby
from lantern.web import wording
from lantern.web.board import Board, PageCall, Updates
from lantern.web.form import Form, Values
from lantern.web.game import WebGame
from lantern.web.markup import panels
from lantern.web.site import Site
from lantern.web.visitors import visitor_of

GameJob = Callable[[WebGame], Awaitable[None]]


_WELCOME = (
    "<b>It is pitch dark.</b> Press <b>Start</b> and the agent lights the way. "
    "You will see each thought, command and reply, and can open any step to see its workings."
)


class GameTab:
    """Creating a tab lays out its controls in the enclosing `gr.Tab`."""

    def __init__(
        self,
        site: Site,
        lobby: Lobby[WebGame],
        name: str,
        welcome: str,
        *calls: PageCall,
    ) -> None:
        async def pulse(_: Any, request: gr.Request) -> str:
            game = self.find(request)
            lobby.attend(self._seat(request))
            return game.version if game and game.trace else "none"

        self._site, self._lobby, self._name = site, lobby, name
        self._form = Form(site)
        self._board = Board(name, welcome, [pulse, *calls])

    def find(self, request: gr.Request) -> WebGame | None:
        return self._lobby.find(self._seat(request))

    async def resume(self, event: gr.EventData, request: gr.Request) -> AsyncIterator[Updates]:
        """Bring a page up to date after a reload, a lost connection or an idle spell."""
        game = self.find(request)
        if game is None or not (game.trace or game.busy):
            problem = wording.GONE if event.had_game else ""
            board = self._board.show(None, problem, self._offer_at_arrival(request))
            board[self._board.story]["version"] = "none"
            yield board | self._controls(None)
            return
        async for updates in self._board.follow(game, partial(self._controls, game)):
            yield updates

    async def stop(self, request: gr.Request) -> None:
        if game := self.find(request):
            game.stop()

    async def set_pace(self, pause: float | None, request: gr.Request) -> None:
        if game := self.find(request):
            game.pace = pause or 0.0

    async def trace_file(self, request: gr.Request) -> dict[str, str] | None:
        return self._file(request, "jsonl", _as_lines)

    def _add_options(self, moves: int) -> None:
        with self._board.left:
            self._form.add_options(self._name, moves)
        self._form.pace.input(self.set_pace, self._form.pace)

    def _controls(self, game: WebGame | None) -> Updates:
        raise NotImplementedError

    def _offer_at_arrival(self, request: gr.Request) -> str:
        return ""

    def _outputs(self, *controls: Component) -> list[Component]:
        """List all that a handler may update, and have `resume` update a page that is behind."""
        outputs = [*self._board.outputs, *self._form.outputs, *controls]
        self._board.story.stale(self.resume, None, outputs, show_progress="hidden")
        return outputs

    def _folder(self, request: gr.Request) -> Path | None:
        """Where the visitor's saves are kept, if this tab makes any."""
        return None

    async def _start(
        self, values: Values, request: gr.Request, prepare: Callable[[], Awaitable[GameJob]]
    ) -> AsyncIterator[Updates]:
        """Replace the visitor's game by the job that `prepare` returns, or show why it cannot."""
        try:
            job = await prepare()
            if old := self.find(request):
                await old.halt()
            new_game = partial(WebGame, self._site.settings, self._folder(request))
            game = await self._lobby.enter(self._seat(request), new_game)
            game.pace = values[self._form.pace] or 0.0
            game.begin("Opening the story", partial(job, game))
        except LanternError as error:
            yield self._form.say(panels.problem(wording.problem(error)))
            return
        async for updates in self._follow(game, request):
            yield updates

    async def _follow(self, game: WebGame, request: gr.Request) -> AsyncIterator[Updates]:
        """Show a job that the visitor has just asked for, where they can see it."""
        if visitor_of(request).has_pulse:  # its page may close before the next one
            self._lobby.attend(self._seat(request))
        is_first = True
        async for updates in self._board.follow(game, partial(self._controls, game)):
            yield self._board.in_view(updates) | self._form.say() if is_first else updates
            is_first = False

    def _file(
        self, request: gr.Request, suffix: str, write: Callable[[Trace], str]
    ) -> dict[str, str] | None:
        game = self.find(request)
        if game is None or (trace := game.whole_trace) is None:
            return None
        story = re.sub(r"\W+", "-", trace.header.game)
        name = f"{story}-{trace.header.policy}-{trace.header.seed}.{suffix}"
        return {"name": name, "text": write(trace)}

    def _download_on(self, button: gr.Button, file: Callable[..., Any]) -> None:
        """Have the browser write the file, so that no other visitor can fetch it from here."""
        carrier = gr.JSON(visible=False)
        save = "(file) => lantern.download(file)"
        button.click(file, outputs=carrier).success(None, inputs=carrier, js=save)

    def _seat(self, request: gr.Request) -> tuple[str, str]:
        """Whose game it is, and on which tab of their page."""
        return visitor_of(request).page, self._name


def _as_lines(trace: Trace) -> str:
    ending = [trace.summary] if trace.summary else []
    records: list[Event] = [trace.header, *trace.steps, *ending]
    return "".join(map(as_line, records))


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
