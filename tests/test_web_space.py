"""app.py with a Space's variables. `.ci/space` runs this against a Space's installation too."""

import os

from tests.browsing import App, Visitor, needs_browser, open_browser
from tests.scripted import ModelServer, call


@needs_browser
def test_a_signed_out_visitor_plays_without_spending_the_owners_model(solution):
    with ModelServer([call(action="look")]) as owners_model:
        space = {
            "SYSTEM": "spaces",
            "WEB_MAX_MOVES": "5",
            "SEARCH_EFFORT": "0.02",
            "SPACE_ID": "someone/lantern",
            "HF_TOKEN": "hf_owner",
            "LLM_BASE_URL": owners_model.url,
        }
        if installed := os.environ.get("SPACE_UNDER_TEST"):
            # Only that installation has the libraries for signing in.
            space |= {
                "python": f"{installed}/venv/bin/python",
                "folder": f"{installed}/app",
                "OAUTH_CLIENT_ID": "test",
                "OAUTH_CLIENT_SECRET": "test",
                "OAUTH_SCOPES": "openid inference-api",
                "OPENID_PROVIDER_URL": owners_model.url,
            }
        with App(**space) as app, open_browser() as browser:
            visitor = Visitor(browser, app.url)
            assert bool(visitor.find(".masthead button").count()) == bool(installed)
            visitor.choose(policy="react")
            visitor.press("Start")
            visitor.sees(".problem", "needs a model")

            visitor = Visitor(browser, app.url)
            visitor.choose(pace="Flat out")
            visitor.press("Start")
            visitor.sees(".ending", "Out of moves")
            assert "explorer · no model" in visitor.text(".method")[0]

            visitor.go_to("Play")
            visitor.press("New game")
            visitor.sees(".opening")
            visitor.play(*solution[:4])
            assert visitor.figure("score") == 5
            assert "hf_owner" not in visitor.page.content() + app.output()
            # Gradio's hot reloader fails, harmlessly, without a package that only Spaces add.
            excused = app.output().count("RuntimeError: `spaces` package is required")
            assert app.output().count("Traceback") == excused
        assert owners_model.requests == []
