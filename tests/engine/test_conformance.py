"""Every shared game, played by its walkthrough, beside plain Jericho."""

import asyncio
import os
import re
import warnings
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest
from fastmcp import Client
from jericho import FrotzEnv

from lantern import LanternError, Settings, create_server
from lantern.engine.library import read_story
from lantern.protocol import GameMap, Move
from lantern.server import wording
from lantern.server.playthrough import Playthrough

FOLDER = os.environ["LANTERN_TEST_GAMES"]
NO_WALKTHROUGH = {"bunny", "fable", "lgop"}
FILES = sorted(p.name for p in Path(FOLDER).glob("*.z?") if p.stem not in NO_WALKTHROUGH)

pytestmark = pytest.mark.slow

PEEKS = ["help", "take all", "north", "restart", "save", "inventory", "undo", "xyzzy", "quit"]


class Walked(NamedTuple):
    """A walkthrough as Lantern played it."""

    path: Path
    opening: Move
    keys: int
    """How many of the walkthrough's first commands only pass the title pages."""
    moves: list[Move]
    map: GameMap
    looks: list[tuple[str, str]]


def plain_game(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        env = FrotzEnv(str(path))
    env.reset()
    return env


def walk(path):
    settings, looks = Settings(lookahead="peek"), []
    with closing(Playthrough(read_story(path), settings)) as game:
        opening, keys = game.latest, len(game.engine.opening.typed)
        for number, command in enumerate(plain_game(path).get_walkthrough()[keys:]):
            looks += peek_about(game, number)
            if game.play(command).game_over:
                break
        return Walked(path, opening, keys, game.played, game.atlas.as_map(), looks)


def peek_about(game, number):
    """Try what might disturb the game. Now and then, give the room's name and its description."""
    if number % 8 == 0:
        try:
            game.peek(PEEKS[number // 8 % len(PEEKS)])
        except LanternError as refusal:
            assert "crashes or hangs" in str(refusal)
    if number == 12:
        game.status()
    if number % 8 == 2 and game.latest.loc_id and not game.latest.awaiting_key:
        look = game.peek("look")
        interrupted = re.match(r'"|\(Please', look.text)  # by a character, or a question
        if not (interrupted or look.failed or look.moved or look.died):
            yield game.latest.location, look.text


@pytest.fixture(scope="module", params=FILES if FOLDER and FILES else ["zork1.z5"])
def walked(games_dir, request):
    return walk(games_dir / request.param)


def letters(text):
    return re.sub(r"[^a-z]", "", text.lower())


def test_the_walkthrough_plays_as_in_plain_jericho_despite_the_peeks(walked):
    assert walked.opening.loc_id
    assert not walked.opening.awaiting_key
    env = plain_game(walked.path)
    commands = iter(env.get_walkthrough())
    for _ in range(walked.keys):
        env.step(next(commands))
    for move in walked.moves:
        plain_text, _, _, info = env.step(next(commands))
        assert wording.move(move).endswith("GAME OVER") == move.game_over
        # In some stories Jericho reads the last score announced, which lags until a turn ends.
        assert move.score == info["score"] or move.awaiting_key or move.game_over
        assert not re.search(r"Score: *-?\d+ *(Moves|Turns)|\w(Score|Time):", move.text)
        # Jericho's text has status lines in it, but its long sentences are the game's.
        for sentence in re.findall(r"(?m)^[A-Z][a-z]+ [a-z ,']{40,}\.", plain_text):
            assert letters(sentence) in letters(move.text)
    assert (move.game_over, move.won) == (True, True)
    for command in commands:
        env.step(command)
    assert move.score == env.get_score()


def test_rooms_have_their_own_titles(walked):
    wrong = [(name, look[:60]) for name, look in walked.looks if not is_titled(look, name)]
    assert len(wrong) <= 0.03 * len(walked.looks), wrong


@pytest.mark.parametrize("file", ["lostpig.z8", "plundered.z3"])
def test_a_client_that_never_peeks_is_sent_the_same_moves_and_map(games_dir, file):
    direct = walk(games_dir / file)

    async def play():
        async with Client(create_server(Settings(game=str(direct.path)))) as client:
            status = (await client.call_tool("status", {"suggest": False})).structured_content
            assert len(status["opening_keys"]) == direct.keys
            for move in direct.moves:
                result = await client.call_tool("play_action", {"action": move.action})
                assert Move.model_validate(result.structured_content) == move
                assert result.content[0].text == wording.move(move)
            assert GameMap(**(await client.call_tool("get_map")).structured_content) == direct.map

    asyncio.run(play())


def is_titled(look, name):
    """Whether a line of a room's description is the name, with at most a "(on the bed)"."""
    return bool(re.search(rf"(?mi)^[ <(\[]*(the )?{re.escape(name)}[ >)\]]*($|[,(])", look))
