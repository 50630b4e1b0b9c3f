"""Results: docs/results.md, with its chart, and under it the pages that it links to."""

import re
from itertools import pairwise
from pathlib import Path

import gradio as gr
from markdown_it import MarkdownIt
from markdown_it.token import Token

from lantern.settings import PROJECT_DIR
from lantern.views.charts import redrawn
from lantern.web.markup import panels

_PHONE_WIDTH = 360
_ABSENT = """
This copy of Lantern holds no benchmark results. They come with the repository, in
`evaluation/results/` and `docs/results.md`, and not with the installed package.
"""
_markdown = MarkdownIt("js-default")


def lay_out_results(project: Path = PROJECT_DIR) -> None:
    """Fill the enclosing `gr.Tab`."""
    main = (project / "docs" / "results.md").resolve()
    with gr.Column(elem_classes="results"):
        if not main.is_file():
            gr.Markdown(_ABSENT)
            return
        targets = re.findall(r"]\(([^):#]+\.md)", _read(main))
        linked = dict.fromkeys((main.parent / target).resolve() for target in targets)
        pages = list(dict.fromkeys([main, *filter(Path.is_file, linked)]))
        folded = [
            (_read(page).partition("\n")[0].strip("# "), _html(page, pages)) for page in pages
        ]
        gr.HTML(str(panels.results(folded[0][1], folded[1:])), js_on_load=None)


def _html(page: Path, pages: list[Path]) -> str:
    """Its links lead within the tab, and each cell is labelled, for a phone to show as a list."""
    tokens = _markdown.parse(_read(page))
    columns: list[str] = []
    column = 0
    for token, content in pairwise(tokens):
        if token.type == "heading_open":
            anchor = re.sub(r"[^\w -]", "", content.content.lower()).replace(" ", "-")
            token.attrSet("id", f"page-{pages.index(page)}-{anchor * (token.tag != 'h1')}")
        elif token.type == "table_open":
            columns = []
        elif token.type == "tr_open":
            column = 0
        elif token.type == "th_open":
            columns.append(re.sub(r"\[(.*?)]\(.*?\)", r"\1", content.content))
        elif token.type == "td_open":
            token.attrSet("data-label", columns[column])
            column += 1
        for part in content.children or ():
            _point_within(part, page, pages)
    return str(_markdown.renderer.render(tokens, _markdown.options, {}))


def _point_within(part: Token, page: Path, pages: list[Path]) -> None:
    address = str(part.attrs.get("href") or part.attrs.get("src") or "")
    file, _, anchor = address.partition("#")
    target = (page.parent / file).resolve() if file else page
    if part.type == "image":
        chart = _read(target) if target.name == "scores.svg" and target.is_file() else ""
        part.type = "html_inline"
        part.content = chart and panels.chart(chart, redrawn(chart, _PHONE_WIDTH))
    elif address.startswith("http"):
        part.attrSet("target", "_blank")
    elif address and target in pages:
        part.attrSet("href", f"#page-{pages.index(target)}-{anchor}")
    elif address:
        part.attrs = {"title": f"In the repository: {address}"}


def _read(path: Path) -> str:
    return re.sub(r"<!--.*?-->", "", path.read_text("utf-8-sig", errors="replace"))
