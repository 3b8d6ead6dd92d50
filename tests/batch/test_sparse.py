"""A wide sparse file gives the answers of its dense twin, without being made dense."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mdem_ref import MDEM, DataError, compare, read_dataset
from mdem_ref.base import sparse as ours
from mdem_ref.evaluation.crossval.loading import load_for_split
from mdem_ref.experiments.plan import LoadedFile
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from tests.sparse_files import write_counts, write_mixed

OPTIONS = ReadOptions(class_column="class")
SPARSE = replace(OPTIONS, keep_sparse=True)


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    return write_mixed(folder / "s" / "mixed.arff"), write_mixed(folder / "d" / "mixed.arff", False)


def test_the_sparse_reader_gives_the_dense_readers_values(twins):
    loaded = [load_for_split(path, OPTIONS)[0] for path in twins]
    assert [type(each.matrix) for each in loaded] == [sparse.csr_array, np.ndarray]
    for name in "X", "y", "weights":
        np.testing.assert_array_equal(*(getattr(each, name) for each in loaded))
    assert len({LoadedFile(each, twins[0], "").content_hash for each in loaded}) == 1
    chunks = list(read_chunks(twins[0], SPARSE, 100))
    lines = np.concatenate([chunk.lines for chunk in chunks])
    np.testing.assert_array_equal(lines, read_dataset(twins[0]).lines)


@pytest.mark.parametrize(
    "row",
    [
        "{3 1, 3 2}",
        "{520 1}",
        "{-1 1}",
        "{3 x}",
        "{0 never}",
        "{3 1, 4}",
        "{3 'a}",
        "1,2",
        "{3 1} {x}",
    ],
)
def test_a_bad_row_gets_the_dense_readers_message(twins, tmp_path, row):
    (path := tmp_path / "bad.arff").write_text(twins[0].read_text() + row + "\n")
    messages = set()
    for options in SPARSE, OPTIONS:
        with pytest.raises(DataError, match="line 734") as caught:
            list(read_chunks(path, options))
        messages.add(str(caught.value))
    assert len(messages) == 1


@pytest.mark.parametrize(
    "more", ["", "{}\r\n{ 1 ? ,2 -1.25e-3,600 c1 }\n\n", "{1 0.123456789}", "{1 0,3 1 2 4}\n"]
)
def test_plain_rows_give_the_dense_readers_values(tmp_path, more):
    path = write_counts(tmp_path / "plain.arff", 200, 600, 5)
    path.write_bytes(path.read_bytes() + more.encode())
    chunk, expected = next(read_chunks(path, SPARSE)), read_dataset(path)
    numbers = np.column_stack([expected.numbers(j) for j in range(601)])
    np.testing.assert_array_equal(ours.dense(chunk.cells), numbers)
    np.testing.assert_array_equal(chunk.lines, expected.lines)


@pytest.mark.parametrize("row", ["{3 1, 3 2}", "{601 1}", "{3 x}", "{600 c2}", "{3 1, 4}"])
def test_a_bad_plain_row_is_named(tmp_path, row):
    path = write_counts(tmp_path / "plain.arff", 200, 600, 5)
    path.write_text(path.read_text() + row)
    with pytest.raises(DataError, match="line 804"):
        list(read_chunks(path, SPARSE))


def test_small_and_narrow_files_stay_dense(tmp_path):
    for rows, width in (50, 600), (400, 400):
        path = write_counts(tmp_path / "few.arff", rows, width, 5)
        assert next(read_chunks(path, SPARSE)).cells is None


def assert_same_predictions(first, second):
    assert [row.error for row in first.rows] == [None] * len(first.rows)
    pd.testing.assert_frame_equal(first.predictions, second.predictions, rtol=1e-7)


def test_compare_predicts_as_on_dense_rows(twins):
    learners = ["mdem1", "mdem2", "mdem-auto"]
    made = (compare(p, learners, class_column="class", folds=2, predictions=True) for p in twins)
    assert_same_predictions(*made)


def test_a_test_set_may_order_its_labels_otherwise(twins, tmp_path):
    made = []
    for path, is_sparse in zip(twins, (True, False), strict=True):
        test = write_mixed(tmp_path / "test.arff", is_sparse, seed=1, labels="maybe,no,'yes, yes'")
        made.append(compare(path, ["mdem1"], class_column="class", test=test, predictions=True))
    assert_same_predictions(*made)


@pytest.mark.parametrize("learner", ["mdem1", "mdem-auto"])
def test_a_model_of_either_file_predicts_both_alike(mdem, twins, tmp_path, learner):
    made = []
    for trained, asked in twins, twins[::-1]:
        model = tmp_path / "model.json"
        mdem("train", trained, "--class", "class", "-l", learner, "-o", model)
        mdem("train", asked, "--update", "-o", model)
        done = mdem("predict", model, asked, "--scores", "--carry", "year", "--carry", "said")
        made.append(pd.read_csv(io.StringIO(done.stdout), dtype={"year": str}))
    pd.testing.assert_frame_equal(*made, rtol=1e-7)
    assert made[0]["year"].str.startswith("0").all()


def test_info_describes_both_alike(mdem, twins):
    first, second = (mdem("info", path, "--class", "class").stdout for path in twins)
    assert first == second


class Centroids:
    def fit(self, train):
        assert type(train.X) is np.ndarray
        self.means = np.array([train.X[train.y == c].mean(axis=0) for c in (0, 1)])
        return self

    def predict(self, X):
        return ((X[:, None] - self.means) ** 2).sum(axis=2).argmin(axis=1)


def test_a_scipy_pair_compares_as_its_array_does(tmp_path):
    naive_bayes = pytest.importorskip("sklearn.naive_bayes")
    frame = read_dataset(write_counts(tmp_path / "c.arff", 210, 500, 10)).frame
    X, y = frame.iloc[:, :-1].to_numpy(), frame["class"].cat.codes.to_numpy()
    learners = {"mdem": MDEM(), "nb": naive_bayes.MultinomialNB(), "own": Centroids()}
    options = {"folds": 2, "jobs": 1, "predictions": True}
    assert_same_predictions(
        *(compare((x, y), learners, **options) for x in (sparse.csr_array(X), X))
    )


def test_past_the_dense_limit_only_what_needs_dense_rows_is_refused(mdem, tmp_path, monkeypatch):
    path = write_counts(tmp_path / "wide.arff", 300, 2000, 10)
    monkeypatch.setattr(ours, "MOST_DENSE_CELLS", 10_000)
    monkeypatch.setattr(
        "mdem_ref.methods.mdem.model.BLOCK_CELLS", 1000
    )  # Evolving makes blocks dense.
    rows = compare(path, {"mdem1": "mdem1", "own": Centroids()}, folds=2).rows
    assert [bool(row.error) for row in rows] == [False, False, True]
    assert "150 sparse rows of 2,000 columns would have more than 10,000 cells" in rows[2].error
    for option in {"preprocess": "scale"}, {"filters": "local"}:
        with pytest.raises(DataError, match="wide: this needs dense rows"):
            compare(path, ["mdem1"], **option)
    mdem("train", path, "-l", "mdem1", "-o", tmp_path / "model.json")
    assert mdem("predict", tmp_path / "model.json", path).stdout.count("\n") == 301


def test_a_job_runs_on_sparse_rows(mdem, tmp_path):
    path = write_counts(tmp_path / "wide.arff", 210, 600, 10)
    (job := tmp_path / "job.toml").write_text(
        'datasets = ["wide.arff"]\nlearners = ["mdem1"]\nfolds = 2'
    )
    accuracy = compare(path, ["mdem1"], folds=2).rows[1]["accuracy"]
    mdem("run", job, "--jobs", "1", "-o", tmp_path / "out")
    assert f"{accuracy:.2f}" in mdem("report", tmp_path / "out").stdout
