"""The practice copy, and a student's own tools."""

import sys

import pytest
from fastmcp.exceptions import ToolError

from lantern import Settings, create_server


def test_every_tool_answers_for_the_copy_and_no_real_move_is_spent(serve, solution):
    call = serve()
    call.play(solution[0])
    real = call("status", suggest=False)
    assert call("begin_practice")["practice"]
    move = call.play(*solution[1:4])
    assert (move["practice"], move["score"], move["moves"]) == (True, 5, 4)
    assert "lantern" in call("inventory")["said"]
    assert len(call("get_map")["rooms"]) == 3
    call("add_knowledge", fact="The lantern is in the chest.")
    back = call("end_practice")
    for fact in ("moves", "score", "inventory", "rooms_visited", "outcomes_here", "practice"):
        assert back[fact] == real[fact]
    assert back["notes"] == ["The lantern is in the chest."]
    assert back["simulated_commands"] >= 3
    assert call("rehearse", moves_left=3, budget=0)["score"] == 5


def test_a_death_in_the_copy_is_taken_back(serve):
    call = serve()
    call("begin_practice")
    before = call.play("north", "north", "east")
    death = call.play("east")
    assert (death["died"], death["taken_back"], death["game_over"]) == (True, True, False)
    assert "GAME OVER" not in death["said"]
    assert (death["loc_id"], death["moves"]) == (before["loc_id"], 3)
    assert call.play("west")["moved"]


@pytest.mark.slow
def test_a_win_in_the_copy_becomes_the_route(serve, solution):
    call = serve()
    call("begin_practice")
    assert call.play(*solution)["won"]
    assert call("end_practice")["moves"] == 0
    assert call("rehearse", budget=0)["score"] == 100


@pytest.mark.slow
def test_the_copy_goes_where_an_experiment_ends(serve):
    call = serve()
    call("begin_practice")
    call.play("north", "west")
    assert call("experiment", commands=["open chest"], resume=True)["end"]["moves"] == 3
    assert call.play("take lantern")["score"] == 5
    call("experiment", commands=["north"], start="now")
    now = call("status", suggest=False)
    assert (now["practice"], now["location"], now["score"]) == (True, "Shingle Beach", 0)


def test_practice_needs_search(serve):
    with pytest.raises(ToolError, match="not allowed at look-ahead peek"):
        serve(lookahead="peek")("begin_practice")


@pytest.mark.slow
def test_a_students_tool_plays_in_the_copy_and_its_crash_shows_a_traceback(serve):
    server = create_server(Settings(search_effort=0.01))
    host = sys.modules["lantern_mcp_server"].host

    @server.tool
    async def stroll(steps: int) -> dict:
        move = await host.use(lambda game: game.play("north"))
        return {"speed": move.moves / steps}

    call = serve(server)
    call("begin_practice")
    assert call("stroll", steps=1)["speed"] == 1
    with pytest.raises(ToolError, match=r"(?s)Traceback.*move.moves / steps.*ZeroDivisionError"):
        call("stroll", steps=0)
    assert call("end_practice")["moves"] == 0
