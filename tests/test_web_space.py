"""app.py with a Space's variables. `.ci/space` runs this against a Space's installation too."""

import os

import pytest

from lantern import read_trace
from tests.browsing import PHONE, App, BrowserUser, needs_browser, open_browser, wait_until
from tests.proxy import Proxy, SignIn
from tests.scripted import ModelServer, call

pytestmark = pytest.mark.slow

INSTALLED = os.environ.get("SPACE_UNDER_TEST")
PREFIX = "/spaces/someone/lantern"

WITH_A_STAND_IN_FOR_HUGGING_FACE = """
import os, runpy, lantern.llm.client
lantern.llm.client.HUGGING_FACE_URL = os.environ["STAND_IN"]
runpy.run_path("app.py", run_name="__main__")
"""


def space(owners_model, sign_in="http://127.0.0.1:1", **more):
    variables = {
        "SYSTEM": "spaces",
        "WEB_MAX_MOVES": "5",
        "SEARCH_EFFORT": "0.02",
        "SPACE_ID": "someone/lantern",
        "HF_TOKEN": "hf_owner",
        "LLM_BASE_URL": owners_model.url,
    }
    if INSTALLED:  # only that installation has the libraries for signing in
        variables |= {
            "python": f"{INSTALLED}/venv/bin/python",
            "folder": f"{INSTALLED}/app",
            "OAUTH_CLIENT_ID": "test",
            "OAUTH_CLIENT_SECRET": "test",
            "OAUTH_SCOPES": "openid inference-api",
            "OPENID_PROVIDER_URL": sign_in,
        }
    return App(**variables | more)


def is_clean(log):
    # Gradio's hot reloader fails, harmlessly, without a package that only Spaces add.
    excused = log.count("RuntimeError: `spaces` package is required")
    return log.count("Traceback") == excused and "hf_" not in log


@pytest.fixture
def browser():
    with open_browser() as browser:
        yield browser


@needs_browser
def test_a_signed_out_visitor_plays_in_a_frame_behind_a_prefix(browser, solution, tmp_path):
    saves = tmp_path / "saves"
    with (
        ModelServer([call(action="look")]) as owners_model,
        space(
            owners_model, GRADIO_ROOT_PATH=PREFIX, WEB_IDLE_SECONDS="3", SAVES_DIR=str(saves)
        ) as app,
        Proxy(app.port, PREFIX) as proxy,
    ):
        visitor = BrowserUser(browser, proxy.framed, **PHONE)
        assert bool(visitor.find(".masthead button").count()) == bool(INSTALLED)
        visitor.choose(policy="react", pace="Flat out")
        visitor.press("Start")
        visitor.sees_in_view(".problem", "needs a model")
        visitor.choose(policy="auto")
        visitor.press("Start")
        visitor.sees(".ending", "Out of moves")
        assert "Language model: none" in visitor.text(".method")[0]
        file = visitor.download("Download the trace", tmp_path)
        assert read_trace(file).summary.moves == 5

        visitor.go_to("Play")
        visitor.press("New game")
        visitor.sees(".opening")
        visitor.play(*solution[:3])
        visitor.sees_in_view(".note", "Paused; type to carry on")
        visitor.page.reload()
        visitor.waits_for("moves", 3)
        visitor.play(solution[3])
        assert visitor.figure("score") == 5
        assert f"> {solution[3]}" in visitor.download("Download transcript", tmp_path).read_text()
        visitor.sees(".uncopied-note", "denies the page storage")  # as it does any framed page here

        visitor.go_to("Watch")
        visitor.sees(".ending", "Out of moves")
        visitor.go_to("Replay")
        visitor.upload("Open a trace", file)
        visitor.sees(".opening")
        assert "hf_owner" not in visitor.find("body").inner_html()
        assert is_clean(app.output())
        assert set(proxy.outside_prefix) <= {"/favicon.ico"}
        assert owners_model.requests == []
        visitor.page.close()

        visitor = BrowserUser(browser, proxy.url)
        visitor.go_to("Play")
        visitor.press("New game")
        visitor.sees(".opening")
        visitor.play("north")
        visitor.press("Save")
        visitor.press("Save it")
        visitor.page.wait_for_function("localStorage['lantern-saves']?.includes('skerry/move-1')")
        (folder,) = (file.parent for file in saves.rglob("move-1.json"))
        kept = {file.name: file.read_text() for file in folder.iterdir()}
        saves.rename(tmp_path / "wiped")  # as when a Space restarts
        wait_until(lambda: {file.name: file.read_text() for file in saves.rglob("*.json")} == kept)
        visitor.press("Restore")
        visitor.press("move-1")
        visitor.sees(".command", "north")
        assert set(kept) == {"autosave-1.json", "move-1.json"}
        visitor.page.close()


def tokens_by_seed(server):
    tokens = ({k.lower(): v for k, v in sent.items()}["authorization"] for sent in server.headers)
    return {
        (request["seed"], token) for request, token in zip(server.requests, tokens, strict=True)
    }


if INSTALLED:

    @needs_browser
    def test_signing_in_keeps_the_game_and_hands_it_to_a_model_on_that_token(browser, solution):
        with (
            ModelServer([call(action="look")]) as hugging_face,
            ModelServer([""]) as owners_model,
            SignIn("hf_visitor") as sign_in,
            space(
                owners_model,
                sign_in.root,
                program=("-c", WITH_A_STAND_IN_FOR_HUGGING_FACE),
                STAND_IN=hugging_face.url,
                LOOKAHEAD="none",
            ) as app,
        ):
            visitor, stranger = BrowserUser(browser, app.url), BrowserUser(browser, app.url)
            visitor.go_to("Play")
            visitor.choose(pace="Flat out")
            visitor.press("New game")
            visitor.sees(".opening")
            visitor.play(solution[0])
            visitor.find(".masthead button").click()
            visitor.sees(".masthead button", "Logout")
            visitor.waits_for("moves", 1)
            visitor.press("Hand over")
            visitor.sees(".ending", "Out of moves")
            assert "model" in visitor.text(".by")

            stranger.choose(policy="react")
            stranger.press("Start")
            stranger.sees(".problem", "Sign in with Hugging Face")
            assert tokens_by_seed(hugging_face) == {(42, "Bearer hf_visitor")}
            assert owners_model.requests == []
            assert is_clean(app.output())
