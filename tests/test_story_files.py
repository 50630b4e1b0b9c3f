"""A good story passes unchanged, and a bad file gets one line that names its fault."""

import os
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lantern import LanternError
from lantern.engine.library import downloads
from lantern.engine.story import MAX_FILE_BYTES, MAX_STORY_BYTES, parse_story, read_story

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def blorb(*chunks):
    body = b"".join(
        struct.pack(">4sI", kind, len(data)) + data + b"\0" * (len(data) % 2)
        for kind, data in chunks
    )
    return struct.pack(">4sI4s", b"FORM", len(body) + 4, b"IFRS") + body


def patched(data, at, new):
    return data[:at] + new + data[at + len(new) :]


BAD_FILES = {
    "is empty": lambda good: b"",
    "has only 20 bytes": lambda good: good[:20],
    "has 5000 of": lambda good: good[:5000],
    "web page": lambda good: b"\xef\xbb\xbf\n\n<!DOCTYPE html><title>404</title>",
    "is a Glulx": lambda good: b"Glul" + bytes(500),
    "Glulx story": lambda good: blorb((b"RIdx", bytes(4)), (b"GLUL", b"Glul" + bytes(500))),
    "no story in it": lambda good: blorb((b"PNG ", bytes(9))),
    "Blorb that has been cut short": lambda good: blorb((b"ZCOD", good))[:9000],
    "archive": lambda good: b"PK\x03\x04" + good,
    "git lfs pull": lambda good: b"version https://git-lfs.github.com/spec/v1\n",
    "version 6": lambda good: patched(good, 0, b"\x06"),
    "not a Z-machine story": lambda good: b"West of House\n" * 20,
    "at most 1 MiB": lambda good: good + bytes(MAX_STORY_BYTES),
    "points outside": lambda good: patched(good, 0x06, b"\0\0"),
    "writable memory": lambda good: patched(good, 0x0E, b"\0\x40"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_bad_file_gets_one_line(fault, story, tmp_path):
    path = tmp_path / "bad.z5"
    path.write_bytes(BAD_FILES[fault](story.data))
    with pytest.raises(LanternError, match=fault) as refusal:
        read_story(path)
    assert "bad.z5" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_huge_file_is_not_read_whole(tmp_path):
    path = tmp_path / "film.zblorb"
    path.touch()
    os.truncate(path, 1000 * MAX_FILE_BYTES)
    with pytest.raises(LanternError, match="limit is 64 MiB"):
        read_story(path)


def test_what_is_not_a_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, fault in [("pipe", "not an ordinary file"), (".", "folder"), ("gone", "No such")]:
        with pytest.raises(LanternError, match=fault):
            read_story(tmp_path / name)


def test_every_real_story_passes_with_its_hash_unchanged(games_dir):
    known = downloads()
    for path in games_dir.glob("*.z[3458]"):
        story = read_story(path)
        assert story.data == path.read_bytes()
        assert story.name not in known or story.md5 == known[story.name].md5


@seeded
@given(before=st.lists(st.binary(max_size=9), max_size=4))
def test_the_story_comes_out_of_a_blorb_whatever_precedes_it(story, before):
    packed = blorb(*[(b"PNG ", data) for data in before], (b"ZCOD", story.data))
    assert parse_story("packed", packed).data == story.data


@seeded
@given(cut=st.integers(0, 70_000), packed=st.booleans())
def test_no_truncated_story_passes(story, cut, packed):
    whole = blorb((b"ZCOD", story.data)) if packed else story.data
    with pytest.raises(LanternError):
        parse_story("cut", whole[:cut])


@seeded
@given(at=st.integers(0, 63), noise=st.binary(min_size=1, max_size=8), packed=st.booleans())
def test_a_damaged_header_is_refused_or_left_as_it_is(story, at, noise, packed):
    damaged = patched(blorb((b"ZCOD", story.data)) if packed else story.data, at, noise)
    try:
        code = parse_story("damaged", damaged).data
    except LanternError as refusal:
        assert str(refusal).startswith("'damaged' ")
    else:
        assert code in damaged
        assert code[0] in (3, 4, 5, 8)
