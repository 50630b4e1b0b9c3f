"""Stored formats open for ever, and after an editor has been at them."""

import csv
import io
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.evaluate import main
from lantern import LanternError, read_trace
from lantern.evaluator.storage import TRIALS
from lantern.llm.model import ModelReply
from lantern.settings import PROJECT_DIR

SAMPLE = PROJECT_DIR / "tests" / "data" / "trials-v1.jsonl"
EDITS = {
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "  \n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "formatted": lambda text: "\n".join(
        json.dumps(json.loads(line), indent=2, sort_keys=True) for line in text.splitlines()
    ).encode(),
}


def test_version_1_of_the_trials_is_reported_again(tmp_path, capsys):
    assert main(["--show", str(SAMPLE), "-o", str(tmp_path / "o.json")]) == 0
    result = json.loads((tmp_path / "o.json").read_text())
    assert (result["game"], result["num_trials"], result["summary"]["mean_moves"]) == (
        "skerry",
        2,
        3,
    )
    assert "2 of 2 trials finished" in capsys.readouterr().out


def test_a_run_of_release_0_2_opens_whole_and_finds_its_trace(tmp_path):
    run = SAMPLE.with_name("run-0.2.0")
    path = run / "trials.jsonl"
    assert is_whole(TRIALS.read(path), path.read_text().splitlines()[1:])
    assert main(["--show", str(run), "--export", str(tmp_path), "--prompts"]) == 0
    report = (tmp_path / "report.md").read_text()
    assert "| out of moves | 2746317213 | 5 | 3 | 4 | 4 | [trace](" in report
    assert "| 4 | 440 |" in report
    assert "System prompt:" in next(tmp_path.glob("transcripts/*.txt")).read_text()


def test_sweeps_with_different_budgets_are_not_pooled(tmp_path, capsys):
    (file := tmp_path / "t.jsonl").write_text(
        SAMPLE.read_text().replace('"max_steps":3', '"max_steps":9', 1)
    )
    assert main(["--show", str(file)]) == 2
    assert "different limits" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["scores-v1", "scores-0.2.0", "ablation-v1"])
def test_scores_and_ablations_of_earlier_releases_are_shown_whole(name, capsys):
    path = SAMPLE.with_name(f"{name}.jsonl")
    assert main(["--show", str(path)]) == 0
    rows = csv.DictReader(io.StringIO(capsys.readouterr().out))
    for row, line in zip(rows, path.read_text().splitlines()[1:], strict=True):
        stored = {"read_code": True} | json.loads(line)
        assert {key: row[key] for key in stored} == {
            key: "" if value is None else str(value) for key, value in stored.items()
        }
    assert main(["--show", str(path), "-o", "scores.json"]) == 2
    assert "only be printed as CSV" in capsys.readouterr().err


def test_a_run_of_the_first_release_finds_its_prompts_or_says_that_it_cannot(tmp_path, capsys):
    run = shutil.copytree(SAMPLE.with_name("run-0.1.0"), tmp_path / "run")
    words = ["--show", str(run), "--prompts", "--export", str(tmp_path / "paper")]
    assert main(words) == 0
    (transcript,) = (tmp_path / "paper" / "transcripts").iterdir()
    for file in (transcript, tmp_path / "paper" / "report.html"):
        assert "System prompt" in file.read_text()
    assert "no trace" not in capsys.readouterr().err
    shutil.rmtree(run / "traces")
    assert main(words) == 0
    assert "no trace was found for 1 trial" in capsys.readouterr().err


def holds(kept, stored):
    """Whether every value that was stored is still there."""
    if isinstance(stored, dict):
        return all(key in kept and holds(kept[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(kept) == len(stored) and all(map(holds, kept, stored))
    return kept == stored


def is_whole(records, lines):
    kept = [record.model_dump(mode="json") for record in records]
    return bool(kept) and holds(kept, [json.loads(line) for line in lines])


def test_version_1_of_the_trials_opens_whole_and_reads_as_run_with_the_code(tmp_path):
    records = TRIALS.read(SAMPLE)
    assert "read_code" not in SAMPLE.read_text()
    assert is_whole(records, SAMPLE.read_text().splitlines()[1:])
    assert all(trial.setup.entrant.read_code for trial in records)
    TRIALS.write(copy := tmp_path / "copy.jsonl", records)
    assert TRIALS.read(copy) == records


def test_version_1_of_a_trace_and_of_a_cached_reply_open_whole():
    trace = read_trace(path := SAMPLE.with_name("trace-v1.jsonl"))
    assert is_whole([trace.header, *trace.steps, trace.summary], path.read_text().splitlines())
    assert trace.header.read_code
    cached = [path.read_text() for path in SAMPLE.with_name("reply-cache").glob("v1/*.json")]
    assert is_whole([*map(ModelReply.model_validate_json, cached)], cached)


@pytest.mark.parametrize("edit", EDITS)
def test_an_editor_changes_nothing(edit, tmp_path):
    (file := tmp_path / "t.jsonl").write_bytes(EDITS[edit](SAMPLE.read_text()))
    assert TRIALS.read(file) == TRIALS.read(SAMPLE)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.floats(0.02, 1))
def test_a_file_cut_anywhere_gives_its_whole_records(tmp_path_factory, share):
    text = SAMPLE.read_text()
    kept = text[: int(share * len(text))]
    (file := tmp_path_factory.getbasetemp() / "cut.jsonl").write_text(kept)
    assert TRIALS.read(file) == TRIALS.read(SAMPLE)[: text[: len(kept) + 1].count("\n") - 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "format version 2.*Update Lantern"),
        ('"version": 1', '"version": "1"', "its first line should be"),
        ("lantern-trials", "lantern-scores", "not a lantern-trials file"),
        ('"outcome":"finished"', '"outcome":"fine"', "line 2: outcome"),
        ('"lookahead"', '"look_ahead"', "line 2: setup.entrant.look_ahead"),
        ('"outcome":', '"outcome"', "line 2: this is not a JSON record"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_with_the_cause(old, new, message, tmp_path):
    (file := tmp_path / "t.jsonl").write_text(SAMPLE.read_text().replace(old, new, 1))
    with pytest.raises(LanternError, match=message):
        TRIALS.read(file)
