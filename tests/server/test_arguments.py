"""Calls as real clients make them: odd arguments, no patience, and only the structured content."""

import asyncio
import json
import threading
from typing import Literal

import pytest
from fastmcp import Client, Context
from fastmcp.exceptions import ToolError

from lantern import Settings, create_server
from lantern.common import graded_files
from lantern.server.middleware import ShortResults


def own_server():
    """The server's module, for adding tools to as a student would."""
    module = graded_files.load(graded_files.FOLDER / graded_files.SERVER, "own_server")
    module.host.configure(Settings())
    return module


def call(server, tool, arguments):
    async def run():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(run())


@pytest.fixture(scope="module")
def server():
    mcp = own_server().mcp

    @mcp.tool
    def echo(
        word: str = "",
        words: tuple[str, ...] = (),
        first: str | None = None,
        how_many: int = 1,
        loud: bool = False,
        side: Literal["left", "right"] = "left",
    ) -> str:
        given = dict(locals())
        pairs = zip(given.items(), ("", (), None, 1, False, "left"), strict=True)
        return json.dumps({name: value for (name, value), usual in pairs if value != usual})

    return mcp


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"word": "a", "toolCallId": "c1"}, {"word": "a"}),
        ({"words": '["north", "up"]'}, {"words": ["north", "up"]}),
        ({"words": "['north', 'east']"}, {"words": ["north", "east"]}),
        ({"words": "[\u201cnorth\u201d, \u201cup\u201d,]"}, {"words": ["north", "up"]}),
        ({"words": "[north, take all]"}, {"words": ["north", "take all"]}),
        ({"words": "99. north\n100. say 'hi'; up"}, {"words": ["north", "say 'hi'", "up"]}),
        ({"how_many": "3", "loud": "yes"}, {"how_many": 3, "loud": True}),
        ({"side": "Right", "first": "N/A"}, {"side": "right"}),
        ({"words": "north"}, {"words": ["north"]}),
        ({"words": [905, None]}, {"words": ["905"]}),
        ({"words": None, "how_many": None, "loud": None}, {}),
        ({"words": "", "first": " ", "how_many": "", "side": "null"}, {}),
        ({"first": 905, "word": ["a"]}, {"first": "905", "word": "a"}),
        ({"howMany": " 3"}, {"how_many": 3}),
        ({"how_many": 3.0, "loud": "false"}, {"how_many": 3}),
    ],
)
def test_what_has_one_meaning_is_accepted_by_any_tool(server, sent, meant):
    assert json.loads(call(server, "echo", sent).content[0].text) == meant


@pytest.mark.parametrize(
    ("tool", "sent", "advice"),
    [
        ("play_action", {"thought": "north"}, "'action' as text"),
        ("experiment", {"commands": '["north", "ea'}, "'commands' as a list"),
        ("play_action", {"action": None}, "'action' as text"),
        ("play_action", {"action": ["north", "up"]}, "'action' as text"),
        ("rehearse", {"moves_left": -1}, "a whole number from 1 up to 1000"),
        ("rehearse", {"moves_left": "many"}, "a whole number"),
        ("rehearse", {"budget": "nan"}, "a number from 0 up to 1"),
        ("rehearse", {"ideas": [{"a": 1}]}, "a list, each item text"),
        ("status", {"suggest": "perhaps"}, "true or false"),
        ("new_game", {"name": "zork1"}, "it takes 'game' and 'seed'"),
        ("play_action", {"input": '{"action": "north"}'}, "'action' as text"),
        ("echo", {"side": "up"}, 'one of "left", "right"'),
        ("go", {}, "Unknown tool"),
    ],
)
def test_the_rest_is_refused_in_one_sentence(server, tool, sent, advice):
    with pytest.raises(ToolError, match=advice) as refusal:
        call(server, tool, sent)
    assert "\n" not in str(refusal.value)
    assert ". " not in str(refusal.value)


def test_an_ignored_argument_is_mentioned_only_if_it_may_have_mattered(server):
    assert "Ignored text" in call(server, "echo", {"text": "a"}).content[1].text
    (move,) = call(server, "play_action", {"command": "north", "toolCallId": "c1"}).content
    assert move.text.endswith("Moves: 1]")


def test_short_results_put_the_text_in_place_of_tables():
    plain, shortened = (create_server(Settings(lookahead="peek")) for _ in range(2))
    shortened.add_middleware(ShortResults())
    short, whole = call(shortened, "valid_actions", {}), call(plain, "valid_actions", {})
    text, actions = whole.content[0].text, whole.structured_content["actions"]
    assert short.structured_content == {"actions": actions, "partial": False, "text": text}
    assert [effect["action"] for effect in whole.structured_content["effects"]] == actions


@pytest.mark.parametrize(
    ("meanwhile", "searches"),
    [("nothing", 1), ("it ends", 1), ("it ends, then a move", 2), ("another call", 2)],
)
def test_a_client_that_gave_up_collects_the_search_unless_it_has_lapsed(meanwhile, searches):
    module, runs = own_server(), []
    begun, may_end, ended = threading.Event(), threading.Event(), threading.Event()

    def search(game, report):
        runs.append(game.moves)
        begun.set()
        while not may_end.wait(0.01):
            report(0.5, "searching")
        ended.set()
        return len(runs)

    async def run():
        @module.mcp.tool
        async def slow(context: Context, patient: bool = True) -> int:
            """The wait is cut short here, since not every client tells the server it has left."""
            searching = asyncio.ensure_future(module.host.search(context, "key", search))
            if patient:
                return await searching
            await asyncio.to_thread(begun.wait)
            searching.cancel()
            await asyncio.wait([searching])
            return 0

        async with Client(module.mcp) as client:
            await client.call_tool("slow", {"patient": False})
            if meanwhile.startswith("it ends"):
                may_end.set()
                await asyncio.to_thread(ended.wait)
                await client.call_tool("inventory")
            if meanwhile.endswith(("move", "call")):
                await client.call_tool("play_action", {"action": "north"})

            async def progressed(*_):
                may_end.set()

            return (await client.call_tool("slow", progress_handler=progressed)).data

    assert asyncio.run(run()) == searches
