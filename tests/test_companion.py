"""Saves, undo, hints and the library, through a real MCP client, on the bundled story."""

import asyncio
import json
import time

import pytest
from fastmcp import Client
from fastmcp.exceptions import ToolError

from lantern.agent.rules import NOT_FOR_AGENTS
from lantern.common.game_commands import DIRECTIONS
from lantern.server import hints, saves
from lantern.server.tools import create_server
from lantern.settings import Settings

TO_THE_CLIFF = ["north", "north", "east"]


class Player:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        return {**result.structured_content, "said": "\n".join(b.text for b in result.content)}

    async def play(self, commands):
        return [await self("play_action", action=command) for command in commands]

    async def read(self, resource):
        return (await self.client.read_resource(f"lantern://{resource}"))[0].text

    async def everything(self):
        return await self.read("transcript"), await self.read("map"), await self("memory")


@pytest.fixture
def sitting(tmp_path):
    """Run a test against a new server. The saves stay from one sitting to the next."""

    def sit(test, companion=False, **settings):
        async def run():
            chosen = Settings(**{"saves_dir": tmp_path / "saves", **settings})
            async with Client(create_server(chosen, companion=companion)) as client:
                return await test(Player(client))

        return asyncio.run(run())

    return sit


def test_a_save_brings_back_the_game_map_and_notes_and_undo_a_life(sitting, tmp_path):
    async def first(call):
        await call.play(TO_THE_CLIFF)
        await call("add_knowledge", fact="The cliff is east.")
        assert (await call("save_game", name="../On the Cliff"))["name"] == "on-the-cliff"
        before = await call.everything()
        assert (await call.play(["east"]))[0]["died"]
        assert (await call("undo"))["undone"] == ["east"]
        assert await call.everything() == before
        assert (await call("status", suggest=False))["simulated_commands"] == 1
        with pytest.raises(ToolError, match="from 1 to 3"):
            await call("undo", moves=4)
        return before

    async def second(call):
        skerry = (await call("list_games"))["games"][0]
        assert (skerry["title"], skerry["here"]) == ("The Light at Grumble Skerry", True)
        assert [(save["name"], save["moves"]) for save in skerry["saves"]] == [("on-the-cliff", 3)]
        await call("restore_game", name="on the cliff")
        return await call.everything()

    kept = sitting(first, game_seed=7)
    assert "> north\nShingle Beach" in kept[0]
    assert sitting(second) == kept
    (file,) = tmp_path.rglob("*.json")
    written = json.loads(file.read_text())
    assert (written["version"], written["game_seed"], written["commands"]) == (1, 7, TO_THE_CLIFF)


def test_a_save_that_cannot_be_used_is_refused_and_the_game_goes_on(sitting, tmp_path):
    async def test(call):
        await call.play(["north"])
        await call("save_game")
        file = tmp_path / "saves" / "skerry" / "quick.json"
        good = json.loads(file.read_text())
        for text, cause in [
            (json.dumps({**good, "story_md5": "0" * 32}), "another release"),
            (json.dumps({**good, "version": 2}), "newer Lantern"),
            (json.dumps({**good, "commands": ["north", "a\nb"]}), "past move 1"),
            (json.dumps(good)[:50], "damaged"),
            ("[]", "damaged"),
            (" " * (saves.MAX_SAVE_BYTES + 1), "over the limit"),
        ]:
            file.write_text(text)
            with pytest.raises(ToolError, match=cause):
                await call("restore_game", name="quick")
        for tool, name in [
            ("restore_game", "other"),
            ("save_game", "autosave"),
            ("save_game", "?"),
        ]:
            with pytest.raises(ToolError, match=r"name|save_game"):
                await call(tool, name=name)
        assert (await call.play(["south"]))[0]["moves"] == 2
        file.write_text(json.dumps(good), encoding="utf-16")  # as an editor may leave it
        assert (await call("restore_game"))["moves"] == 1

    sitting(test)


def test_a_false_start_after_a_restart_loses_no_game(sitting, monkeypatch):
    monkeypatch.setattr(saves, "AUTOSAVES_KEPT", 1)

    async def false_starts(call):
        assert "'autosave-1' (skerry, " in (await call.play(["look"]))[0]["notices"][0]
        assert "notices" not in (await call.play(["look"]))[0]
        assert "move 3" in (await call("new_game"))["said"]
        await call.play(["look"])
        kept = (await call("list_games"))["games"][0]["saves"]
        assert [(save["name"], save["moves"]) for save in kept] == [
            ("autosave-3", 1),
            ("autosave-1", 3),
        ]
        assert (await call("restore_game", name="autosave-1"))["moves"] == 3

    sitting(lambda call: call.play(TO_THE_CLIFF), companion=True)
    sitting(false_starts, companion=True)


def test_an_earlier_game_that_has_ended_is_offered_as_such(sitting):
    async def test(call):
        assert "ended, " in (await call("status", suggest=False))["said"]
        with pytest.raises(ToolError, match=r"such as 'autosave-1' \(skerry\)"):
            await call("restore_game", name="other")

    sitting(lambda call: call.play([*TO_THE_CLIFF, "east"]), companion=True)
    sitting(test, companion=True)


def test_a_graded_run_neither_saves_nor_resumes(sitting, tmp_path):
    async def graded(call):
        assert "notices" not in (await call.play(["north"]))[0]
        for name in (None, "autosave", "autosave-1"):
            with pytest.raises(ToolError):
                await call("restore_game", name=name)

    sitting(lambda call: call.play(["north"]), companion=True)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.json")}
    sitting(graded)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.json")} == before != {}


def test_a_folder_that_cannot_be_written_costs_no_move(sitting, tmp_path):
    (tmp_path / "saves").write_text("a file")
    (move,) = sitting(lambda call: call.play(["north"]), companion=True)
    assert (move["moves"], "SAVES_DIR" in move["said"]) == (1, True)


@pytest.mark.parametrize("level", ["none", "peek"])
def test_below_search_no_move_can_be_taken_back(sitting, level):
    async def test(call):
        described = {tool.name: tool.description for tool in await call.client.list_tools()}
        assert described.keys() >= NOT_FOR_AGENTS
        await call.play(["north"])
        await call("save_game")
        await call.play(["north"])
        for tool, given in [("undo", {}), ("hint", {}), ("restore_game", {"name": "quick"})]:
            assert "Off below look-ahead search" in described[tool]
            with pytest.raises(ToolError, match=f"not allowed at look-ahead {level}"):
                await call(tool, **given)
        assert f"off at look-ahead {level}" in (await call.play(["undo"]))[0]["said"]
        await call("new_game")
        assert (await call("restore_game"))["moves"] == 2
        await call.play(["south"])
        assert (await call("restore_game", name="autosave-1"))["moves"] == 3

    sitting(test, companion=True, lookahead=level)


def test_hints_tell_more_at_each_level_and_lead_to_points(sitting, monkeypatch):
    monkeypatch.setattr(hints, "WAIT_SECONDS", 300)

    async def test(call):
        where, what, command = [await call("hint", level=level) for level in (1, 2, 3)]
        assert where["where"] == what["where"] == command["where"] is not None
        assert (where["what"], where["command"], what["command"]) == (None, None, None)
        assert what["what"] in what["said"]
        move = {"score_change": 0}
        while not move["score_change"]:
            given = await call("hint", level=3)
            assert (given["found"], given["setback"]) == (True, None)
            (move,) = await call.play([given["command"]])
        assert move["score"] == where["points"] > 0

    sitting(test)


@pytest.mark.parametrize("opening", [["n", "e"], ["north", "east"], ["go north", "w", "e"]])
def test_no_hinted_command_is_in_vain_however_the_player_got_there(sitting, monkeypatch, opening):
    monkeypatch.setattr(hints, "WAIT_SECONDS", 300)

    async def test(call):
        await call.play(opening)
        move = {"score_change": 0}
        while not move["score_change"]:
            (move,) = await call.play([(await call("hint", level=3))["command"]])
            assert not move["failed"]
            assert move["moved"] or move["action"] not in DIRECTIONS

    sitting(test)


def test_a_hint_names_the_move_that_lost_points(sitting, monkeypatch):
    monkeypatch.setattr(hints, "WAIT_SECONDS", 300)

    async def test(call):
        await call.play([*TO_THE_CLIFF, "east"])
        given = await call("hint")
        assert not given["found"]
        assert "before move 4 ('east')" in given["said"]
        await call("undo", moves=given["setback"]["moves_to_undo"])
        assert not (await call("status", suggest=False))["game_over"]

    sitting(test, search_effort=0.02)


def test_a_hint_does_not_wait_for_the_search(sitting, monkeypatch):
    monkeypatch.setattr(hints, "WAIT_SECONDS", 0)

    async def test(call):
        given = await call("hint", level=3)
        assert (given["found"], given["searching"]) == (False, True)
        assert given["said"].startswith("No hint")
        give_up = time.monotonic() + 300
        while not (await call("hint"))["points"]:
            assert time.monotonic() < give_up
            await asyncio.sleep(0.2)

    sitting(test)


def test_the_prompt_names_only_tools_that_exist(sitting):
    async def test(call):
        text = (await call.client.get_prompt("fellow_player")).messages[0].content.text
        named = {word.strip(".,") for word in text.split() if "_" in word}
        assert "Do not spoil" in text
        assert named <= {tool.name for tool in await call.client.list_tools()}

    sitting(test)
