import errno
import subprocess
import sys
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


@pytest.mark.parametrize("name", ["模" * 80 + ".json", "x" * 250, "a" + "😀" * 60])
def test_any_name_that_the_system_takes_is_written(tmp_path, name):
    with locked(tmp_path / name):
        write_text(tmp_path / name, "text")
    assert (tmp_path / name).read_text() == "text"


def refuse_flock(monkeypatch, number):
    def flock(*_):
        raise OSError(number, "no locks here")

    monkeypatch.setattr("fcntl.flock", flock)


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
@pytest.mark.filterwarnings("error")  # Waiting would give a note, and so fail at once.
def test_a_file_system_without_flock_still_keeps_others_out(tmp_path, monkeypatch, number):
    (tmp_path / ".m.json.lock").touch()  # As a machine with flock leaves it.
    refuse_flock(monkeypatch, number)
    for _ in range(2):
        with locked(model := tmp_path / "m.json"), pytest.raises(Warning, match="another run"):
            locked(model).__enter__()


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
@pytest.mark.filterwarnings("ignore:.*another run")
def test_without_flock_a_process_that_dies_lets_go(tmp_path, monkeypatch):
    dies = (
        "import errno, fcntl, os\n"
        "def flock(*_): raise OSError(errno.ENOSYS, '')\n"
        "fcntl.flock = flock\n"
        "from mdem_ref.runtime.files import locked\n"
        f"with locked({str(tmp_path / 'm.json')!r}): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", dies], check=True)
    assert (tmp_path / ".m.json.held.lock").exists()
    refuse_flock(monkeypatch, errno.ENOSYS)
    with locked(tmp_path / "m.json"):
        pass
    assert not (tmp_path / ".m.json.held.lock").exists()
