import csv
import io
import json
import re
from importlib.util import find_spec
from xml.etree import ElementTree

import pytest

from evaluation.evaluate import main
from lantern.evaluator.export import as_csv, as_html, as_json
from lantern.evaluator.records import REFERENCE, Account, Flag
from lantern.evaluator.summary import summarise
from lantern.evaluator.tables import as_markdown
from tests.browsing import chromium_path
from tests.evaluator.entrants import made_up_trial as trial
from tests.evaluator.entrants import store

MARKUP = "<img src=x onerror=alert(1)></svg><script>alert(2)</script>"


@pytest.fixture
def awkward():
    """Markup wherever a submission or a game can put text."""
    more = {"flags": [Flag(kind="chained", detail=MARKUP)], "account": Account(thoughts=[MARKUP])}
    trials = [
        trial(name, game, score=5, **more) for name in (MARKUP, "b") for game in (MARKUP, "g")
    ]
    return summarise([*trials, trial("b", seed=2, outcome="crashed", error=MARKUP)])


def test_the_reference_leaves_the_courses_object_at_the_top():
    result = json.loads(as_json(summarise([trial(REFERENCE, score=9), trial("me", score=4)])))
    assert (result["student_id"], result["summary"]["mean_score"]) == ("me", 4)
    assert result["reference"]["summary"]["mean_score"] == 9
    assert result["comparisons"][0]["mean_difference"] == -5


def test_an_unreadable_score_is_unknown_and_not_zero():
    summary = summarise([trial(score=None, maximum=None, rooms=4)])
    result = json.loads(as_json(summary))
    assert (result["summary"]["mean_score"], result["summary"]["mean_locations"]) == (None, 4)
    assert "score -, 4 rooms" in as_html(summary)


def test_csv_text_is_no_formula_and_numbers_stay_numbers():
    summary = summarise([trial("=1+1", score=-5, outcome="crashed", error="@SUM(A1)\n\x1b")])
    (row,) = csv.DictReader(io.StringIO(as_csv(summary)))
    assert (row["student_id"], row["error"], row["final_score"]) == ("'=1+1", "'@SUM(A1)  ", "-5")


def test_the_report_escapes_text(awkward):
    page = as_html(awkward)
    assert "<img" not in page
    assert "<script" not in page
    assert "&lt;img src=x" in page
    assert not re.search(r"(?<!\\)<", as_markdown(awkward))


def test_markdown_shows_a_name_as_it_is():
    assert r"\_a_b\_ \~\~c\~\~ \&amp;" in as_markdown(summarise([trial("_a_b_ ~~c~~ &amp;")]))


def test_an_export_replaces_only_its_own_unedited_files(tmp_path, capsys):
    (paper := tmp_path / "paper").mkdir()
    (paper / "a").mkdir()
    (paper / "report.md").write_text("My own words.")
    for score in (3, 7):
        assert (
            main(["--show", store(tmp_path / "run", [trial(score=score)]), "--export", "paper"])
            == 0
        )
    assert (paper / "report.md").read_text() == "My own words."
    assert "| 7.0 |" in (paper / "report-2.md").read_text()
    assert {file.name for file in paper.glob("*.*")} == {
        *("report.md", "report-2.md", "report.html", "moves.csv")
    }
    assert "left your own paper/report.md alone" in capsys.readouterr().err


def test_pandas_reads_a_row_for_each_move(tmp_path):
    pandas = pytest.importorskip("pandas", reason="needs the web extra, which brings pandas")
    account = Account(chosen_by=["model"], thoughts=['Go, "now".\nQuickly.'])
    trials = [trial(seed=seed, score=-seed, account=account) for seed in (1, 2)]
    assert main(["--show", store(tmp_path, trials), "--moves", "moves.csv"]) == 0
    moves = pandas.read_csv("moves.csv").query("move == 1")
    assert moves[["seed", "action", "by", "score", "thought"]].values.tolist() == [
        [seed, "north", "model", -seed, 'Go, "now". Quickly.'] for seed in (1, 2)
    ]


def test_a_stored_run_is_filtered_by_game_and_written_as_its_files_ending_says(tmp_path, capsys):
    run = store(tmp_path, [trial(game=game, score=7) for game in ("zork1", "lostpig", "new")])
    files = [tmp_path / name for name in ("x.md", "x.CSV", "x.svg", "x.txt", "x")]
    words = [word for file in files for word in ("-o", str(file))]
    assert main(["--show", run, "-g", "Zork I,new", *words]) == 0
    texts = [file.read_text() for file in files]
    assert all("zork1" in text and "new" in text and "lostpig" not in text for text in texts)
    markdown, rows, chart, transcript, data = texts
    assert "| zork1 | a | 1/1 | 7.0 |" in markdown
    assert [row["final_score"] for row in csv.DictReader(io.StringIO(rows))] == ["7", "7"]
    assert ElementTree.fromstring(chart).tag.endswith("svg")
    assert "1 > north" in transcript
    assert len(json.loads(data)["results"]) == 2
    assert main(["--show", run, "-g", "zork2"]) == 2
    assert "Choose from lostpig, new, zork1" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.skipif(
    not (find_spec("playwright") and chromium_path()), reason="needs Playwright and chromium"
)
def test_the_report_opens_in_a_browser_with_no_network(awkward, tmp_path):
    from playwright.sync_api import sync_playwright

    (file := tmp_path / "report.html").write_text(as_html(awkward), encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path())
        page = browser.new_page(offline=True, viewport={"width": 400, "height": 800})
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(file.as_uri())
        assert page.locator(".chart svg").count() == 3  # the comparison, and two games' curves
        assert not page.locator(".thought").nth(1).is_visible()
        page.locator("summary").first.click()
        assert page.locator(".thought").nth(1).inner_text() == MARKUP
        assert page.locator(".map svg").first.is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        assert (requests, complaints) == ([file.as_uri()], [])
