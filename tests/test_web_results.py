"""The Results tab."""

import re

import pytest

from lantern.settings import PROJECT_DIR

gr = pytest.importorskip("gradio", reason="needs Gradio")


def results_tab(project):
    from lantern.web.page import lay_out_results

    with gr.Blocks() as page:
        lay_out_results(project)
    return "\n".join(getattr(block, "value", "") for block in page.blocks.values())


def test_the_tab_opens_with_a_headline_and_the_chart_and_folds_the_tables():
    shown, page = results_tab(PROJECT_DIR), (PROJECT_DIR / "docs" / "results.md").read_text()
    first = shown.partition("<details")[0]
    assert first.index("headline") < first.index("<svg")
    assert shown.count("<tr>") == len(re.findall(r"(?m)^\|(?![ :|-]+$)", page)) > 0
    assert "`" not in shown


def test_markup_in_the_page_stays_text_and_a_columns_name_is_plain(tmp_path):
    (tmp_path / "docs").mkdir()
    page = "# R\n<b>Won</b>.\n## At `none`\n| At `peek` |\n|---|\n| 1 |"
    (tmp_path / "docs" / "results.md").write_text(page)
    shown = results_tab(tmp_path)
    for part in ("&lt;b&gt;Won", "<summary>At <code>none", 'data-label="At peek"'):
        assert part in shown


def test_an_installed_package_says_that_it_has_no_results(tmp_path):
    assert "holds no benchmark results" in results_tab(tmp_path)
