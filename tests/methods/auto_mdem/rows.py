"""Seeded rows for AutoMDEM's tests."""

import numpy as np

from mdem_ref.methods.auto_mdem.estimator import AutoMDEM

NOMINAL = {3: 4}


def mixed(rows, seed=0, gaps=0.1):
    """Three classes; a normal, a skewed and an offset number, and a label; some values missing."""
    random = np.random.default_rng(seed)
    y = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    normal = random.normal(size=(rows, 3))
    label = np.where(random.random(rows) < 0.5, y, random.integers(0, 4, rows))
    numbers = normal[:, 0] + 2 * y, np.exp(normal[:, 1] + y), 500 + normal[:, 2] * (1 + y)
    X = np.column_stack([*numbers, label])
    X[random.random(X.shape) < gaps] = np.nan
    return X, y


def as_objects(X):
    """The same rows, with the label as text."""
    table = X.astype(object)
    table[:, 3] = [None if np.isnan(code) else "dbca"[int(code)] for code in X[:, 3]]
    return table


def model(**options):
    return AutoMDEM(**{"nominal": NOMINAL, "sample_size": 100} | options)


def accuracy(fitted, X, y):
    return (fitted.predict(X) == y).mean()


def assert_alike(first, second, X):
    assert first.classes_.tolist() == second.classes_.tolist()
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X), atol=1e-7)
