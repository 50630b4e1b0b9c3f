"""Spell a sweep out as jobs: each entrant on each game with each seed."""

import hashlib
import itertools
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluation.planning.submissions import Submission
from evaluation.records import REFERENCE, Entrant, Setup
from lantern.engine.library import story_files
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.protocol import Lookahead
from lantern.settings import PROJECT_DIR, Settings

SECONDS_PER_MOVE = 10
SECONDS_PER_EFFORT = 300  # five times a search's minute, for slow and busy machines
NO_MODEL = {"hf_token": "", "llm_base_url": "", "llm_model": ""}
"""The flags for `load_settings` that leave a Lantern with no model."""


@dataclass(frozen=True)
class Entry:
    """An entrant, and where to find it."""

    entrant: Entrant
    submission: Submission


@dataclass(frozen=True)
class Job:
    """All that a worker needs for one trial. It may cross a network, so it holds no secret."""

    setup: Setup
    submission: Submission
    story: Story = field(repr=False)
    story_file: str
    verbose: bool = False

    @property
    def may_search(self) -> bool:
        """A search takes every core by itself."""
        return self.submission.is_lantern and self.setup.entrant.lookahead in (None, "search")


def trial_seeds(base_seed: int, count: int) -> list[int]:
    """The seeds that the course's evaluator draws."""
    dice = random.Random(base_seed)
    return [dice.randint(0, 2**32 - 1) for _ in range(count)]


def entries(
    submission: Submission,
    settings: Settings,
    policies: Sequence[str] = (),
    levels: Sequence[Lookahead] = (),
    efforts: Sequence[float] = (),
    read_code: Sequence[bool] = (),
) -> list[Entry]:
    """Each combination, less those whose look-ahead forbids their policy.

    What is not given comes from the settings if it is set there, and is else the submission's own.
    """
    chosen = defaultdict[str, Any](lambda: None, settings.model_dump(exclude_unset=True))
    with_model = submission.is_lantern and has_model(settings)
    code = submission.fingerprint()
    entrants, refusals = [], []
    for policy, level, effort, reads in itertools.product(
        policies or [chosen["agent_policy"]],
        levels or [chosen["lookahead"]],
        efforts or [chosen["search_effort"]],
        read_code or [chosen["read_code"]],
    ):
        if policy and submission.is_lantern:
            from lantern.policies.table import choose_policy  # slow: it loads FastMCP

            choose_policy(policy, with_model, "peek")  # a missing model is never skipped over
            try:
                choose_policy(policy, with_model, level or "search")
            except LanternError as refusal:
                refusals.append(refusal)
                continue
        entrant = Entrant(
            name=submission.name,
            code=code,
            policy=policy,
            lookahead=level,
            effort=effort if level in (None, "search") else None,
            read_code=reads if level in (None, "search") else False,
            model=settings.llm_model if with_model else None,
            temperature=settings.llm_temperature if with_model else 0,
            model_settings=model_settings(settings) if with_model else None,
        )
        entrants.append(entrant)
    if not entrants:
        raise refusals[0]
    return [Entry(entrant, submission) for entrant in dict.fromkeys(entrants)]


def for_each_model(settings: Settings, models: Sequence[str]) -> list[Settings]:
    """The settings with each of these models in turn, or as they are if none is named."""
    each = [settings.model_copy(update={"llm_model": name}) for name in dict.fromkeys(models)]
    if len(each) > 1 and not all(map(has_model, each)):
        raise LanternError("--model needs HF_TOKEN or --base-url.")
    return each or [settings]


def reference(settings: Settings) -> Entry:
    """Our own agent, with no more look-ahead than a course submission has."""
    policy = "react" if has_model(settings) else "explorer"
    return entries(Submission(REFERENCE, PROJECT_DIR), settings, [policy], ["peek"])[0]


def plan(
    entered: Sequence[Entry],
    stories: Sequence[Story],
    seeds: Sequence[int],
    settings: Settings,
    *,
    max_steps: int,
    time_limit: float | None = None,
    verbose: bool = False,
) -> list[Job]:
    files = {name: file.name for name, file in story_files(settings).items()}
    return [
        Job(
            Setup(
                entrant=entry.entrant,
                game=story.name,
                story_md5=story.md5,
                max_steps=max_steps,
                seed=seed,
                time_limit=time_limit or _time_limit(entry.entrant, max_steps),
            ),
            entry.submission,
            story,
            _file_name(story, files.get(story.name, "")),
            verbose,
        )
        for story in stories
        for entry in entered
        for seed in seeds
    ]


def has_model(settings: Settings) -> bool:
    return settings.has_model


def model_settings(settings: Settings) -> str:
    """A hash of what, beside the model's name, shapes its part in a run."""
    facts = (settings.llm_base_url, settings.llm_max_calls, settings.llm_max_tokens)
    options = settings.request_options.items()
    return hashlib.sha256(repr((*facts, *options)).encode()).hexdigest()[:12]


def _time_limit(entrant: Entrant, max_steps: int) -> float:
    return SECONDS_PER_MOVE * max_steps + SECONDS_PER_EFFORT * max(1, entrant.effort or 1)


def _file_name(story: Story, on_disk: str) -> str:
    """Other people's servers may expect the suite's own extension, which is not the version."""
    suffix = Path(on_disk).suffix.lower()
    return story.name + (suffix if re.fullmatch(r"\.z\d", suffix) else f".z{story.data[0]}")
