"""Fair play: one command a move, no second chances, no commands to the program, no farming."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain

from lantern.agent.memory import PastMove
from lantern.agent.policy import Context
from lantern.agent.records import Decision
from lantern.common.game_commands import (
    DIRECTIONS,
    clean,
    is_chained,
    is_fair,
    is_surely_obscene,
    normalise,
)
from lantern.common.repeats import is_reworded, repeated_points
from lantern.errors import LanternError
from lantern.protocol import Effect, Move, Status

NOT_FOR_AGENTS = frozenset({"new_game", "list_games", "save_game", "restore_game", "undo", "hint"})
"""The tools that are there for people. A scored run is one unbroken game, played unaided."""

NOT_FOR_POLICIES = frozenset({"begin_practice", "end_practice"})
"""The agent opens and closes the practice copy, so that it knows which moves are real."""

_ANYTHING = frozenset({"all", "everything", "it", "them"})
_TYPISTS = ("model", "player")
"""Their empty command is a slip. Anyone else's has been seen to work, as at "Press RETURN"."""


def vet(decision: Decision, status: Status) -> Decision:
    """The decision as it is, or with a refusal that says what to do instead."""
    refusal = decision.refusal or _objection(decision, status)
    return decision.model_copy(update={"refusal": refusal})


async def objection_to(decision: Decision, status: Status, context: Context) -> str:
    """Why a decision is not to be carried out, if there is a reason. A route is checked already."""
    decision = vet(decision, status)
    is_on_route = decision.by == "rehearsal" or "rehearsed" in decision.details
    action = None if is_on_route else decision.action
    if action and await pays_again(action, status, context):
        return f'"{action}" has already scored here, and a reward is taken once. Do something else.'
    return decision.refusal


async def fair(effects: Iterable[Effect], status: Status, context: Context) -> list[Effect]:
    """Those of the valid actions that would take no reward again."""
    return [effect for effect in effects if not await pays_again(effect.action, status, context)]


async def pays_again(action: str, status: Status, context: Context) -> bool:
    """Whether a move would take a reward that has been taken, and not lost since.

    With no peek to tell, a command that has scored is not played again in that room, in any
    wording, unless it now means another thing. Walking and waiting may pay twice.
    """
    attempts = context.memory.attempts
    action = _with_noun(action, attempts) if status.lookahead == "none" else action
    verb, _, things = _spelling(action, attempts).partition(" ")
    losses = [n for n, attempt in enumerate(attempts) if attempt.move.score_change < 0]
    paid = [a for a in attempts[max(losses, default=0) :] if a.move.score_change > 0]
    is_vague = not _ANYTHING.isdisjoint(things.split())
    can_peek = status.lookahead != "none"
    alike, others = [], []
    for attempt in paid:
        its_verb, _, its_things = _spelling(attempt.move.action, attempts).partition(" ")
        is_same = its_things == things and (its_verb == verb or bool(can_peek and things))
        is_same |= is_reworded(action, attempt.move)
        is_other = _meant(its_things, attempt.carried) != _meant(its_things, status.inventory)
        if is_same and (not is_other or (is_vague and can_peek)):
            alike.append(attempt)
        elif things and its_things and not is_other and attempt.room is context.memory.here:
            others.append(attempt)
    if can_peek:
        return bool(alike or others) and await _peek_repeats(action, alike, others, context)
    here = [attempt for attempt in alike if attempt.room is context.memory.here]
    is_needed_again = verb in (*DIRECTIONS, "wait") or any(attempt.move.moved for attempt in here)
    return len(here) > is_needed_again


async def _peek_repeats(
    action: str, alike: list[PastMove], others: list[PastMove], context: Context
) -> bool:
    """Other words name the same reward if they earn what the old words would earn again."""
    played = [attempt.move for attempt in context.memory.attempts]

    def repeats(move: Move | None, attempt: PastMove) -> bool:
        as_before = [move.model_copy(update={"action": attempt.move.action})] if move else []
        return repeated_points([*played, *as_before]) > repeated_points(played)

    move = await context.tools.try_peek(action)
    for attempt in others:
        old = attempt.move.action
        if repeats(move, attempt) and repeats(await context.tools.try_peek(old), attempt):
            return True
    return any(repeats(move, attempt) for attempt in alike)


def _spelling(action: str, attempts: list[PastMove]) -> str:
    """The command, or the one that `again` stands for."""
    commands = map(normalise, chain([action], (a.move.action for a in reversed(attempts))))
    command = next((c for c in commands if c not in ("again", "g")), "")
    return re.sub(r"^get (?!(up|out|off|in|on)\b)", "take ", command)


def _with_noun(action: str, attempts: list[PastMove]) -> str:
    """The command, with the last word of the latest one that had a noun in place of `it`."""
    earlier = (normalise(attempt.move.action).split()[1:] for attempt in reversed(attempts))
    noun = next((words[-1] for words in earlier if words and words[-1] != "it"), "it")
    return " ".join(noun if word == "it" else word for word in normalise(action).split())


def _meant(things: str, inventory: tuple[str, ...]) -> Counter[str]:
    """The carried things that these words of a command may mean."""
    words, items = things.split(), (item.partition(" (")[0].lower() for item in inventory)
    names = [word for word in words if len(word) > 2]
    is_vague = not _ANYTHING.isdisjoint(words)
    return Counter(item for item in items if is_vague or any(name in item for name in names))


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
