"""The Results tab."""

import re

import pytest

from lantern.settings import PROJECT_DIR

gr = pytest.importorskip("gradio", reason="needs Gradio")


def results_tab(project):
    from lantern.web.results_tab import lay_out_results

    with gr.Blocks() as page:
        lay_out_results(project)
    return "\n".join(getattr(block, "value", "") for block in page.blocks.values())


def test_the_tab_shows_the_chart_and_every_row_of_the_results_page():
    shown, page = results_tab(PROJECT_DIR), (PROJECT_DIR / "docs" / "results.md").read_text()
    main = shown.partition("<details")[0]
    assert main.count("<tr>") == len(re.findall(r"(?m)^\|(?![ :|-]+$)", page)) > 0
    assert main.count("<svg") == 2
    assert 'data-label="Code read"' in main


def test_a_link_leads_to_its_place_on_the_tab(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "results.md").write_text("# R\n[caveats](../notes.md#the-small-print)")
    (tmp_path / "notes.md").write_text("# Notes\n## The small print\n<b>Landmarks</b>.")
    shown = results_tab(tmp_path)
    anchor = re.search(r'href="#(.*?)">caveats', shown)[1]
    assert f'id="{anchor}">The small print' in shown
    assert "&lt;b&gt;Landmarks" in shown


def test_an_installed_package_says_that_it_has_no_results(tmp_path):
    assert "holds no benchmark results" in results_tab(tmp_path)
