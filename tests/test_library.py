"""Stories are found in the documented order, and downloads are checked."""

import http.server
import socket
import threading

import pytest

from lantern import LanternError, Settings
from lantern.cli import main
from lantern.engine.library import (
    COURSE_FOLDER,
    TITLES,
    Download,
    downloads,
    fetch,
    find_story,
    find_story_by_name,
    list_stories,
)


@pytest.fixture
def shelve(story):
    """Write a copy of the bundled story, marked in its padding so that copies can be told apart."""

    def write(path, mark=b""):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(story.data + mark)
        return path

    return write


@pytest.fixture
def mirror():
    """A loopback server. Its `replies` map a file name to a status and a body."""

    class MirrorHandler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = server.replies.get(self.path[1:], (404, b""))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.replies, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_no_name_means_the_bundled_story(story):
    assert find_story("", Settings()) == find_story("SKERRY", Settings()) == story


def test_places_are_searched_in_order(shelve, tmp_path, monkeypatch):
    settings = Settings(games_dir=tmp_path / "mine", games_cache=tmp_path / "cache")
    here = tmp_path / "course" / "submission"
    places = [
        here / "quest.z5",
        tmp_path / "mine" / "quest.z5",
        here / COURSE_FOLDER / "quest.z5",
        here.parent / COURSE_FOLDER / "quest.z5",
        tmp_path / "cache" / "quest.z5",
    ]
    for number, place in enumerate(places):
        shelve(place, bytes([number]))
    monkeypatch.chdir(here)
    for number, place in enumerate(places):
        assert find_story("quest.z5", settings).data[-1] == number
        place.unlink()


def test_the_bundled_story_comes_after_games_dir_and_before_the_cache(shelve, story, tmp_path):
    shelve(tmp_path / "skerry.z5", b"other")
    assert find_story("skerry", Settings(games_dir=tmp_path)) != story
    assert find_story("skerry", Settings(games_cache=tmp_path)) == story


@pytest.mark.parametrize("name", ["lostpig", "LOSTPIG", "Lost Pig", "lostpig.z8", " lost-pig "])
def test_a_name_may_be_typed_any_way(shelve, tmp_path, name):
    shelve(tmp_path / "LostPig.Z8")
    assert find_story(name, Settings(games_dir=tmp_path)).name == "lostpig"


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Zork I", "zork1"),
        ("zork two", "zork2"),
        ("Zork III: The Dungeon Master", "zork3"),
        ("hitchhikers guide to the galaxy", "hhgg"),
        ("Colossal Cave", "advent"),
        ("9:05", "905"),
        ("The Quest IV", "quest4"),
        ("The Light at Grumble Skerry", "skerry"),
    ],
)
def test_a_story_opens_by_its_title(shelve, tmp_path, title, name):
    for file in ("zork1", "zork2", "zork3", "hhgg", "advent", "905", "quest4"):
        shelve(tmp_path / f"{file}.z5")
    assert find_story_by_name(title, Settings(games_dir=tmp_path)).name == name


def test_every_story_that_can_be_fetched_has_a_title():
    assert TITLES.keys() == {*downloads(), "skerry"}


def test_an_exact_name_beats_a_similar_one(shelve, tmp_path):
    shelve(tmp_path / "quest.z3", b"3")
    shelve(tmp_path / "quest.z5", b"5")
    assert find_story("quest.z5", Settings(games_dir=tmp_path)).data.endswith(b"5")


@pytest.mark.parametrize("file", ["My Games/Château d'If.Z5", "v1.2/quest", "a;b/[x] $y.dat"])
def test_odd_paths_work_as_paths_and_as_names(shelve, story, tmp_path, monkeypatch, file):
    path = shelve(tmp_path / file)
    monkeypatch.setenv("HOME", str(tmp_path))
    settings = Settings(games_dir=path.parent)
    for game in (str(path), f"~/{file}", path.stem.upper()):
        assert find_story(game, settings).data == story.data


def test_only_stories_are_listed(shelve, tmp_path):
    for name in ("zebra.z5", "Aardvark.zblorb", "bare", "._zebra.z5"):
        shelve(tmp_path / name)
    (tmp_path / "README").write_text("Stories")
    (tmp_path / "notes.txt").write_text("Notes")
    (tmp_path / "folder.z5").mkdir()
    settings = Settings(games_dir=tmp_path)
    others = list_stories(Settings())[1:]  # a developer may have the course's folder
    names = [name for name in list_stories(settings) if name not in others]
    assert names == ["skerry", "aardvark", "bare", "zebra"]


@pytest.mark.parametrize(
    ("game", "advice"),
    [
        ("skery", "Did you mean 'skerry'"),
        ("lostpug", "Did you mean 'lostpig'"),
        ("Zork", "Did you mean 'zork1'"),
        ("qqqq", "lantern games"),
        ("\x1b[2J\0\n", "lantern games"),
        ("no/such/file.z5", "There is no file"),
        ("x" * 100_000, "name"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_wrong_name_gets_one_short_line(game, advice):
    with pytest.raises(LanternError, match=advice) as refusal:
        find_story(game, Settings())
    assert str(refusal.value).isprintable()
    assert len(str(refusal.value)) < 200


def test_a_missing_games_dir_is_named(tmp_path):
    with pytest.raises(LanternError, match=r"GAMES_DIR, .*gone.*, is not a folder"):
        find_story("quest", Settings(games_dir=tmp_path / "gone"))


def test_lookup_by_name_opens_no_path(shelve, tmp_path, monkeypatch):
    path = shelve(tmp_path / "private.z5")
    (tmp_path / "games").mkdir()
    monkeypatch.chdir(tmp_path)
    for name in (str(path), "private.z5", "../private.z5", "..", "~"):
        with pytest.raises(LanternError):
            find_story_by_name(name, Settings(games_dir=tmp_path / "games"))


def test_a_download_is_kept_and_found_again(mirror, story, tmp_path):
    settings = Settings(games_url=mirror.url, games_cache=tmp_path / "cache")
    mirror.replies["quest.z5"] = (200, story.data)
    assert fetch(Download("quest", "quest.z5", story.md5), settings).data == story.data
    assert [file.name for file in settings.games_cache.iterdir()] == ["quest.z5"]
    mirror.replies.clear()
    assert find_story("quest", settings).data == story.data


def test_one_of_jerichos_games_is_downloaded_by_name(mirror, games_dir, tmp_path, monkeypatch):
    monkeypatch.setattr("lantern.engine.library.COURSE_FOLDER", "not-here")
    real = (games_dir / "zork1.z5").read_bytes()
    mirror.replies["zork1.z5"] = (200, real)
    assert find_story("Zork1", Settings(games_url=mirror.url, games_cache=tmp_path)).data == real


@pytest.mark.parametrize(
    ("reply", "cause"),
    [((404, b""), "HTTP 404"), ((200, b"<html>"), "corrupt"), ((200, b""), "corrupt")],
)
def test_a_bad_download_is_not_kept(mirror, story, tmp_path, reply, cause):
    mirror.replies["quest.z5"] = reply
    settings = Settings(games_url=mirror.url, games_cache=tmp_path)
    with pytest.raises(LanternError, match=cause):
        fetch(Download("quest", "quest.z5", story.md5), settings)
    assert not list(tmp_path.iterdir())


def test_offline_it_says_which_file_to_put_where(story, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for url in ("off", f"http://127.0.0.1:{unheard.getsockname()[1]}"):
            settings = Settings(games_url=url, games_cache=tmp_path)
            with pytest.raises(LanternError, match=rf"^quest\.z5 .* Put it in {tmp_path}, "):
                fetch(Download("quest", "quest.z5", story.md5), settings)


def test_the_games_command_lists_what_is_here_and_what_can_be_fetched(
    shelve, mirror, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("lantern.engine.library.COURSE_FOLDER", "not-here")
    monkeypatch.setenv("GAMES_URL", mirror.url)
    shelve(tmp_path / "zork1.z5")
    assert main(["games", "--games-dir", str(tmp_path)]) == 0
    here, elsewhere = capsys.readouterr().out.split("Fetched")
    assert here == f"In {tmp_path}:\n  zork1\nBundled:\n  skerry\n"
    assert "zork2" in elsewhere
    assert "zork1" not in elsewhere

    assert main(["games", "skerry", "zork2"]) == 1
    said = capsys.readouterr()
    assert said.out.startswith("skerry is ready")
    assert "zork2.z5 is not on this machine, and its download failed (HTTP 404)" in said.err
