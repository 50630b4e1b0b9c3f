"""The names that the search's classes, attributes and parameters had in earlier releases."""

import inspect
from collections.abc import Callable
from functools import wraps
from operator import attrgetter
from types import ModuleType
from typing import Any

NAMES = {
    "Kit": "SearchContext",
    "kit_for": "context_for",
    "Lore": "StoryStats",
    "Ear": "ReplyClassifier",
    "Phrasebook": "TemplateCatalog",
    "Expedition": "Rollout",
    "Patience": "Backoff",
    "Roaming": "Navigator",
    "Errands": "KnownActions",
    "Hunches": "CodeProposals",
    "Sweep": "GrammarProposals",
    "Agenda": "FollowUps",
    "Walker": "Executor",
    "Sightseer": "RoomCollector",
    "Chart": "RoomGraph",
    "Campaign": "Scheduler",
    "Observer": "EffectRecorder",
    "Watch": "WatchedVariables",
    "Surveyor": "ObjectFinder",
}
WORDS = {
    "kit": "context",
    "lore": "stats",
    "book": "catalog",
    "expedition": "rollout",
    "hunches": "code_proposals",
    "walker": "executor",
    "chart": "graph",
    "surveyor": "finder",
}
"""Of attributes and parameters."""


def restore_names(module: ModuleType) -> None:
    """Give a module of the search its old names too. Only an import by its old name does this."""
    for old, new in NAMES.items():
        if hasattr(module, new):
            setattr(module, old, getattr(module, new))
    if module.__name__.endswith(".effects"):
        module.EffectRecorder.news_in = _news_in
    for name, value in list(vars(module).items()):
        if getattr(value, "__module__", None) != module.__name__:
            continue
        if inspect.isfunction(value):
            setattr(module, name, _taking_old_keywords(value))
        elif inspect.isclass(value) and inspect.isfunction(init := vars(value).get("__init__")):
            value.__init__ = _taking_old_keywords(init)  # type: ignore[method-assign]
            for old, new in WORDS.items():
                if new in init.__code__.co_names:
                    setattr(value, old, property(attrgetter(new)))


def _taking_old_keywords(function: Callable[..., Any]) -> Callable[..., Any]:
    if set(WORDS.values()).isdisjoint(inspect.signature(function).parameters):
        return function

    @wraps(function)
    def translated(*arguments: object, **keywords: object) -> object:
        return function(*arguments, **{WORDS.get(k, k): v for k, v in keywords.items()})

    return translated


def _news_in(recorder: Any, deed: Any, facts: list[int]) -> list[object]:
    from lantern.search.exploration.novelty import Novelty
    from lantern.search.exploration.watched_variables import WatchedVariables

    context, known = recorder._context, recorder._known
    return Novelty(context, known, WatchedVariables(context, known)).news_in(deed, facts)
