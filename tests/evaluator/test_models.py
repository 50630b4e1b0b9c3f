"""Several models in one command, and a model beside the model-free agent."""

import pytest

from evaluation import evaluate, with_model
from evaluation.output.tables import tables
from evaluation.scoring.summary import summarise
from lantern.errors import LanternError
from lantern.settings import COURSE_MODEL, PROJECT_DIR
from tests.evaluator.entrants import CHEAP, FIVE_POINTS, made_up_trial
from tests.evaluator.test_score_tables import cells
from tests.scripted import ModelServer, call, in_turn

SMALL = ["-g", "skerry", "--lookahead", "none", "-t", "1", "-n", "4"]


@pytest.mark.parametrize("words", [["A", "B"], ["A,B"], ["A", "--model", "B"]])
def test_models_are_a_list(words):
    assert evaluate.make_parser().parse_args(["--model", *words]).model == ["A", "B"]


@pytest.mark.parametrize(("words", "chosen"), [([], [True]), (["off,on"], [False, True])])
def test_read_code_is_a_switch_or_a_list(words, chosen):
    assert evaluate.make_parser().parse_args(["--read-code", *words]).read_code == chosen


def test_two_models_are_compared_in_one_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LLM_TEMPERATURE", "0.5")
    moves = {"good": FIVE_POINTS, "poor": ["north", "south", "look", "wait"]}
    scripts = {name: in_turn(call(action=a) for a in moves[name]) for name in moves}
    with ModelServer(lambda request: scripts[request["model"]](request)) as model:
        words = ["--base-url", model.url, "--model", "good,poor", "--baseline", "poor"]
        assert evaluate.main(["-s", str(PROJECT_DIR), *SMALL, *words]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert {request["temperature"] for request in model.requests} == {0.5}
    assert "+5.0 - 1-0-0" in printed
    assert "react none no good at temperature 0.5 4 4 0 440" in printed


def test_a_submission_that_chooses_its_own_model_is_given_only_one(capsys):
    words = ["-s", str(CHEAP), "--model", "A,B", "--base-url", "http://127.0.0.1:1/v1"]
    assert evaluate.main(words) == 2
    assert "chooses its own model" in capsys.readouterr().err


def test_the_baseline_is_picked_by_its_label_or_its_settings():
    trials = [
        made_up_trial(score=score, asked={"model": model, "read_code": read})
        for score, model, read in ((1, "m", False), (3, "m", True), (7, "n", False))
    ]
    for name in ("a: code read, m", "code read", "M, code read"):
        summary = summarise(trials, name)
        assert [pair.difference.mean for pair in summary.comparisons] == [-2, 4]
    assert any('ahead of "a: code read, m"' in table.note for table in tables(summary))
    for name, cause in (("m", "several entrants"), ("x", "no entrant")):
        with pytest.raises(LanternError, match=cause):
            summarise(trials, name)


def test_the_cost_comes_first_and_holds(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with ModelServer([call(action=action) for action in FIVE_POINTS]) as model:
        words = [*SMALL, "--base-url", model.url, "--max-calls", "3", "--max-tokens", "9000"]
        assert with_model.main(words) == 2
        assert "at most 3 calls and 9,000 tokens" in capsys.readouterr().err
        assert model.requests == []
        assert with_model.main([*words, "--yes", "-o", "table.md"]) == 1
    assert [request["model"] for request in model.requests] == [COURSE_MODEL] * 3
    text = capsys.readouterr().out
    assert text == (tmp_path / "table.md").read_text()
    free, modelled = (cells(line, "skerry")[1:] for line in text.splitlines()[2:4])
    assert free[:3] + free[-4:] == ["explorer", "none", "finished", "4", "0", "0", "0"]
    assert modelled[:3] + modelled[-3:] == ["react", COURSE_MODEL, "model lost", "3", "3", "330"]
    assert "cap of 3 model calls" in text
    assert "Look-ahead none; story's code read: no; at most 4 moves." in text


def test_without_a_token_it_says_how_to_add_one(capsys):
    assert with_model.main(SMALL) == 2
    assert "Set HF_TOKEN" in capsys.readouterr().err
