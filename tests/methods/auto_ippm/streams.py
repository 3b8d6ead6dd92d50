"""Seeded streams whose true labels are known."""

import numpy as np


def plane(rows, seed=0):
    """Two classes, cleanly split by a plane through four attributes."""
    X = np.random.default_rng(seed).random((rows, 4))
    return X, (X[:, 0] + X[:, 1] > 1).astype(int)


def overlapping(rows, share, distance, seed=0):
    """Class 1 has this share of the rows, and its mean is this many deviations from class 0's."""
    random = np.random.default_rng(seed)
    y = (random.random(rows) < share).astype(int)
    X = random.normal(size=(rows, 5))
    X[:, 0] += distance * y
    return X, y


def flip(y, rate, classes=2, seed=1):
    """The noisy labels, and which were flipped."""
    random = np.random.default_rng(seed)
    flipped = random.random(len(y)) < rate
    return np.where(flipped, (y + random.integers(1, classes, len(y))) % classes, y), flipped


def f1(keep, flipped):
    return 2 * (~keep & flipped).sum() / ((~keep).sum() + flipped.sum())


def awkward(rows, seed):
    """Lists with text, ties, gaps and noise. The concept changes, and some labels come late.

    The late class and the late colour sort first, so the codes of all others move. The last
    column is blank at first and then turns out to be nominal.
    """
    random = np.random.default_rng(seed)
    X, y = [], []
    for row in range(rows):
        late = row > rows // 3
        size = round(float(random.random()), 2)
        colour = ["red", "green", "blue"][random.integers(2 + late)]
        small = (size < 0.5) != (row > 2 * rows // 3)
        label = "a" if colour == "blue" else "b" if small else "c"
        if random.random() < 0.15:
            label = "cba"[random.integers(2 + late)]
        values = [size, colour, float(random.normal()), "yx"[row % 2] if late else None]
        X.append([None if random.random() < 0.05 else value for value in values])
        y.append(None if random.random() < 0.05 else label)
    return X, y
