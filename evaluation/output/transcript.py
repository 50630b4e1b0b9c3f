"""One trial from start to end: each move, who chose it and why, and the calls between moves."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from evaluation.output.tables import reached
from evaluation.records import OtherCall, Trial
from lantern.agent.trace import read_trace
from lantern.common.text import plain
from lantern.protocol import Move


class TranscriptRow(NamedTuple):
    """A move, or a call that was none."""

    move: Move | None
    command: str
    reply: str
    by: str
    thought: str
    prompts: tuple[str, ...]


def rows_of(trial: Trial, with_prompts: bool) -> Iterator[TranscriptRow]:
    """The game's text is the referee's. The rest is what the submission says."""
    account = trial.account
    prompts = _prompts(trial) if with_prompts else {}
    thoughts, choosers = dict(enumerate(account.thoughts, 1)), dict(enumerate(account.chosen_by, 1))
    calls: dict[int, list[OtherCall]] = defaultdict(list)
    for call in account.other_calls:
        calls[call.after_move].append(call)
    for move in trial.measured.transcript if trial.measured else ():
        n = move.moves
        by, thought = choosers.get(n, ""), thoughts.get(n, "")
        yield TranscriptRow(move, move.action, move.text, by, thought, prompts.get((n, 0), ()))
        for place, call in enumerate(calls[n], 1):
            asked = prompts.get((n, place), ())
            yield TranscriptRow(None, call.call, call.answer, call.by, call.thought, asked)


def as_text(label: str, trial: Trial, with_prompts: bool) -> str:
    setup = trial.setup
    parts = [f"{setup.game}, {label}, seed {setup.seed}: {trial.ending}; {reached(trial)}"]
    for row in rows_of(trial, with_prompts):
        number = f"{row.move.moves} >" if row.move else "(no move)"
        command = f"{number} {row.command}" + f"  [{row.by}]" * bool(row.by)
        change = row.move.score_change if row.move else 0
        lines = [*row.prompts, row.thought and f"Thought: {row.thought}"]
        lines += [command if row.move is None or row.move.moves else "", row.reply]
        parts.append("\n".join(filter(None, [*lines, f"[{change:+d} points]" * bool(change)])))
    return plain("\n\n".join(parts)) + "\n"


def _prompts(trial: Trial) -> dict[tuple[int, int], tuple[str, ...]]:
    """By the moves made so far, and the calls since. A system prompt is given when it changes."""
    found: dict[tuple[int, int], tuple[str, ...]] = {}
    moves, place, system = 0, 0, ""
    for step in read_trace(trial.trace).steps if trial.trace else ():
        moves, place = (step.move.moves, 0) if step.move else (moves, place + 1)
        texts = []
        for call in step.model_calls:
            if call.prompt.system != system:
                texts.append(f"System prompt:\n{(system := call.prompt.system)}")
            texts += [f"Prompt:\n{call.prompt.user}", f"Model's reply:\n{call.reply.text}"]
        found[moves, place] = tuple(texts)
    return found
