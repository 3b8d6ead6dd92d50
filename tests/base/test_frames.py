"""Frames of other libraries give what the same frame of pandas gives."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mdem_ref import IPPM, MDEM, AutoMDEM, DataError, StreamModel
from mdem_ref.data.selection import as_source, load_examples
from mdem_ref.io.options import ReadOptions

pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

random = np.random.default_rng(0)
CODES = random.integers(3, size=60)
Y = pd.Series(pd.Categorical.from_codes(CODES, ["z", "a", "m"]), name="kind")
WEIGHTS = pd.Series(random.integers(1, 4, 60) / 2)
X = pd.DataFrame(
    {
        "mass": np.where(random.random(60) < 0.1, np.nan, random.normal(CODES)),
        "legs": pd.array([None, *random.integers(9, size=59)], "Int64"),
        "word": [None, *np.array(["x", "y", "w"])[CODES[1:]]],
        "grade": pd.Categorical([None, *random.choice(["1", "2"], 59)]),
        "wet": pd.array([None, *(CODES[1:] > 0)], "boolean"),
        "price": [Decimal(int(each)) / 4 for each in random.integers(99, size=60)],
        "seen": pd.to_datetime(random.integers(10**9, size=60), unit="s", utc=True).tz_convert(
            "Asia/Tokyo"
        ),
    }
)


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def polars_series(series):
    labels = getattr(series.dtype, "categories", None)
    return pl.Series(series.name, series.tolist(), None if labels is None else pl.Enum(labels))


LIBRARIES = {
    "polars": (pl.from_pandas, polars_series),
    "lazy": (lambda frame: pl.from_pandas(frame).lazy(), polars_series),
    "arrow": (arrow, lambda series: pa.chunked_array([pa.array(series)])),
    "batch": (lambda frame: arrow(frame).to_batches()[0], pa.array),
    "reader": (lambda frame: arrow(frame).to_reader(), pa.array),
    "pandas on arrow": (
        lambda frame: arrow(frame).to_pandas(types_mapper=pd.ArrowDtype),
        pd.Series,
    ),
}
each_library = pytest.mark.parametrize(("frame", "series"), LIBRARIES.values(), ids=LIBRARIES)


@each_library
def test_estimators_match_columns_by_name(frame, series):
    backwards = X.iloc[:, ::-1]
    model = MDEM(2).fit(frame(X), series(Y), series(WEIGHTS))
    assert model.classes_.tolist() == ["z", "a", "m"]
    expected = MDEM(2).fit(X, Y, WEIGHTS).displacement(X)
    assert_array_equal(model.displacement(frame(backwards)), expected)
    assert_array_equal(model.displacement(backwards), expected)
    expected = AutoMDEM().fit(X, Y).predict_proba(X)
    found = AutoMDEM().fit(frame(X), series(Y)).predict_proba(frame(backwards))
    np.testing.assert_allclose(found, expected, atol=1e-9)
    assert_array_equal(IPPM().judge(frame(X), series(Y)).scores, IPPM().judge(X, Y).scores)
    stream = StreamModel("mdem1").partial_fit(frame(X), series(Y))
    assert_array_equal(stream.predict(frame(backwards)), MDEM().fit(X, Y).predict(X))
    with pytest.raises(DataError, match="no column 'mass'"):
        model.predict(frame(X.iloc[:, 1:]))


@each_library
def test_evaluation_takes_a_frame_or_a_pair(frame, series):
    expected = load_examples(X.assign(kind=Y), ReadOptions())
    found = load_examples((frame(X), series(Y)), ReadOptions())
    assert found.schema.attributes == expected.schema.attributes
    assert found.schema.classes == expected.schema.classes
    assert_array_equal(found.y, expected.y)
    assert_array_equal(found.X, expected.X)
    found = load_examples(frame(X.assign(kind=Y)), ReadOptions())
    assert_array_equal(found.X, expected.X)
    assert np.array(found.schema.classes)[found.y].tolist() == Y.tolist()


def test_a_pair_is_joined_by_position():
    frame = as_source((pd.DataFrame({"class": [1, 2]}, index=[7, 3]), pd.Series(["b", "a"])))
    assert frame.to_dict("list") == {"class": [1, 2], "class_": ["b", "a"]}
    assert as_source((np.eye(2), [5, 4])).columns.tolist() == ["x1", "x2", "class"]


@pytest.mark.parametrize("data", [np.eye(3), [[1, 2]], None, {"a": [1]}, pl.Series([1])])
def test_other_data_is_refused(data):
    with pytest.raises(DataError, match="data must be a file's name"):
        as_source(data)


def test_a_row_may_be_a_frame():
    singly, frame = IPPM(min_class=1), pl.from_pandas(X)
    keep = [singly.filter_one(frame[row], Y[row]) for row in range(20)]
    assert keep == IPPM(min_class=1).filter(X[:20], Y[:20].astype(str)).tolist()


@pytest.mark.parametrize("library", ["polars", "lazy", "arrow"])
def test_the_adapters_of_scikit_learn(library):
    adapters = pytest.importorskip("mdem_ref.sklearn")
    frame, series = LIBRARIES[library]
    model = adapters.MDEMClassifier().fit(frame(X), series(Y), series(WEIGHTS))
    expected = adapters.MDEMClassifier().fit(X, Y, WEIGHTS).predict(X)
    assert_array_equal(model.predict(frame(X)), expected)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame(X.iloc[:, ::-1]))
    rows, labels = adapters.IPPMSampler(min_class=1).fit_resample(frame(X), series(Y))
    kept = adapters.IPPMSampler(min_class=1).fit_resample(X, Y)[1]
    assert isinstance(rows, pa.Table if library == "arrow" else pl.DataFrame)
    assert len(rows) == len(labels) == len(kept) < 60


def test_polars_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import polars as pl
from mdem_ref import MDEM
X = pl.DataFrame({"a": [1, 2, 8, 9], "b": pl.Series(list("ppqq"), dtype=pl.Categorical)})
print(*MDEM().fit(X, pl.Series(list("llhh"))).predict(X.select("b", "a")))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "l l h h\n"
