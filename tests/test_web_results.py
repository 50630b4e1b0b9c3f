import pytest

from evaluation.benchmarks.score_records import RESULTS, read_scores
from evaluation.benchmarks.score_tables import blocks, chart, rewrite
from lantern.settings import PROJECT_DIR

gr = pytest.importorskip("gradio", reason="needs Gradio")


def results_tab(project):
    from lantern.web.results_tab import lay_out_results

    with gr.Blocks() as page:
        lay_out_results(project)
    return "\n".join(getattr(block, "value", "") for block in page.blocks.values())


def test_the_tab_shows_the_chart_and_every_table_that_the_benchmark_writes(tmp_path):
    tables, picture = blocks([]), chart([])
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "results.md").write_text(rewrite("# Results", tables), "utf-8")
    (tmp_path / "evaluation" / "results").mkdir(parents=True)
    (tmp_path / "evaluation" / "results" / "scores.svg").write_text(picture, "utf-8")
    shown = results_tab(tmp_path)
    assert all(part in shown for part in [picture, *tables.values()])


def test_the_tab_follows_the_stored_results_with_their_conditions():
    shown = results_tab(PROJECT_DIR)
    assert all(table in shown for table in blocks(read_scores(RESULTS / "scores.jsonl")).values())
    assert all(words in shown for words in ("sees the dice", "used in tuning", "Code read"))
    assert ".md" not in shown


def test_an_installed_package_says_that_it_has_no_results(tmp_path):
    assert "holds no benchmark results" in results_tab(tmp_path)
