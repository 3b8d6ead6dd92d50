"""Seeded datasets full of what is awkward to write and to read."""

import numpy as np

from mdem_ref.base.labels import Attribute
from mdem_ref.io.dataset import Dataset, build_frame

PIECES = [*"abc é木,;'\"\\%{}=+-@#|?\t\n\r", "NA", "01", "1.0", "True", "red oak"]


def _texts(random, count):
    # The letter keeps a CSV reader from taking the text for a number or a missing value.
    return list(
        dict.fromkeys(
            "".join(random.permutation([*random.choice(PIECES, random.integers(4)), "x"]))
            for _ in range(count)
        )
    )


def generated_dataset(seed, *, for_csv=False):
    """With `for_csv`, it has only what CSV can hold, and so no padding around a label."""
    random = np.random.default_rng(seed)
    rows = int(random.integers(5, 30))
    kinds = ["numeric", "nominal"] if for_csv else ["numeric", "nominal", "string", "date"]
    attributes, columns = [], []
    for j, name in enumerate(_texts(random, 5)):
        kind = "numeric" if j == 0 else str(random.choice(kinds))
        missing = (random.random(rows) < 0.15) & (np.arange(rows) > 0)
        texts = _texts(random, 4) + ([] if for_csv else ["", "?", "\x01", "01", "1", "1.0"])
        texts = list(dict.fromkeys(map(str.strip, texts))) if for_csv else texts
        codes = np.where(missing, -1, random.integers(len(texts), size=rows))
        numbers = random.normal(size=rows) * 10.0 ** random.integers(-30, 30, rows)
        values = {
            "numeric": np.where(missing, np.nan, numbers * (random.random(rows) < 0.8)),
            "nominal": codes,
            "string": np.array([*texts, None], object)[codes],
            "date": np.where(missing, np.nan, random.integers(-(10**12), 10**12, rows)),
        }
        weight = 1.0 if for_csv else float(random.choice([1, 1, 0.25]))
        labels = tuple(texts) if kind == "nominal" else ()
        attributes.append(Attribute(f"{name}{j}", kind, labels, weight=weight))
        columns.append(values[kind])
    weights = np.ones(rows) if for_csv else random.choice([1, 1, 1, 0.1, 3], rows)
    frame, lines = build_frame(attributes, columns), np.arange(rows)
    sparse = not for_csv and seed % 3 == 0
    return Dataset(frame, tuple(attributes), weights, "a 'test'", "test", lines, sparse=sparse)
