"""Each story in tests/data/puzzles holds one kind of puzzle, which the search solves unaided."""

import shutil
import subprocess

import pytest

from lantern.settings import PROJECT_DIR
from tests.search.clients import experiment, rehearse, try_each, with_tools

SOURCES = PROJECT_DIR / "tests/data/puzzles"
LIBRARY = "/usr/share/inform6/library"
POINTS = {
    "darkness": 1, "earshot": 1, "exits": 1, "hazards": 7, "no_maximum": 1, "people": 7,
    "posture": 3, "refusals": 3, "text": 7, "things": 3, "time": 3, "tools": 1,
}  # fmt: skip
pytestmark = pytest.mark.slow


@pytest.fixture
def compiled(tmp_path):
    if not shutil.which("inform6"):
        pytest.skip("needs inform6-compiler and inform6-library")

    def compile_(name):
        flags = ["-v5", "-~S", "-~D", f"+include_path={LIBRARY}"]
        command = ["inform6", *flags, SOURCES / f"{name}.inf", tmp_path / f"{name}.z5"]
        subprocess.run(command, check=True, capture_output=True)
        return str(tmp_path / f"{name}.z5")

    return compile_


async def search_and_play(tools):
    for step in (await rehearse(tools, 30)).steps:
        await tools.play_action(step.action)
    return (await tools.status(suggest=False)).score


@pytest.mark.parametrize("name", POINTS)
def test_every_point_is_won(compiled, name):
    assert with_tools(search_and_play, 0.06, game=compiled(name)) == POINTS[name]


def test_a_way_that_has_killed_is_soon_tried_again(compiled):
    assert with_tools(search_and_play, 0.001, game=compiled("traps")) == 1


def test_a_route_still_wins_its_fight_when_an_earlier_move_changes_the_dice(compiled):
    async def job(tools):
        await rehearse(tools, 30)
        firsts = ("look", "wait", "jump", "sing", "inventory")
        return {(await rehearse(tools, 30, budget=0, first=it)).score for it in firsts}

    assert with_tools(job, 0.001, game=compiled("fight")) == {1}


def test_replies_that_begin_with_a_name_alone_are_told_apart(compiled):
    async def job(tools):
        return (await tools.call("findings")).text

    findings = with_tools(job, 0.001, game=compiled("headings"))
    for text in ("Come home", "Nine shillings", "Roses fade", "Rain again", "to my cat"):
        assert text in findings


def test_the_code_names_a_verb_that_is_too_unlikely_for_a_short_search(compiled):
    game = compiled("unlikely")
    scores = [with_tools(search_and_play, 0.001, game=game, read_code=it) for it in (False, True)]
    assert scores == [0, 1]


def test_a_walk_does_not_use_up_a_short_cut_that_it_can_do_without(compiled):
    async def job(tools):
        await try_each(tools, "rub ring")
        return await experiment(tools, "take ring", "go to Porch", start="now")

    done = with_tools(job, game=compiled("short_cut"))
    assert (done.end.location, done.inventory) == ("Porch", ("a ring",))


def test_a_direction_or_an_idea_that_hangs_costs_one_batch_and_is_named(compiled):
    async def job(tools):
        return (await rehearse(tools)).score, await try_each(tools, "squeeze ring")

    score, tried = with_tools(job, 0.03, game=compiled("hangs"))
    assert (score, tried.results[0].reply) == (1, "(This command crashes or hangs the story.)")


def test_a_scene_is_shown_in_order_and_a_death_is_not_blamed_on_an_idea(compiled):
    async def scene(tools):
        return (await tools.call("findings")).text

    assert "on move 8: The ferry comes in." in with_tools(scene, 0.06, game=compiled("time"))
    tried = with_tools(lambda tools: try_each(tools, "sing"), 0.06, game=compiled("hazards"))
    assert [result.verdict for result in tried.results] == [""]


def test_a_thing_that_was_left_behind_is_picked_up_earlier_in_the_route(compiled):
    async def job(tools):
        await rehearse(tools, 30)
        await tools.call("findings")
        return await experiment(tools, "drop feather", carrying=["feather"])

    done = with_tools(job, 0.06, game=compiled("hazards"))
    assert (done.start.score, done.problem, done.trials[0].move.text) == (7, "", "Dropped.")


def test_an_experiment_gets_past_a_pause_and_a_door_but_stops_at_a_question(compiled):
    async def job(tools):
        plans = (
            ["push gong", "w", "e", "x chart", "close door", "go to Yard"],
            ["enter bed", "go to Yard", "look"],
            ["enter bed", "n", "west"],
        )
        return [await experiment(tools, *plan, start="now") for plan in plans]

    walked, asked, answered = with_tools(job, game=compiled("pauses"))
    assert walked.trials[1].move.location == walked.end.location == "Yard"
    assert walked.trials[3].move.text.endswith("* * . . *\n* * . . *\n* + . . *")
    assert walked.trials[-1].advice == "On the way it typed: open door."
    assert "wants an answer" in asked.problem and asked.unplayed == ("look",)
    assert answered.end.location == "Yard"
