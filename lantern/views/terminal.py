"""A run in a terminal. Whatever a game or a model wrote is shown as text, never as markup."""

import asyncio
import json
import signal
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, aclosing, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from lantern.agent import tools
from lantern.agent.records import Event, Header, RehearsalRecord, Step, Summary
from lantern.agent.trace import TraceWriter
from lantern.common.text import count, plain
from lantern.errors import LanternError
from lantern.llm.advisor import ModelCall
from lantern.llm.model import Notice
from lantern.policies.table import NO_MODEL
from lantern.run import Run
from lantern.settings import Settings, notices

LABEL_WIDTH = 13

_STOP_REASONS = {
    "won": "the game is won",
    "game_over": "the game ended",
    "out_of_moves": "out of moves",
    "stopped": "stopped on request",
    "cornered": "every move would cost points or a life",
    "stalled": "the policy stopped making moves",
    "no_model": "the model was playing alone, and could not go on",
    "error": "error",
}


class Transcript:
    """Prints a run: with its steps if `verbose`; only its notices, on stderr, if `quiet`.

    With `prompts`, each step has what the model was sent and what it wrote.
    """

    def __init__(
        self,
        console: Console | None = None,
        verbose: bool = True,
        quiet: bool = False,
        prompts: bool = False,
    ) -> None:
        self.console = console or Console(stderr=quiet)
        self._verbose, self._quiet = verbose and not quiet, quiet
        self._prompts, self._system, self._goal, self._studies = prompts, "", "", 0
        self._notices_shown = 0
        self._moves_by: Counter[str] = Counter()
        self._other_calls: Counter[str] = Counter()

    def before(self, settings: Settings, has_model: bool, notices: Sequence[str]) -> None:
        """What the user should know of the settings before a run."""
        for line in notices:
            self.notice(line)
        if settings.agent_policy == "auto" and not has_model:
            self.notice(NO_MODEL)

    def show(self, event: Event) -> None:
        if isinstance(event, Step):
            for notice in event.notices[self._notices_shown :]:
                self.model_notice(notice)
            self._notices_shown = 0
            self.notice("" if event.notices else event.notice)
            self._count(event)
            if self._verbose:
                self._step(event)
        elif isinstance(event, Summary):
            if not self._quiet:
                self._summary(event)
            if event.rehearsal_timed_out:
                self.notice(
                    "The search ran into its time limit, so a repeat of this run may differ."
                )
            for line in (*event.warnings, event.error):
                self.notice(line)
        elif not self._quiet:
            self._header(event)

    def after(self, trace: TraceWriter | None) -> None:
        """Where the trace is, or why there is none."""
        if trace and trace.problem:
            self.notice(trace.problem)
        elif trace and not self._quiet:
            self._fact("Trace", str(trace.path))

    def notice(self, line: str) -> None:
        if line:
            self._print(self._text(line, "yellow"))

    def model_notice(self, notice: Notice) -> None:
        """Print news about the model now. It is not printed again with the step that holds it."""
        self._notices_shown += 1
        ending = " The model is not asked again." if notice.kind in ("lost", "capped") else ""
        self.notice(notice.text + ending)

    def _header(self, header: Header) -> None:
        self._print(self._text(run_line(header), "bold"))
        if self._verbose:
            self.console.print()
            self._row("OBSERVATION", header.opening.text)
            for move in header.earlier:
                self._row("PLAYED", move.action, "bold cyan")
                self._row("OBSERVATION", move.text)

    def _step(self, step: Step) -> None:
        move = step.move
        self.console.print()
        if step.phase == "study":
            self._studies += 1
            title = f"Study {self._studies} | no move is spent | by {step.chooser}"
            self._print(self._text(title, "bold magenta"))
        elif not move:
            title = "Restart" if step.is_restart else f"Not a move | by {step.chooser}"
            self._print(self._text(title, "bold yellow"))
        else:
            points = f" ({move.score_change:+})" if move.score_change else ""
            title = f"Move {move.moves} | {move.location} | score {known(move.score)}{points}"
            style = "bold green" if move.score_change > 0 else "bold"
            self._print(self._text(f"{title} | by {step.chooser}", style))
        for call in step.model_calls if self._prompts else ():
            self._exchange(call)
        for rehearsal in step.rehearsals:
            if rehearsal.budget > 0:
                self._row("SEARCH", _search_result(rehearsal), "magenta")
                if rehearsal.left_out:
                    self._row("LEFT OUT", "\n".join(rehearsal.left_out), "magenta")
        if step.goal and step.goal != self._goal:
            self._goal = step.goal
            self._row("GOAL", step.goal, "magenta")
        self._row("OVERRULED", step.overruled, "yellow")
        self._row("THOUGHT", step.thought, "italic")
        if step.tool:
            self._row("TOOL", call_of(step), "bold cyan")
        elif step.model_calls and not self._prompts:
            self._row("REPLY", step.model_calls[-1].reply.text[:300] or "(empty)", "dim")
        if step.refusal:
            self._row("REFUSED", step.refusal, "yellow")
        else:
            self._row("OBSERVATION", move.text if move else step.observation)

    def _exchange(self, call: ModelCall) -> None:
        if call.prompt.system != self._system:
            self._system = call.prompt.system
            self._row("SYSTEM", call.prompt.system, "dim")
        self._row("PROMPT", call.prompt.user, "dim")
        self._row("REPLY", call.reply.text or call.reply.refusal or "(empty)")

    def _count(self, step: Step) -> None:
        if step.move:
            self._moves_by[step.chooser] += 1
        elif step.refusal:
            usual = "refused" if step.tool else "unusable"
            self._other_calls["unanswered" if step.refusal_kind == "no_reply" else usual] += 1
        else:
            self._other_calls["practice moves" if step.practice_move else step.tool] += 1

    def _summary(self, summary: Summary) -> None:
        code = "code read" if summary.read_code else "code not read"
        level = f"search, {code}" if summary.lookahead == "search" else summary.lookahead
        level += ", model alone" if summary.model_alone else ""
        shares = summary.chosen_by.items()
        earned = ", ".join(f"{name} {share.points}" for name, share in shares)
        moves = Counter({name: share.moves for name, share in shares})
        highest = summary.highest_score if summary.policy == "plain" else None
        lookahead = f"{level}, {summary.simulated_commands:,} simulated commands"
        rows = {
            "Score": f"{known(summary.result)} of {known(summary.max_score)}",
            "Highest": "" if highest is None else str(highest),
            "Rooms": str(len(summary.rooms)),
            "Moves": str(summary.moves),
            "Chosen by": _tally(moves or self._moves_by),
            "Points by": earned,
            "Not moves": _tally(self._other_calls),
            "Look-ahead": lookahead,
            "Model": _model_use(summary),
            "Stop reason": f"{_STOP_REASONS[summary.ending]} ({summary.seconds:.1f} s)",
        }
        self.console.print()
        for label, value in rows.items():
            if value:
                self._fact(label, value)
        if summary.model_problem:
            self.notice(f"The model was {summary.model_state}. {summary.model_problem}")

    def _fact(self, label: str, value: str) -> None:
        self._print(Text.assemble((label.ljust(LABEL_WIDTH), "bold"), self._text(value)))

    def _row(self, label: str, text: str, style: str = "") -> None:
        if not text.strip():
            return
        width = max(self.console.width - LABEL_WIDTH, 20)
        for line in self._text(text.strip(), style).wrap(self.console, width):
            row = Text.assemble((label.ljust(LABEL_WIDTH), "dim"), line)
            row.rstrip()
            self._print(row)
            label = ""

    def _text(self, text: str, style: str = "") -> Text:
        encoding = self.console.encoding
        return Text(plain(text).encode(encoding, errors="replace").decode(encoding), style)

    def _print(self, line: Text) -> None:
        self.console.print(line, soft_wrap=True)


class ProgressBar:
    """Moves played, and any search under way. Drawn only on a terminal, then erased."""

    def __init__(self, console: Console, max_moves: int) -> None:
        self._bar = Progress(
            BarColumn(bar_width=24),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
            refresh_per_second=5,
        )
        self._max_moves, self._studies = max_moves, 0
        self._task = self._bar.add_task("starting", total=None)

    def __enter__(self) -> "ProgressBar":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def searching(self, progress: tools.Progress) -> None:
        self._update(progress.done, progress.total, f"searching: {progress.message}")

    def show(self, event: Event) -> None:
        if isinstance(event, Header):
            self._update(0, self._max_moves, "thinking")
        elif isinstance(event, Step) and event.phase == "study":
            self._studies += 1
            best = "" if event.best_score is None else f", best score {event.best_score}"
            self._update(0, self._max_moves, f"study {self._studies}{best}: {event.goal}")
        elif isinstance(event, Step) and (move := event.move):
            where = f"score {known(move.score)}, {move.location}"
            self._update(move.moves, self._max_moves, f"move {move.moves}, {where}")

    def _update(self, done: float, total: float | None, text: str) -> None:
        # A bar that fills up would stop its clock, and there are always more moves to come.
        done = min(done, 0.999 * total) if total else done
        self._bar.update(self._task, completed=done, total=total, description=plain(text)[:70])


def run_line(header: Header) -> str:
    """What ran, in a line."""
    player = f"{header.policy} with {header.model}" if header.model else header.policy
    player += " alone" if header.model_alone else ""
    return (
        f"{header.game}: {player}, look-ahead {header.lookahead}, "
        f"{count(header.max_moves, 'move')}, seed {header.seed}, game seed {header.game_seed}"
    )


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in counts.most_common())


def call_of(step: Step) -> str:
    """A step's tool with its arguments. All but the first are named."""
    values = {name: json.dumps(value, ensure_ascii=False) for name, value in step.arguments.items()}
    named = [f"{name}={value}" for name, value in values.items()]
    return " ".join([step.tool, *list(values.values())[:1], *named[1:]])


def known(number: int | None) -> str:
    return "unknown" if number is None else str(number)


def _search_result(rehearsal: RehearsalRecord) -> str:
    ideas = f" Ideas tried: {', '.join(rehearsal.ideas)}" if rehearsal.ideas else ""
    return (
        f"{rehearsal.simulated_commands:,} commands simulated. Best route: score "
        f"{rehearsal.score} and {count(rehearsal.new_rooms, 'new room')} "
        f"in {count(rehearsal.moves, 'move')}.{ideas}"
    )


def _model_use(summary: Summary) -> str:
    if summary.model is None:
        return "none, 0 calls"
    usage = summary.usage
    cached = f" ({usage.cached_calls} cached)" if usage.cached_calls else ""
    return (
        f"{summary.model} chose {summary.model_moves} of {summary.moves} moves; "
        f"{count(usage.calls, 'call')}{cached}, {usage.unusable_replies} unusable, "
        f"{usage.prompt_tokens:,} tokens in, {usage.completion_tokens:,} out"
    )


class Terminal:
    """Shows a run's events. If `interactive`, with a progress bar, and Ctrl-C stops the run."""

    def __init__(self, verbose: bool, interactive: bool = False) -> None:
        self._transcript = Transcript(verbose=verbose, quiet=not (verbose or interactive))
        self._interactive = interactive
        self._bar: ProgressBar | None = None

    async def watch(self, run: Run) -> None:
        transcript = self._transcript
        transcript.before(run.settings, has_model=run.model is not None, notices=notices())
        with ExitStack() as stack:
            if self._interactive:
                stack.enter_context(_stopping_on_interrupt(run))
            if self._interactive and not run.settings.asks_at_terminal:  # it would erase typing
                self._bar = stack.enter_context(ProgressBar(transcript.console, run.max_moves))
            async with aclosing(run.events()) as events:
                async for event in events:
                    if self._bar:
                        self._bar.show(event)
                    transcript.show(event)
        transcript.after(run.trace)

    def show_progress(self, progress: tools.Progress) -> None:
        if self._bar:
            self._bar.searching(progress)

    def show_notice(self, notice: Notice) -> None:
        self._transcript.model_notice(notice)

    def show_error(self, problem: Exception) -> None:
        """Print our own errors in a line, and bugs in full. If interactive, raise instead."""
        if self._interactive:
            raise problem
        is_ours = isinstance(problem, LanternError)
        trace = "".join(traceback.format_exception(problem))
        self._transcript.notice(str(problem) if is_ours else trace)


@contextmanager
def _stopping_on_interrupt(run: Run) -> Iterator[None]:
    """The first Ctrl-C ends the run with its summary; a second does not wait for that."""
    loop = asyncio.get_running_loop()

    def interrupted() -> None:
        run.stop()
        loop.remove_signal_handler(signal.SIGINT)

    loop.add_signal_handler(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        loop.remove_signal_handler(signal.SIGINT)
