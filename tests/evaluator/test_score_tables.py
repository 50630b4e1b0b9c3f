from xml.etree import ElementTree

import pytest

from evaluation.benchmarks import scores as benchmark
from evaluation.benchmarks.score_records import RESULTS, in_brief, read_published, read_scores
from evaluation.benchmarks.score_tables import blocks, chart, rewrite
from evaluation.planning.suites import PAPER_GAMES
from lantern.agent.trace import read_trace
from lantern.errors import LanternError
from lantern.settings import PROJECT_DIR
from tests.evaluator.entrants import made_up_trial
from tests.scripted import ModelServer


def score(game, points, seed=1, lookahead="search", effort=None, **more):
    asked = {"policy": "explorer", "lookahead": lookahead, "effort": effort}
    return in_brief(made_up_trial(game=game, seed=seed, score=points, asked=asked, **more))


def cells(table, first):
    (line,) = (line for line in table.splitlines() if line.startswith(f"| {first} |"))
    return line[2:-2].split(" | ")[1:]


def test_the_published_means_over_the_papers_games():
    assert {game for game, row in read_published().items() if row["nail"]} == set(PAPER_GAMES)
    summary = blocks([])["summary"]
    names = ("NAIL", "DRRN", "Best published", "Walkthrough, 100 moves")
    assert [cells(summary, name)[2] for name in names] == ["4.8%", "10.4%", "32.8%", "63.8%"]


def test_games_count_equally_and_other_games_stand_apart():
    scores = [score(game, 10) for game in PAPER_GAMES if game != "zork1"]
    scores += [score("zork1", points, seed) for seed, points in enumerate([70, 82])]
    scores += [score("zork1", 100, 9, outcome="timed_out"), score("lostpig", 50)]
    scores += [score("zork1", 20, lookahead="peek"), score("zork1", 100, effort=4)]
    found = blocks(scores)
    assert cells(found["paper"], "zork1")[:4] == ["350", "20", "76 (n=2) †", "10.3"]
    assert cells(found["paper"], "Mean normalised")[1:3] == ["20.0% (1 of 33 games)", "12.0%"]
    assert "| search | none | 12.0% | 50.0% |" in found["summary"]
    assert cells(found["others"], "lostpig")[:3] == ["7", "-", "50"]
    assert "lostpig" not in found["paper"]
    assert "zork1 (explorer, search, seed 9): timed out." in found["method"]
    tips = [element.text for element in ElementTree.fromstring(chart(scores)).iter()]
    assert "zork1, explorer, search: 76.0%" in tips


def test_efforts_are_compared_on_the_games_and_seeds_that_they_share():
    scores = [score("a", 10, effort=0.25), score("a", 30), score("a", 90, seed=2), score("b", 5)]
    effort = blocks(scores)["effort"]
    assert cells(effort, "Game") == ["Effort 0.25", "Effort 1"]
    assert cells(effort, "a") == ["10", "30"]
    assert "| b |" not in effort


def test_only_what_is_between_the_markers_is_rewritten():
    page = "Before\n<!-- scores:a -->\nold\n<!-- /scores:a -->\nAfter\n"
    assert rewrite(page, {"a": "new"}) == page.replace("old", "new")
    assert rewrite("Prose\n", {"a": "x"}) == "Prose\n\n<!-- scores:a -->\nx\n<!-- /scores:a -->\n"
    with pytest.raises(LanternError, match="/scores:a"):
        rewrite("<!-- scores:a -->\nprose", {"a": "new"})


def test_the_results_page_agrees_with_the_results_file():
    page, scores = PROJECT_DIR / "docs" / "results.md", read_scores(RESULTS / "scores.jsonl")
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    if scores:
        assert rewrite(text, blocks(scores)) == text, "run python -m evaluation.benchmarks.scores"
        assert (RESULTS / "scores.svg").read_text(encoding="utf-8") == chart(scores)
    else:
        assert "| Lantern, " not in text


def test_the_benchmark_plays_merges_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    words = ["-g", "skerry", "--lookahead", "none", "--results", "out/s.jsonl", "--page", "page.md"]
    with ModelServer(["north"]) as model:
        monkeypatch.setenv("LLM_BASE_URL", model.url)
        assert benchmark.main(words) == 0
    assert model.requests == []
    (found,) = read_scores(results := tmp_path / "out" / "s.jsonl")
    assert (found.policy, found.model, found.simulated_commands) == ("explorer", None, 0)
    assert (found.outcome, found.flags, found.seed) == ("finished", (), 2746317213)
    assert read_trace(next(tmp_path.glob("runs/*/traces/*.jsonl"))).header.model is None
    assert found.rooms > 3
    assert found.cpu_seconds > 0.5
    assert found.peak_memory_mb > 50
    assert cells((tmp_path / "page.md").read_text(), "skerry") == ["100", str(found.score)]
    assert "/" not in results.read_text()

    capsys.readouterr()
    assert benchmark.main([*words, "--redo-stale"]) == 0
    assert "0 of 1 trials to play" in capsys.readouterr().err
    assert read_scores(results) == [found]
