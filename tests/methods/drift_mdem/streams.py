"""Made-up streams whose concept is known."""

import numpy as np


def planes(seed, rows, concepts=1, attributes=4):
    """The class is the side of a plane, which turns by a right angle with each concept."""
    X = np.random.default_rng(seed).normal(size=(rows, attributes))
    first = np.arange(rows) * concepts // rows * 2 % attributes
    return X, (X[np.arange(rows), first] + X[np.arange(rows), first + 1] > 0).astype(int)


def runs(seed, rows, wandering):
    """Labels come in runs of about 20. Only the first attribute tells the class: 77% at best."""
    random = np.random.default_rng(seed)
    y = np.cumsum(random.random(rows) < 0.05) % 2
    X = random.normal(size=(rows, 3))
    X[:, 0] += 1.5 * y
    if wandering:
        X[:, 1], X[:, 2] = np.sin(np.arange(rows) / 37), X[:, 2].cumsum()
    return X, y


def flipped(y, share, classes=2):
    random = np.random.default_rng(0)
    other = (y + random.integers(1, classes, len(y))) % classes
    return np.where(random.random(len(y)) < share, other, y)


def with_late_labels(model, X, y, delay):
    """Each row passes twice: to be predicted, and `delay` rows later to be learned."""
    rows = len(y)
    order = np.argsort(np.append(np.arange(rows), np.arange(rows - delay) + delay + 0.5))
    learn, order = order >= rows, order % rows
    labels = np.where(learn, y[order], np.nan)
    return model.test_then_train(X[order], labels, learn=learn)[~learn]
