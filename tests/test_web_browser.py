"""The app as a visitor meets it."""

import copy
import json
import re
import threading
import urllib.request

import pytest

from lantern import read_trace
from tests.browsing import (
    DESKTOP,
    PHONE,
    App,
    BrowserUser,
    alive,
    needs_browser,
    open_browser,
    wait_until,
)
from tests.proxy import Proxy
from tests.scripted import ModelServer, call, in_turn

pytestmark = [needs_browser, pytest.mark.slow]

MARKUP = "<img src=x onerror=window.hit=1><b id=bold>${1+1}{{x}}</b>"


@pytest.fixture(scope="module")
def model():
    with ModelServer([call(thought=MARKUP, action="look")]) as server:
        yield server


@pytest.fixture(scope="module")
def app(model, story, tmp_path_factory):
    library = tmp_path_factory.mktemp("library")
    (library / "twin.z5").write_bytes(story.data + bytes(512))
    chosen = {"AGENT_POLICY": "explorer", "LOOKAHEAD": "peek", "GAMES_DIR": str(library)}
    with App(LLM_BASE_URL=model.url, SEARCH_EFFORT="1", **chosen) as app:
        yield app
        assert "Traceback" not in app.output()


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture
def arrive(browser, app):
    """Makes visitors, each with a browser profile of their own."""
    visitors = []

    def arrive(url=app.owners_url, **options):
        visitors.append(BrowserUser(browser, url, **options))
        return visitors[-1]

    yield arrive
    for visitor in visitors:
        visitor.page.context.close()


def start_playing(visitor, **choices):
    visitor.go_to("Play")
    visitor.choose(**choices)
    visitor.press("New game")
    visitor.sees(".opening")
    visitor.sees(".prompt input:focus")
    visitor.waits_for_turn()
    return visitor


def shows_markup_as_text(visitor):
    untouched = visitor.page.evaluate("window.hit === undefined")
    return untouched and not visitor.page.locator("#bold, .half img").count()


def test_watch_a_run_to_its_end_then_replay_its_trace(arrive, app, tmp_path):
    visitor, others = arrive(**DESKTOP), set(app.descendants())
    visitor.choose(pace="Flat out", moves=12)
    visitor.press("Start")
    visitor.sees(".ending", "Out of moves")
    wait_until(lambda: set(app.descendants()) <= others)
    file = visitor.download("Download the trace", tmp_path)
    trace = read_trace(file)
    assert visitor.text(".command") == [f"> {move.action}" for move in trace.moves]
    assert visitor.figure("moves") == trace.summary.moves == 12
    assert visitor.figure("score") == trace.summary.score
    assert visitor.find(".map .room").count() == len(trace.summary.rooms) > 1
    assert "one move deep" in visitor.text(".method")[0]

    visitor.go_to("Replay")
    visitor.upload("Open a trace", file)
    visitor.waits_for("moves", 0)
    assert visitor.find(".map .room").count() == 1
    slider = visitor.find("input[type=range]")
    slider.press("End")
    visitor.waits_for("moves", 12)
    assert visitor.find(".map .room").count() == len(trace.summary.rooms)
    slider.press("ArrowLeft")
    visitor.waits_for("moves", 11)
    assert visitor.text(".current .command") == [f"> {trace.moves[10].action}"]
    assert visitor.text(".place .value") == [trace.moves[10].location]

    visitor.press("Previous")
    visitor.waits_for("moves", 10)
    visitor.page.keyboard.press("ArrowLeft")  # with the focus off the slider
    visitor.waits_for("moves", 9)
    visitor.page.reload()
    visitor.waits_for("moves", 9)
    visitor.press("Next")
    visitor.waits_for("moves", 10)
    for typed, moves in (("999", 12), ("", 0)):
        visitor.find("#replay-controls input[type=number]").fill(typed)
        visitor.waits_for("moves", moves)
        visitor.sees(".note", "from 0 to 12")
    assert not visitor.find(".toast-body").count()

    file.write_text("".join(file.read_text().splitlines(keepends=True)[:4]))
    visitor.upload("Open a trace", file)
    visitor.sees_in_view(".note", "cut short after 3 moves")
    (tmp_path / "other.txt").write_text("Not a trace")
    visitor.upload("Open a trace", tmp_path / "other.txt")
    visitor.sees_in_view(".problem")
    visitor.press("Next")
    visitor.waits_for("moves", 1)
    file.write_text(file.read_text().splitlines()[0] + "\n")
    visitor.upload("Open a trace", file)
    visitor.sees(".note", "cut short after 0 moves")
    assert visitor.button("Next").is_disabled()


def test_stop_ends_a_rehearsal_and_all_its_processes(arrive, app):
    visitor, others = arrive(**PHONE), set(app.descendants())
    visitor.choose(look_ahead="search", effort=0.9)
    visitor.press("Start")
    visitor.sees_in_view(".activity progress")
    assert "effort 0.9" in visitor.text(".method")[0]
    processes = set(app.descendants()) - others
    visitor.press("Stop")
    visitor.sees(".ending", "Stopped")
    assert processes
    assert ", 0 commands" not in visitor.text(".method")[0]
    wait_until(lambda: not alive(processes) and set(app.descendants()) <= others, seconds=15)


def test_play_by_hand_with_help_then_hand_over_and_take_back(arrive, solution, tmp_path):
    visitor = start_playing(arrive(), look_ahead="search", effort=0.02)
    for command in solution[:3]:  # without waiting for the replies
        visitor.type(command)
        visitor.page.wait_for_function("!document.querySelector('.prompt input').value")
    visitor.waits_for("moves", 3)
    assert visitor.text(".command") == [f"> {command}" for command in solution[:3]]

    visitor.find(".prompt input").fill(solution[3])
    visitor.press("Peek")
    visitor.sees(".advice .badge", "+5")
    assert (visitor.figure("moves"), visitor.figure("score")) == (3, 0)
    visitor.find(".advice .chip").click()
    visitor.waits_for("score", 5)
    assert visitor.find(".prompt input:focus").input_value() == ""

    visitor.press("Valid actions")
    visitor.sees(".advice", "Valid actions")
    assert len(visitor.text(".advice .chip")) > 1
    assert visitor.figure("moves") == 4

    visitor.choose(look_ahead="peek")
    visitor.press("Hand over")
    visitor.sees_in_view(".problem", "Look-ahead needs a new game")
    visitor.choose(look_ahead="search")
    visitor.press("Hand over")
    visitor.sees(".prompt input:focus")
    visitor.sees(".step .number", "6")
    visitor.type("examine lantern")
    assert visitor.find(".prompt input").input_value() == "examine lantern"
    visitor.press("Take back")
    visitor.sees(".prompt input:focus")
    wait_until(visitor.button("Hand over").is_enabled)
    visitor.play("look")
    trace = read_trace(visitor.download("Download trace", tmp_path))
    players = [step.by for step in trace.steps]
    assert players[:4] + players[-1:] == ["player"] * 5
    assert "player" not in players[4:-1]
    assert [move.moves for move in trace.moves] == list(range(1, visitor.figure("moves") + 1))
    assert trace.header.policy == "player+explorer"
    assert (trace.summary.stop_reason, trace.summary.moves) == ("stopped", len(trace.moves))


def test_hints_saves_undo_and_the_transcript_on_a_phone(arrive, solution, tmp_path):
    visitor = start_playing(arrive(**PHONE), look_ahead="search", effort=0.1)
    visitor.type("restart")
    visitor.page.keyboard.type("examine letter")
    visitor.sees_in_view(".problem", "Press New game")
    assert visitor.find(".prompt input").input_value() == "examine letter"

    visitor.play(*solution[:2])
    visitor.press("Save")
    visitor.field("Name of the save").fill("In the boathouse")
    visitor.press("Save it")
    visitor.sees_in_view(".advice", "in-the-boathouse")
    for suggestion in ("move 2", "move 2 (2)"):
        visitor.press("Save")
        assert visitor.field("Name of the save").input_value() == suggestion
        visitor.field("Name of the save").press("Enter")
        visitor.sees(".advice", "Saved")

    visitor.press("Hint")
    visitor.sees(".advice", "Hint 1 of 3")
    while visitor.button("Ask again").count():  # on a busy machine
        again = visitor.button("Ask again").element_handle()
        visitor.press("Ask again")
        again.wait_for_element_state("hidden")  # the activity line may come and go unseen
        visitor.sees(".advice", "Hint 1 of 3")
    assert "Think about" not in visitor.text(".advice")[0]
    visitor.press("Tell me more")
    visitor.sees(".advice", "Think about")
    assert "Next command" not in visitor.text(".advice")[0]
    visitor.press("Hint")
    while not visitor.figure("score"):  # each command that is played brings the next
        moves = visitor.figure("moves")
        visitor.find(".advice [data-do=follow]").click()
        visitor.waits_for("moves", moves + 1)
        visitor.waits_for_turn()
    visitor.press("Undo")
    visitor.waits_for("score", 0)
    visitor.sees_in_view(".note", "Took back")

    visitor.press("New game")
    visitor.sees_in_view(".question", "Leave this game")
    visitor.press("Keep playing")
    visitor.find(".question").wait_for(state="hidden")
    assert visitor.figure("moves") == moves
    visitor.press("New game")
    visitor.press("Start a new game")
    visitor.waits_for("moves", 0)
    visitor.waits_for_turn()
    visitor.press("Restore")
    visitor.sees(".advice", "The Light at Grumble Skerry")
    visitor.press("in-the-boathouse")
    visitor.waits_for("moves", 2)
    assert visitor.find(".map .room").count() >= 3
    to_the_cliff = ["east", "north", "east"]
    visitor.play(*to_the_cliff, "east")
    visitor.sees(".ending", "The game is over")
    visitor.sees_in_view(".note", "Press Undo, Restore or New game")
    visitor.press("Undo")
    visitor.waits_for("moves", 5)
    assert not visitor.find(".ending").count()
    text = visitor.download("Download transcript", tmp_path).read_text()
    assert re.findall("^> (.*)", text, re.MULTILINE) == [*solution[:2], *to_the_cliff]
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_reload_or_a_dropped_connection_loses_nothing(arrive, app, solution):
    with Proxy(app.port, prefix="") as proxy:
        visitor = arrive(proxy.url, **PHONE)
        visitor.choose(pace="Brisk", seed=7)
        visitor.press("Start")
        visitor.sees(".command")
        first = visitor.text(".command")[0]
        proxy.cut()
        visitor.sees(".offline-note")
        seen = visitor.figure("moves")
        proxy.is_down = False
        visitor.sees(".step .number", re.compile(f"^{seen + 2}$"))
        visitor.press("Stop")
        visitor.sees(".ending", "Stopped")
        assert visitor.text(".command")[0] == first
        visitor.unfold()
        assert visitor.field("Pace").input_value() == "Brisk"
        assert visitor.field("Seed").input_value() == "7"

        start_playing(visitor, look_ahead="none").play(solution[0])
        visitor.find(".prompt input").fill(solution[1])
        visitor.page.reload()
        visitor.sees("#play-board .command", solution[0])
        visitor.sees(".turned-off", "Peek, Valid actions, Hint")
        assert visitor.button("Undo").is_disabled()
        visitor.unfold()
        assert visitor.field("Look-ahead").input_value().startswith("none")
        proxy.cut()
        visitor.find(".prompt input").press("Enter")
        visitor.sees_in_view(".offline-note")
        proxy.is_down = False
        visitor.find(".offline-note").wait_for(state="hidden")
        visitor.sees("#play-board .command", solution[0])
        assert visitor.find(".prompt input").input_value() == solution[1]
        visitor.play(solution[1])
        assert visitor.text(".command") == [f"> {command}" for command in solution[:2]]


def test_a_game_handed_to_a_model_shows_its_study_its_wait_and_its_loss(
    arrive, model, solution, monkeypatch, tmp_path
):
    answering = threading.Event()
    script = in_turn(
        [
            "[GOAL] Open the chest\n" + call("experiment", commands=solution[1:4], start="now"),
            "I have no idea.",
            (429, {}, '{"error": "Slow down, please"}'),
            (401, {}, "{}"),
        ]
    )
    monkeypatch.setattr(model, "script", lambda request: answering.wait() and script(request))
    visitor = start_playing(arrive(**DESKTOP), look_ahead="search", effort=0.02, moves=5)
    visitor.play(solution[0])
    visitor.choose(policy="react", pace="Flat out")
    visitor.press("Hand over")
    visitor.sees_in_view(".activity", "Waiting for the model")
    answering.set()
    visitor.sees_in_view(".status .warning", "Slow down, please")
    assert visitor.text(".study .goal") == ["Goal: Open the chest"]
    assert "Taken" in visitor.text(".study .answer")[0]
    assert visitor.text("[data-slot=inventory] li") == ["a letter"]
    visitor.sees(".ending", "Out of moves")
    visitor.sees_in_view(".note", "used its 5 moves. Press Undo")
    assert "A reply that could not be used" in visitor.text(".study .tool")
    assert "no longer playing" in visitor.text(".method")[0]
    assert "The search plays in the model's place" in visitor.text(".method")[0]

    trace = read_trace(visitor.download("Download trace", tmp_path))
    assert (trace.summary.policy, trace.summary.model_state) == ("player+react", "lost")
    visitor.press("Restore")
    visitor.press("autosave-1")
    visitor.sees(".note", "Restored")
    assert visitor.text("[data-slot=goal] li") == ["Open the chest"]

    visitor.go_to("Replay")
    visitor.upload("Open a trace", next(tmp_path.iterdir()))
    visitor.sees(".study .goal", "Open the chest")


def test_markup_in_a_reply_a_command_a_story_or_a_trace_is_text(arrive, tmp_path):
    visitor = arrive()
    visitor.choose(policy="react", pace="Flat out", moves=1)
    visitor.press("Start")
    visitor.sees(".ending")
    visitor.find(".step summary").first.click()
    assert visitor.text(".thought") == [MARKUP]
    assert call(thought=MARKUP, action="look") in visitor.text(".raw")
    assert "PROMPT" in visitor.text(".workings .label")
    file = visitor.download("Download the trace", tmp_path)

    start_playing(visitor).play("say <b id=bold>")
    assert visitor.text(".command") == ["> say <b id=bold>"]

    # A story's words reach the page as these fields do.
    def spoil(value, key=""):
        if isinstance(value, dict):
            return {key: spoil(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [MARKUP] if key in ("inventory", "notes") else [spoil(item) for item in value]
        is_choice = key in ("type", "lookahead", "stop_reason", "model_state", "phase")
        is_choice |= key.endswith("kind")
        return MARKUP if isinstance(value, str) and not is_choice else value

    records = [spoil(json.loads(line)) for line in file.read_text().splitlines()]
    file.write_text("\n".join(map(json.dumps, records)))
    visitor.go_to("Replay")
    visitor.upload("Open a trace", file)
    visitor.sees(".opening", MARKUP)
    visitor.find("input[type=range]").press("End")
    visitor.waits_for("moves", 1)
    assert visitor.text(".place .value") == [MARKUP]
    assert visitor.text(".cards li") == [MARKUP] * 3
    assert shows_markup_as_text(visitor)


def test_an_uploaded_story_plays_and_bad_input_is_explained(arrive, story, tmp_path):
    (tmp_path / "page.z5").write_text("<html>Not found</html>")
    (tmp_path / "My Tale.z5").write_bytes(story.data)
    visitor = arrive(**PHONE)
    visitor.choose(pace="Flat out", moves=301)
    visitor.press("Start")
    visitor.sees_in_view(".problem", "Moves should be at most 300")
    visitor.choose(moves=2)
    visitor.upload("upload", tmp_path / "page.z5")
    visitor.sees_in_view(".problem", "web page")
    assert visitor.field("Game").input_value().startswith("skerry")

    visitor.upload("upload", tmp_path / "My Tale.z5")
    wait_until(lambda: visitor.field("Game").input_value() == "Your own story")
    visitor.find(".problem").wait_for(state="hidden")
    visitor.page.reload()
    wait_until(lambda: visitor.field("Game").input_value() == "Your own story")
    visitor.press("Start")
    visitor.sees(".method", "My Tale")
    visitor.sees(".ending")
    visitor.choose(game="skerry")
    visitor.press("Start")
    visitor.sees(".method", "Grumble Skerry")
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_owners_model_is_not_spent_through_a_tunnel(arrive, app, model):
    with Proxy(app.port, prefix="") as tunnel:
        visitor, asked = arrive(tunnel.url), len(model.requests)
        visitor.choose(policy="react")
        visitor.press("Start")
        visitor.sees_in_view(".problem", "plays for the owner")
    assert len(model.requests) == asked
    assert "key" not in arrive().page.url


def test_a_duplicated_tab_has_its_own_game_and_the_menu_follows_a_restored_story(arrive):
    visitor = start_playing(arrive(), game="twin")
    visitor.play("north")
    twin = copy.copy(visitor)
    with visitor.page.expect_popup() as opened:  # which is given a copy of the tab's storage
        visitor.page.evaluate("window.open(location.href)")
    twin.page = twin.app = opened.value
    twin.sees(".advice", "Your saved games")
    twin.choose(game="skerry")
    twin.press("autosave-1")
    twin.waits_for("moves", 1)
    wait_until(lambda: twin.field("Game").input_value() == "twin")
    twin.play("west")
    visitor.play("east")
    assert [page.text(".command")[1:] for page in (twin, visitor)] == [["> west"], ["> east"]]


def test_a_storys_own_help_and_the_keys_of_its_menu_work(arrive, games_dir):
    visitor = arrive()
    visitor.go_to("Play")
    visitor.unfold()
    visitor.upload("upload", games_dir / "lostpig.z8")
    wait_until(lambda: visitor.field("Game").input_value() == "Your own story")
    start_playing(visitor)
    for key, shown in [
        ("help", "1. About"),
        ("1", "story by Grunk"),
        ("n", "RETURN"),
        ("", "skip to"),
    ]:
        visitor.type(key)
        visitor.sees(".menu", shown)
    visitor.sees_in_view(".menu .label")
    visitor.type("q")
    visitor.find(".menu").wait_for(state="hidden")
    assert (visitor.figure("moves"), visitor.find(".problem").count()) == (0, 0)
    visitor.play("n")
    assert visitor.text(".command") == ["> n"]


def test_after_a_restart_each_tab_says_so_and_an_upload_is_asked_for(browser, story, tmp_path):
    saves, tale = tmp_path / "saves", tmp_path / "tale.z5"
    tale.write_bytes(story.data + bytes(512))
    with App(SAVES_DIR=str(saves), LOOKAHEAD="none") as first:
        visitor = BrowserUser(browser, first.url, **PHONE)
        visitor.press("Start")
        visitor.sees(".command")
        visitor.go_to("Play")
        visitor.unfold()
        visitor.upload("upload", tale)
        wait_until(lambda: visitor.field("Game").input_value() == "Your own story")
        start_playing(visitor).play("north")
    (file,) = saves.rglob("*.json")
    for number in range(2, 9):
        file.with_name(f"autosave-{number}.json").write_text(file.read_text())
    with App(SAVES_DIR=str(saves), LOOKAHEAD="none", port=first.port):
        visitor.sees(".advice", "autosave-8")
        visitor.find("#play-board .status").scroll_into_view_if_needed()
        visitor.sees_in_view(".problem", "the app was restarted")
        visitor.press("autosave-1")
        visitor.sees_in_view(".problem", "Upload it again")
        assert not visitor.find(".toast-body").count()
        visitor.go_to("Watch")
        visitor.sees(".problem", "no longer open")
        visitor.page.close()


def test_a_first_visitor_gets_the_story_and_no_jargon(arrive):
    visitor = arrive(width=1280, height=800)
    visitor.press("Start")
    visitor.find(".step summary").first.click()
    visitor.find(".step").nth(5).wait_for()
    visitor.press("Stop")
    visitor.sees_in_view(".ending", "Stopped")
    for _ in ("Watch", "Play"):
        assert not re.search("(?i)policy|look-ahead", visitor.find("body").inner_text())
        box = visitor.find(".transcript").bounding_box()
        assert (box["height"] > 450, box["width"] > 700) == (True, True)
        start_playing(visitor)
    visitor.unfold()
    visitor.field("Policy").focus()
    for _ in range(3):
        visitor.page.keyboard.press("Tab")
    visitor.page.wait_for_timeout(500)
    assert not visitor.find("[role=listbox]").count()


def test_an_error_of_the_models_server_is_shown_as_that(arrive, model, monkeypatch):
    monkeypatch.setattr(model, "script", lambda _: (400, {}, '{"error": "Filtered out"}'))
    visitor = arrive()
    visitor.choose(policy="react", pace="Flat out", moves=1)
    visitor.press("Start")
    visitor.sees(".ending")
    assert "Filtered out" in visitor.text(".transcript")[0]
    assert "could not be used" not in visitor.text(".transcript")[0]


def test_the_app_starts_whatever_proxy_is_set():
    proxies = {"HTTP_PROXY": "http://127.0.0.1:1", "ALL_PROXY": "socks5://127.0.0.1:1"}
    with App(**proxies, NO_PROXY="", no_proxy="") as app:
        assert "Traceback" not in app.output()


def test_the_results_are_legible_on_a_phone(arrive):
    visitor = arrive(**PHONE)
    visitor.go_to("Results")
    visitor.sees_in_view(".headline")
    assert visitor.find(".results svg").bounding_box()["y"] < PHONE["height"]
    assert visitor.find(".results svg text").last.bounding_box()["height"] >= 11
    assert visitor.page.evaluate("document.documentElement.scrollHeight") < 4 * PHONE["height"]
    visitor.find(".section:has(table) > summary").first.click()
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(visitor.find(".results td").evaluate_all(edges)) <= PHONE["width"]
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_file_cannot_be_named_by_its_address(app, model):
    def request(path, body=None):
        data = body and json.dumps(body).encode()
        asked = urllib.request.Request(app.url + path, data, {"Content-Type": "application/json"})
        return urllib.request.urlopen(asked)

    with request("/config") as reply:
        events = json.load(reply)["dependencies"]
    index = next(event["id"] for event in events if event["api_name"] == "open_file")
    file = {"path": f"{model.url}/trace.jsonl", "meta": {"_type": "gradio.FileData"}}
    join = {"data": [file, 0], "fn_index": index, "session_hash": "test"}
    request("/gradio_api/queue/join", join).close()
    with request("/gradio_api/queue/data?session_hash=test") as stream:
        outcome = next(line for line in stream if b"process_completed" in line)
    assert b"Upload the file itself" in outcome


def test_a_long_experiment_leaves_the_models_thought_in_view(arrive, model, solution, monkeypatch):
    asked, answering = [], threading.Event()

    def script(request):
        asked.append(request)
        if len(asked) > 1:
            answering.wait()
        return call("experiment", thought="A long shot", commands=solution[:20])

    monkeypatch.setattr(model, "script", script)
    visitor = arrive(**DESKTOP)
    visitor.choose(policy="react", look_ahead="search", effort=0.02, moves=25)
    visitor.press("Start")
    try:
        visitor.sees(".activity", "Waiting for the model")
        visitor.sees_in_view(".thought", "A long shot")
        visitor.press("Stop")
    finally:
        answering.set()


def test_four_visitors_have_their_own_games_and_a_fifth_is_asked_to_wait(arrive, app):
    words = ["apple", "banana", "cherry", "damson"]
    visitors, fifth = [arrive() for _ in words], arrive(**PHONE)
    wait_until(lambda: not app.descendants())  # the games of pages that have been closed
    for visitor in visitors:
        start_playing(visitor)
    fifth.press("Start")
    fifth.sees_in_view(".problem", "too many people")
    for visitor, word in zip(visitors, words, strict=True):
        visitor.play(f"say {word}")
    assert [visitor.text(".command") for visitor in visitors] == [[f"> say {w}"] for w in words]
    assert fifth.text(".command") == []

    visitors[0].press("Save")
    visitors[0].press("Save it")
    visitors[0].sees(".advice", "Saved")
    visitors[1].press("Restore")
    visitors[1].sees(".advice", "Your saved games")
    assert visitors[1].text(".advice .chip") == ["autosave-1"]
    assert "move 1," in visitors[1].text(".advice")[0]
