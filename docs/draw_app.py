"""Remake docs/app.svg: watch a run in the app, and trace the page as shapes and text.

A screenshot would be a binary file, which a Space refuses. Give the address of an app that is
running, or none to have one started.
"""

import sys
from contextlib import ExitStack
from pathlib import Path

DOCS = Path(__file__).resolve().parent
MOVES = 28


def main() -> None:
    sys.path.insert(0, str(DOCS.parent))
    from tests.browsing import App, BrowserUser, open_browser

    with ExitStack() as stack:
        no_model = {"HF_TOKEN": "", "LLM_BASE_URL": ""}
        url = sys.argv[1] if sys.argv[1:] else stack.enter_context(App(**no_model)).url
        browser = stack.enter_context(open_browser())
        visitor = BrowserUser(browser, url, width=1280, height=860, color_scheme="dark")
        visitor.press("Start")
        visitor.page.mouse.move(0, 0)
        visitor.find(".step").nth(MOVES - 1).wait_for(timeout=900_000)
        picture = visitor.page.evaluate((DOCS / "draw_app.js").read_text(encoding="utf-8"))
    (DOCS / "app.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
