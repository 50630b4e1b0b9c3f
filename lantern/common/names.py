"""Finding a room or a thing by its name. A name that is not known is refused, never guessed."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

from lantern.errors import LanternError

T = TypeVar("T")
_MOST_NEAR, _LONGEST_NAME = 5, 60


def spelling(name: str) -> str:
    """One spelling for `The Hall` and `hall`."""
    words = name.lower().strip(" .\"'").split()
    return " ".join(word for word in words if word not in ("the", "a", "an", "some"))


def find_named(name: str, names: Mapping[T, str], kind: str) -> T:
    """Return the key that has this name. `kind` is for the error message, such as "room"."""
    for same in (str.lower, spelling):
        for key, title in names.items():
            if same(title) == same(name):
                return key
    raise unknown_name(name, names.values(), kind)


def unknown_name(name: str, names: Iterable[str], kind: str) -> LanternError:
    """An error that suggests the names which contain this one, and then the most similar."""
    name, titles = name[:_LONGEST_NAME], {spelling(title): title for title in names}
    holding = [title for title in titles if f" {spelling(name)} " in f" {title} "]
    near = dict.fromkeys([*holding, *get_close_matches(spelling(name), titles, _MOST_NEAR, 0)])
    offer = ", ".join(titles[title] for title in list(near)[:_MOST_NEAR])
    cure = f" Near names: {offer}." if offer else ""
    return LanternError(f'No {kind} seen so far is called "{name}".{cure}')
