"""Stored formats open for ever, and after an editor has been at them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.benchmarks.ablation import ATTEMPTS
from evaluation.benchmarks.score_records import SCORES
from evaluation.evaluate import main
from evaluation.running.stored import TRIALS
from lantern.agent.trace import read_trace
from lantern.errors import LanternError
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


def test_a_run_and_scores_of_release_0_2_open_whole_and_the_run_finds_its_trace(tmp_path):
    run = SAMPLE.with_name("run-0.2.0")
    for kind, path in ((TRIALS, run / "trials.jsonl"), (SCORES, run.parent / "scores-0.2.0.jsonl")):
        assert is_whole(kind.read(path), path.read_text().splitlines()[1:])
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


def test_version_1_of_the_scores_opens():
    (score,) = SCORES.read(SAMPLE.with_name("scores-v1.jsonl"))
    assert (score.game, score.policy, score.moves, score.max_score) == (
        "skerry",
        "explorer",
        3,
        100,
    )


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


@pytest.mark.parametrize("kind", [TRIALS, SCORES, ATTEMPTS], ids=lambda kind: kind.name)
def test_version_1_opens_whole_and_reads_as_run_with_the_code(kind, tmp_path):
    path = SAMPLE.with_name(f"{kind.name.removeprefix('lantern-')}-v1.jsonl")
    records = kind.read(path)
    assert "read_code" not in path.read_text()
    assert is_whole(records, path.read_text().splitlines()[1:])
    assert all((each.setup.entrant if kind is TRIALS else each).read_code for each in records)
    kind.write(copy := tmp_path / "copy.jsonl", records)
    assert copy.read_text().count('"read_code":true') == len(records)
    assert kind.read(copy) == records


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
