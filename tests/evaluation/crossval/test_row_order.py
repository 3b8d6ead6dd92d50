"""Evolving MDEM meets test rows in an order that no label affects, unless they are in time."""

from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import MDEM, compare, read_dataset
from mdem_ref.base.sparse import as_sparse
from mdem_ref.evaluation.crossval.row_order import order_by_values
from tests.weka_bridge.plugin.helpers import awkward_rows


@pytest.fixture
def frame(arff_folder):
    return read_dataset(arff_folder / "diabetes.arff").frame


def predicted(data, learner, **options):
    made = compare(data, learner, predictions=True, **options).predictions
    return made["predicted"][made["learner"] == learner].to_numpy()


def test_neither_the_order_nor_the_labels_of_a_test_set_matter(frame):
    train, test = frame[:100], frame[100:].reset_index(drop=True)
    answers = predicted(train, "mdem4", test=test)
    by_class = test.sort_values("class")
    assert list(predicted(train, "mdem4", test=by_class)) == list(answers[by_class.index])
    relabelled = test.assign(**{"class": by_class["class"].array})
    assert list(predicted(train, "mdem4", test=relabelled)) == list(answers)
    assert list(predicted(train, "mdem4", test=test, freeze=True)) != list(answers)


def test_folds_in_time_order_keep_it(frame):
    X, y = frame.iloc[:, :-1], frame["class"]
    folds = (MDEM(4).fit(X[:n], y[:n]).predict_evolving(X[n : n + 256]) for n in (256, 512))
    assert list(predicted(frame, "mdem4", ordered=True, folds=2)) == [*np.concatenate([*folds])]


def test_units_codes_and_sparseness_do_not_change_the_order():
    rows = awkward_rows(1, 200)
    attributes = list(rows.schema.attributes)
    attributes[2] = replace(attributes[2], labels=tuple("SRQP"))
    X = rows.X * [1000, 1, -1, 3, 0.1] + [32, -1.7e12, 3, -21, 0]
    other = replace(rows, schema=replace(rows.schema, attributes=tuple(attributes)), matrix=X)
    for each in other, replace(other, matrix=as_sparse(X)):
        assert list(order_by_values(each)) == list(order_by_values(rows))


def test_equal_rows_are_spread_out():
    rows = awkward_rows(1, 2).take(np.repeat([0, 1], 200))
    assert 0.4 < np.mean(order_by_values(rows)[:200] < 200) < 0.6
