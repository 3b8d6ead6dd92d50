import errno
from pathlib import Path
from types import SimpleNamespace

import pytest

from mdem_ref.runtime.files import check_output, locked, replacing, write_text


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")

    def write_half():
        with replacing(path) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs /dev/fd")
def test_a_file_that_the_shell_opened_for_appending_keeps_its_text(tmp_path):
    path = tmp_path / "log.txt"
    path.write_text("old ")
    with path.open("a") as opened:
        write_text(f"/dev/fd/{opened.fileno()}", "new")
    assert path.read_text() == "old new"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_device_is_named():
    with pytest.raises(OSError, match="/dev/full") as caught:
        write_text("/dev/full", "text")
    assert caught.value.errno == errno.ENOSPC


def test_the_null_device_of_windows_is_written_in_place(tmp_path, monkeypatch):
    """There it cannot be resolved or swapped. Here a file of its name shows what was done."""
    monkeypatch.setattr("mdem_ref.runtime.files.sys", SimpleNamespace(platform="win32"))
    (device := tmp_path / "nul").write_text("a")
    check_output(device, [device])
    with locked(device):
        write_text(device, "b")
        assert list(tmp_path.iterdir()) == [device]
    assert device.read_text() == "ab"
