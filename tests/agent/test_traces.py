"""Traces as they come back: edited, re-encoded, cut short, too new or too big."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lantern import LanternError, read_trace
from lantern.agent.trace import MAX_TRACE_BYTES, TraceWriter

SAMPLE = Path(__file__).parent.parent / "data" / "trace-v1.jsonl"
TEXT = SAMPLE.read_text()
LINES = TEXT.splitlines()
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "run.jsonl"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trace(path)

    return read


def test_the_sample_of_format_1_opens():
    trace = read_trace(SAMPLE)
    assert (trace.header.format, trace.header.game, trace.header.policy) == (1, "skerry", "react")
    assert [move.action for move in trace.moves] == ["north", "west", "open chest", "take lantern"]
    assert (trace.summary.score, trace.summary.stop_reason) == (5, "out_of_moves")
    assert trace.steps[0].model_calls[0].reply.prompt_tokens == 100
    assert len(trace.room_map(1).places) == 2


def test_a_study_traced_by_release_0_2_opens_whole():
    path = SAMPLE.with_name("trace-v1-study.jsonl")
    trace = read_trace(path)
    assert [step.tool for step in trace.steps if step.phase == "study"] == ["experiment"] * 2
    assert (len(trace.moves), trace.summary.score, trace.summary.model_alone) == (5, 25, False)
    events = [trace.header, *trace.steps, trace.summary]
    for event, line in zip(events, path.read_text().splitlines(), strict=True):
        assert event.model_dump(mode="json", exclude_unset=True) == json.loads(line)


EDITS = {
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 unmarked": TEXT.encode("utf-16-le"),
    "blank lines and indents": "\n" + TEXT.replace("\n", " \n\n\t"),
    "no last newline": TEXT.rstrip(),
    "pretty": "\n".join(json.dumps(json.loads(line), indent=2, sort_keys=True) for line in LINES),
    "an added key": TEXT.replace('{"type"', '{"comment":"mine","type"'),
}


@pytest.mark.parametrize("content", EDITS.values(), ids=EDITS)
def test_an_editor_changes_nothing(read, content):
    assert read(content) == read_trace(SAMPLE)


@QUICK
@given(st.integers(len(LINES[0]), len(TEXT) - 2))
def test_a_trace_cut_anywhere_keeps_its_whole_steps(read, cut):
    trace = read(TEXT[:cut])
    whole = sum(line in LINES for line in TEXT[:cut].splitlines()) - 1
    assert (trace.steps, trace.summary) == (read_trace(SAMPLE).steps[:whole], None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a Lantern trace"),
        ("<html>\n</html>\n", "not a Lantern trace"),
        (b"\x00\xff\xfe" * 33, "not a Lantern trace"),
        ("[" * 100_000, "not a Lantern trace"),
        ("\n".join(LINES[1:]), "no header"),
        (TEXT.replace('"format":1', '"format":2'), "format 2.*Upgrade"),
        (TEXT.replace('"format":1', '"format":"2"'), "format 2.*Upgrade"),
        (TEXT.replace(LINES[2], LINES[2][:50]), "line 3 is not"),
        (TEXT.replace('"by":"model"', '"by":7'), "line 2: 'by'"),
        (TEXT.rstrip()[:-1] + ",}\n", f"line {len(LINES)} is not"),
        (TEXT + TEXT, "second run"),
    ],
    ids=range(11),
)
def test_what_is_not_a_trace_is_refused_with_the_cause(read, content, message):
    with pytest.raises(LanternError, match=message):
        read(content)


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    path = tmp_path / "run.jsonl"
    with pytest.raises(LanternError, match="Cannot read"):
        read_trace(path)
    with path.open("wb") as file:
        file.truncate(MAX_TRACE_BYTES + 1)
    with pytest.raises(LanternError, match="limit of 64 MiB"):
        read_trace(path)


@QUICK
@given(st.integers(0, len(TEXT)), st.integers(0, 40), st.binary(max_size=6))
def test_damage_anywhere_gives_a_trace_or_one_clear_line(read, start, length, junk):
    try:
        read(TEXT[:start].encode() + junk + TEXT[start + length :].encode()).room_map()
    except LanternError as error:
        assert "run.jsonl" in str(error) and "\n" not in str(error)


@QUICK
@given(st.text(st.characters() | st.sampled_from("\n\r\u2028\x85\x1a\ufeff")))
def test_any_text_survives_writing_and_reading(tmp_path_factory, text):
    sample = read_trace(SAMPLE)
    step = sample.steps[0].model_copy(update={"thought": text, "details": {text: [text]}})
    writer = TraceWriter(tmp_path_factory.getbasetemp() / "any-text.jsonl")
    for event in (sample.header, step):
        writer.write(event)
    assert read_trace(writer.path).steps == (step,)
