"""The HTML around a transcript: figures, map, score curve, lists, progress and advice."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape

from lantern.agent.tools import Progress
from lantern.agent.trace import Trace
from lantern.common.text import count
from lantern.protocol import Move, Route, ValidActions
from lantern.views.charts import Curve, score_curves
from lantern.views.map import map_svg
from lantern.web.game import Advice
from lantern.web.transcript import badges, steps_of, tag

_HINT_MOVES = 12

_cached_map = lru_cache(maxsize=32)(map_svg)


def position(trace: Trace | None, after: int | None = None) -> dict[str, str]:
    """Each panel of the board, by name, after so many steps or after them all."""
    if trace is None:
        return {}
    header, steps = trace.header, steps_of(trace)[:after]
    moves = [step.move for step in steps if step.move]
    now = moves[-1] if moves else header.opening
    game_map = trace.atlas(len(moves)).as_map()
    scores = [move.score for move in (header.opening, *moves) if move.score is not None]
    axis = max(10, len(trace.moves))
    curve = score_curves([Curve("Score", scores)], moves=axis, width=340, height=70)
    simulated = steps[-1].simulated_commands if steps else 0
    # A trace has no record of what was carried between the moves before a take-over.
    before_take_over = len(steps) < len(header.earlier)
    carried = steps[-1].inventory if len(steps) > len(header.earlier) else header.inventory
    return {
        "figures": _figure("Score", now.score, header.max_score)
        + _figure("Moves", len(moves), len(header.earlier) + header.max_moves)
        + _figure("Rooms", len(game_map.rooms))
        + f'<div class="figure place"><span class="label">Location</span>'
        f"{tag('b', 'value', now.location or 'Unknown')}</div>",
        "method": escape(
            f"{header.game} · {header.policy} · {header.model or 'no model'} · seed {header.seed}"
            f" · look-ahead {header.lookahead}, {count(simulated, 'command')} simulated"
        ),
        "map": _cached_map(game_map),
        "curve": curve if scores else tag("p", "quiet", "This story shows no score."),
        "inventory": _list((), "Not recorded") if before_take_over else _list(carried, "Nothing"),
        "goal": _list([step.goal for step in steps if step.goal][-1:], "None set"),
        "notes": _list(steps[-1].notes if steps else (), "None yet"),
    }


def status(activity: str = "", progress: Progress | None = None, problem: str = "") -> str:
    """The line under the transcript: what went wrong, or what is going on."""
    if problem:
        return f'<p class="problem" role="alert">{escape(problem)}</p>'
    if progress:
        share = f' value="{progress.done / progress.total:.3f}"' if progress.total else ""
        message = tag("span", "quiet", progress.message)
        return f'<p class="activity"><b>Rehearsing</b><progress{share}></progress>{message}</p>'
    return tag("p", "activity", activity and f"{activity}…")


def advice(given: Advice | None) -> str:
    """What a peek, the valid actions or a hint found, with buttons that play the commands."""
    if isinstance(given, Move):
        title = "A peek. Nothing has been played"
        body = _button(given.action) + badges(given) + tag("p", "story", given.text.strip())
    elif isinstance(given, ValidActions):
        title = "Valid actions" + (" (there may be more)" if given.partial else "")
        body = "".join(map(_button, given.actions)) or tag("p", "quiet", "None was found.")
    elif isinstance(given, Route):
        title, body = _hint(given)
    else:
        return ""
    return f'<div class="advice">{tag("div", "label", title)}{body}</div>'


def _hint(route: Route) -> tuple[str, str]:
    if not route.steps:
        return "Hint", tag("p", "quiet", "Rehearsal found no points and no new rooms from here.")
    scoring = (n for n, step in enumerate(route.steps, 1) if step.score > route.start_score)
    if length := next(scoring, 0):
        gain = route.steps[length - 1].score - route.start_score
        title = f"Hint: +{gain} in {count(length, 'move')}"
    else:
        length = len(route.steps)
        title = f"Hint: no points found, but {count(route.new_rooms, 'new room')}"
    first, *rest = (step.action for step in route.steps[: min(length, _HINT_MOVES)])
    then = f"then {', '.join(rest)}{'…' if length > _HINT_MOVES else ''}" if rest else ""
    return title, _button(first) + tag("span", "quiet", then)


def _button(command: str) -> str:
    return f'<button class="chip" data-command="{escape(command)}">{escape(command)}</button>'


def _figure(name: str, value: int | None, most: int | None = None) -> str:
    return (
        f'<div class="figure {name.lower()}"><span class="label">{name}</span>'
        f"{tag('b', 'value', 'unknown' if value is None else str(value))}"
        f"{tag('span', 'quiet', f' / {most}' if most else '')}</div>"
    )


def _list(items: Sequence[str], empty: str) -> str:
    listed = "".join(tag("li", "item", item) for item in items)
    return f"<ul>{listed}</ul>" if listed else tag("p", "quiet", empty)
