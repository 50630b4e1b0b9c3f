"""Prompt text that the model policies share. Every piece has a bounded size."""

from collections.abc import Iterable

from lantern.agent.policy import Turn
from lantern.agent.records import Decision
from lantern.common.game_commands import directions_in, normalise
from lantern.common.text import clip, shorten
from lantern.llm.advisor import Advisor
from lantern.protocol import Status

PARSER_GAMES = """\
You are playing a text adventure. Score as many points as you can in the moves you have, and \
see as many rooms as you can. Every command costs one move.

The game understands short commands, one at a time:
- north, south, east, west, northeast, northwest, southeast, southwest, up, down, in, out
- take X, take all, drop X, open X, examine X, read X, search X, move X, look under X, push X, \
pull X, climb X, enter X, wear X, turn on X
- put X in Y, unlock X with Y, attack X with Y, give X to Y, ask X about Y
X and Y must be things that the game has named. Whatever is in the room is within \
reach, and you travel only by direction. Vague commands such as "look for objects", "explore" \
or "use X" never work.

Sound habits: take what you can carry. Open what is closed. Examine what stands out. Try every \
exit. Get a light before you go into the dark. A command that failed will fail again until \
something changes."""

FIRST_GOAL = "Explore, collect useful things and score points."
MAX_GOAL = 200


def section(title: str, *lines: str) -> str:
    """A titled block of a prompt, or nothing if it has no lines."""
    body = "\n".join(line for line in lines if line)
    return f"[{title}]\n{body}\n\n" if body else ""


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def listing(label: str, items: Iterable[str], limit: int = 400) -> str:
    """`label: a, b, c`, or nothing if there are no items."""
    text = ", ".join(items)
    return f"{label}: {shorten(text, limit)}" if text else ""


def situation(turn: Turn) -> str:
    """Room, inventory, score, moves left and the latest observation."""
    status = turn.status
    score = "unknown" if status.score is None else status.score
    said, description = _without_prompt(status.last_observation, status), status.description
    lines = [
        f"Since your last turn:\n{turn.digest}\n" if turn.digest else "",
        f"Room: {shorten(status.location, 60)}. Score: {score}. Moves left: {turn.moves_left}.",
        listing("Carrying", status.inventory) or "Carrying: nothing",
        clip(_not_in(said, _without_prompt(description, status)), 1200),
        f"The game says: {clip(said, 1600)}",
        f"Open obstacles:\n{turn.obstacles}" if turn.obstacles else "",
    ]
    return "\n".join(line for line in lines if line)


def _not_in(said: str, description: str) -> str:
    """The lines of a room's description that the latest reply does not hold."""
    heard = " ".join(said.split())
    return "\n".join(
        line for line in description.split("\n") if " ".join(line.split()) not in heard
    )


def _without_prompt(text: str, status: Status) -> str:
    """A short last line that ends both a reply and the room's description is the story's prompt."""
    last = status.description.rpartition("\n")[2].strip()
    is_prompt = len(last) < 30 and last.endswith(("?", ">", ":"))
    is_prompt &= status.last_observation.rstrip().endswith(last)
    return text.rstrip().removesuffix(last).rstrip() if is_prompt else text


def untried_exits(status: Status) -> str:
    """The untried directions, first those that the room's text names. It may name none or few."""
    named = [d for d in directions_in(status.description) if d in status.untried_directions]
    others = [d for d in status.untried_directions if d not in named]
    lists = listing("Untried exits", named), listing("Directions not tried here", others)
    return ". ".join(filter(None, lists))


def untried_interactions(status: Status) -> list[str]:
    """Commands that the server has seen work here, and that have not been played here."""
    return [c for c in status.suggested_interactions if normalise(c) not in status.outcomes_here]


def hints(turn: Turn, *own: str) -> str:
    """The hints section: the policy's own, then those of the policies around it."""
    given = [shorten(hint, 500) for hint in turn.hints[-5:]]
    return section("HINTS", bullets(hint for hint in [*own, *given] if hint))


def unusable(advisor: Advisor, correction: str, thought: str = "") -> Decision:
    """Count a reply that holds no decision, and answer it with a correction."""
    advisor.count_unusable()
    no_reply = bool(advisor.last_reply.refusal)
    return Decision(
        thought=shorten(thought, 600),
        tool="",
        by="model",
        refusal="The model's server gave no reply to the last prompt." if no_reply else correction,
        refusal_kind="no_reply" if no_reply else "unusable_reply",
    )
