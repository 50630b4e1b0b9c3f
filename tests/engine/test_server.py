"""The tools, through a real MCP client, on the bundled story."""

import asyncio
import json

import pytest
from fastmcp import Client
from fastmcp.exceptions import ToolError

from lantern.server.notebook import MAX_NOTES
from lantern.server.tools import create_server
from lantern.settings import Settings


def with_server(test, **settings):
    async def run():
        async with Client(create_server(Settings(**settings))) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return {**result.structured_content, "said": result.content[0].text}

            await test(call)

    asyncio.run(run())


def test_only_the_last_move_says_game_over(solution):
    async def test(call):
        moves = [await call("play_action", action=command) for command in solution]
        assert moves[3]["said"].endswith("[Score: 5 | Moves: 4]")
        assert moves[-1]["said"].endswith(f"[Score: 100 | Moves: {len(solution)}]\nGAME OVER")
        assert sum("GAME OVER" in move["said"] for move in moves) == 1
        with pytest.raises(ToolError, match="new_game"):
            await call("play_action", action="look")
        assert (await call("new_game"))["said"].endswith("[Score: 0 | Moves: 0]")

    with_server(test, lookahead="none")


@pytest.mark.parametrize(
    ("level", "refused"),
    [("none", ["peek_action", "valid_actions", "rehearse"]), ("peek", ["rehearse"])],
)
def test_the_lookahead_level_is_enforced_and_counted(level, refused):
    async def test(call):
        for tool in refused:
            with pytest.raises(ToolError, match=f"not allowed at look-ahead {level}"):
                await call(tool, **({"action": "north"} if tool == "peek_action" else {}))
        before = await call("status")
        assert json.loads(before["said"])["lookahead"] == level
        if level == "none":
            assert (before["simulated_commands"], before["suggested_interactions"]) == (0, [])
            return
        with pytest.raises(ToolError, match="one command"):
            await call("peek_action", action="north. north")
        assert (await call("peek_action", action="north"))["new_room"]
        after = await call("status")
        assert after["simulated_commands"] == before["simulated_commands"] + 1
        for key in ("moves", "loc_id", "outcomes_here", "rooms_visited", "untried_directions"):
            assert after[key] == before[key]

    with_server(test, lookahead=level)


def test_valid_actions_do_what_they_say(solution):
    async def test(call):
        for command in solution[:12]:
            valid = await call("valid_actions")
            assert len(set(valid["actions"])) == len(valid["actions"]) > 0
            for effect in valid["effects"][:6]:
                peeked = await call("peek_action", action=effect["action"])
                for key in ("score_change", "loc_id", "died", "moved"):
                    assert peeked[key] == effect[key], effect
            move = await call("play_action", action=command)
            if move["score_change"]:
                assert valid["effects"][0]["score_change"] >= move["score_change"]
            if move["moved"]:
                assert move["loc_id"] in [effect["loc_id"] for effect in valid["effects"]]

    with_server(test, lookahead="peek")


def test_valid_actions_say_when_nothing_works():
    async def test(call):
        for command in ("north", "north", "east"):
            await call("play_action", action=command)
        assert "- east (fatal)" in (await call("valid_actions"))["said"]
        await call("play_action", action="east")
        valid = await call("valid_actions")
        assert (valid["actions"], valid["said"]) == ([], "No command tried changes anything here.")

    with_server(test, lookahead="peek")


def test_the_map_marks_a_one_way_exit(solution):
    async def test(call):
        for command in [*solution[:21], "up"]:
            await call("play_action", action=command)
        known = await call("get_map")
        one_way = [way for room in known["rooms"] for way in room["exits"] if way["one_way"]]
        assert [(way["command"], way["to"]) for way in one_way] == [("down", known["here"])]
        assert "(one way)" in known["said"]

    with_server(test, lookahead="none")


def test_notes_merge_and_are_bounded():
    async def test(call):
        await call("add_knowledge", fact="The key is in the sock.")
        assert not (await call("add_knowledge", fact="the KEY is in the sock"))["added"]
        assert (await call("memory"))["notes"] == ["The key is in the sock."]
        for number in range(MAX_NOTES + 5):
            kept = await call("add_knowledge", fact=f"Fact {number}")
        assert len(kept["notes"]) == MAX_NOTES
        with pytest.raises(ToolError, match="too long"):
            await call("add_knowledge", fact="x" * 1000)

    with_server(test, lookahead="none")


def test_overlapping_calls_give_the_transcript_of_the_same_moves_in_turn():
    async def test(call):
        commands = ["north", "south", "look", "west", "east", "inventory"] * 3
        calls = [call("play_action", action=command) for command in commands]
        calls += [call("status"), call("peek_action", action="north"), call("valid_actions")]
        moves = sorted((await asyncio.gather(*calls))[: len(commands)], key=lambda m: m["moves"])
        await call("new_game")
        assert [await call("play_action", action=move["action"]) for move in moves] == moves

    with_server(test, lookahead="peek")


def test_a_game_that_cannot_be_opened_leaves_the_old_one(story_file):
    async def test(call):
        await call("play_action", action="north")
        for name in ("no-such-story", str(story_file)):
            with pytest.raises(ToolError):
                await call("new_game", game=name)
        assert (await call("status"))["moves"] == 1

    with_server(test, lookahead="none")
