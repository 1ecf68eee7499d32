"""The container format of a backup, and its atomic creation."""

import os
import random
import signal
import subprocess
import sys

import pytest
from filelock import lock_descriptor

from chartreview.backups import archive
from chartreview.lib.exceptions import UserError

KILLED_WRITE_SCRIPT = """
import os, pathlib, signal, sys
from chartreview.backups import archive
def generate_records():
    yield os.urandom(2**20).hex()
    os.kill(os.getpid(), signal.SIGKILL)
archive.write_records(pathlib.Path(sys.argv[1]), generate_records())
"""


def read_all_files(directory):
    return [list(archive.read_records(path)) for path in directory.iterdir()]


@pytest.fixture
def records():
    rng = random.Random(0)
    return [[rng.random(), "é\u2028🙂\r\n"] for _ in range(20)]


def test_records_are_read_back_unchanged(tmp_path, records):
    archive.write_records(tmp_path / "backup", records)
    assert read_all_files(tmp_path) == [records]


@pytest.mark.slow
def test_any_flipped_bit_or_truncation_is_rejected_before_the_first_record(tmp_path, records):
    path = tmp_path / "backup"
    archive.write_records(path, records)
    content = path.read_bytes()
    for index in range(len(content)):
        truncated_content = content[:index]
        corrupted_content = content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :]
        for damaged_content in (truncated_content, corrupted_content):
            path.write_bytes(damaged_content)
            with pytest.raises(UserError):
                next(archive.read_records(path))


def test_a_failed_write_leaves_only_the_previous_backup(tmp_path):
    def generate_records():
        yield "record"
        raise OSError("write failed")

    archive.write_records(tmp_path / "backup", ["earlier"])
    with pytest.raises(OSError, match="write failed"):
        archive.write_records(tmp_path / "backup", generate_records())
    assert read_all_files(tmp_path) == [["earlier"]]


def test_a_killed_write_leaves_no_file(tmp_path):
    result = subprocess.run([sys.executable, "-c", KILLED_WRITE_SCRIPT, tmp_path / "backup"])
    assert result.returncode == -signal.SIGKILL
    assert list(tmp_path.iterdir()) == []


def test_a_backup_is_copied_to_its_path_where_an_unnamed_file_cannot_be_linked(tmp_path, monkeypatch):
    def reject_link(*_, **__):
        raise PermissionError

    monkeypatch.setattr(os, "link", reject_link)
    archive.write_records(tmp_path / "backup", ["record"])
    assert read_all_files(tmp_path) == [["record"]]
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o600


def test_a_write_deletes_only_the_partial_files_of_backups_that_were_killed(tmp_path):
    (tmp_path / ".monday.a1b2c3d4.partial").write_bytes(archive.SIGNATURE + b"notes")
    (tmp_path / ".running.a1b2c3d4.partial").write_bytes(archive.SIGNATURE + b"notes")
    (tmp_path / ".download.partial").write_bytes(b"another program's file")
    with (tmp_path / ".running.a1b2c3d4.partial").open("r+b") as running_file:
        lock_descriptor(running_file.fileno())
        archive.write_records(tmp_path / "tuesday", ["record"])
    assert {path.name for path in tmp_path.iterdir()} == {"tuesday", ".running.a1b2c3d4.partial", ".download.partial"}
