"""Rehearsal joined to a policy: the floor under the score, and the model's say above it."""

import base64
import itertools

import psutil
import pytest

from lantern.cli.play import EXIT_STATUS
from lantern.policies.ideas import is_playable
from lantern.policies.rehearsed import IDEA_BUDGET, IDEA_ROUNDS
from lantern.settings import PROJECT_DIR
from tests.agent.runs import run, section
from tests.scripted import ScriptedModel, call

MOVES = 10


@pytest.fixture(scope="module")
def riddle(tmp_path_factory):
    """Settings for a story with 5 points and 4 rooms in reach, and the rest behind a riddle."""
    path = tmp_path_factory.mktemp("story") / "riddle.z5"
    path.write_bytes(base64.b64decode((PROJECT_DIR / "tests/data/riddle.b64").read_bytes()))
    return {"game": str(path), "lookahead": "search", "search_effort": 0.02}


@pytest.fixture(scope="module")
def alone(riddle):
    return run(riddle, max_moves=MOVES)


def model(*replies, ideas=lambda prompt: ""):
    """Gives the replies round and round, and answers a request for ideas apart."""
    turns = itertools.cycle(replies)
    return ScriptedModel(lambda p: ideas(p) if p.user.endswith("Your ideas:") else next(turns))


def rehearsals(played):
    return [rehearsal for step in played.steps for rehearsal in step.rehearsals]


def test_without_a_model_it_rehearses_once_follows_the_route_and_explores_on(alone):
    (only,) = rehearsals(alone)
    assert (only.budget, only.score, only.new_rooms) == (1.0, 5, 3)
    assert [step.by for step in alone.steps[: only.moves]] == ["rehearsal"] * only.moves
    assert alone.steps[only.moves].by == "explorer"
    assert (alone.summary.score, alone.summary.moves) == (5, MOVES)
    assert not any(step.move.died or step.move.score_change < 0 for step in alone.steps)


def test_a_run_goes_on_after_its_rehearsal_fails(riddle):
    others, ended = set(psutil.Process().children()), []

    def end_the_engine(progress):
        if not ended:
            ended.extend(set(psutil.Process().children()) - others)
            ended[0].terminate()

    played = run({**riddle, "search_effort": 1}, max_moves=MOVES, on_progress=end_the_engine)
    (failure,) = played.summary.report["rehearsal"]["failures"]
    assert "interrupted" in failure
    assert (played.summary.stop_reason, played.summary.moves) == ("out_of_moves", MOVES)


def test_each_rehearsed_thought_comes_true(alone):
    thoughts = [(n, step.thought) for n, step in enumerate(alone.steps) if step.by == "rehearsal"]
    assert thoughts
    for number, thought in thoughts:
        prize, _, moves = thought.removeprefix("rehearsed: ").partition(" in ")
        then = alone.steps[number + int(moves.split()[0]) - 1].move
        assert then.new_room if prize == "a new room" else then.score_change == int(prize)


@pytest.mark.parametrize(
    "replies",
    [
        pytest.param([call(action="west")], id="suicide"),
        pytest.param(["Bananas!", call("new_game"), call(action="restart")], id="nonsense"),
        pytest.param([call(action="wait")], id="dithering"),
        pytest.param([call(action="take coin"), call(action="drop coin")], id="giving back"),
    ],
)
def test_no_model_can_do_worse_than_none(riddle, alone, replies):
    played = run(riddle, model=model(*replies), max_moves=MOVES)
    assert rehearsals(played)[0] == rehearsals(alone)[0]
    assert played.summary.score >= played.summary.report["rehearsal"]["promised_score"] == 5
    assert len(played.summary.rooms) == 4
    assert not any(step.move.died for step in played.steps if step.move)


def test_an_overruled_model_is_told_why_and_its_move_becomes_an_idea(riddle):
    played = run(riddle, model=model(call(action="west")), max_moves=4)
    assert played.steps[0].by == "rehearsal"
    assert played.steps[0].overruled == '"west" was not played: it is fatal.'
    assert played.steps[0].overruled in section(played.prompts("react")[1], "HINTS")
    assert any("west" in rehearsal.ideas for rehearsal in rehearsals(played))


def test_the_moves_that_the_route_can_spare_are_the_models(riddle, alone):
    played = run(riddle, model=model(call(action="wait"), call(action="jump")), max_moves=MOVES)
    assert played.summary.model_moves == MOVES - rehearsals(alone)[0].moves


def test_one_reply_accepts_a_whole_leg(riddle):
    replies = [call(action=action) for action in ("north", "east", *["follow route"] * 9)]
    played = run(riddle, model=model(*replies), max_moves=MOVES)
    leg = played.steps[2:5]
    assert "+5 in 3 moves: west, south, take" in leg[0].model_calls[-1].prompt.user
    assert [bool(step.model_calls) for step in leg] == [True, False, False]
    assert leg[0].accepts_leg and leg[-1].move.score == 5


def test_the_missing_command_raises_the_score(riddle):
    def ideas(prompt):
        return "say echo" if "never speaks first" in prompt.user else "sing"

    player = model(call(action="follow route"), ideas=ideas)
    played = run({**riddle, "search_effort": 0.05}, model=player, max_moves=25)
    assert "say echo" in played.actions
    assert (rehearsals(played)[0].score, played.summary.score) == (5, 25)
    assert sum(each.budget for each in rehearsals(played)) <= 1 + IDEA_ROUNDS * IDEA_BUDGET


def test_it_stops_rather_than_give_points_back(riddle, alone):
    route = alone.actions[: rehearsals(alone)[0].moves]
    replies = [call(action=action) for action in (*route, "say doom", *["wait", "jump"] * 5)]
    summary = run(riddle, model=model(*replies), max_moves=20).summary
    assert (summary.stop_reason, summary.score) == ("stopped", 5)
    assert summary.report["rehearsal"]["stopped_to_keep_points"]
    assert summary.ending == "cornered" != alone.summary.ending
    assert summary.ending not in EXIT_STATUS


@pytest.mark.parametrize("idea", ["restart", "north; undo", "n. take all", "\x1b", " ; "])
def test_an_unfair_idea_never_reaches_the_search(idea):
    assert not is_playable(idea)
    assert is_playable("move rug; open hatch")
