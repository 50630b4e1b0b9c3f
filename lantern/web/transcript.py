"""A trace as a list of HTML entries: the opening, each step, and how it ended."""

import json
from html import escape

from lantern.agent.records import Header, Step, Summary
from lantern.agent.trace import Trace
from lantern.common.text import count
from lantern.llm.advisor import ModelCall
from lantern.protocol import Move
from lantern.study_protocol import Experiment, Trial
from lantern.views.terminal import call_of
from lantern.web import wording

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
    listed, goal = [_opening(trace.header)], ""
    for step in steps_of(trace):
        listed.append(_step(step, is_new_goal=step.goal != goal))
        goal = step.goal or goal
    return [*listed, _ending(trace.summary)] if trace.summary else listed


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


def lookahead_of(run: Header | Summary) -> str:
    """The level, and at `search` whether the story's code was read."""
    code = "code read" if run.read_code else "code not read"
    return f"search, {code}" if run.lookahead == "search" else run.lookahead


def _opening(header: Header) -> str:
    return f'<div class="opening">{tag("p", "story", header.opening.text.strip())}</div>'


def _step(step: Step, is_new_goal: bool) -> str:
    move, call = step.move, call_of(step).strip()
    if move:
        title, result = tag("code", "command", f"> {move.action}") + badges(move), _said(move)
    elif step.experiment:
        title = tag("span", "tool", f"Experiment in {step.experiment.start.location}")
        result = _experiment(step.experiment)
    else:
        title = tag("code", "tool", call) or tag("span", "tool", "A reply that could not be used")
        told = "The model was told: " if step.refusal and step.by == "model" else ""
        result = tag("p", "answer", told + step.observation.strip())
    head = (
        tag("span", "number", str(move.moves) if move else "·")
        + tag("span", "badge phase", "study" if step.phase == "study" else "")
        + title
        + tag("span", "by", step.by)
    )
    body = (
        tag("p", "goal", f"Goal: {step.goal}" if step.goal and is_new_goal else "")
        + tag("p", "thought", step.thought)
        + tag("p", "warning", step.overruled)
        + result
        + tag("p", "warning", step.notice)
    )
    return (
        f'<div class="step {step.phase}"><details><summary title="Show the workings">{head}'
        f'</summary><div class="workings">{_workings(step, call)}</div></details>{body}</div>'
    )


def _said(move: Move) -> str:
    return tag("p", "story", move.text.strip())


def _experiment(done: Experiment) -> str:
    opened = "; ".join(
        f"{kind}: {', '.join(names)}"
        for kind, names in (
            ("rooms", done.opened_rooms),
            ("things", done.opened_things),
            ("points", done.opened_points),
        )
        if names
    )
    return (
        "".join(map(_trial, done.trials))
        + tag("p", "warning", done.problem)
        + (
            tag("p", "opened", opened and f"Opened {opened}")
            or tag("p", "quiet", "Opened nothing.")
        )
        + tag("p", "quiet", f"The best route so far scores {done.best_score}.")
    )


def _trial(trial: Trial) -> str:
    move = trial.move
    verdict = f"{move.score_change:+} points" if trial.verdict == "points" else trial.verdict
    mood = {"points": " points", "died": " bad"}.get(trial.verdict, "")
    return (
        f'<div class="trial">{tag("code", "tried", f"> {move.action}")} '
        f"{tag('span', f'badge{mood}', verdict)}{_said(move)}</div>"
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
    method = f"Look-ahead {lookahead_of(summary)}; " + (
        f"{summary.model} chose {count(summary.model_moves, 'move')}."
        if summary.model
        else "no model."
    )
    warnings = (
        summary.error and wording.problem(summary.error),
        summary.model_problem,
        *summary.warnings,
        "A rehearsal hit its safety stop, so a repeat may differ." * summary.rehearsal_timed_out,
    )
    return (
        f'<div class="ending">{tag("strong", "reason", _ENDINGS[summary.ending])}'
        + tag("p", "result", f"{played} {method}")
        + "".join(tag("p", "warning", warning) for warning in warnings)
        + "</div>"
    )


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
