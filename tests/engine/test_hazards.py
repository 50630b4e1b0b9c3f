"""Inputs that crash, hang or mislead Jericho: each kind is refused or survived."""

import os
import signal
import time
from pathlib import Path

import pytest
from jericho import FrotzEnv

from lantern import LanternError, Settings
from lantern.engine.library import read_story
from lantern.engine.menu_choice import ESCAPE
from lantern.engine.process import Engine
from lantern.engine.replies import items_in
from lantern.engine.story import Story
from lantern.server.playthrough import Playthrough


@pytest.fixture(scope="module")
def engine(story):
    with Engine(story) as engine:
        yield engine


@pytest.fixture
def open_game(games_dir):
    engines = []

    def open_(name, seed=None):
        engines.append(Engine(read_story(next(games_dir.glob(f"{name}.z?"))), seed))
        return engines[-1]

    yield open_
    for engine in engines:
        engine.close()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        *((text, "cannot contain") for text in ["look\0", "\0", "\\U", "\\n", "\\X", "\\help"]),
        *((text, "cannot contain") for text in ["\x12", "n\ne", "n\re", "\u5317", "\x1b[2J"]),
        *((text, "too long") for text in ["a" * 197 + "\u00e9", "a " * 31, "x" * 10**6]),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_line_that_is_unsafe_to_type_is_refused(engine, command, cause):
    before = engine.turn
    with pytest.raises(LanternError, match=cause):
        engine.play(command)
    assert engine.turn is before


def test_accents_and_smart_quotes_become_ascii_and_an_empty_line_is_a_command(engine):
    assert engine.peek("say \u201ccaf\u00e9\u201d").typed == ('say "cafe"',)
    assert "pardon" in engine.peek("").text


def test_a_line_is_held_to_the_storys_own_buffer(open_game):
    with pytest.raises(LanternError, match="59 characters"):
        open_game("sorcerer").play("examine " + "x" * 60)


@pytest.mark.parametrize(
    ("game", "command"),
    [
        ("sherlock", "undo"),  # a segfault
        ("detective", "showverb eight"),  # a hang
        ("yomomma", "c.w s"),
        ("balances", "take her"),  # a halt
        ("seastalker", "help her"),
    ],
)
@pytest.mark.slow
def test_a_command_that_breaks_the_emulator_costs_nothing(open_game, game, command):
    engine, untouched = open_game(game), open_game(game)
    for attempt in (engine.peek, engine.play):
        with pytest.raises(LanternError, match="crashes or hangs"):
            attempt(command)
    for move in ("look", "north", "inventory"):
        assert engine.play(move) == untouched.play(move)


@pytest.mark.slow
def test_a_hang_in_the_middle_of_a_game_keeps_the_moves_before_it(open_game):
    engine, untouched = open_game("zork1"), open_game("zork1")
    two_things_inside_each_other = (
        "n, n, u, take egg, d, s, e, open window, w, take sack, open sack, take lunch, "
        "take garlic, w, take sword, open egg with sword, take canary, put sack in egg, "
        "put egg in sack"
    )
    for move in two_things_inside_each_other.split(", "):
        assert engine.play(move) == untouched.play(move)
    for attempt in (engine.peek, engine.play):
        with pytest.raises(LanternError, match="crashes or hangs"):
            attempt("drop it")
    assert engine.scene() == untouched.scene()
    for move in ("inventory", "east"):
        assert engine.play(move) == untouched.play(move)
    assert (engine.turn.room_name, engine.turn.score) == ("Kitchen", 15)


def test_a_story_outlives_its_file_and_the_working_directory(story, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = Path("no-extension")
    file.write_bytes(story.data)
    with Engine(read_story(file)) as engine:
        file.unlink()
        monkeypatch.chdir(tmp_path.parent)
        os.kill(engine.pid, signal.SIGKILL)
        assert engine.play("north").room_name == "Shingle Beach"


@pytest.mark.slow
def test_a_killed_worker_is_rebuilt_with_every_move(story, solution):
    with Engine(story) as engine:
        for number, command in enumerate(solution):
            if number in (0, 9, 25):
                os.kill(engine.pid, signal.SIGKILL)
            turn = engine.play(command)
    assert (turn.score, turn.won) == (100, True)


def test_closing_ends_the_worker(story):
    engine = Engine(story)
    pid = engine.pid
    engine.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    with pytest.raises(LanternError, match="closed"):
        engine.play("look")


@pytest.mark.slow
def test_a_story_that_crashes_on_opening_gets_one_clear_line(story):
    start = int.from_bytes(story.data[6:8], "big")
    damaged = story.data[:start] + b"\x8c\xff\xff" + story.data[start + 3 :]  # a jump to itself
    with pytest.raises(LanternError, match="crashes the emulator as it starts"):
        Engine(Story("damaged", damaged))


def test_saving_and_scripting_write_no_file(story, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Engine(story) as engine:
        replies = [engine.play(line).text for line in ("save", "restore", "script")]
        engine.play(f"script. {tmp_path.name[:20]}")
    assert all("fail" in reply.lower() for reply in replies)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("game", "command", "reply"),
    [("seastalker", "pause", "didn't work"), ("plundered", "rescue", "Failed")],
)
def test_a_storys_own_word_for_saving_writes_no_file(
    open_game, tmp_path, monkeypatch, game, command, reply
):
    monkeypatch.chdir(tmp_path)
    assert reply in open_game(game).play(command).text
    assert list(tmp_path.iterdir()) == []


def test_script_in_a_long_command_does_not_overrun_the_heap(open_game):
    engine = open_game("zork1")
    pid = engine.pid
    engine.play("look. look. look. look. look. look. look. script")
    assert [engine.play("north").room_name, engine.pid] == ["North of House", pid]


def test_a_bell_on_standard_output_does_not_reach_the_pipe(open_game):
    engine = open_game("trinity")
    engine.play("north")
    assert engine.play("take ball").text
    assert engine.play("look").room_name == engine.turn.text.partition("\n")[0]


def test_a_forgiven_death_is_not_an_ending(open_game):
    engine = open_game("zork1")
    turn = engine.play("kill me with hands")
    for command in ["s", "e", "open window", "w", "w", "take sword", "kill me with sword"]:
        turn = turn if turn.died else engine.play(command)
    assert (turn.died, turn.game_over, turn.room_name) == (True, False, "Forest")


def test_an_ending_is_latched(story):
    with Engine(story) as engine:
        turn = [engine.play(command) for command in ("north", "north", "east", "east")][-1]
        assert (turn.died, turn.game_over, turn.won) == (True, True, False)
        with pytest.raises(LanternError, match="GAME OVER"):
            engine.play("look")


def test_quitting_ends_the_game(story):
    with Engine(story) as engine:
        assert not engine.play("quit").game_over
        assert engine.play("yes").game_over


def test_restarting_takes_back_the_score_and_the_room(story, solution):
    with Engine(story) as engine:
        assert [engine.play(command) for command in solution[:4]][-1].score == 5
        engine.play("restart")
        turn = engine.play("yes")
    assert (turn.score, turn.room_name, turn.game_over) == (0, "Jetty", False)


def test_every_call_is_one_move_and_a_chain_draws_no_exit(story):
    game = Playthrough(story, Settings(lookahead="none"))
    try:
        moves = [game.play(command) for command in ("frobnicate", "north. west")]
    finally:
        game.close()
    assert [(move.moves, move.location) for move in moves] == [(1, "Jetty"), (2, "Boathouse")]
    assert not any(place.edges for place in game.atlas.places.values())


@pytest.mark.parametrize(("game", "score"), [("advent", 36), ("detective", 10), ("deephome", 1)])
def test_points_given_at_the_start_are_not_a_gain(games_dir, game, score):
    playthrough = Playthrough(read_story(games_dir / f"{game}.z5"), Settings(lookahead="none"))
    try:
        move = playthrough.play("look")
    finally:
        playthrough.close()
    assert (move.score, move.score_change) == (score, 0)


@pytest.mark.parametrize(
    ("game", "thing"), [("trinity", "credit card"), ("yomomma", "track jacket")]
)
def test_the_inventory_has_what_jerichos_lacks(open_game, game, thing):
    assert any(thing in item for item in items_in(open_game(game).scene().inventory))


def test_the_dark_hides_the_room(story, solution):
    with Engine(story) as engine:
        for command in solution[:17]:
            engine.play(command)
        turn = engine.play("down")
    assert (turn.room, turn.room_name, turn.dark, turn.relocated) == (None, "Darkness", True, True)


def test_text_is_not_cut_at_an_angle_bracket(open_game):
    assert len(open_game("detective").play("look").text.partition(">>")[2]) > 100


def test_a_command_leaves_a_menu_and_the_key_is_recorded(open_game):
    engine = open_game("awaken")
    assert not engine.play("help").awaiting_key
    turn = engine.play("look")
    assert turn.typed == (ESCAPE, "look")
    assert turn.text.startswith("In the Mud")


@pytest.mark.parametrize(
    ("game", "room"),
    [("partyfoul", "Living Room"), ("plundered", "Cabin"), ("lgop", "Joe's Bar")],
)
def test_a_title_page_is_passed(open_game, game, room):
    opening = open_game(game).opening
    assert (opening.room_name, opening.typed, opening.awaiting_key) == (room, ("",), False)


@pytest.mark.parametrize("seed", [-1, 2**31, 2**32 - 1])
@pytest.mark.slow
def test_no_seed_means_the_clock(open_game, seed):
    def rolls():
        engine = open_game("zork1", seed)
        return [engine.play("jump").text for _ in range(12)]

    first = rolls()
    time.sleep(1)  # Jericho's clock seed is in whole seconds
    assert rolls() == first


@pytest.mark.parametrize(
    ("game", "room", "most"),
    [("bunny", "Carrot Field", 60), ("fable", "the foggy street", 50), ("lgop", "Joe's Bar", None)],
)
def test_a_story_that_jericho_does_not_know_is_read(open_game, game, room, most):
    engine = open_game(game)
    assert (engine.opening.room_name, engine.opening.score, engine.max_score) == (room, 0, most)


def walkthrough(games_dir, file):
    return FrotzEnv(str(games_dir / file)).get_walkthrough()


def test_an_ending_that_jericho_misses_is_recognised(games_dir, open_game):
    engine = open_game("plundered")
    for command in walkthrough(games_dir, "plundered.z3")[len(engine.opening.typed) : 32]:
        engine.play(command)
    turns = [engine.play("wait") for _ in range(25)]
    assert [turn.game_over for turn in turns] == [False] * 24 + [True]
    assert not turns[-1].won


def test_a_death_that_jericho_cuts_from_the_text_is_seen(games_dir, open_game):
    engine = open_game("inhumane")
    *before, fatal = map(engine.play, walkthrough(games_dir, "inhumane.z5")[:31])
    assert not any(turn.died for turn in before)
    assert "You have died" in fatal.text
    assert (fatal.died, fatal.game_over) == (True, False)
