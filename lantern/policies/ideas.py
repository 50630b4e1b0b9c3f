"""Asking the model what to try where searching has not helped."""

from collections.abc import Iterable

from lantern.agent.policy import Turn
from lantern.common.game_commands import clean, is_fair, split_idea
from lantern.common.text import shorten
from lantern.errors import LanternError
from lantern.llm.advisor import Advisor
from lantern.llm.model import ModelUnavailable, Prompt
from lantern.llm.parsing import parse_list
from lantern.policies.briefing import PARSER_GAMES, bullets, section, situation

MAX_IDEAS = 8
MAX_COMMANDS = 5
MAX_CLUES = 12

SYSTEM = f"""\
{PARSER_GAMES}

The obvious commands have been tried. Suggest up to {MAX_IDEAS} that take some thought: the answer \
to a riddle, a magic word, an unusual verb, a clever use for something carried. Write one idea a \
line and nothing else. If an idea takes several commands, put ";" between them."""


async def ask_for_ideas(advisor: Advisor, turn: Turn, clues: Iterable[str]) -> list[str]:
    """Ideas that are fair to play, each one command or several joined by ";"."""
    recent = [shorten(clue, 300) for clue in clues][-MAX_CLUES:]
    user = section("CLUES", bullets(recent)) + section("CURRENT LOCATION", situation(turn))
    try:
        reply = await advisor.ask("ideas", Prompt(system=SYSTEM, user=f"{user}Your ideas:"))
    except ModelUnavailable:
        return []
    ideas = [idea for idea in parse_list(reply)[:MAX_IDEAS] if is_playable(idea)]
    if not ideas:
        advisor.count_unusable()
    return ideas


def is_playable(idea: str) -> bool:
    """Whether every command of an idea is one that the loop would let through."""
    try:
        commands = [clean(command) for command in split_idea(idea)]
    except LanternError:
        return False
    return 0 < len(commands) <= MAX_COMMANDS and all(map(is_fair, commands))
