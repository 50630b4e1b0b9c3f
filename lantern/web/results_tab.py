"""Results: the stored benchmark, in the very words, chart and tables that the docs show."""

import re
from pathlib import Path

import gradio as gr

from lantern.settings import PROJECT_DIR
from lantern.views.charts import redrawn

_PHONE_WIDTH = 360
_ABSENT = """
This copy of Lantern holds no benchmark results. They come with the repository, in
`evaluation/results/` and `docs/results.md`, and not with the installed package.
"""


def lay_out_results(project: Path = PROJECT_DIR) -> None:
    """Fill the enclosing `gr.Tab` with the results page, as far as its last table of scores."""
    chart = _read(project / "evaluation" / "results" / "scores.svg")
    scores = re.search(r"(?s).*<!-- /scores:\w+ -->", _read(project / "docs" / "results.md"))
    with gr.Column(elem_classes="results"):
        if not (chart and scores):
            gr.Markdown(_ABSENT)
            return
        before, *after = re.split(r"!\[[^]]*]\([^)]*scores\.svg\)", scores[0], maxsplit=1)
        gr.Markdown(_for_the_app(before))
        for picture, size in ((chart, "wide"), (redrawn(chart, _PHONE_WIDTH), "narrow")):
            gr.HTML(picture, apply_default_css=False, js_on_load=None, elem_classes=["half", size])
        gr.Markdown(_for_the_app("".join(after)))


def _for_the_app(markdown: str) -> str:
    """Less the markers, and the links to files that the app does not serve."""
    unmarked = re.sub(r"\A# .*|<!--.*?-->", "", markdown)
    return re.sub(r"\[([^]]*)]\((?!https?:)[^)]*\)", r"\1", unmarked)


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
