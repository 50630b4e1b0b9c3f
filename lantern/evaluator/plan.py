"""Turn a sweep into jobs: each entrant plays each game with each seed."""

import hashlib
import itertools
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from lantern.common.graded_files import FOLDER, constants
from lantern.engine.library import story_files
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.evaluator.records import REFERENCE, Entrant, Protocol, Setup
from lantern.evaluator.submissions import Submission, this_lantern
from lantern.protocol import Lookahead
from lantern.settings import COURSE_MODEL, NO_MODEL, Settings, as_choice, load_settings, variable


@dataclass(frozen=True)
class ModelChoice:
    """One value of `--model`. It holds the name of the key's variable, and never the key."""

    name: str
    server: str | None = field(default=None, repr=False)
    key_variable: str = ""

    def applied_to(self, settings: Settings) -> Settings:
        """The settings for this model. If it has its own server, that is sent only its own key."""
        if self.name == NO_MODEL:
            nothing = dict.fromkeys(["hf_token", "llm_base_url", "llm_api_key"])
            return settings.model_copy(update={"llm_model": COURSE_MODEL, **nothing})
        changes: dict[str, object] = {"llm_model": self.name}
        if self.server and self.server != settings.llm_base_url:
            key = variable(self.key_variable)
            checked = load_settings({}, llm_base_url=self.server, llm_api_key=key or "")
            changes |= {"llm_base_url": self.server, "llm_api_key": checked.llm_api_key}
        return settings.model_copy(update=changes)


def choose_models(
    words: Sequence[str], submission: Submission, settings: Settings
) -> list[ModelChoice | None]:
    """The models that `--model` names. The default is `LLM_MODEL`, then the one in `agent.py`."""
    chosen = [_parse(word, place) for place, word in enumerate(words, 1)]
    if not submission.is_lantern:
        if len(chosen) > 1:
            raise LanternError(
                f"{submission.name} is not based on Lantern, so it chooses its own model. "
                "Give --model one name."
            )
        return [*chosen] or [None]
    for choice in chosen:
        if choice.name != NO_MODEL and not choice.applied_to(settings).has_model:
            raise LanternError(
                f"There is no way to reach {choice.name}. Set HF_TOKEN, or give --base-url or "
                "--model NAME@URL (docs/settings.md)."
            )
    own = constants(_readable(submission)).get("LLM_MODEL", COURSE_MODEL)
    usual = ModelChoice(settings.llm_model if "llm_model" in settings.model_fields_set else own)
    return [*chosen] or [usual if usual.applied_to(settings).has_model else ModelChoice(NO_MODEL)]


def _readable(submission: Submission) -> Path:
    """The folder whose `agent.py` gives the defaults. A broken one fails only in its own trials."""
    try:
        constants(submission.folder)
    except LanternError:
        return FOLDER
    return submission.folder


def model_settings(settings: Settings, *more: str) -> str:
    """A hash of the settings, other than its name, that affect how the model plays."""
    facts = (settings.llm_base_url, settings.llm_max_calls, settings.llm_max_tokens, *more)
    options = settings.request_options.items()
    return hashlib.sha256(repr((*facts, *options)).encode()).hexdigest()[:12]


def _parse(word: str, place: int) -> ModelChoice:
    name, *server = re.split(r"@(?=\w+://)", word, maxsplit=1)
    if not name or "://" in name:
        raise LanternError("--model takes a name, or NAME@URL. Put the name before the address.")
    name = NO_MODEL if name.lower() == NO_MODEL else name
    return ModelChoice(name, server[0] if server else None, f"LLM_{place}_API_KEY")


LIKELY_CALL_SECONDS, LIKELY_TRIAL_SECONDS, LIKELY_SEARCH_SECONDS = 3, 10, 120

# The time limit of a trial is made of these.
SECONDS_PER_MOVE = 10
SECONDS_PER_CALL = 30
SECONDS_PER_EFFORT = 300


@dataclass(frozen=True)
class Variants:
    """What the flags ask of a submission. The settings, and then its own code, decide the rest."""

    policy: Sequence[str] = ()
    lookahead: Sequence[Lookahead] = ()
    effort: Sequence[float] = ()
    read_code: Sequence[bool] = ()
    model: Sequence[str] = ()
    model_alone: Sequence[bool] = ()
    prefers_alone: bool = False
    """Below look-ahead `search`, the model plays alone unless something says otherwise."""
    adds_no_model: bool = False
    """An entrant with no model comes first. It takes no place in the numbering of the keys."""


@dataclass(frozen=True)
class Participant:
    """An entrant, and where to find it and its model."""

    entrant: Entrant
    submission: Submission
    model: ModelChoice | None
    python: str
    """A hash of its Python files alone. A running agent may change other files, such as logs."""
    policy: str
    """The policy that was asked for, or else the one that its `agent.py` names."""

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
        return self.submission.is_lantern and self.setup.entrant.lookahead in (None, "search")


def trial_seeds(base_seed: int, count: int) -> list[int]:
    """The seeds that the course's evaluator draws."""
    dice = random.Random(base_seed)
    return [dice.randint(0, 2**32 - 1) for _ in range(count)]


def enter(submission: Submission, settings: Settings, asked: Variants) -> list[Participant]:
    """An entrant for each combination of the variants that can be played."""
    given = defaultdict[str, Any](lambda: None, settings.model_dump(exclude_unset=True))
    code, models = submission.fingerprint(), choose_models(asked.model, submission, settings)
    if asked.adds_no_model:
        models.insert(0, ModelChoice(NO_MODEL))
    python = submission.fingerprint(".py")
    folder = _readable(submission)
    defaults = constants(folder) if submission.is_lantern else {}
    is_beside_a_model = any(model and model.name != NO_MODEL for model in models)
    entered: dict[Entrant, Participant] = {}
    refusals = []
    for model, policy, level, effort, reads, alone in itertools.product(
        models,
        asked.policy or [given["agent_policy"]],
        asked.lookahead or [given["lookahead"]],
        asked.effort or [given["search_effort"]],
        asked.read_code or [given["read_code"]],
        asked.model_alone or [given["model_alone"]],
    ):
        uses_model = submission.is_lantern and model is not None and model.name != NO_MODEL
        if submission.is_lantern and alone and not is_beside_a_model:
            raise LanternError(
                "A trial with --model-alone or --protocol tales needs a model. "
                "Set HF_TOKEN or give --base-url."
            )
        need: str = "required"
        if policy and submission.is_lantern:
            from lantern.policies.table import choose_policy, policies  # slow: it loads FastMCP

            need = policies(folder)[choose_policy(policy, is_beside_a_model, "peek", folder)].model
            policy = "explorer" if need == "required" and not uses_model else policy
            uses_model &= need != "never"
            try:
                choose_policy(policy, uses_model, level or "search", folder)
            except LanternError as refusal:
                refusals.append(refusal)
                continue
        if alone is None:
            is_blind = (level or defaults.get("LOOKAHEAD")) in ("none", "peek")
            alone = asked.prefers_alone and is_blind and need == "required"
        own = model.applied_to(settings) if model and uses_model else None
        hashed = model_settings(own) if own else None
        if model and not submission.is_lantern:  # it is told of this model, but may use another
            hashed = model_settings(model.applied_to(settings), model.name)
        entrant = Entrant(
            name=submission.name,
            code=code,
            policy=policy,
            lookahead=level,
            effort=effort if level in (None, "search") else None,
            read_code=reads if level in (None, "search") else False,
            model=own.llm_model if own else None,
            temperature=own.llm_temperature if own else 0,
            model_settings=hashed,
            model_alone=alone and uses_model,
        )
        chosen = model if uses_model or not submission.is_lantern else ModelChoice(NO_MODEL)
        plays = policy or as_choice(defaults.get("AGENT_POLICY", "auto"))
        entered.setdefault(entrant, Participant(entrant, submission, chosen, python, plays))
    if not entered:
        raise refusals[0]
    return list(entered.values())


def reference(settings: Settings, models: Sequence[str] = ()) -> Participant:
    """Lantern's own agent, limited to the look-ahead that an ordinary course submission has."""
    asked = Variants(policy=["auto"], lookahead=["peek"], model=models[:1], model_alone=[False])
    return enter(this_lantern(REFERENCE), settings, asked)[0]


def plan(
    entered: Sequence[Participant],
    stories: Sequence[Story],
    seeds: Sequence[int],
    settings: Settings,
    *,
    max_steps: int,
    time_limit: float | None = None,
    protocol: Protocol = "course",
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
                time_limit=time_limit or _time_limit(each, max_steps, settings),
                protocol=protocol,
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


def model_caps(who: Participant, max_steps: int, settings: Settings) -> tuple[int, int]:
    """The most calls and tokens that one trial may spend, at any level that it may choose."""
    if not (entrant := who.entrant).model:
        return 0, 0
    from lantern.policies.table import caps

    own = settings.model_copy(update={"model_alone": entrant.model_alone})
    policy = "react" if who.policy == "auto" else who.policy
    levels = [entrant.lookahead] if entrant.lookahead else get_args(Lookahead)
    calls, tokens = zip(*(caps(own, policy, level, max_steps) for level in levels), strict=True)
    return max(calls), max(tokens)


def likely_seconds(job: Job, settings: Settings) -> float:
    """A rough guess at how long a trial takes on one core, if it uses all its calls."""
    calls, _ = model_caps(job.participant, job.setup.max_steps, settings)
    effort = (job.setup.entrant.effort or settings.search_effort) / Settings().search_effort
    searching = LIKELY_SEARCH_SECONDS * effort if job.may_search else 0
    return LIKELY_TRIAL_SECONDS + LIKELY_CALL_SECONDS * calls + searching


def _time_limit(who: Participant, max_steps: int, settings: Settings) -> float:
    calls, _ = model_caps(who, max_steps, settings)
    searching = SECONDS_PER_EFFORT * max(1, who.entrant.effort or settings.search_effort)
    return SECONDS_PER_MOVE * max_steps + searching + SECONDS_PER_CALL * calls


def _file_name(story: Story, on_disk: str) -> str:
    """The story's file name, with the suite's own extension, which other servers may expect."""
    suffix = Path(on_disk).suffix.lower()
    return story.name + (suffix if re.fullmatch(r"\.z\d", suffix) else f".z{story.data[0]}")
