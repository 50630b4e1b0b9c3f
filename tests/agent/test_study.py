"""The study phase: what the model is shown, and what becomes of its ideas and its moves."""

import asyncio
import itertools
import json

import pytest
from fastmcp import Client
from rich.console import Console

from lantern import Run, Settings, Tools, create_server, read_trace
from lantern.common.graded_files import agent_module
from lantern.llm.model import ModelUnavailable
from lantern.policies import layered, two_phase
from lantern.policies.study import PATIENCE
from lantern.views.terminal import Transcript
from tests.agent.runs import run, section
from tests.scripted import ScriptedModel, call

MOVES = 12
WINNING = ["take coin", "north", "say echo", "north", "take gem"]
GUESSES = "1. say wind\n2. say river"
WRONG = call("experiment", commands=["say shadow", "nothing"], room="Hall")
ANSWER = call("try_each", thought="An echo answers.", commands=["say owl", "say echo"])


@pytest.fixture(scope="module")
def alone(riddle):
    return run(riddle, max_moves=MOVES)


@pytest.fixture(scope="module")
def studied(riddle, tmp_path_factory):
    trace = tmp_path_factory.mktemp("trace") / "study.jsonl"
    replies = [GUESSES, f"[GOAL] Answer it\n{WRONG}\n[NOTE] It is no shadow.", ANSWER]
    return run(riddle, model=ScriptedModel(replies), max_moves=MOVES, trace=trace), trace


def test_one_idea_is_enough_and_the_search_does_the_rest(studied, alone):
    played, _ = studied
    assert (alone.summary.score, played.summary.score) == (5, 25)
    assert [step.phase for step in played.steps[:4]] == ["study"] * 3 + ["play"]
    assert not any(step.move for step in played.steps[:3])
    assert played.summary.report["study"]["ended_because"] == "the score is full"
    assert (played.steps[2].is_news, played.steps[2].best_score) == (True, 25)
    assert played.summary.moves == len(played.actions) <= MOVES


def test_a_prompt_offers_both_tools_and_shows_findings_notes_and_the_storys_replies(studied):
    first, _, third = studied[0].prompts("react")
    assert "A hall is north." in section(first, "OPENING")
    assert third.startswith(first.partition("[GOAL]")[0])
    assert "TOOL: try_each" in first and "TOOL: experiment" in first
    assert "take coin" in section(first, "FINDINGS")
    assert all(step.observation in section(third, "TOOL RESULTS") for step in studied[0].steps[:2])
    assert section(third, "GOAL") == "Answer it"
    assert section(third, "KNOWLEDGE") == "- It is no shadow."


def test_the_study_is_in_the_trace_and_on_the_screen(studied):
    played, path = studied
    assert list(read_trace(path).steps) == played.steps
    console = Console(record=True, width=200)
    Transcript(console).show(played.steps[2])
    assert all(
        text in console.export_text(clear=False) for text in ("An echo answers.", "say echo")
    )


@pytest.mark.slow
def test_a_study_begins_after_a_fifth_of_the_search_and_ends_when_nothing_is_found(
    riddle, monkeypatch
):
    monkeypatch.setattr(agent_module(), "RESULT_TOKENS", 1)
    guesses = [call("try_each", commands=[f"take qq{n}"]) for n in range(30)]
    played = run(riddle, model=ScriptedModel(guesses), max_moves=MOVES)
    assert played.summary.report["study"]["ended_because"].endswith("stopped finding anything")
    assert (played.summary.usage.calls, played.header.max_tokens) == (PATIENCE, 100_000)
    shares = [rehearsal.budget for step in played.steps for rehearsal in step.rehearsals]
    assert shares[:2] == [0.2, 0.1] and sum(shares) == pytest.approx(1)
    last = played.prompts("react")[-1]
    assert "take qq0" in section(last, "TRIED SO FAR") and "qq0" not in section(
        last, "TOOL RESULTS"
    )


@pytest.mark.slow
def test_no_tool_spends_a_real_move_in_a_study(riddle):
    replies = [call(action="say wind"), call("go_to", room="Hall"), call("end_practice")]
    played = run(riddle, model=ScriptedModel([*replies, call("finish_study")]), max_moves=3)
    said, _, ended, _ = (step for step in played.steps if step.phase == "study")
    assert (said.tool, said.arguments["commands"]) == ("experiment", ["say wind"])
    assert "not allowed" in ended.refusal
    assert [step.move.moves for step in played.steps if step.move] == [1, 2, 3]


def test_a_move_is_shown_with_the_reason_that_found_it(studied):
    played, _ = studied
    thoughts = {step.move.action: (step.by, step.thought) for step in played.steps if step.move}
    assert thoughts["say echo"] == ("model", "An echo answers.")
    assert thoughts["take gem"] == ("rehearsal", "The search found a way to 10 points in 1 move.")
    assert played.summary.model_moves == 1


@pytest.mark.slow
def test_the_models_speed_changes_nothing(riddle, studied):
    class Slow(ScriptedModel):
        async def complete(self, prompt, seed):
            await asyncio.sleep(0.5)
            return await super().complete(prompt, seed)

    replies = [call.reply.text for step in studied[0].steps for call in step.model_calls]
    slow = run(riddle, model=Slow(replies), max_moves=MOVES)
    assert slow.prompts("react") == studied[0].prompts("react")
    assert slow.actions == studied[0].actions
    assert slow.summary.simulated_commands == studied[0].summary.simulated_commands


@pytest.mark.slow
def test_a_model_that_fails_part_way_leaves_what_it_had_found(riddle):
    replies = iter([call("try_each", commands=["say echo"])])
    model = ScriptedModel(lambda prompt: next(replies, None) or _lost(prompt))
    played = run(riddle, model=model, max_moves=3)  # too few for the full score
    assert (played.summary.score, played.summary.model_state) == (15, "lost")


@pytest.mark.parametrize("policy", ["two-phase", "layered"])
@pytest.mark.slow
def test_the_other_model_policies_practise_too(riddle, policy):
    left = iter(WINNING)

    def script(prompt):
        if prompt.system == two_phase.CHOOSE:
            return f"CHOSEN_ACTION: {next(left)}"
        return json.dumps({"action": next(left)}) if prompt.system == layered.PLAYER else ""

    played = run({**riddle, "agent_policy": policy}, model=ScriptedModel(script), max_moves=5)
    assert (played.actions, played.summary.model_moves) == (
        WINNING,
        2,
    )  # the rest is walking, or known
    if policy == "two-phase":
        assert "drop coin" in section(played.prompts("choose")[1], "THIS ROOM")


def _lost(prompt):
    raise ModelUnavailable("The server is down.")


def _round(*replies):
    turns = itertools.cycle(replies)
    return lambda _: next(turns)


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(_round(call(action="west")), id="suicide"),
        pytest.param(_round("Bananas!", "", call("undo"), call(action="restart")), id="nonsense"),
        pytest.param(_round(call(action="take coin"), call(action="drop coin")), id="giving back"),
        pytest.param(_round(call("experiment", commands=["say doom"], room="Moon")), id="lost"),
        pytest.param(_round("- say doom\n- west\n- drop coin"), id="harmful ideas"),
        pytest.param(_lost, id="dead server"),
    ],
)
@pytest.mark.slow
def test_no_model_can_do_worse_than_none(riddle, alone, script):
    played = run({**riddle, "llm_max_calls": 4}, model=ScriptedModel(script), max_moves=MOVES)
    assert (played.summary.score, len(played.summary.rooms)) == (5, 4)
    assert played.summary.moves == alone.summary.moves == MOVES
    assert played.summary.usage.calls <= 4
    assert not any(step.move.died for step in played.steps if step.move)


@pytest.mark.slow
def test_a_spent_budget_ends_the_study_quietly_and_keeps_what_it_found(riddle):
    played = run({**riddle, "llm_max_calls": 1}, model=ScriptedModel([ANSWER]), max_moves=MOVES)
    assert played.summary.score == 25
    assert not any(step.notice for step in played.steps)


@pytest.mark.slow
def test_a_run_stopped_in_its_study_leaves_the_server_on_the_real_game(riddle):
    async def main(settings):
        async with Client(create_server(settings)) as client:
            playing = Run(client, settings, model=ScriptedModel(['{"action": "take coin"}']))
            async for event in playing.events():
                if event.type == "step":
                    playing.stop()
            return playing.summary, await Tools(client).status()

    summary, status = asyncio.run(main(Settings(**riddle, agent_policy="layered")))
    assert (summary.stop_reason, summary.moves, summary.score) == ("stopped", 0, 0)
    assert (status.practice, status.moves) == (False, 0)


@pytest.mark.slow
def test_the_model_may_end_the_study(riddle):
    played = run(riddle, model=ScriptedModel([call("finish_study")]), max_moves=3)
    assert (played.summary.usage.calls, played.summary.moves) == (1, 3)
