"""What `rehearse` promises is true, and depends on the seed alone."""

import asyncio
import os
import subprocess
import sys

import pytest
from fastmcp import Client

from lantern.agent.tools import ToolRefused
from lantern.server.tools import create_server
from lantern.settings import PROJECT_DIR, Settings
from tests.search.clients import actions, experiment, rehearse, story_file, try_each, with_tools


def test_a_route_fits_and_plays_as_promised():
    async def job(tools):
        route = await rehearse(tools, 12)
        assert route.score > 0 and len(route.steps) <= 12
        status = await tools.status(suggest=False)
        assert status.moves == 0 and status.simulated_commands >= route.simulated_commands > 100

        for action in actions(route)[:3]:
            await tools.play_action(action)
        assert (await rehearse(tools, 9, budget=0)).score >= route.score

        detour = await rehearse(tools, 30, budget=0, first="inventory")
        assert (actions(detour)[0], detour.fatal) == ("inventory", False)
        assert detour.score >= route.score
        for step in detour.steps:
            move = await tools.play_action(step.action)
            assert (move.score, move.location) == (step.score, step.location)
            assert move.new_room == step.new_room

    with_tools(job)


def test_a_fatal_or_forbidden_first_command_is_reported():
    async def job(tools):
        for command in ("north", "north", "east"):
            await tools.play_action(command)
        route = await rehearse(tools, budget=0, first="east")
        assert (route.fatal, route.steps) == (True, ())
        for idea in ("restart", "west. west"):
            with pytest.raises(ToolRefused, match="cannot be part of a route"):
                await rehearse(tools, budget=0, ideas=[idea])

    with_tools(job)


def test_spare_moves_go_to_new_rooms_and_then_to_harmless_commands(tmp_path):
    route = with_tools(lambda tools: rehearse(tools, 12), game=story_file("riddle", tmp_path))
    assert actions(route) == ["take coin", "north", "east", "east"]
    assert [step.score for step in route.afterwards] == [5] * 8


@pytest.mark.slow
def test_an_idea_is_tried_in_other_rooms_after_the_game_has_moved(tmp_path):
    async def job(tools):
        stuck = await rehearse(tools)
        await tools.play_action("look")
        return stuck.score, (await rehearse(tools, budget=0, ideas=["say echo"])).score

    assert with_tools(job, game=story_file("riddle", tmp_path)) == (5, 25)


@pytest.mark.slow
def test_a_reward_that_does_not_fit_is_named_with_its_moves():
    route = with_tools(lambda tools: rehearse(tools, 3))
    assert route.left_out and all("moves by itself" in line for line in route.left_out)


@pytest.mark.parametrize(("name", "once_each"), [("tithe", 13), ("arcade", 3)])
def test_a_reward_that_is_paid_again_is_taken_once(tmp_path, name, once_each):
    async def job(tools):
        if name == "arcade":
            await tools.play_action("no")
        return await rehearse(tools, 20)

    assert with_tools(job, game=story_file(name, tmp_path)).score == once_each


@pytest.mark.slow
def test_progress_is_reported_and_cancelling_frees_the_game_and_keeps_the_work():
    async def run():
        async with Client(create_server(Settings(search_effort=3, game_seed=3))) as client:
            heard = asyncio.Queue()

            async def listen(done, total, message):
                heard.put_nowait(message)

            call = asyncio.create_task(client.call_tool("rehearse", progress_handler=listen))
            assert "rooms found" in await heard.get()
            assert not call.done()
            call.cancel()
            await client.call_tool("play_action", {"action": "north"}, timeout=60)
            status = (await client.call_tool("status")).structured_content
            route = (await client.call_tool("rehearse", {"budget": 0})).structured_content
            assert status["moves"] == 1 and status["simulated_commands"] > 100
            assert route["new_rooms"] > 1
            small = (await client.call_tool("rehearse", {"budget": 0.001})).structured_content
            assert small["simulated_commands"] < 8000

    asyncio.run(run())


SCRIPT = """
import os, sys
from tests.search.clients import rehearse, with_tools
if sys.argv[2] == "one core":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
route = with_tools(lambda tools: rehearse(tools, seed=7), 0.2, game=sys.argv[1])
print(route.model_dump_json())
"""
BLANK_WALKTHROUGHS = """
import jericho.defines
for bindings in jericho.defines.BINDINGS_DICT.values():
    bindings["walkthrough"] = bindings["minimal_actions"] = ""
    open({marker!r}, "a").close()
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux, to choose cores")
def test_cores_walkthroughs_and_file_names_change_no_move(games_dir, tmp_path):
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

    runs = [
        launch(games_dir / "zork1.z5", "one core"),
        launch(renamed, "all cores", PYTHONPATH=str(tmp_path)),
    ]
    first, second = (process.communicate()[0] for process in runs)
    assert b'"action"' in first and first == second
    assert marker.exists()


@pytest.mark.slow
def test_more_effort_never_scores_less_and_slices_add_up_whatever_the_ideas(games_dir):
    async def in_slices(tools):
        scores = [(await rehearse(tools, budget=0.25)).score for _ in range(4)]
        return scores, await rehearse(tools, budget=0.001)

    async def with_a_fool(tools):
        await rehearse(tools, budget=0.25)
        await try_each(tools, "kill me with sword", "drop all", "jump", "turn off lamp")
        return await rehearse(tools, budget=0.75)

    zork = str(games_dir / "zork1.z5")
    whole = with_tools(rehearse, 0.1, game=zork)
    scores, sliced = with_tools(in_slices, 0.1, game=zork)
    assert scores == sorted(scores) and scores[0] < scores[-1] == whole.score == sliced.score
    assert with_tools(with_a_fool, 0.1, game=zork).score >= whole.score


@pytest.mark.slow
def test_a_command_that_breaks_the_emulator_costs_only_its_batch(games_dir):
    async def job(tools):
        route = await rehearse(tools, ideas=["take her"])
        assert route.score > 0 and not route.crashed
        assert (await tools.play_action("look")).location == "Ramshackle Hut"

    with_tools(job, game=str(games_dir / "balances.z5"))


@pytest.mark.slow
def test_a_line_is_kept_up_to_the_move_that_hangs(games_dir):
    async def job(tools):
        return await experiment(tools, "take paper", "west", "showverb eight", "east")

    done = with_tools(job, game=str(games_dir / "detective.z5"))
    assert done.line[:2] == ("take paper", "west") and done.best_score >= 20


@pytest.mark.parametrize("name", ["bunny.z5", "fable.z5", "lgop.z3"])
@pytest.mark.slow
def test_a_story_that_jericho_does_not_know_is_searched(games_dir, name):
    async def job(tools):
        assert (await tools.valid_actions()).actions
        route = await rehearse(tools)
        assert route.new_rooms > 0
        assert [await tools.play_action(it) for it in actions(route)][-1].score == route.score

    with_tools(job, game=str(games_dir / name))


def test_spells_are_valid_actions_in_a_story_with_many_verbs_of_its_own(games_dir):
    valid = with_tools(lambda tools: tools.valid_actions(), game=str(games_dir / "enchanter.z3"))
    assert "frotz spell book" in valid.actions


@pytest.mark.slow
def test_a_route_does_not_wait_for_a_point_that_a_shorter_way_wins(games_dir):
    route = with_tools(lambda tools: rehearse(tools, 20), 0.3, game=str(games_dir / "lostpig.z8"))
    assert route.score >= 2 and route.new_rooms >= 3
    assert "wait" not in actions(route)


def test_a_first_command_that_is_paid_again_is_refused_and_not_called_fatal(tmp_path):
    async def job(tools):
        await tools.play_action("pull rope")
        with pytest.raises(ToolRefused, match="paid a second time"):
            await rehearse(tools, budget=0, first="pull rope")

    with_tools(job, game=story_file("tithe", tmp_path))
