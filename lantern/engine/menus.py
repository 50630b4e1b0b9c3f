"""Menus that are worked by single keys: reading their entries, choosing one, and leaving.

What each key does is found by pressing it in a fork.
"""

import re
from dataclasses import dataclass
from functools import partial
from string import ascii_lowercase

from lantern.engine import replies
from lantern.engine.forks import in_fork
from lantern.engine.keyboard import MOST_KEYS, RETURN, SPACE, Keyboard
from lantern.engine.menu_choice import DOWN, ESCAPE, UP, instructions
from lantern.engine.upper_window import Phrase

_MOST_ENTRIES = 60
_WAYS_OUT = (ESCAPE, ESCAPE, "q", "q", ESCAPE, ESCAPE, "q", "q", SPACE, ESCAPE, "q", "0", "x")
_MARK = ">"
_OTHER_KEYS = ascii_lowercase + "+-[]<>"
_ASKS_TO_GO_ON = re.compile(r"(?i)^(?!.*\bhint).*\b(space(bar)?|any key|a key|more)\b.{0,30}$")


@dataclass(frozen=True)
class Menu:
    """An open menu, or a page of one."""

    entries: tuple[str, ...]
    keys_to: tuple[tuple[str, ...], ...]
    """For each entry, the keys that move the mark to it."""
    way_out: tuple[str, ...]
    """The keys that lead back to the game, if any do."""

    def choose(self, keyboard: Keyboard, choice: int | str) -> None:
        if isinstance(choice, int):
            for key in self.keys_to[choice]:
                keyboard.type(key)
            keyboard.pages.clear()  # each key only redrew the same list
        keyboard.type(RETURN if isinstance(choice, int) else choice)

    def leave(self, keyboard: Keyboard) -> None:
        for key in self.way_out:
            keyboard.type(key)
            if is_shown(keyboard):
                keyboard.pages.pop()  # a list that has been seen already


def is_shown(keyboard: Keyboard) -> bool:
    """Whether the game is waiting at a menu: a list of entries, or a list of its keys."""
    return keyboard.emulator.awaiting_key and (_names_keys(keyboard) or bool(_marked(keyboard)))


def turn_pages(keyboard: Keyboard) -> None:
    """Page through text that only asks for a key, until a menu or the game's prompt appears."""

    def outcome(page: str) -> bool | None:
        if not keyboard.emulator.awaiting_key or is_shown(keyboard):
            return True
        return None if _is_page(page) else False

    if keyboard.emulator.awaiting_key and not is_shown(keyboard) and _is_page(keyboard.page):
        for key in keyboard.keys_until([SPACE] * MOST_KEYS, outcome):
            keyboard.type(key)


def read_menu(keyboard: Keyboard) -> Menu:
    """The menu at which the game waits. Its last page is rewritten to say how to choose."""
    emulator = keyboard.emulator
    keys_to = _keys_to_entries(keyboard)
    way_out = keyboard.keys_until(
        _WAYS_OUT, lambda _: not emulator.halted if not emulator.awaiting_key else None
    )
    entries = tuple(entry.text for entry in keys_to)
    if entries:
        others = [
            line
            for line in keyboard.page.split("\n")
            if not line or not set(map(_unmarked, line.split("   "))) <= {"", *entries}
        ]
        numbered = [f"{number}. {entry}" for number, entry in enumerate(entries, 1)]
        keyboard.pages[-1:] = ["\n".join(others).strip(), "\n".join(numbered)]
    keyboard.pages.append(instructions(entries, bool(way_out)))
    return Menu(entries, tuple(keys_to.values()), tuple(way_out))


def _is_page(text: str) -> bool:
    return bool(_ASKS_TO_GO_ON.search(text.rpartition("\n")[2][-200:]))


def _names_keys(keyboard: Keyboard) -> bool:
    above = "\n".join(keyboard.emulator.upper_window.lines())
    return replies.is_menu(above.encode(), keyboard.page.encode())


def _unmarked(text: str) -> str:
    return text.lstrip(_MARK + " ")


def _marked(keyboard: Keyboard) -> Phrase | None:
    """The selected entry, which has a `>` before it, in the upper window or the main one."""
    phrases = keyboard.emulator.upper_window.phrases()
    if not any(phrase.text.startswith(_MARK) for phrase in phrases) and _names_keys(keyboard):
        lines = keyboard.page.split("\n")
        rows = [Phrase(0, row, line.strip()) for row, line in enumerate(lines, -len(lines))]
        last_marked = [row for row in rows if row.text.startswith(_MARK)][-1:]  # of the last redraw
        return next((row._replace(text=_unmarked(row.text)) for row in last_marked), None)
    marks = [at for at, phrase in enumerate(phrases) if phrase.text.startswith(_MARK)]
    if len(marks) != 1 or len({phrase.row for phrase in phrases}) < 2:
        return None
    mark, *after = phrases[marks[0] : marks[0] + 2]
    if text := _unmarked(mark.text):
        return mark._replace(text=text)
    return mark._replace(text=after[0].text) if after and after[0].row == mark.row else None


def _keys_to_entries(keyboard: Keyboard) -> dict[Phrase, tuple[str, ...]]:
    """The keys that select each entry, from the top. Some menus wrap around and some do not."""
    if _marked(keyboard) is None:
        return {}
    for next_key, previous_key in (("n", "p"), (DOWN, UP)):
        keys = _keys_by(keyboard, next_key, previous_key)
        if len(keys) > 1:
            return keys
    listed = "\n".join([*keyboard.emulator.upper_window.lines(), keyboard.page])
    for key in _OTHER_KEYS:
        walked: list[Phrase] = in_fork(partial(_walk, keyboard, key, listed), [])
        for steps, entry in enumerate(walked):
            keys.setdefault(entry, (key,) * steps)
    return dict(sorted(keys.items()))


def _keys_by(keyboard: Keyboard, next_key: str, previous_key: str) -> dict[Phrase, tuple[str, ...]]:
    down: list[Phrase] = in_fork(partial(_walk, keyboard, next_key), [])
    up: list[Phrase] = in_fork(partial(_walk, keyboard, previous_key), [])
    above = [(entry, steps) for steps, entry in enumerate(up) if entry not in down]
    keys = {entry: (previous_key,) * steps for entry, steps in reversed(above)}
    keys |= {entry: (next_key,) * steps for steps, entry in enumerate(down)}
    order = list(keys)
    top = order.index(min(order, key=lambda entry: entry[:2])) if order else 0
    return {entry: keys[entry] for entry in order[top:] + order[:top]}


def _walk(keyboard: Keyboard, key: str, listed: str | None = None) -> list[Phrase]:
    """Press a key repeatedly, and return the entries that it selects.

    An entry that is not in `listed` belongs to another menu, so the walk stops there.
    """
    seen: list[Phrase] = []
    while keyboard.emulator.awaiting_key and len(seen) < _MOST_ENTRIES:
        if (entry := _marked(keyboard)) is None or entry in seen:
            break
        if listed is not None and entry.text not in listed:
            break
        seen.append(entry)
        keyboard.type(key)
    return seen
