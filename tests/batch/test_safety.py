"""No update is lost, and no file is replaced by mistake."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from mdem_ref import MDEM, DataWarning
from mdem_ref.runtime.files import locked

CLEAN = "-o", "kept.csv", "--state", "s.json", "--filter", "local", "--force"


def job(path):
    return json.loads(path.read_text())["state"]["job"]


@pytest.mark.parametrize("command", ["train", "clean"])
def test_runs_on_one_file_take_turns(run, boards, tmp_path, command):
    saved = tmp_path / "s.json"
    options = ("-o", "s.json") if command == "train" else CLEAN
    run(command, boards, *options)
    options += ("--update",) * (command == "train")
    with locked(saved):  # Until both wait, so that they then start together.
        runs = []
        for number in 1, 2:
            boards[number:].to_csv(tmp_path / f"{number}.csv", index=False)
            call = [sys.executable, "-m", "mdem_ref", command, f"{number}.csv", *options]
            pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
            runs.append(subprocess.Popen(call, cwd=tmp_path, text=True, **pipes))
        said = [each.stderr.readline() for each in runs]
    for each in runs:
        each.communicate(timeout=120)
    assert ["another run is changing this file" in line for line in said] == [True, True]
    assert [each.returncode for each in runs] == [0, 0]
    assert len(set(job(saved)["parts"])) == 3
    if command == "train":
        assert sum(job(saved)["class_weights"].values()) == 200 + 199 + 198
    assert {path.name for path in tmp_path.glob(".*")} <= {".s.json.lock"}


@pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")
def test_the_lock_has_one_holder_at_a_time(tmp_path):
    (counter := tmp_path / "count").write_text("0")

    def add(_):
        with locked(counter):
            count = int(counter.read_text())
            time.sleep(0.002)
            counter.write_text(str(count + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(100)))
    assert counter.read_text() == "100"


@pytest.mark.parametrize("failing", ["s.json", "kept.csv"])
def test_a_retry_after_a_failed_write_is_right(run, boards, tmp_path, monkeypatch, failing):
    run("clean", boards[:100], *CLEAN)
    state, replace = (tmp_path / "s.json").read_bytes(), Path.replace
    expected = run("clean", boards[100:], *CLEAN), (tmp_path / "s.json").read_bytes()
    (tmp_path / "s.json").write_bytes(state)

    def fail(draft, target):
        if target.name == failing:
            raise OSError(28, "No space left on device")
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fail)
        assert f"{failing}: No space" in run("clean", boards[100:], *CLEAN, code=2).stderr
    retry = run("clean", boards[100:], *CLEAN)
    assert (retry.stdout, retry.stderr) == (expected[0].stdout, "")
    assert (tmp_path / "s.json").read_bytes() == expected[1]


def test_nothing_is_written_if_the_state_cannot_be(run, boards, tmp_path):
    (tmp_path / "s.json").symlink_to(tmp_path / "gone" / "s.json")
    assert "s.json" in run("clean", boards, *CLEAN, code=2).stderr
    assert not (tmp_path / "kept.csv").exists()


@pytest.mark.parametrize("command", ["train", "clean"])
def test_the_same_part_twice_is_noticed(run, boards, command):
    options = ("-o", "m.json") if command == "train" else CLEAN
    run(command, boards[:100], *options)
    options += ("--update",) * (command == "train")
    assert "given before" not in run(command, boards[100:], *options).stderr
    assert "given before" in run(command, boards[:100], *options).stderr


@pytest.mark.parametrize("text", ["a,b\n1,2\n", '{"a": [1]}'])
def test_train_replaces_other_data_only_if_forced(run, boards, tmp_path, text):
    (other := tmp_path / "other").write_text(text)
    assert "--force" in run("train", boards, "-l", "mdem1", "-o", other, code=2).stderr
    assert other.read_text() == text
    run("train", boards, "-l", "mdem1", "-o", other, "--force")
    other.write_text(other.read_text()[:-50])  # A damaged model is nobody's data.
    run("train", boards, "-l", "mdem1", "-o", other)
    assert (
        "replace an input"
        in run("train", boards, "-l", "mdem1", "-o", "rows.csv", "--force", code=2).stderr
    )


def weighted(weight):
    rows = "".join(f"{x},{'ab'[x > 20]},{{{weight}}}\n" for x in range(40))
    return "@relation w\n@attribute x real\n@attribute c {a,b}\n@data\n" + rows


@pytest.mark.parametrize(
    "call",
    [
        ("train", "-", "-l", "mdem1", "-o", "m.json"),
        ("compare", "-", "-l", "mdem2", "--repeats", 1),
    ],
)
def test_weights_that_sum_to_one_or_to_nothing(run, call):
    assert run(*call, input=weighted(1 / 40)).stderr.count("scale them to average 1") == 1
    assert "average 1" not in run(*call, input=weighted(0.5)).stderr
    assert "has the weight 0" in run(*call, input=weighted(0), code=2).stderr


@pytest.mark.parametrize(("weight", "said"), [(1 / 8, "average 1"), (0, "learned nothing")])
def test_mdem_itself_warns_of_them(weight, said):
    with pytest.warns(DataWarning, match=said):
        MDEM().fit(np.arange(8)[:, None], [0, 1] * 4, [weight] * 8)


@pytest.mark.parametrize(
    "header",
    [
        ",".join(f"c{j}" for j in range(20_001)) + "\n" + ("1," * 20_000 + "1\n") * 3,
        "@relation r\n" + "".join(f"@attribute c{j} real\n" for j in range(20_001)) + "@data\n",
    ],
    ids=["csv", "arff"],
)
@pytest.mark.parametrize(("spec", "said"), [("auto", "not 20,000"), ("local", "IPPM's limit")])
def test_a_header_past_a_limit_is_refused_before_the_rows(run, tmp_path, header, spec, said):
    (tmp_path / "wide").write_text(header + "a row that could not be read\n")
    assert said in run("clean", "wide", "-o", "kept.csv", "--filter", spec, code=2).stderr
    piped = {"code": 2, "input": (tmp_path / "wide").read_text()}
    assert said in run("clean", "-", "-o", "kept.csv", "--filter", spec, **piped).stderr
