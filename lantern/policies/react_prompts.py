"""The hints, warnings and corrections of the react policy. Its prompts are in `agent.py`."""

BUDGET = "You have about {calls} replies left."
SAME_EXPERIMENT = "You have just made that call, so it was not run. It will be if you insist."

CORRECTION = (
    "Your reply had no tool call that I could use. Write three lines: THOUGHT: <why>, "
    'TOOL: play_action, ARGS: {"action": "<command>"}'
)
STUDY_CORRECTION = (
    "Your reply had no tool call that I could use. Write the three lines shown below, with real "
    "commands in place of the <placeholders>."
)
WITHHELD = "{tool} is not yours to call. Use the tools that are listed."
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
