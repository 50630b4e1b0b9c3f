"""Hints, through a real MCP client."""

import time

import pytest
from fastmcp.exceptions import ToolError

from lantern.protocol import Route, RouteStep
from lantern.server import hints


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(hints, "WAIT_SECONDS", 300)


def follow_hints(call, points=1):
    """Play what the hints say until the score has risen so often. No move may be in vain."""
    while points:
        move = call.play(call("hint", level=3)["command"])
        assert not move["failed"]
        assert move["moved"] or move["action"] not in ("north", "south", "east", "west")
        points -= move["score_change"] > 0
    return move


def test_hints_tell_more_at_each_level_and_lead_to_points(serve):
    call = serve(search_effort=1)
    where, what, command = [call("hint", level=level) for level in (1, 2, 3)]
    assert where["where"] == what["where"] == command["where"] is not None
    assert (where["what"], where["command"], what["command"]) == (None, None, None)
    assert what["what"] in what["said"]
    assert command["setback"] is None
    assert follow_hints(call)["score"] == where["points"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("opening", [["n", "e"], ["north", "east"], ["go north", "w", "e"]])
def test_no_hinted_command_is_in_vain_however_the_player_got_there(serve, opening):
    call = serve(search_effort=1)
    call.play(*opening)
    follow_hints(call)


@pytest.fixture
def route_is(monkeypatch):
    """Fix the search's answer, so that the test is of what a hint makes of a route."""

    def fix(*line, score=99):
        steps = tuple(RouteStep(action=action, score=5, location="") for action in line)
        route = Route(steps=steps, start_score=0, score=score, new_rooms=2)
        monkeypatch.setattr(hints, "_rehearse", lambda *_, **__: route)

    return fix


def test_a_hint_leaves_out_what_the_next_points_do_not_need(serve, route_is):
    route_is(
        "read letter", "north", "take moon", "east", "west", "west", "open chest", "take lantern"
    )
    assert follow_hints(serve())["moves"] == 4


def test_a_hint_names_only_what_the_player_has_seen(serve, route_is):
    route_is("north", "west", "open sea", "take lantern")
    call = serve()
    for command, where, what in [
        ("north", "Jetty", "the ways out"),
        ("west", "Shingle Beach", "the ways out"),
        ("open sea", "Boathouse", "the sea chest"),
    ]:
        given = call("hint", level=2)
        assert (given["where"], given["what"]) == (where, what)
        call.play(command)
    assert call("hint", level=0)["level"] == 1


def test_a_thing_is_hinted_by_its_name_whatever_the_route_calls_it(serve, route_is, games_dir):
    call = serve(game="anchor", games_dir=games_dir)
    call.play("southeast")
    route_is("examine window", "examine tall", "east", score=0)
    assert call("hint", level=2)["what"] == "the tall, wooden fence"


@pytest.mark.slow
def test_the_first_hints_in_lost_pig_take_the_short_way_and_do_not_wait(serve, games_dir):
    call = serve(game="lostpig", games_dir=games_dir, search_effort=0.3)
    assert follow_hints(call)["moves"] <= 6


@pytest.mark.slow
def test_after_a_death_undo_is_offered_and_the_move_is_named(serve):
    call = serve(search_effort=0.02)
    call.play("north", "north", "east", "east")
    with pytest.raises(ToolError, match="Call undo"):
        call.play("west")
    given = call("hint")
    assert (given["found"], given["searching"]) == (False, False)
    assert given["said"].startswith("No hint: the game is over. undo")
    assert "before move 4 ('east')" in given["said"]
    call("undo", moves=given["setback"]["moves_to_undo"])
    assert call("hint")["found"]


@pytest.mark.slow
def test_a_hint_does_not_wait_for_the_search(serve, monkeypatch):
    monkeypatch.setattr(hints, "WAIT_SECONDS", 0)
    call = serve(search_effort=1)
    given = call("hint", level=3)
    assert (given["found"], given["searching"]) == (False, True)
    assert "still searching" in given["said"]
    while not call("hint")["points"]:
        time.sleep(0.2)
