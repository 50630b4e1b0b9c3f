"""The rules of fair play: one command a move, no undoing or hints, and each reward once."""

from collections.abc import Iterable

from lantern.agent.policy import Context
from lantern.agent.records import Decision
from lantern.common.game_commands import (
    clean,
    is_chained,
    is_fair,
    is_surely_obscene,
    normalise,
)
from lantern.errors import LanternError
from lantern.protocol import Effect, Status

NOT_FOR_AGENTS = frozenset(
    {"new_game", "list_games", "save_game", "restore_game", "undo", "hint"}
) | {"edit_note", "delete_note"}
"""The tools that are there for people. A scored run is one unbroken game, played unaided."""

NOT_FOR_POLICIES = frozenset({"begin_practice", "end_practice"})
"""The agent opens and closes the practice copy, so that it knows which moves are real."""

STUDY_TOOLS = frozenset({"findings", "experiment", "try_each"})

_TYPISTS = ("model", "player")
"""Reject an empty command from these. The search may send one to answer "Press RETURN"."""


def vet(decision: Decision, status: Status) -> Decision:
    """The decision as it is, or with a refusal that says what to do instead."""
    refusal = decision.refusal or _objection(decision, status)
    return decision.model_copy(update={"refusal": refusal})


async def objection_to(decision: Decision, status: Status, context: Context) -> str:
    """The reason to refuse a decision, if there is one. The search has checked its own moves."""
    decision = vet(decision, status)
    is_on_route = decision.by == "rehearsal" or "verified_route" in decision.details
    action = None if is_on_route else decision.action
    if action and await pays_again(action, status, context):
        return f'"{action}" has already scored here, and a reward is taken once. Do something else.'
    return decision.refusal


def fair(effects: Iterable[Effect], context: Context) -> list[Effect]:
    """The valid actions that take no reward again, and that have not just been refused."""
    refused = context.memory.refused
    return [e for e in effects if not e.repeated_points and e.action not in refused]


async def pays_again(action: str, status: Status, context: Context) -> bool:
    """Whether a move would take a reward that has already been taken.

    Without look-ahead that is known only afterwards. The command is then not played again in
    that room, unless it leads somewhere.
    """
    memory = context.memory
    if not any(past.move.score_change > 0 for past in memory.attempts):
        return False
    if status.lookahead != "none":
        move = await context.tools.try_peek(action)
        return bool(move and move.repeated_points)
    return any(
        past.move.repeated_points and not past.move.moved and past.room is memory.here
        for past in memory.attempts
        if normalise(past.move.action) == normalise(action)
    )


def _objection(decision: Decision, status: Status) -> str:
    if decision.tool in NOT_FOR_AGENTS | NOT_FOR_POLICIES:
        return f"{decision.tool} is not allowed. Play on from where you are."
    if decision.tool not in ("play_action", "peek_action"):
        return ""
    action = decision.arguments.get("action")
    may_be_empty = status.awaiting_key or decision.by not in _TYPISTS
    if not isinstance(action, str) or not (action.strip() or may_be_empty):
        return 'No command was given. Give one, such as "north".'
    try:
        command = clean(action)
    except LanternError as error:
        return str(error)
    if command.startswith("<"):
        return f'"{command}" is a placeholder. Give a real command, such as "north".'
    if is_chained(command):
        return f'"{command}" is several commands. Give only the first.'
    if is_surely_obscene(command):
        return "That command is obscene, so it was not played. Try something else."
    if not is_fair(command, status.awaiting_key, status.in_menu):
        return f'"{command}" is not allowed: no restarts, saves, hints or debugging. Play on.'
    return ""
