"""The names of the rooms and things that the search has seen, and finding them by name."""

import re
from difflib import get_close_matches

from lantern.common.text import numbered
from lantern.engine import replies
from lantern.engine.zmachine import ZMachine
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.state.knowledge import Knowledge

DARK = "a dark place"


class UnknownNameError(Exception):
    """No room has that name. The message offers the nearest."""


class Names:
    """Rooms that share a title are numbered in the order of their discovery."""

    def __init__(self, story: ZMachine, known: Knowledge) -> None:
        self._story, self._known = story, known
        titles = (
            replies.title_in(replies.readable(look)) or story.name(place) or "Room"
            for place, look in known.lit.items()
        )
        self.rooms = dict(zip(known.lit, numbered(titles), strict=True))

    def room(self, place: int) -> str:
        """A place's name. A negative number is an object, and stands for where it was seen."""
        if place < 0 and -place in self._known.sightings:
            place = self._known.sightings[-place].place
        return self.rooms.get(room_of(place), DARK)

    def is_dark(self, place: int) -> bool:
        """Whether a place is a room that has never been seen lit."""
        return not is_question(place) and place not in self.rooms

    def thing(self, obj: int) -> str:
        """Its printed name if the parser takes that, or else the words that it does take."""
        phrase, name = self._known.sightings[obj].phrase, self._story.name(obj)
        words = name.lower().split()
        return name if phrase.split()[-1] in words and len(words) <= 4 else phrase

    def find_room(self, name: str) -> int:
        wanted = " ".join(name.lower().split()).removeprefix("the ")
        titles = {title.lower().removeprefix("the "): at for at, title in self.rooms.items()}
        containing = [title for title in titles if wanted in title]
        if wanted in titles or len(containing) == 1:
            return titles[wanted if wanted in titles else containing[0]]
        if near := get_close_matches(wanted, titles, 1, 0.85):
            return titles[near[0]]
        near = containing[:5] or get_close_matches(wanted, titles, 5, 0)
        offer = ", ".join(self.rooms[titles[title]] for title in near)
        raise UnknownNameError(f"No room found so far is called {name[:60]!r}. Nearest: {offer}.")

    def things_in(self, command: str) -> list[int]:
        """The things that a command names, other than what it takes."""
        verb, _, rest = command.lower().partition(" ")
        parts = re.split(r",| (?:and|with|using|in|into|on|onto|to|at|from|under|for|about) ", rest)
        found = [
            obj for part in parts[verb in ("take", "get") :] for obj in self.find_thing(part)[:1]
        ]
        return sorted(found, key=lambda obj: obj not in self._known.carried)

    def find_thing(self, name: str) -> list[int]:
        """The objects that the most words of a name fit, if any have been seen."""
        story, words = self._story, {*map(self._story.key, name.lower().split())}
        fits = {}
        for obj, sighting in self._known.sightings.items():
            own = f"{story.name(obj)} {sighting.phrase}".lower().split()
            shared = words & {*map(story.key, own), *story.synonyms.get(obj, ())}
            if shared - {"the", "a", "of"}:
                fits[obj] = len(shared), obj in self._known.carried
        return [obj for obj, fit in fits.items() if fit == max(fits.values())]
