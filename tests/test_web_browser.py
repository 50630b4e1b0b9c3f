"""The app as a visitor meets it."""

import json
import urllib.request

import pytest

from lantern.agent.trace import read_trace
from tests.browsing import App, Visitor, alive, needs_browser, open_browser, wait_until
from tests.scripted import ModelServer, call

pytestmark = needs_browser

MARKUP = "<img src=x onerror=window.hit=1><b id=bold>${1+1}{{x}}</b>"


@pytest.fixture(scope="module")
def model():
    with ModelServer([call(thought=MARKUP, action="look")]) as server:
        yield server


@pytest.fixture(scope="module")
def app(model):
    with App(LLM_BASE_URL=model.url, AGENT_POLICY="explorer", LOOKAHEAD="peek") as app:
        yield app
        assert "Traceback" not in app.output()


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture
def arrive(browser, app):
    """Makes visitors. When they leave, so must every process that they started."""
    visitors = []

    def arrive(**options):
        visitors.append(Visitor(browser, app.url, **options))
        return visitors[-1]

    yield arrive
    for visitor in visitors:
        visitor.page.close()
    wait_until(lambda: not app.descendants())


def start_playing(visitor, **choices):
    visitor.go_to("Play")
    visitor.choose(**choices)
    visitor.press("New game")
    visitor.sees(".opening")
    visitor.find(".activity").wait_for(state="hidden")
    return visitor


def shows_markup_as_text(visitor):
    untouched = visitor.page.evaluate("window.hit === undefined")
    return untouched and not visitor.page.locator("#bold, .half img").count()


def test_watch_a_run_to_its_end_then_replay_its_trace(arrive, app, tmp_path):
    visitor = arrive()
    visitor.choose(pace="Flat out", moves=12)
    visitor.press("Start")
    visitor.sees(".ending", "Out of moves")
    wait_until(lambda: not app.descendants())
    file = visitor.download("Download the trace", tmp_path)
    trace = read_trace(file)
    assert visitor.text(".command") == [f"> {move.action}" for move in trace.moves]
    assert visitor.figure("moves") == trace.summary.moves == 12
    assert visitor.figure("score") == trace.summary.score
    assert visitor.find(".map .room").count() == len(trace.summary.rooms) > 1
    assert "look-ahead peek" in visitor.text(".method")[0]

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


def test_stop_ends_a_rehearsal_and_all_its_processes(arrive, app):
    visitor = arrive()
    visitor.choose(look_ahead="search", effort=1)
    visitor.press("Start")
    visitor.sees(".activity progress")
    processes = app.descendants()
    visitor.press("Stop")
    visitor.sees(".ending", "Stopped")
    assert len(processes) >= 2
    wait_until(lambda: not alive(processes) and not app.descendants(), seconds=15)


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

    visitor.press("Valid actions")
    visitor.sees(".advice", "Valid actions")
    assert len(visitor.text(".advice .chip")) > 1
    visitor.press("Hint")
    visitor.sees(".advice", "Hint")
    assert visitor.figure("moves") == 4

    visitor.press("Hand over")
    visitor.sees(".step .number", "6")
    visitor.press("Take back")
    wait_until(visitor.button("Hand over").is_enabled)
    visitor.play("look")
    trace = read_trace(visitor.download("Download", tmp_path))
    players = [step.by for step in trace.steps]
    assert players[:4] + players[-1:] == ["player"] * 5
    assert "player" not in players[4:-1]
    assert [move.moves for move in trace.moves] == list(range(1, visitor.figure("moves") + 1))
    assert trace.header.policy == "player+explorer"


def test_four_visitors_have_their_own_games_and_a_fifth_is_asked_to_wait(arrive):
    words = ["apple", "banana", "cherry", "damson"]
    visitors = [start_playing(arrive()) for _ in words]
    fifth = arrive()
    fifth.press("Start")
    fifth.sees(".problem", "Please try again")
    for visitor, word in zip(visitors, words, strict=True):
        visitor.play(f"say {word}")
    assert [visitor.text(".command") for visitor in visitors] == [[f"> say {w}"] for w in words]
    assert fifth.text(".command") == []

    def fifth_gets_in():
        fifth.press("Start")
        fifth.page.wait_for_timeout(500)
        return not fifth.find(".problem").count()

    visitors[0].page.close()
    wait_until(fifth_gets_in)
    fifth.sees(".opening")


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
        is_choice = key in ("type", "lookahead", "stop_reason", "model_state")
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
    visitor = arrive(width=390, height=800)
    visitor.choose(pace="Flat out", moves=301)
    visitor.press("Start")
    visitor.sees(".problem", "Moves should be at most 300")
    visitor.choose(moves=2)
    for name, where, words in [("page", ".problem", "web page"), ("My Tale", ".method", "my-tale")]:
        visitor.upload("upload", tmp_path / f"{name}.z5")
        visitor.sees(".file-preview", name)
        visitor.press("Start")
        visitor.sees(where, words)
        visitor.press("Clear")
    visitor.sees(".ending")
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_file_cannot_be_named_by_its_address(app, model):
    def request(path, body=None):
        data = body and json.dumps(body).encode()
        asked = urllib.request.Request(app.url + path, data, {"Content-Type": "application/json"})
        return urllib.request.urlopen(asked)

    with request("/config") as reply:
        events = json.load(reply)["dependencies"]
    index = next(event["id"] for event in events if event["api_name"] == "open_file")
    file = {"path": f"{model.url}/trace.jsonl", "meta": {"_type": "gradio.FileData"}}
    join = {"data": [file], "fn_index": index, "session_hash": "test"}
    request("/gradio_api/queue/join", join).close()
    with request("/gradio_api/queue/data?session_hash=test") as stream:
        outcome = next(line for line in stream if b"process_completed" in line)
    assert b"Upload the file itself" in outcome
