"""The whole page with its Results tab, and how the page is served."""

import logging
import os
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder, is_in_or_equal
from gradio_client import utils as client_utils  # type: ignore[import-untyped]
from markdown_it import MarkdownIt

from lantern.server.lobby import Lobby
from lantern.settings import PROJECT_DIR
from lantern.views.charts import redrawn
from lantern.web.board import asset
from lantern.web.game import WebGame
from lantern.web.game_tab import WatchTab
from lantern.web.markup import panels
from lantern.web.play_tab import PlayTab
from lantern.web.replay_tab import ReplayTab
from lantern.web.site import MAX_UPLOAD_BYTES, Site

_UPLOAD_SECONDS = 3600


_PHONE_WIDTH = 360
_ABSENT = """
This copy of Lantern holds no benchmark results. They come with the repository, in
`evaluation/results/` and `docs/results.md`, and not with the installed package.
"""
_IMAGE = re.compile(r"!\[.*?]\((.*?)\)")
_markdown = MarkdownIt("js-default")


class Page(gr.Blocks):
    """Takes a file only if it was uploaded here and is still on the disk.

    Gradio would download a file that is named by its address, and fail on one that has expired.
    """

    async def preprocess_data(self, block_fn: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = client_utils.traverse(inputs, _if_uploaded, client_utils.is_file_obj)
        return await super().preprocess_data(block_fn, inputs, *args, **kwargs)


def build_page(site: Site, lobby: Lobby[WebGame]) -> Page:
    page = Page(title="Lantern", analytics_enabled=False, delete_cache=(600, _UPLOAD_SECONDS))
    with page:
        with gr.Row(elem_classes="masthead"):
            gr.HTML(asset("masthead.html"), apply_default_css=False, js_on_load=None)
            if site.offers_sign_in:
                gr.LoginButton(size="md", scale=0, min_width=230)
        with gr.Tabs() as tabs:
            with _tab("Watch"):
                watch = WatchTab(site, lobby)
            with _tab("Play"):
                PlayTab(site, lobby)
            with _tab("Replay"):
                ReplayTab(watch.find)
            with _tab("Results"):
                lay_out_results()
        page.load(None, outputs=tabs, js="() => lantern.keptTab()")
    page.queue(default_concurrency_limit=None, api_open=False)  # the lobby keeps the cap
    return page


def launch(site: Site, address: str | None, port: int | None) -> Callable[[], None]:
    """Start serving the page, and return a function that waits until the user interrupts it.

    If the address or the port is None, Gradio's own environment variables choose it.
    """
    theme = gr.themes.Default(
        primary_hue="amber",
        neutral_hue="stone",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "Consolas", "monospace"],
    ).set(
        button_primary_background_fill_dark="*primary_500",
        button_primary_background_fill_hover="*primary_400",
        button_primary_background_fill_hover_dark="*primary_400",
        button_primary_text_color="*neutral_950",
        button_primary_text_color_dark="*neutral_950",
    )
    for library in ("fastmcp", "mcp"):  # they log a refusal or a stopped call with a traceback
        logging.getLogger(library).setLevel(logging.CRITICAL)
    settings = site.settings
    lobby = Lobby[WebGame](settings.web_max_games, settings.web_idle_seconds)
    page = build_page(site, lobby)
    _, url, _ = page.launch(
        server_name=address,
        server_port=port,
        theme=theme,
        css=asset("page.css"),
        head=f"<script>{asset('page.js')}</script>",
        max_file_size=MAX_UPLOAD_BYTES,
        footer_links=["gradio", "settings"],
        share=False,
        ssr_mode=False,
        mcp_server=False,
        run_history=False,
        enable_monitoring=False,
        quiet=True,
        prevent_thread_lock=True,
    )
    if site.owner_key:
        print(f"Open {url}#key={site.owner_key}")
        print(f"The key lets you use your model. Give other people just {url}", flush=True)
    else:
        print(f"Running on {url}", flush=True)

    def wait() -> None:
        try:
            page.block_thread()
        finally:
            lobby.close()

    return wait


def _tab(name: str) -> gr.Tab:
    """A tab that is drawn even while hidden, so that its board can report that the page is open."""
    tab = gr.Tab(name, id=name, render_children=name != "Results")
    tab.select(None, js=f"() => lantern.keep('tab', '{name}')")
    return tab


def _if_uploaded(file: dict[str, Any]) -> dict[str, Any] | None:
    if client_utils.is_http_url_like(file["path"]):
        raise gr.Error("Upload the file itself, not its address.", print_exception=False)
    is_there = is_in_or_equal(file["path"], get_upload_folder()) and os.path.isfile(file["path"])
    return file if is_there else None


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
