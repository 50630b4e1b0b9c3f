"""Discovery: the variables that a story's code asks about, and what has been seen of them."""

from collections.abc import Iterable

from lantern.search.context import SearchContext
from lantern.search.state.knowledge import Knowledge

Value = tuple[int, int]
"""An object's state and parent; or a global's value, and 0."""

_MOST_READINGS = 16
"""A variable that has had more values is a clock or a wanderer, and is no longer watched."""
_MOST_SETTINGS = 8
_ELSEWHERE = -1
_READING_WORK = 3


class WatchedVariables:
    """Reads live memory. Call `look` first, whenever that has changed."""

    def __init__(self, context: SearchContext, knowledge: Knowledge) -> None:
        self._sandbox, self._clues, self._known = context.sandbox, context.clues, knowledge
        self._world = context.sandbox.world
        self._picture = self._first = context.sandbox.world.picture()
        self._values: dict[int, Value | None] = {}
        self._noise = -1

    def look(self) -> None:
        picture = self._world.picture()
        for variable in self._world.differing(picture, self._picture):
            self._values.pop(variable, None)
        self._picture = picture
        self._sandbox.work += 20

    def value(self, variable: int, place: int) -> Value | None:
        """None if it is not watched. All rooms but `place` count as the same."""
        if variable not in self._values:
            self._sandbox.work += _READING_WORK
            fickle = len(self._known.readings.row(variable)) > _MOST_READINGS
            self._values[variable] = (
                None if fickle else self._world.reading(variable, self._picture)
            )
        value = self._values[variable]
        if value and value[1] != place and value[1] in self._known.lit:
            return value[0], _ELSEWHERE
        return value

    def view(self, variables: Iterable[int], place: int) -> tuple[object, ...]:
        view = tuple([self.value(variable, place) or 0 for variable in variables])
        self._sandbox.work += len(view) / 2
        return view

    def note(self, variables: Iterable[int], place: int) -> object:
        """A place's code asks about these. Returns any that has a value new to that place."""
        known, news = self._known, None
        for variable in variables:
            if value := self.value(variable, place):
                known.watched.put(place, variable, None)
                if known.once(hash((place, variable, value))):
                    known.readings.put(variable, value[0], None)
                    news = ("reading", place, variable, value)
        return news

    def has_news_for(self, place: int) -> bool:
        """Whether a place's code asks about something that now stands as it never has there."""
        variables, swept = self._known.watched.row(place), self._known.swept
        values = zip(variables, self.view(variables, place), strict=True)
        return any(value and hash((place, v, value)) not in swept for v, value in values)

    def new_setting(self, changed: Iterable[int], place: int) -> tuple[object, bool] | None:
        """Whether a change has come with more of what is asked about with it than ever before.

        That is progress on a puzzle of several parts, though each part has been seen alone.
        Returns a key for it, and whether no earlier setting had as many parts.
        """
        known, together, found = self._known, self._clues.together, None
        altered = self._altered(place)
        for variable in changed:
            if variable in together and (value := self.value(variable, place)):
                known.readings.put(variable, value[0], None)
                setting = frozenset(map(altered.__getitem__, together[variable] & altered.keys()))
                earlier = known.settings.row((variable, value))
                largest = all(len(setting) > len(other) for other in earlier)
                if largest or (
                    len(earlier) < _MOST_SETTINGS and not any(map(setting.issubset, earlier))
                ):
                    known.settings.put((variable, value), setting, None)
                    found = hash((variable, value, setting)), largest or bool(found and found[1])
        return found

    def _altered(self, place: int) -> dict[int, int]:
        """The variables that are not as they were at the start, each hashed with its value."""
        sandbox, world = self._sandbox, self._world
        if self._noise != len(sandbox.stats.noise):
            self._noise = len(sandbox.stats.noise)
            self._first = world.picture_of(sandbox.start.snapshot.ram)
        altered = world.differing(self._picture, self._first) & self._clues.together.keys()
        sandbox.work += 30 + len(altered)
        values = ((variable, self.value(variable, place)) for variable in altered)
        return {v: hash((v, value)) for v, value in values if value and value[1] != _ELSEWHERE}
