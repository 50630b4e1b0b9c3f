"""The names of the rooms and things that the search has seen, and finding them by name."""

import re

from lantern.common.names import find_named, spelling, unknown_name
from lantern.common.text import numbered
from lantern.common.verbs import READING
from lantern.engine import replies
from lantern.engine.zmachine import ZMachine
from lantern.errors import LanternError
from lantern.search.simulation.positions import room_of
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import Plan

_DARK = "Dark place"
_SEAT = re.compile(r", (on|in) the .*")


class Names:
    """Rooms that share a title are numbered in the order of their discovery."""

    def __init__(self, story: ZMachine, known: Knowledge) -> None:
        self._story, self._known = story, known
        titles = (
            replies.title_in(replies.readable(look)) or story.name(place) or "Room"
            for place, look in known.lit.items()
        )
        self.rooms = dict(zip(known.lit, numbered(_SEAT.sub("", t) for t in titles), strict=True))
        dark = [place for place in known.dark if place not in known.lit]
        self.rooms |= zip(dark, numbered(map(self._dark_title, dark)), strict=True)
        self.former: dict[str, int] = {}
        """Rooms by other titles that the story has given them."""

    def room(self, place: int) -> str:
        """A place's name. A negative number is an object, and stands for where it was seen."""
        if place < 0 and -place in self._known.sightings:
            place = self._known.sightings[-place].place
        return self.rooms.get(
            room_of(place), "The opening" if not room_of(place) else "An unexplored room"
        )

    def thing(self, obj: int) -> str:
        """Its printed name if the parser takes that, or else the words that it does take."""
        phrase, name = self._known.sightings[obj].phrase, self._story.name(obj)
        words = name.lower().split()
        return name if phrase.split()[-1] in words and len(words) <= 4 else phrase

    def outline(self, trail: Plan) -> tuple[str, ...]:
        """What a trail does, room by room, less its walking: `Hall: say echo (+10), take gem`."""
        stays: list[tuple[int, list[str]]] = []
        for stop in trail:
            is_walk = stop.moves and room_of(stop.to) != room_of(stop.place)
            is_minor = stop.command.partition(" ")[0] in ("", *READING)
            if stop.gain or not (is_minor or (is_walk and " " not in stop.command)):
                if not stays or stays[-1][0] != room_of(stop.place):
                    stays.append((room_of(stop.place), []))
                said = (stop.command or "a key") + f" ({stop.gain:+})" * bool(stop.gain)
                stays[-1][1].extend([said] * (stays[-1][1][-1:] != [said]))
        return tuple(f"{self.room(place)}: " * bool(place) + ", ".join(did) for place, did in stays)

    def find_room(self, name: str) -> int:
        name = _SEAT.sub("", name)
        is_present = spelling(name) in map(spelling, self.rooms.values())
        if not is_present and self.former.get(spelling(name)) in self.rooms:
            return self.former[spelling(name)]
        return find_named(name, self.rooms, "room")

    def things_called(self, name: str) -> list[int]:
        """The objects that every word of a name fits. Those that can be carried count first."""
        story, known = self._story, self._known
        name = spelling(name.partition(" (")[0])
        words, fitting = {*map(story.key, name.split())}, []
        for obj, sighting in known.sightings.items():
            own = f"{story.name(obj)} {sighting.phrase}".lower().split()
            if words and words <= {*map(story.key, own), *story.synonyms.get(obj, ())}:
                fitting.append(obj)
        exact = [obj for obj in fitting if spelling(self.thing(obj)) == name]
        return [obj for obj in exact or fitting if obj in known.carried] or exact or fitting

    def find_thing(self, name: str) -> list[int]:
        """The objects of one name that this stands for."""
        objects = self.things_called(name)
        names = list(dict.fromkeys(map(self.thing, objects)))
        if not objects:
            raise unknown_name(name, map(self.thing, self._known.sightings), "thing")
        if len(names) > 1:
            raise LanternError(f'"{name[:60]}" may mean several things: {", ".join(names[:8])}.')
        return objects

    def _dark_title(self, place: int) -> str:
        for origin, row in self._known.ways.items():
            for to, command in row:
                if to == place and origin in self._known.lit:
                    return f"{_DARK} {command} from {self.rooms[origin]}"
        return _DARK
