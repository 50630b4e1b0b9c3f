"""Spell a sweep out as jobs: each entrant on each game with each seed."""

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluation.planning.models import NO_MODEL, ModelChoice, choose_models, model_settings
from evaluation.planning.submissions import Submission
from evaluation.records import REFERENCE, Entrant, Setup
from lantern.engine.library import story_files
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.protocol import Lookahead
from lantern.settings import PROJECT_DIR, Settings

SECONDS_PER_MOVE = 10
SECONDS_PER_CALL = 30
SECONDS_PER_EFFORT = 300  # five times a search's minute, for slow and busy machines


@dataclass(frozen=True)
class Variants:
    """What is asked of a submission. Where nothing is, the settings decide, or else it does."""

    policy: Sequence[str] = ()
    lookahead: Sequence[Lookahead] = ()
    effort: Sequence[float] = ()
    read_code: Sequence[bool] = ()
    model: Sequence[str] = ()
    model_alone: Sequence[bool] = ()


@dataclass(frozen=True)
class Participant:
    """An entrant, and where to find it and its model."""

    entrant: Entrant
    submission: Submission
    model: ModelChoice | None
    edit_mark: str

    def settings(self, shared: Settings) -> Settings:
        return self.model.applied_to(shared) if self.model else shared


@dataclass(frozen=True)
class Job:
    """All that a worker needs for one trial. It may cross a network, so it holds no secret."""

    setup: Setup
    participant: Participant
    story: Story = field(repr=False)
    story_file: str
    verbose: bool = False

    @property
    def submission(self) -> Submission:
        return self.participant.submission

    @property
    def may_search(self) -> bool:
        """A search takes every core by itself."""
        return self.submission.is_lantern and self.setup.entrant.lookahead in (None, "search")


def trial_seeds(base_seed: int, count: int) -> list[int]:
    """The seeds that the course's evaluator draws."""
    dice = random.Random(base_seed)
    return [dice.randint(0, 2**32 - 1) for _ in range(count)]


def enter(submission: Submission, settings: Settings, asked: Variants) -> list[Participant]:
    """Each combination, less those whose look-ahead forbids their policy."""
    given = defaultdict[str, Any](lambda: None, settings.model_dump(exclude_unset=True))
    code, models = submission.fingerprint(), choose_models(asked.model, submission, settings)
    mark = submission.edit_mark()
    is_beside_a_model = any(model and model.name != NO_MODEL for model in models)
    entered: dict[Entrant, Participant] = {}
    refusals = []
    for model, policy, level, effort, reads, alone in itertools.product(
        models,
        asked.policy or [given["agent_policy"]],
        asked.lookahead or [given["lookahead"]],
        asked.effort or [given["search_effort"]],
        asked.read_code or [given["read_code"]],
        asked.model_alone or [settings.model_alone],
    ):
        uses_model = submission.is_lantern and model is not None and model.name != NO_MODEL
        if submission.is_lantern and alone and not is_beside_a_model:
            raise LanternError("A model alone needs a model. Set HF_TOKEN or give --base-url.")
        if policy and submission.is_lantern:
            from lantern.policies.table import POLICIES, choose_policy  # slow: it loads FastMCP

            need = POLICIES[choose_policy(policy, is_beside_a_model, "peek")].model
            policy = "explorer" if need == "required" and not uses_model else policy
            uses_model &= need != "never"
            try:
                choose_policy(policy, uses_model, level or "search")
            except LanternError as refusal:
                refusals.append(refusal)
                continue
        own = model.applied_to(settings) if model and uses_model else None
        entrant = Entrant(
            name=submission.name,
            code=code,
            policy=policy,
            lookahead=level,
            effort=effort if level in (None, "search") else None,
            read_code=reads if level in (None, "search") else False,
            model=own.llm_model if own else None,
            temperature=own.llm_temperature if own else 0,
            model_settings=model_settings(own) if own else None,
            model_alone=alone and uses_model,
        )
        chosen = model if uses_model or not submission.is_lantern else ModelChoice(NO_MODEL)
        entered.setdefault(entrant, Participant(entrant, submission, chosen, mark))
    if not entered:
        raise refusals[0]
    return list(entered.values())


def reference(settings: Settings, models: Sequence[str] = ()) -> Participant:
    """Our own agent, with no more look-ahead than a course submission has."""
    asked = Variants(policy=["auto"], lookahead=["peek"], model=models[:1], model_alone=[False])
    return enter(Submission(REFERENCE, PROJECT_DIR), settings, asked)[0]


def plan(
    entered: Sequence[Participant],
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
                entrant=each.entrant,
                game=story.name,
                story_md5=story.md5,
                max_steps=max_steps,
                seed=seed,
                time_limit=time_limit or _time_limit(each.entrant, max_steps, settings),
            ),
            each,
            story,
            _file_name(story, files.get(story.name, "")),
            verbose,
        )
        for story in stories
        for each in entered
        for seed in seeds
    ]


def model_caps(entrant: Entrant, max_steps: int, settings: Settings) -> tuple[int, int]:
    """The most calls and tokens that one trial may spend, at any level that it may choose."""
    if not entrant.model:
        return 0, 0
    from lantern.policies.table import caps

    own = settings.model_copy(update={"model_alone": entrant.model_alone})
    return caps(own, entrant.policy or "auto", entrant.lookahead or "peek", max_steps)


def _time_limit(entrant: Entrant, max_steps: int, settings: Settings) -> float:
    calls, _ = model_caps(entrant, max_steps, settings)
    searching = SECONDS_PER_EFFORT * max(1, entrant.effort or settings.search_effort)
    return SECONDS_PER_MOVE * max_steps + searching + SECONDS_PER_CALL * calls


def _file_name(story: Story, on_disk: str) -> str:
    """Other people's servers may expect the suite's own extension, which is not the version."""
    suffix = Path(on_disk).suffix.lower()
    return story.name + (suffix if re.fullmatch(r"\.z\d", suffix) else f".z{story.data[0]}")
