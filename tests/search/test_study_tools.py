"""`findings` and `experiment`, through a real MCP client."""

import asyncio
import base64

import pytest
from fastmcp import Client

from lantern.agent.tools import ToolRefused, Tools
from lantern.server.tools import create_server
from lantern.settings import PROJECT_DIR, Settings
from lantern.study_protocol import Experiment, StudyFindings


def with_tools(job, **settings):
    async def main():
        async with Client(create_server(Settings(search_effort=0.1, **settings))) as client:
            return await job(Tools(client))

    return asyncio.run(main())


async def experiment(tools, *commands, **arguments):
    return (await tools.call("experiment", {"commands": commands, **arguments})).read(Experiment)


def verdicts(done):
    return [trial.verdict for trial in done.trials]


def test_each_command_gets_its_verdict_and_the_real_game_stands_still(solution):
    async def job(tools):
        first = await experiment(tools, "north", "west", "open chest", "jump", "frobnicate chest")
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


@pytest.fixture
def sesame(tmp_path):
    path = tmp_path / "sesame.z5"
    path.write_bytes(base64.b64decode((PROJECT_DIR / "tests/data/sesame.b64").read_bytes()))
    return str(path)


def test_a_later_experiment_has_the_finds_and_not_what_the_search_has_spoilt(sesame):
    async def job(tools):
        first = await experiment(tools, "say echo", room="Hall")
        return first, await experiment(tools, "say grow", room="Garden")

    first, second = with_tools(job, game=sesame)
    assert (first.start.score, second.start.score) == (1, 0)
    assert verdicts(second) == ["points"]


def test_what_a_refusal_asks_for_is_fetched(sesame):
    async def job(tools):
        await tools.call("findings")
        await experiment(tools, "say echo", "take charm", "drop charm", "east")
        return await experiment(tools, "say grow", room="Garden", resume=True)

    done = with_tools(job, game=sesame)
    assert verdicts(done) == ["points"] and "charm" in done.inventory[0]


def test_ideas_that_do_nothing_leave_later_experiments_their_moves(sesame):
    async def job(tools):
        ideas = [(f"say word{n}", ("Hall", "Garden")[n % 2]) for n in range(8)]
        return [(await experiment(tools, idea, room=room)).start.moves for idea, room in ideas]

    starts = with_tools(job, game=sesame)
    assert starts[-2:] == starts[:2]


def test_a_room_is_found_by_the_title_that_an_experiment_gave_it(sesame):
    async def job(tools):
        await experiment(tools, "say echo", "look", room="Hall")
        return await experiment(tools, "look", room="Echoing Chamber")

    assert with_tools(job, game=sesame).start.location == "Echoing Chamber"


def test_a_forbidden_command_costs_only_itself():
    done = with_tools(lambda tools: experiment(tools, "north", "help", "west"))
    assert [trial.command for trial in done.trials] == ["north", "west"]
    assert "'help'" in done.problem


def test_a_whole_game_sent_in_parts_becomes_the_route(solution):
    async def job(tools):
        await experiment(tools, *solution[:20])
        done = await experiment(tools, *solution[20:], "wait", resume=True)
        return done, await tools.rehearse(len(solution), budget=0)

    done, route = with_tools(job)
    assert done.trials[-1].move.won and "won" in done.problem
    assert (route.score, done.best_score) == (100, 100)


def test_findings_are_bounded_and_say_what_they_leave_out(games_dir):
    async def job(tools):
        await tools.rehearse(100, budget=0.6)
        return await tools.call("findings"), await tools.call("findings", {"room": "kitchen"})

    overview, kitchen = with_tools(job, game=str(games_dir / "zork1.z5"))
    assert len(overview.text) < 10_000 and "Left out: " in overview.text
    assert {"refusal", "text"} <= {o.kind for o in overview.read(StudyFindings).obstacles}
    assert "chimney" in kitchen.text and "bottle" in kitchen.text and len(kitchen.text) < 5000


def test_what_cannot_be_done_is_refused_with_the_cure():
    calls = [
        ("experiment", {"commands": ["wait"] * 21}, "1 to 20 commands"),
        ("experiment", {"commands": []}, "1 to 20 commands"),
        ("experiment", {"commands": ["restart"]}, "no restarts"),
        ("experiment", {"commands": ["north. west"]}, "single commands"),
        ("experiment", {"commands": ["wait"], "room": "Atlantis"}, "Nearest: "),
        ("findings", {"room": "Atlantis"}, "Nearest: "),
    ]

    async def job(tools):
        for tool, arguments, cure in calls:
            with pytest.raises(ToolRefused, match=cure):
                await tools.call(tool, arguments)
        return await experiment(tools, "wait", carrying=["unicorn"])

    assert with_tools(job).problem == "Could not bring unicorn: no such thing has been seen."


@pytest.mark.parametrize("level", ["none", "peek"])
def test_nothing_gets_round_the_look_ahead_level(level):
    calls = {
        "findings": {},
        "experiment": {"commands": ["north"]},
        "valid_actions": {"resume": True},
    }

    async def job(tools):
        for tool, arguments in calls.items():
            with pytest.raises(ToolRefused, match=f"not allowed at look-ahead {level}"):
                await tools.call(tool, arguments)
        return await tools.status(suggest=False)

    assert with_tools(job, lookahead=level).simulated_commands == 0
