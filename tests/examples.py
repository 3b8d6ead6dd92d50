"""Small datasets made in memory."""

import numpy as np

from mdem_ref.base.labels import Attribute
from mdem_ref.base.schema import Examples, Schema


def make_examples(X, y, weights=None, classes=None, name="made"):
    X, y = np.asarray(X, dtype=float).reshape(len(y), -1), np.asarray(y, dtype=np.int64)
    labels = classes or tuple(f"c{code}" for code in range(max(y.max() + 1, 2)))
    attributes = tuple(Attribute(f"a{column}") for column in range(X.shape[1]))
    schema = Schema(name, attributes, Attribute("class", "nominal", labels), len(attributes))
    return Examples(schema, X, y, np.ones(len(y)) if weights is None else np.array(weights, float))
