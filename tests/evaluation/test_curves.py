import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from mdem_ref import DataError, compare, curve
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.results import Part
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.reporting.formats import ENDINGS
from mdem_ref.reporting.tables.curves import curves_document
from tests.examples import make_examples

ROWS = 120
FIGURES = ["learner", "filter", "noise", "accuracy", "accuracy_sd", "kappa", "p_value", "best"]
SPLITS = ["folds", "unstratified", "split", "test", "groups", "ordered", "cv"]
pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")


@pytest.fixture
def rows():
    """`mark` tells the rows apart."""
    generator = np.random.default_rng(2)
    y = generator.choice(3, ROWS, p=[0.6, 0.3, 0.1])
    columns = {"mark": np.arange(ROWS) + 0.5, "size": generator.normal(y, 1)}
    return pd.DataFrame(columns | {"class": np.array(list("abc"))[y]})


def split_of(name, rows):
    """The data and the options."""
    places = np.arange(ROWS)
    return rows[:90] if name == "test" else rows, {
        "folds": {"folds": 3, "repeats": 2},
        "unstratified": {"folds": 3, "stratify": False},
        "split": {"split": 0.7},
        "test": {"test": rows[90:]},
        "groups": {"groups": places // 6, "folds": 3},
        "ordered": {"ordered": True, "folds": 3},
        "cv": {"cv": [(places[places % 3 != k], places[k::3]) for k in range(3)]},
    }[name]


@pytest.mark.parametrize("name", SPLITS)
def test_sizes_are_nested_and_never_hold_a_test_row(rows, name):
    base, seen = pytest.importorskip("sklearn.dummy").DummyClassifier, []

    class Spy(base):
        def fit(self, X, y):
            self.trained_ = np.asarray(X)[:, 0].tolist()
            return super().fit(X, y)

        def predict(self, X):
            seen.append((self.trained_, np.asarray(X)[:, 0].tolist()))
            return super().predict(X)

    data, options = split_of(name, rows)
    table = curve(data, {"spy": Spy()}, at=[1, 0.2, 0.5], jobs=1, **options).table
    points = [seen[k * len(seen) // 3 : (k + 1) * len(seen) // 3] for k in range(3)]
    sizes = [np.mean([len(train) for train, _ in point]) for point in points]
    assert list(table[table["learner"] == "spy"]["train_rows"]) == pytest.approx(sizes)
    assert sizes == pytest.approx(np.array([0.2, 0.5, 1]) * sizes[-1], abs=0.5)
    for smaller, larger in pairwise(points):
        for (few, test), (many, same_test) in zip(smaller, larger, strict=True):
            assert test == same_test
            assert not set(many) & set(test)
            assert few == [mark for mark in many if mark in few]
            assert name != "ordered" or few == many[-len(few) :]


@pytest.mark.parametrize("name", SPLITS)
def test_the_last_point_is_the_comparison(rows, name):
    data, options = split_of(name, rows)
    options |= {"noise": 0.1, "preprocess": "scale", "seed": 4}
    table = curve(data, ["mdem1", "mdem2"], at="30%,1", **options).table
    expected = compare(data, ["mdem1", "mdem2"], **options).table
    pd.testing.assert_frame_equal(table[1::2][FIGURES].reset_index(drop=True), expected[FIGURES])
    assert list(table[::2]["accuracy"]) != list(expected["accuracy"])


def test_each_noise_level_is_the_comparison_with_that_noise(rows):
    options = {"filters": ["none", "local"], "folds": 3}
    table = curve(rows, "mdem1", over="noise", at=[0.3, 0], **options).table
    for place, noise in enumerate([0.0, 0.3]):
        pd.testing.assert_frame_equal(
            table[place::2][FIGURES].reset_index(drop=True),
            compare(rows, "mdem1", noise=noise, **options).table[FIGURES],
        )


def training_rows(design, y, fold=1):
    """Their positions."""
    trial = design.trials(make_examples(np.arange(len(y)), y))(Part(1, fold), FilterSpec())
    return trial.__self__.train.X[:, 0].astype(int)


def test_preprocessing_sees_only_the_kept_rows(rows):
    X, y = rows[["mark", "size"]].to_numpy(), np.arange(ROWS) % 3
    design = CrossValidation(preprocess=("scale",), train_size=0.25, noise=0.2)
    kept = training_rows(CrossValidation(train_size=0.25), y)
    other = np.full_like(X, 1000)
    other[kept] = X[kept]
    one, two = (
        design.trials(make_examples(values, y))(Part(), FilterSpec()).__self__
        for values in (X, other)
    )
    assert len(one.train) == 27
    assert np.array_equal(one.train.X, two.train.X)


@pytest.mark.parametrize(
    ("size", "counts"), [(3, [1, 1, 1]), (50, [35, 14, 1]), (200, [140, 56, 4])]
)
def test_a_size_keeps_the_class_balance(size, counts):
    y = np.repeat([0, 1, 2], [700, 280, 20])
    design = CrossValidation(folds=2, train_size=size)
    assert [np.bincount(y[training_rows(design, y, k)]).tolist() for k in (1, 2)] == [counts] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"over": "row"}, "Did you mean 'rows'"),
        *(
            ({"at": at}, "shares of the training rows")
            for at in (0, -5, 2.5, "half", "200%", "inf")
        ),
        ({"at": 500}, "asks for 500 training rows, and there are 108"),
        ({"at": range(2, 60)}, "at most 50 points"),
        ({"over": "noise", "at": 30}, "noise levels from 0"),
        ({"over": "noise", "noise": 0.2}, "Leave out noise="),
    ],
)
def test_bad_points_are_refused(rows, options, cause):
    with pytest.raises(DataError, match=cause):
        curve(rows, "mdem1", **options)


def test_the_chart_draws_the_table_with_its_bands(rows):
    result = curve(rows, "mdem1", metrics="mcc", at=np.array([20, 40]), folds=3)
    curves_document(result).charts[0].draw(figure := Figure())
    (axes,), own = figure.axes, result.table[result.table["learner"] == "mdem1"]
    assert axes.lines[1].get_xydata().tolist() == own[["train_rows", "mcc"]].to_numpy().tolist()
    folds = result.folds[result.folds["learner"] == "mdem1"]
    spreads = folds.groupby("point")["mcc"].std().to_numpy()
    edges = np.unique(axes.collections[1].get_paths()[0].vertices[:, 1])
    assert edges == pytest.approx(np.sort([*(own["mcc"] - spreads), *(own["mcc"] + spreads)]))


@pytest.mark.parametrize("format_name", ENDINGS)
def test_the_command_writes_every_format(mdem, arff_folder, format_name):
    call = "curve", arff_folder / "iris.arff", "-l", "mdem1", "--at", "30,1", "--folds", 3
    text = mdem(*call, "--format", format_name).stdout
    accuracy = compare(arff_folder / "iris.arff", "mdem1", folds=3).table["accuracy"][1]
    assert (str(accuracy) if format_name in ("csv", "json") else f"{accuracy:.2f}") in text


def test_a_failed_point_leaves_the_others(mdem, arff_folder, tmp_path):
    pytest.importorskip("sklearn")
    call = "curve", arff_folder / "iris.arff", "-l", "sklearn:KNeighborsClassifier", "--at", "3,30"
    done = mdem(*call, "--format", "json", "--plot", tmp_path / "curve.png", code=1)
    failed, fine = json.loads(done.stdout)[2:]
    assert (failed["train_rows"], failed["accuracy"]) == (3, None)
    assert fine["accuracy"] > 80
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("noise", [[0.2, 0], [0.2]])
def test_a_run_with_several_noise_levels_reports_the_curve(mdem, rows, tmp_path, noise):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    job = f'datasets = ["rows.csv"]\nlearners = ["mdem1"]\nfolds = 2\nnoise = {noise}\n'
    (tmp_path / "job.toml").write_text(job)
    mdem("run", "job.toml", "-j", 1, "-o", "out", cwd=tmp_path)
    page = mdem("report", "out", "--format", "html", cwd=tmp_path).stdout
    assert ("accuracy against noise" in page) == (len(noise) > 1)
