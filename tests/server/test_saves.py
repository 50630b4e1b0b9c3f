"""Saves, autosaves and undo, through a real MCP client."""

import json
import shutil
from pathlib import Path

import pytest
from fastmcp.exceptions import ToolError

from lantern.server import saves
from tests.engine.stories import written_for_tests

TO_THE_CLIFF = ["north", "north", "east"]
WRITTEN_BY_0_2_0 = Path(__file__).parents[1] / "data" / "saves-v1"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "saves" / "skerry"


def everything(call):
    return call.read("transcript"), call.read("map"), call("memory")


def test_a_save_brings_back_the_game_map_and_notes_and_undo_a_life(serve, tmp_path):
    call = serve(game_seed=7)
    call.play(*TO_THE_CLIFF)
    call("add_knowledge", fact="The cliff is east.")
    call("save_game", name="../On the Cliff")
    before = everything(call)
    assert call.play("east")["died"]
    assert call("undo")["undone"] == ["east"]
    assert "untried: east" in before[1] and "untried: east" not in call.read("map")
    assert everything(call)[::2] == before[::2]
    assert call("status", suggest=False)["simulated_commands"] == 1
    with pytest.raises(ToolError, match="from 1 to 3"):
        call("undo", moves=4)

    later = serve()
    skerry = later("list_games")["games"][0]
    assert (skerry["title"], skerry["here"]) == ("The Light at Grumble Skerry", True)
    assert later.saves() == {"../on-the-cliff": 3}
    later("restore_game", name="../on the cliff")
    assert everything(later) == before
    (file,) = tmp_path.rglob("*.json")
    written = json.loads(file.read_text())
    assert file.parent.name == "skerry"
    assert (written["version"], written["game_seed"], written["commands"]) == (1, 7, TO_THE_CLIFF)


def test_a_save_of_0_3_0_opens_whole(serve, tmp_path):
    shutil.copytree(WRITTEN_BY_0_2_0.with_name("saves-0.3.0"), tmp_path / "saves")
    call = serve()
    now = call("restore_game", name="With the lantern")
    assert (now["moves"], now["score"], now["conditions"]["players"]) == (4, 5, ["client"])
    assert call("memory")["notes"] == ["The chest is empty now."]
    assert len(call("get_map")["rooms"]) == 3


def test_a_save_of_0_3_0_is_typed_as_it_was_then_and_goes_on_by_todays_rules(serve, tmp_path):
    """That release skipped the name, dropped the accent, and left a word's letters queued."""
    shutil.copytree(WRITTEN_BY_0_2_0.with_name("saves-0.3.0"), tmp_path / "saves")
    (story := tmp_path / "doorman.z5").write_bytes(written_for_tests("doorman").data)
    call = serve(game=str(story))
    assert call("restore_game", name="keys")["moves"] == 5
    then = call.read("transcript")
    assert "Welcome, ." in then and "You chose o." in then and "Taken." not in then
    assert call.play("take canapé")["text"] == "Taken."
    assert "You chose y." in call.play("x gong", "look", "y")["text"]
    call("save_game", name="later")
    again = serve(game=str(story))
    again("restore_game", name="later")
    assert again.read("transcript") == call.read("transcript")
    assert again("begin_practice")["last_observation"] == "You chose y."
    assert again("new_game")["awaiting_key"]


def test_saves_of_0_2_0_open_by_the_names_that_they_were_given(serve, tmp_path):
    shutil.copytree(WRITTEN_BY_0_2_0, tmp_path / "saves")
    call = serve(autosave=True)
    assert "'autosave-1' (skerry, Boathouse, move 4, score 5" in call("inventory")["said"]
    now = call("restore_game")
    assert (now["moves"], now["score"], now["conditions"]["players"][0]) == (4, 5, "unknown")
    assert call("memory")["notes"] == ["The lantern is in the chest."]
    for moves, name in enumerate(["Door +", "किला", "Before the troll!"], 1):
        assert call("restore_game", name=name)["moves"] == moves
    assert call("save_game", name="Door -")["replaced"] is None
    assert call("restore_game", name="Door +")["moves"] == 1


def test_names_that_differ_are_different_saves_and_replacing_one_is_said(serve):
    call, names = serve(), ["door +", "door -", "किला", "कील", "ข้าว", "ข่าว", "a/b", "a%2Fb"]
    for name in names:
        call.play("wait")
        assert call("save_game", name=name)["replaced"] is None
    assert sorted(call.saves().values()) == list(range(1, 9))
    with pytest.raises(ToolError, match="no save called 'door'"):
        call("restore_game", name="door")
    call("add_knowledge", fact="A later note.")
    restored = call("restore_game", name="किला")
    assert (restored["moves"], call("memory")["notes"]) == (3, ["A later note."])
    assert (
        "It replaces 'door--' (skerry, Jetty, move 2," in call("save_game", name="Door -")["said"]
    )


def test_a_save_that_cannot_be_used_is_refused_and_the_game_goes_on(serve, folder):
    call = serve()
    call.play("north")
    call("save_game")
    file = folder / "quick.json"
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
            call("restore_game", name="quick")
    for tool, name in [
        ("restore_game", "other"),
        ("save_game", "autosave"),
        ("save_game", "x" * 61),
    ]:
        with pytest.raises(ToolError, match=r"name|save_game"):
            call(tool, name=name)
    assert call.play("south")["moves"] == 2
    (folder / "My Save.JSON").write_text(json.dumps(good), encoding="utf-16")
    assert call("restore_game", name="my save")["moves"] == 1


def test_only_saves_count_towards_the_limit_and_drafts_are_cleared(serve, folder, monkeypatch):
    monkeypatch.setattr(saves, "MAX_SAVES", 2)
    call = serve()
    call("save_game", name="one")
    for stray in ("Thumbs.db", "list.json", ".0123.part"):
        (folder / stray).write_text("x")
    call("save_game", name="two")
    assert not (folder / ".0123.part").exists()
    with pytest.raises(ToolError, match="2 saves already"):
        call("save_game", name="three")


def test_a_name_that_two_stories_have_opens_the_one_that_is_meant(serve, story, tmp_path):
    (tmp_path / "twin.z5").write_bytes(story.data + bytes(512))
    call = serve(games_dir=tmp_path)
    call("save_game")
    call("new_game", game="twin")
    call("save_game")
    call("new_game", game="skerry")
    assert call("restore_game")["game"] == "twin"
    assert call("restore_game", name="quick")["game"] == "twin"
    assert call("restore_game", name="quick", game="Skerry")["game"] == "skerry"


@pytest.mark.slow
def test_no_game_is_pruned_until_the_limit_and_then_it_is_said(serve, monkeypatch):
    monkeypatch.setattr(saves, "MAX_SAVES", 7)
    call = serve(autosave=True)
    call.play("north")
    call("save_game")
    for _ in range(2):
        call("restore_game", name="quick")
    assert call.saves() == {"quick": 1, "autosave-1": 1}
    for _ in range(6):
        call.play("look")
        call("restore_game", name="quick")
    assert len(call.saves()) == 8
    assert "so 'autosave-1' (skerry" in call.play("look")["said"]


def test_the_game_on_offer_can_be_had_after_a_false_start(serve):
    serve(autosave=True).play(*TO_THE_CLIFF)
    call = serve(autosave=True)
    assert "'autosave-1' (skerry, " in call.play("look")["notices"][0]
    assert "notices" not in call.play("look")
    assert call("restore_game")["moves"] == 3
    assert call.saves() == {"autosave-1": 3, "autosave-2": 2}
    call.play("east")
    assert "ended, " in call("new_game")["said"]
    with pytest.raises(ToolError, match=r"such as 'autosave-3' \(skerry\)"):
        call("restore_game", name="other")


@pytest.mark.parametrize("undone", [0, 5])
def test_a_game_never_writes_to_the_autosave_that_it_was_restored_from(serve, undone):
    first, second = serve(autosave=True), serve(autosave=True)
    first.play(*["wait"] * 6)
    second("restore_game")
    if undone:
        second("undo", moves=undone)
    second.play("north")
    first.close()
    assert second.saves() == {"autosave-1": 6, "autosave-2": 7 - undone}


def test_a_game_whose_autosave_was_deleted_does_not_write_over_the_next_one(serve, folder):
    first, second = serve(autosave=True), serve(autosave=True)
    first.play("north")
    (folder / "autosave-1.json").unlink()
    second.play("look")
    first.play("west")
    assert first.saves() == {"autosave-1": 1, "autosave-2": 2}


def test_going_back_keeps_the_notes_and_the_map_even_after_a_restart(serve):
    call = serve(autosave=True)
    call("add_knowledge", fact="The gull is tame.")
    call("save_game")
    call.play("north", "west")
    call("edit_note", note="gull", fact="The gull bites.")
    call("undo")
    call.play("east")
    rooms = call("get_map")["rooms"]
    assert [room["name"] for room in rooms][2:] == ["Boathouse", "Rock Pools"]
    assert call("restore_game", name="quick")["moves"] == 0
    assert (call("get_map")["rooms"], call("memory")["notes"]) == (rooms, ["The gull bites."])
    call.play("look")
    later = serve(autosave=True)
    later("restore_game")
    assert later("get_map")["rooms"] == rooms
    assert [move["action"] for move in later("go_to", room="boathouse")["moves"]] == [
        "north",
        "west",
    ]


def test_a_tool_that_replaces_something_takes_no_guesses(serve):
    call = serve()
    call("save_game")
    call.play("north")
    for tool, given, cure in [
        ("save_game", {"slot": "before troll"}, "takes 'name'"),
        ("new_game", {"story": "zork1"}, "takes 'game'"),
        ("restore_game", {"save": "other"}, "takes 'name'"),
        ("undo", {"steps": 3}, "takes 'moves'"),
        ("new_game", {"game": "none"}, "no story called 'none'"),
    ]:
        with pytest.raises(ToolError, match=cure):
            call(tool, **given)
    call("save_game", name="none")
    assert call.saves() == {"quick": 0, "none": 1}
    call("save_game")
    assert call("restore_game", name="None")["moves"] == 1


def test_a_damaged_autosave_is_mentioned(serve, folder):
    serve(autosave=True).play("north")
    (folder / "autosave-2.json").write_text("{")
    call = serve(autosave=True)
    assert "'skerry/autosave-2.json' is damaged" in call.play("look")["said"]
    assert (folder / "autosave-2.json").read_text() == "{"


@pytest.mark.parametrize("then", ["a call", "the exit"])
def test_an_autosave_that_fails_costs_no_move_and_is_written_later(serve, folder, then):
    folder.parent.write_text("a file")
    call = serve(autosave=True)
    move = call.play("north")
    assert (move["moves"], "SAVES_DIR" in move["said"]) == (1, True)
    folder.parent.unlink()
    call("inventory") if then == "a call" else call.close()
    assert json.loads((folder / "autosave-1.json").read_text())["commands"] == ["north"]


def test_a_graded_run_neither_saves_nor_resumes(serve, tmp_path):
    serve(autosave=True).play("north")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.json")}
    graded = serve()
    assert "notices" not in graded.play("north")
    for name in (None, "autosave", "autosave-1"):
        with pytest.raises(ToolError):
            graded("restore_game", name=name)
    graded.close()
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.json")} == before != {}


@pytest.mark.parametrize("level", ["none", "peek"])
def test_below_search_no_move_can_be_taken_back(serve, level):
    call = serve(autosave=True, lookahead=level)
    call.play("north")
    call("save_game")
    call.play("north")
    for tool, given in [("undo", {}), ("hint", {}), ("restore_game", {"name": "quick"})]:
        with pytest.raises(ToolError, match=f"not allowed at look-ahead {level}"):
            call(tool, **given)
    assert f"off at look-ahead {level}" in call.play("undo")["said"]
    call("new_game")
    assert call("restore_game")["moves"] == 2
    call.play("south")
    with pytest.raises(ToolError, match="earlier position is not allowed"):
        call("restore_game", name="autosave-1")


def test_a_save_remembers_the_most_lookahead_that_its_game_had(serve):
    helped = serve(autosave=True)
    helped("peek_action", action="north")
    helped.play("north")
    blind = serve(autosave=True, lookahead="none")
    assert "at look-ahead search" in blind("restore_game")["said"]
    assert blind("status")["simulated_commands"] == 1
    assert blind("save_game")["conditions"]["lookahead"] == "search"


def test_half_an_emoji_in_a_note_or_a_name_does_not_stop_the_saving(serve):
    call = serve(autosave=True)
    assert call("add_knowledge", fact="A gull \ud83d")["notes"] == ["A gull ?"]
    call.play("north")
    call("save_game", name="gull \udca9")
    assert call.saves() == {"autosave-1": 1, "gull-?": 1}
