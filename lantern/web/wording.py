"""Messages in a visitor's words. The server's and the agent's are written for a model."""

import re

from lantern.agent.records import Summary
from lantern.common.game_commands import clean, is_chained, is_meta
from lantern.errors import LanternError
from lantern.protocol import Lookahead, Status

PAUSED = "Paused; type to carry on. Nothing is lost."
SERVER_LOST = "The game server stopped unexpectedly. The moves so far are kept."

_HELP = (
    "Type one thing to do at a time, such as “look”, “north”, “take lamp” or “inventory”. "
    "If you are stuck, press Hint or Valid actions."
)
_INSTEAD = {
    "save": "To save, press Save.",
    "restore|restor|load": "To go back to a save, press Restore.",
    "undo": "To take back a move, press Undo.",
    "restart|restar": "Restarting is not allowed within a game. Press New game.",
    "quit|q": "To leave, close the page. The game is kept under Restore.",
    "(un|no|tran)?script": "To keep the text, press Download transcript.",
    "hints?|clues?|walkth.*|solution|solve": "For a hint, press Hint.",
    "help|instru.*|info|about|menu": _HELP,
}
_TURNED_OFF = {
    "peek": "Hint, Undo and restoring a named save",
    "none": "Peek, Valid actions, Hint, Undo and restoring a named save",
}


def objection(command: str, status: Status) -> str:
    """Why a person's command is not played, if so. Like the agent, they get one a move."""
    if not command.strip():
        return "" if status.awaiting_key else "Type a command first, such as “look” or “north”."
    try:
        command = clean(command)
    except LanternError as error:
        if "too long" in str(error):
            return str(error).replace("Send", "Type")
        return "The story reads only Latin letters, digits and plain punctuation. Type it again."
    if status.awaiting_key and len(command) == 1:
        return ""
    if is_chained(command):
        return f"“{command}” is several commands. Type one at a time."
    if is_meta(command) and not (status.in_menu and command.lower().startswith("menu ")):
        verb = re.findall(r"\w+", command.lower())[0]
        instead = (words for verbs, words in _INSTEAD.items() if re.fullmatch(verbs, verb))
        return next(instead, f"“{command}” is not allowed here. {_HELP}")
    return ""


def problem(message: str) -> str:
    """An error from the server, less what only a program could act on."""
    if message.startswith(("The game server", "The server sent no")) and SERVER_LOST not in message:
        return SERVER_LOST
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


def how_to_go_on(summary: Summary) -> str:
    """For a game played by hand, once no move is left to it."""
    back = "Undo, Restore" if summary.lookahead == "search" else "Restore"
    if summary.stop_reason == "out_of_moves":
        return f"This game has used its {summary.moves} moves. Press {back} or New game."
    if summary.stop_reason in ("won", "game_over"):
        return f"This game is over. Press {back} or New game."
    return ""
