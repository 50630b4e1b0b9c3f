"""What the Watch and Play tabs share: a form, and a visitor's own game behind a board."""

import gradio as gr

from lantern.agent.records import Event
from lantern.agent.trace import as_line
from lantern.web.board import Board
from lantern.web.form import Form
from lantern.web.game import Game
from lantern.web.host import Host
from lantern.web.lobby import Lobby, Seat

_SAVE_FILE = """(file) => {
    if (!file) return;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([file.text], {type: "application/x-ndjson"}));
    link.download = file.name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}"""


class GameTab:
    """Making one lays it out in the enclosing `gr.Tab`."""

    def __init__(self, host: Host, lobby: Lobby, name: str, welcome: str, moves: int) -> None:
        self._host, self._lobby, self._name = host, lobby, name
        self._form = Form(host, moves)
        self._board = Board(name, welcome)
        self._form.pace.input(self.set_pace, self._form.pace)

    def find(self, request: gr.Request) -> Game | None:
        return self._lobby.find(self._seat(request))

    async def stop(self, request: gr.Request) -> None:
        if game := self.find(request):
            game.stop()

    async def set_pace(self, pause: float | None, request: gr.Request) -> None:
        if game := self.find(request):
            game.pause = pause or 0.0

    async def trace_file(self, request: gr.Request) -> dict[str, str] | None:
        game = self.find(request)
        if game is None or (trace := game.trace) is None:
            return None
        ending = [trace.summary] if trace.summary else []
        records: list[Event] = [trace.header, *trace.steps, *ending]
        name = f"{trace.header.game}-{trace.header.policy}-{trace.header.seed}.jsonl"
        return {"name": name, "text": "".join(map(as_line, records))}

    def _download_on(self, button: gr.Button) -> None:
        """The browser saves the trace, so that no visitor's game is left in a file here."""
        carrier = gr.JSON(visible=False)
        button.click(self.trace_file, outputs=carrier).success(None, inputs=carrier, js=_SAVE_FILE)

    def _seat(self, request: gr.Request) -> Seat:
        if not request.session_hash:
            raise gr.Error("This app needs a browser session.", print_exception=False)
        return Seat(request.session_hash, self._name)
