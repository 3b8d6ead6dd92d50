"""What the estimators make of arrays, lists and DataFrames."""

from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mdem_ref import MDEM, DataError, DataWarning
from mdem_ref.base.schema import Schema

nan = np.nan
Side = Enum("Side", "LEFT RIGHT")


def frame():
    return pd.DataFrame(
        {
            "size": pd.Categorical(["small", None, "big"], ["small", "medium", "big"]),
            "town": ["York", "Bath", None],
            "open": pd.array([True, None, False], "boolean"),
            "count": pd.array([1, 2, None], "Int64"),
            "when": pd.to_datetime(
                ["1970-01-01 01:00:01+01:00", None, "1970-01-02 01:00:00+01:00"]
            ),
            "price": [Decimal("1.5"), pd.NA, 2],
        }
    )


def learned(schema, X, y):
    rows = schema.encode(X, y, learn=True)
    return rows.schema, rows.X, rows.y


def test_each_kind_of_column():
    schema, X, _ = learned(Schema(), frame(), [0, 0, 0])
    assert schema.nominal == {0: 3, 1: 2, 2: 2}
    expected = [[0, 1, 1, 1, 1000, 1.5], [nan, 0, nan, 2, nan, nan], [2, nan, 0, nan, 864e5, 2]]
    assert_array_equal(X, expected)


def test_later_frames_are_matched_by_name_and_label():
    schema, X, _ = learned(Schema(), frame(), [0, 0, 0])
    later = frame().iloc[:, ::-1].assign(extra=1)
    later["size"] = later["size"].cat.set_categories(["big", "unused", "small"])
    assert_array_equal(schema.encode(later).X, X)
    assert_array_equal(schema.encode(later.rename(columns=str.title)).X, X)
    with pytest.raises(DataError, match=r"no column 'town'\. Did you mean 'towns'"):
        schema.encode(later.rename(columns={"town": "towns"}))
    with pytest.raises(DataError, match="'extra' that earlier rows lacked"):
        learned(schema, later, [0, 0, 0])


def test_models_merge_by_name_and_label():
    rows, y = pd.concat([frame()] * 3), ["a", "b", "a"] * 3
    first, second = MDEM(2).fit(rows[:1], y[:1]), MDEM(2).fit(rows.iloc[1:, ::-1], y[1:])
    assert_allclose(first.merge(second).displacement(rows), MDEM(2).fit(rows, y).displacement(rows))


def test_an_unseen_label_is_missing():
    schema, _, _ = learned(Schema(), [["a", 1]], [0])
    with pytest.warns(DataWarning, match="not seen in training"):
        assert_array_equal(schema.encode([["b", 2]]).X, [[nan, 2]])


def test_numbers_that_came_as_text_get_a_warning():
    with pytest.warns(DataWarning, match="column 'age' holds numbers as text"):
        MDEM().fit(pd.DataFrame({"age": ["31", "?", "4.5"]}), [0, 1, 0])


@pytest.mark.parametrize(
    "X",
    [
        [[1, None], [3, 4]],
        ((1, nan), (3, 4)),
        np.array([[1, nan], [3, 4]], np.float32, order="F"),
        np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]]),
        pd.DataFrame([[1, None], [3, 4]]),
        [np.array([1, nan]), np.array([3, 4])],
    ],
)
def test_each_kind_of_table(X):
    assert_array_equal(learned(Schema(), X, [0, 1])[1], [[1, nan], [3, 4]])


@pytest.mark.parametrize("copies", [1, 600])
@pytest.mark.parametrize(
    ("make", "y", "classes", "codes"),
    [
        (list, ["b", None, "a", nan], ("a", "b"), [1, -1, 0, -1]),
        (list, [(2, 1), (1, 2)], ((1, 2), (2, 1)), [1, 0]),
        (list, [Side.RIGHT, Side.LEFT], (Side.LEFT, Side.RIGHT), [1, 0]),
        (np.array, [7, -3, 7, 0], (-3, 0, 7), [2, 0, 2, 1]),
        (np.array, [2**62, 1], (1, 2**62), [1, 0]),
        (np.array, [2.0, nan, 1.0], (1, 2), [1, -1, 0]),
        (np.array, [0.5, nan, 0.0], (0, 0.5), [1, -1, 0]),
        (np.array, [nan], (), [-1]),
        (np.array, [True, False], (False, True), [1, 0]),
        (np.array, [[1], [0]], (0, 1), [1, 0]),
        (np.int8, [127, -128], (-128, 127), [1, 0]),
        (np.float16, [2048, nan, 0], (0, 2048), [1, -1, 0]),
        (pd.DataFrame, ["b", "a"], ("a", "b"), [1, 0]),
        (lambda y: pd.Series(y, dtype="Int64"), [5, None], (5,), [0, -1]),
        (lambda y: pd.Categorical(y, ["z", "b", "a"]), ["a", None], ("z", "b", "a"), [2, -1]),
    ],
)
def test_each_kind_of_label(make, y, classes, codes, copies):
    schema, _, found = learned(Schema(), np.zeros((len(y) * copies, 1)), make(y * copies))
    assert schema.classes == classes
    assert found.tolist() == codes * copies


def test_predictions_are_of_the_labels_type():
    for y in [10, 20], ["a", "b"], [False, True], [Side.LEFT, Side.RIGHT], [(1, 2), (3, 4)]:
        predicted = MDEM().fit([[0], [1]], y).predict([[0], [1]]).tolist()
        assert (predicted, type(predicted[0])) == (y, type(y[0]))


def test_codes_are_not_copied():
    X, y = np.zeros((100, 2)), np.arange(100) % 2
    schema, rows, codes = learned(Schema.declare(range(2), {1: 2}), X, y)
    assert rows is X
    assert codes is y
    assert learned(schema, X, y)[0] is schema


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MDEM().fit([1, 2], [0, 1]), r"pass \[row\]"),
        (lambda: MDEM().fit([[1, 2], [3]], [0, 1]), "differ in length"),
        (lambda: MDEM().fit([], []), "X is empty"),
        (lambda: MDEM().fit([[1]], None), "one value per row"),
        (lambda: MDEM().fit([[1]], [[0, 1]]), "single value"),
        (lambda: MDEM().fit([[1]], [np.array([0, 1])]), "single value"),
        (lambda: MDEM().fit([[1]], [np.inf]), "label is infinite"),
        (lambda: MDEM().fit([[1], [2]], [1, "1"]), "different types"),
        (lambda: MDEM().fit([[1], ["?"]], [0, 1]), "mixes numbers such as 1 with labels"),
        (lambda: MDEM().fit([[pd.Timestamp(0)]], [0]), "datetime64"),
        (lambda: MDEM().fit([[1j]], [0]), "real numbers"),
        (lambda: MDEM().fit([[10**400]], [0]), "too large"),
        (lambda: MDEM().fit(pd.DataFrame([[1, 2]], columns=["a", "a"]), [0]), "named 'a'"),
        (lambda: MDEM().fit([[1]], [0]).predict([[1, 2]]), "2 columns, but 1"),
        (lambda: MDEM().fit([[1]], [0]).predict([["a"]]), "held numbers before"),
        (lambda: MDEM().fit([[1]], [0], [-1]), r"sample_weight\[0\] is -1"),
        (lambda: MDEM().fit([[1]], [0], [nan]), "finite and not negative"),
        (lambda: MDEM().fit([[1]], [0], ["1"]), "must hold numbers"),
        (lambda: MDEM(classes=[0, 1]).fit([[1]], [2]), "y holds 2"),
        (lambda: MDEM(classes=[0, 0]), "distinct"),
        (lambda: MDEM(classes={0, 1}), "in order"),
        (lambda: MDEM(nominal=[0]), "by column index"),
        (lambda: MDEM(nominal={1: 2}).fit([[0]], [0]), "names column 1"),
        (lambda: MDEM(nominal={0: 2}).fit([[2]], [0]), "codes 0 to 1"),
        (lambda: MDEM(nominal={0: 2}).fit(np.array([[0.5]]), [0]), "holds 0.5"),
        (lambda: MDEM(nominal={0: 2}).fit(np.array([[-1]]), [0]), "holds -1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(DataError, match=message):
        call()


@pytest.mark.parametrize(
    ("y", "said"),
    [
        (np.linspace(0, 1, 20), "y looks like measurements"),
        (np.array(["eel", np.nan] * 10), "'nan' in y counts as a class"),
    ],
)
def test_doubtful_classes_are_questioned(y, said):
    with pytest.warns(DataWarning, match=said):
        MDEM().fit(np.zeros((20, 1)), y)
