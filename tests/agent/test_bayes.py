"""The Bayesian policy: its arithmetic by hand and by property, then whole games."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from lantern import read_trace
from lantern.policies.bayes import (
    SITUATIONS,
    ProgressJudge,
    Question,
    Rate,
    Stakes,
    best_match,
    index_in,
    situation_in,
    uniform,
    updated,
    value_of_information,
)
from lantern.protocol import Move, Status
from tests.agent.runs import run, section
from tests.scripted import ScriptedModel

pytestmark = pytest.mark.slow

BAYES = {"agent_policy": "bayes", "lookahead": "peek"}

quickly = settings(max_examples=150, derandomize=True, deadline=None, database=None)
chances = st.floats(0.01, 0.99)
beliefs = st.lists(chances, min_size=1, max_size=12).map(lambda w: [x / sum(w) for x in w])
stakes = st.builds(Stakes, st.floats(0.1, 50), st.floats(-50, -0.1))


def status(description="", inventory=(), room=1, score=0):
    return Status.model_construct(
        description=description,
        last_observation="",
        inventory=inventory,
        untried_directions=(),
        loc_id=room,
        score=score,
    )


def test_an_answer_moves_the_belief_as_bayes_rule_says():
    assert updated(uniform(4), 2, 0.7) == approx([0.1, 0.1, 0.7, 0.1])
    # 0.5 x 0.1, 0.3 x 0.8 and 0.2 x 0.1 are 5, 24 and 2 hundredths.
    assert updated([0.5, 0.3, 0.2], 1, 0.8) == approx([5 / 31, 24 / 31, 2 / 31])


def test_utility_is_the_better_of_acting_and_abstaining():
    assert Stakes().utility([0.7, 0.3]) == approx(0.7 - 0.15)
    assert Stakes().utility(uniform(10)) == approx(-0.05)
    assert Stakes(reward=0.1).utility(uniform(10)) == approx(-0.01)


def test_values_of_information_worked_by_hand():
    # Any answer lifts the best of four from 0.25 (abstain, -0.05) to 0.7 (0.55).
    assert value_of_information(uniform(4), 0.7, 0.7, Stakes()) == approx(0.7 * 0.6)
    # Following the source is right 0.8 of the time (0.7), against 0.6 (0.4) without it.
    assert value_of_information([0.6, 0.4], 0.8, 0.5, Stakes()) == approx(0.5 * 0.3)
    # No answer from this source could change the choice.
    assert value_of_information([0.9, 0.1], 0.8, 1.0, Stakes()) == 0


def test_stakes_are_moving_averages_of_gains_and_of_losses():
    after = Stakes().after(10).after(0).after(-5)
    assert (after.reward, after.penalty, after.abstention) == approx((3.7, -1.85, -0.185))


def test_evidence_is_shared_out_among_situations():
    rate = Rate([(7, 3)] * 5)
    situation = dict.fromkeys(SITUATIONS, 0.0) | {"puzzle": 0.75, "combat": 0.25}
    rate.record(situation, False)
    assert rate.mean(situation) == approx(0.75 * 7 / 10.75 + 0.25 * 7 / 10.25)
    assert rate.counts["dialogue"] == (7, 3)


@quickly
@given(beliefs, st.lists(st.tuples(st.integers(0, 99), chances), max_size=6))
def test_beliefs_sum_to_one(belief, answers):
    for named, reliability in answers:
        belief = updated(belief, named % len(belief), reliability)
        assert sum(belief) == approx(1) and min(belief) >= 0


@quickly
@given(beliefs, chances, chances, stakes)
def test_information_is_never_worth_less_than_nothing(belief, reliability, coverage, stakes):
    assert value_of_information(belief, reliability, coverage, stakes) >= 0


@quickly
@given(st.integers(0, 5), st.integers(0, 5), chances, stakes)
def test_information_is_worthless_under_certainty(before, after, reliability, stakes):
    certain = [0.0] * before + [1.0] + [0.0] * after
    assert value_of_information(certain, reliability, 1.0, stakes) == 0


def test_a_key_beside_a_locked_door_adds_nine_to_puzzle():
    assert situation_in(status("A locked door."))["puzzle"] == approx(2 / 6)
    assert situation_in(status("A locked door.", ("a key",)))["puzzle"] == approx(11 / 15)


def test_only_what_is_new_is_a_success():
    progress = ProgressJudge()
    progress.visit(status())

    def judge(room, inventory=(), score=0, **facts):
        move = Move(action="", text="", score=score, moves=1, loc_id=room, location="", **facts)
        return progress.judge(move, (), status("", inventory, room, score))

    assert judge(2, new_room=True) is True
    assert judge(1) is False, "pacing"
    assert judge(1, ("a key",)) is True
    assert judge(2, ("a key",)) is None, "a known room, but with something new"
    assert judge(2, ("a key",), score=5, score_change=5) is True
    assert judge(2, ("a key",), score=4, score_change=-1) is False


def test_free_sources_match_untried_actions_by_keyword():
    actions = ["north", "push chest", "open chest"]
    assert best_match("The chest is closed.", Question(None, actions, [0, 0, 0])) == 2
    assert best_match("The chest is closed.", Question(None, actions, [0, 0, 1])) == 1
    assert best_match("A gull.", Question(None, actions, [0, 0, 0])) is None


@pytest.mark.parametrize(
    ("reply", "index"),
    [("2", 1), ("**1.** north", 0), ("Open chest.", 1), ("0", None), ("3", None), ("", None)],
)
def test_the_models_answer_is_a_number_or_a_listed_command(reply, index):
    assert index_in(reply, ["north", "open chest"]) == index


def offered(prompt):
    return re.findall(r"(?m)^\d+\. (.*?)(?: \(tried.*)?$", section(prompt.user, "COMMANDS"))


def misleader(prompt):
    """Names whatever has been tried most, and so walks in circles."""
    lines = section(prompt.user, "COMMANDS").splitlines()
    tries = [int((re.findall(r"tried (\d+)x", line) or [0])[0]) for line in lines]
    return str(tries.index(max(tries)) + 1)


def oracle(solution):
    """Names the solution's next command, in whichever words it is offered."""
    left = list(solution)

    def answer(prompt):
        wanted = set(left.pop(0).split())
        shared = [
            len(wanted & set(a.split())) / len(wanted | set(a.split())) for a in offered(prompt)
        ]
        return str(shared.index(max(shared)) + 1)

    return answer


@pytest.fixture(scope="module")
def misled():
    return run(BAYES, model=ScriptedModel(misleader), max_moves=18)


def test_it_stops_asking_a_model_that_misleads(misled):
    asked = [bool(step.model_calls) for step in misled.steps]
    assert all(asked[:5]) and not any(asked[15:])
    model = misled.summary.report["reliability"]["model"]["exploration"]
    assert model["beta"] - 3 > model["alpha"] - 7 > 0


def test_it_keeps_asking_a_model_that_is_right_and_scores_more(misled, solution):
    helped = run(BAYES, model=ScriptedModel(oracle(solution)), max_moves=18)
    assert all(step.model_calls for step in helped.steps)
    assert helped.summary.model_moves == 18
    assert helped.summary.score > misled.summary.score


def test_without_a_model_it_explores_and_traces_its_workings(tmp_path):
    run(BAYES, max_moves=8, trace=tmp_path / "run.jsonl")
    trace = read_trace(tmp_path / "run.jsonl")
    openers = [step.details["consultations"][0] for step in trace.steps]
    first = next(consultation for consultation in openers if consultation["asked"])
    values = first["value_of_information"]
    assert set(values) == {"look", "examine", "inventory"}
    assert values[first["asked"]] == max(values.values()) > 0
    assert len(trace.summary.rooms) > 2
    assert trace.summary.report["reliability"]["look"]["exploration"]["alpha"] > 1
