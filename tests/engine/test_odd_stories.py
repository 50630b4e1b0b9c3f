"""Stories as people bring them: odd openings, menus, endings and compilers."""

import pytest

from lantern import LanternError, Settings
from lantern.cli import main
from lantern.common.game_commands import is_fair, is_meta, is_obscene, tool_for
from lantern.engine import replies
from lantern.engine.story import read_story
from lantern.server import wording
from lantern.server.playthrough import Playthrough
from tests.agent.runs import run
from tests.engine.stories import written_for_tests

ATTIC, MOOR = written_for_tests("attic"), written_for_tests("moor")


@pytest.fixture
def start():
    games = []

    def start_(story):
        games.append(Playthrough(story, Settings(search_effort=0.02)))
        return games[-1]

    yield start_
    for game in games:
        game.close()


def test_an_opening_list_of_keys_and_a_pause_for_space_are_passed(start):
    game = start(ATTIC)
    assert (game.latest.typed, game.latest.location) == (("b",), "Attic")
    assert game.play("enter bed").awaiting_key
    woken = game.play("")
    assert (woken.text, woken.typed, woken.awaiting_key) == ("You wake.", (" ",), False)


def test_an_entry_is_chosen_and_an_ordinary_command_closes_the_menu(start):
    game = start(ATTIC)
    opened = game.play("read diary")
    assert (opened.in_menu, opened.menu_entries) == (True, ("Monday", "Tuesday"))
    assert "2. Tuesday" in opened.text
    assert '"menu 2"' in opened.text
    status = game.status()
    assert (status.in_menu, status.awaiting_key, status.location) == (True, False, "Attic")
    assert "A window is open" in status.description
    with pytest.raises(LanternError, match="no such choice"):
        game.play("menu 3")
    assert "up the flue" in game.play("menu 2").text
    assert "It rained" in game.play("menu monday").text
    assert game.simulator.rehearse(3, (), None, 1.0, 0).score == 5
    played = game.play("undo knot")
    assert (played.score, played.in_menu, played.moves) == (5, False, 4)


@pytest.mark.parametrize(
    ("file", "entries", "entry", "words"),
    [
        ("lostpig.z8", 5, "how to play", "UNDO command"),
        ("snacktime.z8", 5, "3", "Hardy hates bugs"),
    ],
)
def test_menus_are_read_from_either_window(games_dir, start, file, entries, entry, words):
    game = start(read_story(games_dir / file))
    assert len(game.play("help").menu_entries) == entries
    read = game.play(f"menu {entry}")
    assert words in read.text
    assert len(read.menu_entries) == entries
    assert not game.play("menu q").in_menu


def test_neither_a_menu_nor_an_obscenity_is_offered_though_one_pays(start):
    game = start(ATTIC)
    valid = game.simulator.valid_actions()
    assert "fatal" not in wording.valid_actions(valid)
    assert [effect.score_change for effect in valid.effects if effect.score_change] == [5]
    assert not [action for action in valid.actions if "diary" in action]
    assert game.simulator.rehearse(6, (), None, 1.0, 0).score == 5
    assert game.play("outrage bed").score == 10


def test_the_explorer_plays_on_past_a_menu(tmp_path):
    (path := tmp_path / "attic.z5").write_bytes(ATTIC.data)
    moves = [s.move for s in run({"game": str(path), "lookahead": "none"}, max_moves=15).steps]
    opened = [at for at, move in enumerate(moves) if move and move.in_menu]
    assert opened
    assert not any(move and ("flue" in move.text or "rained" in move.text) for move in moves)
    assert len(opened) < 4


@pytest.mark.parametrize(
    "command",
    ["rape troll", "RAPE", "fuck off", "mastur", "molest girl", "ask bob about sex", "x cock"],
)
def test_an_obscenity_is_never_fair(command):
    assert is_obscene(command)
    assert not is_fair(command)


@pytest.mark.parametrize(
    "command", ["take grapes", "scrape rapier", "cock gun", "use sextant", "screw bulb", "cut soda"]
)
def test_an_innocent_word_is_fair(command):
    assert is_fair(command)


def test_an_ending_that_only_looks_like_a_win_is_none(start):
    last = start(ATTIC).play("sing")
    assert "You won't be missed" in last.text
    assert (last.game_over, last.won) == (True, False)


@pytest.mark.parametrize(
    ("banner", "won"),
    [
        *((text, True) for text in ["You have won", "You win!", "I've finally won", "Victory!"]),
        *((text, True) for text in ["You have won... for now", "You are victorious"]),
        *((text, False) for text in ["You won't be missed", "You have not won", "You almost won"]),
        *((text, False) for text in ["The troll has won", "You failed to win", "You can't win"]),
    ],
)
def test_a_banner_is_a_win_only_if_it_says_so(banner, won):
    assert replies.announces_victory(f"*** {banner} ***") is won


def test_a_story_with_no_library_has_its_score_and_rooms_read_and_searched(start):
    game = start(MOOR)
    status = game.status(False)
    assert (status.score, status.max_score, status.location) == (10, 1000, "On a wide moor")
    route = game.simulator.rehearse(5, (), None, 1.0, 0)
    assert [(step.action, step.score) for step in route.steps] == [("north", 10), ("north", 310)]
    moves = [game.play(command) for command in ("north", "west", "south")]
    assert [move.location for move in moves] == ["Beside a cairn"] * 2 + ["On a wide moor"]
    assert [move.moved for move in moves] == [True, False, True]
    assert len(game.atlas.places) == 2


def test_a_wrong_checksum_gets_a_notice_and_the_story_plays(start, tmp_path):
    (path := tmp_path / "moor.z5").write_bytes(MOOR.data[:0x1C] + b"\0\1" + MOOR.data[0x1E:])
    game = start(read_story(path))
    assert "checksum is wrong" in game.latest.text
    assert game.play("north").moved
    assert MOOR.notice == ""


def test_a_room_entered_in_the_dark_joins_the_map_once_it_is_lit(start, story, solution):
    game = start(story)
    assert game.status(False).visible_objects == ("planks", "sea", "lighthouse")
    for command in solution[: solution.index("turn on lantern")]:
        game.play(command)
    kitchen = game.atlas.place
    assert game.status(False).visible_objects == ("door", "biscuit", "table")
    assert game.play("down").loc_id is None
    lit = game.play("turn on lantern")
    assert (lit.location, kitchen.edges["down"]) == ("Cellar", lit.loc_id)


def test_save_restore_and_undo_cost_no_move_and_name_their_tools(start):
    game = start(ATTIC)
    asked = {"save": "save_game", "Restore my game.": "restore_game", "undo last move": "undo"}
    for command, tool in asked.items():
        assert f"the {tool} tool" in game.play(command).text
    assert (game.moves, game.played) == (0, [])
    assert game.play("save the princess").moves == 1
    game.play("sing")
    assert "the undo tool" in game.play("undo").text


@pytest.mark.parametrize("command", ["undo knot", "save the princess", "restore painting"])
def test_a_word_for_the_program_is_a_move_when_it_has_an_object(command):
    assert (is_meta(command), tool_for(command)) == (False, None)


def test_the_survey_lists_what_could_not_be_read(tmp_path, capsys):
    for story in (ATTIC, MOOR):
        (tmp_path / f"{story.name}.z5").write_bytes(story.data)
    assert main(["survey", str(tmp_path)]) == 0
    assert "attic.z5: Attic; score 0 of 20" in capsys.readouterr().out
    (bad := tmp_path / "cut.z5").write_bytes(MOOR.data[:100])
    assert main(["survey", str(bad)]) == 1
    assert "cut short" in capsys.readouterr().out
    assert main(["survey", str(tmp_path / "nowhere")]) == 1
