"""How a caller chooses from a story's menu. Importing this loads no emulator."""

from collections.abc import Sequence

from lantern.errors import LanternError

ESCAPE, UP, DOWN, TIME_OUT = "\\[", "\\^", "\\.", "\\t"  # as Frotz spells them
NAMED_KEYS = {"return": "", "enter": "", "space": " ", "escape": ESCAPE, "esc": ESCAPE}
_MENU_KEYS = {**NAMED_KEYS, "up": UP, "down": DOWN, "left": "\\<", "right": "\\>"}


def choice_in(command: str, entries: Sequence[str]) -> int | str | None:
    """An entry's index for `menu 2` or `menu credits`, a key for `menu q`, or else None."""
    word, _, choice = command.lower().partition(" ")
    if word != "menu" or not choice:
        return None
    names = [entry.lower() for entry in entries]
    if choice.isdigit() and entries:
        if 1 <= int(choice) <= len(entries):
            return int(choice) - 1
    elif choice in _MENU_KEYS or len(choice) == 1:
        return _MENU_KEYS.get(choice, choice)
    elif fitting := [i for i, name in enumerate(names) if name.startswith(choice)]:
        return names.index(choice) if choice in names else fitting[0]
    raise LanternError(f"The menu has no such choice. {_how_to_choose(entries)}")


def instructions(entries: Sequence[str], can_leave: bool) -> str:
    leaving = " Any other command closes the menu and is played." if can_leave else ""
    return f"[A menu is open. {_how_to_choose(entries)}{leaving}]"


def _how_to_choose(entries: Sequence[str]) -> str:
    keys = '"menu" and a key, such as "menu q", "menu space" or "menu return"'
    if entries:
        return f'Send "menu 1" to "menu {len(entries)}" to choose an entry, or {keys}.'
    return f"Send {keys}."
