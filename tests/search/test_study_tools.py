"""`findings`, `try_each` and `experiment`, through a real MCP client."""

import asyncio
import base64

import pytest
from fastmcp import Client

from lantern.agent.tools import ToolRefused, Tools
from lantern.server.tools import create_server
from lantern.settings import PROJECT_DIR, Settings
from lantern.study_protocol import Experiment, IdeaBatch, StudyFindings


def with_tools(job, **settings):
    async def main():
        async with Client(create_server(Settings(search_effort=0.03, **settings))) as client:
            return await job(Tools(client))

    return asyncio.run(main())


async def experiment(tools, *commands, **arguments):
    return (await tools.call("experiment", {"commands": commands, **arguments})).read(Experiment)


async def try_each(tools, *commands, **arguments):
    return (await tools.call("try_each", {"commands": commands, **arguments})).read(IdeaBatch)


def verdicts(done):
    return [trial.verdict for trial in done.trials]


def test_each_command_gets_its_verdict_and_the_real_game_stands_still(solution):
    async def job(tools):
        first = await experiment(
            tools, "north", "west", "open chest", "open chest", "frobnicate chest"
        )
        second = await experiment(tools, "take lantern", "close chest", resume=True)
        afresh = await experiment(tools, "take lantern")
        return first, second, afresh, await tools.status()

    first, second, afresh, status = with_tools(job)
    assert verdicts(first) == ["new room", "new room", "new thing", "nothing", "word not known"]
    assert 'no word "frobnicate"' in first.trials[-1].advice
    assert verdicts(second) == ["points", "changed something"]
    assert (second.start.moves, second.end.moves) == (5, 7)
    assert any("lantern" in thing for thing in second.inventory)
    assert afresh.trials[0].move.failed
    assert (status.moves, status.score, status.location) == (0, 0, "Jetty")
    assert status.simulated_commands > 0


@pytest.mark.slow
def test_the_search_walks_fetches_and_rewords_and_the_route_takes_it_in(solution):
    async def job(tools):
        await experiment(tools, *solution[:13])
        overview = (await tools.call("findings")).read(StudyFindings)
        room = next(room.name for room in overview.rooms if any("gull" in t for t in room.things))
        done = await experiment(tools, "hand herring to gull", room=room, carrying=["the herring"])
        return room, done, await tools.rehearse(100, budget=0)

    room, done, route = with_tools(job)
    assert (done.start.location, done.problem) == (room, "")
    assert done.trials[0].move.action == "give herring to gull"
    assert verdicts(done) == ["points"]
    assert route.score >= done.end.score > 0


def story_file(name, folder):
    path = folder / f"{name}.z5"
    path.write_bytes(base64.b64decode((PROJECT_DIR / f"tests/data/{name}.b64").read_bytes()))
    return str(path)


@pytest.fixture
def sesame(tmp_path):
    return story_file("sesame", tmp_path)


def test_ideas_in_no_order_are_put_together_without_what_the_search_has_spoilt(sesame):
    async def job(tools):
        early = await try_each(tools, "say grow", "say shadow")
        late = await try_each(tools, "eat vase", "utter echo", "frobnicate vase", "restart")
        route = await tools.rehearse(20, budget=0.5)
        return early, late, await try_each(tools, "jump"), route, await tools.status()

    early, late, last, route, status = with_tools(job, game=sesame)
    assert (early.results[0].room, early.results[0].reply) == (
        "Garden",
        "You need the charm for that.",
    )
    best, *_, worst = late.results
    assert (best.typed, best.verdict, best.room) == ("say echo", "changed something", "Hall")
    assert (worst.verdict, late.opened_things) == ("word not known", ("charm (Hall)",))
    assert "'restart'" in late.problem
    assert [(r.idea, r.points) for r in (*late.earlier, *last.earlier)] == [("say grow", 5)]
    assert route.score >= 5
    assert (status.moves, status.score) == (0, 0)


@pytest.mark.slow
def test_an_idea_is_taken_to_its_room_with_what_it_names(solution):
    async def job(tools):
        await experiment(tools, *solution[:13])
        return await tools.call("try_each", {"commands": ["sing", "hand herring to gull"]})

    answer = with_tools(job)
    best = answer.read(IdeaBatch).results[0]
    assert (best.typed, best.verdict) == ("give herring to gull", "points")


def test_an_experiment_says_where_it_starts_and_has_what_was_achieved(tmp_path):
    async def job(tools):
        await experiment(tools, "say echo", room="Hall")
        commands = ["go to Pond", "go to Moon", "wait"]
        return await tools.call("experiment", {"commands": commands, "room": "porch"})

    answer = with_tools(job, game=story_file("riddle", tmp_path))
    done = answer.read(Experiment)
    assert answer.text.startswith("Start: Porch, score 15, ")
    assert "Carrying: a coin.\nDone before: Porch: take coin (+5)" in answer.text
    assert (
        "say echo (+10)" in answer.text and "> go to Pond [changed something] Pond" in answer.text
    )
    assert (done.end.location, done.unplayed) == ("Pond", ("wait",))
    assert done.problem.startswith('No room seen so far is called "Moon". Near names: ')


def test_an_experiment_stops_at_a_failed_walk_take_or_fetch_with_the_refusal(tmp_path, sesame):
    async def walks(tools):
        walk = await experiment(tools, "north", "north", "take gem")
        return walk, await experiment(tools, "take coin", "take coin", "wait")

    walk, twice = with_tools(walks, game=story_file("riddle", tmp_path))
    assert not twice.unplayed
    assert walk.unplayed == ("take gem",) and "say the answer" in walk.trials[-1].move.text

    async def takes(tools):
        take = await experiment(tools, "take vase", "east")
        commands = "say grow", "rub vase", "wait"
        return take, await experiment(tools, *commands, room="Garden", carrying=["vase"])

    take, fetch = with_tools(takes, game=sesame)
    assert (take.unplayed, take.problem) == (("east",), 'It stopped at "take vase", which failed.')
    assert (len(fetch.trials), fetch.unplayed) == (2, ("wait",))
    assert fetch.origin.endswith("but without vase")
    assert fetch.problem.startswith('Could not fetch vase. In Hall, "take vase" gave: ')


def test_what_a_stop_leaves_unplayed_is_tried_by_the_search(sesame):
    async def job(tools):
        await tools.call("findings")
        return await experiment(tools, "go to Hall", "take vase", "say echo")

    done = with_tools(job, game=sesame)
    assert (done.unplayed, done.opened_things) == (("say echo",), ("charm (Hall)",))
    assert "as ideas" in done.problem and '"go to Hall" took no move' in done.problem


def test_points_are_not_given_up_for_what_is_done_already_and_a_long_line_says_so(tmp_path):
    async def job(tools):
        await tools.rehearse(2)
        again = await experiment(tools, "examine me", "take coin", room="Porch")
        known = await tools.call("try_each", {"commands": ["take coin"]})
        return again, known, await experiment(tools, "take coin", "north", "say echo")

    again, known, long = with_tools(job, game=story_file("riddle", tmp_path))
    assert again.start.score == 5
    assert "as was known: take coin -> Porch: Taken." in known.text
    assert long.problem == "This line takes 3 moves to score 15, and a route has only 2."


def test_a_thing_shut_in_what_is_carried_is_taken_out(tmp_path):
    async def job(tools):
        await tools.call("findings")
        await experiment(tools, "open toolkit", "close toolkit")
        return await experiment(tools, "wave spanner", carrying=["spanner"], resume=True)

    done = with_tools(job, game=story_file("toolkit", tmp_path))
    assert (done.problem, done.trials[0].move.text.strip()) == ("", "It hums.")


def test_a_walk_leaves_a_room_whose_exits_are_untried_and_a_speech_is_whole(tmp_path):
    async def job(tools):
        commands = ["xyzzy", "go to Shed", "ask k9 about toolkit"]
        await experiment(tools, "look")
        return await tools.call("experiment", {"commands": commands})

    answer = with_tools(job, game=story_file("toolkit", tmp_path))
    done = answer.read(Experiment)
    assert (done.end.location, done.problem, verdicts(done)[-1]) == ("Shed", "", "not at hand")
    assert '"Listen,' in answer.text and " ... " not in answer.text


def test_failed_ideas_are_named_and_one_that_is_too_long_costs_only_itself(sesame):
    commands = ["sing", "say echo; rub unicorn", "; ".join(["wait"] * 11)]
    answer = with_tools(lambda tools: tools.call("try_each", {"commands": commands}), game=sesame)
    assert "Did nothing: sing" in answer.text and 'failed at "rub unicorn"' in answer.text
    assert "has 11 steps, and the most is 10" in answer.text


def test_an_experiment_works_a_menu(tmp_path):
    async def job(tools):
        first = await experiment(tools, "examine diary", "menu 1")
        return first, await experiment(tools, "menu 9", resume=True)

    first, second = with_tools(job, game=story_file("attic", tmp_path))
    assert "It rained." in first.trials[1].move.text
    assert (second.trials, second.unplayed) == ((), ("menu 9",))


def test_a_change_is_no_failure_whatever_its_words_and_a_list_may_come_as_text():
    async def job(tools):
        commands = "['north', 'west', 'open chest', 'open chest', 'nothing']"
        return (await tools.call("experiment", {"commands": commands})).read(Experiment)

    done = with_tools(job)
    assert [trial.move.failed for trial in done.trials] == [False, False, False, True, True]
    assert verdicts(done)[2:4] == ["new thing", "nothing"]


@pytest.mark.slow
def test_what_a_refusal_asks_for_is_fetched(sesame):
    async def job(tools):
        await tools.call("findings")
        await experiment(tools, "say echo", "take charm", "drop charm", "east")
        return await experiment(tools, "say grow", room="Garden", resume=True)

    done = with_tools(job, game=sesame)
    assert verdicts(done) == ["points"] and "charm" in done.inventory[0]


@pytest.mark.slow
def test_ideas_that_do_nothing_leave_later_experiments_their_moves(sesame):
    async def job(tools):
        ideas = [(f"say word{n}", ("Hall", "Garden")[n % 2]) for n in range(4)]
        return [await experiment(tools, idea, room=room) for idea, room in ideas]

    assert "say word" not in "".join(with_tools(job, game=sesame)[-1].done_before)


@pytest.mark.slow
def test_a_room_is_found_by_the_title_that_an_experiment_gave_it(sesame):
    async def job(tools):
        await experiment(tools, "say echo", "look", room="Hall")
        return await experiment(tools, "look", room="Echoing Chamber")

    assert with_tools(job, game=sesame).start.location == "Echoing Chamber"


def test_a_forbidden_command_costs_only_itself():
    done = with_tools(lambda tools: experiment(tools, "north", "help", "west"))
    assert [trial.command for trial in done.trials] == ["north", "west"]
    assert "'help'" in done.problem


@pytest.mark.slow
def test_a_whole_game_sent_in_parts_becomes_the_route(solution):
    async def job(tools):
        await experiment(tools, *solution[:20])
        done = await experiment(tools, *solution[20:], "wait", resume=True)
        return done, await tools.rehearse(len(solution), budget=0)

    done, route = with_tools(job)
    assert done.trials[-1].move.won and "won" in done.problem
    assert (route.score, done.best_score) == (100, 100)


@pytest.mark.slow
def test_findings_hold_what_matters_once_and_no_room_is_guessed(games_dir):
    async def job(tools):
        await tools.rehearse(100)
        with pytest.raises(ToolRefused, match=r"Near names: .*West of House"):
            await experiment(tools, "wait", room="East of House")
        return await tools.call("findings"), await tools.call("findings", {"room": "kitchen"})

    overview, kitchen = with_tools(job, game=str(games_dir / "zork1.z5"))
    found = overview.read(StudyFindings)
    assert len(overview.text) < 16_000 and "an open field west of a white house" in found.opening
    assert "Behind House: " in overview.text and "(+10)" in "".join(found.route)
    replies = [said.reply for said in (*found.obstacles, *found.texts)]
    assert len(set(replies)) == len(replies) and "The door is nailed shut." in replies
    assert not any("window is closed" in reply or "go that way" in reply for reply in replies)
    assert "chimney" in kitchen.text and "bottle" in kitchen.text and len(kitchen.text) < 5000


@pytest.mark.slow
def test_what_cannot_be_done_is_refused_with_the_cure():
    calls = [
        ("experiment", {"commands": ["wait"] * 21}, "1 to 20 commands"),
        ("experiment", {"commands": []}, "1 to 20 commands"),
        ("experiment", {"commands": ["restart"]}, "no restarts"),
        ("experiment", {"commands": ["north. west"]}, "single commands"),
        ("experiment", {"commands": ["wait"], "room": "Atlantis"}, "Near names: "),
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

    assert "none was resumed" in with_tools(job).origin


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
