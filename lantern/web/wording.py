"""Messages in a visitor's words. The server's and the agent's are written for a model."""

import re

from lantern.agent.records import Summary
from lantern.common.game_commands import clean, is_chained, is_menu_choice, is_meta
from lantern.errors import LanternError
from lantern.protocol import Lookahead, Move, Status
from lantern.server.records import Refusal, RefusalKind

PLAYING = "The agent is playing"
STUDYING = "The model is trying its ideas in a copy of the game, which spends no move"
PAUSED = "Paused; type to carry on. Nothing is lost."
NO_GAME = "There is no game yet. Press New game, or Restore."
GONE = "That game is no longer open: the app was restarted, or it was left for too long."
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
LOOKAHEADS = {
    "search": "could be tried out in a copy of the game first, many moves deep",
    "peek": "could be tried out in a copy of the game first, one move deep",
    "none": "were played without trying them out first",
}

_REFUSALS: dict[RefusalKind, str] = {
    "game_over": "This game is over. Press Restore or New game.",
    "lookahead": "That needs Look-ahead “search”. Choose it under More options, then New game.",
    "nothing_to_undo": "No move has been played, so there is nothing to take back.",
    "no_save": "That save is gone or damaged. Press Restore to see the others.",
    "no_story": "The app no longer has the story file that this game was saved from. "
    "Upload it again under More options, then press Restore.",
    "full": "Sorry, too many people are playing just now. Please try again in a minute or two.",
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


def problem(error: LanternError) -> str:
    """The error's own message, unless that is written for an MCP client."""
    return _REFUSALS.get(error.kind, str(error)) if isinstance(error, Refusal) else str(error)


def command_for(typed: str, position: Status | Move) -> str:
    """The command to play for what a person typed. Like the agent, they get one command a move."""
    command = clean(typed)
    is_key = len(command) <= 1 or command.isdigit()
    if position.in_menu and (is_key or command.lower() in ("return", "space", "escape", "esc")):
        return f"menu {command or 'return'}"
    if (position.awaiting_key and is_key) or (position.in_menu and is_menu_choice(command)):
        return command
    if not command:
        raise LanternError("Type a command first, such as “look” or “north”.")
    if is_chained(command):
        raise LanternError(f"“{command}” is several commands. Type one at a time.")
    if is_meta(command):
        verb = re.findall(r"[#$]?\w+", command.lower())[0]
        if not re.fullmatch(_HARMLESS, verb):
            instead = (words for verbs, words in _INSTEAD.items() if re.fullmatch(verbs, verb))
            raise LanternError(next(instead, f"“{command}” is not allowed here. {HELP}"))
    return command


def asks_for_help(command: str) -> bool:
    return bool(re.fullmatch(_STORYS_HELP, command.lower()))


def turned_off(lookahead: Lookahead) -> str:
    if lookahead not in _TURNED_OFF:
        return ""
    return f"{_TURNED_OFF[lookahead]} are off in this game. See More options."


def how_to_go_on(summary: Summary | None, lookahead: Lookahead) -> str:
    """What a person can do once their game has ended or used its moves."""
    back = "Undo, Restore" if lookahead == "search" else "Restore"
    if summary and summary.stop_reason == "out_of_moves":
        return f"This game has used its {summary.moves} moves. Press {back} or New game."
    if summary and summary.stop_reason in ("won", "game_over"):
        return f"This game is over. Press {back} or New game."
    return ""
