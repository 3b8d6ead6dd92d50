"""A case's rows in the codes that our estimators and Weka take."""

import numpy as np

from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.schema import Examples, Schema


def examples_of(case, part):
    columns = [
        Attribute(a["name"], a["type"], tuple(a.get("labels", ()))) for a in case["attributes"]
    ]
    target = Attribute("class", "nominal", tuple(case["classes"]))
    X = [
        [a.labels.index(x) if isinstance(x, str) else x for a, x in zip(columns, row, strict=True)]
        for row in case[part]["X"]
    ]
    labels = case[part].get("y", [None] * len(X))
    y = [NO_LABEL if label is None else target.labels.index(label) for label in labels]
    weights = case[part].get("weights", [1] * len(X))
    schema = Schema("case", tuple(columns), target, len(columns))
    return Examples(schema, np.array(X, float), np.array(y), np.array(weights, float))
