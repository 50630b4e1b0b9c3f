"""The scripts that make the published tables, and the example for inspect_ai."""

import pytest

from evaluation.benchmarks import speed, stand_ins, tables
from lantern.evaluator.records import Account
from lantern.settings import PROJECT_DIR
from tests.evaluator.entrants import FIVE_POINTS, made_up_trial, store
from tests.pages import blocks_of


def test_the_tables_keep_tuned_games_apart_and_print_again_when_published(tmp_path, capsys):
    account = Account(policy="explorer", lookahead="peek", thoughts=["Onward."])
    trials = [
        made_up_trial(game=game, seed=seed, score=score, account=account, outcome=outcome)
        for game, seed, score, outcome in (
            ("new", 1, 10, "finished"),
            ("new", 2, 30, "finished"),
            ("zork1", 1, 50, "finished"),
            ("zork1", 2, 0, "crashed"),
        )
    ]
    assert tables.main([store(tmp_path / "run", trials), "--publish", "out"]) == 0
    printed = capsys.readouterr().out
    untuned, paper, method = printed.split("## ")[1:]
    assert "| explorer, peek, no model, 100 moves | 1 | 20.0% | too few games | 2 | 2/2" in untuned
    assert "| zork1 | 100 | 50 | 10.3 | 32.6 |" in paper
    assert "In no mean: zork1" in method
    assert "zork1" in (tmp_path / "out" / "scores.svg").read_text()
    assert "Onward" not in (tmp_path / "out" / "trials.jsonl").read_text()
    assert tables.main(["out"]) == 0
    assert capsys.readouterr().out == printed


def test_the_share_of_the_gap_counts_losses_too():
    result = stand_ins.Result
    games = {
        "a": (100, {"bag": (result(80, 10), result(20, 10))}),
        "b": (10, {"bag": (result(0, 30), result(2, 20))}),
    }
    assert stand_ins.table(games).splitlines()[-3:] == [
        "| Share of the walkthrough's points |  | 40% (20%) |",
        "| Share of the gap closed |  | 25% |",
        "| Simulated commands, mean |  | 20 (15) |",
    ]


@pytest.mark.slow
def test_the_solver_gets_all_of_the_walkthroughs_points(games_dir, capsys):
    words = ["detective", "--games-dir", str(games_dir), "--effort", "0.01"]
    assert stand_ins.main([*words, "--stand-in", "solver", "half-bag"]) == 0
    assert "| detective | 350 | 350 (" in capsys.readouterr().out


@pytest.mark.slow
def test_the_speed_benchmark_measures_every_part(capsys, monkeypatch):
    short = [words if words == "games" else f"{words} -n 1" for words in speed.COMMANDS]
    monkeypatch.setattr(speed, "COMMANDS", short)
    monkeypatch.setattr(speed, "BARE_SECONDS", 0.1)
    assert speed.main(["skerry", "--effort", "0.01"]) == 0
    printed = capsys.readouterr().out
    assert all(f"| {name} |" in printed for name in [*speed.CALLS, "lantern games"])


@pytest.mark.slow
def test_inspect_ai_plays_through_the_servers_tools(monkeypatch, tmp_path):
    inspect_ai = pytest.importorskip("inspect_ai", reason="needs inspect_ai")
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    monkeypatch.setenv("PYTHONPATH", str(PROJECT_DIR))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (example,) = [b for b in blocks_of(PROJECT_DIR / "docs/benchmark.md") if b.language == "python"]
    (tmp_path / "adventure.py").write_text(example.text)
    calls = [*(("play_action", {"action": a}) for a in FIVE_POINTS), ("submit", {"answer": "5"})]
    replies = [ModelOutput.for_tool_call("mockllm/model", *call) for call in calls]
    for reply in replies:
        reply.usage = ModelUsage(input_tokens=1)  # or it would download a tokenizer to count
    model = get_model("mockllm/model", custom_outputs=replies)
    (log,) = inspect_ai.eval("adventure.py", model=model, display="none")
    assert log.status == "success", log.error
    assert log.samples[0].scores["game_score"].value == 5
