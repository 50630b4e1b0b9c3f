"""Without copies to think in: walking, queueing, lending moves, and being told what happened."""

from lantern.policies import supervisor
from tests.agent.runs import run, section
from tests.scripted import ScriptedModel, call


def play(replies, moves, **settings):
    return run(settings, model=ScriptedModel(replies), max_moves=moves)


def test_a_queue_and_a_walk_each_cost_one_call_and_are_followed_by_a_digest(solution):
    replies = [call("queue", commands=solution[:6]), call("go_to", room="boathouse")]
    played = play([*replies, call(action="wait")], 9)
    assert played.actions == [*solution[:6], "west", "west", "wait"]
    assert (played.summary.usage.calls, played.summary.model_moves) == (3, 9)
    prompt = played.prompts("react")[1]
    told = section(prompt, "CURRENT LOCATION")
    assert "north -> new room: Shingle Beach" in told and "You open the sea chest" in told
    assert "chest" in section(prompt, "ROOMS")


def test_a_queue_stops_at_the_first_surprise():
    played = play([call("queue", commands=["north", "take moon", "west"]), call(action="wait")], 3)
    assert played.actions == ["north", "take moon", "wait"]


def test_a_queued_command_keeps_the_rules():
    played = play([call("queue", commands=["north", "restart", "west"]), call(action="wait")], 2)
    assert played.actions == ["north", "wait"]


def test_a_walk_to_an_unknown_room_costs_nothing():
    played = play([call("go_to", room="The Moon"), call(action="wait")], 1)
    assert "no room called" in section(played.prompts("react")[1], "WARNING")


def test_the_explorer_has_just_the_moves_that_it_is_lent():
    played = play([call("explore", moves=4), call(action="wait")], 5)
    assert [step.by for step in played.steps if step.move] == ["explorer"] * 4 + ["model"]
    assert "new room" in played.prompts("react")[1]


def test_a_refusal_is_listed_with_its_room_until_it_is_overcome(riddle):
    actions = ["north", "north", "east", "west", "say echo", "north", "wait"]
    played = play([call(action=action) for action in actions], 7, game=riddle["game"])
    listed = ["Hall: north -> The voice wants" in prompt for prompt in played.prompts("react")]
    assert listed == [False, False, True, True, True, True, False]
    assert played.actions == actions  # the second "north" in the hall is no repeat


def test_at_peek_a_fatal_move_is_not_played(riddle):
    replies = [call(action="west"), call(action="north")]
    played = play(replies, 1, game=riddle["game"], lookahead="peek")
    assert played.actions == ["north"]
    assert "You fall" in section(played.prompts("react")[1], "WARNING")


def test_a_model_that_gets_nowhere_gives_way_to_the_explorer():
    played = play([call(action=f"take thing{n}") for n in range(20)], 20)
    wasted = supervisor.PATIENCE // supervisor.WASTED_MOVE
    players = [step.by for step in played.steps if step.move]
    assert players[: wasted + supervisor.FIRST_RELIEF + 1] == [
        *["model"] * wasted,
        *["explorer"] * supervisor.FIRST_RELIEF,
        "model",
    ]
