"""What the react policy says to its model."""

from lantern.common.graded_files import agent_module
from lantern.policies.toolbox import Toolbox
from lantern.protocol import Lookahead

STUDY = """\
You are studying the game before playing it, so nothing that you do costs a move, and dying is \
harmless. A search has walked every exit and tried simple commands on everything; FINDINGS is what \
it saw. It cannot read or reason: that is your part. Pick an obstacle, work out from the texts and \
things what would get past it, and experiment. Give the room and what to carry, and leave the \
walking and fetching to the search. Send several commands or wordings at once. What works is kept \
and explored further. Do not count moves or retype what has worked: when the study ends, the \
shortest route to the most points is worked out and played. Keep clues with add_knowledge, since \
you will not remember this prompt."""
STUDY_QUESTION = """\
What do you try next? Reply like this:
THOUGHT: <your reasoning>
TOOL: experiment
ARGS: {"commands": ["<command>", "<command>"], "room": "<room>", "carrying": ["<thing>"]}"""
BUDGET = "You have about {calls} replies left."
SAME_EXPERIMENT = "You have just made that call, so it was not run. It will be if you insist."

QUESTION = """\
What do you do next? Reply like this:
THOUGHT: <your reasoning>
TOOL: play_action
ARGS: {"action": "<command>"}"""
STOP = ("\n[Score", "\nOBSERVATION", "\n[CURRENT LOCATION]", "\nThe game says")

CORRECTION = (
    "Your reply had no tool call that I could use. Write three lines: THOUGHT: <why>, "
    'TOOL: play_action, ARGS: {"action": "<command>"}'
)
STUDY_CORRECTION = (
    "Your reply had no tool call that I could use. Write the three lines shown below, with real "
    "commands in place of the <placeholders>."
)
NO_REHEARSING = "rehearse is not yours to call. Use the tools that are listed."
# These name other commands, and not the repeated one: a weak model copies the last that it reads.
REPEATED = "That repeats a recent call here, so it was not run. It will be if you insist."
FAILED = "That keeps failing here and nothing has changed, so it was not run."
NO_EFFECT = "Your last command seems to have done nothing."
INSTEAD = " Better, try something new, such as: {commands}."

LINGERING = "You have spent {turns} turns in this room. Move on, or call get_map."
NEWS = "If that reply holds a clue, keep it with add_knowledge."
STALE_GOAL = "Your goal has brought nothing for {moves} moves. Set another with [GOAL]."

SUMMARISER = """\
You keep a text adventure player's notes on one room. Merge the new actions into the summary so \
far. Say what worked, what failed, where exits lead and what is still to try. Use only the facts \
given. Reply with the summary alone, in at most 60 words."""


def system_prompt(lookahead: Lookahead, template: str = "", toolbox: Toolbox | None = None) -> str:
    """The same text all game: the prompt of `agent.py`, or another, with the tools on offer."""
    listing = (toolbox or Toolbox((), lookahead)).listing
    template = template or str(agent_module().SYSTEM_PROMPT)
    if "{tools}" not in template:
        template += "\n\nTools:\n{tools}"
    return template.replace("{tools}", listing)
