"""The page's HTML, from the macros in `templates/`. They escape the text that they are given."""

import json
from functools import lru_cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader

from lantern.agent.records import Step
from lantern.agent.trace import Trace
from lantern.common.study_wording import telling
from lantern.common.text import count, shorten
from lantern.engine.titles import title_of
from lantern.protocol import Move
from lantern.server.saves import is_autosave
from lantern.views.charts import Curve, score_curves
from lantern.views.map import map_svg
from lantern.views.terminal import call_of
from lantern.web import wording

_MODEL_DROPPED = " The run goes on without the model."

_templates = Environment(
    loader=PackageLoader("lantern.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.globals.update(
    as_json=partial(json.dumps, ensure_ascii=False, indent=1),
    call_of=call_of,
    count=count,
    is_autosave=is_autosave,
    shorten=shorten,
    telling=telling,
    title_of=title_of,
    wording=wording,
)
transcript: Any = _templates.get_template("transcript.html.jinja").module
panels: Any = _templates.get_template("panels.html.jinja").module
offers: Any = _templates.get_template("offers.html.jinja").module

_cached_map = lru_cache(maxsize=32)(map_svg)


def steps_of(trace: Trace) -> list[Step]:
    """Every step, with the moves made before a take-over as the player's."""
    return [*(step_of(move, "player") for move in trace.header.earlier), *trace.steps]


def step_of(move: Move, by: str) -> Step:
    """A move that came with no thought."""
    arguments: dict[str, Any] = {"action": move.action}
    return Step(thought="", arguments=arguments, by=by, observation=move.text, move=move)


def entries(trace: Trace) -> list[str]:
    """Entry 0 is the opening, and entry n is step n."""
    listed, goal = [transcript.opening(trace.header.opening)], ""
    for step in steps_of(trace):
        listed.append(transcript.step(step, step.goal not in ("", goal)))
        goal = step.goal or goal
    return [*listed, transcript.ending(trace.summary)] if trace.summary else listed


def position(trace: Trace, after: int | None = None, simulated: int = 0) -> dict[str, str]:
    """Each panel of the board, by name, after so many steps or after them all."""
    header, every_step = trace.header, steps_of(trace)
    steps = every_step[:after]
    moves = [step.move for step in steps if step.move]
    game_map = trace.room_map(len(moves)).as_map()
    scores = [move.score for move in (header.opening, *moves) if move.score is not None]
    axis = max(10, len(trace.moves))
    curve = score_curves([Curve("Score", scores)], moves=axis, width=340, height=70)
    if trace.summary and len(steps) == len(every_step):
        simulated = max(simulated, trace.summary.simulated_commands)
    simulated = max(simulated, steps[-1].simulated_commands if steps else 0)
    last_asked = max((n for n, step in enumerate(steps) if step.model_calls), default=0)
    dropped = [step.notice for step in steps[last_asked:] if _MODEL_DROPPED in step.notice]
    # A trace has no record of what was carried between the moves before a take-over.
    is_recorded = len(steps) >= len(header.earlier)
    carried = steps[-1].inventory if len(steps) > len(header.earlier) else header.inventory
    return {
        "figures": panels.figures(
            header, [header.opening, *moves][-1], len(moves), len(game_map.rooms)
        ),
        "method": panels.method(header, simulated, "".join(dropped[-1:]).split(_MODEL_DROPPED)[0]),
        "map": _cached_map(game_map),
        "curve": curve if scores else panels.items((), "This story shows no score."),
        "inventory": panels.items(
            carried if is_recorded else (), "Nothing" if is_recorded else "Not recorded"
        ),
        "goal": panels.items([step.goal for step in steps if step.goal][-1:], "None set"),
        "notes": panels.items(steps[-1].notes if steps else (), "None yet"),
    }
