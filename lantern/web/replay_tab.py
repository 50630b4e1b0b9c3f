"""Replay: move through a trace, step by step. No game is run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from lantern.agent.trace import Trace, read_trace
from lantern.common.text import count
from lantern.errors import LanternError
from lantern.web.board import Board, Updates, current_page
from lantern.web.game import WebGame
from lantern.web.markup import panels, steps_of
from lantern.web.site import MAX_UPLOAD_BYTES
from lantern.web.visitors import visitor_of

MAX_STEPS = 3000
MAX_ROOMS = 300
MAX_OPEN_TRACES = 20

_WELCOME = (
    "Open a trace that you downloaded here, or that <code>lantern play</code> wrote, "
    f"of up to {MAX_UPLOAD_BYTES >> 20} MB. Then drag the slider, or use the arrow keys."
)


class ReplayTab:
    """Creating a tab lays out its controls in the enclosing `gr.Tab`."""

    def __init__(self, last_watched: Callable[[gr.Request], WebGame | None]) -> None:
        self._last_watched = last_watched
        self._traces: dict[str, Trace] = {}
        """Each visitor's open trace. When there are too many, the least recently used is dropped.
        """
        with gr.Row(elem_classes="choices", elem_id="replay-controls"):
            upload = gr.UploadButton("Open a trace", variant="primary", scale=0, min_width=150)
            reuse = gr.Button("The run I watched", scale=0, min_width=195)
            self._slider = slider = gr.Slider(
                0, 1, 0, step=1, label="Step", interactive=False, min_width=280
            )
            self._steppers = [
                gr.Button(name, interactive=False, scale=0, min_width=110)
                for name in ("Previous", "Next")
            ]
        self._board = board = Board("replay", _WELCOME)

        outputs = [*board.outputs, slider, *self._steppers]
        upload.upload(self.open_file, [upload, slider], outputs, show_progress="hidden")
        reuse.click(self.open_watched, slider, outputs, show_progress="hidden")
        for button, by in zip(self._steppers, (-1, 1), strict=True):
            button.click(None, js=f"() => lantern.stepReplay({by})")
        # Gradio would answer a step past the slider's ends with an error of its own.
        raw: dict[str, Any] = {"preprocess": False, "show_progress": "hidden"}
        keep = "(step) => (lantern.keep('step', step), step)"
        slider.change(self._move, slider, outputs, js=keep, trigger_mode="always_last", **raw)
        current_page().load(self._reopen, slider, outputs, js="() => lantern.keptStep()", **raw)

    def open_file(self, file: str, step: float | None, request: gr.Request) -> Updates:
        try:
            return self._open(read_trace(Path(file)), step, request)
        except LanternError as error:
            return self._refuse(str(error), step, request)

    def open_watched(self, step: float | None, request: gr.Request) -> Updates:
        game = self._last_watched(request)
        if game is None or game.trace is None:
            return self._refuse(
                "You have not watched a run yet. Start one under Watch.", step, request
            )
        return self._open(game.trace, step, request)

    def seek(self, trace: Trace | None, step: float | None) -> Updates:
        if trace is None:
            return {self._board.world: gr.skip()}
        last = len(steps_of(trace))
        notes = [] if trace.summary else [_cut_short(trace)]
        if step is None or not 0 <= step <= last:
            notes.append(f"Step should be a number from 0 to {last}.")
        return self._board.seek(trace, int(min(max(0, step or 0), last)), panels.notes(notes))

    def _move(self, step: float | None, request: gr.Request) -> Updates:
        if trace := self._traces.get(visitor_of(request).page):
            self._keep(trace, request)
        elif step:  # a slider that is put back to 0 reports that too
            return self._refuse("That trace is no longer open here. Open it again.", step, request)
        return self.seek(trace, step)

    def _reopen(self, step: float | None, request: gr.Request) -> Updates:
        trace = self._traces.get(visitor_of(request).page)
        return self._show(trace, int(step or 0)) if trace else self.seek(None, step)

    def _open(self, trace: Trace, step: float | None, request: gr.Request) -> Updates:
        steps, rooms = len(steps_of(trace)), len({move.loc_id for move in trace.moves})
        if steps > MAX_STEPS or rooms > MAX_ROOMS:
            return self._refuse(
                f"This page shows up to {MAX_STEPS:,} steps and {MAX_ROOMS} rooms. "
                "Use `lantern replay` for a longer trace.",
                step,
                request,
            )
        self._keep(trace, request)
        return self._board.in_view(self._show(trace, 0))

    def _show(self, trace: Trace, step: int) -> Updates:
        last = len(steps_of(trace))
        step, status = min(step, last), panels.notes([] if trace.summary else [_cut_short(trace)])
        slider = gr.update(maximum=max(1, last), value=step, interactive=last > 0)
        steppers: Updates = {button: gr.update(interactive=last > 0) for button in self._steppers}
        return self._board.show_trace(trace, step, status) | steppers | {self._slider: slider}

    def _refuse(self, problem: str, step: float | None, request: gr.Request) -> Updates:
        """Show a problem, and leave any open trace as it is."""
        trace = self._traces.get(visitor_of(request).page)
        board = self._board.show_trace(trace, int(step or 0), panels.problem(problem))
        return self._board.in_view(board)

    def _keep(self, trace: Trace, request: gr.Request) -> None:
        visitor = visitor_of(request).page
        self._traces.pop(visitor, None)
        self._traces[visitor] = trace
        for forgotten in list(self._traces)[:-MAX_OPEN_TRACES]:
            self._traces.pop(forgotten, None)


def _cut_short(trace: Trace) -> str:
    return f"The trace is cut short after {count(len(trace.moves), 'move')}."
