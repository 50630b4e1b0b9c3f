"""What kind of problem the player faces, as a belief over five kinds."""

import re

from lantern.common.game_commands import directions_in
from lantern.protocol import Status

Situation = dict[str, float]

_KEYWORDS = {
    "exploration": "north|south|east|west|path|passage|corridor|stair|exit|leads",
    "puzzle": "lock|closed|lever|button|switch|mechanism|inscri|strange|slot|dial|riddle",
    "inventory": "taken|dropped|carrying|you can see|is here|lies|lying|contains|reveals",
    "dialogue": "says|asks|replies|tells|whispers|shouts|greets|speaks",
    "combat": "attack|fight|swings|blow|wound|blood|snarl|growl|lunges|parr",
}
SITUATIONS = tuple(_KEYWORDS)


def situation_in(status: Status) -> Situation:
    """Each kind starts with a weight of 1, and gains 1 for each keyword and more for a cue."""
    text = f"{status.description}\n{status.last_observation}".lower()
    weights = {
        kind: 1.0 + len(set(re.findall(rf"\b({words})", text))) for kind, words in _KEYWORDS.items()
    }
    if re.search(r"\blocked\b", text) and re.search(r"\bkeys?\b", " ".join(status.inventory)):
        weights["puzzle"] += 9
    if set(directions_in(status.description)) & set(status.untried_directions):
        weights["exploration"] += 3
    if status.dark and status.inventory:
        weights["inventory"] += 5
    total = sum(weights.values())
    return {kind: weight / total for kind, weight in weights.items()}
