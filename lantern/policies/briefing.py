"""Pieces of prompts that the policies share. Every piece has a bounded size."""

import re
from collections.abc import Iterable, Sequence

from lantern.agent.memory import RoomHistory, RoomMemory
from lantern.agent.policy import Turn
from lantern.agent.records import Decision
from lantern.common.game_commands import normalise
from lantern.common.game_map import RoomMap
from lantern.common.text import clip, shorten
from lantern.llm.advisor import Advisor
from lantern.llm.model import CHARACTERS_PER_TOKEN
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
ROOMS_TOKENS = 1000
LONGEST_REPLY = 6000
MENTIONED = "Mentioned, not tried"
_TITLE = re.compile(r"[A-Z][^.!?:]{1,40}")
FORGOTTEN = "(The earliest moves no longer fit here.)"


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


def latest_that_fit(texts: Sequence[str], tokens: int) -> list[str]:
    """The longest run of texts at the end of a list that fits in a budget of tokens."""
    room, start = tokens * CHARACTERS_PER_TOKEN, len(texts)
    while start and (room := room - len(texts[start - 1]) - 1) >= 0:
        start -= 1
    return list(texts[start:])


def story_so_far(memory: RoomMemory, tokens: int, recent: int = 1) -> str:
    """The opening and each earlier move, with every line of the story's text the first time.

    If that does not fit, the moves that brought no new text go first, and then the oldest. The
    `recent` moves are left out, to be shown elsewhere.
    """
    if not memory.attempts:
        return ""
    opening = clip(memory.opening, tokens * CHARACTERS_PER_TOKEN // 4)
    heard = {line.strip() for line in opening.split("\n")}
    entries: list[tuple[str, bool]] = []
    for attempt in memory.attempts[:-recent]:
        lines = [line.strip() for line in attempt.move.text.split("\n") if line.strip()]
        if new := [line for line in lines if line not in heard]:
            heard.update(new)
            entries.append(("\n".join([attempt.heading(), *new]), True))
        else:
            entries.append((attempt.numbered_line(100), False))
    tokens -= len(opening) // CHARACTERS_PER_TOKEN
    texts = [text for text, _ in entries]
    if latest_that_fit(texts, tokens) != texts:
        texts = [text for text, is_new in entries if is_new]
    kept = latest_that_fit(texts, tokens)
    return "\n".join([opening, *([] if kept == texts else [FORGOTTEN]), *kept]).strip()


def exits_taken(room: RoomHistory) -> str:
    """Where each command has led from a room. It need not lead there every time."""
    led: dict[str, dict[str, None]] = {}
    for past in (past for past in room.attempts if past.move.moved and not past.move.died):
        first, _, rest = past.move.text.partition("\n")
        is_passed = _TITLE.fullmatch(first) and first != past.move.location in rest.split("\n")
        to = f"{past.led_to} (through {first})" if is_passed else past.led_to
        led.setdefault(normalise(past.move.action), {})[to] = None
    return listing("Exits taken", (f"{way} led to {' or '.join(to)}" for way, to in led.items()))


def rooms(room_map: RoomMap, memory: RoomMemory, in_full: bool) -> str:
    """A line for each room seen. `in_full` adds its summary, and the end of its description."""
    names, lines = room_map.names(), []
    for room in room_map.as_map().rooms:
        history = memory.rooms.get(room.id) or RoomHistory(room.id, room.name)
        facts = [exits_taken(history), listing(MENTIONED, room.untried)]
        if in_full and room.id != room_map.here:
            things = [line for line in history.description.split("\n") if line][2:]
            facts += [shorten(" ".join(things), 200), history.summary]
        name = f"{names[room.id]} (you are here)" if room.id == room_map.here else names[room.id]
        lines.append(". ".join(filter(None, [name, *facts])))
    kept = latest_that_fit(lines, ROOMS_TOKENS * (2 if in_full else 1))
    more = [f"{len(lines) - len(kept)} earlier rooms: call get_map"] if kept != lines else []
    return bullets([*more, *kept]) if len(lines) > 1 else ""


def situation(turn: Turn) -> str:
    """The game's latest reply, and then the state that it left."""
    said = clip(turn.status.last_observation, LONGEST_REPLY)
    return f"The game says: {said}\n{state(turn, turn.status.location)}"


def state(turn: Turn, room: str) -> str:
    """The room, score, time, moves left and inventory, and what the latest reply left unsaid."""
    status = turn.status
    score = "unknown" if status.score is None else str(status.score)
    score += f" of {status.max_score}" if status.max_score else ""
    clock = f" Time: {status.clock}." if status.clock else ""
    lines = [
        f"Room: {shorten(room, 70)}. Score: {score}.{clock} Moves left: {turn.moves_left}.",
        clip(_not_in(status.last_observation, status.description), 3000),
        listing("Carrying", status.inventory, 1000) or "Carrying: nothing",
    ]
    return "\n".join(line for line in lines if line)


def _not_in(said: str, description: str) -> str:
    """The lines of a room's description that the latest reply does not hold."""
    heard = " ".join(said.split())
    return "\n".join(
        line for line in description.split("\n") if " ".join(line.split()) not in heard
    )


def untried_exits(status: Status) -> str:
    """The untried ways out that the story has mentioned, and then the other untried directions."""
    others = [way for way in status.untried_directions if way not in status.untried_exits]
    lists = [
        listing("Directions that the text mentions, not yet tried", status.untried_exits),
        listing("Other directions not yet tried", others),
    ]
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
