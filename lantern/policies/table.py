"""Every policy by name, and how each is joined to the explorer and to rehearsal."""

from pkgutil import resolve_name
from typing import Literal, NamedTuple

from lantern.agent.policy import Context, Policy
from lantern.errors import LanternError
from lantern.policies.supervisor import Supervisor
from lantern.protocol import Lookahead

HOW_TO_ADD_A_MODEL = "To add one, set HF_TOKEN or LLM_BASE_URL (docs/models.md)."
NO_MODEL = f"No model is configured, so the explorer is playing. {HOW_TO_ADD_A_MODEL}"


class Entry(NamedTuple):
    """How to build a policy, and what it needs."""

    build: str
    model: Literal["never", "optional", "required"]
    needs_valid_actions: bool = False
    rehearses: bool = True


POLICIES = {
    "react": Entry("react:React", model="required"),
    "explorer": Entry("explorer:Explorer", model="optional"),
    "bayes": Entry("bayes:Bayes", model="optional", needs_valid_actions=True),
    "two-phase": Entry("two_phase:TwoPhase", model="required", needs_valid_actions=True),
    "layered": Entry("layered:Layered", model="required"),
    "random": Entry("random:Random", model="never", needs_valid_actions=True, rehearses=False),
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


def build_policy(name: str, context: Context, lookahead: Lookahead) -> Policy:
    """The named policy, supervised if it depends on a model, and rehearsed if that is allowed."""
    entry = POLICIES[name]
    policy: Policy = resolve_name(f"lantern.policies.{entry.build}")(context)
    if entry.model == "required":
        stand_in = resolve_name("lantern.policies.explorer:Explorer")(context)
        policy = Supervisor(context, policy, stand_in)
    if entry.rehearses and lookahead == "search":
        policy = resolve_name("lantern.policies.rehearsed:Rehearsed")(context, policy)
    return policy
