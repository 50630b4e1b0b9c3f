from xml.etree import ElementTree

import pytest

from evaluation.benchmarks import scores as benchmark
from evaluation.benchmarks.score_records import (
    RESULTS,
    SCORES,
    in_brief,
    read_published,
    read_scores,
)
from evaluation.benchmarks.score_tables import blocks, chart, rewrite
from evaluation.planning.submissions import from_folder
from evaluation.planning.suites import PAPER_GAMES
from lantern.agent.trace import read_trace
from lantern.errors import LanternError
from lantern.settings import PROJECT_DIR
from tests.evaluator.entrants import made_up_trial
from tests.scripted import ModelServer


def score(game, points, seed=1, lookahead="search", effort=None, read_code=False, **more):
    asked = {"policy": "explorer", "lookahead": lookahead, "effort": effort, "read_code": read_code}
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
    row = "| search | none | 12.0% | 7.9% to 16.1% | no | 1 | 100 | 1 to 2 | 34/35 |"
    assert row in found["summary"]
    assert cells(found["others"], "lostpig") == ["100", "50"]
    assert "lostpig" not in found["paper"]
    assert "zork1 (explorer, search, seed 9): timed out." in found["method"]
    tips = [element.text for element in ElementTree.fromstring(chart(scores)).iter()]
    assert "zork1, explorer, search: 76.0%" in tips


def test_untuned_games_lead_and_share_no_mean_with_tuned_ones():
    scores = [score(game, 90) for game in ("zork1", "skerry", "lostpig", "zork2")]
    scores += [
        score(game, points + seed, seed, effort=0.5)
        for game, points in (("new", 9), ("newer", 29))
        for seed in (0, 2)
    ]
    found = blocks(scores)
    assert next(iter(found)) == "untuned"
    row = ["search", "none", "20.0%", "too few", "no", "0.5", "100", "2", "4/4"]
    assert cells(found["untuned"], "Lantern, explorer") == row
    assert cells(found["others"], "Lantern, explorer")[2] == "90.0%"
    assert cells(found["summary"], "Lantern, explorer")[2] == "90.0% (1 of 33 games)"
    assert cells(found["method"], "explorer, search")[0] == "4 tuned"


def test_a_figure_with_the_code_stands_beside_no_published_one():
    scores = [score("zork1", 20), score("zork1", 77, read_code=True)]
    scores += [score("lostpig", 77, read_code=True)]
    assert scores[0].slot != scores[1].slot
    found = blocks(scores)
    assert cells(found["code"], "zork1") == ["100", "20", "77"]
    for text in [*found.values(), chart(scores)]:
        assert not ("Best published" in text and ("77.0%" in text or "| 77 |" in text))


def test_points_from_repeating_a_command_are_left_out():
    found = blocks([score("new", 100).model_copy(update={"repeated_points": 60})])["untuned"]
    assert cells(found, "new") == ["100", "40 ‡"]
    assert cells(found, "Lantern, explorer")[2] == "40.0%"


def test_trials_of_other_playing_code_can_be_dropped(tmp_path):
    present = score("new", 5).model_copy(update={"code": from_folder(PROJECT_DIR).fingerprint()})
    SCORES.write(results := tmp_path / "s.jsonl", [present, score("stale", 9)])
    page = tmp_path / "page.md"
    assert benchmark.main(["--drop-stale", "--results", str(results), "--page", str(page)]) == 0
    assert read_scores(results) == [present]
    assert "stale" not in page.read_text()


def test_efforts_are_compared_on_the_games_and_seeds_that_they_share():
    scores = [score("a", 10, effort=0.25), score("a", 30), score("a", 90, seed=2), score("b", 5)]
    effort = blocks(scores)["effort"]
    assert cells(effort, "Game") == ["Effort 0.25", "Effort 1"]
    assert cells(effort, "a") == ["10", "30"]
    assert "| b |" not in effort


def test_only_what_is_between_the_markers_is_rewritten():
    page = "Before\n<!-- scores:a -->\nold\n<!-- /scores:a -->\nAfter\n"
    assert rewrite(page, {"a": "new"}) == page.replace("old", "new")
    assert rewrite(page, {"a": "old", "b": "not asked for"}) == page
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


@pytest.mark.slow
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
    assert '"read_code":false' in results.read_text()
    assert found.rooms > 3
    assert found.cpu_seconds > 0.5
    assert found.peak_memory_mb > 50
    assert cells((tmp_path / "page.md").read_text(), "skerry") == ["100", str(found.score)]
    assert "/" not in results.read_text()

    capsys.readouterr()
    assert benchmark.main([*words, "--redo-stale"]) == 0
    assert "0 of 1 trials to play" in capsys.readouterr().err
    assert read_scores(results) == [found]
