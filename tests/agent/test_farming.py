"""A reward is taken once, whoever plays. Distinct actions with one wording all count."""

import base64

import pytest

from lantern.settings import PROJECT_DIR
from tests.agent.runs import run
from tests.scripted import ScriptedModel, call


@pytest.fixture(scope="module")
def tithe(tmp_path_factory):
    path = tmp_path_factory.mktemp("story") / "tithe.z5"
    path.write_bytes(base64.b64decode((PROJECT_DIR / "tests/data/tithe.b64").read_bytes()))
    return str(path)


def by_model(story, lookahead, actions, moves):
    model = ScriptedModel([call(action=action) for action in [*actions, "wait"]])
    return run(
        {"game": story, "lookahead": lookahead, "model_alone": True}, model=model, max_moves=moves
    )


def test_without_lookahead_a_repeat_is_counted_and_then_refused(tithe):
    played = by_model(tithe, "none", ["pull rope"] * 3, 3)
    assert played.actions == ["pull rope", "pull rope", "wait"]
    assert (played.summary.score, played.summary.repeated_points) == (6, 3)


def test_a_model_cannot_take_a_reward_again(tithe):
    actions = ["pull rope", "again", "take gold coin", "pull the rope"]
    played = by_model(tithe, "peek", actions, 3)
    assert (played.actions, played.summary.score) == (["pull rope", "take gold coin", "wait"], 3)
    assert played.summary.repeated_points == 0
    assert "taken once" in played.steps[1].refusal


@pytest.mark.parametrize("lookahead", ["none", "peek"])
def test_each_thing_given_with_the_same_words_counts(tithe, lookahead):
    actions = ["take gold coin", "drop coin", "take silver coin", "drop coin"]
    played = by_model(tithe, lookahead, actions, 4)
    assert (played.actions, played.summary.score) == (actions, 10)


@pytest.mark.parametrize(
    ("policy", "lookahead"),
    [
        ("explorer", "none"),
        ("explorer", "peek"),
        ("bayes", "peek"),
        ("random", "peek"),
        ("explorer", "search"),
    ],
)
@pytest.mark.slow
def test_no_policy_farms_or_stalls(tithe, policy, lookahead):
    settings = {"game": tithe, "lookahead": lookahead, "agent_policy": policy}
    played = run({**settings, "search_effort": 0.02}, max_moves=12)
    gains = [s.move.score_change - s.move.repeated_points for s in played.steps if s.move]
    assert gains.count(3) == 1
    assert lookahead == "none" or not played.summary.repeated_points
    assert played.summary.stop_reason == "out_of_moves"


@pytest.mark.parametrize("again", [["pull cord", "drag rope"], ["Drag the rope cord.", "pull it"]])
def test_other_words_are_the_same_reward_and_another_thing_is_not(tithe, again):
    coins = ["take all", "drop gold", "discard silver"]
    played = by_model(tithe, "peek", ["pull rope", *again, *coins], 4)
    assert (played.actions, played.summary.score) == (["pull rope", *coins], 13)


@pytest.mark.slow
def test_a_model_that_farms_in_its_study_is_paid_once(tithe):
    farming = call("experiment", commands=["pull rope", "pull cord"] * 4)
    model = ScriptedModel([farming, *[call(action="pull rope")] * 3, call("finish_study")])
    settings = {"game": tithe, "lookahead": "search", "search_effort": 0.02}
    played = run(settings, model=model, max_moves=12)
    assert any(step.tool == "experiment" for step in played.steps)
    assert [step.move.score_change for step in played.steps if step.move].count(3) == 1


def test_a_typed_save_does_not_count_the_last_repeat_again(tithe):
    model = ScriptedModel(["pull rope", "pull rope", "save"])
    summary = run({"game": tithe, "agent_policy": "plain"}, model=model, max_moves=3).summary
    assert (summary.score, summary.result, summary.chosen_by["model"].points) == (6, 3, 3)
