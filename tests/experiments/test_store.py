import sqlite3
from contextlib import closing

import pytest

from mdem_ref import DataError, DataWarning
from mdem_ref.evaluation.metrics import choose_metrics
from mdem_ref.experiments import store
from mdem_ref.experiments.runs import read_run
from tests.experiments.helpers import query
from tests.stored import STORED


def restore(folder, dump="store-folds.sql"):
    """A store of schema 1, as the release left it."""
    with closing(sqlite3.connect(folder / store.FILE_NAME)) as connection:
        connection.executescript((STORED / "0.1.0" / dump).read_text(encoding="utf-8"))
    return folder / store.FILE_NAME


def test_version_1_opens(tmp_path):
    """tests/release holds every figure of such stores, with filters and streams too."""
    restore(tmp_path)
    mdem1 = """SELECT key FROM recipes WHERE recipe LIKE '%"mdem1"%'"""
    query(tmp_path, f"DELETE FROM results WHERE fold = 2 AND recipe IN ({mdem1})")
    majority, plain, *_ = read_run(tmp_path).rows
    assert (majority.label, majority["accuracy"]) == ("majority", pytest.approx(100 / 3))
    assert (plain.status, plain.done, plain.planned) == ("partial", 1, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 3", "a newer mdem-ref"),
        ("PRAGMA application_id = 0", "not made by mdem run"),
        ("DROP TABLE results", "damaged"),
        ("UPDATE runs SET manifest = '[]'", "damaged"),
        ("UPDATE results SET figures = '{\"confusion\": 1'", "damaged"),
        ("UPDATE results SET figures = '{}'", "damaged"),
    ],
)
def test_a_newer_foreign_or_altered_store_is_refused(tmp_path, change, message):
    restore(tmp_path)
    query(tmp_path, change)
    with pytest.raises(DataError, match=message):
        read_run(tmp_path)


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"not a database" * 99])
def test_a_damaged_file_is_refused_and_left_alone(tmp_path, damage):
    path = restore(tmp_path)
    path.write_bytes(content := damage(path.read_bytes()))
    for opening in (store.reading, store.writing):
        with pytest.raises(DataError, match="damaged"), opening(tmp_path):
            pass
    assert path.read_bytes() == content


def test_a_store_whose_making_was_cut_short_is_new(tmp_path):
    (tmp_path / store.FILE_NAME).touch()
    with pytest.raises(DataError, match="no run has begun"):
        read_run(tmp_path)
    with store.writing(tmp_path) as results:
        assert results.latest_manifest() is None


def test_version_1_says_which_metrics_need_a_rerun(tmp_path):
    restore(tmp_path)
    with pytest.warns(DataWarning, match="need a rerun.*auc, prc, log_loss, brier"):
        majority = read_run(tmp_path, choose_metrics(["auc", "mcc"])).rows[0]
    assert (majority.gaps, majority["mcc"]) == ({"auc": "the scores were not kept"}, 0)


def test_version_1_warns_only_where_its_scores_are_missed(mdem, tmp_path):
    restore(tmp_path)
    assert mdem("report", tmp_path).stderr == ""
    assert mdem("report", tmp_path, "--metric", "mcc", "--confusion").stderr == ""
    assert "no scores" in mdem("report", tmp_path, "--experimenter", tmp_path / "r.arff").stderr


def test_version_1_is_migrated_whole_and_then_checked(tmp_path):
    restore(tmp_path)
    before = query(tmp_path, "SELECT recipe, seed, fold, figures, error FROM results")
    with store.writing(tmp_path) as results:
        assert results.forget_altered() == 0
    assert query(tmp_path, "SELECT recipe, seed, fold, figures, error FROM results") == before
    assert read_run(tmp_path).rows[0]["accuracy"] == pytest.approx(100 / 3)
    query(tmp_path, "UPDATE results SET figures = replace(figures, '25.0', '26.0')")
    with pytest.raises(DataError, match="does not match its checksum"):
        read_run(tmp_path)


def test_an_altered_result_is_refused_and_then_redone(mdem, arff_folder, tmp_path):
    (job := tmp_path / "job.toml").write_text(
        f"datasets = '{arff_folder / 'iris.arff'}'\nlearners = 'mdem1'\nfolds = 2"
    )
    run, report = ("run", job, "-o", tmp_path, "-j", 1), ("report", tmp_path, "--metric", "auc")
    mdem(*run)
    sound = mdem(*report).stdout
    for change in (
        "figures = replace(figures, '25.0', '26.0')",
        "answers = CAST(answers || 'x' AS BLOB)",
        "answers = NULL",
    ):
        query(
            tmp_path, f"UPDATE results SET {change} WHERE rowid = (SELECT min(rowid) FROM results)"
        )
        assert "does not match its checksum" in mdem(*report, code=2).stderr
        assert "Ran 1 task;" in mdem(*run).stderr
        assert mdem(*report).stdout == sound
    query(tmp_path, "UPDATE runs SET manifest = replace(manifest, 'mdem1', 'mdem2')")
    assert "does not match its checksum" in mdem(*report, code=2).stderr
