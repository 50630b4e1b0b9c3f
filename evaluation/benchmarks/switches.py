"""The search's heuristics, and how to switch each off in a process that has yet to rehearse."""

from collections.abc import Iterable
from unittest.mock import patch

HEURISTICS: dict[str, tuple[str, object]] = {
    "clues": ("context.Kit.read_clues", None),
    "settings": ("exploration.watched_variables.Watch.new_setting", None),
    "milestones": ("exploration.novelty.Novelty._note_milestone", None),
    "patience": ("exploration.backoff.Patience.allows", True),
    "dull-turns": ("simulation.reply_classifier.Ear.is_dull", False),
    "follow-ups": ("exploration.proposals.follow_ups.Agenda._follow_up", ()),
    "second-chances": ("exploration.proposals.follow_ups.Agenda._second_chances", ()),
    "retries": ("exploration.proposals.follow_ups.Agenda._retries", ()),
    "guesses": ("exploration.proposals.follow_ups.Agenda._guesses", ()),
    "in-passing": ("exploration.proposals.from_grammar.Sweep.in_passing", ()),
    "hinted-verbs": ("exploration.proposals.from_grammar.Sweep._hinted", ()),
    "waiting": ("exploration.rollout.Expedition.linger", None),
    "unburdening": ("exploration.known_actions.Errands.try_unburdened", None),
    "blows": ("exploration.loop.Discovery._persist", None),
    "gestures": ("exploration.loop.Discovery._muddle", None),
    "bearings": ("exploration.novelty.Novelty._bearings", ()),
    "by-the-way": ("exploration.novelty.Novelty._by_the_way", ()),
    "roam-to-news": ("exploration.proposals.from_code.Hunches.places_with_news", ()),
    "roam-by-recipes": ("exploration.navigation.Roaming._next_in_recipes", ()),
    "shortening": ("scheduler.Campaign._shorten", None),
}
"""For each, a method in `lantern.search`, and what it returns when it has nothing to offer."""


def switch_off(names: Iterable[str]) -> None:
    """For the rest of this process's life, and in its forks."""
    for name in names:
        method, nothing = HEURISTICS[name]
        patch(f"lantern.search.{method}", lambda *_, _nothing=nothing, **__: _nothing).start()
