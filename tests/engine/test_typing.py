"""Keys and words reach the story as they were typed, and debugging commands are not play."""

import asyncio

import pytest
from fastmcp import Client

from lantern import Settings, create_server
from lantern.cli import main
from lantern.engine.process import Engine
from lantern.settings import PROJECT_DIR
from tests.engine.stories import written_for_tests

DOORMAN = written_for_tests("doorman")


@pytest.mark.parametrize(
    ("commands", "reply"),
    [
        (["Ann Lee"], "Welcome, Ann Lee."),
        (["A", "l", "return"], "Welcome, Al."),
        (["Al", "x gong", "look", "y"], "You chose y."),
        (["Al", "take canapé"], "Taken."),
        (["Al", "take CANAPE\u0301"], "Taken."),
        (["Al", "x góng"], "Press a key."),
    ],
)
def test_the_story_gets_what_was_typed(commands, reply):
    with Engine(DOORMAN) as engine:
        assert engine.opening.awaiting_key
        assert reply in [engine.play(command) for command in commands][-1].text


def test_a_trace_of_0_3_0_is_verified_by_the_typing_rules_of_that_release(tmp_path, capsys):
    (story := tmp_path / "doorman.z5").write_bytes(DOORMAN.data)
    trace = PROJECT_DIR / "tests/data/trace-0.3.0-keys.jsonl"
    assert main(["replay", str(trace), "--game", str(story)]) == 0
    shown = capsys.readouterr().out
    assert "You chose o." in shown and "repeats all 5 moves" in shown


def test_debugging_commands_are_no_valid_actions(tmp_path):
    (path := tmp_path / "doorman.z5").write_bytes(DOORMAN.data)

    async def valid_actions():
        async with Client(create_server(Settings(game=str(path), lookahead="peek"))) as client:
            await client.call_tool("play_action", {"action": "Al"})
            return (await client.call_tool("valid_actions")).structured_content["actions"]

    found = " ".join(asyncio.run(valid_actions()))
    assert "take" in found
    assert not any(word in found for word in ("tw-", "print", "restrict"))


def test_a_refusal_from_beside_the_game_reaches_the_caller_in_its_own_words():
    async def findings():
        async with Client(create_server(Settings(search_effort=0.01))) as client:
            return await client.call_tool("findings", {"room": "Atlantis"}, raise_on_error=False)

    assert asyncio.run(findings()).content[0].text.startswith("No room")
