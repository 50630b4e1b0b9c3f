"""What the react policy says to its model."""

from lantern.common.graded_files import agent_module
from lantern.protocol import Lookahead

_TOOLS = """\
- play_action {{"action": "<command>"}}: play one command
{lookahead}\
- get_map {{}}: rooms and exits so far
- inventory {{}}: what you carry
- memory {{}}: your recent moves
- add_knowledge {{"fact": "<text>"}}: keep a clue for the rest of the game"""

_LOOKAHEAD_TOOLS = """\
- valid_actions {}: list commands that work here
- peek_action {"action": "<command>"}: see what a game command would do, without doing it
"""

QUESTION = "What do you do next? Reply with THOUGHT, TOOL and ARGS."
STOP = ("\n[Score", "\nOBSERVATION", "\n[CURRENT LOCATION]", "\nThe game says")

CORRECTION = (
    "Your reply had no tool call that I could use. Write three lines: THOUGHT: <why>, "
    'TOOL: play_action, ARGS: {"action": "<command>"}'
)
NO_REHEARSING = "rehearse is not yours to call. Any rehearsed route is in your hints."
# These name other commands, and not the repeated one: a weak model copies the last that it reads.
REPEATED = "That repeats a recent call here, so it was not run. It will be if you insist."
FAILED = "That keeps failing here and nothing has changed, so it was not run."
NO_EFFECT = "Your last command seems to have done nothing."
INSTEAD = " Better, try something new, such as: {commands}."

LINGERING = "You have spent {turns} turns in this room. Move on, or call get_map."
NEWS = "That result was new. If it holds a clue, keep it with add_knowledge."
STALE_GOAL = "Your goal has brought nothing for {moves} moves. Set another with [GOAL]."

SUMMARISER = """\
You keep a text adventure player's notes on one room. Merge the new actions into the summary so \
far. Say what worked, what failed, where exits lead and what is still to try. Use only the facts \
given. Reply with the summary alone, in at most 60 words."""


def system_prompt(lookahead: Lookahead, template: str = "") -> str:
    """The same text all game, offering only the tools that the server allows."""
    tools = "" if lookahead == "none" else _LOOKAHEAD_TOOLS
    listed = _TOOLS.format(lookahead=tools)
    return (template or str(agent_module().SYSTEM_PROMPT)).replace("{tools}", listed)
