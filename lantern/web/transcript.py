"""A trace as a list of HTML entries: the opening, each step, and how it ended."""

import json
from html import escape

from lantern.agent.records import Header, Step, Summary
from lantern.agent.trace import Trace
from lantern.common.text import count
from lantern.llm.advisor import ModelCall
from lantern.protocol import Move

_ENDINGS = {
    "won": "The game is won",
    "game_over": "The game is over",
    "out_of_moves": "Out of moves",
    "stopped": "Stopped",
    "cornered": "Stopped to keep its points",
    "stalled": "The agent stalled",
    "error": "The run failed",
}


def steps_of(trace: Trace) -> list[Step]:
    """Every step, with the moves made before a take-over as the player's."""
    earlier = (
        Step(
            thought="",
            arguments={"action": move.action},
            by="player",
            observation=move.text,
            move=move,
        )
        for move in trace.header.earlier
    )
    return [*earlier, *trace.steps]


def entries(trace: Trace) -> list[str]:
    """Entry 0 is the opening, and entry n is step n."""
    ending = [_ending(trace.summary)] if trace.summary else []
    return [_opening(trace.header), *map(_step, steps_of(trace)), *ending]


def tag(name: str, css_class: str, text: str) -> str:
    """An element that holds text as text, or nothing if there is no text."""
    return f'<{name} class="{css_class}">{escape(text)}</{name}>' if text else ""


def badges(move: Move) -> str:
    """What is notable about a move, played or only peeked at."""
    points = f"{move.score_change:+}" if move.score_change else ""
    fate = "won" if move.won else "death" if move.died else "game over" if move.game_over else ""
    return (
        tag("span", "badge points" if move.score_change > 0 else "badge bad", points)
        + tag("span", "badge", "new room" if move.new_room else "")
        + tag("span", "badge", "waits for Enter" if move.awaiting_key else "")
        + tag("span", "badge points" if move.won else "badge bad", fate)
    )


def _opening(header: Header) -> str:
    return f'<div class="opening">{tag("p", "story", header.opening.text.strip())}</div>'


def _step(step: Step) -> str:
    move = step.move
    call = f"{step.tool}({', '.join(_json(value) for value in step.arguments.values())})"
    head = (
        tag("span", "number", str(move.moves) if move else "·")
        + tag("code", "command" if move else "tool", f"> {move.action}" if move else call)
        + (badges(move) if move else "")
        + tag("span", "by", step.by)
    )
    body = (
        tag("p", "thought", step.thought)
        + tag("p", "warning", step.overruled)
        + tag("p", "story" if move else "answer", (move.text if move else step.observation).strip())
        + tag("p", "warning", step.notice)
    )
    return (
        f'<div class="step"><details><summary title="Show the workings">{head}</summary>'
        f'<div class="workings">{_workings(step, call)}</div></details>{body}</div>'
    )


def _workings(step: Step, call: str) -> str:
    rehearsals = "\n".join(
        f"{count(r.simulated_commands, 'command')} simulated; the best route scores {r.score} "
        f"in {count(r.moves, 'move')}" + (f"; ideas: {', '.join(r.ideas)}" if r.ideas else "")
        for r in step.rehearsals
    )
    return (
        _section("Tool call", call)
        + ("".join(map(_exchange, step.model_calls)) or tag("p", "quiet", "No model was asked."))
        + _section("Rehearsal", rehearsals)
        + _section("The policy's workings", _json(step.details, indent=1) if step.details else "")
    )


def _exchange(call: ModelCall) -> str:
    return (
        _section(f"System prompt ({call.role})", call.prompt.system)
        + _section("Prompt", call.prompt.user)
        + _section(f"Raw reply, after {call.seconds:.1f} s", call.reply.text or "(empty)")
    )


def _section(title: str, text: str) -> str:
    return tag("div", "label", title) + tag("pre", "raw", text) if text else ""


def _ending(summary: Summary) -> str:
    score = "Score unknown" if summary.score is None else f"Score {summary.score}"
    if summary.score is not None and summary.max_score:
        score += f" of {summary.max_score}"
    played = f"{score}, {count(summary.moves, 'move')}, {count(len(summary.rooms), 'room')}."
    method = f"Look-ahead {summary.lookahead}; " + (
        f"{summary.model} chose {count(summary.model_moves, 'move')}."
        if summary.model
        else "no model."
    )
    return (
        f'<div class="ending">{tag("strong", "reason", _ENDINGS[summary.ending])}'
        + tag("p", "result", f"{played} {method}")
        + tag("p", "warning", summary.error or summary.model_problem)
        + "</div>"
    )


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
