"""No output replaces what it should not, and none is cut short in silence."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from mdem_ref.base.saving import save_state
from tests.experiments.helpers import started, wait_until, write_job
from tests.signals import heed_signals

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture
def here(tmp_path, arff_folder, monkeypatch):
    for name in ("iris.arff", "vote.arff"):
        shutil.copy(arff_folder / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["m.json", "m.json.state", "filter.json", "j48.model"])
def test_no_command_writes_over_a_saved_model(mdem, here, name):
    save_state("m.json", "AutoMDEM", {}, {"rows": [1.5]})
    mdem("train", "iris.arff", "-l", "mdem1", "-o", "other.json")
    mdem("clean", "vote.arff", "-o", "kept.arff", "--state", "filter.json", "--force")
    (here / "j48.model").write_bytes(b"\xac\xed\x00\x05 as serialised Java starts")
    assert (here / name).exists()
    before = contents(here)
    calls = (
        "compare iris.arff --format json -o",
        "compare iris.arff --predictions",
        "compare iris.arff --experimenter",
        "curve iris.arff --format json -o",
        "stream iris.arff --points",
        "calibrate iris.arff --format json -o",
        "info iris.arff --format json -o",
        "convert iris.arff --to csv",
        "predict other.json iris.arff -o",
        "explain other.json iris.arff --format json -o",
        "clean iris.arff -o out.arff --rejected",
        "audit iris.arff --cleaned",
        "report iris.arff --experimenter",
        "reproduce mdem iris.arff --format json -o",
    )
    for call in calls if name == "m.json" else calls[:2]:
        assert "would replace a saved model" in mdem(*call.split(), name, code=2).stderr
    mdem("info", "iris.arff", "--summary", name, code=2)
    if name in ("m.json.state", "filter.json"):
        assert "not a saved model" in mdem("train", "iris.arff", "-o", name, code=2).stderr
    assert contents(here).items() - before.items() <= {(here / f".{name}.lock", b"")}


@pytest.mark.parametrize(
    "call",
    [
        "clean iris.arff vote.arff -o out --summary out/vote.arff",
        "audit iris.arff vote.arff --cleaned out --summary out/../out/iris.arff",
        "train vote.arff -l mdem-auto -o m.json --summary m.json.state",
        "train vote.arff -om.json --summary=m.json",
        "run job.toml -o out --summary out/results.sqlite",
    ],
)
def test_a_summary_never_takes_an_outputs_name(mdem, here, call):
    write_job(here, learners=["mdem1"])
    (here / "out").mkdir()
    before = contents(here)
    assert "the summary would replace" in mdem(*call.split(), code=2).stderr
    assert contents(here) == before


def test_two_outputs_for_many_files_cannot_share_a_folder(mdem, here):
    done = mdem("audit", "iris.arff", "vote.arff", "--cleaned", "o", "--relabelled", "o", code=2)
    assert "two outputs have this name" in done.stderr


def test_a_model_of_a_long_name_is_saved_with_its_state(here):
    save_state(name := "模" * 80 + ".json", "AutoMDEM", {}, {"rows": [1.5]})
    assert {name, f"{name}.state"} <= {path.name for path in here.iterdir()}


def shell(line):
    line = line.replace("mdem ", f"'{sys.executable}' -m mdem_ref ")
    # Under a limit on sizes, Python would leave its own cached bytecode cut short.
    env = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(["sh", "-c", line], stderr=subprocess.PIPE, text=True, env=env)


@posix
def test_an_output_cannot_replace_the_file_that_takes_the_table(here):
    done = shell("mdem compare iris.arff -l mdem1 --predictions out.csv > out.csv")
    assert (done.returncode, "standard output goes to this output" in done.stderr) == (2, True)


@posix
@pytest.mark.parametrize(
    "call",
    [
        "convert vote.arff - --to csv > out",
        "convert vote.arff out.csv",
        "info vote.arff --format json --summary job.json > out",
    ],
)
def test_a_write_that_is_cut_short_is_an_error(here, call):
    done = shell(f"ulimit -f 3; mdem {call}")
    assert (done.returncode, "File too large" in done.stderr) == (2, True)
    assert not (here / "out.csv").exists()
    if "--summary" in call:
        assert json.loads((here / "job.json").read_text())["exit_code"] == 2


@posix
def test_a_pause_on_a_full_pipe_loses_no_row(here):
    (here / "big.csv").write_text("x,c\n" + "1234567.5,a\n7654321.5,b\n" * 20_000)
    call = ("convert", "big.csv", "-", "--to", "csv")
    with started("mdem_ref", *call, env={"PYTHONUNBUFFERED": "1"}, stdout=subprocess.PIPE) as job:
        start = job.stdout.read(100)  # It is now inside a write that the pipe cannot hold.
        job.suspend()
        wait_until(lambda: job.status() == "stopped", 30)
        job.resume()
        assert start + job.stdout.read() == (here / "big.csv").read_bytes()
        job.stdout.close()
        assert job.wait() == 0


@posix
def test_a_hangup_during_a_write_leaves_no_draft(here):
    call = ("convert", "-", "out.csv")
    options = {"stdin": subprocess.PIPE, "preexec_fn": heed_signals}
    with started("mdem_ref", *call, env={}, **options) as job, job.stdin:
        job.stdin.write((here / "vote.arff").read_bytes())
        job.stdin.flush()
        wait_until(lambda: list(here.glob(".*.part")), 30)
        job.send_signal(signal.SIGHUP)
        assert job.wait(60) == 130
    assert sorted(path.name for path in here.iterdir()) == ["iris.arff", "vote.arff"]
