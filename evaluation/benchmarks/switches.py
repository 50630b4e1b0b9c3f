"""The search's heuristics, and how to switch each off in a process that has yet to rehearse."""

from collections.abc import Iterable
from unittest.mock import patch

HEURISTICS: dict[str, tuple[str, object]] = {
    "clues": ("context.SearchContext.read_clues", None),
    "settings": ("exploration.watched_variables.WatchedVariables.new_setting", None),
    "milestones": ("exploration.novelty.Novelty._note_milestone", None),
    "patience": ("exploration.backoff.Backoff.allows", True),
    "dull-turns": ("simulation.reply_classifier.ReplyClassifier.is_dull", False),
    "follow-ups": ("exploration.proposals.follow_ups.FollowUps._follow_up", ()),
    "second-chances": ("exploration.proposals.follow_ups.FollowUps._second_chances", ()),
    "retries": ("exploration.proposals.follow_ups.FollowUps._retries", []),
    "in-passing": ("exploration.proposals.from_grammar.GrammarProposals.in_passing", ()),
    "exhaustive": ("exploration.proposals.exhaustive.ExhaustiveProposals.commands", ()),
    "hinted-verbs": ("exploration.proposals.from_grammar.GrammarProposals._hinted", ()),
    "waiting": ("exploration.rollout.Rollout.linger", None),
    "unburdening": ("exploration.known_actions.KnownActions.try_unburdened", None),
    "blows": ("exploration.loop.Discovery._persist", None),
    "gestures": ("exploration.loop.Discovery._gesture_repeatedly", None),
    "insisting": ("exploration.rollout.Rollout.insist", None),
    "context": ("exploration.novelty.Novelty.judge_context", (None, 0)),
    "after-news": ("exploration.proposals.follow_ups.FollowUps.after_news", ()),
    "barred-ways": ("exploration.navigation.Navigator._likely_shut", frozenset()),
    "seldom-held": ("exploration.archive.Archive._with_something_seldom_held", ()),
    "by-the-way": ("exploration.novelty.Novelty._by_the_way", ()),
    "roam-to-news": ("exploration.proposals.from_code.CodeProposals.places_with_news", ()),
    "roam-by-recipes": ("exploration.navigation.Navigator._next_in_recipes", ()),
    "shortening": ("scheduler.Scheduler._shorten", None),
}
"""For each, a method in `lantern.search`, and what it returns when it has nothing to offer."""


def switch_off(names: Iterable[str]) -> None:
    """For the rest of this process's life, and in its forks."""
    for name in names:
        method, nothing = HEURISTICS[name]
        patch(f"lantern.search.{method}", lambda *_, _nothing=nothing, **__: _nothing).start()
