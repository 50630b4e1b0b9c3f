"""The web app's tabs without a browser: whose model, which choices, and the life of a game."""

import asyncio
import json
import os
import signal
import time
from types import SimpleNamespace

import psutil
import pytest

from lantern import LanternError, Settings
from lantern.server import lobby
from lantern.web.site import Site, owner_key
from tests.scripted import ModelServer, call

gr = pytest.importorskip("gradio", reason="needs Gradio")

KEY = "0123456789abcdef" * 2


class WebApp:
    """The Watch and Play tabs of one app, whose handlers are called as Gradio calls them."""

    def __init__(self, runner, **settings):
        from lantern.web.game_tab import WatchTab
        from lantern.web.play_tab import PlayTab

        chosen = Settings(**{"lookahead": "peek", "search_effort": 0.01, **settings})
        self.run, site = runner, Site(chosen, KEY)
        self.lobby = lobby.Lobby(chosen.web_max_games, chosen.web_idle_seconds)
        with gr.Blocks():
            self.watch, self.play = WatchTab(site, self.lobby), PlayTab(site, self.lobby)


class Guest:
    """One page. Each method returns the words that the page then shows beside the transcript."""

    def __init__(self, app, page="a", browser="b", key="", token=None, **form):
        self.app, self.form = app, {"pace": 0, **form}
        self.token = token and gr.OAuthToken(token, "inference-api", 0)
        keys = f"{browser * 32} {page * 32} {key}"
        self.request = SimpleNamespace(headers={"x-lantern-visitor": keys})

    def values(self, tab):
        named = {**tab._form._fields, "pace": tab._form.pace, "signed_in": tab._form._was_signed_in}
        return {field: self.form.get(name, field.value) for name, field in named.items()}

    async def shown(self, stream):
        last = [updates async for updates in stream][-1]
        return " ".join(
            v["slots"].get("status", "") for v in last.values() if "slots" in str(v)[:12]
        )

    def watching(self):
        tab = self.app.watch
        return self.shown(tab.start(self.values(tab), self.request, self.token))

    def watch(self):
        return self.app.run(self.watching())

    def press(self, handler, *arguments):
        return self.app.run(self.shown(getattr(self.app.play, handler)(*arguments, self.request)))

    def choose(self, do, value=""):
        return self.press("choose", self.values(self.app.play), SimpleNamespace(do=do, value=value))

    def type(self, *commands):
        return [self.press("play", command) for command in commands][-1]

    def hand_over(self):
        tab = self.app.play
        return self.app.run(self.shown(tab.hand_over(self.values(tab), self.request, self.token)))

    def records(self, tab="play"):
        file = self.app.run(getattr(self.app, tab).trace_file(self.request))
        return [json.loads(line) for line in file["text"].splitlines()]


@pytest.fixture
def start(tmp_path):
    loop, apps = asyncio.new_event_loop(), []

    def start(**settings):
        apps.append(WebApp(loop.run_until_complete, saves_dir=tmp_path, **settings))
        return apps[-1]

    yield start
    for app in apps:
        app.lobby.close()
    for task in asyncio.all_tasks(loop):
        task.cancel()
    loop.run_until_complete(asyncio.sleep(0))
    loop.close()


@pytest.mark.parametrize(
    ("key", "shared", "lent"),
    [(KEY, False, True), ("", False, False), ("f" * 32, False, False), ("", True, True)],
)
def test_the_owners_model_plays_only_for_the_owner_unless_shared(start, key, shared, lent):
    with ModelServer([call(action="look")]) as model:
        app = start(llm_base_url=model.url, web_share_model=shared, lookahead="none")
        shown = Guest(app, key=key, policy="react", moves=1).watch()
    assert (bool(model.requests), "address that the app printed" in shown) == (lent, not lent)


def test_the_owners_key_outlasts_a_restart_and_a_space_has_none(tmp_path, monkeypatch):
    settings = Settings(saves_dir=tmp_path)
    assert owner_key(settings) == owner_key(settings) != owner_key(Settings())
    assert (tmp_path / ".owner-key").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("SPACE_ID", "someone/lantern")
    assert not Site(settings, owner_key(settings)).is_owner("")


def test_each_visitors_token_reaches_only_their_own_run(start, monkeypatch):
    with ModelServer(lambda _: call(action="say hi")) as hub, ModelServer([""]) as owners:
        monkeypatch.setattr("lantern.llm.client.HUGGING_FACE_URL", hub.url)
        app = start(hf_token="hf_owner", llm_base_url=owners.url, lookahead="none", web_max_moves=2)
        tokens = ["hf_first", "hf_second", None]
        guests = [Guest(app, str(n), token=token, seed=n) for n, token in enumerate(tokens, 1)]

        async def at_once():
            await asyncio.gather(*(guest.watching() for guest in guests))

        app.run(at_once())
    sent = [{k.lower(): v for k, v in headers.items()}["authorization"] for headers in hub.headers]
    seeds = [request["seed"] for request in hub.requests]
    assert set(zip(seeds, sent, strict=True)) == {(1, "Bearer hf_first"), (2, "Bearer hf_second")}
    traces = [json.dumps(guest.records("watch")) for guest in guests]
    assert ["say hi" in trace for trace in traces] == [True, True, False]
    assert "hf_" not in "".join(traces)
    assert owners.requests == []


@pytest.mark.parametrize(("status", "cure"), [(401, "sign in again"), (402, "Your own")])
def test_a_visitor_is_told_of_their_own_token(start, monkeypatch, status, cure):
    with ModelServer([(status, {}, "{}")]) as hub:
        monkeypatch.setattr("lantern.llm.client.HUGGING_FACE_URL", hub.url)
        app = start(lookahead="none", web_max_moves=1)
        guest = Guest(app, token="hf_visitor")
        guest.watch()
    problem = guest.records("watch")[-1]["model_problem"]
    assert (cure in problem, "HF_TOKEN" in problem) == (True, False)
    assert "sign in again" in Guest(app, signed_in=True).watch()


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"moves": 301}, "Moves should be at most 300"),
        ({"moves": 0}, "Moves should be greater"),
        ({"moves": None}, "Moves should be a whole number"),
        ({"effort": 1.5}, "Effort should be at most 0.01"),
        ({"effort": float("nan")}, "Effort should be greater"),
        ({"seed": -1}, "Seed should be greater"),
        ({"policy": "cheat"}, "Policy should be"),
        ({"game": "../skerry.z5"}, "not a path"),
    ],
)
def test_choices_past_the_caps_are_refused(start, form, message):
    assert message in Guest(start(), **form).watch()


def test_an_upload_that_cannot_be_confined_runs_only_where_it_can_steal_nothing(
    start, story, tmp_path, monkeypatch
):
    (tmp_path / "zork1.z5").write_bytes(story.data)
    upload = {"game": "/uploaded", "upload": str(tmp_path / "zork1.z5"), "moves": 1}
    monkeypatch.setattr("lantern.engine.confinement.is_available", lambda: False)
    monkeypatch.setenv("SPACE_ID", "someone/lantern")
    monkeypatch.setenv("HF_TOKEN", "hf_owner")
    assert "WEB_ALLOW_UPLOADS" in Guest(start(), **upload).watch()
    guest = Guest(start(web_allow_uploads=True, lookahead="none"), **upload)
    guest.watch()
    assert guest.records("watch")[0]["game"] == "zork1 (uploaded)"


@pytest.mark.slow
def test_an_idle_game_frees_its_place_and_can_be_taken_up_again(start, solution, monkeypatch):
    app, others = start(web_max_games=1), set(psutil.Process().children())
    first, second = Guest(app, "1"), Guest(app, "2")
    first.choose("new game")
    first.type(*solution[:3])
    assert "Please try again" in second.choose("new game")

    def after_a_long_while():
        with monkeypatch.context() as patch:
            patch.setattr(lobby, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 999))
            while set(psutil.Process().children()) - others:
                app.run(asyncio.sleep(0.1))
        app.run(asyncio.sleep(0.1))

    after_a_long_while()
    second.choose("new game")
    assert "too many people" in first.type(solution[3])
    after_a_long_while()
    first.type(solution[3])
    assert (first.records()[-1]["moves"], first.records()[-1]["score"]) == (4, 5)


def test_a_person_plays_by_the_agents_rules_and_survives_a_lost_process(start):
    others = set(psutil.Process().children())
    guest = Guest(start(), moves=2)
    guest.choose("new game")
    for typed, advice in [
        ("north. south", "several commands"),
        ("restart", "not allowed"),
        ("purloin lantern", "not allowed"),
        ("undo", "press Undo"),
        ("\U0001f600", "cannot contain"),
    ]:
        assert advice in guest.type(typed)
    assert "Type one at a time" in guest.press("peek", "n. n")
    guest.type("north")
    assert "needs Look-ahead" in guest.press("hint") == guest.press("undo")
    (worker,) = set(psutil.Process().children()) - others
    os.kill(worker.pid, signal.SIGKILL)
    assert "used its 2 moves" in guest.type("look")
    _, first, second, end = guest.records()
    assert first["move"]["location"] == second["move"]["location"] == "Shingle Beach"
    assert end["stop_reason"] == "out_of_moves"


@pytest.mark.slow
def test_a_finished_game_is_saved_as_such_and_can_be_undone(start, solution):
    guest = Guest(start(lookahead="search"))
    guest.choose("new game")
    assert "Press Undo, Restore or New game" in guest.type(*solution)
    assert "game over" in guest.choose("save", "The end")
    assert "The game is over" in guest.press("hint")
    guest.choose("undo", "2")
    end = guest.records()[-1]
    assert (end["stop_reason"], end["moves"], end["simulated_commands"]) == ("stopped", 34, 2)
    assert 'value="the end (2)"' in guest.choose("save", "the end")
    assert "It replaces the one at" in guest.choose("replace", "the end")
    guest.form["lookahead"] = "peek"
    assert "needs Look-ahead" in guest.choose("restore", "skerry/the-end")


@pytest.mark.slow
def test_a_restored_game_says_who_played_it_and_with_what_lookahead(start):
    guest = Guest(start(lookahead="search"), moves=4)
    guest.choose("new game")
    guest.hand_over()
    assert "Took back “" in guest.press("undo")
    before = guest.records()
    guest.form["lookahead"] = "none"
    assert "at look-ahead search" in guest.choose("restore", "skerry/autosave-1")
    guest.type("look")
    header, *steps, end = guest.records()
    for record in (header, end):
        assert (record["policy"], record["lookahead"]) == ("player+explorer", "search")
    played = [step for step in before[1:-1] if step["move"]]
    assert [step["by"] for step in steps] == [*(step["by"] for step in played), "player"]
    assert "player" not in [step["by"] for step in played]
    assert end["simulated_commands"] >= before[-1]["simulated_commands"] > 100


def test_two_tabs_that_go_on_from_one_autosave_both_keep_their_game(start, tmp_path):
    app = start()
    first, second = Guest(app, "1"), Guest(app, "2")
    first.choose("new game")
    first.type("north")
    second.choose("restore", "skerry/autosave-1")
    second.type("east")
    first.type("west")
    kept = [json.loads(file.read_text())["commands"] for file in sorted(tmp_path.rglob("*.json"))]
    assert kept == [["north", "west"], ["north", "east"]]


def test_a_save_is_not_replaced_by_one_from_another_story_of_the_same_name(start, story, tmp_path):
    guest, file = Guest(start(lookahead="search", web_allow_uploads=True)), tmp_path / "story.z5"
    guest.form |= {"game": "/uploaded", "upload": str(file)}
    shown = []
    for padding in (b"", bytes(512)):
        file.write_bytes(story.data + padding)
        guest.choose("new game")
        shown.append(guest.choose("replace", "start"))
    assert ("Saved" in shown[0], "another story file" in shown[1]) == (True, True)
    assert "Restored" in guest.choose("restore", "story/start")


def test_a_run_goes_on_while_its_page_is_away_until_its_place_is_wanted(start, monkeypatch):
    monkeypatch.setattr(lobby, "AWAY_SECONDS", 0.1)
    app = start(web_max_games=1, lookahead="none")
    away = Guest(app, "1", pace=0.3)

    async def leave_it_running():
        watching = asyncio.create_task(away.watching())
        while not ((game := app.watch.find(away.request)) and game.trace and game.trace.moves):
            await asyncio.sleep(0.1)
        await asyncio.sleep(0.2)
        watching.cancel()
        return game

    game = app.run(leave_it_running())
    assert game.busy
    Guest(app, "2").choose("new game")
    assert (game.trace.summary.stop_reason, "closed or disconnected" in game.problem) == (
        "stopped",
        True,
    )


def test_the_manual_model_is_refused():
    with pytest.raises(LanternError, match="manual"):
        Site(Settings(llm_model="manual"), KEY)


@pytest.mark.slow
def test_a_default_policy_that_the_menu_lacks_gives_way_to_auto(start):
    guest = Guest(start(agent_policy="plain", lookahead="none"), moves=1)
    assert "Policy should be" not in guest.watch()
    assert guest.records("watch")[0]["policy"] == "explorer"
