"""The memory of rooms in words, for a model that was not there for each move."""

import re
from collections import Counter
from collections.abc import Sequence

from lantern.agent.memory import PastMove, RoomMemory
from lantern.common import replies
from lantern.common.game_commands import OPPOSITE, normalise
from lantern.common.game_map import RoomMap
from lantern.common.text import clip, shorten
from lantern.policies.briefing import bullets
from lantern.protocol import Move

MAX_DIGEST, MAX_ROOMS, MAX_OBSTACLES = 2400, 1400, 6


def digest(attempts: Sequence[PastMove], memory: RoomMemory) -> str:
    """What these moves showed, if there were several."""
    moves = [attempt.move for attempt in attempts]
    if len(moves) < 2:
        return ""
    new_rooms = sum(move.new_room for move in moves)
    share = min(700, MAX_DIGEST * 2 // 3 // max(1, new_rooms))
    lines = [_line(move, share, memory) for move in moves[:-1] if _is_worth_telling(move)]
    kept: list[str] = []
    for line in sorted(lines, key=lambda line: "new room" not in line and "points" not in line):
        kept += [line] if len(line) + sum(map(len, kept)) <= MAX_DIGEST else []
    told = bullets(line for line in lines if line in kept)
    return f'{told}\nThe last of these {len(moves)} moves was "{moves[-1].action}".'.strip()


def rooms(room_map: RoomMap, memory: RoomMemory) -> str:
    """The other rooms seen, the latest first, with what was left in each."""
    lines, names = list[str](), room_map.names()
    for room in reversed([room for room in names if room != room_map.here]):
        place, exits = room_map.places[room], memory.ways.out_of(room)
        known = {*place.outcomes, *(way for way, to in exits.items() if to in names)}
        untried = [way for way in place.named_directions if way not in known]
        things = _left_in(room, memory)
        ways = f" (untried: {', '.join(untried)})" * bool(untried)
        lines.append(names[room] + f": {things}" * bool(things) + ways)
        if sum(map(len, lines)) > MAX_ROOMS:
            lines[-1] = f"and {len(names) - len(lines)} more: see get_map"
            break
    return bullets(lines)


def obstacles(room_map: RoomMap, memory: RoomMemory) -> str:
    """Refusals written for the occasion and not yet overcome, with their rooms."""
    refusals: dict[tuple[int | None, str], str] = {}
    for attempt in memory.attempts:
        move, command = attempt.move, normalise(attempt.move.action)
        if not (move.failed or (command in OPPOSITE and not move.moved)):
            refusals.pop((attempt.room.id, command), None)
        elif not replies.is_stock_refusal(move.text):
            refusals[attempt.room.id, command] = shorten(move.text.partition("\n\n")[0], 160)
    times, names = Counter(refusals.values()), room_map.names()
    lines = [
        f"{names.get(room or 0, 'In the dark')}: {command} -> {reply}"
        for (room, command), reply in refusals.items()
        if times[reply] < 3
    ]
    return bullets(lines[-MAX_OBSTACLES:])


def _left_in(room: int | None, memory: RoomMemory) -> str:
    carried = re.findall(r"[a-z]+", " ".join(memory.carried).lower())
    things = memory.rooms[room].things if room in memory.rooms else ()
    return ", ".join([thing for thing in things if thing not in carried][-10:])


def _line(move: Move, room_text: int, memory: RoomMemory) -> str:
    start = move.action + f" ({move.score_change:+} points)" * bool(move.score_change)
    if move.new_room:
        left, text = _left_in(move.loc_id, memory), clip(" ".join(move.text.split()), room_text)
        return f"{start} -> new room: {text}" + f" Left there: {left}." * bool(left)
    result = f"to {move.location}" if move.moved and not move.died else shorten(move.text, 160)
    return f"{start} -> {result}"


def _is_worth_telling(move: Move) -> bool:
    is_stock = move.failed and replies.is_stock_refusal(move.text)
    return bool(move.score_change or move.moved or not (is_stock or replies.is_dull(move.text)))
