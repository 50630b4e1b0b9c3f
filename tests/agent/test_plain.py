"""The policy `plain`: the rules of the blind benchmark."""

from lantern import Settings, make_model
from lantern.policies.baselines import NOT_ONE_LINE, RESTARTED
from tests.agent.runs import run
from tests.scripted import ModelServer, ScriptedModel


def play(riddle, replies, steps, model=None):
    settings = {"game": riddle["game"], "agent_policy": "plain"}
    return run(settings, model=model or ScriptedModel(replies), max_moves=steps)


def test_the_model_sees_the_transcript_as_turns_and_every_reply_costs_a_step(riddle):
    replies = ["take coin", "north\nsouth", "north. south", "look", "look", "wait"]
    with ModelServer(replies) as server:
        played = play(riddle, (), 5, make_model(Settings(llm_base_url=server.url)))
    assert played.actions == ["take coin", "north. south", "look", "look"]
    system, *turns = server.requests[-1]["messages"]
    assert (len(server.requests), "TOOL" in system["content"]) == (5, False)
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * 4 + ["user"]
    said = [turn["content"] for turn in turns]
    assert said[1::2] == replies[:4]
    assert said[:5:2] == [played.header.opening.text, played.steps[0].move.text, NOT_ONE_LINE]


def test_an_ending_restarts_the_game_and_the_highest_score_is_kept(riddle):
    played = play(riddle, ["take coin", "west", "take coin", "drop coin"], 4)
    summary = played.summary
    assert (summary.highest_score, summary.score, summary.restarts, summary.moves) == (5, 0, 1, 4)
    assert (summary.stop_reason, summary.repeated_points) == ("out_of_moves", 0)
    told = played.prompts("plain")[2]
    assert "You fall" in told and told.endswith(f"{RESTARTED}\n\n{played.header.opening.text}")
    assert summary.model_alone and "restarted 1 time" in summary.warnings[0]


def test_only_a_win_with_the_full_score_ends_the_run_early(riddle):
    short_win = ["north", "say echo", "north", "take gem"]
    summary = play(riddle, [*short_win, "take coin", *short_win], 20).summary
    assert (summary.stop_reason, summary.restarts, summary.moves) == ("won", 1, 9)
    assert summary.highest_score == summary.chosen_by["model"].points - 20 == 25
