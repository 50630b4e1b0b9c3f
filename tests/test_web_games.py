"""The web app behind its page: whose model, which choices, and the life of a game."""

import asyncio
from functools import partial

import psutil
import pytest

from lantern.cli.replay import first_difference
from lantern.errors import LanternError
from lantern.settings import Settings
from lantern.web.game import Game
from lantern.web.host import Host
from lantern.web.lobby import Lobby, Seat
from lantern.web.saved_games import SavedGames
from lantern.web.wording import SERVER_LOST
from tests.browsing import alive

OWNER = {"hf_token": "hf_owner", "llm_base_url": "http://127.0.0.1:1/v1", "llm_api_key": "owner"}


@pytest.mark.parametrize(
    ("public", "shared", "lent"), [(False, False, True), (True, False, False), (True, True, True)]
)
def test_the_public_use_the_owners_model_only_if_it_is_shared(public, shared, lent):
    host = Host(Settings(**OWNER, web_share_model=shared), public)
    assert (host.model("auto", "peek", visitor_token=None) is not None) == lent


def test_a_visitors_token_replaces_the_owners_and_never_goes_to_the_owners_server(tmp_path):
    host = Host(Settings(**OWNER, llm_cache=tmp_path, web_share_model=True), public=True)
    settings = host.model_settings("hf_visitor")
    assert settings.hf_token.get_secret_value() == "hf_visitor"
    assert (settings.llm_base_url, settings.llm_api_key, settings.llm_cache) == (None, None, None)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"moves": 301}, "Moves should be at most 300"),
        ({"moves": 0}, "Moves should be greater"),
        ({"moves": None}, "Moves should be a whole number"),
        ({"effort": 1.5}, "Effort should be at most 1"),
        ({"effort": float("nan")}, "Effort should be greater"),
        ({"seed": -1}, "Seed should be greater"),
        ({"policy": "cheat"}, "Policy should be"),
    ],
)
def test_choices_past_the_caps_are_refused(form, message):
    with pytest.raises(LanternError, match=message):
        Host(Settings(), public=True).check(**{"effort": 1, **form})


def test_a_visitor_cannot_name_a_story_by_its_path(story_file):
    host = Host(Settings(), public=True)
    with pytest.raises(LanternError, match="not a path"):
        host.story(host.check(game=str(story_file), effort=1))


async def finish(lobby, game, job, *arguments):
    lobby.begin(game, "Working", partial(job, *arguments))
    async for _ in game.changes():
        pass
    return game.problem


async def sit(lobby, visitor, story, moves=100, lookahead="peek"):
    game = Game(story, Settings(lookahead=lookahead, game_seed=7), seed=7, max_moves=moves)
    await lobby.start(Seat(visitor, "play"), game, "Opening", game.open)
    async for _ in game.changes():
        pass
    return game


def test_an_idle_game_ends_its_processes_frees_its_place_and_can_be_taken_up_again(story, solution):
    async def scenario():
        others = set(psutil.Process().children(recursive=True))
        lobby = Lobby(max_games=1, idle_seconds=3)
        game = await sit(lobby, "first", story)
        for command in solution[:3]:
            await finish(lobby, game, game.play, command)
        processes = set(psutil.Process().children(recursive=True)) - others
        assert len(alive(processes)) >= 2
        with pytest.raises(LanternError, match="Please try again"):
            await sit(lobby, "second", story)

        while game.running or alive(processes):
            await asyncio.sleep(0.1)
        await sit(lobby, "second", story)
        with pytest.raises(LanternError, match="Your game is kept"):
            await finish(lobby, game, game.play, solution[3])

        await lobby.leave("second")
        assert await finish(lobby, game, game.play, solution[3]) == ""
        assert (game.trace.moves[-1].moves, game.trace.moves[-1].score) == (4, 5)
        await lobby.leave("first")

    asyncio.run(asyncio.wait_for(scenario(), 120))


def test_a_person_plays_by_the_agents_rules_and_survives_a_lost_server(story):
    async def scenario():
        others = set(psutil.Process().children())
        lobby = Lobby(max_games=1, idle_seconds=600)
        game = await sit(lobby, "first", story, moves=2)
        assert "several commands" in await finish(lobby, game, game.play, "north. south")
        assert "not allowed" in await finish(lobby, game, game.play, "restart")
        assert "press Undo" in await finish(lobby, game, game.play, "undo")
        assert "Latin letters" in await finish(lobby, game, game.play, "\U0001f600")
        assert "Type one at a time" in await finish(lobby, game, game.peek, "n. n")
        assert "peek turns off Hint" in await finish(lobby, game, game.hint)
        assert await finish(lobby, game, game.play, "north") == ""
        assert "peek turns off Hint, Undo" in await finish(lobby, game, game.undo)

        (server,) = set(psutil.Process().children()) - others
        server.kill()
        assert await finish(lobby, game, game.play, "look") == f"{SERVER_LOST} Try again."
        assert await finish(lobby, game, game.play, "look") == ""
        first, second = game.trace.moves
        assert second.loc_id == first.loc_id != game.trace.header.opening.loc_id

        assert game.trace.summary.stop_reason == "out_of_moves"
        assert "used its 2 moves" in await finish(lobby, game, game.play, "look")
        await lobby.leave("first")

    asyncio.run(asyncio.wait_for(scenario(), 120))


def test_an_ending_is_recorded_can_be_undone_and_is_autosaved(story, solution, tmp_path):
    async def scenario():
        lobby, saves = Lobby(max_games=1, idle_seconds=600), SavedGames(tmp_path)
        first = await sit(lobby, "first", story, lookahead="search")
        first.saves = saves
        for command in solution:
            assert await finish(lobby, first, first.play, command) == ""
        assert (first.trace.summary.stop_reason, first.trace.summary.score) == ("won", 100)
        assert first_difference(first.trace, story) is None
        assert "Press Undo, Restore or New game" in await finish(lobby, first, first.peek, "look")

        simulated = first.trace.summary.simulated_commands
        await first.rest()
        assert await finish(lobby, first, first.undo, 2) == ""
        assert first.trace.summary is None
        assert first.whole_trace.summary.simulated_commands >= simulated + 2
        saves.save("Nearly", first.trace)
        with pytest.raises(LanternError, match="turns off named saves"):
            saves.read(story.name, "nearly", "peek")

        again = Game(story, Settings(lookahead="none", game_seed=7), seed=7, max_moves=100)
        job = partial(again.restore, saves.read(story.name, "autosave-1", "none"), "autosave-1")
        await lobby.start(Seat("first", "play"), again, "Restoring", job)
        await again.turn()
        assert again.trace.moves == first.trace.moves
        assert len(again.trace.moves) == len(solution) - 2
        await lobby.leave("first")

    asyncio.run(asyncio.wait_for(scenario(), 120))


def test_a_run_goes_on_while_its_page_is_away_until_its_place_is_wanted(story, monkeypatch):
    async def scenario():
        monkeypatch.setattr("lantern.web.lobby.AWAY_SECONDS", 0.1)
        lobby, seat = Lobby(max_games=1, idle_seconds=600), Seat("away", "watch")
        game = Game(story, Settings(lookahead="none"), seed=7, max_moves=300)
        game.pause = 0.5
        await lobby.start(seat, game, "Opening", partial(game.watch, None))
        lobby.attend(seat)
        while not (game.trace and len(game.trace.moves) > 3):
            assert game.busy
            await asyncio.sleep(0.1)
        await sit(lobby, "second", story)
        assert lobby.find(seat).trace.summary.stop_reason == "stopped"
        assert "had been away" in game.problem
        await lobby.leave("second")

    asyncio.run(asyncio.wait_for(scenario(), 120))


def test_the_manual_model_is_refused():
    with pytest.raises(LanternError, match="manual"):
        Host(Settings(llm_model="manual"), public=False)
