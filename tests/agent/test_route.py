"""Playing the search's route: the route, what follows it, and a search that fails."""

import asyncio

import psutil
import pytest
from fastmcp import Client

from lantern import Run, Settings, Tools, create_server
from lantern.agent.policy import play
from lantern.cli.play import EXIT_STATUS
from lantern.common.replies import not_understood
from lantern.policies.explorer import Explorer
from lantern.run import opening_of
from tests.agent.runs import collect, run

MOVES = 10


@pytest.fixture(scope="module")
def alone(riddle):
    return run(riddle, max_moves=MOVES)


def rehearsals(played):
    return [rehearsal for step in played.steps for rehearsal in step.rehearsals]


def test_without_a_model_it_rehearses_once_follows_the_route_and_looks_around(alone):
    (only,) = rehearsals(alone)
    assert (only.budget, only.score, only.new_rooms) == (1.0, 5, 3)
    assert {step.by for step in alone.steps} == {"rehearsal"}
    assert only.moves < MOVES and not any(not_understood(step.move.text) for step in alone.steps)
    assert alone.summary.warnings == ()
    assert alone.summary.model_dump()["chosen_by"] == {"search": {"moves": MOVES, "points": 5}}
    assert (alone.summary.score, alone.summary.moves) == (5, MOVES)
    assert not any(step.move.died or step.move.score_change < 0 for step in alone.steps)


@pytest.mark.slow
def test_a_run_goes_on_after_its_rehearsal_fails(riddle):
    others, ended = set(psutil.Process().children()), []

    def end_the_engine(progress):
        if not ended:
            ended.extend(set(psutil.Process().children()) - others)
            ended[0].terminate()

    played = run({**riddle, "search_effort": 1}, max_moves=MOVES, on_progress=end_the_engine)
    (failure,) = played.summary.report["rehearsal"]["failures"]
    assert "interrupted" in failure
    assert played.summary.failed_rehearsals == 1
    assert "not a full search" in played.summary.warnings[0]
    assert (played.summary.stop_reason, played.summary.moves) == ("out_of_moves", MOVES)


def test_each_promise_of_the_route_comes_true(alone):
    thoughts = [
        (n, step.thought) for n, step in enumerate(alone.steps) if "a way to" in step.thought
    ]
    assert thoughts
    for number, thought in thoughts:
        prize, _, moves = thought.removeprefix("The search found a way to ").partition(" in ")
        then = alone.steps[number + int(moves.split()[0]) - 1].move
        assert (
            then.new_room if prize == "a new room" else then.score_change == int(prize.split()[0])
        )


@pytest.mark.parametrize("stalls", [False, True])
@pytest.mark.slow
def test_it_stops_rather_than_give_points_back_or_stall_the_parser(riddle, monkeypatch, stalls):
    settings = Settings(**riddle)

    async def ask_for_a_question(self, turn):
        return play("say hmmm", "The story asks back, and no turn passes.", "explorer")

    if stalls:
        monkeypatch.setattr(Explorer, "decide", ask_for_a_question)

    async def main():
        async with Client(create_server(settings)) as client:
            tools = Tools(client)
            history = [opening_of(await tools.status())]
            history += [await tools.play_action(action) for action in ("take coin", "say doom")]
            return await collect(Run(client, settings, max_moves=20, history=history))

    summary = asyncio.run(main()).summary
    assert (summary.stop_reason, summary.score) == ("stopped", 5)
    assert summary.ending == "cornered" and summary.ending not in EXIT_STATUS
