"""Lantern under its own referee, with a model."""

from lantern.agent.trace import read_trace
from lantern.settings import PROJECT_DIR
from tests.evaluator.entrants import FIVE_POINTS, run_evaluator
from tests.scripted import ModelServer, call


def test_a_run_that_loses_its_model_is_measured_and_shown_apart(tmp_path):
    script = [*(call(action=action) for action in FIVE_POINTS), (402, {}, '{"error": "no credit"}')]
    with ModelServer(script) as model:
        words = ["-s", PROJECT_DIR, "-g", "skerry", "-t", 1, "-n", 6, "--lookahead", "none"]
        words += ["--base-url", model.url, "--model", "tiny"]
        status, printed, result = run_evaluator(tmp_path, *words)
    (trial,) = result["trials"]
    assert (status, result["successful_trials"], result["model_lost_trials"]) == (1, 0, 1)
    assert (trial["outcome"], trial["moves"], trial["flags"]) == ("model_lost", 6, [])
    assert (trial["policy"], trial["model"], trial["lookahead"]) == ("react", "tiny", "none")
    assert (trial["model_moves"], trial["tokens"]) == (4, 440)
    assert "402" in trial["error"]
    assert "0 failed, 1 lost their model" in printed
    trace = read_trace(next(tmp_path.glob("runs/*/traces/*.jsonl")))
    assert trace.summary.score == trial["final_score"] >= 5
