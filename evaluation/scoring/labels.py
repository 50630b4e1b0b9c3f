"""What the entrants are called in a table, and finding one by what a user calls it."""

from collections.abc import Callable, Sequence
from typing import Any

from evaluation.records import Entrant
from lantern.errors import LanternError

_FORMS: dict[str, Callable[[Any], str]] = {
    "policy": str,
    "lookahead": str,
    "effort": "effort {:g}".format,
    "read_code": lambda read: "code read" if read else "code not read",
    "model": lambda name: name or "no model",
    "model_alone": lambda alone: "model alone" if alone else "with help",
    "temperature": "temperature {:g}".format,
}
_HASHES = {"model_settings": "model settings", "code": "code"}


def labels_of(entrants: Sequence[Entrant]) -> dict[Entrant, str]:
    """Each entrant's name, with the settings that tell it from others of that name."""
    labels = {}
    for entrant in entrants:
        words = ", ".join(_marks(entrant, entrants))
        labels[entrant] = f"{entrant.name}: {words}" if words else entrant.name
    return labels


def find_entrant(entrants: Sequence[Entrant], wanted: str) -> Entrant:
    """The one with this label, or else the only one with all these settings, commas between."""
    labels = labels_of(entrants)
    parts = {part.strip() for part in wanted.lower().split(",")}

    def fits(entrant: Entrant) -> bool:
        known = [entrant.name, entrant.policy, entrant.lookahead, entrant.model or "none"]
        return parts <= {word.lower() for word in [*known, *_marks(entrant, entrants)] if word}

    found = [entrant for entrant, label in labels.items() if label.lower() == wanted.lower()]
    found = found or list(filter(fits, labels))
    if len(found) != 1:
        names = "; ".join(map(repr, labels.values()))
        how_many = "several entrants" if found else "no entrant"
        raise LanternError(f"--baseline {wanted!r} fits {how_many}. Give one of: {names}.")
    return found[0]


def _marks(entrant: Entrant, entrants: Sequence[Entrant]) -> list[str]:
    namesakes = [other for other in entrants if other.name == entrant.name]
    searching = [other for other in namesakes if other.lookahead in (None, "search")]
    with_model = [other for other in namesakes if other.model]
    among = {"read_code": searching, "temperature": with_model, "model_alone": with_model}
    marks = [
        form(value)
        for name, form in _FORMS.items()
        if ((value := getattr(entrant, name)) is not None or name == "model")
        and entrant in (rivals := among.get(name, namesakes))
        and len({getattr(other, name) for other in rivals}) > 1
    ]
    twins = [o for o in namesakes if all(getattr(o, n) == getattr(entrant, n) for n in _FORMS)]
    return marks + [
        f"{called} {getattr(entrant, name):.6}"
        for name, called in _HASHES.items()
        if len({getattr(twin, name) for twin in twins}) > 1
    ]
