"""Putting what the search knows into names and the story's own words."""

import re
from collections import Counter
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

from lantern.common.names import find_named, spelling, unknown_name
from lantern.common.study_wording import room_in_full
from lantern.common.text import clip, count, numbered, shorten
from lantern.engine import replies
from lantern.search.effects import is_library_reply
from lantern.search.knowledge import Idea, IdeaTry
from lantern.search.knowledge import Remark as Heard
from lantern.search.simulation.positions import Line, room_of
from lantern.study_protocol import VERDICTS, IdeaResult, Remark, RoomFindings, StudyFindings

if TYPE_CHECKING:
    from lantern.search.search import Search

_SEAT = re.compile(r", (on|in) the .*")
# The most characters for each of these:
_PAGE, _SMALLEST_PAGE, _MAP_LINE = 12_500, 6000, 45
_ROOM, _WHOLE_ROOM, _REPLY = 1500, 9000, 1500
_MOST_JOKES = 3
_BACKGROUND = 3
"""A sentence that has followed this many different replies is not part of any of them."""
_DIAGRAM = re.compile(r"(?m)(^[^A-Za-z\n]{5,}\n){2}")
_AFTER_THE_END = re.compile(r"(\*\*+ [^*]+ \*\*+) .*(?i:restart).*")
_READING = ("examine", "read", "look", "search", "listen", "consult")
_PLAIN_VERBS = ("take", "open", "unlock", "enter", "push", "pull", "talk", "climb", "move")


class Reporter:
    """Rooms that share a title are numbered in the order of their discovery."""

    def __init__(self, search: "Search") -> None:
        self._search, self._known, self._story = search, search.known, search.game.emulator.story
        lit = {room: self._title(room) for room, look in self._known.rooms.items() if look}
        self.rooms = dict(zip(lit, numbered(lit.values()), strict=True))
        dark = [room for room in self._known.rooms if room not in lit]
        self.rooms |= zip(dark, numbered([*map(self._unseen_title, dark)]), strict=True)

    # Names

    def room(self, place: int) -> str:
        return self.rooms.get(room_of(place), "a place with no name")

    def find_room(self, name: str, aliases: dict[str, int]) -> int:
        """`aliases` has the other titles that the story has shown for rooms."""
        name = _SEAT.sub("", name)
        if spelling(name) in aliases and spelling(name) not in map(spelling, self.rooms.values()):
            return aliases[spelling(name)]
        return find_named(name, self.rooms, "room")

    def thing(self, obj: int) -> str:
        """A thing that can be carried, with the room where it was first got."""
        line = self._known.discoveries.get(("thing", obj))
        phrase = self._known.carried.get(obj) or self._story.name(obj)
        return f"{phrase} ({self.room(line[-1].place)})" if line else phrase

    def find_thing(self, name: str) -> list[int]:
        """The objects that every word of a name fits. Those that have been carried come first."""
        known, story = self._known, self._story
        seen = {obj: word for row in known.sightings.values() for word, obj in row.items() if obj}
        wanted, fitting = {*map(story.key, spelling(name.partition(" (")[0]).split())}, []
        for obj, phrase in (seen | known.carried).items():
            own = {*map(story.key, f"{story.name(obj)} {phrase}".lower().split())}
            if wanted and wanted <= own.union(story.synonyms.get(obj, ())):
                fitting.append(obj)
        if not fitting:
            raise unknown_name(name, (seen | known.carried).values(), "thing")
        return sorted(fitting, key=lambda obj: obj not in known.carried)

    def reward(self, line: Line) -> str:
        last = line[-1]
        return f"{self.room(last.place)}: {last.command or '(press RETURN)'} ({last.gain:+})"

    # The overview

    def findings(self, route: Line, room: int | None, showings: Counter[int]) -> StudyFindings:
        """The rooms shown in full are those shown least, as `showings` counts. Among those, the
        ones that can be reached from the route's end and have most left unexplained come first.
        """
        search, known = self._search, self._known
        rooms = {place: self._on_the_map(place) for place in self.rooms if room in (None, place)}
        found = StudyFindings(
            rooms=(),
            best_score=search.score_of(route),
            max_score=search.game.reader.max_score,
            moves=search.request.moves,
            route_moves=len(route),
            route=() if room else self.deeds(route),
            route_end=self.room(route[-1].to) if route else "",
            off_route=() if room else self.left_out(route)[:8],
            portable=()
            if room
            else tuple(
                dict.fromkeys(self.thing(obj) for obj, name in known.carried.items() if name)
            ),
        )
        space = max(_SMALLEST_PAGE, _PAGE - len(found.model_dump_json()) - _MAP_LINE * len(rooms))
        heard: dict[int, list[Heard]] = {place: [] for place in rooms}
        for remark in self._remarks():
            heard.get(remark.room, []).append(remark)
        ahead = self._reachable_from(room_of(route[-1].to) if route else 0)

        def promise(place: int) -> float:
            unexplained = sum((2, 3, 1, 0.3)[_rank(it)] for it in heard[place] if not it.worked)
            return float(
                (3 + unexplained) ** 0.3 * (3 if place in ahead else 1) / 4 ** showings[place]
            )

        shown = {}
        for place in sorted(rooms, key=promise, reverse=True):
            if space > 0:
                shown[place] = self._in_full(
                    place, rooms[place], heard[place], _WHOLE_ROOM if room else _ROOM
                )
                space -= len(room_in_full(shown[place]))
        showings.update(shown.keys())
        return found.model_copy(update={"rooms": tuple((rooms | shown).values())})

    def _reachable_from(self, room: int) -> list[int]:
        rooms = [room]
        for here in rooms:
            rooms += [
                to
                for to in dict.fromkeys(self._known.ways.get(here, {}).values())
                if to not in rooms
            ]
        return rooms

    def deeds(self, line: Line) -> tuple[str, ...]:
        """What a line does, room by room, less its walking: `Hall: say echo (+10), take gem`."""
        steps = [step for step in line if not (step.is_walk and " " not in step.command)]
        stays = []
        for room, stay in groupby(steps, key=lambda step: room_of(step.place)):
            said = (
                (it.command or "(press RETURN)") + (f" ({it.gain:+})" if it.gain else "")
                for it in stay
            )
            runs = [(command, len([*run])) for command, run in groupby(said)]
            done = (f"{command} {times} times" if times > 1 else command for command, times in runs)
            stays.append((f"{self.room(room)}: " if room else "") + ", ".join(done))
        return tuple(stays)

    def left_out(self, route: Line) -> tuple[str, ...]:
        """The rewards that were reached and that a route lacks, the largest first."""
        if any(step.gain > 0 and not step.rewards for step in route):
            return ()  # only the real game could play this route, so its rewards are not known
        missing = self._known.rewards_missing_from(route).values()
        lines = [line for line in missing if all(step.gain != -line[-1].gain for step in line)]
        return tuple(
            f"{self.reward(line)}, which took {count(len(line), 'move')} by itself"
            for line in sorted(lines, key=lambda line: -line[-1].gain)
        )

    def obstacles(self) -> tuple[str, ...]:
        """The likeliest leads that never came to anything."""
        return tuple(
            f"{self.room(it.room)}: {it.command} -> {shorten(words(it.text), 200)}"
            for it in self._remarks()
            if not it.worked and _rank(it) == 1
        )

    def _on_the_map(self, place: int) -> RoomFindings:
        ways = sorted(self._known.ways.get(place, {}).items(), key=lambda way: " " in way[0])
        first = {to: command for command, to in reversed(ways)}
        shown = {command: self.room(to) for command, to in ways if first[to] == command}
        return RoomFindings(name=self.rooms[place], ways=shown)

    def _in_full(
        self, place: int, room: RoomFindings, heard: list[Heard], size: int
    ) -> RoomFindings:
        look = replies.readable(self._known.rooms[place])
        description = words(look.partition("\n")[2] if replies.title_in(look) else look)
        things = [phrase for phrase, obj in self._known.sightings.get(place, {}).items() if obj]
        scene = sorted(self._known.scenes.get(place, ()))
        remarks = []
        handled = {
            it.command.split()[-1] for it in heard if it.worked or _rank(it) in (1, 3) if it.command
        }
        handled.update(phrase.split()[-1] for phrase in self._known.carried.values())

        def rank(it: Heard) -> float:
            """The look of a thing that has answered nothing else is seldom a clue."""
            is_scenery = it.command.startswith("examine") and it.command.split()[-1] not in handled
            return 2.5 if is_scenery else _rank(it)

        jokes = [it for it in heard if _rank(it) == 3 and not it.worked][
            _MOST_JOKES if size == _ROOM else len(heard) :
        ]
        for _, command, text, worked in sorted((it for it in heard if it not in jokes), key=rank):
            if size > 0:
                reply = self._quote(text)
                remarks.append(Remark(room=room.name, command=command, reply=reply, worked=worked))
                size -= len(command) + len(reply)
        details = {
            "description": description or "The search has not seen it by any light.",
            "things": tuple(things),
            "remarks": tuple(remarks),
            "scene": tuple(
                (move, self._quote(text)) for move, text in scene if self._is_event(text)
            ),
            "left_out": len(heard) - len(remarks),
        }
        return room.model_copy(update=details)

    def _quote(self, text: bytes) -> str:
        """A reply, less the weather and other lines that the story adds to any turn."""
        first, *rest = text.strip().split(b"\n")
        own = (line for line in rest if self._repeats[line] < _BACKGROUND)
        return clip(words(b"\n".join((first, *own))), _REPLY)

    def _is_event(self, text: bytes) -> bool:
        """Whether waiting has printed something that it does not print in room after room."""
        rooms = (self._known.evidence.get(("printed in", line), ()) for line in text.split(b"\n"))
        return any(0 < len(places) < 2 * _BACKGROUND for places in rooms)

    @cached_property
    def _repeats(self) -> Counter[bytes]:
        """In how many different replies each line has come after the first."""
        texts = (remark.text.strip().split(b"\n")[1:] for remark in self._known.remarks.values())
        return Counter(line for lines in texts for line in lines if re.search(rb"[a-z]{3}", line))

    def _remarks(self) -> list[Heard]:
        """Those that are no stock reply, and no refusal of a command that has worked since."""
        known = self._known
        worked = {command for row in known.working.values() for command in row}
        worked |= {step.command for line in known.discoveries.values() for step in line}

        def is_solved(it: Heard) -> bool:
            return it.command in (known.ways.get(it.room, ()) if it.is_direction else worked)

        return [
            remark
            for signature, remark in known.remarks.items()
            if not self._is_stock(signature, remark.text)
            and (remark.worked or not is_solved(remark))
        ]

    def _is_stock(self, signature: int, text: bytes) -> bool:
        is_common = self._known.stock.get(signature) == 0 or self._known.rejections.get(signature)
        return bool(is_common) or is_library_reply(text)

    # Ideas

    def results(self, idea: Idea, advice: str) -> list[IdeaResult]:
        """The most that an idea has done, and one other reply that is the story's own."""
        if not self._known.banned.keys().isdisjoint(idea):
            name, reply = "; ".join(idea), "(This command crashes or hangs the story.)"
            return [IdeaResult(idea=name, typed=name, room="anywhere", reply=reply, is_stock=True)]
        signature = self._search.workshop.sandbox.signature

        def rank(tried: IdeaTry) -> tuple[object, ...]:
            is_rejected = self._known.rejections.get(signature(tried.text), False)
            is_stock = self._is_stock(signature(tried.text), tried.text)
            is_fatal = tried.verdict == "died"
            order = VERDICTS.index("" if is_fatal else tried.verdict)
            return (
                order,
                is_rejected,
                is_fatal or not tried.worked,
                bool(tried.failed_step),
                is_stock,
            )

        visited = self._search.request.visited
        name, tries = "; ".join(idea), sorted(self._known.tries.get(idea, {}).values(), key=rank)
        results = [
            IdeaResult(
                idea=name,
                typed=it.typed,
                verdict="" if it.verdict == "new room" and it.to in visited else it.verdict,
                room=self.room(it.room),
                reply=self._quote(it.text) or "(The story printed nothing.)",
                is_stock=not it.worked and self._is_stock(signature(it.text), it.text),
                points=it.points,
                failed_step=it.failed_step,
                failed_reply=self._quote(it.failed_text),
                advice=advice
                if it.typed == name and self._known.rejections.get(signature(it.text))
                else "",
            )
            for it in tries
        ]
        if not results:
            return [IdeaResult(idea=name, typed=name)]
        is_settled = tries[0].worked and results[0].verdict != "died"
        others = [it for it in results[1:] if not it.is_stock and it.reply != results[0].reply]
        return [results[0], *([] if is_settled else others[:1])]

    def _title(self, room: int) -> str:
        title = replies.title_in(replies.readable(self._known.rooms[room]))
        return _SEAT.sub("", title or self._story.name(room) or "Room")

    def _unseen_title(self, room: int) -> str:
        for origin, row in self._known.ways.items():
            for command, to in row.items():
                if to == room and origin in self.rooms:
                    return f"Dark place {command} from {self.rooms[origin]}"
        return "Dark place"


def words(text: bytes | str) -> str:
    """A reply, less the question that follows an ending. Only a diagram keeps its line breaks."""
    reply = replies.readable(text)
    return reply if _DIAGRAM.search(reply) else _AFTER_THE_END.sub(r"\1", " ".join(reply.split()))


def _rank(remark: Heard) -> int:
    """Texts to read come first, then refusals of the plainest commands, and jokes last."""
    if remark.command.startswith(_READING):
        return 0 if len(remark.text) > 120 else 2
    return 1 if remark.is_direction or remark.command.startswith(_PLAIN_VERBS) else 3
