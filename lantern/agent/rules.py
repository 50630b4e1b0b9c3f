"""Fair play: one command a move, no second chances, and no commands to the program itself."""

from lantern.agent.records import Decision
from lantern.common.game_commands import clean, is_chained, is_fair, is_surely_obscene
from lantern.errors import LanternError
from lantern.protocol import Status

NOT_FOR_AGENTS = frozenset({"new_game", "list_games", "save_game", "restore_game", "undo", "hint"})
"""The tools that are there for people. A scored run is one unbroken game, played unaided."""

_TYPISTS = ("model", "player")
"""Their empty command is a slip. Anyone else's has been seen to work, as at "Press RETURN"."""


def vet(decision: Decision, status: Status) -> Decision:
    """The decision as it is, or with a refusal that says what to do instead."""
    refusal = decision.refusal or _objection(decision, status)
    return decision.model_copy(update={"refusal": refusal})


def _objection(decision: Decision, status: Status) -> str:
    if decision.tool in NOT_FOR_AGENTS:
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
    if not is_fair(command, status.awaiting_key):
        return f'"{command}" is not allowed: no restarts, saves, hints or debugging. Play on.'
    return ""
