"""The game that the explorer would play at look-ahead `peek`, played in the practice copy.

The server hands its moves to the search as one more route, so `search` scores no less than `peek`.
"""

from contextlib import suppress
from copy import copy
from dataclasses import replace

from lantern.agent.episode import STALL_LIMIT, Episode
from lantern.agent.tools import ToolRefused
from lantern.llm.advisor import Advisor
from lantern.policies.explorer import Explorer
from lantern.protocol import Status

LEAST_EFFORT = 0.5
"""Below this the dry run is left out, as it would take longer than the search."""


async def dry_run(game: Episode) -> None:
    """A dry run that fails costs only its time."""
    tools = copy(game.context.tools)  # the real game's next step is still to report the survey
    with suppress(ToolRefused):
        practice = game.for_practice((await tools.call("begin_practice")).read(Status))
        no_model = Advisor(None, game.context.seed, 0, 0)
        practice.context = replace(practice.context, tools=tools, advisor=no_model, rehearses=False)
        try:
            await _explore(practice)
        finally:
            game.status = (await tools.call("end_practice")).read(Status)


async def _explore(practice: Episode) -> None:
    practice.suggests, explorer = True, Explorer(practice.context)
    for _ in range(practice.moves_left + STALL_LIMIT):
        if practice.is_over:
            return
        async for step in practice.act(await explorer.decide(await practice.turn())):
            if step.move and step.move.taken_back:  # it has ended the game
                return
            explorer.observe(step, practice.status)
