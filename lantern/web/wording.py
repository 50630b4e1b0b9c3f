"""Messages in a visitor's words. The server's and the agent's are written for a model."""

import re

from lantern.agent.records import Summary
from lantern.common.game_commands import clean, is_chained, is_meta
from lantern.errors import LanternError
from lantern.protocol import Lookahead, Status

PAUSED = "Paused; type to carry on. Nothing is lost."
NO_GAME = "There is no game yet. Press New game, or Restore."
NOT_YOUR_TURN = "It is not your turn. Press Take back first."
HELP = (
    "Type one thing to do at a time, such as “look”, “north”, “take lamp” or “inventory”. "
    "If you are stuck, press Hint or Valid actions."
)
ENDINGS = {
    "won": "The game is won",
    "game_over": "The game is over",
    "out_of_moves": "Out of moves",
    "stopped": "Stopped",
    "cornered": "Stopped to keep its points",
    "stalled": "The agent stalled",
    "no_model": "The model could not go on",
    "error": "The run failed",
}

_STORYS_HELP = "help|instru.*|info|about|menu|hints?|clues?"
_HARMLESS = f"{_STORYS_HELP}|credits|verbose|(super)?brief|normal|short|long|notify|version"
_INSTEAD = {
    "save": "To save, press Save.",
    "restore|restor|load": "To go back to a save, press Restore.",
    "undo": "To take back a move, press Undo.",
    "restart|restar": "Restarting is not allowed within a game. Press New game.",
    "quit|q": "To leave, close the page. The game is kept under Restore.",
    "(un|no|tran)?script": "To keep the text, press Download transcript.",
    "walkth.*|solution|solve": "For a hint, press Hint.",
}
_TURNED_OFF = {
    "peek": "Hint, Undo and restoring a named save",
    "none": "Peek, Valid actions, Hint, Undo and restoring a named save",
}


def command_for(typed: str, status: Status) -> str:
    """What to play for what a person typed. Like the agent, they get one command a move."""
    try:
        command = clean(typed)
    except LanternError as error:
        if "too long" in str(error):
            raise LanternError(str(error).replace("Send", "Type")) from None
        raise LanternError(
            "The story reads only Latin letters, digits and plain punctuation. Type it again."
        ) from None
    is_key = len(command) <= 1 or command.isdigit()
    if status.in_menu and (is_key or command.lower() in ("return", "space", "escape", "esc")):
        return f"menu {command or 'return'}"
    if status.awaiting_key and is_key:
        return command
    if not command:
        raise LanternError("Type a command first, such as “look” or “north”.")
    if is_chained(command):
        raise LanternError(f"“{command}” is several commands. Type one at a time.")
    if is_meta(command) and not re.fullmatch(_HARMLESS, verb := _verb(command)):
        instead = (words for verbs, words in _INSTEAD.items() if re.fullmatch(verbs, verb))
        raise LanternError(next(instead, f"“{command}” is not allowed here. {HELP}"))
    return command


def asks_for_help(command: str) -> bool:
    return bool(re.fullmatch(_STORYS_HELP, command.lower()))


def _verb(command: str) -> str:
    return str(re.findall(r"[#$]?\w+", command.lower())[0])


def problem(message: str) -> str:
    """An error from the server, less what only a program could act on."""
    sentences = re.split(r"(?<=\.) ", message)
    kept = [s for s in sentences if not re.search(r"\b(new_game|\w+_action|list_games)\b", s)]
    return " ".join(kept) or "The story cannot do that here."


def turned_off(lookahead: Lookahead) -> str:
    if lookahead not in _TURNED_OFF:
        return ""
    return (
        f"Look-ahead {lookahead} turns off {_TURNED_OFF[lookahead]}. "
        "For those, choose search and press New game."
    )


def how_to_go_on(summary: Summary | None, lookahead: Lookahead) -> str:
    """For a game played by hand, once no move is left to it."""
    if summary is None:
        return ""
    back = "Undo, Restore" if lookahead == "search" else "Restore"
    if summary.stop_reason == "out_of_moves":
        return f"This game has used its {summary.moves} moves. Press {back} or New game."
    if summary.stop_reason in ("won", "game_over"):
        return f"This game is over. Press {back} or New game."
    return ""
