import threading
import time

import numpy as np
import pandas as pd
import pytest

from mdem_ref import DataError, compare, read_dataset, reference
from mdem_ref.data.selection import load_examples
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.crossval.row_order import order_by_values
from mdem_ref.evaluation.crossval.run import run_comparison
from mdem_ref.evaluation.options import CompareOptions
from mdem_ref.evaluation.splits import Folds
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.baselines import Majority
from mdem_ref.reporting.tables.comparison import comparison_document
from mdem_ref.runtime.threads import ThreadPool
from mdem_ref.runtime.timing import Stopwatch, untimed
from tests.examples import make_examples

TIMES = ["train_seconds", "test_seconds", "seconds", "gain_ratio"]


@pytest.fixture
def iris(arff_folder):
    return arff_folder / "iris.arff"


@pytest.mark.parametrize("freeze", [False, True])
def test_mdem_rows_equal_the_reference_on_wekas_folds(iris, freeze):
    data = load_examples(iris, ReadOptions())
    expected = np.empty(len(data), dtype=int)
    for train, test in Folds(data.y, 3):
        model = reference.MDEM(order=3).fit(data.X[train].tolist(), data.y[train].tolist())
        met = test[order_by_values(data.take(test))]
        expected[met] = (model.predict if freeze else model.predict_evolving)(data.X[met].tolist())
    made = compare(iris, "mdem3", folds=3, freeze=freeze, predictions=True).predictions
    made = made[made["learner"] == "mdem3"]
    assert list(made["predicted"]) == [data.schema.classes[code] for code in expected]
    assert list(made["row"]) == list(range(1, 151))


def test_repeats_average_the_runs_with_the_next_seeds(iris):
    single = [compare(iris, "mdem2", seed=seed, noise=0.2).table for seed in (5, 6, 7)]
    repeated = compare(iris, "mdem2", seed=5, repeats=3, noise=0.2).table
    for measure in ("accuracy", "kappa", "macro_f1"):
        assert repeated[measure][1] == pytest.approx(np.mean([run[measure][1] for run in single]))


def test_threads_change_no_result(iris):
    settings = {"filters": ["none", "local"], "noise": 0.2, "repeats": 2}
    one, four = (compare(iris, ["mdem1", "mdem4"], jobs=n, **settings).table for n in (1, 4))
    pd.testing.assert_frame_equal(one.drop(columns=TIMES), four.drop(columns=TIMES))


def test_the_table_has_a_baseline_marks_and_the_spread_of_its_folds(iris):
    result = compare(iris, ["mdem1", "MDEM2"], filters=["none", "LOCAL"], against="mdem2 + local")
    table = result.table
    assert list(zip(table["learner"], table["filter"], strict=True)) == [
        ("majority", "none"),
        *((learner, name) for learner in ("mdem1", "MDEM2") for name in ("none", "local")),
    ]
    assert table["outcome"][0] == "loss"
    assert pd.isna(table["outcome"][4])
    assert list(table["best"]) == list(table["accuracy"] == table["accuracy"].max())
    spread = result.folds.groupby(["learner", "filter"], sort=False)["accuracy"].std()
    assert list(table["accuracy_sd"]) == pytest.approx(list(spread))
    assert set(result.confusion.groupby(["learner", "filter"])["weight"].sum()) == {150}
    assert set(result.per_class["support"]) == {50}
    assert "<table" in result._repr_html_()


def test_files_datasets_and_frames_give_the_same_figures(iris):
    dataset = read_dataset(iris)
    table = compare([iris, dataset, dataset.frame], "mdem2").table
    assert table["dataset"].nunique() == 3
    assert table[table["learner"] == "mdem2"]["accuracy"].nunique() == 1


def test_a_learner_that_predicts_nonsense_fails_alone():
    class Nonsense:
        fits = 0

        def fit(self, train):
            Nonsense.fits += 1
            return self

        def predict(self, X):
            return np.full(len(X), 2)

    lineup = CrossValidation().lineup({"odd": Nonsense(), "ok": Majority()})[1:]
    result = run_comparison(
        [make_examples(range(8), [0, 0, 0, 1] * 2)],
        lineup,
        CrossValidation(folds=2),
        CompareOptions(jobs=1),
    )
    table = result.table
    assert Nonsense.fits == 1
    assert "No row is tested: odd failed." in comparison_document(result).tables[0].notes[1]
    assert "class code" in table["error"][0]
    assert np.isnan(table["accuracy"][0])
    assert (table["accuracy"][1], table["best"][1]) == (75, True)


def test_a_fold_with_nothing_to_learn_from_gives_no_accuracy():
    every_row_an_outlier = pd.DataFrame(np.eye(20)).assign(label=list("ab") * 10)
    table = compare(every_row_an_outlier, "mdem1", preprocess="outliers", folds=2).table
    assert table["accuracy"].isna().all()
    assert table["error"].str.contains("no labelled training row").all()


def test_arguments_come_as_notebooks_have_them(iris):
    table = compare(iter([iris]), pd.Series(["mdem1", "mdem2"]), ignore=1, folds=2).table
    expected = compare(iris, ["mdem1", "mdem2"], ignore="sepallength", folds=2).table
    assert list(table["accuracy"]) == list(expected["accuracy"])
    with pytest.raises(DataError, match=r"the pair \(X, y\)"):
        compare(np.zeros((20, 3)), "mdem1")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": 1}, "folds must be a whole number of at least 2"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": 151}, r"fewer rows \(150\) than folds"),
        ({"repeats": 0}, "repeats must be"),
        ({"noise": 30}, "0.3 for 30%"),
        ({"noise": float("nan")}, "noise must be a number of at least 0 and below 1"),
        ({"alpha": 5}, "alpha must"),
        ({"jobs": 0}, "at least 1"),
        ({"filters": "locl"}, "Did you mean 'local'"),
        ({"filters": "local horizn=5"}, "Did you mean 'horizon'"),
        ({"filters": "local bins=many"}, "cannot use 'many'"),
        ({"filters": "local admit=some"}, "admit"),
        ({"filters": "local", "window": 0}, "window"),
        ({"against": "mdem2"}, "no row of the table"),
        ({"preprocess": "scal"}, "Did you mean 'scale'"),
        ({"preprocess": "zeros=petalwidht"}, "Did you mean 'petalwidth'"),
        ({"learners": "mdem0"}, "order"),
        ({"learners": "mdme1"}, "Did you mean 'mdem1'"),
        ({"learners": "mdem1 -K 5"}, "no option '-K'"),
        ({"learners": "mdem1 scale=z"}, "scale"),
        ({"learners": 'IBk "'}, "no closing quotation"),
        ({"learners": [5]}, "given as text"),
    ],
)
def test_bad_settings_are_refused(iris, settings, message):
    with pytest.raises(DataError, match=message):
        compare(iris, **{"learners": "mdem1"} | settings)


def test_the_stopwatch_counts_only_this_threads_own_work(monkeypatch):
    ticks = iter([10.0, 11.0, 15.0, 17.0])
    monkeypatch.setattr(time, "thread_time", lambda: next(ticks))
    watch = Stopwatch()
    with watch.running(), untimed():
        pass
    assert watch.seconds == pytest.approx(3)


def test_tasks_run_side_by_side_and_their_errors_reach_the_caller():
    meeting = threading.Barrier(2, timeout=60)

    def meet():
        yield meeting.wait()

    assert sorted(ThreadPool(2).results([meet(), meet()])) == [0, 1]
    with pytest.raises(ZeroDivisionError):
        list(ThreadPool().results([(1 / n for n in [0])]))
