"""What the moves really played have shown, for a model that was not there for each of them."""

import re
from collections import Counter
from collections.abc import Iterable

from lantern.common.game_commands import OPPOSITE, normalise
from lantern.common.game_map import RoomMap
from lantern.common.text import shorten
from lantern.policies.briefing import bullets, clip
from lantern.policies.explorer.agenda import Ways
from lantern.protocol import Move, Status

MAX_DIGEST, MAX_ROOMS, MAX_OBSTACLES = 2400, 1400, 6
_STOCK_REFUSAL = re.compile(
    r"(?i)go that way|can(no|')t see any|know the word|not a verb|understand|understood"
    r"|recogni[sz]e|nothing|already|fixed in place|hardly portable|not something|no verb"
)
_DULL = re.compile(r"(?i)^(time passes|you see nothing|you find nothing|dropped)")


class Played:
    """Told of every move. It keeps a digest, each room's things, and the refusals still open."""

    def __init__(self, atlas: RoomMap, ways: Ways) -> None:
        self._atlas, self._ways = atlas, ways
        self._room, self._unread = atlas.here, list[Move]()
        self._things: dict[int | None, tuple[str, ...]] = {}
        self._refusals: dict[tuple[int | None, str], str] = {}
        self._carried: set[str] = set()

    def look(self, status: Status) -> None:
        self._things[status.loc_id] = status.visible_objects
        self._carried = set(re.findall(r"[a-z]+", " ".join(status.inventory).lower()))

    def record(self, move: Move, status: Status) -> None:
        command = normalise(move.action)
        was_refused = move.failed or (command in OPPOSITE and not move.moved)
        if was_refused and not _STOCK_REFUSAL.search(move.text[:80]):
            self._refusals[self._room, command] = shorten(move.text.partition("\n\n")[0], 160)
        elif not was_refused:
            self._refusals.pop((self._room, command), None)
        self._room = move.loc_id
        self._unread.append(move)
        self.look(status)

    def take_digest(self) -> str:
        """The moves since this was last called, if there were several."""
        moves, self._unread = self._unread, []
        if len(moves) < 2:
            return ""
        new_rooms = sum(move.new_room for move in moves)
        share = min(700, MAX_DIGEST * 2 // 3 // max(1, new_rooms))
        lines = [self._line(move, share) for move in moves[:-1] if _is_worth_telling(move)]
        kept: list[str] = []
        for line in sorted(lines, key=lambda line: "new room" not in line and "points" not in line):
            kept += [line] if len(line) + sum(map(len, kept)) <= MAX_DIGEST else []
        told = bullets(line for line in lines if line in kept)
        last = f'The last of these {len(moves)} moves was "{moves[-1].action}".'
        return f"{told}\n{last}".strip()

    def rooms(self) -> str:
        """The other rooms seen, the latest first, with what was left in each."""
        lines, names = list[str](), self._atlas.names()
        for room in reversed([room for room in names if room != self._room]):
            place, exits = self._atlas.places[room], self._ways.out_of(room)
            known = {*place.outcomes, *(way for way, to in exits.items() if to in names)}
            untried = [way for way in place.named_directions if way not in known]
            things = ", ".join(self._left_in(room))
            ways = f" (untried: {', '.join(untried)})" * bool(untried)
            lines.append(names[room] + f": {things}" * bool(things) + ways)
            if sum(map(len, lines)) > MAX_ROOMS:
                lines[-1] = f"and {len(names) - len(lines)} more: see get_map"
                break
        return bullets(lines)

    def obstacles(self) -> str:
        """Refusals written for the occasion and not yet overcome, with their rooms."""
        times, names = Counter(self._refusals.values()), self._atlas.names()
        lines = [
            f"{names.get(room or 0, 'In the dark')}: {command} -> {reply}"
            for (room, command), reply in self._refusals.items()
            if times[reply] < 3
        ]
        return bullets(lines[-MAX_OBSTACLES:])

    def _left_in(self, room: int | None) -> Iterable[str]:
        return [thing for thing in self._things.get(room, ()) if thing not in self._carried][-10:]

    def _line(self, move: Move, room_text: int) -> str:
        points = f" ({move.score_change:+} points)" if move.score_change else ""
        if move.new_room:
            left = ", ".join(self._left_in(move.loc_id))
            text = clip(" ".join(move.text.split()), room_text)
            return f"{move.action}{points} -> new room: {text}" + f" Left there: {left}." * bool(
                left
            )
        result = f"to {move.location}" if move.moved and not move.died else shorten(move.text, 160)
        return f"{move.action}{points} -> {result}"


def _is_worth_telling(move: Move) -> bool:
    is_stock = move.failed and _STOCK_REFUSAL.search(move.text[:80])
    return bool(move.score_change or move.moved or not (is_stock or _DULL.match(move.text)))
