import numpy as np
import pytest

from mdem_ref import MDEM, DataError
from mdem_ref.methods.mdem.estimates import Estimates
from mdem_ref.methods.mdem.kernels import UNSCORED
from tests.kernel_paths import each_path  # noqa: F401

CLASSES, WIDTH = 12, 40


@pytest.fixture(autouse=True, params=[0, CLASSES * WIDTH], ids=["by product", "in tiles"])
def each_way(request, monkeypatch):
    monkeypatch.setattr("mdem_ref.methods.mdem.estimates._MOST_TERMS_IN_TILES", request.param)


def fitted(seed, unit=1.0, offset=0.0, scale="range"):
    """A model, and enough rows for several blocks."""
    generator = np.random.default_rng(seed)
    y = generator.integers(CLASSES, size=7000)
    X = generator.normal(size=(len(y), WIDTH)) + generator.normal(size=(CLASSES, WIDTH))[y]
    X = (X + offset) * unit
    return MDEM(scale=scale).fit(X, y), X, y


def by_exact_scores(model, X):
    return model.classes_[model.scored(X)[0]]


def near_boundaries(model, X, y):
    """Rows on either side of where the winner changes, from a tie to a clear lead."""
    pairs = [(X[y == c][0], X[y == (c + 1) % CLASSES][0]) for c in range(CLASSES)]
    starts, ends = map(np.array, zip(*pairs, strict=True))
    own, low, high = by_exact_scores(model, starts), np.zeros(CLASSES), np.ones(CLASSES)
    for _ in range(55):
        middle = (low + high) / 2
        same = by_exact_scores(model, starts + middle[:, None] * (ends - starts)) == own
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    steps = np.geomspace(1e-14, 1e-1, 150)
    places = low + np.concatenate([-steps, steps])[:, None]
    return (starts + places[:, :, None] * (ends - starts)).reshape(-1, WIDTH)


@pytest.mark.parametrize("scale", ["range", "none"])
@pytest.mark.parametrize(
    ("unit", "offset"), [(1, 0), (1, 1e9), (1e-25, 0), (1e-6, 3), (1e25, 0), (1e-15, 0), (1e13, 0)]
)
def test_close_calls_go_as_the_exact_scores_say(scale, unit, offset):
    model, X, y = fitted(1, unit, offset, scale)
    rows = np.vstack([X, near_boundaries(model, X, y), X[:50] * 1e12])
    assert np.array_equal(model.predict(rows), by_exact_scores(model, rows))


def test_ordinary_rows_need_no_exact_scores_and_ties_do():
    model, X, y = fitted(2)
    rows = np.vstack([near_boundaries(model, X, y)[:CLASSES], X])
    Estimates.of(model._model.scoring).clear_winners(rows, winners := np.zeros(len(rows), int))
    assert (winners[:CLASSES] == UNSCORED).all()
    assert np.mean(winners[CLASSES:] == UNSCORED) < 0.01


def test_missing_values_and_small_classes():
    _, X, y = fitted(3)
    y[y == 0] = 1
    y[:2] = 0
    gappy = np.where(np.random.default_rng(3).random(X.shape) < 0.01, np.nan, X)
    for model in MDEM().fit(X, y), MDEM().fit(gappy, y):
        assert np.array_equal(model.predict(gappy), by_exact_scores(model, gappy))


@pytest.mark.parametrize(("value", "cause"), [(np.inf, "infinite"), (1e300, "row index 6000")])
def test_a_value_that_cannot_be_scored_is_refused(value, cause):
    model, X, _ = fitted(4)
    X[6000, 5] = value
    with pytest.raises(DataError, match=cause):
        model.predict(X)
