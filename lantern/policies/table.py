"""Every policy by name, and how each is joined to the explorer and to rehearsal."""

from typing import Literal, NamedTuple

from lantern.agent.episode import Builder, Episode
from lantern.agent.policy import Policy
from lantern.errors import LanternError
from lantern.policies.bayes import Bayes
from lantern.policies.explorer import Explorer
from lantern.policies.layered import Layered
from lantern.policies.planner import RoutePlanner
from lantern.policies.random import Random
from lantern.policies.study import StudyPhase
from lantern.policies.supervisor import Supervisor
from lantern.policies.two_phase import TwoPhase
from lantern.protocol import Lookahead
from lantern.settings import DEFAULT_MAX_CALLS, Settings

TOKENS_PER_CALL = 2000
HOW_TO_ADD_A_MODEL = "To add one, set HF_TOKEN or LLM_BASE_URL (docs/settings.md)."
NO_MODEL = f"No model is configured, so the explorer is playing. {HOW_TO_ADD_A_MODEL}"


class Entry(NamedTuple):
    """How to build a policy, and what it needs."""

    build: Builder | None
    """None for the one in `agent.py`."""
    model: Literal["never", "optional", "required"]
    needs_valid_actions: bool = False
    rehearses: bool = True
    wants_suggestions: bool = True
    """False spares the server their cost at look-ahead `search`."""
    calls_per_move: int = 1
    """With room for look-ups, notes and corrections. It sets the default cap."""


POLICIES = {
    "react": Entry(None, model="required", calls_per_move=2),
    "explorer": Entry(Explorer, model="optional", wants_suggestions=False),
    "bayes": Entry(Bayes, model="optional", needs_valid_actions=True),
    "two-phase": Entry(TwoPhase, model="required", needs_valid_actions=True, calls_per_move=3),
    "layered": Entry(Layered, model="required", calls_per_move=4),
    "random": Entry(Random, model="never", needs_valid_actions=True, rehearses=False),
}


def choose_policy(name: str, has_model: bool, lookahead: Lookahead) -> str:
    """Resolve `auto`, and refuse a policy that lacks what it needs."""
    if name == "auto":
        return "react" if has_model else "explorer"
    if name not in POLICIES:
        raise LanternError(f"There is no policy {name!r}. Choose from {', '.join(POLICIES)}.")
    if POLICIES[name].model == "required" and not has_model:
        raise LanternError(f"The {name} policy needs a model. {HOW_TO_ADD_A_MODEL}")
    if POLICIES[name].needs_valid_actions and lookahead == "none":
        raise LanternError(
            f"The {name} policy needs valid_actions, which look-ahead none forbids. "
            "Use --lookahead peek."
        )
    return name


def caps(settings: Settings, policy: str, lookahead: Lookahead, moves: int) -> tuple[int, int]:
    """The most calls and tokens that a run may spend: as set, or else enough for its moves."""
    calls, tokens = settings.llm_max_calls, settings.llm_max_tokens
    if calls is None:
        experiments = policy == "react" and lookahead == "search" and not settings.model_alone
        per_move = POLICIES.get(policy, POLICIES["react"]).calls_per_move
        calls = max(DEFAULT_MAX_CALLS, 0 if experiments else per_move * moves)
    return calls, TOKENS_PER_CALL * max(calls, DEFAULT_MAX_CALLS) if tokens is None else tokens


def assemble(
    game: Episode, react: Builder
) -> tuple[Policy, RoutePlanner | None, StudyPhase | None]:
    """Who plays the real game and, where they are allowed, its planner and its study."""
    context, planner, study = game.context, None, None
    if not isinstance(game.policy, str):
        player = game.policy(context)
    else:
        entry = POLICIES[game.policy]
        build, needs_model = entry.build or react, entry.model == "required"
        if context.rehearses:
            policy = Explorer(context) if needs_model else build(context)
            player = planner = RoutePlanner(game, policy, asks_for_ideas=not needs_model)
            study = StudyPhase(game, planner, build) if needs_model else None
            game.suggests = entry.wants_suggestions and not needs_model
        elif needs_model and not context.is_alone:
            player = Supervisor(context, build(context), stand_in=Explorer(context))
        else:
            player = build(context)
    game.join(player)
    game.players += [study] if study else []
    return player, planner, study
