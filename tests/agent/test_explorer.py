"""The policies that need no model: the explorer, with and without peeks, and random."""

import asyncio

import pytest
from fastmcp import Client

from lantern.agent.tools import Tools
from lantern.policies.explorer import cues, habits
from lantern.policies.explorer.agenda import Ways
from lantern.policies.explorer.recovery import PATIENCE
from lantern.protocol import Move
from lantern.run import Run, opening_of
from lantern.server.tools import create_server
from lantern.settings import Settings
from tests.agent.runs import collect, run
from tests.scripted import ScriptedModel


def take_over(commands, lookahead, max_moves, model=None):
    """The explorer's run after a person has played these commands."""
    settings = Settings(lookahead=lookahead, agent_policy="explorer")

    async def main():
        async with Client(create_server(settings)) as client:
            tools = Tools(client)
            history = [opening_of(await tools.status())]
            history += [await tools.play_action(command) for command in commands]
            options = {"max_moves": max_moves, "history": history, "model": model}
            return await collect(Run(client, settings, **options))

    return asyncio.run(main())


def test_with_peeks_it_scores_and_explores_and_never_dies():
    played = run({"lookahead": "peek"}, max_moves=25)
    assert played.summary.score >= 10 and len(played.summary.rooms) >= 6
    assert not any(step.move.died or step.move.failed for step in played.steps)


def test_with_only_the_text_it_scores_and_simulates_nothing_and_ignores_the_seed():
    first, second = (run(max_moves=25, seed=seed) for seed in (1, 2))
    assert first.summary.score >= 5 and len(first.summary.rooms) >= 5
    assert first.summary.simulated_commands == 0
    assert first.actions == second.actions


@pytest.mark.parametrize("lookahead", ["none", "peek"])
def test_taking_over_in_the_dark_it_lights_the_lamp(solution, lookahead):
    played = take_over([*solution[:17], "down"], lookahead, max_moves=1)
    assert played.header.earlier[-1].loc_id is None
    assert played.steps[0].move.loc_id is not None and not played.steps[0].move.moved


def test_with_no_lamp_it_leaves_the_dark_the_way_it_came(solution):
    played = take_over([*solution[:17], "drop lantern", "down"], "none", max_moves=1)
    assert played.actions == ["up"]


def test_long_stuck_it_takes_stock_and_last_of_all_asks_the_model():
    model = ScriptedModel(["sing; restart\nwave"])
    played = take_over(["wait"] * PATIENCE, "none", max_moves=4, model=model)
    assert [action.split()[0] for action in played.actions] == [
        "look",
        "inventory",
        "examine",
        "wave",
    ]
    assert played.summary.model_moves == len(model.prompts) == 1


def test_a_way_that_has_shut_is_forgotten():
    def down(to, **facts):
        return Move(action="d", text="", score=0, moves=1, loc_id=to, location="", **facts)

    ways = Ways()
    ways.record(1, down(2, moved=True, new_room=True))
    assert (ways.walks(1)[2], ways.walks(2)[1]) == (("down",), ("up",))
    ways.record(1, down(1))
    assert 2 not in ways.walks(1)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Which do you mean, the red key or the blue key?", "red key"),
        ("Which book do you mean, the old book, the diary or the atlas?", "old book"),
        ("What do you want to search: the high bed or the low bed?", "high bed"),
        ("It is a long way down. Are you sure?", "yes"),
        ("Would you like instructions? (y/n)", "no"),
        ("Do you really want to quit?", "no"),
        ("What do you want to open?", ""),
        ("Who would live in such a place?", ""),
    ],
)
def test_routine_questions_get_routine_answers(text, answer):
    assert cues.answer_to(text) == answer


def test_it_reads_exits_things_and_obstacles():
    exits = cues.exits_in("A path leads north. To the east is a sheer cliff. Steps descend.")
    assert exits["north"] > exits["down"] > exits["east"]
    assert cues.head_nouns("An oak door and a mat.", ["oak", "door", "mat"]) == ["door", "mat"]
    assert cues.things_found("Opening the box reveals a rusty nail.") == ["nail"]
    assert cues.shut_thing("You can't, since the oak door is in the way.") == "door"
    assert habits.held(["a set of keys", "a lamp (lit)"], habits.KEYS) == ["keys"]


def test_random_plays_valid_actions_as_its_seed_says_and_never_rehearses():
    settings = {"agent_policy": "random", "lookahead": "search"}
    first, again, other = (run(settings, max_moves=4, seed=seed) for seed in (1, 1, 2))
    assert first.actions == again.actions != other.actions
    assert not any(step.rehearsals or step.move.failed for step in first.steps)


def test_zork_with_peeks(games_dir):
    played = run({"game": "zork1", "games_dir": games_dir, "lookahead": "peek"}, max_moves=50)
    assert played.summary.score >= 35
