"""Every shared game, played by its walkthrough through the server, beside plain Jericho."""

import asyncio
import os
import re
import warnings
from pathlib import Path

import pytest
from fastmcp import Client
from jericho import FrotzEnv

from lantern.engine.library import read_story
from lantern.server.playthrough import Playthrough
from lantern.server.tools import create_server
from lantern.settings import Settings

FOLDER = os.environ["LANTERN_TEST_GAMES"]
NO_WALKTHROUGH = {"bunny", "fable", "lgop"}
FILES = sorted(p.name for p in Path(FOLDER).glob("*.z?") if p.stem not in NO_WALKTHROUGH)
every_game = pytest.mark.parametrize("file", FILES if FOLDER and FILES else ["zork1.z5"])

PEEKS = ["help", "take all", "north", "restart", "save", "inventory", "undo", "xyzzy", "quit"]


def plain_game(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        env = FrotzEnv(str(path))
    env.reset()
    return env


def letters(text):
    return re.sub(r"[^a-z]", "", text.lower())


@every_game
def test_the_walkthrough_plays_as_in_plain_jericho(games_dir, file):
    env = plain_game(games_dir / file)
    commands = env.get_walkthrough()

    async def play():
        settings = Settings(game=str(games_dir / file), lookahead="none")
        async with Client(create_server(settings)) as client:
            status = (await client.call_tool("status")).structured_content
            assert status["loc_id"]
            assert not status["awaiting_key"]
            for _ in status["opening_keys"]:
                env.step(commands.pop(0))
            for command in commands:
                result = await client.call_tool("play_action", {"action": command})
                yield result.structured_content, result.content[0].text, *env.step(command)[::3]
                if result.structured_content["game_over"]:
                    return

    async def check():
        async for move, text, plain_text, info in play():
            assert text.endswith("GAME OVER") == move["game_over"]
            # In some stories Jericho reads the last score announced, which lags until a turn ends.
            assert move["score"] == info["score"] or move["awaiting_key"] or move["game_over"]
            assert not re.search(r"Score: *-?\d+ *(Moves|Turns)|\w(Score|Time):", move["text"])
            # Jericho's text has status lines in it, but its long sentences are the game's.
            for sentence in re.findall(r"(?m)^[A-Z][a-z]+ [a-z ,']{40,}\.", plain_text):
                assert letters(sentence) in letters(move["text"])
        assert (move["game_over"], move["won"]) == (True, True)
        return move

    last = asyncio.run(check())
    for command in commands[last["moves"] :]:
        env.step(command)
    assert last["score"] == env.get_score()


@every_game
def test_rooms_have_their_own_titles_and_peeks_change_nothing(games_dir, file):
    story, settings = read_story(games_dir / file), Settings(lookahead="peek")
    calm, curious = Playthrough(story, settings), Playthrough(story, settings)
    commands = plain_game(games_dir / file).get_walkthrough()[len(calm.engine.opening.typed) :]
    named = []
    try:
        for number, command in enumerate(commands):
            if calm.latest.game_over:
                break
            if number % 4 == 0:
                try:
                    curious.peek(PEEKS[number // 4 % len(PEEKS)])
                except Exception as refusal:
                    assert "crashes or hangs" in str(refusal)
            if number == 12:
                curious.status()
            if number % 4 == 2 and curious.latest.loc_id:
                look = curious.peek("look")
                interrupted = re.match(r'"|\(Please', look.text)  # by a character, or a question
                if not (
                    curious.latest.awaiting_key
                    or interrupted
                    or look.failed
                    or look.moved
                    or look.died
                ):
                    named.append((curious.latest.location, look.text))
            assert curious.play(command) == calm.play(command)
        assert curious.atlas.as_map() == calm.atlas.as_map()
    finally:
        calm.close()
        curious.close()
    wrong = [(name, look[:60]) for name, look in named if not is_titled(look, name)]
    assert len(wrong) <= 0.03 * len(named), wrong


def is_titled(look, name):
    """Whether a line of a room's description is the name, with at most a "(on the bed)"."""
    return bool(re.search(rf"(?mi)^[ <(\[]*(the )?{re.escape(name)}[ >)\]]*($|[,(])", look))
