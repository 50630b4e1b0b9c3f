"""The tools that play and look, through a real MCP client."""

import asyncio
import json

import pytest
from fastmcp.exceptions import ToolError
from jericho import FrotzEnv


def test_only_the_last_move_says_game_over_and_the_winner_still_has_things(serve, solution):
    call = serve(lookahead="none")
    moves = [call.play(command) for command in solution[:-1]]
    before = call("inventory")["items"]
    moves.append(call.play(solution[-1]))
    assert moves[3]["said"].endswith("[Score: 5 | Moves: 4]")
    assert moves[-1]["said"].endswith(f"[Score: 100 | Moves: {len(solution)}]\nGAME OVER")
    assert sum("GAME OVER" in move["said"] for move in moves) == 1
    held = call("inventory")["items"]
    assert len(held) == len(before)
    assert any("lantern" in thing for thing in held)
    with pytest.raises(ToolError, match="Call new_game"):
        call.play("look")
    assert call("new_game")["said"].endswith("[Score: 0 | Moves: 0]")


@pytest.mark.parametrize(
    ("level", "refused"),
    [("none", ["peek_action", "valid_actions", "rehearse"]), ("peek", ["rehearse"])],
)
def test_the_lookahead_level_is_enforced_and_counted(serve, level, refused):
    call = serve(lookahead=level)
    for tool in refused:
        with pytest.raises(ToolError, match=f"not allowed at look-ahead {level}"):
            call(tool, action="north")
    before = call("status")
    assert json.loads(before["said"])["lookahead"] == level
    if level == "none":
        assert (before["simulated_commands"], before["suggested_interactions"]) == (0, [])
        return
    with pytest.raises(ToolError, match="one command"):
        call("peek_action", action="north. north")
    assert call("peek_action", action="north")["new_room"]
    after = call("status")
    assert after["simulated_commands"] == before["simulated_commands"] + 1
    for key in ("moves", "loc_id", "outcomes_here", "rooms_visited", "untried_directions"):
        assert after[key] == before[key]


def test_valid_actions_do_what_they_say(serve, solution):
    call = serve(lookahead="peek")
    for command in solution[:8]:
        valid = call("valid_actions")
        assert len(set(valid["actions"])) == len(valid["actions"]) > 0
        for effect in valid["effects"][:6]:
            peeked = call("peek_action", action=effect["action"])
            for key in ("score_change", "loc_id", "died", "moved"):
                assert peeked[key] == effect[key], effect
        move = call.play(command)
        if move["score_change"]:
            assert valid["effects"][0]["score_change"] >= move["score_change"]
        if move["moved"]:
            assert move["loc_id"] in [effect["loc_id"] for effect in valid["effects"]]


def test_valid_actions_say_when_nothing_works(serve):
    call = serve(lookahead="peek")
    call.play("north", "north", "east")
    assert "- east (fatal)" in call("valid_actions")["said"]
    call.play("east")
    valid = call("valid_actions")
    assert (valid["actions"], valid["said"]) == ([], "No command tried changes anything here.")


def test_the_map_marks_a_one_way_exit(serve, solution):
    call = serve(lookahead="none")
    call.play(*solution[:21], "up")
    known = call("get_map")
    one_way = [way for room in known["rooms"] for way in room["exits"] if way["one_way"]]
    assert [(way["command"], way["to"]) for way in one_way] == [("down", known["here"])]
    assert "(one way)" in known["said"]


def test_a_path_that_bends_is_not_one_way_and_an_answer_is_no_exit(serve, games_dir):
    call = serve(lookahead="none", game="zork1", games_dir=games_dir)
    call.play("n", "s", "e", "open window", "w", "restart", "y")
    known = call("get_map")
    assert "one way" not in known["said"]
    exits = [way["command"] for room in known["rooms"] for way in room["exits"]]
    assert exits == ["north", "east", "west"]


def test_notes_can_be_long_corrected_and_deleted_and_none_is_dropped(serve, monkeypatch):
    monkeypatch.setattr("lantern.server.playthrough.MAX_NOTES", 4)
    call, long = serve(lookahead="none"), "The keeper said so. " * 30 + "Twice."
    for fact in ("The key is in the sock.", "the KEY is in the sock", "Dial +1", "Dial -1", long):
        call("add_knowledge", fact=fact)
    for tool, given, cause in [
        ("add_knowledge", {"fact": "A fifth."}, "4 notes already"),
        ("edit_note", {"note": "sock", "fact": "x" * 1001}, "too long"),
        ("delete_note", {"note": "dial"}, "2 notes contain"),
        ("delete_note", {"note": "gull"}, "No note contains"),
    ]:
        with pytest.raises(ToolError, match=cause):
            call(tool, **given)
    call("edit_note", note="sock", fact="The key is under the gull.")
    call("delete_note", note="dial +1")
    assert call("memory")["notes"] == ["The key is under the gull.", "Dial -1", long]


def test_memory_searches_the_whole_transcript_and_cuts_nothing(serve):
    call = serve(lookahead="none")
    beach = call.play("north")["text"]
    call.play(*["wait"] * 12)
    found = call("memory", search="Pebbles ankle", moves=0)
    assert f"> north (move 1, Shingle Beach) -> {' '.join(beach.split())}" in found["said"]
    assert call("memory", search="assistant keeper")["recent"][0]["moves"] == 0
    assert "match: 12.\nThe latest 10 follow" in call("memory", search="wait passes")["said"]


def test_go_to_walks_a_move_a_step_and_stops_at_a_surprise(serve, solution):
    call = serve(lookahead="none")
    call.play("north", "west", "east", "north")
    walk = call("go_to", room="the boathouse")
    assert ([move["action"] for move in walk["moves"]], walk["stopped"]) == (["south", "west"], "")
    assert walk["said"].endswith("[Score: 0 | Moves: 6]")
    assert "allowed" in call("go_to", room="Jetty", max_moves=1)["stopped"]
    for room, cause in [("Shingle Beach", "already"), ("Dooryard", "No room seen so far")]:
        with pytest.raises(ToolError, match=cause):
            call("go_to", room=room)
    call("new_game")
    call.play(*solution[:21])  # which ends with a way down that has no way back up
    walk = call("go_to", room="Jetty")
    assert (len(walk["moves"]), "unexpected" in walk["stopped"]) == (1, True)


def test_untried_exits_are_leads(serve):
    call = serve(lookahead="none")
    call.play("north")
    assert call("status")["untried_exits"] == ["west", "east", "north"]
    call.play("north", "north")
    assert call("status")["untried_exits"] == call("get_map")["rooms"][-1]["untried"]
    assert "south" not in call("status")["untried_exits"]


def test_untried_exits_leave_out_the_sky_and_take_in_doors(serve, games_dir):
    call = serve(lookahead="none", game="lostpig", games_dir=games_dir)
    call.play("look")
    assert call("status")["untried_exits"] == ["east", "north", "west", "south"]
    call("new_game", game="awaken")
    call.play("up")
    assert call("status")["untried_exits"] == ["east"]
    call("new_game")
    for command in FrotzEnv(str(games_dir / "awaken.z5")).get_walkthrough():
        if call.play(command)["location"] == "Church Porch":
            break
    assert call("status")["untried_exits"] == ["enter doors"]


def test_a_player_is_offered_no_spoilers(serve):
    call = serve(for_player=True)
    names = {tool.name for tool in call.portal.call(call.client.list_tools)}
    assert {"go_to", "hint", "edit_note"} <= names
    for tool in ("rehearse", "findings", "try_each", "experiment", "begin_practice"):
        assert tool not in names
        with pytest.raises(ToolError, match="--tools all"):
            call(tool)
    call.play("north")
    status = call("status")
    assert (status["suggested_interactions"], status["simulated_commands"]) == ([], 0)
    assert status["said"].splitlines()[-3::2] == [
        "Story: skerry. Score: 0 of 100. Moves: 1.",
        "Mentioned, not tried: west, east, north.",
    ]


def test_overlapping_calls_give_the_transcript_of_the_same_moves_in_turn(serve):
    call, commands = serve(lookahead="peek"), ["north", "south", "look", "west", "east"] * 3

    async def at_once():
        calls = [call.client.call_tool("play_action", {"action": it}) for it in commands]
        calls += [call.client.call_tool(tool) for tool in ("status", "valid_actions")]
        return (await asyncio.gather(*calls))[: len(commands)]

    moves = [result.structured_content for result in call.portal.call(at_once)]
    call("new_game")
    for move in sorted(moves, key=lambda move: move["moves"]):
        again = call.play(move["action"])
        assert (again["text"], again["moves"]) == (move["text"], move["moves"])


def test_a_game_that_cannot_be_opened_leaves_the_old_one(serve, story_file):
    call = serve(lookahead="none")
    call.play("north")
    for name in ("no-such-story", str(story_file)):
        with pytest.raises(ToolError):
            call("new_game", game=name)
    assert call("status")["moves"] == 1


@pytest.mark.slow
def test_a_rehearsal_with_no_budget_is_short_at_any_effort_and_the_next_goes_on(serve, monkeypatch):
    monkeypatch.setattr("lantern.server.simulator.CALL_EFFORT", 0.01)
    call = serve(search_effort=50)
    first, second = call("rehearse"), call("rehearse")
    assert first == serve(search_effort=0.01)("rehearse", budget=1)
    assert (second["score"], second["new_rooms"]) >= (first["score"], first["new_rooms"])
    assert second["simulated_commands"] != first["simulated_commands"]


@pytest.mark.slow
def test_the_search_is_kept_through_an_undo_and_resume_says_where_it_starts(serve):
    call = serve()
    call.play("north")
    call("experiment", commands="['west', 'open chest', 'take lantern']")
    rooms = {room["name"] for room in call("findings")["rooms"]}
    before = call("status", suggest=False)["simulated_commands"]
    call("undo")
    assert {room["name"] for room in call("findings")["rooms"]} >= rooms
    assert call("status", suggest=False)["simulated_commands"] - before < before / 2
    assert "no experiment" in call("experiment", commands=["north"], resume=True)["said"]
    assert "no experiment" not in call("experiment", commands=["north"], resume=True)["said"]


def test_no_tool_reaches_outside_and_the_prompt_names_only_tools_that_exist(serve):
    call = serve()
    tools = [tool.model_dump(by_alias=True) for tool in call.portal.call(call.client.list_tools)]
    assert {tool["annotations"]["openWorldHint"] for tool in tools} == {False}
    text = call.portal.call(call.client.get_prompt, "fellow_player").messages[0].content.text
    assert "Do not spoil" in text
    assert {w.strip(".,") for w in text.split() if "_" in w} <= {tool["name"] for tool in tools}
