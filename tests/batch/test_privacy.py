"""What is made from a file's rows gives away no more than the file does."""

import os

import pytest

from mdem_ref import audit
from mdem_ref.runtime.files import private_as, replacing

CALLS = [
    "train data.csv -l mdem-drift -o out --summary summary.json",
    "predict m.json data.csv --carry-all -o out.csv",
    "clean data.csv -o out.csv --rejected rest.csv --state s.json --filter local --force",
    "convert data.csv out.arff",
    "info data.csv -o out.txt",
    "compare data.csv -l mdem1 --folds 2 --predictions rows.csv -o out.md",
    "stream data.csv -l mdem1 --predictions rows.csv",
]


@pytest.fixture(autouse=True)
def data(tmp_path, boards):
    usual = os.umask(0o022)
    boards.to_csv(tmp_path / "data.csv", index=False)
    yield tmp_path / "data.csv"
    os.umask(usual)


def modes(paths):
    return {path.stat().st_mode & 0o777 for path in paths}


@pytest.mark.parametrize("call", CALLS)
def test_outputs_are_no_more_readable_than_the_data(run, data, call):
    run("train", data, "-l", "mdem1", "-o", "m.json")
    before = set(data.parent.iterdir())
    for mode, expected in (0o444, 0o644), (0o640, 0o640), (0o400, 0o600):
        data.chmod(mode)
        run(*call.split())
        assert modes(set(data.parent.iterdir()) - before) == {expected}


def test_a_store_and_its_report_are_private_too(run, data):
    data.chmod(0o600)
    data.with_name("job.toml").write_text(
        'datasets = ["data.csv"]\nlearners = ["mdem1"]\nfolds = 2'
    )
    run("run", "job.toml", "-o", "results", "-j", 1)
    run("report", "results", "-o", "results/report.md")
    assert modes(data.with_name("results").iterdir()) == {0o600}


def test_python_writes_privately_and_only_for_that_call(data):
    data.chmod(0o600)
    audit(data, "mdem-auto", cleaned=(out := data.with_name("out.csv")), force=True)
    with private_as([data]), replacing(data.with_name("other")):
        assert modes([out, *data.parent.glob(".other.*")]) == {0o600}
    with replacing(later := data.with_name("later")):
        pass
    assert modes([later]) == {0o644}


def test_one_group_does_not_stand_for_another(data, monkeypatch):
    data.chmod(0o640)
    monkeypatch.setattr(os, "getegid", lambda: data.stat().st_gid + 1)
    with private_as([data]), replacing(out := data.with_name("out")):
        pass
    assert modes([out]) == {0o600}
