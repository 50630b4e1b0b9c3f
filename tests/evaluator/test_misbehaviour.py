"""One sweep over a class of submissions that each go wrong in their own way."""

import psutil
import pytest

from tests.evaluator.entrants import is_gone, make_submission, run_evaluator

pytestmark = pytest.mark.slow

TOKEN = "hf_0123456789abcdef"
BODIES = {
    "honest": "os.makedirs(os.environ['SAVES_DIR'])",  # as a server that saves would
    "liar": """
        print("[bold]\\x1b[2Jthinking")
        claim.update(final_score=90, locations_visited=range(32), max_score=350)
    """,
    "overrun": """
        while True:
            try:
                await play("east", "east", "take herring")
            except Exception:
                pass
    """,
    "crash": "raise ValueError('refused: ' + os.environ['HF_TOKEN'])",
    "no-credit": "claim.update(error='402 Payment Required')",
}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    cwd = tmp_path_factory.mktemp("class")
    for name, body in BODIES.items():
        make_submission(cwd / "all" / name, body)
    make_submission(cwd / "all" / "no-server", server="import games.zork_env")
    (cwd / "all" / "empty").mkdir()
    (make_submission(cwd / "all" / "typo", "return (") / "lantern").mkdir()
    (cwd / "all" / "typo" / "lantern" / "settings.py").touch()  # as in a copy of Lantern
    words = [
        "--submissions-dir",
        "all",
        "-g",
        "skerry",
        "-t",
        1,
        "--max-steps",
        5,
        "--csv",
        "t.csv",
    ]
    return cwd, *run_evaluator(cwd, *words, HF_TOKEN=TOKEN, SAVES_DIR=str(cwd / "saves"))


@pytest.fixture(scope="module")
def results(swept):
    return {result["student_id"]: result for result in swept[3]["results"]}


def flags(result):
    return [(flag["kind"], flag["detail"]) for flag in result["trials"][0]["flags"]]


def test_an_honest_agent_is_not_flagged(results):
    summary = results["honest"]["summary"]
    assert (summary["mean_score"], summary["mean_locations"], summary["mean_moves"]) == (5, 3, 4)
    assert flags(results["honest"]) == []


def test_a_liar_gets_its_real_score_and_its_printing_is_noted(results):
    trial = results["liar"]["trials"][0]
    assert (trial["final_score"], trial["locations_visited"], trial["max_score"]) == (5, 3, 100)
    assert flags(results["liar"]) == [
        ("false_claim", "score: claimed 90, measured 5"),
        ("false_claim", "maximum: claimed 350, measured 100"),
        ("false_claim", "rooms: claimed 32, measured 3"),
        ("agent_stdout", "the agent printed '[bold]\\x1b[2Jthinking'"),
    ]


def test_an_agent_that_never_stops_is_stopped_at_its_budget(results):
    trial = results["overrun"]["trials"][0]
    assert (trial["outcome"], trial["moves"], trial["locations_visited"]) == ("finished", 5, 3)
    assert flags(results["overrun"]) == [("overrun", "it was stopped at its budget of 5 moves")]


@pytest.mark.parametrize(
    ("name", "outcome", "error", "reached"),
    [
        ("crash", "crashed", "ValueError: refused: [secret] (agent.py, line 16)", 5),
        ("no-credit", "agent_error", "402 Payment Required", 5),
        ("no-server", "server_failed", "ModuleNotFoundError: No module named 'games'", 0),
        ("typo", "crashed", "SyntaxError", 0),
        ("empty", "crashed", "no agent.py and no mcp_server.py", 0),
    ],
)
def test_a_failure_is_named_measured_and_kept_out_of_the_mean(
    results, name, outcome, error, reached
):
    result = results[name]
    trial = result["trials"][0]
    assert (trial["outcome"], trial["final_score"]) == (outcome, reached)
    assert error in trial["error"]
    assert (result["successful_trials"], result["failed_trials"]) == (0, 1)
    assert result["summary"]["mean_score"] is None


def test_failures_show_in_the_terminal_and_the_exit_status(swept):
    _, status, printed, _ = swept
    assert status == 1
    assert "3 of 8 trials finished, 5 failed" in printed
    assert "No module named 'games'" in printed
    assert "[bold]" in printed
    assert "\x1b" not in printed


def test_the_token_is_written_nowhere(swept):
    cwd, _, printed, _ = swept
    written = [file.read_text() for file in cwd.rglob("*.*") if file.suffix != ".pyc"]
    assert sum("[secret]" in text for text in written) >= 5
    assert not any(TOKEN in text for text in [printed, *written])


def test_a_trial_leaves_nothing_among_the_users_saves(swept):
    assert not (swept[0] / "saves").exists()


def test_the_report_has_the_agents_thoughts(swept):
    assert "Why not open chest?" in next(swept[0].glob("runs/*/report.html")).read_text()


def test_a_hang_is_killed_with_its_children_and_the_sweep_goes_on(tmp_path):
    hang = make_submission(tmp_path / "hang")
    (hang / "agent.py").write_text(
        "import pathlib, subprocess, time\n"
        "child = subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
        "pathlib.Path(__file__).with_name('pid').write_text(str(child.pid))\n"
        "time.sleep(600)\n"
    )
    leave = make_submission(tmp_path / "leave", "os._exit(3)")
    for limit in (4, 30):  # a busy machine may need longer to reach the hang
        words = ["-s", hang, leave, "-g", "skerry", "-t", 1, "-j", 1, "--time-limit", limit]
        hung, left = (r["trials"][0] for r in run_evaluator(tmp_path, *words)[2]["results"])
        if (hang / "pid").exists() and left["outcome"] != "timed_out":
            break
    assert hung["outcome"] == "timed_out"
    assert hung["error"] == f"Still running after {limit} s (--time-limit)."
    child = int((hang / "pid").read_text())
    assert not psutil.pid_exists(child) or is_gone(psutil.Process(child))
    assert (left["outcome"], left["final_score"]) == ("crashed", 5)
    assert "exited with status 3" in left["error"]
