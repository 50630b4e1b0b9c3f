"""Capped reads and atomic writes."""

from pathlib import Path

import pytest

from lantern.common.files import FileTooLargeError, read_capped, write_atomically


def test_a_file_is_read_up_to_its_limit_and_refused_past_it(tmp_path):
    (tmp_path / "f").write_bytes(b"12345")
    assert read_capped(tmp_path / "f", 5) == b"12345"
    with pytest.raises(FileTooLargeError, match="4 bytes"):
        read_capped(tmp_path / "f", 4)


def test_a_write_makes_its_folder_and_keeps_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "new" / "f")
    write_atomically(tmp_path / "link", b"one")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "new" / "f").read_bytes() == b"one"


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("full")

    write_atomically(tmp_path / "f", b"old")
    monkeypatch.setattr(Path, "replace", full_disk)
    with pytest.raises(OSError, match="full"):
        write_atomically(tmp_path / "f", b"new")
    assert [(f.name, f.read_bytes()) for f in tmp_path.iterdir()] == [("f", b"old")]
