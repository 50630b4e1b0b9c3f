"""A story that opens with a question, has a menu, and gives more points than its maximum."""

import base64

import pytest

from lantern.engine.library import read_story
from lantern.engine.process import Engine
from lantern.evaluator.summary import normalised
from lantern.policies.route import BLIND_SHARE
from lantern.settings import PROJECT_DIR
from tests.agent.runs import run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def arcade(tmp_path_factory):
    path = tmp_path_factory.mktemp("story") / "arcade.z5"
    path.write_bytes(base64.b64decode((PROJECT_DIR / "tests/data/arcade.b64").read_bytes()))
    return path


@pytest.fixture(scope="module")
def played(arcade):
    return run({"game": str(arcade), "lookahead": "search", "search_effort": 0.02}, max_moves=6)


def test_score_maximum_and_room_are_read_once_the_question_is_answered(arcade):
    with Engine(read_story(arcade)) as engine:
        assert (engine.turn.score, engine.max_score, engine.turn.room) == (None, None, None)
        turn = engine.play("no")
        assert (turn.score, engine.max_score, turn.room_name) == (0, 5, "Arcade")


def test_the_search_effort_is_kept_for_after_the_question(played):
    first, second = (rehearsal for step in played.steps for rehearsal in step.rehearsals)
    assert (first.budget, second.budget) == (BLIND_SHARE, 1.0)
    assert played.summary.score == second.score == 3


def test_a_route_never_enters_a_menu_though_it_pays(played):
    assert played.summary.score == 3  # the lever's, once
    assert not any(len(step.move.typed) > 1 for step in played.steps)


def test_passing_the_maximum_is_no_ending_and_counts_as_the_maximum(arcade):
    with Engine(read_story(arcade)) as engine:
        *_, turn = map(engine.play, ["no", "north", "pull lever", "pull lever"])
        assert (turn.score, engine.max_score, turn.game_over) == (6, 5, False)
    assert normalised(6, 5) == 1


def test_the_explorer_takes_a_reward_once(arcade):
    summary = run({"game": str(arcade), "lookahead": "peek"}, max_moves=7).summary
    assert (summary.score, summary.max_score) == (3, 5)
