"""The search's heuristics, and how to switch each off in a process that has yet to rehearse."""

from collections.abc import Iterable
from unittest.mock import patch

HEURISTICS: dict[str, tuple[str, object]] = {
    "clues": ("kit.Kit.read_clues", None),
    "settings": ("watch.Watch.new_setting", None),
    "milestones": ("novelty.Novelty._note_milestone", None),
    "patience": ("patience.Patience.allows", True),
    "dull-turns": ("ear.Ear.is_dull", False),
    "follow-ups": ("agenda.Agenda._follow_up", ()),
    "second-chances": ("agenda.Agenda._second_chances", ()),
    "retries": ("agenda.Agenda._retries", ()),
    "guesses": ("agenda.Agenda._guesses", ()),
    "in-passing": ("sweep.Sweep.in_passing", ()),
    "hinted-verbs": ("sweep.Sweep._hinted", ()),
    "waiting": ("expedition.Expedition.linger", None),
    "unburdening": ("errands.Errands.try_unburdened", None),
    "blows": ("discovery.Discovery._persist", None),
    "gestures": ("discovery.Discovery._muddle", None),
    "bearings": ("novelty.Novelty._bearings", ()),
    "by-the-way": ("novelty.Novelty._by_the_way", ()),
    "roam-to-news": ("hunches.Hunches.places_with_news", ()),
    "roam-by-recipes": ("roaming.Roaming._next_in_recipes", ()),
    "shortening": ("campaign.Campaign._shorten", None),
}
"""For each, a method in `lantern.search`, and what it returns when it has nothing to offer."""


def switch_off(names: Iterable[str]) -> None:
    """For the rest of this process's life, and in its forks."""
    for name in names:
        method, nothing = HEURISTICS[name]
        patch(f"lantern.search.{method}", lambda *_, _nothing=nothing, **__: _nothing).start()
