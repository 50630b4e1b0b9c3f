"""The HTML around a transcript: figures, map, score curve, lists and progress."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape

from lantern.agent.records import Header, Step
from lantern.agent.tools import Progress
from lantern.agent.trace import Trace
from lantern.common.text import count
from lantern.engine.titles import title_of
from lantern.views.charts import Curve, score_curves
from lantern.views.map import map_svg
from lantern.web.offers import advice as advice
from lantern.web.transcript import lookahead_of, steps_of, tag

_MODEL_DROPPED = "goes on without the model"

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
    # A trace has no record of what was carried between the moves before a take-over.
    before_take_over = len(steps) < len(header.earlier)
    carried = steps[-1].inventory if len(steps) > len(header.earlier) else header.inventory
    return {
        "figures": _figure("Score", now.score, header.max_score)
        + _figure("Moves", len(moves), len(header.earlier) + header.max_moves)
        + _figure("Rooms", len(game_map.rooms))
        + f'<div class="figure place"><span class="label">Location</span>'
        f"{tag('b', 'value', now.location or 'Unknown')}</div>",
        "method": _method(header, steps),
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


def _method(header: Header, steps: Sequence[Step]) -> str:
    """The conditions of the score, and who plays if the model no longer does."""
    last_asked = max((n for n, step in enumerate(steps) if step.model_calls), default=0)
    is_dropped = any(_MODEL_DROPPED in step.notice for step in steps[last_asked:])
    model = f"{header.model} (no longer playing)" if is_dropped else header.model or "no model"
    effort = f", effort {header.effort:g}" if header.lookahead == "search" else ""
    simulated = count(steps[-1].simulated_commands if steps else 0, "command")
    line = escape(
        f"{title_of(header.game)} · {header.policy} · {model} · seed {header.seed}"
        f" · look-ahead {lookahead_of(header)}{effort}, {simulated} simulated"
    )
    if not is_dropped:
        return line
    why = next(step.notice for step in reversed(steps) if _MODEL_DROPPED in step.notice)
    player = "The search plays" if header.lookahead == "search" else "The explorer plays"
    return line + tag("p", "warning", f"{player} in the model's place. {why.split('. ')[0]}.")


def _figure(name: str, value: int | None, most: int | None = None) -> str:
    return (
        f'<div class="figure {name.lower()}"><span class="label">{name}</span>'
        f"{tag('b', 'value', 'unknown' if value is None else str(value))}"
        f"{tag('span', 'quiet', f' / {most}' if most else '')}</div>"
    )


def _list(items: Sequence[str], empty: str) -> str:
    listed = "".join(tag("li", "item", item) for item in items)
    return f"<ul>{listed}</ul>" if listed else tag("p", "quiet", empty)
