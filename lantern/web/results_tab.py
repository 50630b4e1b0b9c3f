"""Results: the committed benchmark, in the very chart and tables that the docs show."""

import re
from pathlib import Path

import gradio as gr

from lantern.settings import PROJECT_DIR

_TABLES = {
    "paper": "The games of the Jericho paper",
    "others": "Other games",
    "effort": "Score by search effort",
    "method": "How it was measured",
}
_LOOKAHEAD = """
Look-ahead is how much a run may simulate before it moves: `none`, `peek` (one move deep) or
`search` (many moves deep). **Compare figures only at the same look-ahead.**
"""
_ABSENT = """
This copy of Lantern holds no benchmark results. They come with the repository, in
`evaluation/results/` and `docs/results.md`, and not with the installed package.
"""


def lay_out_results(project: Path = PROJECT_DIR) -> None:
    """Fill the enclosing `gr.Tab`."""
    chart = _read(project / "evaluation" / "results" / "scores.svg")
    page = _read(project / "docs" / "results.md")
    found = re.findall(r"<!-- scores:(\w+) -->(.*?)<!-- /scores:\1 -->", page, re.DOTALL)
    blocks = {name: text.strip() for name, text in found}
    with gr.Column(elem_classes="results"):
        if not (chart and blocks.get("summary")):
            gr.Markdown(_ABSENT)
            return
        gr.Markdown(f"{_LOOKAHEAD}\n{blocks['summary']}")
        gr.HTML(chart, apply_default_css=False, js_on_load=None, elem_classes="half chart")
        for name, title in _TABLES.items():
            if blocks.get(name):
                gr.Markdown(f"### {title}\n\n{blocks[name]}")


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
