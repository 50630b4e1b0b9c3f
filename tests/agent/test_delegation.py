"""Without copies to think in: walking, queueing, lending moves, and being told what happened."""

import asyncio

import pytest
from fastmcp import Client

from lantern import Run, Settings, create_server
from lantern.policies import supervisor
from tests.agent.runs import collect, run, section
from tests.scripted import ScriptedModel, call


def play(replies, moves, **settings):
    return run(settings, model=ScriptedModel(replies), max_moves=moves)


def test_a_queue_and_a_walk_each_cost_one_call_and_the_model_hears_what_happened(solution):
    replies = [call("queue", commands=solution[:6]), call("go_to", room="boathouse")]
    played = play([*replies, call(action="wait")], 9)
    assert played.actions == [*solution[:6], "west", "west", "wait"]
    assert (played.summary.usage.calls, played.summary.model_moves) == (3, 9)
    prompt = played.prompts("react")[1]
    told = section(prompt, "RECENT ACTIONS")
    assert "Several million pebbles" in told and "You open the sea chest" in told
    assert "west led to Boathouse" in section(prompt, "ROOMS")


def test_a_walk_ends_with_the_move_budget(solution):
    replies = [call("queue", commands=solution[:6]), call("go_to", room="boathouse")]
    assert play(replies, 7).summary.moves == 7


@pytest.mark.parametrize("name", ["go_to", "explore", "queue"])
@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_a_students_tool_runs_though_it_has_the_name_of_one_of_ours(name):
    async def main(settings):
        server = create_server(settings)

        @server.tool(name=name)
        def mine(where: str) -> str:
            """My very own."""
            return f"Mine: {where}"

        model = ScriptedModel([call(name, where="there"), call(action="wait")])
        async with Client(server) as client:
            return await collect(Run(client, settings, model=model, max_moves=1))

    first = asyncio.run(main(Settings(lookahead="none"))).steps[0]
    assert first.observation == "Mine: there"
    assert first.model_calls[0].prompt.system.count(f"- {name} ") == 1


def test_a_queue_stops_at_the_first_surprise():
    played = play([call("queue", commands=["north", "take moon", "west"]), call(action="wait")], 3)
    assert played.actions == ["north", "take moon", "wait"]


def test_a_queued_command_keeps_the_rules():
    played = play([call("queue", commands=["north", "restart", "west"]), call(action="wait")], 2)
    assert played.actions == ["north", "wait"]


@pytest.mark.slow
def test_a_walk_to_an_unknown_room_costs_nothing():
    played = play([call("go_to", room="The Moon"), call(action="wait")], 1)
    assert "Near names: Jetty" in section(played.prompts("react")[1], "WARNING")


def test_a_walk_to_a_misnamed_room_is_refused_with_the_near_names():
    replies = [call("queue", commands=["north", "west"]), call("go_to", room="Shingle Bench")]
    played = play([*replies, call(action="wait")], 3)
    assert played.actions == ["north", "west", "wait"]
    assert "Near names: Shingle Beach" in section(played.prompts("react")[2], "WARNING")


def test_the_explorer_has_just_the_moves_that_it_is_lent():
    played = play([call("explore", moves="4"), call(action="wait")], 5)
    assert [step.by for step in played.steps if step.move] == ["explorer"] * 4 + ["model"]
    assert "4. (" in section(played.prompts("react")[1], "RECENT ACTIONS")


@pytest.mark.slow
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


@pytest.mark.slow
def test_at_peek_a_move_that_loses_points_is_played_only_if_the_model_insists(riddle):
    replies = [call(action=action) for action in ("take coin", "drop coin", "drop coin")]
    played = play(replies, 2, game=riddle["game"], lookahead="peek")
    assert played.actions == ["take coin", "drop coin"]
    assert "loses points" in section(played.prompts("react")[2], "WARNING")


@pytest.mark.slow
def test_at_peek_nonsense_costs_one_move_and_then_only_calls(riddle):
    replies = [call(action=action) for action in ("take moon", "take sun", "north")]
    played = play(replies, 2, game=riddle["game"], lookahead="peek")
    assert played.actions == ["take moon", "north"]
    assert "not understood" in section(played.prompts("react")[2], "WARNING")


@pytest.mark.slow
def test_lent_moves_do_not_undo_what_the_model_has_put_in_place():
    actions = ["north", "west", "open chest", "take lantern", "put lantern in chest"]
    played = play([call("queue", commands=actions), call("explore", moves=2)], 7, lookahead="peek")
    assert played.actions[:5] == actions
    assert not any("lantern" in item for step in played.steps[-2:] for item in step.inventory)
