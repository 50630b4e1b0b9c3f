"""Replay: move through a trace with a slider. No game is run."""

from collections.abc import Callable
from pathlib import Path

import gradio as gr

from lantern.agent.trace import Trace, read_trace
from lantern.errors import LanternError
from lantern.web import panels
from lantern.web.board import Board, Updates
from lantern.web.game import Game
from lantern.web.host import MAX_UPLOAD_BYTES
from lantern.web.transcript import steps_of

MAX_STEPS = 3000
MAX_ROOMS = 300

_KEEP_SECONDS = 3600
_WELCOME = (
    "Open a trace that you downloaded here, or that <code>lantern play</code> wrote, "
    f"of up to {MAX_UPLOAD_BYTES >> 20} MB. Then drag the slider, or use the arrow keys."
)


class ReplayTab:
    """Making one lays it out in the enclosing `gr.Tab`."""

    def __init__(self, last_watched: Callable[[gr.Request], Game | None]) -> None:
        self._last_watched = last_watched
        self._trace = gr.State(None, time_to_live=_KEEP_SECONDS)
        with gr.Row(elem_classes="choices"):
            upload = gr.UploadButton("Open a trace", variant="primary", scale=0, min_width=160)
            reuse = gr.Button("The run I watched", scale=0, min_width=195)
            self._slider = gr.Slider(
                0, 1, 0, step=1, label="Step", interactive=False, min_width=280
            )
        self._board = board = Board("replay", _WELCOME)

        outputs = [*board.outputs, self._trace, self._slider]
        upload.upload(self.open_file, upload, outputs, show_progress="hidden")
        reuse.click(self.open_watched, None, outputs, show_progress="hidden")
        self._slider.change(
            self.seek,
            [self._trace, self._slider],
            board.outputs,
            show_progress="hidden",
            trigger_mode="always_last",
        )

    def open_file(self, file: str) -> Updates:
        try:
            return self._open(read_trace(Path(file)))
        except LanternError as error:
            return self._refuse(str(error))

    def open_watched(self, request: gr.Request) -> Updates:
        game = self._last_watched(request)
        if game is None or game.trace is None:
            return self._refuse("You have not watched a run yet. Start one under Watch.")
        return self._open(game.trace)

    def seek(self, trace: Trace | None, step: float | None) -> Updates:
        if trace is None:
            return {self._board.world: gr.skip()}
        return self._board.seek(trace, int(step or 0))

    def _open(self, trace: Trace) -> Updates:
        steps, rooms = len(steps_of(trace)), len({move.loc_id for move in trace.moves})
        if steps > MAX_STEPS or rooms > MAX_ROOMS:
            return self._refuse(
                f"This page shows up to {MAX_STEPS:,} steps and {MAX_ROOMS} rooms. "
                "Use `lantern replay` for a longer trace."
            )
        slider = gr.update(maximum=max(1, steps), value=0, interactive=True)
        return self._board.show_trace(trace, 0) | {self._trace: trace, self._slider: slider}

    def _refuse(self, problem: str) -> Updates:
        board = self._board.show_trace(None, status=panels.status(problem=problem))
        return board | {self._trace: None, self._slider: gr.update(value=0, interactive=False)}
