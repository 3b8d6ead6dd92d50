"""A number that was never missing in training tells nothing by being missing."""

import numpy as np
import pytest

from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from tests.methods.auto_mdem.rows import mixed, model


@pytest.mark.parametrize("rows", [60, 3000])
def test_a_blank_column_gives_about_what_the_others_give_alone(rows):
    """The mean of the telling number lies in the wide class, where a filled-in row would go."""
    random = np.random.default_rng(0)
    y = np.arange(rows) % 2
    label = np.where(np.arange(rows) % 5 < 2, y, np.arange(rows) // 10 % 2)
    X = np.column_stack([random.normal(10 + 6 * y, 0.5 + y), label])
    found = AutoMDEM(nominal={1: 2}).fit(X, y).predict_proba([[np.nan, 0], [np.nan, 1]])
    shares = [y[label == 0].mean(), y[label == 1].mean()]
    np.testing.assert_allclose(found[:, 1], shares, atol=0.1)


def test_a_copy_of_a_blank_column_stands_in_for_it():
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 600)
    X = (4 * y + random.normal(size=600))[:, None] + 0.1 * random.normal(size=(600, 2))
    fitted = AutoMDEM().fit(X[:300], y[:300])
    X[:, 0] = np.nan
    assert (fitted.predict(X[300:]) == y[300:]).mean() > 0.93


def test_a_row_with_gaps_is_predicted_alike_in_any_company():
    fitted, (probe, _) = model().fit(*mixed(300, gaps=0)), mixed(60, 1, gaps=0.4)
    alone = np.vstack([fitted.predict_proba([row]) for row in probe])
    np.testing.assert_allclose(alone, fitted.predict_proba(probe), atol=1e-12)
