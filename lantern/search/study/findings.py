"""What the search knows, cut to a size that fits in a prompt."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from lantern.common.game_commands import DIRECTION_WORDS, DIRECTIONS
from lantern.common.text import clip
from lantern.engine import replies
from lantern.search.context import SearchContext
from lantern.search.simulation.positions import is_question
from lantern.search.state.knowledge import STOCK, Knowledge
from lantern.search.state.progress import SearchProgress
from lantern.search.study.names import Names
from lantern.search.study.obstacles import READING, Obstacles, is_beside_the_point, one_line
from lantern.study_protocol import Obstacle, Remark, RoomFindings, StudyFindings

T = TypeVar("T")

# In characters.
_ROOMS, _WAYS, _SCORED, _DESCRIPTION, _REMARKS = 3200, 900, 500, 1500, 2200
_OBSTACLES = {"refusal": 1500, "person": 300, "text": 1700, "unused thing": 300}
_CURT, _TELLING = 45, (*DIRECTIONS, "open", "take", "read", "examine")
"""A reply shorter than this is shown only if the command worked, or is one of these."""
_MOST_SCENERY, _MOST_THINGS, _MOST_REFUSED_WAYS = 12, 12, 3


class Digest:
    """An overview of the game, or one room in full."""

    def __init__(self, context: SearchContext, known: Knowledge, progress: SearchProgress) -> None:
        self._context, self._known, self._progress = context, known, progress
        self.names = Names(context.sandbox.story, known)
        self._left_out: list[str] = []

    def overview(self, best_score: int) -> StudyFindings:
        finder = Obstacles(self._context, self._known, self.names)
        obstacles: list[Obstacle] = []
        for kind in (finder.refusals(), finder.people(), finder.texts(), finder.unused_things()):
            if kind:
                limit, what = _OBSTACLES[kind[0].kind], f"{kind[0].kind}s"
                obstacles += self._within(kind, limit, what, lambda o: len(o.room + o.text))
        rooms = self._rooms({obstacle.room for obstacle in obstacles})
        scored = self._within(self.scored().values(), _SCORED, "ways to score", len)
        advice = " Give a room to see all of it." * bool(self._left_out)
        return StudyFindings(
            rooms=rooms,
            best_score=best_score,
            scored=tuple(scored),
            obstacles=tuple(obstacles),
            left_out=f"{', '.join(self._left_out)}.{advice}".removeprefix("."),
        )

    def room(self, place: int, best_score: int) -> StudyFindings:
        known = self._known
        homes = [place, *(-obj for obj, seen in known.sightings.items() if seen.place == place)]
        remarks: dict[str, tuple[int, Remark]] = {}
        for said in (remark for home in homes for remark in known.replies.row(home).values()):
            is_reading = said.command.startswith(READING)
            drawn_by, length = len(known.heard.row(said.signature)), len(said.text.strip())
            is_stock = drawn_by >= (STOCK if is_reading else 2) and length < 120
            is_stock |= length < _CURT and not (said.worked or said.command.startswith(_TELLING))
            if not (is_stock or is_beside_the_point(known, said.command, said.text)):
                text = "(fatal) " * said.fatal + one_line(said.text, 700 if is_reading else 250)
                rank = 0 if is_reading else 1 if said.command in DIRECTION_WORDS else 2
                rank += drawn_by + (len(text) < 50)
                remark = Remark(command=said.command, reply=text, worked=said.worked)
                remarks.setdefault(text[:60], (rank, remark))
        ranked = [remark for _, remark in sorted(remarks.values(), key=lambda pair: pair[0])]
        ways = sorted(
            (r for r in ranked if r.command in DIRECTION_WORDS), key=lambda r: -len(r.reply)
        )
        ranked = [remark for remark in ranked if remark not in ways[_MOST_REFUSED_WAYS:]]
        look = clip(replies.readable(known.lit[place]), _DESCRIPTION)
        shown = self._within(ranked, _REMARKS, "replies", lambda r: len(r.command + r.reply))
        room = RoomFindings(
            name=self.names.room(place),
            things=self._things(place, _MOST_SCENERY, with_causes=True),
            ways=self._ways(place),
            description=look,
            remarks=tuple(shown),
        )
        left_out = "".join(f"{what}." for what in self._left_out)
        return StudyFindings(rooms=(room,), best_score=best_score, left_out=left_out)

    def scored(self) -> dict[object, str]:
        """For each reward, the command that brought it, the latest found first."""
        trails = reversed(self._progress.trails.items())
        return {
            reward: f"{trail[-1].command} ({self.names.room(trail[-1].place)}) {reward[0]:+}"
            for reward, trail in trails
            if reward[0] and trail
        }

    def _rooms(self, wanted: set[str]) -> tuple[RoomFindings, ...]:
        """Rooms with obstacles, and the latest found, keep their places. Ways come second."""
        places, names = list(self._known.lit), self.names
        scenery = 4 if len(places) < 30 else 0
        things = {place: _some(self._things(place, scenery)) for place in places}
        ranked = sorted(places, key=lambda p: (names.room(p) in wanted, bool(things[p])))[::-1]
        kept = self._within(
            ranked, _ROOMS, "rooms", lambda p: len(", ".join([names.room(p), *things[p]])) + 3
        )
        ways = {place: self._ways(place) for place in kept}
        room_to_spare = _ROOMS - sum(len(", ".join([names.room(p), *things[p]])) for p in kept)
        limit = _WAYS + room_to_spare // 3
        mapped = self._within(kept, limit, "rooms' ways", lambda p: len(str(ways[p])) * 3 // 4)
        return tuple(
            RoomFindings(name=names.room(p), things=things[p], ways=ways[p] if p in mapped else {})
            for p in places
            if p in kept
        )

    def _things(self, place: int, most_scenery: int, with_causes: bool = False) -> tuple[str, ...]:
        """What can be carried comes first."""
        known, names = self._known, self.names
        here = {obj: at for obj, at in known.sightings.items() if at.place == place}
        seen = [
            obj for obj, at in here.items() if not (at.at_start or known.is_backdrop(at.phrase))
        ]
        objects = [
            names.thing(obj)
            + f" (after: {here[obj].after})" * bool(with_causes and here[obj].after)
            for obj in sorted(seen, key=lambda obj: obj not in known.carried)
        ]
        named = set(" ".join(objects).lower().split())
        scenery = [w for w in known.scenery.row(place) if not (w in named or known.is_backdrop(w))]
        return tuple(dict.fromkeys([*objects, *scenery[:most_scenery]]))

    def _ways(self, place: int) -> dict[str, str]:
        by_room: dict[int, str] = {}
        for to, command in sorted(self._known.ways.row(place), key=lambda way: len(way[1]) > 9):
            if to != place and not is_question(to):
                by_room.setdefault(to, command)
        return {command: self.names.room(to) for to, command in by_room.items()}

    def _within(
        self, items: Iterable[T], limit: int, what: str, size: Callable[[T], int]
    ) -> list[T]:
        """As many items as fit. How many did not is noted."""
        kept, dropped = [], 0
        for item in items:
            limit -= size(item)
            if limit < 0:
                dropped += 1
            else:
                kept.append(item)
        self._left_out += [f"{dropped} {what}"] if dropped else []
        return kept


def _some(things: tuple[str, ...]) -> tuple[str, ...]:
    more = len(things) - _MOST_THINGS
    return things if more < 2 else (*things[:_MOST_THINGS], f"and {more} more")
