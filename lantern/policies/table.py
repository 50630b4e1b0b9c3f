"""Every policy by name, what it needs, and how it is joined to the explorer and the search."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from lantern.agent.episode import Builder, Episode
from lantern.agent.policy import Policy
from lantern.common import graded_files
from lantern.errors import LanternError
from lantern.policies.baselines import BlindEpisode, Plain, Random
from lantern.policies.bayes import Bayes
from lantern.policies.explorer import Explorer
from lantern.policies.layered import Layered
from lantern.policies.route import RouteFollower
from lantern.policies.study import PracticeGame, Study
from lantern.policies.supervisor import Supervisor
from lantern.policies.two_phase import TwoPhase
from lantern.protocol import Lookahead
from lantern.settings import Settings, as_choice

LEAST_CALLS = 100
STUDY_CALLS, STUDY_TOKENS, TOKENS_PER_STUDY_CALL = 40, 100_000, 12_000
HOW_TO_ADD_A_MODEL = "To add one, set HF_TOKEN or LLM_BASE_URL (docs/settings.md)."
NO_MODEL = f"No model is configured, so Lantern plays without one. {HOW_TO_ADD_A_MODEL}"


class Entry(NamedTuple):
    """How to build a policy, and what it needs."""

    build: Builder | None
    """None for a policy that is in `agent.py`."""
    model: Literal["never", "optional", "required"]
    needs_valid_actions: bool = False
    rehearses: bool = True
    """False for a policy that always chooses its own moves, with no search and no explorer."""
    calls_per_move: int = 1
    tokens_per_call: int = 4000
    """These two set the default caps. They leave room for look-ups and corrections."""
    episode: type[Episode] = Episode


POLICIES = {
    "react": Entry(None, model="required", calls_per_move=2, tokens_per_call=5000),
    "explorer": Entry(Explorer, model="never"),
    "bayes": Entry(Bayes, model="optional", needs_valid_actions=True),
    "two-phase": Entry(TwoPhase, model="required", needs_valid_actions=True, calls_per_move=3),
    "layered": Entry(Layered, model="required", calls_per_move=4),
    "plain": Entry(
        Plain, "required", rehearses=False, tokens_per_call=30_000, episode=BlindEpisode
    ),
    "random": Entry(Random, model="never", needs_valid_actions=True, rehearses=False),
}
OWN_POLICY = POLICIES["react"]._replace(model="optional", rehearses=False)
"""The entry of a policy that a student has added to `agent.py`."""


def policies(folder: Path = graded_files.FOLDER) -> dict[str, Entry]:
    """The built-in policies, and those that have been added to the `agent.py` in a folder."""
    own = (as_choice(name) for name in graded_files.policy_names(folder))
    return POLICIES | {name: OWN_POLICY for name in own if name != "react"}


def choose_policy(
    name: str, has_model: bool, lookahead: Lookahead, folder: Path = graded_files.FOLDER
) -> str:
    """Resolve `auto`, and refuse a policy that lacks what it needs."""
    if name == "auto":
        return "react" if has_model else "explorer"
    known = policies(folder)
    if name not in known:
        raise LanternError(
            f"There is no policy {name!r}. Choose from {', '.join(known)}, "
            "or write it between the braces of POLICIES in agent.py."
        )
    if known[name].model == "required" and not has_model:
        raise LanternError(f"The {name} policy needs a model. {HOW_TO_ADD_A_MODEL}")
    if known[name].needs_valid_actions and lookahead == "none":
        raise LanternError(
            f"The {name} policy needs valid_actions, which look-ahead none forbids. "
            "Use --lookahead peek."
        )
    return name


def caps(settings: Settings, policy: str, lookahead: Lookahead, moves: int) -> tuple[int, int]:
    """The most calls and tokens that a run may spend: as set, or else enough for its moves."""
    calls, tokens = settings.llm_max_calls, settings.llm_max_tokens
    if policy == "react" and lookahead == "search" and not settings.model_alone:
        enough = max(STUDY_TOKENS, TOKENS_PER_STUDY_CALL * (calls or 0))
        calls = STUDY_CALLS if calls is None else calls
    else:
        entry = POLICIES.get(policy, OWN_POLICY)
        calls = max(LEAST_CALLS, entry.calls_per_move * moves) if calls is None else calls
        enough = entry.tokens_per_call * max(calls, LEAST_CALLS)
    return calls, enough if tokens is None else tokens


def assemble(
    game: Episode, own: Mapping[str, Builder]
) -> tuple[Policy, RouteFollower | None, Study | None]:
    """Return the player of the real game and, where they are used, its route and its study.

    `own` has the policies of `agent.py`.
    """
    context, route, study = game.context, None, None
    if not isinstance(game.policy, str):
        player = game.policy(context)
    else:
        entry = policies()[game.policy]
        build = entry.build or {as_choice(name): own[name] for name in own}[game.policy]
        needs_model = entry.model == "required"
        if context.rehearses:
            player = route = RouteFollower(
                game, Explorer(context) if needs_model else build(context)
            )
            if needs_model:
                study = (Study if game.policy == "react" else PracticeGame)(game, route, build)
            game.suggests = False
        elif needs_model and not context.is_alone:
            player = Supervisor(context, build(context), explorer=Explorer(context))
        else:
            player = build(context)
    game.join(player)
    game.players += [study] if study else []
    return player, route, study
