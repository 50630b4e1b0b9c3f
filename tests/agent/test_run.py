"""The loop: how runs end, stop, change hands, and outlive their model."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
from contextlib import aclosing

import pytest
from fastmcp import Client, Context, FastMCP

from lantern import LanternError, Run, Settings, Tools, create_server, make_model, read_trace
from lantern.agent.policy import play
from lantern.agent.rules import vet
from lantern.agent.tools import ServerLost
from lantern.common.replies import is_refusal
from lantern.llm.client import ChatModel
from lantern.policies import layered, two_phase
from lantern.policies.table import choose_policy
from lantern.protocol import Status
from lantern.run import opening_of
from lantern.settings import PROJECT_DIR
from tests.agent.runs import collect, commands, run, section
from tests.scripted import ModelServer, ScriptedModel, call

NONE = Settings(lookahead="none")


def test_a_win_and_its_trace(solution, tmp_path):
    path = tmp_path / "new folder" / "run.jsonl"
    played = run(policy=commands(*solution), trace=path)
    summary = played.summary
    assert (summary.stop_reason, summary.score, summary.moves) == ("won", 100, len(solution))
    trace = read_trace(path)
    assert (trace.header, list(trace.steps), trace.summary) == played
    assert [place.name for place in trace.room_map().places.values()] == list(summary.rooms)


@pytest.mark.parametrize(
    ("lines", "reason", "moves"),
    [
        (["wait"], "out_of_moves", 5),
        (["north", "north", "east", "east"], "game_over", 4),
        (["north", "restart"], "stalled", 1),
    ],
)
def test_every_ending_has_a_name(lines, reason, moves):
    summary = run(policy=commands(*lines), max_moves=5).summary
    assert (summary.stop_reason, summary.moves) == (reason, moves)


@pytest.mark.parametrize(
    ("action", "by", "allowed"),
    [
        ("", "random", True),
        ("", "model", False),
        ("", "player", False),
        ("change clothes", "model", True),
        ("record song", "model", True),
        ("take key and light", "model", True),
        ("ask guard about bread and drink", "model", True),
        ("ask guard about north and south", "model", True),
        ("dig sod", "model", True),
        ("sod off", "model", False),
        ("take lamp and light it", "model", False),
        ("take key and north", "model", False),
        ("take key and undo", "model", False),
        ("changes", "model", False),
        ("record on", "model", False),
    ],
)
def test_what_counts_as_a_move(action, by, allowed):
    status = Status.model_construct(awaiting_key=False)
    assert (not vet(play(action, "", by), status).refusal) == allowed


def test_a_trace_that_cannot_be_written_does_not_cost_the_run(tmp_path):
    (tmp_path / "file").touch()
    played = run(policy=commands("north"), max_moves=2, trace=tmp_path / "file" / "run.jsonl")
    assert played.summary.stop_reason == "out_of_moves"


@pytest.mark.parametrize("policy", ["react", "two-phase", "layered"])
def test_a_policy_that_needs_a_model_says_how_to_add_one(policy):
    with pytest.raises(LanternError, match=r"needs a model.*HF_TOKEN"):
        choose_policy(policy, has_model=False, lookahead="peek")


@pytest.mark.parametrize("failure", [(402, {}, "hf_private"), ModelServer.DROP])
def test_the_explorer_finishes_for_a_lost_model(failure, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    secrets = {"hf_token": "hf_private", "llm_api_key": "sk-private"}
    with ModelServer([call(action="north"), failure]) as server:
        model = ChatModel(Settings(llm_base_url=server.url, **secrets), waits=[0])
        played = run(secrets, model=model, max_moves=4, trace=tmp_path / "run.jsonl")
    assert [step.by for step in played.steps if step.move] == ["model", *["explorer"] * 3]
    assert [n.kind for step in played.steps for n in step.notices][-1] == "lost"
    summary = read_trace(tmp_path / "run.jsonl").summary
    assert (summary.stop_reason, summary.model_state, summary.error) == ("out_of_moves", "lost", "")
    assert "private" not in (tmp_path / "run.jsonl").read_text()


def test_a_run_tells_a_servers_failure_from_an_unusable_reply_and_reports_retries_at_once():
    heard, refusals = [], [(400, {}, "Filtered")] * 6
    with ModelServer([(503, {}, "Loading"), *refusals, "I wonder.", "north"]) as server:
        model = ChatModel(Settings(llm_base_url=server.url), waits=[0])
        played = run(model=model, max_moves=1, on_notice=heard.append)
    assert [step.refusal_kind for step in played.steps] == ["no_reply", "unusable_reply", ""]
    assert [(notice.kind, notice.status) for notice in heard] == [
        ("waiting", 503),
        ("refused", 400),
    ]
    assert (list(played.steps[0].notices), played.actions) == (heard, ["north"])


def test_the_explorer_carries_on_at_the_cap():
    model = ScriptedModel([call(action="north"), call(action="west")])
    summary = run({"llm_max_calls": 2}, model=model, max_moves=5).summary
    assert (summary.model_state, summary.model_moves, summary.moves) == ("capped", 2, 5)
    assert {who: share.moves for who, share in summary.chosen_by.items()} == {
        "model": 2,
        "explorer": 3,
    }
    assert sum(share.points for share in summary.chosen_by.values()) == summary.score


@pytest.mark.slow
def test_the_caps_follow_the_moves_the_policy_and_the_settings():
    cases = [
        ({}, 100, (200, 1_000_000)),
        ({}, 10, (100, 500_000)),
        ({"agent_policy": "layered"}, 100, (400, 1_600_000)),
        ({"agent_policy": "two-phase"}, 100, (300, 1_200_000)),
        ({"llm_max_calls": 300}, 10, (300, 1_500_000)),
        ({"llm_max_calls": 1, "llm_max_tokens": 0}, 100, (1, 0)),
    ]

    async def main():
        async with Client(create_server(Settings(lookahead="peek"))) as client:
            for settings, moves, expected in cases:
                playing = Run(
                    client, Settings(**settings), model=ScriptedModel([""]), max_moves=moves
                )
                async with aclosing(playing.events()) as events:
                    header = await anext(events)
                assert (header.max_calls, header.max_tokens) == expected

    asyncio.run(main())


def any_design(actions):
    """A model that gives these commands in turn, and keeps a note in every fifth ReAct reply."""
    actions, replies = iter(actions), itertools.count(1)

    def script(prompt):
        if prompt.system == two_phase.CHOOSE:
            return f"CHOSEN_ACTION: {next(actions)}"
        if prompt.system == layered.PLAYER:
            return json.dumps({"action": next(actions)})
        if "TOOL:" not in prompt.system:
            return "Nothing of note."
        if (number := next(replies)) % 5 == 0:
            return call("add_knowledge", fact=f"Reply {number} was a note.")
        return call(action=next(actions))

    return ScriptedModel(script)


@pytest.mark.parametrize(
    ("policy", "lookahead"), [("react", "none"), ("layered", "none"), ("two-phase", "peek")]
)
@pytest.mark.slow
def test_each_design_alone_plays_100_moves_within_the_default_caps(riddle, policy, lookahead):
    actions = [f"examine thing{number}" for number in range(100)]
    settings = {**riddle, "agent_policy": policy, "lookahead": lookahead, "model_alone": True}
    played = run(settings, model=any_design(actions))
    assert played.actions == actions
    assert (played.summary.model_state, played.summary.model_moves) == ("ok", 100)


@pytest.mark.parametrize("policy", ["explorer", "bayes"])
@pytest.mark.slow
def test_a_design_that_needs_no_model_has_no_survey_when_alone(riddle, policy):
    played = run({**riddle, "agent_policy": policy, "model_alone": True}, max_moves=3)
    assert {step.by for step in played.steps} == {policy}
    assert not any(step.rehearsals for step in played.steps)


@pytest.mark.slow
def test_the_moves_do_not_depend_on_how_python_hashes_strings():
    script = """
from tests.agent.runs import run
for policy, level, moves in ("explorer", "none", 30), ("explorer", "peek", 5), ("bayes", "peek", 4):
    print(run({"agent_policy": policy, "lookahead": level}, max_moves=moves).actions)
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=PROJECT_DIR,
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "12"
    )
    assert first == second and first.count(b"north") >= 3


def test_a_model_whose_every_reply_is_unusable_is_reported_so():
    summary = run(model=ScriptedModel(["I like bananas."]), max_moves=2).summary
    assert (summary.model_state, summary.model_moves, summary.moves) == ("unusable", 0, 2)
    assert "None of its 6 calls" in summary.model_problem


@pytest.mark.parametrize("lookahead", ["peek", "search"])
def test_a_model_alone_has_no_help_and_is_not_saved_from_death(riddle, lookahead):
    replies = [*["?"] * 4, call("experiment", commands=["north"]), call(action="west")]
    settings = {**riddle, "lookahead": lookahead, "model_alone": True}
    played = run(settings, model=ScriptedModel(replies))
    assert (played.actions, played.summary.stop_reason) == (["west"], "game_over")
    assert played.header.model_alone and played.summary.model_alone
    assert not any(
        step.rehearsals or step.best_score or step.by != "model" for step in played.steps
    )
    prompt = played.steps[0].model_calls[0].prompt
    assert "- explore" not in prompt.system and "known to work" not in prompt.user


def test_a_model_alone_that_reaches_its_cap_ends_the_run_with_its_score(solution):
    model = ScriptedModel([call(action=line) for line in solution])
    summary = run({"model_alone": True, "llm_max_calls": 4}, model=model).summary
    assert (summary.stop_reason, summary.model_state) == ("no_model", "capped")
    assert (summary.score, summary.moves, summary.error) == (5, 4, "")


@pytest.mark.parametrize(
    ("reply", "refused"),
    [
        ("You open the box, but there is nothing inside.", False),
        ("Opening the box reveals nothing.", False),
        ("The door opens, but you can't see far.", False),
        ("Taken. It isn't heavy.", False),
        ("You push the rock, but nothing happens.", True),
        ("You try to open the door, but it is locked.", True),
        ("You can't see how it opens.", True),
        ("It is already open.", True),
    ],
)
def test_a_reply_that_says_what_was_done_is_no_failure(reply, refused):
    assert is_refusal(reply) == refused


@pytest.mark.slow
def test_a_cached_run_repeats_exactly_with_no_calls(solution, tmp_path):
    with ModelServer([call(action=line) for line in solution]) as server:
        model = make_model(Settings(llm_base_url=server.url, llm_cache=tmp_path))
        first, again = (run(model=model, max_moves=6) for _ in range(2))
    assert first.actions == again.actions == solution[:6]
    assert len(server.requests) == again.summary.usage.cached_calls == 6
    assert (first.summary.usage.prompt_tokens, first.summary.usage.completion_tokens) == (600, 60)


def test_taking_over_a_game_under_way(solution, tmp_path):
    async def main():
        async with Client(create_server(NONE)) as client:
            tools = Tools(client)
            history = [opening_of(await tools.status())]
            history += [await tools.play_action(line) for line in solution[:3]]
            model = ScriptedModel([call(action=line) for line in solution[3:]])
            path = tmp_path / "run.jsonl"
            return await collect(
                Run(client, NONE, model=model, max_moves=2, history=history, trace=path)
            )

    played = asyncio.run(main())
    assert (played.summary.moves, played.summary.model_moves) == (5, 2)
    assert played.summary.rooms == ("Jetty", "Shingle Beach", "Boathouse")
    assert "open chest" in section(played.prompts("react")[0], "RECENT ACTIONS")
    assert [move.action for move in read_trace(tmp_path / "run.jsonl").moves] == solution[:5]


@pytest.mark.parametrize("how", ["stop", "cancel"])
@pytest.mark.slow
def test_a_run_stops_in_the_middle_of_a_model_call_and_the_game_goes_on(how, tmp_path):
    async def main(server):
        async with Client(create_server(NONE)) as client:
            model = ChatModel(Settings(llm_base_url=server.url, llm_timeout=3600))
            playing = Run(client, NONE, model=model, trace=tmp_path / "run.jsonl")
            task = asyncio.create_task(collect(playing))
            while len(server.requests) < 2 and not task.done():
                await asyncio.sleep(0.01)
            playing.stop() if how == "stop" else task.cancel()
            await asyncio.wait([task])
            return await Tools(client).play_action("west")

    with ModelServer([call(action="north"), ModelServer.HANG]) as server:
        move = asyncio.run(main(server))
    assert (move.moves, move.location) == (2, "Boathouse")
    summary = read_trace(tmp_path / "run.jsonl").summary
    assert (summary.stop_reason, summary.moves) == ("stopped", 1)


@pytest.mark.slow
def test_losing_the_server_ends_the_run_with_what_was_won(solution):
    async def main():
        async with Client(create_server(NONE)) as client:
            playing = Run(client, NONE, policy=commands(*solution))
            async for event in playing.events():
                if event.type == "step" and event.move.moves == 4:
                    await client.close()
            return playing.summary

    summary = asyncio.run(main())
    assert (summary.stop_reason, summary.score, summary.moves) == ("error", 5, 4)
    assert "game server stopped" in summary.error


@pytest.mark.parametrize(
    ("moves", "budget", "reason", "score"),
    [(4, 100, "error", 5), (4, 4, "out_of_moves", 5), (36, 100, "won", 100)],
)
@pytest.mark.slow
def test_a_move_counts_though_the_call_after_it_fails(
    solution, tmp_path, moves, budget, reason, score
):
    class Failing(Client):
        played = 0

        async def call_tool(self, name, *arguments, **options):
            if self.played == moves:
                raise ConnectionError
            self.played += name == "play_action"
            return await super().call_tool(name, *arguments, **options)

    async def main():
        async with Failing(create_server(NONE)) as client:
            policy, path = commands(*solution), tmp_path / "run.jsonl"
            return await collect(Run(client, NONE, policy=policy, max_moves=budget, trace=path))

    played = asyncio.run(main())
    summary = played.summary
    assert (summary.stop_reason, summary.score, summary.moves) == (reason, score, moves)
    assert ("stopped during play_action" in summary.error) == (reason == "error")
    assert played.actions == solution[:moves]
    assert len(read_trace(tmp_path / "run.jsonl").moves) == moves


@pytest.mark.slow
def test_a_call_times_out_on_silence_but_not_while_it_reports_progress():
    server, heard = FastMCP("slow"), []

    @server.tool
    async def work(beats: int, seconds: float, context: Context) -> str:
        for beat in range(beats):
            await asyncio.sleep(seconds)
            await context.report_progress(beat, beats, "busy")
        return "done"

    async def main():
        async with Client(server) as client:
            tools = Tools(client, heard.append, silence_limit=1.5)
            assert (await tools.call("work", {"beats": 20, "seconds": 0.1})).text == "done"
            with pytest.raises(ServerLost, match="did not answer work"):
                await Tools(client, silence_limit=0.1).call("work", {"beats": 1, "seconds": 1})

    asyncio.run(main())
    assert (len(heard), heard[-1]) == (20, (19, 20, "busy"))


@pytest.mark.slow
def test_a_callers_own_policy_gets_suggestions_at_search(solution):
    suggested = []

    class Listener(commands(*solution)):
        async def decide(self, turn):
            suggested.append(turn.status.suggested_interactions)
            return await super().decide(turn)

    run({"lookahead": "search"}, policy=Listener, max_moves=6)
    assert any(suggested[1:])


@pytest.mark.slow
def test_the_map_knows_the_way_back(tmp_path):
    run(policy=commands("north", "south", "north"), max_moves=3, trace=tmp_path / "t.jsonl")
    trace = read_trace(tmp_path / "t.jsonl")
    rooms = trace.room_map()
    assert rooms.path_to(lambda room: room == trace.header.opening.loc_id) == ["south"]
    assert rooms.path_to(lambda room: room == rooms.here) is None
