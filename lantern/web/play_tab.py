"""Play: a person types the commands, asks for help, and may lend the game to the agent."""

from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from lantern.errors import LanternError
from lantern.server.lobby import Lobby
from lantern.server.records import Hint, Refusal
from lantern.server.saves import Saves
from lantern.server.wording import transcript
from lantern.web import markup, visitors, wording
from lantern.web.board import Updates, current_page
from lantern.web.form import Values
from lantern.web.game import Job, WebGame
from lantern.web.game_tab import GameJob, GameTab
from lantern.web.markup import offers
from lantern.web.site import Site, on_a_space
from lantern.web.visitors import visitor_of

Stream = AsyncIterator[Updates]

_WELCOME = (
    "Press <b>New game</b>, then type commands such as <code>look</code>, <code>north</code> or "
    "<code>take lamp</code>. If you are stuck, ask for a hint, or hand the game to the agent."
)
_HELPERS = ("Hint", "Undo", "Peek", "Valid actions", "Save", "Restore", "Hand over", "Take back")
_DOWNLOADS = ("Download transcript", "Download trace")


class PlayTab(GameTab):
    def __init__(self, site: Site, lobby: Lobby[WebGame]) -> None:
        def exchange_saves(told: Any, request: gr.Request) -> dict[str, object]:
            return visitors.exchange_saves(Saves(self._folder(request)), told)

        calls = [exchange_saves] if on_a_space() else []
        super().__init__(site, lobby, "play", _WELCOME, *calls)
        form, board = self._form, self._board
        self._buttons: dict[str, gr.Button] = {}
        buttons = self._buttons
        with form.row:
            new_game = gr.Button(
                "New game", variant="primary", scale=0, min_width=130, elem_id="new-game"
            )
        with board.left:
            command = gr.Textbox(
                label="Command",
                placeholder="What do you do?",
                container=False,
                max_lines=1,
                submit_btn=True,
                elem_classes="prompt",
                html_attributes=gr.InputHTMLAttributes(autocapitalize="off", autocomplete="off"),
            )
            self._add_buttons(_HELPERS)
            self._turned_off = gr.HTML(js_on_load=None, elem_classes="half turned-off")
        with board.right:
            self._add_buttons(_DOWNLOADS)
        self._add_options(site.settings.web_max_moves)

        outputs = self._outputs(*buttons.values(), self._turned_off)
        for event, handler, inputs in (
            (new_game.click, self.ask_new_game, form.inputs),
            (form.message.choose, self.choose, form.inputs),
            (board.story.choose, self.choose, form.inputs),
            (buttons["Peek"].click, self.peek, command),
            (buttons["Valid actions"].click, self.list_actions, None),
            (buttons["Hint"].click, self.hint, None),
            (buttons["Hand over"].click, self.hand_over, form.inputs),
            (buttons["Save"].click, self.ask_save_name, None),
            (buttons["Restore"].click, self.list_saves, None),
        ):
            event(handler, inputs, outputs, show_progress="hidden")
        in_order: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "multiple"}
        buttons["Undo"].click(self.undo, None, outputs, **in_order)
        # The browser empties the box itself, so that the next command can be typed at once.
        command.submit(self.play, command, outputs, js="(typed) => lantern.send(typed)", **in_order)
        current_page().load(None, outputs=command, js="() => lantern.keptCommand()")
        buttons["Take back"].click(self.stop)
        self._download_on(buttons["Download transcript"], self.transcript_file)
        self._download_on(buttons["Download trace"], self.trace_file)

    async def ask_new_game(self, values: Values, request: gr.Request) -> Stream:
        """Ask first, if a game is under way."""
        game = self.find(request)
        if game and (trace := game.trace) and trace.moves and not trace.summary:
            yield self._form.say(offers.new_game_question(len(trace.moves)))
            return
        async for updates in self._new_game(values, request):
            yield updates

    def _new_game(self, values: Values, request: gr.Request) -> Stream:
        async def prepare() -> GameJob:
            setup = self._form.setup(values)
            story = await self._form.story(values, visitor_of(request))
            return lambda game: game.open(story, setup)

        return self._start(values, request, prepare)

    async def choose(self, values: Values, event: gr.EventData, request: gr.Request) -> Stream:
        """Handle a button in one of the boxes that `offers.html.jinja` draws."""
        value = str(event.value)
        number = max(1, int(value[:9])) if value.isdecimal() else 1
        streams: dict[str, Callable[[], Stream]] = {
            "new game": lambda: self._new_game(values, request),
            "restore": lambda: self._restore(value, values, request),
            "save": lambda: self._save(value, request, replace=False),
            "replace": lambda: self._save(value, request, replace=True),
            "hint": lambda: self._do(request, "Finding a hint", lambda g: partial(g.hint, number)),
            "undo": lambda: self._do(request, "Going back", lambda g: partial(g.undo, number)),
            "play": lambda: self.play(value, request),
            "follow": lambda: self._do(request, "Playing", lambda g: partial(g.follow_hint, value)),
        }
        if event.do not in streams:
            yield self._form.say() | self._tell(request)
            return
        async for updates in streams[event.do]():
            yield updates

    async def play(self, command: str, request: gr.Request) -> Stream:
        async for updates in self._do(request, "Playing", lambda game: partial(game.play, command)):
            yield updates

    async def peek(self, command: str, request: gr.Request) -> Stream:
        async for updates in self._do(request, "Peeking", lambda game: partial(game.peek, command)):
            yield updates

    async def list_actions(self, request: gr.Request) -> Stream:
        async for updates in self._do(request, "Trying commands", lambda game: game.list_actions):
            yield updates

    async def hint(self, request: gr.Request) -> Stream:
        """Each press tells a little more than the hint that is showing."""

        def job(game: WebGame) -> Job:
            shown = game.advice.level if isinstance(game.advice, Hint) and game.advice.found else 0
            return partial(game.hint, shown + 1)

        async for updates in self._do(request, "Finding a hint", job):
            yield updates

    async def undo(self, request: gr.Request) -> Stream:
        async for updates in self._do(request, "Going back", lambda game: game.undo):
            yield updates

    async def hand_over(
        self, values: Values, request: gr.Request, token: gr.OAuthToken | None
    ) -> Stream:
        def job(game: WebGame) -> Job:
            self._form.require_unchanged(values, game.setup)
            lookahead = game.setup.settings.lookahead
            model = self._form.model(values, lookahead, visitor_of(request), token)
            return partial(game.hand_over, self._form.policy(values), model)

        async for updates in self._do(request, "Handing over", job, lend=True):
            yield updates

    async def ask_save_name(self, request: gr.Request) -> Updates:
        game = self.find(request)
        if game is None or game.trace is None:
            return self._tell(request, wording.NO_GAME)
        name = Saves(self._folder(request)).free_name(f"move {len(game.trace.moves)}")
        return self._tell(request, offer=offers.save_form(name))

    async def list_saves(self, request: gr.Request) -> Updates:
        return self._tell(request, offer=self._save_list(request))

    async def transcript_file(self, request: gr.Request) -> dict[str, str] | None:
        return self._file(request, "txt", lambda t: transcript(t.header.opening.text, t.moves))

    def _add_buttons(self, names: tuple[str, ...]) -> None:
        with gr.Row(elem_classes="helpers"):
            for name in names:
                element = name.lower().replace(" ", "-")
                self._buttons[name] = gr.Button(
                    name, size="md", interactive=name == "Restore", elem_id=element
                )

    async def _save(self, name: str, request: gr.Request, replace: bool) -> Stream:
        """Save the game. Unless `replace` is set, ask before replacing a save."""
        game = self.find(request)
        if game is None or game.trace is None:
            yield self._tell(request, wording.NO_GAME)
            return
        try:
            yield self._tell(request, offer=offers.saved(await game.save(name, replace)))
        except LanternError as error:
            is_taken = isinstance(error, Refusal) and error.kind == "name_taken"
            free = Saves(self._folder(request)).free_name(name)
            yield self._tell(
                request, str(error), offers.save_form(free, name if is_taken else None)
            )

    async def _restore(self, chosen: str, values: Values, request: gr.Request) -> Stream:
        """Open a save, with the look-ahead, effort and moves that the form shows."""
        story, _, name = chosen.partition("/")

        async def prepare() -> GameJob:
            if (old := self.find(request)) and old.is_lent:
                raise LanternError(wording.NOT_YOUR_TURN)
            setup = self._form.setup(values)
            upload = await self._form.upload(values, visitor_of(request))
            return lambda game: game.restore(name, story, upload, setup)

        async for updates in self._start(values, request, prepare):
            trace = (game := self.find(request)) and game.trace
            yield updates | (
                self._form.show_story(story) if trace and trace.header.game == story else {}
            )

    async def _do(
        self, request: gr.Request, activity: str, job: Callable[[WebGame], Job], lend: bool = False
    ) -> Stream:
        game = self.find(request)
        try:
            if game is None or not (game.trace or game.busy):
                raise LanternError(wording.NO_GAME)
            await self._lobby.admit(game)
            await game.turn()
            game.begin(activity, job(game), lend)
        except LanternError as error:
            yield self._tell(request, wording.problem(error))
            return
        async for updates in self._follow(game, request):
            yield updates

    def _tell(self, request: gr.Request, problem: str = "", offer: str = "") -> Updates:
        return self._board.in_view(self._board.show(self.find(request), problem, offer))

    def _folder(self, request: gr.Request) -> Path:
        return self._site.settings.saves_dir / visitor_of(request).folder

    def _save_list(self, request: gr.Request, even_if_empty: bool = True) -> Any:
        saves = Saves(self._folder(request))
        listed, unreadable = [file.summary for file in saves.listing()], saves.unreadable()
        return offers.save_list(listed, unreadable) if listed or unreadable or even_if_empty else ""

    def _offer_at_arrival(self, request: gr.Request) -> Any:
        return self._save_list(request, even_if_empty=False)

    def _controls(self, game: WebGame | None) -> Updates:
        """Only the long jobs lock the buttons, so that they do not flicker at every move."""
        trace, lent = game and game.trace, bool(game and game.is_lent)
        yours = bool(trace) and not lent
        lookahead = game.setup.settings.lookahead if game and trace else "search"
        enabled = dict.fromkeys(self._buttons, yours) | {
            "Peek": yours and lookahead != "none",
            "Valid actions": yours and lookahead != "none",
            "Hint": yours and lookahead == "search",
            "Undo": yours and lookahead == "search",
            "Take back": lent,
            "Restore": not lent,
            "Download transcript": bool(trace),
            "Download trace": bool(trace),
        }
        updates: Updates = {
            self._turned_off: str(markup.transcript.line("quiet", wording.turned_off(lookahead)))
        }
        return updates | {self._buttons[n]: gr.update(interactive=on) for n, on in enabled.items()}
