"""Nothing that a story shows is lost, however it shows it."""

import asyncio

import pytest
from fastmcp import Client

from lantern import Settings, create_server
from lantern.engine.process import Engine
from lantern.engine.story import read_story
from tests.engine.stories import written_for_tests

GALLERY = written_for_tests("gallery")


@pytest.fixture(scope="module")
def engine():
    with Engine(GALLERY) as engine:
        yield engine


@pytest.fixture
def play(engine):
    engine.rewind(0)
    return lambda *commands: [engine.play(command) for command in commands][-1]


@pytest.mark.parametrize(
    ("commands", "reply"),
    [
        (["x sundial"], "It bears a motto.\n\nTempus edax rerum\n-- Ovid"),
        (["x dial"], "You peer at it.\n\nDIAL READS 4711\nPRESSURE LOW"),
        (["x dial", "x dial"], "You peer at it.\n\nDIAL READS 4711\nPRESSURE LOW"),
        (["x dial", "wait"], "Time passes."),
        (["x sign"], "ABC\nDEF\n\nAB\nCD"),
        (["x slate"], "First page\n\nSecond page"),
        (["x poem"], "A c\u0153ur? \u2014 it's \u0416 caf\u00e9."),
        (["x keypad", "return"], "Key 13."),
        (["x keypad", "Enter"], "Key 13."),
        (["x keypad", "escape"], "Key 27."),
        (["x keypad", "e"], "Key 101."),
        (["x fuse", "look"], "Bang."),
        (["x kettle", "wait"], "It boils."),
    ],
)
def test_the_reply_has_what_a_player_would_see(play, commands, reply):
    assert play(*commands).text == reply


def test_a_long_reply_is_whole(play):
    assert play("x saga").text == "".join(f"Verse number {n}. " for n in range(1, 901)) + "The end."


@pytest.mark.parametrize("book", ["diary", "ledger"])
def test_a_menu_is_worked_by_whichever_keys_move_its_mark(play, book):
    assert play(f"x {book}").menu_entries == ("Monday", "Tuesday", "Friday")
    assert "Day 3 was wet" in play("menu friday").text
    turn = play("menu 2")
    assert "Day 2 was wet" in turn.text
    assert turn.menu_entries == ("Monday", "Tuesday", "Friday")


def test_the_findings_have_what_the_upper_window_showed(tmp_path):
    (path := tmp_path / "gallery.z5").write_bytes(GALLERY.data)

    async def findings():
        async with Client(create_server(Settings(game=str(path), search_effort=0.01))) as client:
            return (await client.call_tool("findings", {"room": "Gallery"})).content[0].text

    found = asyncio.run(findings())
    assert "DIAL READS 4711" in found
    assert "Tempus edax rerum" in found


def test_a_quotation_in_trinity_is_shown(games_dir):
    with Engine(read_story(games_dir / "trinity.z4")) as engine:
        engine.play("ne")
        assert "grass-plot round" in engine.play("examine sundial").text
