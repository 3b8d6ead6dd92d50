"""`mdem run`, and that its report has the figures of `compare` and `stream`."""

import hashlib
import json
import re
import shutil

import pytest

from tests.experiments.helpers import ARFF, query, untimed, write_job


def rows(mdem, *arguments):
    return [untimed(row) for row in json.loads(mdem(*arguments, "--format", "json").stdout)]


def assert_includes(report, expected):
    assert [
        {name: a[name] for name in b} for a, b in zip(report, expected, strict=True)
    ] == expected


def test_the_figures_are_those_of_compare(mdem, tmp_path):
    settings = {"folds": 3, "repeats": 2, "seed": 7, "window": 40, "preprocess": "scale"}
    lineup = {"learners": ["mdem1", "mdem3"], "filters": ["none", "local"], "freeze": True}
    job = write_job(tmp_path, ["iris", "labor"], noise=[0, 0.2], **lineup, **settings)
    mdem("run", job, "-o", tmp_path)
    expected = rows(
        mdem,
        *("compare", ARFF / "iris.arff", ARFF / "labor.arff", "-l", "mdem1", "-l", "mdem3"),
        *("--filter", "none", "--filter", "local", "--freeze", "--noise", 0.2),
        *(f"--{name}={value}" for name, value in settings.items()),
        "--confusion",
    )
    report = rows(mdem, "report", tmp_path, "--confusion")
    assert_includes([row for row in report if row["noise"]], expected)
    assert len(report) == 2 * len(expected)


def test_the_figures_are_those_of_stream_and_repeats_are_averaged(mdem, tmp_path):
    keys = {"mode": "stream", "learners": "mdem2", "filters": "local", "noise": 0.2, "window": 60}
    options = ("-l", "mdem2", "--filter", "local", "--noise", 0.2, "--window", 60)
    first, second = (
        rows(mdem, "stream", ARFF / "vote.arff", *options, "--seed", n) for n in (1, 2)
    )
    mdem("run", write_job(tmp_path, ["vote"], **keys), "-o", tmp_path)
    assert_includes(rows(mdem, "report", tmp_path), first)
    mdem("run", write_job(tmp_path, ["vote"], repeats=2, **keys), "-o", tmp_path)
    mean = (first[-1]["accuracy"] + second[-1]["accuracy"]) / 2
    assert first[-1]["accuracy"] != mean
    assert rows(mdem, "report", tmp_path)[-1]["accuracy"] == pytest.approx(mean)


def test_a_report_lists_the_changes_of_concept_that_stream_lists(mdem, tmp_path):
    lines = (ARFF / "drift.arff").read_text().splitlines(keepends=True)
    (data := tmp_path / "turn.arff").write_text("".join(lines[:2300]))  # Past its first change.
    job = write_job(tmp_path, [str(data)], mode="stream", learners=["mdem-drift"], filters=["none"])
    mdem("run", job, "-o", tmp_path, "-j", 1)
    said = mdem("stream", data, "-l", "mdem-drift", "--filter", "none").stdout
    listed = re.search(r"turn: changes of concept\n.*?\nmdem-drift +1 +2\d{3}\n", said, re.DOTALL)
    assert listed[0] in mdem("report", tmp_path).stdout


def test_a_rerun_does_only_what_is_lacking(mdem, tmp_path):
    data, out = tmp_path / "data.arff", tmp_path / "out"
    shutil.copy(ARFF / "iris.arff", data)

    def run(*options, **keys):
        job = write_job(tmp_path, [data.name], folds=2, **{"learners": ["mdem1"]} | keys)
        return mdem("run", job, "-o", out, "-j", 1, *options)

    assert run("--dry-run").stdout.startswith("4 tasks to run, of 4")
    assert not out.exists()
    assert "Ran 4 tasks" in run().stderr
    more = {"learners": ["mdem1", "mdem2"], "repeats": 2}
    assert run("--dry-run", **more).stdout.startswith("8 tasks to run, of 12")
    assert "Ran 8 tasks" in run(**more).stderr

    text = data.read_text(encoding="utf-8")
    data.write_text(f"% A comment changes nothing.\n{text}", encoding="utf-8")
    assert run().stderr.startswith("Ran 0 tasks")
    data.write_text("\n".join(text.splitlines()[:-30]), encoding="utf-8")
    changed = run().stderr
    assert "data has changed" in changed
    assert "Ran 4 tasks" in changed

    manifest = json.loads(query(out, "SELECT manifest FROM runs ORDER BY id")[-1][0])
    assert manifest["datasets"][0]["file_hash"] == hashlib.sha256(data.read_bytes()).hexdigest()
    data.unlink()
    majority, _ = rows(mdem, "report", out)
    assert majority["accuracy"] == pytest.approx(100 * 50 / 120)


def test_a_bad_job_leaves_no_folder(mdem, tmp_path):
    job = write_job(tmp_path, learners=["mdem1"], seeds=3)
    assert "'seed'" in mdem("run", job, "-o", tmp_path / "out", code=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_saved_report_names_the_datasets_that_were_left_out(mdem, tmp_path, arff_folder):
    (broken := tmp_path / "broken.arff").write_text("@relation broken\n")
    paths = json.dumps([str(arff_folder / "iris.arff"), str(broken)])
    (job := tmp_path / "job.toml").write_text(
        f'datasets = {paths}\nlearners = ["mdem1"]\nfolds = 2'
    )
    mdem("run", job, "-o", tmp_path / "results", "--keep-going", "-j", 1, code=1)
    mdem("report", tmp_path / "results", "-o", tmp_path / "report.md")
    assert "broken" in (tmp_path / "report.md").read_text().partition("left out")[2]
