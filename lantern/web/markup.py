"""The page's HTML, from the macros in `templates/`. They escape the text that they are given."""

import json
from functools import lru_cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader

from lantern.agent.records import Step
from lantern.agent.trace import Trace
from lantern.common.text import count
from lantern.engine.library import title_of
from lantern.protocol import GameMap, Move, Status
from lantern.run import shares_of
from lantern.views.charts import Curve, score_curves
from lantern.views.map import map_svg
from lantern.views.terminal import call_of
from lantern.web import wording

_templates = Environment(
    loader=PackageLoader("lantern.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.globals.update(
    as_json=partial(json.dumps, ensure_ascii=False, indent=1),
    call_of=call_of,
    count=count,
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


def position(
    trace: Trace,
    after: int | None = None,
    status: Status | None = None,
    known_map: GameMap | None = None,
    goal: str = "",
) -> dict[str, str]:
    """Each panel of the board, by name, after so many steps or after them all.

    An open game also gives its status, map and goal, which outlast an undo or a restore.
    """
    header, every_step = trace.header, steps_of(trace)
    steps = every_step[:after]
    moves = [step.move for step in steps if step.move]
    room_map = trace.room_map(len(moves))
    rooms = len(room_map.places)
    if known_map:
        room_map.remember(known_map)
    scores = [move.score for move in (header.opening, *moves) if move.score is not None]
    curve = score_curves(
        [Curve("Score", scores)], moves=max(10, len(trace.moves)), width=340, height=70
    )
    ending = trace.summary if len(steps) == len(every_step) else None
    simulated = max(
        (now.simulated_commands for now in (*steps[-1:], ending, status) if now), default=0
    )
    last_asked = max((n for n, step in enumerate(steps) if step.model_calls), default=0)
    notices = (notice for step in steps[last_asked:] for notice in step.notices)
    dropped = [notice.text for notice in notices if notice.kind in ("lost", "capped")]
    # A study happens in a copy. A trace does not say what was carried before a take-over.
    real = [step for step in steps[len(header.earlier) :] if step.phase == "play"]
    is_recorded = len(steps) >= len(header.earlier)
    carried = real[-1].inventory if real else header.inventory
    notes = [*(status.notes if status else ()), *(steps[-1].notes if steps else ())]
    goals = [goal, *(step.goal for step in steps)]
    return {
        "figures": panels.figures(header, [header.opening, *moves][-1], len(moves), rooms),
        "method": panels.method(header, [*shares_of(steps)], simulated, "".join(dropped[-1:])),
        "map": _cached_map(room_map.as_map()),
        "curve": curve if scores else panels.items((), "This story shows no score."),
        "inventory": panels.items(
            carried if is_recorded else (), "Nothing" if is_recorded else "Not recorded"
        ),
        "goal": panels.items([*filter(None, goals)][-1:], "None set"),
        "notes": panels.items([*dict.fromkeys(notes)], "None yet"),
    }
