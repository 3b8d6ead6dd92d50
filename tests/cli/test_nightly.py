"""Many files at once, summaries and --strict."""

import json
import shutil
from functools import partial

import pytest

from mdem_ref import read_dataset

BAD = "@relation r\n@attribute a numeric\n@attribute c {x,y}\n@data\n1,x\noops,y\n"


@pytest.fixture
def inbox(arff_folder, tmp_path):
    """Two good files with the same stem, a bad one between them, and two that are not data."""
    (folder := tmp_path / "in").mkdir()
    shutil.copy(arff_folder / "diabetes.arff", folder / "day.arff")
    read_dataset(folder / "day.arff").frame[:300].to_csv(folder / "day.csv", index=False)
    (folder / "day.b.arff").write_text(BAD)
    (folder / "notes.txt").write_text("Not data.")
    (folder / "~$day.xlsx").write_text("Excel's lock.")
    return folder


def night(mdem, tmp_path, *arguments, code=1):
    done = mdem(*arguments, "--summary", tmp_path / "summary.json", code=code)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["exit_code"] == code
    return done, summary


def assert_only_the_bad_file_failed(done, summary):
    assert [file["status"] for file in summary["files"]] == ["done", "failed", "done"]
    assert [file.get("rows") for file in summary["files"]][::2] == [768, 300]
    assert summary["files"][1]["error"] in done.stderr
    assert "day.b.arff" in summary["files"][1]["error"]
    assert "1 of 3 files failed." in done.stderr


@pytest.mark.parametrize("command", ["info", "audit"])
def test_a_report_on_a_folder_holds_each_files_own(mdem, inbox, tmp_path, command):
    done, summary = night(mdem, tmp_path, command, inbox, "--format", "json")
    assert_only_the_bad_file_failed(done, summary)
    assert "left out: notes.txt\n" in done.stderr
    alone = json.loads(mdem(command, inbox / "day.csv", "--format", "json").stdout)
    named = [{"file": str(inbox / "day.csv"), **record} for record in alone]
    assert json.loads(done.stdout)[-len(alone) :] == named


def test_clean_writes_each_file_as_it_would_alone(mdem, inbox, tmp_path):
    options = ["--filter", "local", "--force"]
    out, rejected = tmp_path / "out", tmp_path / "rejected"
    done, summary = night(
        mdem, tmp_path, "clean", inbox, "-o", out, "--rejected", rejected, *options
    )
    assert_only_the_bad_file_failed(done, summary)
    assert sorted(path.name for path in out.iterdir()) == ["day.arff", "day.csv"]
    assert sorted(path.name for path in rejected.iterdir()) == ["day.arff.csv", "day.csv.csv"]
    mdem("clean", inbox / "day.csv", "-o", tmp_path / "alone.csv", *options)
    assert (out / "day.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()
    assert summary["files"][2]["kept"] == len(read_dataset(out / "day.csv")) < 300


def test_predict_writes_each_file_as_it_would_alone(mdem, inbox, tmp_path):
    mdem("train", inbox / "day.arff", "-l", "mdem1", "-o", model := tmp_path / "model.json")
    done, summary = night(mdem, tmp_path, "predict", model, inbox, "-o", tmp_path / "out")
    assert_only_the_bad_file_failed(done, summary)
    alone = mdem("predict", model, inbox / "day.csv")
    assert (tmp_path / "out/day.csv.csv").read_text() == alone.stdout
    assert f"{summary['files'][2]['accuracy']:.2f}" in alone.stderr


def test_compare_keeps_going_only_if_asked(mdem, inbox, tmp_path):
    command = ["compare", inbox, "-l", "mdem1", "--format", "json"]
    done, summary = night(mdem, tmp_path, *command, code=2)
    assert (done.stdout, "line 6" in summary["error"]) == ("", True)
    done, summary = night(mdem, tmp_path, *command, "--keep-going")
    assert_only_the_bad_file_failed(done, summary)
    assert (len(json.loads(done.stdout)), summary["results"]) == (4, 4)
    done, summary = night(
        mdem, tmp_path, *command, "--keep-going", "--folds", 301, "-l", "majority"
    )
    assert "fewer rows (300) than folds" in summary["files"][2]["error"]


def test_run_keeps_going_and_its_report_says_what_is_left_out(mdem, inbox, tmp_path):
    (job := tmp_path / "job.toml").write_text("datasets = 'in/day*'\nlearners = 'mdem1'\nfolds = 2")
    command = ["run", job, "-o", tmp_path / "results", "-j", 1]
    mdem(*command, code=2)
    done, summary = night(mdem, tmp_path, *command, "--keep-going")
    assert [file["status"] for file in summary["files"]] == ["done", "failed", "done"]
    assert (summary["done"], "line 6" in done.stderr) == (8, True)
    assert "left out: day.b." in mdem("report", tmp_path / "results").stderr


@pytest.mark.parametrize("command", ["train", "clean"])
def test_strict_makes_a_warning_fatal_and_writes_nothing(mdem, tmp_path, command):
    rows = (f"{n + 1},{n % 7},{'ab'[n % 7 > 3]}" for n in range(200))
    (data := tmp_path / "ids.csv").write_text("\n".join(["id,x,c", *rows]))
    arguments = [
        command,
        data,
        "-o",
        out := tmp_path / f"out.{'json' if command == 'train' else 'csv'}",
    ]
    done, summary = night(mdem, tmp_path, *arguments, "--sheet", 1, "--strict", code=2)
    assert "no effect" in done.stderr
    assert "no effect" in summary["error"]
    assert not out.exists()
    done, summary = night(mdem, tmp_path, *arguments, "--sheet", 1, code=0)
    assert "no effect" in json.dumps(summary)
    out.unlink()
    done, summary = night(mdem, tmp_path, *arguments, "--strict", code=0)  # A note passes.
    assert "row id" in json.dumps(summary)
    assert out.exists()


def test_with_strict_each_file_that_warns_fails(mdem, arff_folder, tmp_path):
    for name in ("a.arff", "b.arff"):
        shutil.copy(arff_folder / "iris.arff", tmp_path / name)
    files = [tmp_path / "a.arff", arff_folder / "diabetes.arff", tmp_path / "b.arff"]
    _, summary = night(mdem, tmp_path, "info", *files, "--strict")
    assert [file["status"] for file in summary["files"]] == ["failed", "done", "failed"]
    assert "sorted by class" in summary["files"][2]["warnings"][0]


def test_outputs_never_replace_inputs_or_each_other(mdem, inbox, tmp_path):
    before = {path: path.read_bytes() for path in inbox.iterdir()}
    for arguments, message in [
        (["clean", inbox, "-o", inbox], "holds an input"),
        (["clean", inbox, "-o", tmp_path / "all.csv"], "Name a folder"),
        (["clean", inbox, "-o", "-"], "Name a folder"),
        (["info", inbox / "day.csv", "--summary", inbox / "day.csv"], "would replace"),
        (["info", inbox, "--summary", inbox / "day.csv"], "not a summary"),
        (["info", tmp_path], "no file in this folder"),
    ]:
        assert message in mdem(*arguments, code=2).stderr
    assert {path: path.read_bytes() for path in inbox.iterdir()} == before


def test_with_strict_a_broken_feed_gets_no_predictions(mdem, tmp_path):
    (old := tmp_path / "old.csv").write_text("x,c\n" + "1,a\n2,a\n8,b\n9,b\n" * 30)
    (new := tmp_path / "new.csv").write_text("x\n" + "100\n900\n" * 30)
    mdem("train", old, "-l", "mdem1", "-o", model := tmp_path / "model.json")
    done = mdem("predict", model, new, "-o", tmp_path / "out.csv", "--strict", code=2)
    assert ("range" in done.stderr, (tmp_path / "out.csv").exists()) == (True, False)


@pytest.mark.parametrize("source", ["empty", "-"])
@pytest.mark.parametrize(
    "header", ["size,grade\n", "@relation r\n@attribute size real\n@attribute grade {a,b}\n@data\n"]
)
def test_a_feed_with_no_rows_never_passes_in_silence(mdem, tmp_path, header, source):
    (tmp_path / "old.csv").write_text("size,grade\n" + "1,a\n9,b\n" * 10)
    (tmp_path / "empty").write_text(header)
    run = partial(mdem, cwd=tmp_path, input=header)
    run("train", "old.csv", "-l", "mdem1", "-o", "m.json")
    run("clean", "old.csv", "-o", "-", "--state", "s.json")
    done = run("predict", "m.json", source)
    assert (done.stdout, "there are no rows" in done.stderr) == ("predicted\n", True)
    for call in (
        ("predict", "m.json", source, "--strict"),
        ("clean", source),
        ("clean", source, "--force", "--state", "s.json"),
        ("audit", source),
    ):
        assert "there are no rows" in run(*call, "-o", "out.csv", code=2).stderr
        assert not (tmp_path / "out.csv").exists()
