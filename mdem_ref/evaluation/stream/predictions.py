"""A stream's predictions row by row, as data that can be written while it runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.stream.pipeline import Step


def predicted_rows(
    truth: Examples, last_row: int, lineup: Sequence[Entry], steps: Sequence[Step | None]
) -> Dataset:
    """Each row's number and class, and what each entry predicted before it learned that class."""
    name, classes = truth.schema.name, truth.schema.classes
    numbers = np.arange(last_row - len(truth), last_row) + 1
    columns: list[tuple[Attribute, Any]] = [
        (Attribute("row"), numbers.astype(np.float64)),
        (Attribute("actual", "nominal", classes), truth.y),
    ]
    for entry, step in zip(lineup, steps, strict=False):
        codes = step.prediction.codes if step else np.full(len(truth), NO_LABEL)
        columns.append((Attribute(entry.label, "nominal", classes), codes))
    return Dataset(pd.DataFrame(), (), np.ones(len(truth)), name, name, numbers).arranged(columns)
