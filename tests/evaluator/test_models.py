"""Models in a sweep: several, on servers of their own, none, capped and lost."""

import json
from pathlib import Path

import pytest

from evaluation import evaluate, with_model
from lantern import cli, read_trace
from lantern.evaluator.records import Account
from lantern.evaluator.storage import read_trials
from lantern.settings import COURSE_MODEL, PROJECT_DIR
from tests.evaluator.entrants import (
    CHEAP,
    COURSE_SERVER,
    FIVE_POINTS,
    made_up_trial,
    make_submission,
    run_evaluator,
    store,
)
from tests.scripted import ModelServer, call

SMALL = ["-g", "skerry", "--lookahead", "none", "-t", "1", "-n", "4"]
GOOD = [call(action=action) for action in FIVE_POINTS]


@pytest.mark.slow
def test_each_model_has_its_own_server_and_key_and_a_baseline_has_none(tmp_path):
    keys = {"LLM_API_KEY": "key-for-the-first", "LLM_2_API_KEY": "key-for-the-second"}
    with ModelServer(GOOD) as first, ModelServer(GOOD) as second, ModelServer(GOOD) as third:
        words = ["-s", PROJECT_DIR, *SMALL, "--base-url", first.url, "--policy", "react"]
        words += ["--model", f"a,b@{second.url}", f"c@{third.url}", "--model", "none"]
        (tmp_path / ".env").write_text("".join(f"{name}={key}\n" for name, key in keys.items()))
        variables = {"LLM_TEMPERATURE": "0.5", "PYTHON_DOTENV_DISABLED": ""}
        status, printed, result = run_evaluator(
            tmp_path, *words, "--baseline", "none,no model", **variables
        )
    assert status == 0
    for server, name in ((first, "a"), (second, "b"), (third, "c")):
        assert {(r["model"], r["temperature"]) for r in server.requests} == {(name, 0.5)}
    sent = [json.dumps(server.headers) for server in (first, second, third)]
    found = [[key for key in keys.values() if key in text] for text in sent]
    assert found == [["key-for-the-first"], ["key-for-the-second"], []]
    played = [(t["policy"], t["model"]) for each in result["results"] for t in each["trials"]]
    assert played == [("react", "a"), ("react", "b"), ("react", "c"), ("explorer", None)]
    assert result["comparisons"][0]["baseline"].endswith("explorer, no model")
    assert "b at temperature 0.5" in printed


def test_a_submission_that_chooses_its_own_model_is_given_only_one(capsys):
    words = ["-s", str(CHEAP), "--model", "A,B", "--base-url", "http://127.0.0.1:1/v1"]
    assert evaluate.main(words) == 2
    assert "chooses its own model" in capsys.readouterr().err


@pytest.mark.slow
def test_such_a_submissions_trial_with_one_model_is_not_reused_for_another(tmp_path):
    words = ["-s", CHEAP, "-g", "skerry", "-t", 1, "-n", 1, "--run-dir", "kept", "--model"]
    for model in ("a", "b", "a"):
        assert run_evaluator(tmp_path, *words, model)[0] == 0
    assert len(read_trials(tmp_path / "kept")) == 2


@pytest.mark.slow
def test_the_evaluators_own_call_is_not_counted_as_the_agents(tmp_path):
    server = COURSE_SERVER.replace("mcp.run()", "mcp.tool(lambda: '', name='status')\nmcp.run()")
    folder = make_submission(tmp_path / "own", server=server)
    result = run_evaluator(tmp_path, "-s", folder, "-g", "skerry", "-t", 1)[2]
    assert result["trials"][0]["tool_calls"] == {"play_action": 4}


def test_the_baseline_is_picked_by_its_label_or_its_settings(tmp_path, capsys):
    trials = [
        made_up_trial(score=score, asked={"model": model, "read_code": read})
        for score, model, read in ((1, "m", False), (3, "m", True), (7, "n", False))
    ]
    words = ["--show", store(tmp_path, trials), "-o", str(out := tmp_path / "o.json"), "--baseline"]
    for name in ("a: code read, m", "code read", "M, code read"):
        assert evaluate.main([*words, name]) == 0
        assert [c["mean_difference"] for c in json.loads(out.read_text())["comparisons"]] == [-2, 4]
        assert 'ahead of "a: code read, m"' in capsys.readouterr().out
    for name, cause in (("m", "several entrants"), ("x", "no entrant")):
        assert evaluate.main([*words, name]) == 2
        assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_the_cost_comes_first_and_a_capped_run_is_marked_and_in_the_mean(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("LLM_1_API_KEY", "key-for-the-first")
    monkeypatch.setenv("LLM_2_API_KEY", "key-for-the-second")
    with ModelServer(GOOD) as model:
        words = [*SMALL, "--model", f"{COURSE_MODEL}@{model.url}"]
        words += ["--max-calls", "3", "--max-tokens", "9000"]
        assert with_model.main(words) == 2
        assert "at most 3 calls and 9,000 tokens" in capsys.readouterr().err
        assert model.requests == []
        assert with_model.main([*words, "--yes", "-o", "table.md", "-o", "o.json"]) == 0
    assert [request["model"] for request in model.requests] == [COURSE_MODEL] * 3
    assert "key-for-the-first" in json.dumps(model.headers)
    text = capsys.readouterr().out
    assert text == (tmp_path / "table.md").read_text()
    assert "| out of moves, model capped |" in text
    assert "cap of 3 model calls" in text
    free, capped = json.loads((tmp_path / "o.json").read_text())["results"]
    assert (free["trials"][0]["model"], capped["successful_trials"]) == (None, 1)
    assert capped["summary"]["mean_score"] == capped["trials"][0]["final_score"]


@pytest.mark.slow
def test_the_headline_says_who_earned_the_points(capsys):
    with ModelServer([call(action="look")]) as model:
        words = [*SMALL, "-n", "20", "--base-url", model.url, "--model", "m", "-o", "o.json"]
        assert evaluate.main(words) == 0
    (trial,) = json.loads(Path("o.json").read_text())["trials"]
    assert trial["final_score"] > 0 == trial["model_points"]
    assert (
        f"the explorer helped: the model chose {trial['model_moves']} of the 20 moves, which earned"
        f" 0 of the {trial['final_score']} points"
    ) in " ".join(capsys.readouterr().out.split())


@pytest.mark.slow
def test_a_model_is_measured_by_the_rules_of_tales(capsys):
    to_the_cliff = ["east", "north", "east", "east"]
    with ModelServer([*FIVE_POINTS, "look\nwait", *to_the_cliff, "north"]) as model:
        words = ["evaluate", "--protocol", "tales", "--model", "m", "--base-url", model.url]
        assert cli.main([*words, "-g", "skerry", "-t", "1", "-n", "11", "-o", "o.json"]) == 0
    (trial,) = json.loads(Path("o.json").read_text())["trials"]
    assert (len(model.requests), trial["moves"], trial["restarts"]) == (11, 10, 1)
    assert (trial["final_score"], trial["policy"], trial["flags"]) == (5, "plain", [])
    printed = " ".join(capsys.readouterr().out.split())
    assert "m, measured here 1 5.0%" in printed
    assert "o3, published 55 - - 16.1%" in printed
    assert "still differ from those of TALES" in printed
    assert cli.main(["replay", "-q", trial["trace"]]) == 0


def test_without_a_token_it_says_how_to_add_one(capsys):
    assert with_model.main(SMALL) == 2
    assert "Set HF_TOKEN" in capsys.readouterr().err


@pytest.mark.slow
def test_a_run_that_loses_its_model_is_measured_and_shown_apart(tmp_path):
    with ModelServer([*GOOD, (402, {}, '{"error": "no credit"}')]) as model:
        words = ["-s", PROJECT_DIR, *SMALL, "-n", 6, "--base-url", model.url, "--model", "tiny"]
        status, printed, result = run_evaluator(tmp_path, *words)
    (trial,) = result["trials"]
    assert (status, result["successful_trials"], result["model_lost_trials"]) == (1, 0, 1)
    assert (trial["outcome"], trial["moves"], trial["flags"]) == ("model_lost", 6, [])
    assert (trial["policy"], trial["model"], trial["lookahead"]) == ("react", "tiny", "none")
    assert (trial["model_moves"], trial["tokens"]) == (4, 440)
    assert "402" in trial["error"]
    assert "0 failed, 1 lost their model" in printed
    assert read_trace(tmp_path / trial["trace"]).summary.score == trial["final_score"] >= 5


@pytest.mark.slow
def test_moves_in_the_practice_copy_are_neither_counted_nor_replayed(tmp_path):
    practice = """
        await client.call_tool("begin_practice")
        await play("east", "east", "take herring")
    """
    server = (PROJECT_DIR / "mcp_server.py").read_text()
    folder = make_submission(tmp_path / "s", practice, server=server)
    words = ["-s", folder, "-g", "skerry", "-t", 1]
    _, _, result = run_evaluator(tmp_path, *words, "-n", 5, PYTHONPATH=str(PROJECT_DIR))
    (trial,) = result["trials"]
    assert (trial["outcome"], trial["moves"], trial["final_score"]) == ("finished", 4, 5)
    assert trial["tool_calls"]["play_action in the practice copy"] == 3


@pytest.mark.parametrize(
    ("policy", "flags", "most"),
    [
        ("auto", "--max-calls 200", "400 calls and 4,800,000 tokens"),
        ("auto", "--lookahead search", "80 calls and 200,000 tokens"),
        ("layered", "--lookahead peek", "800 calls and 3,200,000 tokens"),
    ],
)
def test_the_cost_is_that_of_the_policy_that_will_play(tmp_path, policy, flags, most, capsys):
    for name in "ab":
        (make_submission(tmp_path / name) / "lantern").mkdir()
        (tmp_path / name / "lantern" / "settings.py").touch()
        (tmp_path / name / "agent.py").write_text(f"AGENT_POLICY = {policy!r}  # {name}")
    with ModelServer(GOOD) as model:
        words = ["compare", "a", "b", "-g", "skerry", "-t", "1", "--base-url", model.url]
        assert cli.main([*words, *flags.split()]) == 2
    assert f"at most {most}" in capsys.readouterr().err


def test_two_runs_of_one_model_by_the_rules_of_tales_are_told_apart(tmp_path, capsys):
    for name, score in (("cold", 5), ("warm", 9)):
        trial = made_up_trial(score=score, account=Account(policy="plain", model="m"))
        setup = trial.setup.model_copy(update={"protocol": "tales"})
        store(tmp_path / name, [trial.model_copy(update={"setup": setup})])
    assert evaluate.main(["--show", "cold", "warm"]) == 0
    assert "a in warm, measured here 1 9.0%" in " ".join(capsys.readouterr().out.split())
