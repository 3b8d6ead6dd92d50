"""The streams of the drift benchmark that are not in the data folder. They need River.

`DEVELOPMENT` were in view while mdem-drift's constants were chosen, and `UNSEEN` were not.
"""

from itertools import chain, islice

import numpy as np
import pandas as pd
from river import datasets
from river.datasets import synth

ROWS = 10_000


def in_turn(*concepts, nominal=()):
    """A frame of River's streams, each giving an equal share of the rows."""
    X, y = zip(*chain(*(islice(each, ROWS // len(concepts)) for each in concepts)), strict=True)
    return frame(X, y, nominal)


def frame(X, y, nominal=()):
    table = pd.DataFrame(X).rename(columns=lambda name: f"x{name}")
    for name in table.columns[list(nominal)]:
        table[name] = table[name].astype(int).astype(str).astype("category")
    return table.assign(label=pd.Categorical(list(map(str, y))))


def moving_centres(attributes, classes, spread):
    """Normal classes whose centres walk at random. A tenth of a wide row is informative."""
    random = np.random.default_rng(1)
    informative = min(attributes, max(attributes // 10, 10))
    steps = random.normal(size=(ROWS // 10, classes, informative)) * 0.05
    centres = random.normal(size=(classes, informative)) + steps.cumsum(axis=0)
    y = random.integers(classes, size=ROWS)
    X = random.normal(size=(ROWS, attributes)) * spread
    X[:, :informative] += centres[np.arange(ROWS) // 10, y]
    return frame(X.round(4), y)


def random_trees(seeds, numeric, nominal):
    trees = (
        synth.RandomTree(seed, place, 3, numeric, nominal, 4, max_tree_depth=4, first_leaf_level=2)
        for place, seed in enumerate(seeds)
    )
    return in_turn(*trees, nominal=range(numeric, numeric + nominal))


def agrawal(*functions):
    concepts = (synth.Agrawal(f, seed, perturbation=0.05) for seed, f in enumerate(functions))
    return in_turn(*concepts, nominal=[3, 4, 5])


def led():
    concepts = (synth.LEDDrift(swapped, 0.1, True, swapped) for swapped in (0, 3, 7))
    return in_turn(*concepts, nominal=range(24))


def stagger():
    return in_turn(*(synth.STAGGER(seed % 3, seed) for seed in range(10)), nominal=range(3))


def recurring():
    concepts = (synth.RandomRBF(1 + seed % 2, seed, 3, 5, 20) for seed in range(8))
    return in_turn(*concepts)


DEVELOPMENT = {
    "hyperplane": lambda: in_turn(synth.Hyperplane(1, 10, 10, 0.01, 0.05, 0.01)),
    "drifting RBF": lambda: in_turn(synth.RandomRBFDrift(1, 1, 5, 10, 50, 0.001, 50)),
    "LED": led,
    "Agrawal": lambda: agrawal(1, 2, 4, 6),
    "STAGGER": stagger,
    "recurring RBF": recurring,
    "200 attributes": lambda: moving_centres(200, 3, 3.0)[:3000],
    "50 classes": lambda: moving_centres(10, 50, 1.0)[:3000],
    "nominal trees": lambda: random_trees([1, 2], 0, 10),
}
UNSEEN = {
    "sine": lambda: in_turn(*(synth.Sine(f, f, has_noise=True) for f in range(4))),
    "mixed": lambda: in_turn(*(synth.Mixed(s % 2, s) for s in range(4)), nominal=[0, 1]),
    "mixed trees": lambda: random_trees([3, 4, 5], 5, 3),
    "waveform": lambda: in_turn(synth.Waveform(1))[:5000],
    "bananas": lambda: in_turn(datasets.Bananas()),
    "phishing": lambda: in_turn(datasets.Phishing()),
    "segments": lambda: in_turn(datasets.ImageSegments()),
}
# The streams that change abruptly, with how many concepts of equal length each has.
CONCEPTS = {
    "sea": 4, "LED": 3, "Agrawal": 4, "STAGGER": 10, "recurring RBF": 8, "nominal trees": 2,
    "sine": 4, "mixed": 4, "mixed trees": 3,
}  # fmt: skip
