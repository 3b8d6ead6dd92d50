"""Small seeded datasets with all that makes an estimator's life hard."""

from itertools import pairwise

import numpy as np


def awkward_rows(seed, rows=30):
    """X, y, weights and the estimators' options.

    Columns: continuous, few values (so ties), nominal, constant, and one that class 0 lacks.
    Values and labels are missing, weights are uneven or 0, and class 3 has no rows.
    """
    random = np.random.default_rng(seed)
    y = random.choice(3, rows, p=[0.5, 0.4, 0.1]).astype(float)
    X = random.normal(y[:, None], 1, (rows, 5))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(), random.integers(3, size=rows), 7
    X[y == 0, 4] = np.nan
    X[random.random(X.shape) < 0.15] = np.nan
    y[random.random(rows) < 0.1] = np.nan
    weights = random.choice([0, 0.25, 1, 1, 2.5], rows) if seed % 2 else np.ones(rows)
    return X, y, weights, {"classes": range(4), "nominal": {2: 4}}


def worded_rows(seed, rows=40):
    """Lists with text. New labels and classes turn up late, and sort before the known ones."""
    random = np.random.default_rng(seed)

    def word(words, row):
        return words[random.integers(1 + row * len(words) // rows)]

    X = [[word("tsrq", i), random.normal(), word([None, "z", "y"], i)] for i in range(rows)]
    return X, [word(["m", "n", None, "c"], i) for i in range(rows)]


def cuts(seed, rows):
    """Slices of uneven length, some empty, that cover the rows."""
    inner = np.random.default_rng(seed).integers(1, rows, 6)
    return [slice(a, b) for a, b in pairwise([0, *sorted(inner), rows, rows])]
