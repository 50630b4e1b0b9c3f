"""Results: docs/results.md, with its opening and its chart first, and each section folded away."""

import re
from itertools import pairwise
from pathlib import Path

import gradio as gr
from markdown_it import MarkdownIt

from lantern.settings import PROJECT_DIR
from lantern.views.charts import redrawn
from lantern.web.markup import panels

_PHONE_WIDTH = 360
_ABSENT = """
This copy of Lantern holds no benchmark results. They come with the repository, in
`evaluation/results/` and `docs/results.md`, and not with the installed package.
"""
_IMAGE = re.compile(r"!\[.*?]\((.*?)\)")
_markdown = MarkdownIt("js-default")


def lay_out_results(project: Path = PROJECT_DIR) -> None:
    """Fill the enclosing `gr.Tab`."""
    page = project / "docs" / "results.md"
    with gr.Column(elem_classes="results"):
        if not page.is_file():
            gr.Markdown(_ABSENT)
            return
        text = re.sub(r"<!--.*?-->", "", page.read_text("utf-8"))
        files = (page.parent / address for address in _IMAGE.findall(text))
        chart = next(
            (f.read_text("utf-8") for f in files if f.suffix == ".svg" and f.is_file()), ""
        )
        opening, *sections = re.split(r"(?m)^## ", _IMAGE.sub("", text))
        headline, _, rest = re.sub(r"^# .*", "", opening).strip().partition("\n\n")
        titled = (section.partition("\n") for section in sections)
        folded = [(_markdown.renderInline(title), _html(body)) for title, _, body in titled]
        charts = chart and panels.chart(chart, redrawn(chart, _PHONE_WIDTH))
        gr.HTML(str(panels.results(_html(headline), charts, _html(rest), folded)), js_on_load=None)


def _html(text: str) -> str:
    """Render Markdown. Each cell is given its column's name, which a phone shows beside it."""
    tokens = _markdown.parse(text)
    columns: list[str] = []
    column = 0
    for token, content in pairwise(tokens):
        parts = content.children or []
        if token.type == "table_open":
            columns = []
        elif token.type == "tr_open":
            column = 0
        elif token.type == "th_open":
            columns.append("".join(part.content for part in parts))
        elif token.type == "td_open":
            token.attrSet("data-label", columns[column])
            column += 1
        for link in (part for part in parts if part.type == "link_open"):
            if (address := str(link.attrs["href"])).startswith("http"):
                link.attrSet("target", "_blank")
            else:
                link.attrs = {"title": f"In the repository's docs: {address}"}
    return str(_markdown.renderer.render(tokens, _markdown.options, {}))
