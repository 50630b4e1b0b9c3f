"""A sweep gives the same results however it is run, stopped and resumed."""

import os
import signal

import psutil
import pytest

from evaluation.evaluate import main
from lantern import LanternError, Settings
from lantern.evaluator import plan, storage
from lantern.evaluator.storage import TRIALS, read_trials, sole_use_of
from lantern.evaluator.submissions import Submission, from_folder
from lantern.evaluator.sweep import sweep
from lantern.settings import COURSE_MODEL, PROJECT_DIR
from tests.evaluator.entrants import (
    CHEAP,
    is_gone,
    made_up_trial,
    make_submission,
    run_evaluator,
    start_evaluator,
    wait_until,
)

HANG = "open(__file__ + '.ready', 'w').close(); time.sleep(600)"


def results_in(cwd):
    (folder,) = cwd.glob("runs/[!.]*")
    return [trial.model_dump(exclude={"cost"}) for trial in read_trials(folder)]


def folder_for(jobs, **options):
    return storage.folder_for([job.setup for job in jobs], **options)


def jobs_for(folder, story, settings=None, max_steps=100, **asked):
    entered = plan.enter(from_folder(folder), settings or Settings(), plan.Variants(**asked))
    return plan.plan(entered, [story], [1], Settings(), max_steps=max_steps)


@pytest.fixture(scope="module")
def command(games_dir):
    """Zork I, for its dice."""
    return ["-s", CHEAP, "-g", "zork1", "--games-dir", games_dir, "-t", 3, "--max-steps", 30]


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory, command):
    cwd = tmp_path_factory.mktemp("whole")
    assert run_evaluator(cwd, *command, "-j", 3)[0] == 0
    results = results_in(cwd)
    assert len({str(trial["measured"]["transcript"]) for trial in results}) == 3
    return results


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster:
        yield cluster


@pytest.mark.slow
def test_a_killed_sweep_resumes_to_the_same_results_on_one_worker(tmp_path, command, uninterrupted):
    def finished():
        return [t for file in tmp_path.glob("runs/*/trials.jsonl") for t in read_trials(file)]

    evaluator = start_evaluator(tmp_path, *command, "-j", 1)
    wait_until(finished)
    family = evaluator.children(recursive=True)
    evaluator.kill()
    evaluator.communicate()
    wait_until(lambda: all(map(is_gone, family)))
    before = finished()
    with next(tmp_path.glob("runs/*/trials.jsonl")).open("a") as file:
        file.write('{"setup":{"entrant":{"na')

    status, printed, _ = run_evaluator(tmp_path, *command, "-j", 1)
    assert status == 0
    assert f"Resuming: {len(before)} of 3" in printed
    assert printed.count(", zork1, seed ") == 3 - len(before)
    assert results_in(tmp_path) == uninterrupted


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_results(tmp_path, command, uninterrupted, cluster):
    assert run_evaluator(tmp_path, *command, "--dask", cluster.scheduler_address)[0] == 0
    assert results_in(tmp_path) == uninterrupted


@pytest.mark.parametrize("where", ["here", "dask"])
@pytest.mark.slow
def test_ctrl_c_leaves_no_process(tmp_path, where, request):
    words = ["-s", make_submission(tmp_path / "slow", HANG), "-g", "skerry", "-t", 1]
    if where == "dask":
        words += ["--dask", request.getfixturevalue("cluster").scheduler_address]
    others = set(psutil.Process().children(recursive=True))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # lest it be ignored
    evaluator = start_evaluator(tmp_path, *words)
    signal.signal(signal.SIGINT, previous)
    wait_until(lambda: (tmp_path / "slow" / "agent.py.ready").exists() or is_gone(evaluator))
    family = set(psutil.Process().children(recursive=True)) - others
    assert len(family) >= 4  # the evaluator, the agent, the tap and the server
    evaluator.send_signal(signal.SIGINT)
    assert "Run the same command again to resume" in evaluator.communicate()[0]
    assert evaluator.returncode == 130
    wait_until(lambda: all(map(is_gone, family)))
    assert results_in(tmp_path) == []


def test_a_change_of_code_or_settings_is_another_sweep(tmp_path, story):
    folder = make_submission(tmp_path / "s", "open('prompt.txt')")
    first = folder_for(jobs_for(folder, story))
    (folder / "README.md").write_text("Words do not play.")
    (folder / ".env").write_text("HF_TOKEN=another")
    assert folder_for(jobs_for(folder, story)) == first
    found = [
        folder_for(jobs_for(folder, story, max_steps=50)),
        folder_for(jobs_for(folder, story, lookahead=["peek"])),
        folder_for(jobs_for(folder, story, Settings(search_effort=2))),
    ]
    (folder / "prompt.txt").write_text("Be bold.")
    assert len({first, *found, folder_for(jobs_for(folder, story))}) == 5


@pytest.mark.slow
def test_a_failure_stands_until_it_is_retried_and_a_whole_sweep_is_not_reused(
    tmp_path, story, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    logging = "open(os.path.dirname(__file__) + '/memory.txt', 'w').write('Go north.')"
    jobs = jobs_for(make_submission(tmp_path / "s", logging), story)
    folder = folder_for(jobs)
    TRIALS.write(folder / "trials.jsonl", [made_up_trial(setup=jobs[0].setup, outcome="crashed")])
    assert folder_for(jobs) != folder == folder_for(jobs, retry_failed=True)
    (old_trace := storage.trace_path(folder, jobs[0].setup)).parent.mkdir()
    (old_log := old_trace.with_suffix(".log")).write_text("The first attempt crashed.")
    old_trace.write_text("The first attempt's trace.")
    assert sweep(jobs, folder, Settings())[0].outcome == "crashed"
    assert old_log.exists()
    assert sweep(jobs, folder, Settings(), retry_failed=True) == read_trials(folder)
    assert not any(f.exists() and "first attempt" in f.read_text() for f in (old_log, old_trace))
    assert "A file of s changed" in capsys.readouterr().err
    assert [trial.outcome for trial in read_trials(folder)] == ["finished"]


@pytest.mark.slow
def test_no_trial_is_kept_of_code_that_was_edited_meanwhile(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    make_submission(tmp_path / "s", "open(__file__, 'a').write('EDITED = True')")
    assert main(["-s", "s", "-g", "skerry", "-t", "2", "-j", "1"]) == 2
    assert "The playing code of s was edited, so the sweep has stopped" in capsys.readouterr().err
    assert results_in(tmp_path) == []


def test_two_sweeps_cannot_share_a_folder(tmp_path):
    with sole_use_of(tmp_path), pytest.raises(LanternError, match="Another sweep"):
        sweep([], tmp_path, Settings())


def test_a_story_is_staged_under_a_name_that_any_server_can_open(story):
    assert jobs_for(CHEAP, story)[0].story_file == "skerry.z5"


def test_seeds_are_the_courses():
    assert plan.trial_seeds(42, 3) == [2746317213, 1181241943, 958682846]


def test_only_combinations_that_can_be_played_are_entered():
    lantern = from_folder(PROJECT_DIR)
    entered = plan.enter(
        lantern, Settings(), plan.Variants(["random"], ["none", "peek", "search"], [1, 4])
    )
    found = [(entry.entrant.lookahead, entry.entrant.effort) for entry in entered]
    assert found == [("peek", None), ("search", 1), ("search", 4)]


@pytest.mark.parametrize(("token", "model"), [(None, None), ("hf_x", COURSE_MODEL)])
def test_the_reference(token, model):
    entrant = plan.reference(Settings(hf_token=token)).entrant
    assert (entrant.policy, entrant.model, entrant.lookahead) == ("auto", model, "peek")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--protocol", "tales"], "--model-alone or --protocol tales needs a model"),
        (["--protocol", "tales", "--lookahead", "peek"], "Leave out --lookahead"),
        (["--protocol", "tales", "-s", CHEAP], "needs a copy of Lantern"),
        (["-s", "nowhere"], "neither a folder nor a git revision"),
        (["-s", "."], "has no agent.py and no mcp_server.py"),
        (["-s", PROJECT_DIR, "--model-alone"], "needs a model"),
        (["-s", PROJECT_DIR, "--model", "a@ftp://127.0.0.1"], "starts with http://"),
        (["--submissions-dir", "."], "For one submission, use -s"),
        (["-s", CHEAP, "-g", "skery"], "Did you mean 'skerry'?"),
        (["-s", CHEAP, "-o", "."], "Cannot write"),
        (["-s", CHEAP, "--csv", os.devnull + "/t.csv"], "Cannot write"),
        (["-s", PROJECT_DIR, "--policy", "react"], "needs a model"),
        (["-s", PROJECT_DIR, "--policy", "bayes", "--lookahead", "none"], "needs valid_actions"),
        (["--policy", "best"], "There is no policy 'best'"),
        (["--show", "nowhere"], "Cannot read nowhere"),
    ],
)
def test_bad_input_gets_one_line_before_any_trial(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(list(map(str, words))) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "words", ["-t 0", "--max-steps x", "--effort nan", "--lookahead far", "-j -1"]
)
def test_a_bad_flag_is_named(words, capsys):
    with pytest.raises(SystemExit):
        main(["-s", ".", *words.split()])
    assert repr(words.split()[1]) in capsys.readouterr().err


def test_a_submissions_hash_follows_its_settings_but_not_its_secrets(tmp_path):
    submission = Submission("mine", tmp_path)

    def hash_with(dotenv):
        (tmp_path / ".env").write_text(dotenv)
        return submission.fingerprint()

    assert hash_with("LLM_MAX_TOKENS=300") != hash_with("LLM_MAX_TOKENS=50")
    assert hash_with("export hf_token = one") == hash_with("LLM_API_KEY=two")
