"""`findings`, `try_each` and `experiment`, through a real MCP client."""

import re

import pytest

from lantern.agent.tools import ToolRefused
from lantern.study_protocol import Experiment, StudyFindings
from tests.search.clients import actions, experiment, rehearse, story_file, try_each, with_tools


@pytest.fixture
def sesame(tmp_path):
    return story_file("sesame", tmp_path)


@pytest.fixture
def riddle(tmp_path):
    return story_file("riddle", tmp_path)


def verdicts(done):
    return [trial.verdict for trial in done.trials]


@pytest.mark.slow
def test_a_label_is_true_or_absent_and_the_real_game_stands_still():
    async def job(tools):
        commands = "north", "west", "open chest", "open chest", "frobnicate chest", "take lantern"
        first = await experiment(tools, *commands)
        second = await experiment(tools, "close chest", start="last")
        afresh = await experiment(tools, "take lantern", start="now")
        return first, second, afresh, await tools.status()

    first, second, afresh, status = with_tools(job)
    assert verdicts(first) == ["new room", "new room", "", "", "", "points"]
    assert 'no word "frobnicate"' in first.trials[4].advice
    assert (second.start.moves, second.end.moves) == (6, 7)
    assert any("lantern" in thing for thing in second.inventory)
    assert afresh.trials[0].move.failed
    assert (status.moves, status.score, status.location) == (0, 0, "Jetty")
    assert status.simulated_commands > 0


def test_ideas_in_no_order_are_put_together_and_each_shows_the_storys_reply(sesame):
    async def job(tools):
        early = await tools.call("try_each", {"commands": ["say grow", "say shadow", "say dusk"]})
        late = await try_each(tools, "eat vase", "utter echo", "frobnicate vase", "restart")
        return early.text, late, await rehearse(tools, 20, budget=0.5)

    early, late, route = with_tools(job, game=sesame)
    assert "> say grow (Garden): You need the charm for that." in early
    assert "say shadow | say dusk" in early
    echo = next(result for result in late.results if result.idea == "utter echo")
    assert (echo.typed, echo.room, echo.reply) == (
        "say echo",
        "Hall",
        "A charm falls at your feet.",
    )
    assert late.opened_things == ("charm (Hall)",) and "'restart'" in late.problem
    assert [(result.idea, result.points) for result in late.earlier] == [("say grow", 5)]
    assert route.score >= 5


@pytest.mark.slow
def test_an_idea_of_several_steps_shows_the_step_that_failed_and_the_last(sesame):
    commands = ["rub unicorn; sing", "; ".join(["wait"] * 11)]
    answer = with_tools(lambda tools: tools.call("try_each", {"commands": commands}), game=sesame)
    assert '"rub unicorn": You can\'t see any such thing. Last step: ' in answer.text
    assert "has 11 steps, and the most is 10" in answer.text


@pytest.mark.slow
@pytest.mark.parametrize("moves", [13, None], ids=["part of the solution", "all of it"])
def test_an_idea_is_reworded_and_taken_to_its_room_with_what_it_names(solution, moves):
    async def job(tools):
        await experiment(tools, *solution[:moves])
        return await try_each(tools, "sing", "hand herring to gull")

    best = with_tools(job).results[0]
    assert (best.typed, best.verdict) == ("give herring to gull", "points")


def test_an_experiment_starts_at_the_end_of_the_route_that_was_shown(riddle):
    async def job(tools):
        await tools.call("findings")
        await experiment(tools, "say echo", room="Hall")
        commands = ["go to Pond", "go to Moon", "wait"]
        return await tools.call("experiment", {"commands": commands, "room": "porch"})

    answer = with_tools(job, game=riddle)
    done = answer.read(Experiment)
    assert (done.start.location, done.start.score, done.start_inventory) == (
        "Porch",
        15,
        ("a coin",),
    )
    assert "The story last said: Porch" in answer.text
    assert "one move before the end of the best route" in answer.text
    assert re.search(r"> go to Pond \[3 moves.*\]: Pond", answer.text)
    assert (done.end.location, done.unplayed) == ("Pond", ("wait",))
    assert done.problem.startswith('No room seen so far is called "Moon". Near names: ')


def test_an_experiment_stops_only_at_a_death_or_a_missing_thing(riddle):
    async def job(tools):
        refused = await experiment(tools, "north", "north", "x gem", "south", start="now")
        missing = await experiment(tools, "take gem", "north", start="now")
        return refused, missing, await experiment(tools, "west", "north", start="now")

    refused, missing, fatal = with_tools(job, game=riddle)
    assert not refused.unplayed and "say the answer" in refused.trials[1].move.text
    assert missing.unplayed == ("north",) and "something that is missing" in missing.problem
    assert (verdicts(fatal), fatal.unplayed, fatal.end.moves) == (["died"], ("north",), 0)
    assert fatal.trials[0].move.text.endswith("***")


def test_what_a_stop_leaves_unplayed_is_tried_by_the_search(sesame):
    done = with_tools(lambda tools: experiment(tools, "rub charm", "say echo"), game=sesame)
    assert (done.unplayed, done.opened_things) == (("say echo",), ("charm (Hall)",))


def test_a_line_is_shortened_before_it_is_judged(riddle):
    async def job(tools):
        await rehearse(tools, 5, budget=0)
        commands = ["wait"] * 3 + ["north", "take moon", "east", "west", "say echo", "north"]
        await experiment(tools, *commands, "take gem", start="now")
        return await rehearse(tools, 5, budget=0)

    route = with_tools(job, game=riddle)
    assert actions(route)[-4:] == ["north", "say echo", "north", "take gem"]


@pytest.mark.slow
def test_a_walk_takes_a_way_just_found_and_a_speech_is_whole(tmp_path):
    async def job(tools):
        await tools.call("findings")
        commands = ["xyzzy", "go to Shed"]
        return await tools.call("experiment", {"commands": commands, "start": "now"})

    answer = with_tools(job, game=story_file("toolkit", tmp_path))
    assert answer.read(Experiment).end.location == "Shed"
    assert '"Listen,' in answer.text and "this side of it" in answer.text


def test_an_experiment_works_a_menu(tmp_path):
    async def job(tools):
        first = await experiment(tools, "examine diary", "menu 1", start="now")
        return first, await experiment(tools, "menu 9", resume=True)

    first, second = with_tools(job, game=story_file("attic", tmp_path))
    assert "It rained." in first.trials[1].move.text
    assert (second.trials, second.unplayed) == ((), ("menu 9",))


@pytest.mark.slow
def test_a_room_that_an_experiment_finds_has_its_own_name(solution):
    async def job(tools):
        done = await experiment(tools, *solution[:-1])
        walked = [await tools.play_action(command) for command in solution[:-1]]
        return done, walked, (await tools.call("findings")).read(StudyFindings)

    done, walked, found = with_tools(job)
    assert [trial.move.location for trial in done.trials] == [move.location for move in walked]
    assert {move.location for move in walked} <= {room.name for room in found.rooms}


@pytest.mark.slow
def test_a_room_is_found_by_any_title_that_was_shown(sesame):
    async def job(tools):
        await experiment(tools, "say echo", "look", room="Hall")
        return await experiment(tools, "look", room="Echoing Chamber", start="last")

    assert "Echoing Chamber" in with_tools(job, game=sesame).trials[0].move.text


def test_a_forbidden_command_costs_only_itself():
    done = with_tools(lambda tools: experiment(tools, "north", "help", "west"))
    assert [trial.command for trial in done.trials] == ["north", "west"]
    assert "'help'" in done.problem


@pytest.mark.slow
def test_one_call_takes_a_whole_game(solution):
    async def job(tools):
        done = await experiment(tools, *solution, "wait")
        return done, await rehearse(tools, len(solution), budget=0)

    done, route = with_tools(job)
    assert done.trials[-1].move.won and "won" in done.problem
    assert (route.score, done.best_score) == (100, 100)


@pytest.mark.slow
def test_findings_give_the_budget_the_map_and_the_storys_words(games_dir):
    async def job(tools):
        await rehearse(tools, 80)
        with pytest.raises(ToolRefused, match=r"Near names: .*West of House"):
            await experiment(tools, "wait", room="East of House")
        first = await tools.call("findings")
        others = [await tools.call("findings") for _ in range(9)]
        return first, others, await tools.call("findings", {"room": "kitchen"})

    first, others, kitchen = with_tools(job, 0.05, game=str(games_dir / "zork1.z5"))
    found, pages = first.read(StudyFindings), [first.text, *(page.text for page in others)]
    assert first.text.startswith(
        f"A route may take 80 moves. The best route scores {found.best_score}"
    )
    assert "an open field west of a white house" in found.opening
    assert all(len(page) < 15_000 and "\nKitchen: " in page for page in pages)
    said = "".join(pages)
    assert set(re.findall("## (.*)", said)) == {room.name for room in found.rooms}
    assert "The door is nailed shut." in said
    assert "window is closed" not in said and "go that way" not in said
    assert "chimney" in kitchen.text and "bottle" in kitchen.text


@pytest.mark.slow
def test_what_cannot_be_done_is_refused_with_the_cure():
    calls = [
        ("experiment", {"commands": ["wait"] * 121}, "1 to 120 commands"),
        ("experiment", {"commands": []}, "1 to 120 commands"),
        ("experiment", {"commands": ["restart"]}, "no restarts"),
        ("experiment", {"commands": ["north. west"]}, "single commands"),
        ("experiment", {"commands": ["wait"], "room": "Jety"}, "Near names: Jetty"),
        ("experiment", {"commands": ["wait"], "carrying": ["unicorn"]}, "No thing seen so far"),
        ("experiment", {"commands": ["wait"], "carrying": ["pink lantern"]}, "names: .*lantern"),
        ("try_each", {"commands": ["wait"] * 51}, "1 to 50 commands"),
        ("try_each", {"commands": ["hint"]}, "act in the story"),
        ("try_each", {"commands": ["wait"], "room": "Shingle"}, "Near names: Shingle Beach"),
        ("findings", {"room": "Atlantis"}, "Near names: "),
    ]

    async def job(tools):
        await experiment(tools, "north", "west", "open chest")
        for tool, arguments, cure in calls:
            with pytest.raises(ToolRefused, match=cure):
                await tools.call(tool, arguments)
        await tools.play_action("north")
        return await experiment(tools, "wait", resume=True)

    assert "no experiment has been made" in with_tools(job).origin


@pytest.mark.parametrize("level", ["none", "peek"])
def test_nothing_gets_round_the_look_ahead_level(level):
    calls = {
        "findings": {},
        "try_each": {"commands": ["north"]},
        "experiment": {"commands": ["north"]},
        "valid_actions": {"resume": True},
    }

    async def job(tools):
        for tool, arguments in calls.items():
            with pytest.raises(ToolRefused, match=f"not allowed at look-ahead {level}"):
                await tools.call(tool, arguments)
        return await tools.status(suggest=False)

    assert with_tools(job, lookahead=level).simulated_commands == 0


@pytest.mark.slow
def test_what_the_player_has_done_is_no_longer_news(tmp_path, riddle):
    async def paid(tools):
        before = await try_each(tools, "pull cord")
        await tools.play_action("pull cord")
        return before.results[0].verdict, (await try_each(tools, "pull cord")).results[0].verdict

    assert with_tools(paid, game=story_file("tithe", tmp_path)) == ("points", "")

    async def walked(tools):
        await tools.play_action("north")
        return await experiment(tools, "south", "q", "look", start="now")

    done = with_tools(walked, game=riddle)
    assert verdicts(done) == [""] and {"Porch", "Hall"}.isdisjoint(done.opened_rooms)
    assert done.problem == 'It stopped at "q", which cannot be played there.'


@pytest.mark.slow
def test_a_long_experiment_shortens_known_rooms_and_keeps_what_a_deed_said():
    commands = ["examine letter", "read letter", *["north", "south"] * 40]

    async def job(tools):
        answer = await tools.call("experiment", {"commands": commands, "start": "now"})
        return answer.text, answer.read(Experiment).trials

    text, trials = with_tools(job)
    assert len(trials[0].move.text) > 100 and trials[0].move.text in text
    assert text.count(trials[4].move.text) < 40


def test_an_unknown_verb_is_not_swapped_for_a_lookalike_that_makes_no_sense(sesame):
    done = with_tools(lambda tools: experiment(tools, "prayy vase", start="now"), game=sesame)
    assert done.trials[0].move.action == "prayy vase"
    assert 'no word "prayy"' in done.trials[0].advice
