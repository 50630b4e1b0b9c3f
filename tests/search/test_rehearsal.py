"""Rehearsal on real stories: what it promises is true, and depends on the seed alone."""

import asyncio
import base64
import os
import subprocess
import sys
from functools import partial

import pytest
from fastmcp import Client

from lantern.engine.forks import Fork, ForkDiedError, Note
from lantern.engine.library import read_story
from lantern.engine.process import Engine
from lantern.engine.story import Story
from lantern.errors import LanternError
from lantern.search.routing.verification import verified
from lantern.search.state.plans import Stop
from lantern.server.playthrough import Playthrough
from lantern.server.tools import create_server
from lantern.settings import PROJECT_DIR, Settings
from tests.engine.stories import written_for_tests

QUICK = Settings(search_effort=0.02)


@pytest.fixture
def start():
    games = []

    def start_(story, settings=QUICK):
        games.append(Playthrough(story, settings))
        return games[-1]

    yield start_
    for game in games:
        game.close()


def rehearse(game, moves=100, ideas=(), first=None, budget=1.0, seed=0):
    return game.simulator.rehearse(moves, ideas, first, budget, seed)


def test_a_route_fits_and_plays_as_promised(story, start):
    game = start(story)
    route = rehearse(game, moves=12)
    assert route.score > 0
    assert len(route.steps) <= 12
    assert game.moves == 0
    assert game.status().simulated_commands >= route.simulated_commands > 100

    for step in route.steps[:3]:
        game.play(step.action)
    again = rehearse(game, moves=9, budget=0)
    assert again.score >= route.score
    assert again.simulated_commands < route.simulated_commands / 2

    detour = rehearse(game, moves=30, first="inventory", budget=0)
    assert (detour.steps[0].action, detour.fatal) == ("inventory", False)
    assert detour.score >= route.score
    for step in detour.steps:
        move = game.play(step.action)
        assert (move.score, move.location, move.new_room) == (
            step.score,
            step.location,
            step.new_room,
        )


def test_a_fatal_or_forbidden_first_command_is_reported(story, start):
    game = start(story)
    for command in ("north", "north", "east"):
        game.play(command)
    route = rehearse(game, first="east", budget=0)
    assert (route.fatal, route.steps) == (True, ())
    for idea in ("restart", "west. west"):
        with pytest.raises(LanternError, match="cannot be part of a route"):
            rehearse(game, ideas=[idea], budget=0)


def test_an_idea_is_tried_in_other_rooms_after_the_game_has_moved(start):
    game = start(
        Story("riddle", base64.b64decode((PROJECT_DIR / "tests/data/riddle.b64").read_text()))
    )
    stuck = rehearse(game)
    game.play("look")
    assert rehearse(game, ideas=["say echo"], budget=0).score > stuck.score


SCRIPT = """
import os, sys
from pathlib import Path
from lantern.engine.library import read_story
from lantern.server.playthrough import Playthrough
from lantern.settings import Settings
if sys.argv[2] == "one core":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
game = Playthrough(read_story(Path(sys.argv[1])), Settings(search_effort=0.02))
print(game.simulator.rehearse(100, (), None, 1.0, 7).model_dump_json())
game.close()
"""
BLANK_WALKTHROUGHS = """
import jericho.defines
for bindings in jericho.defines.BINDINGS_DICT.values():
    bindings["walkthrough"] = bindings["minimal_actions"] = ""
    open({marker!r}, "a").close()
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux, to choose cores")
def test_cores_load_walkthroughs_and_file_names_change_no_move(games_dir, tmp_path):
    renamed, marker = tmp_path / "anything.z5", tmp_path / "blanked"
    renamed.write_bytes((games_dir / "zork1.z5").read_bytes())
    (tmp_path / "sitecustomize.py").write_text(BLANK_WALKTHROUGHS.format(marker=str(marker)))

    def launch(path, cores, **environment):
        return subprocess.Popen(
            [sys.executable, "-c", SCRIPT, str(path), cores],
            cwd=PROJECT_DIR,
            env={**os.environ, **environment},
            stdout=subprocess.PIPE,
        )

    alone = launch(games_dir / "zork1.z5", "all cores").communicate()[0]
    together = [
        launch(games_dir / "zork1.z5", "one core"),
        launch(renamed, "all cores", PYTHONPATH=str(tmp_path)),
    ]
    assert b'"action"' in alone
    assert [process.communicate()[0] for process in together] == [alone, alone]
    assert marker.exists()


def test_a_command_that_breaks_the_emulator_costs_only_its_batch(games_dir, start):
    game = start(read_story(games_dir / "balances.z5"))
    assert rehearse(game, ideas=["take her"]).steps
    assert game.play("look").location == "Ramshackle Hut"


@pytest.mark.parametrize("name", ["bunny.z5", "fable.z5", "lgop.z3"])
def test_a_story_that_jericho_does_not_know_is_searched(games_dir, start, name):
    game = start(read_story(games_dir / name))
    assert game.simulator.valid_actions().actions
    route = rehearse(game)
    assert route.new_rooms > 0
    assert [game.play(step.action).score for step in route.steps][-1] == route.score


def test_spells_are_valid_actions_in_a_story_with_many_verbs_of_its_own(games_dir, start):
    game = start(read_story(next(games_dir.glob("enchanter.z*"))))
    assert "frotz spell book" in game.simulator.valid_actions().actions


@pytest.mark.parametrize("name", ["enchanter", "sorcerer", "spellbrkr"])
def test_of_many_own_verbs_those_that_name_a_thing_come_first(games_dir, in_sandbox, name):
    def job(context):
        return {t.verb: t.is_special for t in context.catalog.single if t.own}

    is_special = in_sandbox(read_story(next(games_dir.glob(f"{name}.z*"))), job)
    assert is_special["rezrov"]
    assert not all(is_special.values())


@pytest.mark.parametrize("fault", [os.abort, lambda: any(iter(int, 1))], ids=["crash", "hang"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_that_dies_names_its_command(fault):
    def work(note):
        os.close(2)
        note.write("pull lever")
        fault()

    with pytest.raises(ForkDiedError, match="pull lever"):
        Fork(work).result()


@pytest.mark.parametrize("command", ["écouter", "é" * 300])
def test_a_note_takes_any_text(command):
    note = Note()
    note.write(command)
    assert note.read() == command[:127]


def verify_a_trail(commands, game, report):
    return [point.command for point in verified(game, tuple(Stop(0, c, 0) for c in commands))]


def test_a_route_is_kept_up_to_the_move_that_hangs(games_dir):
    with Engine(read_story(games_dir / "detective.z5")) as engine:
        job = partial(verify_a_trail, ["take paper", "west", "showverb eight", "east"])
        assert engine.run(job) == ["take paper", "west"]


def test_progress_is_reported_and_cancelling_frees_the_game():
    async def run():
        async with Client(create_server(Settings(search_effort=3, game_seed=3))) as client:
            await client.call_tool("play_action", {"action": "north"})
            heard = asyncio.Queue()

            async def listen(done, total, message):
                heard.put_nowait(message)

            call = asyncio.create_task(client.call_tool("rehearse", progress_handler=listen))
            assert "rooms found" in await heard.get()
            assert not call.done()
            call.cancel()
            move = await client.call_tool("play_action", {"action": "south"}, timeout=60)
            assert move.structured_content["moves"] == 2

    asyncio.run(run())


def test_a_route_leaves_out_the_refused_moves_of_a_line(story, start):
    game = start(story)
    line = ["north", "take moon", "east", "north", "flibber", "take herring"]
    game.simulator.take_line(tuple(line))
    actions = [step.action for step in rehearse(game, moves=6, budget=0).steps]
    assert actions[:3] == ["north", "east", "take herring"]


def test_a_stopped_search_counts_its_work_and_keeps_what_it_learned(story, start):
    game, heard = start(story, Settings(search_effort=1)), []

    def stop_soon(_, message):
        heard.append(message)
        if len(heard) == 3:
            raise LanternError("Stopped.")

    with pytest.raises(LanternError):
        game.simulator.rehearse(100, (), None, 1.0, 0, stop_soon)
    assert game.status(suggest=False).simulated_commands > 100
    assert rehearse(game, budget=0).new_rooms > 1


def test_a_reward_that_does_not_fit_is_named_with_the_reason(story, start):
    route = rehearse(start(story), moves=3)
    assert route.left_out
    assert all("moves" in line for line in route.left_out)
    assert route.skills["exits"][0] > 0


@pytest.mark.slow
def test_more_effort_never_scores_less(games_dir, start):
    zork = read_story(games_dir / "zork1.z5")
    efforts = (0.01, 0.03, 0.06)
    scores = [rehearse(start(zork, Settings(search_effort=effort))).score for effort in efforts]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]


@pytest.mark.parametrize(("name", "once_each"), [("tithe", 13), ("arcade", 3)])
def test_a_reward_that_is_paid_again_is_taken_once(start, name, once_each):
    game = start(written_for_tests(name))
    if name == "arcade":
        game.play("no")
    assert rehearse(game, moves=20).score == once_each
