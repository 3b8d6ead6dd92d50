import io
import os
import sys
import threading
import warnings

import numpy as np
import pytest
import typer

import mdem_ref
from mdem_ref import compare
from mdem_ref.cli import build_app, progress
from mdem_ref.cli.progress import ProgressLine, showing_progress
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from mdem_ref.runtime.kernels import setting_up
from mdem_ref.runtime.progress import WAITING, phase, phases


@pytest.fixture(autouse=True)
def no_phases():
    """The traceback of an earlier test's error may keep a reader open."""
    earlier, phases[:] = phases.copy(), []
    yield
    phases[:0] = earlier


def said_at(now):
    ProgressLine(log := io.StringIO(), 0).show(now)
    return log.getvalue()


def test_a_log_hears_after_two_seconds_and_then_rarely():
    line = ProgressLine(log := io.StringIO(), 0)
    for tenths in range(6000):
        line.show(tenths / 10)
    times = "00:02", "00:32", "01:04", "02:08", "04:16", "08:32"
    assert log.getvalue() == "".join(f"Progress: {time}, working\n" for time in times)


def test_it_tells_of_steps_rows_and_compiling(arff_folder):
    chunks = read_chunks(arff_folder / "iris.arff", ReadOptions(), 60)
    with phase("sorting") as sorting, setting_up():
        sorting(1, 4)
        next(chunks), next(chunks)
        assert said_at(30) == (
            "Progress: 00:30, sorting (1 of 4), preparing compiled code, "
            "reading iris.arff (120 rows)\n"
        )
    list(chunks)
    assert said_at(3700) == "Progress: 1:01:40, working\n"


def test_nothing_is_shown_while_the_user_is_awaited():
    with phase(WAITING):
        assert not said_at(60)


@pytest.fixture
def drawn(monkeypatch):
    """Progress is due at once. Gives a function that waits until it has been shown again."""
    shown, usual = threading.Event(), ProgressLine.show

    def show(line, now):
        usual(line, now)
        shown.set()

    def wait():
        for _ in range(2):  # The first may have begun before the call.
            shown.clear()
            assert shown.wait(600)

    monkeypatch.setattr(progress, "_DELAY", 0)
    monkeypatch.setattr(progress, "_TICK", 0.005)
    monkeypatch.setattr(progress, "_LEAST_GAP", 0)
    monkeypatch.setattr(progress, "_MOST_GAP", 0)
    monkeypatch.setattr(ProgressLine, "show", show)
    monkeypatch.delenv("MDEM_QUIET")
    return wait


def test_a_command_shows_it_beside_the_same_results(mdem, arff_folder, drawn, monkeypatch):
    call, usual = ("audit", arff_folder / "iris.arff"), mdem_ref.audit
    quiet = mdem(*call, "--quiet")
    monkeypatch.setattr(mdem_ref, "audit", lambda *a, **k: drawn() or usual(*a, **k))
    done = mdem(*call)
    assert (done.stdout, "Progress" in quiet.stderr) == (quiet.stdout, False)
    assert ", working\n" in done.stderr
    messages = [line for line in done.stderr.splitlines() if not line.startswith("Progress: ")]
    assert messages == quiet.stderr.splitlines()


def test_every_command_that_can_take_long_has_it():
    groups, lacking = [typer.main.get_command(build_app())], set()
    for group in groups:
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                groups.append(command)
            elif "quiet" not in [parameter.name for parameter in command.params]:
                lacking.add(name)
    assert lacking == {"package"}


def screen_of(written):
    """What stays on a terminal, where a carriage return lets later text cover earlier text."""
    for line in written.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        yield shown.rstrip()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_keeps_only_the_messages_and_results(drawn, monkeypatch):
    reader, writer = os.openpty()
    written = bytearray()

    def read():
        while not written.endswith(b"$"):
            written.extend(os.read(reader, 4096))

    (thread := threading.Thread(target=read, daemon=True)).start()
    with os.fdopen(writer, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal)
        patch.setattr(sys, "stderr", terminal)
        with showing_progress(), phase("reading \x1b[2J" + "x" * 200):
            for write in sys.stderr.write, lambda text: sys.stdout.buffer.write(text.encode()):
                drawn()
                write("a line\n")
            drawn()
        terminal.write("$")
        terminal.flush()
        thread.join()
    os.close(reader)
    text = written.decode()
    assert (r"reading \x1b[2Jxxx" in text, max(map(len, text.split("\r")))) == (True, 79)
    assert list(screen_of(text)) == ["a line", "a line", "$"]


@pytest.mark.weka
@pytest.mark.parametrize(
    ("rows", "learners", "is_told"),
    [(5001, None, True), (5000, None, False), (5001, ["KStar"], False)],
)
def test_slow_default_learners_are_named_before_they_start(rows, learners, is_told):
    def stop(*_):
        raise InterruptedError

    X = np.random.default_rng(0).random((rows, 2))
    with (
        warnings.catch_warnings(record=True, action="always") as said,
        pytest.raises(InterruptedError),
    ):
        compare((X, X.sum(axis=1) > 1), learners, progress=stop)
    assert any("'KStar'" in str(each.message) for each in said) == is_told
