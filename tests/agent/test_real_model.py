"""A small real model drives every model policy. It proves the plumbing, not the skill."""

import os

import pytest

from lantern import Settings
from lantern.llm.client import ChatModel
from tests.agent.runs import run

pytestmark = pytest.mark.slow

ANSWERED = ("ok", "unusable")  # so small a model may give no reply that can be used
ROLES = {
    "react": {"react"},
    "two-phase": {"choose"},
    "layered": {"extractor", "proposer", "player"},
    "bayes": set(),
}


class Terse(ChatModel):
    """Short replies, because a tiny model rambles until it is cut off."""

    async def complete(self, prompt, seed):
        return await super().complete(prompt.model_copy(update={"max_tokens": 24}), seed)


def local_model():
    if not os.environ.get("TEST_LLM_BASE_URL"):
        pytest.skip("needs a local model: run the tests through .ci/local-model")
    url, name = os.environ["TEST_LLM_BASE_URL"], os.environ["TEST_LLM_MODEL"]
    return Terse(Settings(llm_base_url=url, llm_model=name, llm_timeout=300))


@pytest.mark.parametrize("policy", ROLES)
def test_a_real_model_drives(policy):
    model, moves = local_model(), 3 if policy == "bayes" else 1  # bayes does not ask every move
    played = run({"agent_policy": policy, "lookahead": "peek"}, model=model, max_moves=moves)
    summary = played.summary
    assert (summary.stop_reason, summary.moves) == ("out_of_moves", moves)
    assert summary.model_state in ANSWERED
    calls = [call for step in played.steps for call in step.model_calls]
    assert {call.role for call in calls} >= ROLES[policy]
    assert any(call.reply.text for call in calls)
    assert summary.usage.prompt_tokens == sum(call.reply.prompt_tokens for call in calls) > 0


def test_a_real_model_gets_through_a_run_with_a_study(riddle):
    settings = {**riddle, "llm_max_calls": 2}
    played = run(settings, model=local_model(), max_moves=10)
    assert played.summary.stop_reason == "out_of_moves"
    assert played.summary.model_state in ANSWERED
    assert played.steps[0].phase == "study" and played.steps[0].model_calls[0].reply.text
    assert played.summary.score >= 5
