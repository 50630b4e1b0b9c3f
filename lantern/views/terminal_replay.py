"""Traces for a reader: a game as plain text, and two games from where they part."""

from itertools import zip_longest

from rich.table import Table
from rich.text import Text

from lantern.agent.trace import Trace
from lantern.common.text import clip, count, plain
from lantern.protocol import Move
from lantern.views.terminal import known, run_line


def as_text(trace: Trace) -> str:
    """The game as a player saw it: the opening, then each command and its reply."""
    parts = [run_line(trace.header), trace.header.opening.text]
    for move in trace.moves:
        points = f"\n[Score: {move.score} ({move.score_change:+})]" if move.score_change else ""
        parts.append(f"> {move.action}\n{move.text}{points}")
    return plain("\n\n".join([*parts, _result(trace)]))


def side_by_side(first: Trace, second: Trace) -> list[Text | Table]:
    """What two runs share, in a line, and then their moves in two columns."""
    pairs = list(zip_longest(_moves_by(first), _moves_by(second)))
    same = next((n for n, (a, b) in enumerate(pairs) if not _agree(a, b)), len(pairs))
    if same == len(pairs):
        return [Text(f"The two runs play the same {count(same, 'move')}.")]
    table = Table(show_lines=True, expand=True)
    table.add_column("Move", justify="right")
    for trace in (first, second):
        table.add_column(Text(plain(run_line(trace.header))), ratio=1, overflow="fold")
    for number, pair in enumerate(pairs[same:], same + 1):
        table.add_row(str(number), *(_cell(*played) if played else "" for played in pair))
    table.add_row("End", *(Text(_result(trace), "bold") for trace in (first, second)))
    return [Text(f"The runs share {count(same, 'move')}, and part at move {same + 1}."), table]


def _moves_by(trace: Trace) -> list[tuple[Move, str]]:
    earlier = [(move, "player") for move in trace.header.earlier]
    return [*earlier, *((step.move, step.by) for step in trace.steps if step.move)]


def _agree(a: tuple[Move, str] | None, b: tuple[Move, str] | None) -> bool:
    """The dice may part two runs as well as a command can."""
    return bool(a and b and (a[0].action, a[0].text) == (b[0].action, b[0].text))


def _cell(move: Move, by: str) -> Text:
    points = f" ({move.score_change:+})" if move.score_change else ""
    facts = f"by {by} | {move.location} | score {known(move.score)}{points}"
    return Text.assemble(
        (plain(f"> {move.action}\n"), "bold cyan"),
        (plain(f"{facts}\n"), "green" if move.score_change > 0 else "dim"),
        plain(clip(move.text, 300)),
    )


def _result(trace: Trace) -> str:
    score = (
        trace.summary.result if trace.summary else [trace.header.opening, *trace.moves][-1].score
    )
    ending = trace.summary.ending.replace("_", " ") if trace.summary else "cut short"
    return f"Score {known(score)} in {count(len(trace.moves), 'move')}: {ending}."
